//! Derives flat and call-path rows from call trees.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::fence;

use rankprof_profile::compact::{Path, TimerNames, Word};
use rankprof_profile::{CallDetail, Histogram, ThreadProfile, TimerRow, Value, names};
use rustc_hash::FxHashMap;

use super::Timescale;
use super::counts::Counts;
use crate::arena::Arena;
use crate::arena::records::{Node, Octave, ThreadRecord};

/// Builds the rows of a process's threads under shared names.
pub struct Rows<'a> {
    arena: &'a Arena,
    timescale: Timescale,
    /// How many timers a call path keeps, or `None` for flat rows only.
    depth: Option<usize>,
    pub names: TimerNames,
    /// By the timer's offset in the arena.
    spellings: FxHashMap<u32, Spelling>,
}

/// A timer's name and groups, in its flat row and in call paths.
#[derive(Clone, Copy)]
struct Spelling {
    flat: [Word; 2],
    in_path: [Word; 2],
}

/// A node's numbers, read once, since its thread may still be running.
struct Reading<'a> {
    /// Where its finished calls are, unless they have been purged.
    finished: Option<&'a Node>,
    parent: Option<u32>,
    spelling: Spelling,
    calls: u64,
    ticks: u64,
    /// The age of the call that is still open. `calls` includes it, and `ticks` its part in this node.
    open_ticks: Option<u64>,
    child_calls: u64,
    child_ticks: u64,
}

/// A node's share in a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Share {
    row: u32,
    node: u32,
    /// Whether no caller of the node is in the same row, as recursion adds only its outermost call.
    is_outermost: bool,
}

impl<'a> Rows<'a> {
    pub fn new(arena: &'a Arena, timescale: Timescale, depth: Option<usize>) -> Self {
        Self {
            arena,
            timescale,
            depth,
            names: TimerNames::default(),
            spellings: FxHashMap::default(),
        }
    }

    /// Gives a thread's profile its timer rows, after a purge that the thread has yet to apply.
    pub fn fill(
        &mut self,
        thread: &ThreadRecord,
        purged_at: Option<u64>,
        counts: &mut Counts,
        profile: &mut ThreadProfile,
    ) {
        let tree = self.read_tree(thread, purged_at, counts);
        let mut shares = self.shares(&tree, 1);
        shares.extend(
            self.depth
                .map(|depth| self.shares(&tree, depth))
                .unwrap_or_default(),
        );
        shares.sort_unstable();
        let rows = || shares.chunk_by(|a, b| a.row == b.row);
        profile.timers.reserve_exact(rows().count());
        profile.values.reserve_exact(rows().count());
        for shares in rows() {
            let reading = |share: &Share| &tree[share.node as usize];
            let sum = |part: fn(&Reading) -> u64| {
                shares
                    .iter()
                    .map(reading)
                    .map(part)
                    .fold(0, u64::saturating_add)
            };
            let outermost = shares
                .iter()
                .filter(|share| share.is_outermost)
                .map(|share| reading(share).ticks);
            let time = Value {
                exclusive: self
                    .timescale
                    .microseconds(sum(|node| node.ticks.saturating_sub(node.child_ticks))),
                inclusive: self
                    .timescale
                    .microseconds(outermost.fold(0, u64::saturating_add)),
            };
            let nodes = shares.iter().map(|share| (share.node, share.is_outermost));
            profile.values.extend(counts.values(time, nodes));
            let mut details = shares
                .iter()
                .filter_map(|share| self.detail(reading(share)));
            let detail = details.next().map(|mut first| {
                details.for_each(|next| first.merge(&next));
                first.sum = self.timescale.microseconds(sum(|node| node.ticks));
                Box::new(first)
            });
            profile.timers.push(TimerRow {
                timer: shares[0].row,
                calls: sum(|node| node.calls) as f64,
                subroutines: sum(|node| node.child_calls) as f64,
                detail,
            });
        }
    }

    /// Each node's row, where rows keep this many timers of a call path.
    fn shares(&mut self, tree: &[Reading], depth: usize) -> Vec<Share> {
        let mut paths: Vec<Path> = Vec::with_capacity(tree.len());
        let (mut shares, mut words) = (Vec::with_capacity(tree.len()), Vec::new());
        for (reading, node) in tree.iter().zip(0..) {
            let callers = || std::iter::successors(reading.parent, |&at| tree[at as usize].parent);
            let [name, groups] = if depth == 1 {
                reading.spelling.flat
            } else {
                reading.spelling.in_path
            };
            words.extend(
                callers()
                    .take(depth - 1)
                    .map(|at| tree[at as usize].spelling.in_path[0]),
            );
            let from = words
                .drain(..)
                .rev()
                .fold(None, |from, word| Some(self.names.step(from, word)));
            let path = self.names.step(from, name);
            // A root's path is its flat row.
            if (reading.calls > 0 || reading.ticks > 0) && (depth == 1 || from.is_some()) {
                let is_outermost = callers().all(|at| paths[at as usize] != path);
                shares.push(Share {
                    row: self.names.define(path, groups),
                    node,
                    is_outermost,
                });
            }
            paths.push(path);
        }
        shares
    }

    /// The thread's nodes, parents first.
    fn read_tree(
        &mut self,
        thread: &ThreadRecord,
        purged_at: Option<u64>,
        counts: &mut Counts,
    ) -> Vec<Reading<'a>> {
        let nodes = self.arena.list(&thread.nodes);
        let mut tree: Vec<Reading> = Vec::with_capacity(nodes.len());
        let mut positions = FxHashMap::default();
        for (offset, node) in nodes {
            let Some(spelling) = self.spelling(node) else {
                continue;
            };
            // Read in the order opposite to a leave, so that no call counts as open and finished.
            let finished = purged_at.is_none().then_some(node);
            let (calls, ticks) = finished.map_or((0, 0), |node| {
                (node.calls.count.get(), node.calls.sum.get())
            });
            fence(Acquire);
            let started = Some(node.started.get()).filter(|&tick| tick != 0);
            let open_ticks = started.map(|tick| {
                self.timescale
                    .now
                    .saturating_sub(tick.max(purged_at.unwrap_or(0)))
            });
            let reading = Reading {
                finished,
                parent: (node.parent.get()).and_then(|parent| positions.get(&parent.id()).copied()),
                spelling,
                calls: calls.saturating_add(open_ticks.is_some().into()),
                ticks: ticks.saturating_add(open_ticks.unwrap_or(0)),
                open_ticks,
                child_calls: 0,
                child_ticks: 0,
            };
            if let Some(parent) = reading.parent {
                tree[parent as usize].child_calls += reading.calls;
                tree[parent as usize].child_ticks += reading.ticks;
            }
            counts.push(node, reading.parent, purged_at.is_some());
            positions.insert(offset.id(), tree.len() as u32);
            tree.push(reading);
        }
        for (_, moved) in self.arena.list(&thread.moves) {
            let position = moved.node.get().and_then(|node| positions.get(&node.id()));
            if let Some(reading) = position.map(|&at| &mut tree[at as usize])
                && reading
                    .finished
                    .is_some_and(|node| node.started.get() == moved.resumed.get())
            {
                reading.open_ticks = reading
                    .open_ticks
                    .map(|ticks| ticks.saturating_add(moved.earlier_ticks.get()));
            }
        }
        tree
    }

    fn spelling(&mut self, node: &Node) -> Option<Spelling> {
        let offset = node.timer.get()?;
        if let Some(&known) = self.spellings.get(&offset.id()) {
            return Some(known);
        }
        let record = self.arena.read(offset)?;
        let (name, groups) = (
            self.arena.text(&record.name)?,
            self.arena.text(&record.groups)?,
        );
        let path_groups = format!("{groups}|{}", names::CALLPATH_GROUP);
        let mut words = |texts: [&str; 2]| texts.map(|text| self.names.word(text));
        let spelling = Spelling {
            flat: match record.is_throttled.get() {
                0 => words([&name, &groups]),
                _ => words([&format!("{name} [THROTTLED]"), "TAU_DISABLE"]),
            },
            in_path: words([&name, path_groups.trim_start_matches('|')]),
        };
        self.spellings.insert(offset.id(), spelling);
        Some(spelling)
    }

    /// A node's single calls, if any has ended there or is open there.
    fn detail(&self, reading: &Reading) -> Option<CallDetail> {
        let finished = reading
            .finished
            .map(|node| (node.calls.min(), node.calls.max.get()));
        let ranges = [
            finished.filter(|(min, max)| min <= max),
            reading.open_ticks.map(|ticks| (ticks, ticks)),
        ];
        let (min, max) = ranges
            .into_iter()
            .flatten()
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;

        let mut counts = Vec::new();
        for (octave, link) in reading
            .finished
            .iter()
            .flat_map(|node| node.octaves.iter().enumerate())
        {
            let buckets = link.get().and_then(|offset| self.arena.read(offset));
            let buckets = buckets
                .iter()
                .flat_map(|buckets| buckets.0.iter().enumerate());
            counts.extend(
                buckets.map(|(bucket, calls)| ((octave, bucket), calls.load(Relaxed).into())),
            );
        }
        for (_, carry) in reading
            .finished
            .iter()
            .flat_map(|node| self.arena.list(&node.carries))
        {
            counts.push((Octave::locate(carry.ticks.get()), 1 << u32::BITS));
        }
        let counted = counts.into_iter().filter(|&(_, calls)| calls > 0);
        let ticks =
            counted.map(|((octave, bucket), calls)| (Octave::middle(octave, bucket), calls));
        let ticks = ticks.chain(reading.open_ticks.map(|ticks| (ticks as f64, 1)));
        let bucket_of = |ticks| Histogram::bucket_of(ticks * self.timescale.microseconds_per_tick);
        Some(CallDetail {
            min: self.timescale.microseconds(min),
            max: self.timescale.microseconds(max),
            sum: self.timescale.microseconds(reading.ticks),
            bytes: reading.finished.and_then(Node::bytes),
            histogram: ticks
                .map(|(ticks, calls)| (bucket_of(ticks), calls))
                .collect(),
        })
    }

    /// The name of a context event's call path, which leaves out the root where it can.
    pub fn path_name(&self, node: &Node) -> String {
        let parent = |node: &&Node| self.arena.read(node.parent.get()?);
        let lineage = std::iter::successors(Some(node), parent).enumerate();
        let nodes = lineage.take_while(|(index, node)| *index == 0 || node.parent.get().is_some());
        let name =
            |(_, node): (usize, &Node)| self.arena.text(&self.arena.read(node.timer.get()?)?.name);
        // The bound ends a lineage that damage has made circular.
        let mut names: Vec<String> = nodes
            .take(self.depth.unwrap_or(2).min(1 << 10))
            .filter_map(name)
            .collect();
        names.reverse();
        names.join(names::PATH_SEPARATOR)
    }
}
