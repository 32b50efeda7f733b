//! Which ranks share a column of a chart.

use std::ops::RangeInclusive;

use rankprof_profile::ThreadProfile;
use rankprof_profile::input::Block;
use rankprof_profile::statistics::lanes;
use serde::Serialize;

use super::Subject;

/// Ranks by their number, so that missing ones leave a gap. With one rank, its threads in order.
#[derive(Clone, Debug, Serialize)]
pub struct Axis {
    /// `rank` or `thread`.
    pub noun: &'static str,
    /// The number of places, missing ranks included.
    pub length: u64,
    /// How many places share a bin: a power of two, as hosts and grids of ranks mostly are.
    pub width: u64,
    /// With one rank, the number of the thread at each place.
    pub threads: Vec<u32>,
}

/// A rank, or a thread where there is only one rank.
pub(super) struct Member<'a> {
    pub place: u64,
    /// The rank's or the thread's.
    pub number: u32,
    pub lanes: Vec<Vec<&'a ThreadProfile>>,
}

const THREAD: &str = "thread";

impl Axis {
    pub fn new(subject: &Subject, most_bins: usize) -> Self {
        let run = &subject.loaded.statistics.run;
        let job = subject.loaded.uncut.as_ref().unwrap_or(run);
        match run.ranks {
            ..=1 => Self::of(THREAD, run.threads, most_bins),
            _ => Self::of_ranks(job.ranks + job.missing_ranks.count(), most_bins),
        }
    }

    pub(super) fn of_ranks(length: u64, most_bins: usize) -> Self {
        Self::of("rank", length, most_bins)
    }

    fn of(noun: &'static str, length: u64, most_bins: usize) -> Self {
        Self {
            noun,
            length,
            width: length.div_ceil(most_bins.max(1) as u64).next_power_of_two(),
            threads: Vec::new(),
        }
    }

    pub fn is_of_threads(&self) -> bool {
        self.noun == THREAD
    }

    pub fn bins(&self) -> usize {
        self.length.div_ceil(self.width) as usize
    }

    /// The numbers of the first and last rank, or thread, of a bin.
    pub fn numbers(&self, bin: usize) -> RangeInclusive<u32> {
        let number = |place: u64| *self.threads.get(place as usize).unwrap_or(&(place as u32));
        let first = bin as u64 * self.width;
        number(first)..=number((first + self.width).min(self.length) - 1)
    }

    pub(super) fn bin_of(&self, place: u64) -> usize {
        (place / self.width) as usize
    }

    /// In ascending order. A block has whole ranks, so one block has all threads of a lone rank.
    pub(super) fn members<'a>(&self, block: &'a Block) -> Vec<Member<'a>> {
        let thread = |(thread, place): (&'a ThreadProfile, u64)| Member {
            place,
            number: thread.id.thread,
            lanes: vec![vec![thread]],
        };
        let rank = |threads: &'a [ThreadProfile]| Member {
            place: threads[0].id.node.into(),
            number: threads[0].id.node,
            lanes: lanes::of(threads),
        };
        match self.is_of_threads() {
            true => block.threads.iter().zip(0..).map(thread).collect(),
            false => block.ranks().map(rank).collect(),
        }
    }
}
