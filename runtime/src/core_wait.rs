//! How long the main thread was ready to run and had no core.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

static BEFORE_WORK: AtomicU64 = AtomicU64::new(0);

/// Leaves out the waiting so far: ranks crowd any host while they start.
pub fn restart() {
    BEFORE_WORK.store(nanoseconds().unwrap_or(0), Relaxed);
}

pub fn microseconds() -> Option<u64> {
    Some(nanoseconds()?.saturating_sub(BEFORE_WORK.load(Relaxed)) / 1000)
}

/// The kernel lists the time on a core, and then that in a run queue.
fn nanoseconds() -> Option<u64> {
    let times = std::fs::read_to_string("/proc/self/schedstat").ok()?;
    times.split(' ').nth(1)?.parse().ok()
}
