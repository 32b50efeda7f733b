//! What a timeline lacks, in one sentence for each cause.

use std::collections::BTreeMap;

use rankprof_profile::Error;
use rankprof_profile::trace::{Alignment, Trace};

use crate::output::counted;

const LISTED_RANKS: usize = 8;

#[derive(Default)]
pub struct Caveats {
    pub of_profile: Vec<String>,
    ranks_by_problem: BTreeMap<String, Vec<u32>>,
    lost_calls: u64,
    /// The first file's error, and the number of files.
    unreadable: Option<(String, u64)>,
    /// Those that took their own wall clock for the job's. It matters only beside another rank.
    unaligned: Vec<u32>,
    traces: usize,
}

impl Caveats {
    fn add(&mut self, rank: u32, problem: impl Into<String>) {
        (self.ranks_by_problem.entry(problem.into()).or_default()).push(rank);
    }

    fn lose(&mut self, calls: u64) {
        self.lost_calls = self.lost_calls.saturating_add(calls);
    }

    pub fn add_absent(&mut self, rank: u32, lost_calls: u64) {
        self.lose(lost_calls);
        self.add(rank, "no trace was written");
    }

    pub fn add_unreadable(&mut self, error: &Error, lost_calls: u64) {
        self.lose(lost_calls);
        (self.unreadable.get_or_insert((error.to_string(), 0))).1 += 1;
    }

    /// Comes after its calls have been read.
    pub fn add_trace(&mut self, trace: &Trace, lost_calls: u64) {
        let (status, rank) = (&trace.status, trace.status.rank);
        self.traces += 1;
        self.lose(lost_calls.max(status.lost_calls));
        if let Some(cause) = &status.cause_of_loss {
            self.add(rank, format!("the trace lacks calls, as {cause}"));
        }
        if trace.is_damaged {
            self.add(rank, "the trace is partial, as its file is cut or damaged");
        } else if !status.is_final {
            self.add(rank, "the trace is partial, as its file has no end");
        }
        match status.alignment {
            Alignment::WallClock => self.unaligned.push(rank),
            Alignment::AtStart(1..) => self.add(
                rank,
                "the clock was aligned only in MPI_Init, and may have drifted since",
            ),
            _ => {}
        }
    }

    pub fn sentences(mut self) -> Vec<String> {
        if self.traces > 1 {
            for rank in std::mem::take(&mut self.unaligned) {
                self.add(
                    rank,
                    "times follow the host's wall clock, as the ranks could not compare clocks",
                );
            }
        }
        let mut sentences = self.of_profile;
        if self.lost_calls > 0 {
            sentences.push(format!(
                "the timeline lacks {}",
                counted(self.lost_calls, "call")
            ));
        }
        if let Some((error, files)) = self.unreadable {
            let files = counted(files, "file");
            sentences.push(format!(
                "the timeline is partial, as {files} cannot be read: {error}"
            ));
        }
        for (problem, ranks) in self.ranks_by_problem {
            // The profile has a note of each loss too.
            sentences.retain(|sentence| !sentence.ends_with(&problem));
            let listed: Vec<_> = ranks
                .iter()
                .take(LISTED_RANKS)
                .map(u32::to_string)
                .collect();
            let more = if ranks.len() > LISTED_RANKS {
                ", ..."
            } else {
                ""
            };
            let ranks = counted(ranks.len() as u64, "rank");
            sentences.push(format!(
                "on {ranks} ({}{more}) {problem}",
                listed.join(", ")
            ));
        }
        sentences
    }
}
