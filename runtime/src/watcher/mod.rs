//! The watcher: one detached process for each node and job, which holds the ranks' arenas and
//! writes them out at intervals, on request, and when ranks die.
//!
//! A rank sets no signal handler, starts no thread, and never waits for the watcher without a
//! deadline. This file is the rank's side.

mod channel;
mod detach;
mod ending;
mod naming;
mod node;
mod node_file;
mod rank;
mod schedule;
mod signals;
mod ticket;
mod whereabouts;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, Once, OnceLock};
use std::time::Duration;

use rankprof_profile::{compact::CompactProfile, xml};
use rankprof_settings::Settings;
use rustix::fs::MemfdFlags;

use self::channel::{Answer, Message};
pub use self::detach::microseconds_of_start;
use self::ticket::Ticket;
use crate::arena::{ARENA, SharedFile};
use crate::mpi::library;
use crate::output::{Job, helpers};
use crate::process::{self, SETTINGS};

/// How long a rank that is ending stays for the watcher, which a scheduler may kill along with it.
const PATIENCE: Duration = Duration::from_secs(3);

/// Nobody waits for the lock, as its holder may be under a signal handler or in another process.
static CONNECTION: Mutex<Option<SharedFile>> = Mutex::new(None);
/// The ticket as of `MPI_Init`, which says where checkpoints are if the watcher dies.
static PLACED: OnceLock<Ticket> = OnceLock::new();
static HAS_JOINED: AtomicBool = AtomicBool::new(false);
static ABSENCE: OnceLock<String> = OnceLock::new();

/// At load time. A watcher is a copy of the rank that starts it, which is now at its smallest.
pub fn prepare() -> Option<()> {
    let is_linked = library::next_definition(c"PMPI_Init").is_some()
        || library::modules_named(<[u8]>::is_empty).first()?.is_ours();
    (is_linked || crate::sampling::may_be_program() || is_python()).then_some(())?;
    let job = Job::from_launcher();
    // The program may yet change its settings, so they are not fixed here.
    (is_linked || job.has_launcher)
        .then(|| connect(&job, || is_wanted(&process::load_settings().settings)))?
}

/// It loads MPI only when a script imports it, perhaps after much else.
fn is_python() -> bool {
    let name = rustix::thread::name();
    name.is_ok_and(|name| name.to_bytes().starts_with(b"python"))
}

fn is_wanted(settings: &Settings) -> bool {
    settings.wants_profile() && settings.watcher && !helpers::is_child_of_rank()
}

fn connect(job: &Job, may_start: impl FnOnce() -> bool) -> Option<()> {
    static IN_CHILDREN: Once = Once::new();
    let mut connection = CONNECTION.try_lock().ok()?;
    if connection.as_ref().and_then(SharedFile::get).is_none() {
        let (socket, listener) = channel::connect(&job.key, may_start)?;
        if let Some(listener) = listener {
            detach::start(listener)?;
        }
        *connection = SharedFile::keep(socket).ok();
        // SAFETY: the handler stays loaded, and makes only calls that are safe after a fork.
        IN_CHILDREN.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(hang_up)) });
    }
    Some(())
}

/// Closes this process's line to the watcher.
pub extern "C" fn hang_up() {
    if let Ok(mut connection) = CONNECTION.try_lock() {
        *connection = None;
    }
}

fn tell(message: &Message, file: Option<BorrowedFd>) -> Option<()> {
    channel::send(CONNECTION.try_lock().ok()?.as_ref()?.get()?, message, file)
}

/// Waits for the answer to the last message, and hangs up.
fn await_answer() -> Option<Answer> {
    let connection = CONNECTION.try_lock().ok()?.take()?;
    channel::await_answer(connection.get()?, PATIENCE)
}

/// Hands the arena to the watcher, once measuring has begun.
pub fn join() -> Option<()> {
    if !is_wanted(&SETTINGS.settings) {
        hang_up();
        return None;
    }
    let (job, arena) = (Job::from_launcher(), ARENA.file()?);
    let ticket = Message::Ticket(Ticket::of(&job, false));
    let introduce = || connect(&job, || true).and_then(|()| tell(&ticket, Some(arena.as_fd())));
    // The one that was reached at load time may have died, or never have started.
    let joined = introduce().or_else(|| {
        hang_up();
        introduce()
    });
    HAS_JOINED.store(joined.is_some(), Relaxed);
    joined
}

/// Passes on what `MPI_Init` has told us.
pub fn place_in(job: &Job) -> Option<()> {
    is_wanted(&SETTINGS.settings).then_some(())?;
    let ticket = PLACED.get_or_init(|| Ticket::of(job, true));
    let told = tell(&Message::Ticket(ticket.clone()), None);
    // A rank whose program has closed the line is still watched.
    let has_line = || CONNECTION.try_lock().ok()?.as_ref()?.get().map(drop);
    if !HAS_JOINED.load(Relaxed) || (told.is_none() && has_line().is_some()) {
        process::note(ABSENCE.get_or_init(|| {
            let cause = detach::obstacle().unwrap_or("none could be reached");
            format!(
                "a rank has no watcher, as {cause}, so a crash or kill would lose its profile; \
                 RANKPROF_WATCHER=off accepts that"
            )
        }));
    }
    told
}

/// The note that this rank lacks the watcher that its settings ask for.
pub fn absence() -> Option<&'static String> {
    ABSENCE.get()
}

/// Has the watcher remove a file or directory if this process dies. No other job may use its name.
pub fn clear_after_death(path: &Path) -> Option<()> {
    let header = process::get_if_started()?.header;
    ARENA.push_text(&header.litter, path.as_os_str().as_bytes())
}

/// Says that this process has written all that it will. The last to say so on a node stays until
/// the checkpoint is gone.
pub fn release() {
    let process = process::get_if_started();
    if let Some(process) = process.filter(|it| it.header.is_saved.get() == 0) {
        process.header.is_saved.set(1);
        let answer = tell(&Message::Saved, None).and_then(|()| await_answer());
        hang_up();
        let is_merged = process::IS_WRITTEN.load(Relaxed);
        if let Some(ticket) = PLACED.get().filter(|_| answer.is_none() && is_merged) {
            node_file::remove_orphaned(ticket);
        }
    }
}

/// A profile that is in its node's file.
pub struct HandedOver {
    pub directory: PathBuf,
    /// Whether no other rank of the node has ended so before.
    pub is_first: bool,
}

/// Has the watcher write the profile of a rank that ends early, along with those of its neighbours,
/// which the launcher is about to kill.
pub fn hand_over(profile: &CompactProfile) -> Option<HandedOver> {
    let file = File::from(rustix::fs::memfd_create("rankprof-profile", MemfdFlags::CLOEXEC).ok()?);
    let mut out = BufWriter::new(&file);
    let written = xml::write_profile(&profile.to_profile(), &mut out);
    written.and_then(|()| out.flush()).ok()?;
    tell(&Message::Profile, Some(file.as_fd()))?;
    let receipt = await_answer()??;
    Some(HandedOver {
        directory: receipt.directory.into(),
        is_first: receipt.is_first,
    })
}
