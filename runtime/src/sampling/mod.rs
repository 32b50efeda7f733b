//! Sampling: a timer on each thread interrupts it, and the place is counted under the open call path.

mod alarm;
mod program;
mod signal_stack;
pub mod table;
mod threads;

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use program::{is_bystander, is_surely_program, may_be_program, processor_time, start_at_load};

use crate::arena::records::Node;
use crate::arena::{ARENA, Offset};
use crate::process::{self, SETTINGS};
use alarm::Alarm;
use signal_stack::SignalStack;
use table::SampleTable;

static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static IS_PAUSED: AtomicBool = AtomicBool::new(false);
/// The tables of threads that have ended. Later threads add to them, so that memory grows only
/// with the number of threads that run at once.
static SPARE_TABLES: Mutex<Vec<&'static SampleTable>> = Mutex::new(Vec::new());

/// Samples the thread that made it, until it is dropped.
pub struct Sampler {
    // The alarm comes first, so that it ends before what it uses.
    _alarm: Alarm,
    _stack: Option<SignalStack>,
    lease: Lease,
}

struct Lease(&'static SampleTable);

impl Sampler {
    /// `None` unless the user has asked for samples.
    pub fn for_this_thread(root: Offset<Node>) -> Option<Self> {
        SETTINGS.settings.sampling.then_some(())?;
        HAS_STARTED.store(true, Relaxed);
        let started = Self::start(root);
        let complain =
            |error: &_| process::note(&format!("some threads cannot be sampled: {error}"));
        started.inspect_err(complain).ok()
    }

    fn start(root: Offset<Node>) -> std::io::Result<Self> {
        let lease = Lease::take().ok_or(std::io::ErrorKind::OutOfMemory)?;
        lease.0.open_path.set(root);
        Ok(Self {
            _stack: SignalStack::unless_present()?,
            _alarm: Alarm::start(lease.0, SETTINGS.settings.sample_nanoseconds)?,
            lease,
        })
    }

    /// Says which call path the next samples belong to. The handler cannot ask the recorder, which
    /// it may have interrupted.
    #[inline(always)]
    pub fn move_to(&self, path: Offset<Node>) {
        self.lease.0.open_path.set(path);
    }
}

impl Lease {
    fn take() -> Option<Self> {
        let spare = SPARE_TABLES.lock().ok()?.pop();
        let new = || {
            let (offset, table) = ARENA.allocate::<SampleTable>()?;
            ARENA.header()?.samples.push(offset, table);
            Some(table)
        };
        spare.or_else(new).map(Self)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Ok(mut spare) = SPARE_TABLES.lock() {
            spare.push(self.0);
        }
    }
}

/// No sample counts while the program has switched measuring off.
pub fn set_enabled(is_enabled: bool) {
    IS_PAUSED.store(!is_enabled, Relaxed);
}

/// The signal handler's work. It takes no lock and allocates nothing.
fn count(table: &SampleTable, address: usize, nanoseconds: u64) {
    if let Some(header) = ARENA.header().filter(|_| !IS_PAUSED.load(Relaxed)) {
        table.add(address, nanoseconds, header.purged_at.get());
    }
}

/// Tells the reader of a profile what its samples leave out.
pub fn note_gaps() {
    let Some(header) = ARENA.header().filter(|_| HAS_STARTED.load(Relaxed)) else {
        return;
    };
    let lost: u64 = table::current(&ARENA, header).map(|it| it.lost.get()).sum();
    if lost > 0 {
        process::note(&format!(
            "{lost} samples are lost, as a thread has room for {} places and call paths",
            table::SLOTS
        ));
    }
    if signal_stack::WAS_TOO_SMALL.load(Relaxed) {
        process::note(&format!(
            "a thread was not sampled while its signal stack was too small; give sigaltstack at least {} bytes",
            signal_stack::LEAST_SIZE
        ));
    }
    if alarm::claim_signal().is_ok_and(|was_ours| !was_ours) {
        process::note(
            "samples are missing from the time when a thread was started without pthread_create",
        );
    }
}
