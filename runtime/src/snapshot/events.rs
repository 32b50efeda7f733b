//! User events, and message sizes in the form of user events.

use std::sync::atomic::Ordering::Relaxed;

use indexmap::{IndexMap, IndexSet};
use rankprof_profile::compact::CompactProfile;
use rankprof_profile::{EventRow, names};

use super::Timescale;
use crate::arena::Arena;
use crate::arena::records::{Node, Sizes, ThreadRecord};

/// The count, max, min, sum and sum of squares of some values.
type Pool = [f64; 5];

/// A thread's rows. Their names are added to `events`.
pub fn rows(
    arena: &Arena,
    thread: &ThreadRecord,
    timescale: Timescale,
    events: &mut IndexSet<String>,
    path_name: impl Fn(&Node) -> String,
) -> Vec<EventRow> {
    let mut pools: IndexMap<u32, Pool> = IndexMap::new();
    let mut add = |name: String, new: Pool| {
        if new[0] > 0.0 {
            let pooled = |old: &mut Pool| {
                *old = [
                    old[0] + new[0],
                    old[1].max(new[1]),
                    old[2].min(new[2]),
                    old[3] + new[3],
                    old[4] + new[4],
                ];
            };
            pools
                .entry(events.insert_full(name).0 as u32)
                .and_modify(pooled)
                .or_insert(new);
        }
    };
    for (_, sizes) in arena.list(&thread.sizes) {
        let bytes = &sizes.bytes;
        let [count, max, min, sum] = [
            bytes.count.get(),
            bytes.max.get(),
            bytes.min(),
            bytes.sum.get(),
        ]
        .map(|number| number as f64);
        let pool = [count, max, min, sum, sizes.sum_of_squares() as f64];
        let kind = sizes.kind.load(Relaxed);
        match (arena.text(&sizes.operation), sizes.receiver.load(Relaxed)) {
            (Some(name), _) if kind == Sizes::BYTES => add(name, pool),
            (Some(name), _) if kind == Sizes::TICKS => {
                let [max, min, sum] = [bytes.max.get(), bytes.min(), bytes.sum.get()]
                    .map(|ticks| timescale.microseconds(ticks));
                let squares = pool[4] * timescale.microseconds_per_tick.powi(2);
                add(name, [count, max, min, sum, squares]);
            }
            (Some(operation), _) => add(format!("{}{operation}", names::SIZE_FOR), pool),
            (None, receiver) => {
                add(names::SENT_TO_ALL.to_owned(), pool);
                if receiver != Sizes::NO_RANK {
                    add(format!("{}{receiver}", names::SENT_TO_NODE), pool);
                }
            }
        }
    }
    for (_, event) in arena.list(&thread.events) {
        let mut name = arena.text(&event.name).unwrap_or_default();
        if let Some(node) = event.context.get().and_then(|context| arena.read(context)) {
            name = format!("{name} : {}", path_name(node));
        }
        let [max, min, sum, squares] = event.floats();
        add(name, [event.count.get() as f64, max, min, sum, squares]);
    }
    let row = |(event, [count, max, min, sum, sum_of_squares]): (u32, Pool)| EventRow {
        event,
        count,
        max,
        min,
        mean: sum / count,
        sum_of_squares,
    };
    pools.into_iter().map(row).collect()
}

/// The most memory that this process has had resident, in KiB.
pub fn peak_memory() -> Option<f64> {
    // The file begins with the program's name, which need not be UTF-8.
    let status = std::fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? as f64)
}

/// Gives the main thread the one value of the peak memory, unless the program has its own.
pub fn add_peak_memory(profile: &mut CompactProfile, peak: f64) -> Option<()> {
    (!profile.events.iter().any(|name| name == names::PEAK_MEMORY)).then_some(())?;
    profile.threads.first_mut()?.events.push(EventRow {
        event: profile.events.len() as u32,
        count: 1.0,
        max: peak,
        min: peak,
        mean: peak,
        sum_of_squares: peak * peak,
    });
    profile.events.push(names::PEAK_MEMORY.to_owned());
    Some(())
}
