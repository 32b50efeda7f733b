//! The time source, and its conversion to microseconds.

use rustix::time::{ClockId, clock_gettime};

/// Where ticks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The CPU's own counter.
    Counter,
    /// `CLOCK_MONOTONIC`, in nanoseconds.
    Monotonic,
}

impl Clock {
    /// The CPU's counter where the kernel trusts it. Linux takes a counter that drifts between
    /// cores or stops in sleep off its list of clock sources.
    pub fn best() -> Self {
        const SOURCES: &str = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
        let sources = std::fs::read_to_string(SOURCES).unwrap_or_default();
        if cfg!(target_arch = "x86_64") && sources.split_whitespace().any(|name| name == "tsc") {
            Self::Counter
        } else {
            Self::Monotonic
        }
    }

    #[inline(always)]
    pub fn now(self) -> u64 {
        match self {
            Self::Counter => counter(),
            Self::Monotonic => monotonic(),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn counter() -> u64 {
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(not(target_arch = "x86_64"))]
pub use monotonic as counter;

#[cold]
#[inline(never)]
pub fn monotonic() -> u64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// Both clocks at one moment. Two of these calibrate the counter.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub counter: u64,
    pub nanoseconds: u64,
}

impl Moment {
    pub fn now() -> Self {
        // An interrupt between the two reads would skew every time in a short run.
        let attempts = [(); 4].map(|()| (counter(), monotonic(), counter()));
        let gap = |&(before, _, after): &(u64, u64, u64)| after.wrapping_sub(before);
        let (before, nanoseconds, after) = attempts.into_iter().min_by_key(gap).unwrap_or_default();
        Self {
            counter: before.midpoint(after),
            nanoseconds,
        }
    }

    pub fn ticks(self, clock: Clock) -> u64 {
        match clock {
            Clock::Counter => self.counter,
            Clock::Monotonic => self.nanoseconds,
        }
    }

    /// Converts ticks at the rate from `start` to this moment, without floating point.
    pub fn nanoseconds_in(self, ticks: u128, start: Self, clock: Clock) -> u128 {
        let elapsed = self.ticks(clock).saturating_sub(start.ticks(clock)).max(1);
        ticks * u128::from(self.nanoseconds.saturating_sub(start.nanoseconds)) / u128::from(elapsed)
    }

    /// The length of a tick, as measured from `start` to this moment.
    pub fn microseconds_per_tick(self, start: Self, clock: Clock) -> f64 {
        let ticks = self.ticks(clock).saturating_sub(start.ticks(clock)).max(1);
        self.nanoseconds.saturating_sub(start.nanoseconds) as f64 / ticks as f64 / 1e3
    }
}
