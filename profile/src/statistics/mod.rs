//! Exact statistics over threads and over ranks. A pack stores them, so these types' fields are
//! part of its format.

pub mod balance;
mod collector;
mod columns;
mod derived;
pub mod lanes;
mod phases;
mod run;
mod shelf;
mod spread;
mod throttled;
mod values;

use serde::{Deserialize, Serialize};

pub use self::collector::{Collector, Digest, Digester};
pub use self::columns::{Columns, Origin};
pub(crate) use self::derived::from_derived;
pub use self::phases::Phases;
pub use self::run::{Note, RankSet, Run, RunCollector};
pub use self::spread::{Spread, Worst};
pub use self::throttled::{PartlyThrottled, Twins};
use crate::CallDetail;

/// All that can be said about a profile without its rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// The job as a whole.
    pub run: Run,
    /// Each timer that some thread ran, in the order of the definitions.
    pub timers: Vec<TimerStatistics>,
    /// Each user event that some thread recorded, in the order of the definitions.
    pub events: Vec<EventStatistics>,
    /// The timers that are also in `timers` as a throttled twin.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partly_throttled: Vec<PartlyThrottled>,
}

impl Statistics {
    /// Whether these have all that the rows would give. An earlier version stored less.
    pub fn is_complete(&self) -> bool {
        self.run.summary_only || self.run.balance.is_some()
    }
}

/// One of the numbers in a timer row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// How often the timer was started.
    Calls,
    /// How often it started another.
    Subroutines,
    /// The exclusive value of the metric at this position.
    Exclusive(usize),
    /// The inclusive value of the metric at this position.
    Inclusive(usize),
}

impl Quantity {
    fn position(self) -> usize {
        match self {
            Self::Calls => 0,
            Self::Subroutines => 1,
            Self::Exclusive(metric) => 2 + 2 * metric,
            Self::Inclusive(metric) => 3 + 2 * metric,
        }
    }
}

/// One timer over the job. Its lists hold calls, subroutines, then each metric's exclusive and
/// inclusive value, with `None` where no thread has one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimerStatistics {
    /// A position in [`crate::Definitions::timers`].
    pub timer: u32,
    threads: Vec<Option<Spread>>,
    /// Left out when every rank has one thread.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ranks: Option<Vec<Option<Spread>>>,
    /// The single calls of all threads together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<CallDetail>,
}

impl TimerStatistics {
    /// The spread over the threads that ran the timer.
    pub fn over_threads(&self, quantity: Quantity) -> Option<Spread> {
        *self.threads.get(quantity.position())?
    }

    /// The spread over the ranks that ran the timer, each with the largest value of its threads.
    /// Threads that ran one after another count as one.
    pub fn over_ranks(&self, quantity: Quantity) -> Option<Spread> {
        let spreads = self.ranks.as_ref().unwrap_or(&self.threads);
        *spreads.get(quantity.position())?
    }
}

/// The values of one user event, pooled over all threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EventStatistics {
    /// A position in [`crate::Definitions::events`].
    pub event: u32,
    /// How many values were recorded.
    pub count: Option<f64>,
    /// Their sum.
    pub total: Option<f64>,
    /// The smallest.
    pub min: Option<f64>,
    /// The largest.
    pub max: Option<f64>,
    /// The sum of their squares.
    pub sum_of_squares: Option<f64>,
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
