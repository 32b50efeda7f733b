//! Message sizes as TAU's user events.

use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexSet;
use rankprof_profile::{EventRow, names};

use crate::arena::Arena;
use crate::arena::records::{Sizes, ThreadRecord};

/// A thread's rows. Their names are added to `events`.
pub fn rows(arena: &Arena, thread: &ThreadRecord, events: &mut IndexSet<String>) -> Vec<EventRow> {
    let mut rows = Vec::new();
    let mut add_row = |name: String, records: &[&Sizes]| {
        let event = events.insert_full(name).0 as u32;
        rows.push(pooled(event, records));
    };
    let mut sent = Vec::new();
    let records = arena
        .list(&thread.sizes)
        .into_iter()
        .map(|(_, sizes)| sizes);
    for sizes in records.filter(|sizes| sizes.bytes.count.get() > 0) {
        if let Some(operation) = arena.text(&sizes.operation) {
            add_row(format!("{}{operation}", names::SIZE_FOR), &[sizes]);
            continue;
        }
        sent.push(sizes);
        let receiver = sizes.receiver.load(Relaxed);
        if receiver != Sizes::NO_RANK {
            add_row(format!("{}{receiver}", names::SENT_TO_NODE), &[sizes]);
        }
    }
    if !sent.is_empty() {
        add_row(names::SENT_TO_ALL.to_owned(), &sent);
    }
    rows
}

fn pooled(event: u32, records: &[&Sizes]) -> EventRow {
    let each = |field: fn(&Sizes) -> f64| records.iter().map(move |sizes| field(sizes));
    let count: f64 = each(|sizes| sizes.bytes.count.get() as f64).sum();
    EventRow {
        event,
        count,
        max: each(|sizes| sizes.bytes.max.get() as f64).fold(0.0, f64::max),
        min: each(|sizes| sizes.bytes.min() as f64).fold(f64::INFINITY, f64::min),
        mean: each(|sizes| sizes.bytes.sum.get() as f64).sum::<f64>() / count,
        sum_of_squares: each(|sizes| sizes.sum_of_squares() as f64).sum(),
    }
}
