//! The job as a whole: what ran where, which ranks are missing, and what the runtime noted.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::balance::{Balance, BalanceCollector};
use super::lanes;
use super::phases::{Phases, PhasesCollector};
use crate::input::Block;
use crate::{ThreadProfile, names};

/// What a report says before any timer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The command line of the lowest rank that has one.
    pub command: Option<String>,
    /// When the first rank started, in microseconds since 1970.
    #[serde(default)]
    pub started: Option<u64>,
    /// The largest of the ranks' estimates of what measuring cost them, in microseconds.
    #[serde(default)]
    pub overhead: Option<u64>,
    /// How many ranks the profile has.
    pub ranks: u64,
    /// How many threads they have together.
    pub threads: u64,
    /// How many different host names they recorded.
    pub hosts: u64,
    /// The ranks of the job that the profile lacks.
    pub missing_ranks: RankSet,
    /// Whether the profile states the size of the job. If not, its last ranks may be missing too.
    #[serde(default)]
    pub knows_size: bool,
    /// The ranks whose profile was taken before their end, by reason.
    pub incomplete: Vec<Note>,
    /// Where those ranks were, the largest group first.
    #[serde(default)]
    pub places: Vec<Note>,
    /// If the profile was recovered from a damaged file, the damage.
    #[serde(default)]
    pub partial: Option<String>,
    /// What else the runtime had to say.
    pub notes: Vec<Note>,
    /// Where the time went.
    pub phases: Phases,
    /// Who holds whom up. A TAU summary does not say.
    #[serde(default)]
    pub balance: Option<Balance>,
    /// For each counter that took turns with others, the smallest part of a thread's time that it covers.
    #[serde(default)]
    pub coverage: BTreeMap<String, f64>,
    /// Whether the file is a TAU summary, which has statistics over threads and no rows.
    pub summary_only: bool,
}

impl Run {
    /// Whether some rank has more than one thread.
    pub fn is_threaded(&self) -> bool {
        self.threads > self.ranks
    }

    /// Such as `ranks 1-63 in MPI_Barrier under solve; rank 0 in MPI_Recv`.
    pub fn whereabouts(&self) -> Option<String> {
        const MOST_PLACES: usize = 16;
        let group = |place: &Note| format!("{} {}", place.ranks.named(), place.text);
        let groups = self.places.iter().take(MOST_PLACES).map(group);
        let more = self.places.len().saturating_sub(MOST_PLACES);
        let rest = (more > 0).then(|| format!("others in {more} more"));
        groups.chain(rest).reduce(|all, next| all + "; " + &next)
    }
}

/// A remark, and the ranks that made it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The remark.
    pub text: String,
    /// Who made it.
    pub ranks: RankSet,
}

/// Ranks, as the first and last of each ascending run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankSet(Vec<(u32, u32)>);

impl RankSet {
    pub(crate) fn of(mut ranks: Vec<u32>) -> Self {
        ranks.sort_unstable();
        let runs = ranks.chunk_by(|a, b| b - a <= 1);
        Self(runs.map(|run| (run[0], run[run.len() - 1])).collect())
    }

    pub(super) fn first_runs(mut self, runs: usize) -> Self {
        self.0.truncate(runs);
        self
    }

    /// The ranks that are not in this set, of those below `size` or below a member.
    fn complement(&self, size: u32) -> Self {
        let (mut gaps, mut next) = (Vec::new(), 0);
        for &(first, last) in self.0.iter().chain(&[(size, size)]) {
            if first > next {
                gaps.push((next, first - 1));
            }
            next = last.saturating_add(1);
        }
        Self(gaps)
    }

    /// Such as `rank 3` or `ranks 0-2, 5`.
    pub fn named(&self) -> String {
        const MOST_RUNS: usize = 16;
        let noun = if self.count() == 1 { "rank" } else { "ranks" };
        format!("{noun} {self:.MOST_RUNS$}")
    }

    /// How many ranks there are.
    pub fn count(&self) -> u64 {
        let length = |&(first, last): &(u32, u32)| u64::from(last.abs_diff(first)) + 1;
        self.0.iter().map(length).sum()
    }
}

/// Such as `1, 4-7`. The precision limits the number of runs.
impl fmt::Display for RankSet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (at, &(first, last)) in self.0.iter().enumerate() {
            out.write_str(if at > 0 { ", " } else { "" })?;
            if Some(at) == out.precision() {
                return out.write_str("...");
            }
            write!(out, "{first}")?;
            if last > first {
                write!(out, "-{last}")?;
            }
        }
        Ok(())
    }
}

/// Takes blocks and gives their [`Run`].
#[derive(Default)]
pub struct RunCollector {
    command: Option<(u32, String)>,
    started: Option<u64>,
    overhead: Option<u64>,
    ranks: Vec<u32>,
    threads: u64,
    hosts: HashSet<String>,
    world_size: u32,
    incomplete: BTreeMap<String, Vec<u32>>,
    places: BTreeMap<String, Vec<u32>>,
    partial: Option<String>,
    notes: BTreeMap<String, Vec<u32>>,
    coverage: BTreeMap<String, f64>,
    phases: PhasesCollector,
    balance: BalanceCollector,
}

impl RunCollector {
    /// Adds ranks that no earlier block had.
    pub fn add(&mut self, block: &Block) {
        self.phases.learn(&block.definitions);
        self.balance.learn(&block.definitions);
        for threads in block.ranks() {
            self.ranks.push(threads[0].id.node);
            let lanes = lanes::of(threads);
            if let Some((clock, times)) = self.phases.add_rank(&lanes) {
                self.balance.add_rank(&lanes, clock, &times);
            }
        }
        self.threads += block.threads.len() as u64;
        for thread in &block.threads {
            self.add_metadata(thread);
        }
    }

    fn add_metadata(&mut self, thread: &ThreadProfile) {
        let rank = thread.id.node;
        self.started = self.started.into_iter().chain(thread.start_time()).min();
        let command = (thread.metadata("Command Line")).or_else(|| thread.metadata("Executable"));
        if let Some(command) = command
            && self.command.as_ref().is_none_or(|&(from, _)| rank < from)
        {
            self.command = Some((rank, command.trim().to_owned()));
        }
        for (name, value) in &thread.metadata {
            if name == "Hostname" {
                self.hosts.insert(value.clone());
            } else if name == names::WORLD_SIZE {
                self.world_size = self.world_size.max(value.trim().parse().unwrap_or(0));
            } else if name == names::OVERHEAD {
                self.overhead = self.overhead.max(value.trim().parse().ok());
            } else if name == names::INCOMPLETE {
                self.incomplete.entry(value.clone()).or_default().push(rank);
            } else if name == names::PLACE {
                self.places.entry(value.clone()).or_default().push(rank);
            } else if name == names::PARTIAL {
                self.partial = Some(value.clone());
            } else if name.starts_with(names::NOTE) {
                self.notes.entry(value.clone()).or_default().push(rank);
            } else if let Some(metric) = name.strip_prefix(names::COVERAGE)
                && let Ok(part @ 0.0..1.0) = value.trim().parse()
            {
                let least = self.coverage.entry(metric.to_owned()).or_insert(part);
                *least = least.min(part);
            }
        }
    }

    /// The run that the blocks describe.
    pub fn finish(self) -> Run {
        let notes_of = |ranks_by_text: BTreeMap<String, Vec<u32>>| {
            let note = |(text, ranks)| {
                let ranks = RankSet::of(ranks);
                Note { text, ranks }
            };
            ranks_by_text.into_iter().map(note).collect()
        };
        let mut places: Vec<Note> = notes_of(self.places);
        places.sort_by_key(|place| (std::cmp::Reverse(place.ranks.count()), place.ranks.0[0]));
        Run {
            places,
            command: self.command.map(|(_, command)| command),
            started: self.started,
            overhead: self.overhead,
            ranks: self.ranks.len() as u64,
            threads: self.threads,
            hosts: self.hosts.len() as u64,
            missing_ranks: RankSet::of(self.ranks).complement(self.world_size),
            knows_size: self.world_size > 0,
            incomplete: notes_of(self.incomplete),
            partial: self.partial,
            notes: notes_of(self.notes),
            phases: self.phases.finish(),
            balance: Some(self.balance.finish()),
            coverage: self.coverage,
            summary_only: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_ranks_are_the_gaps_and_the_tail() {
        let present = RankSet::of(vec![5, 1, 2, 2, 7]);
        assert_eq!(present.complement(12).to_string(), "0, 3-4, 6, 8-11");
        assert_eq!(present.complement(12).count(), 8);
        assert_eq!(present.complement(0).to_string(), "0, 3-4, 6");
        assert_eq!(format!("{:.2}", present.complement(8)), "0, 3-4, ...");
    }
}
