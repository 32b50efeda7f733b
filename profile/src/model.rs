//! Threads, timers and user events. Times are microseconds.

use serde::{Deserialize, Serialize};

use crate::Histogram;
use crate::histogram::Pool;

/// A profile that is small enough to hold whole, such as one rank's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The names that the threads' rows refer to.
    pub definitions: Definitions,
    /// What each thread measured.
    pub threads: Vec<ThreadProfile>,
}

/// The names in a profile. Rows refer to them by position.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definitions {
    /// What was measured, such as `TIME`.
    pub metrics: Vec<String>,
    /// Flat timers and call paths.
    pub timers: Vec<Timer>,
    /// User events, message sizes among them.
    pub events: Vec<String>,
}

/// A flat timer, or a call path whose name joins timers with [`crate::names::PATH_SEPARATOR`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timer {
    /// Identifies the timer across threads and runs.
    pub name: String,
    /// Group names, joined by `|`.
    pub groups: String,
}

/// Where a thread ran.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ThreadId {
    /// The rank in `MPI_COMM_WORLD`.
    pub node: u32,
    /// 0 in practice.
    pub context: u32,
    /// 0 for the main thread.
    pub thread: u32,
}

/// All that one thread measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadProfile {
    /// Which thread this is.
    pub id: ThreadId,
    /// Names and values.
    pub metadata: Vec<(String, String)>,
    /// One row for each timer that the thread called.
    pub timers: Vec<TimerRow>,
    /// For each of `timers` in turn, one value for each metric.
    pub values: Vec<Value>,
    /// One row for each user event that the thread recorded.
    pub events: Vec<EventRow>,
}

impl ThreadProfile {
    /// Each timer row with its values, one for each metric.
    pub fn rows(&self) -> impl Iterator<Item = (&TimerRow, &[Value])> {
        let metrics = self.values.len() / self.timers.len().max(1);
        self.timers
            .iter()
            .enumerate()
            .map(move |(index, row)| (row, &self.values[index * metrics..][..metrics]))
    }

    pub(crate) fn rows_with_detail(&self) -> usize {
        self.timers
            .iter()
            .filter(|row| row.detail.is_some())
            .count()
    }

    /// The metadata value with this name.
    pub fn metadata(&self, name: &str) -> Option<&str> {
        let (_, value) = self.metadata.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// When the process started, in microseconds since 1970.
    pub fn start_time(&self) -> Option<u64> {
        self.metadata(crate::names::START_TIME)?.trim().parse().ok()
    }
}

/// One timer on one thread. Counts are floats because files written by ParaProf hold them so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimerRow {
    /// A position in [`Definitions::timers`].
    pub timer: u32,
    /// How often the timer was started.
    pub calls: f64,
    /// How often it started another timer directly.
    pub subroutines: f64,
    /// Present in profiles that rankprof measured.
    pub detail: Option<Box<CallDetail>>,
}

/// One metric of one timer row. An unavailable value is NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Value {
    /// Without the timers that it started.
    pub exclusive: f64,
    /// With them. A recursive timer adds only its outermost calls.
    pub inclusive: f64,
}

impl Value {
    /// What was not measured.
    pub const UNAVAILABLE: Self = Self {
        exclusive: f64::NAN,
        inclusive: f64::NAN,
    };
}

/// The inclusive wall time of a timer's single calls, and the data that they sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallDetail {
    /// The shortest call.
    pub min: f64,
    /// The longest call.
    pub max: f64,
    /// All calls together. It exceeds the inclusive time where calls are recursive.
    pub sum: f64,
    /// The total message size, for MPI calls that have one, or what the program has added.
    pub bytes: Option<u64>,
    /// How the calls' times are spread.
    pub histogram: Histogram,
}

impl CallDetail {
    /// Adds the calls of another thread or call path.
    pub fn merge(&mut self, other: &Self) {
        self.merge_totals(other);
        self.histogram.merge(&other.histogram);
    }

    /// The calls of many together, if there is any.
    pub(crate) fn pooled<'a>(
        mut all: impl Iterator<Item = &'a Self>,
        pool: &mut Pool,
    ) -> Option<Self> {
        let first = all.next()?;
        pool.add(&first.histogram);
        let mut pooled = Self {
            histogram: Histogram::default(),
            ..*first
        };
        for other in all {
            pooled.merge_totals(other);
            pool.add(&other.histogram);
        }
        pooled.histogram = pool.take();
        Some(pooled)
    }

    fn merge_totals(&mut self, other: &Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.sum += other.sum;
        if let Some(bytes) = other.bytes {
            self.bytes = Some(self.bytes.unwrap_or(0).saturating_add(bytes));
        }
    }

    /// The mean time of a call.
    pub fn mean(&self) -> f64 {
        self.sum / self.histogram.count() as f64
    }

    /// The time that this fraction of the calls did not exceed (nearest rank), within 4%.
    pub fn quantile(&self, fraction: f64) -> f64 {
        let count = self.histogram.count();
        match (fraction * count as f64).ceil() as u64 {
            rank if rank >= count => self.max,
            0 | 1 => self.min,
            rank => self.histogram.nth(rank).max(self.min).min(self.max),
        }
    }

    /// The median time of a call, within 4%: of an even number, the mean of the middle two.
    pub fn median(&self) -> f64 {
        let count = self.histogram.count() as f64;
        let quarter_call = 0.25 / count;
        (self.quantile(0.5 - quarter_call) + self.quantile(0.5 + quarter_call)) / 2.0
    }
}

/// One user event on one thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EventRow {
    /// A position in [`Definitions::events`].
    pub event: u32,
    /// How many values were recorded.
    pub count: f64,
    /// The largest value.
    pub max: f64,
    /// The smallest value.
    pub min: f64,
    /// The mean value.
    pub mean: f64,
    /// The sum of the values' squares.
    pub sum_of_squares: f64,
}
