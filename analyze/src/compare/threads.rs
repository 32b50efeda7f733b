//! What a comparison needs to know of a run's threads, and its statistics do not hold.

use anyhow::Result;
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::statistics::{Collector, Statistics, lanes};
use rankprof_profile::{ThreadProfile, names};

use crate::load::Visitor;

#[derive(Default)]
pub(super) struct Threads {
    /// The processor of rank 0.
    pub cpu: Option<String>,
    /// How many ran at the same time, on all ranks together.
    pub at_once: u64,
    /// The root timer of main threads alone. A worker's root holds its idle time, which grows with
    /// any serial work and would outrank it.
    pub main_roots: Collector,
}

impl Visitor for Threads {
    fn wanted(&self, stored: &Statistics) -> Option<Wanted> {
        Some(match stored.run.is_threaded() {
            true => Wanted::ALL,
            false => Wanted {
                rank: Some(0),
                ..Wanted::WITHOUT_TIMERS
            },
        })
    }

    fn visit(&mut self, block: &Block) -> Result<()> {
        if let Some(first) = block.threads.first().filter(|first| first.id.node == 0) {
            self.cpu = first.metadata("CPU Type").map(|cpu| cpu.trim().to_owned());
        }
        self.at_once += block
            .ranks()
            .map(|rank| lanes::of(rank).len() as u64)
            .sum::<u64>();
        let timers = &block.definitions.timers;
        let root_of = |threads: &[ThreadProfile]| {
            let mut rows = threads[0].rows();
            let root = rows.find(|(row, _)| timers[row.timer as usize].name == names::ROOT_TIMER);
            root.map(|(row, values)| ThreadProfile {
                id: threads[0].id,
                timers: vec![row.clone()],
                values: values.to_vec(),
                ..ThreadProfile::default()
            })
        };
        Ok(self.main_roots.add(&Block {
            definitions: block.definitions.clone(),
            threads: block.ranks().filter_map(root_of).collect(),
        })?)
    }
}
