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
struct Pair {
    sender: u32,
    receiver: u32,
    kind: &'static str,
    messages: f64,
    bytes: f64,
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
    let events = &block.definitions.events;
    let cells: Vec<_> = events.iter().map(|name| cell_of(name)).collect();
    let mut pairs = BTreeMap::new();
    for thread in &block.threads {
        for row in thread.events.iter().filter(|row| row.count > 0.0) {
            let (caller, Some((kind, other))) = (thread.id.node, cells[row.event as usize]) else {
                continue;
            };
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
    pairs.into_values().map(Pair::cells)
}
