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
    /// Each timer's groups and whether it is throttled, by its name.
    timers: IndexMap<String, (String, bool), FxBuildHasher>,
    /// Positions in `timers`, by offset in the arena.
    timer_positions: FxHashMap<u32, u32>,
    /// What each row stands for, as positions in `timers`, innermost first.
    paths: IndexSet<Box<[u32]>, FxBuildHasher>,
}

/// A node's numbers, read once, since its thread may still be running.
struct Reading<'a> {
    /// Where its finished calls are, unless they have been purged.
    finished: Option<&'a Node>,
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
            timer_positions: FxHashMap::default(),
            paths: IndexSet::default(),
        }
    }

    /// Gives a thread's profile its timer rows, after a purge that the thread has yet to apply.
    pub fn fill(
        &mut self,
        thread: &ThreadRecord,
        purged_at: Option<u64>,
        profile: &mut ThreadProfile,
    ) {
        let tree = self.read_tree(thread, purged_at);
        let mut rows: IndexMap<u32, Sums, FxBuildHasher> = IndexMap::default();
        for depth in [Some(1), self.depth].into_iter().flatten() {
            let mut row_of_node = Vec::with_capacity(tree.len());
            for (index, reading) in tree.iter().enumerate() {
                let lineage = || std::iter::successors(Some(index), |&at| tree[at].parent);
                let path = lineage().take(depth).map(|at| tree[at].timer).collect();
                let row = self.paths.insert_full(path).0 as u32;
                row_of_node.push(row);
                // A root's path is its flat row.
                if (reading.calls > 0 || reading.ticks > 0)
                    && (depth == 1 || reading.parent.is_some())
                {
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
    fn read_tree(&mut self, thread: &ThreadRecord, purged_at: Option<u64>) -> Vec<Reading<'a>> {
        let mut tree: Vec<Reading> = Vec::new();
        let mut positions = FxHashMap::default();
        for (offset, node) in self.arena.list(&thread.nodes) {
            let Some(timer) = self.define_timer(node) else {
                continue;
            };
            // Read in the order opposite to a leave, so that no call counts as open and finished.
            let finished = purged_at.is_none().then_some(node);
            let (calls, ticks) = finished.map_or((0, 0), |node| {
                (node.calls.count.get(), node.calls.sum.get())
            });
            std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
            let started = Some(node.started.get()).filter(|&tick| tick != 0);
            let open_ticks = started.map(|tick| {
                self.timescale
                    .now
                    .saturating_sub(tick.max(purged_at.unwrap_or(0)))
            });
            let reading = Reading {
                finished,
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
        if let Some(&position) = self.timer_positions.get(&offset.id()) {
            return Some(position);
        }
        let record = self.arena.read(offset)?;
        let groups = self.arena.text(&record.groups)?;
        let entry = self.timers.entry(self.arena.text(&record.name)?);
        let position = entry.index() as u32;
        entry.or_insert((groups, false)).1 |= record.is_throttled.get() != 0;
        self.timer_positions.insert(offset.id(), position);
        Some(position)
    }

    /// The name of a context event's call path, which leaves out the root where it can.
    pub fn path_name(&self, node: &Node) -> String {
        let parent = |node: &&Node| self.arena.read(node.parent.get()?);
        let lineage = std::iter::successors(Some(node), parent).enumerate();
        let nodes = lineage.take_while(|(index, node)| *index == 0 || node.parent.get().is_some());
        let name =
            |(_, node): (usize, &Node)| self.arena.text(&self.arena.read(node.timer.get()?)?.name);
        let mut names: Vec<String> = nodes
            .take(self.depth.unwrap_or(2).min(1 << 10))
            .filter_map(name)
            .collect();
        names.reverse();
        names.join(names::PATH_SEPARATOR)
    }

    fn add(&self, sums: &mut Sums, reading: &Reading, is_outermost: bool) {
        sums.calls += reading.calls;
        sums.subroutines += reading.child_calls;
        sums.exclusive += reading.ticks.saturating_sub(reading.child_ticks);
        sums.inclusive += if is_outermost { reading.ticks } else { 0 };
        sums.all_calls += reading.ticks;
        if let Some(bytes) = reading.finished.and_then(Node::bytes) {
            sums.bytes = Some(sums.bytes.unwrap_or(0).saturating_add(bytes));
        }

        let finished = (reading.finished)
            .map(|node| (node.calls.min(), node.calls.max.get()))
            .filter(|(min, max)| min <= max);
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
        for (octave, link) in reading
            .finished
            .iter()
            .flat_map(|node| node.octaves.iter().enumerate())
        {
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
        let timer = |position: u32| self.timers.get_index(position as usize);
        let define = |path: Box<[u32]>| {
            let names = path.iter().rev().filter_map(|&position| timer(position));
            let names: Vec<&str> = names.map(|(name, _)| name.as_str()).collect();
            let name = names.join(names::PATH_SEPARATOR);
            let (groups, is_throttled) = timer(path[0])
                .map(|(_, timer)| timer.clone())
                .unwrap_or_default();
            let (name, groups) = match (path.len(), is_throttled) {
                (1, true) => (name + " [THROTTLED]", "TAU_DISABLE".to_owned()),
                (1, false) => (name, groups),
                _ if groups.is_empty() => (name, names::CALLPATH_GROUP.to_owned()),
                _ => (name, format!("{groups}|{}", names::CALLPATH_GROUP)),
            };
            Timer { name, groups }
        };
        self.paths.into_iter().map(define).collect()
    }
}
