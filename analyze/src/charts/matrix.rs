//! The communication matrix, with neighbouring ranks binned.

use std::collections::BTreeMap;

use rankprof_profile::input::Block;

use super::{Axis, Subject};
use crate::matrix::{Pair, Peers};

/// Messages, puts and gets together.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// Of senders and of receivers.
    pub axis: Axis,
    /// By the bin of the senders, then that of the receivers. Only those that have messages.
    pub cells: BTreeMap<(usize, usize), MatrixCell>,
}

#[derive(Clone, Copy, Debug)]
pub struct MatrixCell {
    pub messages: f64,
    pub bytes: f64,
    /// The pair in this cell that has most bytes, which the sum would hide.
    pub heaviest: Pair,
}

pub(super) struct Plan {
    axis: Axis,
    peers: Peers,
}

impl Plan {
    pub(super) fn new(subject: &Subject, most_bins: usize) -> Self {
        let (events, statistics) = (
            &subject.loaded.definitions.events,
            &subject.loaded.statistics,
        );
        let peers = Peers::of(events);
        let job = subject.loaded.uncut.as_ref().unwrap_or(&statistics.run);
        let named = peers.highest().into_iter().chain(subject.selection.rank);
        let ranks = named.map(|rank| u64::from(rank) + 1);
        let length = ranks.fold(job.ranks + job.missing_ranks.count(), u64::max);
        Self {
            axis: Axis::of_ranks(length, most_bins),
            peers,
        }
    }

    pub(super) fn empty(&self) -> Matrix {
        Matrix {
            axis: self.axis.clone(),
            cells: BTreeMap::new(),
        }
    }

    pub(super) fn tally(&self, block: &Block) -> Matrix {
        let mut matrix = self.empty();
        for pair in self.peers.pairs(block) {
            let [from, to] = [pair.sender, pair.receiver].map(|it| self.axis.bin_of(it.into()));
            let cell = MatrixCell {
                messages: pair.messages,
                bytes: pair.bytes,
                heaviest: pair,
            };
            matrix.add((from, to), cell);
        }
        matrix
    }
}

impl Matrix {
    fn add(&mut self, at: (usize, usize), cell: MatrixCell) {
        let add = |all: &mut MatrixCell| {
            all.messages += cell.messages;
            all.bytes += cell.bytes;
            if cell.heaviest.bytes > all.heaviest.bytes {
                all.heaviest = cell.heaviest;
            }
        };
        self.cells.entry(at).and_modify(add).or_insert(cell);
    }

    pub(super) fn merge(&mut self, block: Self) {
        for (at, cell) in block.cells {
            self.add(at, cell);
        }
    }
}
