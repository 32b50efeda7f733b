//! The names of several profiles unified, with running statistics over their threads.
//!
//! Summaries merge pairwise, so a job can build one in a tree without any rank holding the rows.

mod split;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use self::split::{NameCounts, Parting};
use crate::compact::{CompactProfile, TimerNames};
use crate::{Definitions, EventRow, Profile, ThreadProfile, TimerRow, Value};

/// Unified names, and the statistics that ParaProf expects to find stored in a merged file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub(crate) threads: f64,
    pub(crate) metrics: IndexSet<String>,
    pub(crate) timer_names: TimerNames,
    pub(crate) timers: Vec<TimerSummary>,
    /// Count, max, min, mean and sum of squares.
    pub(crate) events: IndexMap<String, [Moments; 5]>,
}

/// One timer's statistics over threads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TimerSummary {
    /// Calls and subroutines.
    pub(crate) counts: [Moments; 2],
    /// Exclusive and inclusive for each metric. It is short where the last metrics have no value.
    pub(crate) values: SmallVec<[[Moments; 2]; 1]>,
}

/// For each position in one set of definitions, the position of the same name in a larger set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Renumbering {
    pub(crate) metrics: Vec<u32>,
    pub(crate) timers: Vec<u32>,
    pub(crate) events: Vec<u32>,
}

impl Renumbering {
    /// Leaves these names where they are.
    pub(crate) fn identity(names: &Definitions) -> Self {
        let upto = |count| (0..count as u32).collect();
        Self {
            metrics: upto(names.metrics.len()),
            timers: upto(names.timers.len()),
            events: upto(names.events.len()),
        }
    }

    /// This renumbering followed by `outer`.
    pub fn then(&self, outer: &Self) -> Self {
        let compose =
            |inner: &[u32], outer: &[u32]| inner.iter().map(|&id| outer[id as usize]).collect();
        Self {
            metrics: compose(&self.metrics, &outer.metrics),
            timers: compose(&self.timers, &outer.timers),
            events: compose(&self.events, &outer.events),
        }
    }
}

impl Summary {
    /// Adds a profile's threads, and tells where its names now stand.
    pub fn add(&mut self, profile: &Profile) -> Renumbering {
        self.add_named(&profile.definitions, &profile.threads)
    }

    fn add_named(&mut self, names: &Definitions, threads: &[ThreadProfile]) -> Renumbering {
        let timers = names
            .timers
            .iter()
            .map(|timer| self.timer_names.define_named(timer))
            .collect();
        self.add_threads(threads, &names.metrics, timers, &names.events)
    }

    /// The same for a compact profile.
    pub fn add_compact(&mut self, profile: &CompactProfile) -> Renumbering {
        let timers = self.timer_names.absorb(&profile.timers);
        self.add_threads(&profile.threads, &profile.metrics, timers, &profile.events)
    }

    fn add_threads(
        &mut self,
        threads: &[ThreadProfile],
        metrics: &[String],
        timers: Vec<u32>,
        events: &[String],
    ) -> Renumbering {
        let ids = Renumbering {
            metrics: self.define_metrics(metrics.iter().cloned()),
            timers,
            events: events
                .iter()
                .map(|name| self.define_event(name.clone()))
                .collect(),
        };
        self.timers
            .resize_with(self.timer_names.len(), Default::default);
        for thread in threads {
            self.threads += 1.0;
            for (row, values) in thread.rows() {
                let timer = ids.timers[row.timer as usize] as usize;
                self.timers[timer].add_row(row, values, &ids.metrics);
            }
            for row in &thread.events {
                let event = ids.events[row.event as usize] as usize;
                add_event_row(&mut self.events[event], row);
            }
        }
        ids
    }

    /// Takes out the timers' statistics. They are most of a summary, so they travel in batches.
    pub fn take_timers(&mut self) -> Vec<TimerSummary> {
        std::mem::take(&mut self.timers)
    }

    /// Adds what was taken out of another summary, from the timer at position `first` on.
    pub fn absorb_timers(&mut self, timers: Vec<TimerSummary>, first: usize, ids: &Renumbering) {
        for (timer, &id) in timers.into_iter().zip(&ids.timers[first..]) {
            self.timers[id as usize].absorb(timer.counts, timer.values, &ids.metrics);
        }
    }

    /// Adds the rest of another summary, and tells where its names now stand.
    pub fn absorb(&mut self, other: Self) -> Renumbering {
        self.threads += other.threads;
        let mut ids = Renumbering {
            metrics: self.define_metrics(other.metrics),
            timers: self.timer_names.absorb(&other.timer_names),
            events: Vec::new(),
        };
        self.timers
            .resize_with(self.timer_names.len(), Default::default);
        self.absorb_timers(other.timers, 0, &ids);
        for (name, fields) in other.events {
            let id = self.define_event(name);
            absorb_each(&mut self.events[id as usize], fields);
            ids.events.push(id);
        }
        ids
    }

    fn define_metrics(&mut self, names: impl IntoIterator<Item = String>) -> Vec<u32> {
        let define = |name| self.metrics.insert_full(name).0 as u32;
        names.into_iter().map(define).collect()
    }

    fn define_event(&mut self, name: String) -> u32 {
        let entry = self.events.entry(name);
        let id = entry.index() as u32;
        entry.or_default();
        id
    }
}

/// The statistics of threads that share their definitions, without the names.
#[derive(Default)]
pub(crate) struct Tally {
    threads: f64,
    metrics: Vec<u32>,
    timers: FxHashMap<u32, TimerSummary>,
    events: FxHashMap<u32, [Moments; 5]>,
}

impl Tally {
    pub fn of(threads: &[ThreadProfile], identity: &Renumbering) -> Self {
        let mut tally = Self {
            threads: threads.len() as f64,
            metrics: identity.metrics.clone(),
            ..Self::default()
        };
        for thread in threads {
            for (row, values) in thread.rows() {
                (tally.timers.entry(row.timer).or_default()).add_row(row, values, &tally.metrics);
            }
            for row in &thread.events {
                add_event_row(tally.events.entry(row.event).or_default(), row);
            }
        }
        tally
    }

    pub fn absorb(&mut self, other: Self) {
        self.threads += other.threads;
        self.metrics = other.metrics;
        for (id, timer) in other.timers {
            (self.timers.entry(id).or_default()).absorb(timer.counts, timer.values, &self.metrics);
        }
        for (id, fields) in other.events {
            absorb_each(self.events.entry(id).or_default(), fields);
        }
    }

    /// `None` if a name comes twice, since a summary has each once.
    pub fn named(self, names: &Definitions) -> Option<Summary> {
        let mut summary = Summary::default();
        if summary.add_named(names, &[]) != Renumbering::identity(names) {
            return None;
        }
        summary.threads = self.threads;
        for (id, timer) in self.timers {
            summary.timers[id as usize] = timer;
        }
        for (id, fields) in self.events {
            summary.events[id as usize] = fields;
        }
        Some(summary)
    }
}

fn add_event_row(moments: &mut [Moments; 5], row: &EventRow) {
    let fields = [row.count, row.max, row.min, row.mean, row.sum_of_squares];
    absorb_each(moments, fields.map(Moments::of));
}

impl TimerSummary {
    fn add_row(&mut self, row: &TimerRow, values: &[Value], metric_ids: &[u32]) {
        let counts = [row.calls, row.subroutines].map(Moments::of);
        let values = (values.iter()).map(|it| [it.exclusive, it.inclusive].map(Moments::of));
        self.absorb(counts, values, metric_ids);
    }

    fn absorb(
        &mut self,
        counts: [Moments; 2],
        values: impl IntoIterator<Item = [Moments; 2]>,
        metric_ids: &[u32],
    ) {
        absorb_each(&mut self.counts, counts);
        for (value, &metric) in values.into_iter().zip(metric_ids) {
            let metric = metric as usize;
            if self.values.len() <= metric {
                self.values.reserve_exact(metric + 1 - self.values.len());
                self.values.resize(metric + 1, Default::default());
            }
            absorb_each(&mut self.values[metric], value);
        }
    }
}

fn absorb_each<const N: usize>(into: &mut [Moments; N], from: [Moments; N]) {
    for (into, from) in into.iter_mut().zip(from) {
        into.absorb(from);
    }
}

/// Statistics of one quantity over the threads that have it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub count: f64,
    pub sum: f64,
    /// Kept in place of a sum of squares, which loses digits when values are close together.
    squared_deviations: f64,
    pub min: f64,
    pub max: f64,
}

impl Moments {
    fn of(value: f64) -> Self {
        if value.is_nan() {
            return Self::default();
        }
        Self {
            count: 1.0,
            sum: value,
            squared_deviations: 0.0,
            min: value,
            max: value,
        }
    }

    fn absorb(&mut self, other: Self) {
        if self.count == 0.0 {
            *self = other;
        } else if other.count > 0.0 {
            let count = self.count + other.count;
            let between = (other.mean() - self.mean()).powi(2) * self.count * other.count / count;
            self.squared_deviations += other.squared_deviations + between;
            self.count = count;
            self.sum += other.sum;
            self.min = self.min.min(other.min);
            self.max = self.max.max(other.max);
        }
    }

    /// The same, with a 0 for each of `threads` that has no value.
    pub fn padded_to(mut self, threads: f64) -> Self {
        self.absorb(Self {
            count: threads - self.count,
            ..Self::default()
        });
        self
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count
    }

    pub fn standard_deviation(&self) -> f64 {
        (self.squared_deviations / self.count).sqrt()
    }
}
