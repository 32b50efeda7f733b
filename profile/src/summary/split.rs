//! Deals a summary's names out, for a job that has more of them than one rank should hold.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{Renumbering, Summary};
use crate::Timer;

/// Numbers of names, or the ids that follow so many.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct NameCounts {
    pub(crate) timers: u32,
    pub(crate) events: u32,
}

impl NameCounts {
    /// Timers and user events together.
    pub fn total(self) -> usize {
        self.timers as usize + self.events as usize
    }
}

impl std::ops::AddAssign for NameCounts {
    fn add_assign(&mut self, other: Self) {
        self.timers += other.timers;
        self.events += other.events;
    }
}

/// The half that each name of a summary went to, and its position there.
#[derive(Default)]
pub struct Parting {
    timers: Vec<(bool, u32)>,
    events: Vec<(bool, u32)>,
}

impl Parting {
    /// The ids of the whole's names, from those of each half's.
    pub fn rejoin(&self, halves: [Renumbering; 2]) -> Renumbering {
        let pick = |places: &[(bool, u32)], ids: [&Vec<u32>; 2]| {
            let id = |&(half, at): &(bool, u32)| ids[usize::from(half)][at as usize];
            places.iter().map(id).collect()
        };
        Renumbering {
            metrics: halves[0].metrics.clone(),
            timers: pick(&self.timers, halves.each_ref().map(|ids| &ids.timers)),
            events: pick(&self.events, halves.each_ref().map(|ids| &ids.events)),
        }
    }
}

impl Summary {
    /// How many names it has.
    pub fn counts(&self) -> NameCounts {
        NameCounts {
            timers: self.timer_names.len() as u32,
            events: self.events.len() as u32,
        }
    }

    /// Its metrics and number of threads, without any timer or user event.
    pub fn outline(&self) -> Self {
        Self {
            threads: self.threads,
            metrics: self.metrics.clone(),
            ..Self::default()
        }
    }

    /// Says that its names are some of those of this job, all of whose threads its means are over.
    pub fn belong_to(&mut self, job: &Self) {
        self.threads = job.threads;
    }

    /// The ids of its names in a file that has so many others before them.
    pub fn ids_after(&self, first: NameCounts) -> Renumbering {
        let own = self.counts();
        Renumbering {
            metrics: (0..self.metrics.len() as u32).collect(),
            timers: (first.timers..first.timers + own.timers).collect(),
            events: (first.events..first.events + own.events).collect(),
        }
    }

    /// Puts each name and its statistics in one of two halves, by a hash that all ranks agree on.
    pub fn split(self, is_second: impl Fn(u64) -> bool) -> ([Self; 2], Parting) {
        let (mut halves, mut parting) = ([self.outline(), self.outline()], Parting::default());
        let side_of = |name: &str| is_second(FxBuildHasher.hash_one(name));
        let metrics = Vec::from_iter(0..self.metrics.len() as u32);
        for ((name, groups), statistics) in self.timer_names.iter().zip(self.timers) {
            let (side, groups) = (side_of(&name), groups.to_owned());
            let half = &mut halves[usize::from(side)];
            let at = half.timer_names.define_named(&Timer { name, groups });
            (half.timers).resize_with(half.timer_names.len(), Default::default);
            half.timers[at as usize].absorb(statistics.counts, statistics.values, &metrics);
            parting.timers.push((side, at));
        }
        for (name, fields) in self.events {
            let side = side_of(&name);
            let (at, _) = halves[usize::from(side)].events.insert_full(name, fields);
            parting.events.push((side, at as u32));
        }
        (halves, parting)
    }
}
