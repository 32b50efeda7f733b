//! The communication matrix, from the user events that name a receiver.

use std::collections::BTreeMap;

use rankprof_profile::input::Block;
use rankprof_profile::kind::receiver_of;

use crate::output::{Cell, Unit};

pub const COLUMNS: [&str; 7] = [
    "sender", "receiver", "messages", "bytes", "min", "mean", "max",
];

/// All messages from the threads of one rank to another rank.
struct Pair {
    sender: u32,
    receiver: u32,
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
        ]
    }
}

/// A row for each pair whose sender is in the block, by sender and then receiver.
pub fn pairs(block: &Block) -> impl Iterator<Item = Vec<Cell<'static>>> + use<> {
    let events = &block.definitions.events;
    let receivers: Vec<_> = events.iter().map(|name| receiver_of(name)).collect();
    let mut pairs = BTreeMap::new();
    for thread in &block.threads {
        for row in thread.events.iter().filter(|row| row.count > 0.0) {
            let (sender, Some(receiver)) = (thread.id.node, receivers[row.event as usize]) else {
                continue;
            };
            let pair = pairs.entry((sender, receiver)).or_insert(Pair {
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
