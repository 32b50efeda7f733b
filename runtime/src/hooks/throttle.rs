//! Stops measuring functions that are so short and hot that we would be much of their time.

use std::sync::Mutex;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::arena::ARENA;
use crate::arena::records::Tally;
use crate::clock::Moment;
use crate::process::{self, SETTINGS, START};
use crate::timer::Timer;

/// A review costs as much as some ten calls.
const MAX_CALLS_BETWEEN_REVIEWS: u64 = 1024;

/// What one function has cost, over all its call paths and threads.
#[derive(Default)]
pub struct Usage(Mutex<State>);

#[derive(Default)]
struct State {
    calls: u64,
    ticks: u128,
    /// The bytes that switch off the hooks of the function and its clones.
    switches: Vec<&'static AtomicU8>,
    is_throttled: bool,
}

/// A power of two, and small beside the threshold.
fn calls_between_reviews() -> u64 {
    1 << (SETTINGS.settings.throttle_calls / 64)
        .clamp(1, MAX_CALLS_BETWEEN_REVIEWS)
        .ilog2()
}

impl Usage {
    pub fn review_mask(&self) -> u32 {
        calls_between_reviews() as u32 - 1
    }

    /// Takes charge of a hook, unless the function is throttled already.
    pub fn add_switch(&self, switch: &'static AtomicU8) -> bool {
        self.0.lock().is_ok_and(|mut state| {
            if !state
                .switches
                .iter()
                .any(|&known| std::ptr::eq(known, switch))
            {
                state.switches.push(switch);
            }
            !state.is_throttled
        })
    }

    /// Measures the function again, as if it had never been called.
    pub fn forget(&self, timer: &Timer) -> Option<()> {
        let mut state = self.0.lock().ok()?;
        (state.calls, state.ticks, state.is_throttled) = (0, 0, false);
        state
            .switches
            .iter()
            .for_each(|switch| switch.store(0, Relaxed));
        ARENA
            .read(timer.record)
            .map(|record| record.is_throttled.set(0))
    }

    /// Counts a call path's calls since its last review, at that path's mean time.
    pub fn review(&self, timer: &Timer, path: &Tally) -> Option<()> {
        // A flattened call is reviewed each time.
        let calls = Some(calls_between_reviews())
            .filter(|&calls| path.count.get().is_multiple_of(calls))?;
        let mut state = self.0.lock().ok()?;
        state.calls += calls;
        state.ticks +=
            u128::from(path.sum.get()) * u128::from(calls) / u128::from(path.count.get().max(1));
        let settings = &SETTINGS.settings;
        if state.calls <= settings.throttle_calls {
            return None;
        }
        let mean = Moment::now().nanoseconds_in(
            state.ticks / u128::from(state.calls),
            START.moment,
            process::get()?.clock,
        );
        if mean < u128::from(settings.throttle_nanoseconds) {
            state.is_throttled = true;
            state
                .switches
                .iter()
                .for_each(|switch| switch.store(1, Relaxed));
            ARENA.read(timer.record)?.is_throttled.set(1);
        }
        Some(())
    }
}
