//! Starts the watcher as a copy of this process, of which the program learns nothing.
//!
//! A copy needs no file and runs no constructor twice. The system call is made directly, because
//! libc's `fork` would run the program's handlers and send it SIGCHLD.

use std::ffi::{CStr, c_int};
use std::fs;
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{Mode, OFlags};
use rustix::io::fcntl_dupfd_cloexec;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};
use rustix::process::{self, Pid, Resource, Rlimit, WaitOptions};

use super::{ending, node, signals};
use crate::host::HeldSignals;
use crate::metadata::field_of;

/// A rank with more private memory starts no watcher, which would keep a copy of it.
const MOST_KILOBYTES: u64 = 256 << 10;
/// A copy inherits the locks that other threads held. One that is stuck for this long gives up.
const SECONDS_TO_START: u32 = 5;

static MICROSECONDS_OF_START: AtomicI64 = AtomicI64::new(0);

/// The part of the processor time of this process's children that is ours.
pub fn microseconds_of_start() -> i64 {
    MICROSECONDS_OF_START.load(Relaxed)
}

/// Starts a watcher that serves this socket, and the relay that passes signals on to it.
pub fn start(listener: OwnedFd) -> Option<()> {
    obstacle().is_none().then_some(())?;
    // Slurm signals only the children of its step daemon, so there the relay becomes one.
    let parent = format!("/proc/{}/comm", std::os::unix::process::parent_id());
    let is_slurm_task = fs::read(parent).is_ok_and(|name| name == b"slurmstepd\n");
    let _signals = HeldSignals::new();
    if is_slurm_task {
        return spawn(libc::CLONE_PARENT, || become_relay(listener)).map(drop);
    }
    // With no signal at its end, this child is hidden from `wait`. It leaves its own an orphan.
    let child = spawn(0, || {
        spawn(libc::SIGCHLD, || become_relay(listener)).map(|_| 0)
    })?;
    let before = crate::sampling::processor_time(libc::RUSAGE_CHILDREN);
    let _ = process::waitpid(
        Some(child),
        WaitOptions::from_bits_retain(libc::__WALL as u32),
    );
    let after = crate::sampling::processor_time(libc::RUSAGE_CHILDREN);
    MICROSECONDS_OF_START.fetch_add(after - before, Relaxed);
    Some(())
}

/// Why this process may not start a watcher now.
pub fn obstacle() -> Option<&'static str> {
    let number = |name| {
        let value = field_of("/proc/self/status", &[name])?;
        value.split(' ').next()?.parse::<u64>().ok()
    };
    let (Some(tracer), Some(kilobytes), Ok(subreaper)) = (
        number("TracerPid"),
        number("RssAnon"),
        process::child_subreaper(),
    ) else {
        return Some("it cannot read its own status");
    };
    if process::getpid().is_init() || subreaper.is_some() {
        // It would adopt the watcher, and could then wait for it.
        Some("it is a container's first process or a subreaper")
    } else if tracer != 0 {
        // That takes a child that ends without a signal for a thread.
        Some("it runs under a debugger")
    } else {
        (kilobytes > MOST_KILOBYTES).then_some("it has filled too much memory to start one")
    }
}

/// Runs `work` in a copy of this process, which exits with its result, or else with 255.
pub fn spawn(flags: c_int, work: impl FnOnce() -> Option<u8>) -> Option<Pid> {
    let (flags, none) = (libc::c_long::from(flags), 0 as libc::c_long);
    let [first, second] = if cfg!(target_arch = "s390x") {
        [none, flags]
    } else {
        [flags, none]
    };
    // SAFETY: the copy shares no memory that it writes, and never returns into the program.
    match unsafe { libc::syscall(libc::SYS_clone, first, second, none, none, none) } {
        0 => {
            let status = catch_unwind(AssertUnwindSafe(work)).ok().flatten();
            // SAFETY: this ends the copy without the program's exit handlers.
            unsafe { libc::_exit(status.unwrap_or(u8::MAX).into()) }
        }
        child => Pid::from_raw(child.max(0) as i32),
    }
}

/// The relay stays in the rank's process group. The watcher leaves both the group and the tree.
fn become_relay(listener: OwnedFd) -> Option<u8> {
    signals::reset_handlers();
    signals::die_after(SECONDS_TO_START);
    crate::process::detach_child();
    let listener = keep_only(listener)?;
    let _ = process::chdir("/");
    loosen_limits();
    let flags = SocketFlags::NONBLOCK;
    let (to_watcher, from_relay) =
        socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None).ok()?;
    rename(c"rankprof-relay");
    signals::die_after(0);
    let relay_end = to_watcher.as_raw_fd();
    let child = spawn(libc::SIGCHLD, move || {
        // SAFETY: this copy never uses or drops the descriptor.
        unsafe { libc::close(relay_end) };
        process::setsid().ok()?;
        rename(c"rankprof-watch");
        spawn(libc::SIGCHLD, || node::serve(listener, from_relay)).map(|_| 0)
    })?;
    let _ = process::waitpid(Some(child), WaitOptions::empty());
    signals::relay(&to_watcher)
}

/// Closes every other descriptor. The standard streams become ones on which all I/O fails.
fn keep_only(kept: OwnedFd) -> Option<OwnedFd> {
    let above_streams = fcntl_dupfd_cloexec(&kept, 3).ok()?;
    drop(kept);
    let entries = fs::read_dir("/proc/self/fd").ok()?.flatten();
    let open: Vec<RawFd> = entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open
        .into_iter()
        .filter(|&it| it != above_streams.as_raw_fd())
    {
        // SAFETY: the owners are in frames to which this copy never returns.
        unsafe { libc::close(descriptor) };
    }
    for _stream in 0..3 {
        let _ = rustix::fs::open("/", OFlags::PATH, Mode::empty())
            .ok()?
            .into_raw_fd();
    }
    Some(above_streams)
}

/// The watcher holds three descriptors for each rank, dumps no core, and should not compete for
/// the core that one rank is bound to.
fn loosen_limits() {
    let maximum = process::getrlimit(Resource::Nofile).maximum;
    for (resource, limit) in [(Resource::Nofile, maximum), (Resource::Core, Some(0))] {
        let _ = process::setrlimit(
            resource,
            Rlimit {
                current: limit,
                maximum: limit,
            },
        );
    }
    let mut cores = rustix::thread::CpuSet::new();
    (0..rustix::thread::CpuSet::MAX_CPU).for_each(|core| cores.set(core));
    let _ = rustix::thread::sched_setaffinity(None, &cores);
}

/// In the command line too, so that scripts which look for the program find only its ranks.
fn rename(name: &CStr) -> Option<()> {
    const START_OF_ARGUMENTS: usize = 48;
    rustix::thread::set_name(name).ok()?;
    let [start, end] = ending::statistics(
        process::getpid(),
        [START_OF_ARGUMENTS, START_OF_ARGUMENTS + 1],
    )?;
    let length = end
        .checked_sub(start)
        .filter(|&length| start != 0 && length > 0)? as usize;
    let start = std::ptr::with_exposed_provenance_mut(start as usize);
    // SAFETY: the kernel says that the arguments lie there, and this copy has no other use for them.
    let arguments: &mut [u8] = unsafe { std::slice::from_raw_parts_mut(start, length) };
    arguments.fill(0);
    let letters = arguments[..length - 1].iter_mut().zip(name.to_bytes());
    letters.for_each(|(place, &letter)| *place = letter);
    Some(())
}
