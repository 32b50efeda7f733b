//! Derives flat and call-path rows from call trees.

use indexmap::{IndexMap, IndexSet};
use rankprof_profile::{CallDetail, Histogram, ThreadProfile, Timer, TimerRow, Value, names};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Timescale;
use crate::arena::Arena;
use crate::arena::records::{Node, Octave, ThreadRecord};

/// Builds the rows of a process's threads under shared definitions.
pub struct Rows<'a> {
    arena: &'a Arena,
    timescale: Timescale,
    /// How many timers a call path keeps, or `None` for flat rows only.
    depth: Option<usize>,
    /// Each timer, by its offset in the arena.
    timers: IndexMap<u32, Timer, FxBuildHasher>,
    /// What each row stands for, as positions in `timers`, innermost first.
    paths: IndexSet<Box<[u32]>, FxBuildHasher>,
}

/// A node's numbers, read once, since its thread may still be running.
struct Reading<'a> {
    node: &'a Node,
    parent: Option<usize>,
    timer: u32,
    calls: u64,
    ticks: u64,
    /// The age of the call that is still open, which `calls` and `ticks` include.
    open_ticks: Option<u64>,
    child_calls: u64,
    child_ticks: u64,
}

/// A row while it is being added up, in ticks.
#[derive(Default)]
struct Sums {
    calls: u64,
    subroutines: u64,
    exclusive: u64,
    inclusive: u64,
    all_calls: u64,
    range: Option<(u64, u64)>,
    bytes: Option<u64>,
    histogram: Histogram,
}

impl<'a> Rows<'a> {
    pub fn new(arena: &'a Arena, timescale: Timescale, depth: Option<usize>) -> Self {
        Self {
            arena,
            timescale,
            depth,
            timers: IndexMap::default(),
            paths: IndexSet::default(),
        }
    }

    /// Gives a thread's profile its timer rows.
    pub fn fill(&mut self, thread: &ThreadRecord, profile: &mut ThreadProfile) {
        let tree = self.read_tree(thread);
        let mut rows: IndexMap<u32, Sums, FxBuildHasher> = IndexMap::default();
        for depth in [Some(1), self.depth].into_iter().flatten() {
            let mut row_of_node = Vec::with_capacity(tree.len());
            for (index, reading) in tree.iter().enumerate() {
                let lineage = || std::iter::successors(Some(index), |&at| tree[at].parent);
                let path = lineage().take(depth).map(|at| tree[at].timer).collect();
                let row = self.paths.insert_full(path).0 as u32;
                row_of_node.push(row);
                // A root's path is its flat row.
                if reading.calls > 0 && (depth == 1 || reading.parent.is_some()) {
                    let is_outermost = lineage().skip(1).all(|at| row_of_node[at] != row);
                    self.add(rows.entry(row).or_default(), reading, is_outermost);
                }
            }
        }
        for (timer, sums) in rows {
            let time = |ticks| self.timescale.microseconds(ticks);
            profile.values.push(Value {
                exclusive: time(sums.exclusive),
                inclusive: time(sums.inclusive),
            });
            let detail = sums.range.map(|(min, max)| CallDetail {
                min: time(min),
                max: time(max),
                sum: time(sums.all_calls),
                bytes: sums.bytes,
                histogram: sums.histogram,
            });
            profile.timers.push(TimerRow {
                timer,
                calls: sums.calls as f64,
                subroutines: sums.subroutines as f64,
                detail: detail.map(Box::new),
            });
        }
    }

    /// The thread's nodes, parents first.
    fn read_tree(&mut self, thread: &ThreadRecord) -> Vec<Reading<'a>> {
        let mut tree: Vec<Reading> = Vec::new();
        let mut positions = FxHashMap::default();
        for (offset, node) in self.arena.list(&thread.nodes) {
            let Some(timer) = self.define_timer(node) else {
                continue;
            };
            // Read in the order opposite to a leave, so that no call counts as open and finished.
            let (calls, ticks) = (node.calls.count.get(), node.calls.sum.get());
            std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
            let started = Some(node.started.get()).filter(|&tick| tick != 0);
            let open_ticks = started.map(|tick| self.timescale.now.saturating_sub(tick));
            let reading = Reading {
                node,
                parent: (node.parent.get()).and_then(|parent| positions.get(&parent.id()).copied()),
                timer,
                calls: calls.saturating_add(open_ticks.is_some().into()),
                ticks: ticks.saturating_add(open_ticks.unwrap_or(0)),
                open_ticks,
                child_calls: 0,
                child_ticks: 0,
            };
            if let Some(parent) = reading.parent {
                tree[parent].child_calls += reading.calls;
                tree[parent].child_ticks += reading.ticks;
            }
            positions.insert(offset.id(), tree.len());
            tree.push(reading);
        }
        tree
    }

    fn define_timer(&mut self, node: &Node) -> Option<u32> {
        let offset = node.timer.get()?;
        if let Some(position) = self.timers.get_index_of(&offset.id()) {
            return Some(position as u32);
        }
        let record = self.arena.read(offset)?;
        let timer = Timer {
            name: self.arena.text(&record.name)?,
            groups: self.arena.text(&record.groups)?,
        };
        Some(self.timers.insert_full(offset.id(), timer).0 as u32)
    }

    fn add(&self, sums: &mut Sums, reading: &Reading, is_outermost: bool) {
        let node = reading.node;
        sums.calls += reading.calls;
        sums.subroutines += reading.child_calls;
        sums.exclusive += reading.ticks.saturating_sub(reading.child_ticks);
        sums.inclusive += if is_outermost { reading.ticks } else { 0 };
        sums.all_calls += reading.ticks;
        if let Some(bytes) = node.bytes() {
            sums.bytes = Some(sums.bytes.unwrap_or(0).saturating_add(bytes));
        }

        let finished =
            Some((node.calls.min(), node.calls.max.get())).filter(|(min, max)| min <= max);
        let ranges = [
            sums.range,
            finished,
            reading.open_ticks.map(|ticks| (ticks, ticks)),
        ];
        sums.range = (ranges.into_iter().flatten()).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));

        let mut count = |ticks: f64, calls: u64| {
            let bucket = Histogram::bucket_of(ticks * self.timescale.microseconds_per_tick);
            sums.histogram.add(bucket, calls);
        };
        for (octave, link) in node.octaves.iter().enumerate() {
            let buckets = link.get().and_then(|offset| self.arena.read(offset));
            let buckets = buckets
                .iter()
                .flat_map(|buckets| buckets.0.iter().enumerate());
            for (bucket, calls) in buckets.filter(|(_, calls)| calls.get() > 0) {
                count(Octave::middle(octave, bucket), calls.get());
            }
        }
        if let Some(ticks) = reading.open_ticks {
            count(ticks as f64, 1);
        }
    }

    /// The names of all rows, by the positions that `fill` gave them.
    pub fn into_definitions(self) -> Vec<Timer> {
        let define = |path: Box<[u32]>| {
            let timers = path.iter().rev().map(|&timer| &self.timers[timer as usize]);
            let names: Vec<&str> = timers.map(|timer| timer.name.as_str()).collect();
            let groups = &self.timers[path[0] as usize].groups;
            Timer {
                name: names.join(names::PATH_SEPARATOR),
                groups: match path.len() {
                    1 => groups.clone(),
                    _ => format!("{groups}|{}", names::CALLPATH_GROUP),
                },
            }
        };
        self.paths.into_iter().map(define).collect()
    }
}
