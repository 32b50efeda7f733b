//! The communication matrix, from the user events that name a receiver.

use std::collections::BTreeMap;

use rankprof_profile::input::Block;
use rankprof_profile::kind::receiver_of;
use rankprof_profile::names;

use crate::output::{Cell, Unit};

pub const COLUMNS: [&str; 8] = [
    "sender", "receiver", "messages", "bytes", "min", "mean", "max", "kind",
];

/// All transfers of one kind from the threads of one rank to another rank.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub sender: u32,
    pub receiver: u32,
    kind: &'static str,
    pub messages: f64,
    pub bytes: f64,
    min: f64,
    max: f64,
}

impl Pair {
    fn cells(self) -> Vec<Cell<'static>> {
        vec![
            Cell::id(self.sender),
            Cell::id(self.receiver),
            Cell::Number(self.messages, Unit::Count),
            Cell::Number(self.bytes, Unit::Bytes),
            Cell::Number(self.min, Unit::Bytes),
            Cell::Number(self.bytes / self.messages, Unit::Bytes),
            Cell::Number(self.max, Unit::Bytes),
            Cell::text(self.kind),
        ]
    }
}

const GET: &str = "get";

/// The kind of transfer and the other rank, if a user event is a cell of the matrix.
fn cell_of(event: &str) -> Option<(&'static str, u32)> {
    let one_sided = |kind, prefix| Some((kind, event.strip_prefix(prefix)?.parse().ok()?));
    (receiver_of(event).map(|rank| ("send", rank)))
        .or_else(|| one_sided("put", names::PUT_TO_NODE))
        .or_else(|| one_sided(GET, names::GOT_FROM_NODE))
}

/// A row for each pair and kind whose calling rank is in the block. The sender of a get is its target.
pub fn pairs(block: &Block) -> impl Iterator<Item = Vec<Cell<'static>>> + use<> {
    let peers = Peers::of(&block.definitions.events);
    peers.pairs(block).map(Pair::cells)
}

/// For each user event that is a cell of the matrix, its kind and the other rank.
pub struct Peers(Vec<Option<(&'static str, u32)>>);

impl Peers {
    pub fn of(events: &[String]) -> Self {
        Self(events.iter().map(|name| cell_of(name)).collect())
    }

    pub fn highest(&self) -> Option<u32> {
        self.0.iter().flatten().map(|&(_, rank)| rank).max()
    }

    pub fn pairs(&self, block: &Block) -> impl Iterator<Item = Pair> + use<> {
        let mut pairs = BTreeMap::new();
        for thread in &block.threads {
            for row in thread.events.iter().filter(|row| row.count > 0.0) {
                let Some(&Some((kind, other))) = self.0.get(row.event as usize) else {
                    continue;
                };
                let caller = thread.id.node;
                let (sender, receiver) = if kind == GET {
                    (other, caller)
                } else {
                    (caller, other)
                };
                let pair = pairs.entry((caller, other, kind)).or_insert(Pair {
                    kind,
                    sender,
                    receiver,
                    messages: 0.0,
                    bytes: 0.0,
                    min: row.min,
                    max: row.max,
                });
                pair.messages += row.count;
                // The mean was a whole number of bytes divided by the count.
                pair.bytes += (row.count * row.mean).round();
                pair.min = pair.min.min(row.min);
                pair.max = pair.max.max(row.max);
            }
        }
        pairs.into_values()
    }
}
