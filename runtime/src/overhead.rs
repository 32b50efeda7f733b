//! Estimates the time that we have added to this rank.
//!
//! Slow paths are timed. Hot paths are counted, and priced by what this machine takes to read its
//! clock, of which their cost is a steady multiple.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::arena::ARENA;
use crate::arena::records::{Number, ThreadRecord};
use crate::clock::{self, Clock, Moment};
use crate::process::{Process, START};
use crate::thread::local;

/// In pairs of clock reads, as `rankprof-bench` measures them.
const MEASURED_CALL: f64 = 1.5;
/// A bare loop pays 0.11, and real work hides about half of that.
const SKIPPED_CALL: f64 = 0.075;
/// How many runs of a thread's probes are timed.
const TIMED_PROBES: u64 = 256;

/// Work that only some MPI calls need, or need many times. Its value is its price, in thousandths of
/// a pair of clock reads.
#[derive(Clone, Copy)]
pub enum Step {
    CopiedHandle = 4,
    /// Looking one up, to start or complete it.
    Request = 300,
    /// Adding to a histogram, a collective's case or a call site.
    Series = 200,
    /// Asking MPI what a status says.
    Status = 550,
    /// Preparing to follow a wait or test.
    Poll = 400,
    /// A visit to the table of pending requests.
    Lock = 600,
}

#[inline(always)]
pub fn count(step: Step, times: usize) {
    if let Some(costs) = local::costs() {
        costs.steps.add(step as u64 * times as u64);
    }
}

/// Spent by threads that had no recorder yet: above all, on starting up.
static EARLY_TICKS: AtomicU64 = AtomicU64::new(0);

/// Part of a thread's record. Ticks are those of the CPU's counter.
#[repr(C)]
pub struct Costs {
    /// Calls of throttled or excluded functions. It comes first, for `hooks/fentry.S`.
    pub skipped_calls: Number,
    slow_ticks: Number,
    /// The least that the probes have taken at the start and at the end of a call, or 0.
    probe_ticks: [Number; 2],
    probes_timed: Number,
    /// The sum of the prices of each [`Step`].
    steps: Number,
}

impl Costs {
    pub fn purge(&self) {
        self.skipped_calls.set(0);
        self.slow_ticks.set(0);
        self.steps.set(0);
    }
}

/// Runs a slow path, and counts its time unless that is part of another's.
pub fn timing_slow_path(work: impl FnOnce()) {
    if local::replace_is_in_slow_path(true) {
        return work();
    }
    let start = clock::counter();
    work();
    let ticks = clock::counter().saturating_sub(start);
    match local::costs() {
        Some(costs) => costs.slow_ticks.add(ticks),
        None => _ = EARLY_TICKS.fetch_add(ticks, Relaxed),
    }
    local::replace_is_in_slow_path(false);
}

/// Runs the probes at the start (0) or end (1) of a call, and times the thread's first few.
#[inline(always)]
pub fn timing_probes(side: usize, work: impl FnOnce()) {
    let costs = local::costs().filter(|costs| costs.probes_timed.get() < TIMED_PROBES);
    let timed = costs.map(|costs| (costs, clock::counter()));
    work();
    if let Some((costs, start)) = timed {
        let (ticks, least) = (
            clock::counter().saturating_sub(start),
            &costs.probe_ticks[side],
        );
        if least.get() == 0 || ticks < least.get() {
            least.set(ticks.max(1));
        }
        costs.probes_timed.add(1);
    }
}

/// The microseconds that we have added to the thread that we have slowed most.
pub fn estimate(process: &Process) -> Option<f64> {
    let pair = ticks_for_two_reads(process.clock);
    let ticks_of = |thread: &ThreadRecord| {
        let nodes = ARENA.list(&thread.nodes);
        let calls: u64 = nodes.iter().map(|(_, node)| node.calls.count.get()).sum();
        let costs = &thread.costs;
        let probes: u64 = costs.probe_ticks.iter().map(Number::get).sum();
        // Timing the probes has put a read of the counter into each of their two times.
        let per_call = MEASURED_CALL * pair + (probes as f64 - pair).max(0.0);
        calls as f64 * per_call
            + costs.skipped_calls.get() as f64 * SKIPPED_CALL * pair
            + costs.steps.get() as f64 / 1e3 * pair
            + costs.slow_ticks.get() as f64
    };
    let threads = ARENA.list(&process.header.threads);
    let slowest = threads
        .into_iter()
        .map(|(_, thread)| ticks_of(thread))
        .reduce(f64::max)?;
    let early = if process.header.purged_at.get() == 0 {
        EARLY_TICKS.load(Relaxed)
    } else {
        0
    };
    let scale = Moment::now().microseconds_per_tick(START.moment, Clock::Counter);
    Some(((slowest + early as f64) * scale).round())
}

fn ticks_for_two_reads(clock: Clock) -> f64 {
    const PAIRS: u64 = 50;
    let batch = |_| {
        let start = clock::counter();
        (0..2 * PAIRS).for_each(|_| _ = std::hint::black_box(clock.now()));
        clock::counter().saturating_sub(start)
    };
    (0..5).map(batch).min().unwrap_or(0) as f64 / PAIRS as f64
}
