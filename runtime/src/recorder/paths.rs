//! Grows a thread's call tree, and keeps it within bounds.
//!
//! Past the limits, calls are *flattened*: all of them become children of the last call that has a
//! path of its own, and each is charged only its own time. Calls and exclusive times stay exact.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::{Frame, Recorder, Target, allocating, count_call};
use crate::arena::records::{Header, Node, Sizes, ThreadRecord};
use crate::arena::{ARENA, Offset};
use crate::clock::Clock;
use crate::table::Table;
use crate::timer::{Kind, Timer};
use crate::{control, process};

/// A path's name holds all of its timers, so the profile grows with the square of the depth.
const MAX_DEPTH: usize = 256;
/// Recursion through several functions can make new paths without end.
const MAX_PATHS: usize = 100_000;
/// The path of a flattened call. Nothing is cached under it, so the calls inside it come here too.
const FLATTENED: u32 = u32::MAX;

type Place = (Offset<Node>, &'static Node);

#[derive(Default)]
pub struct Paths {
    /// By parent and timer.
    nodes: FxHashMap<(u32, u32), Offset<Node>>,
    /// The parent of the flattened calls that are open.
    anchor: u32,
    /// Takes the numbers of timers that are switched off, and is in no tree.
    scratch: Option<&'static Node>,
    is_limit_noted: bool,
}

/// A thread's part of the arena.
#[derive(Clone, Copy)]
pub struct Record(pub &'static ThreadRecord);

impl Record {
    fn add_node(self, parent: u32, timer: &Timer) -> Option<Place> {
        let (offset, node) = ARENA.allocate::<Node>()?;
        node.parent.set(Offset::from_id(parent));
        node.timer.set(timer.record);
        self.0.nodes.push(offset, node);
        Some((offset, node))
    }

    /// Adds a record for the sizes of the messages to a rank, or in an operation.
    pub fn add_sizes(self, receiver: u32, operation: Option<&str>) -> Option<&'static Sizes> {
        let (offset, sizes) = ARENA.allocate::<Sizes>()?;
        sizes.receiver.store(receiver, Relaxed);
        if let Some(operation) = operation {
            sizes.operation.set(ARENA.store_text(operation)?);
        }
        self.0.sizes.push(offset, sizes);
        Some(sizes)
    }
}

impl Recorder {
    /// Adds a thread to the arena, with its root timer open since `started`.
    pub fn new(
        header: &Header,
        root: &'static Timer,
        clock: Clock,
        started: u64,
        stack_end: usize,
    ) -> Option<Self> {
        let (offset, record) = ARENA.allocate::<ThreadRecord>()?;
        record.started.set(started);
        record.purged_at.set(header.purged_at.get());
        let (path, node) = Record(record).add_node(0, root)?;
        node.started.set(started);
        header.threads.push(offset, record);
        let target = Target {
            node,
            timer: root,
            path: path.id(),
            review_mask: u32::MAX,
        };
        Some(Self {
            frames: vec![Frame {
                target,
                stack: stack_end,
                function: 0,
                carried: 0,
            }],
            targets: Table::default(),
            generation: control::generation(),
            clock,
            stack_end,
            paths: Paths::default(),
            moves: Table::default(),
            probes: None,
            record: Record(record),
            mpi: Default::default(),
            hooks: Default::default(),
            timer_names: Default::default(),
            events: Default::default(),
            api: Default::default(),
        })
    }

    /// Finds or makes the target of a call from the innermost one, and room for its frame.
    pub(super) fn resolve(
        &mut self,
        key: usize,
        find: impl FnOnce(&Timer) -> Option<&'static Timer>,
    ) -> Option<Target> {
        self.frames.try_reserve(1).ok()?;
        let parent = self.top().target;
        let timer = find(parent.timer)?;
        let target = match control::is_measured(timer) {
            true => allocating(|| self.measured_target(timer))?,
            false => Target {
                node: self.scratch()?,
                timer,
                path: parent.path,
                review_mask: u32::MAX,
            },
        };
        if target.path != FLATTENED {
            self.targets.insert((parent.path as usize, key), target);
        }
        Some(target)
    }

    fn measured_target(&mut self, timer: &'static Timer) -> Option<Target> {
        let parent = self.top().target.path;
        let has_room = self.frames.len() < MAX_DEPTH && self.paths.nodes.len() < MAX_PATHS;
        if parent != FLATTENED
            && (has_room || self.paths.nodes.contains_key(&(parent, timer.record.id())))
        {
            let (path, node) = self.child(parent, timer.record.id(), timer)?;
            let review_mask = match &timer.kind {
                Kind::Function(Some(usage)) => usage.review_mask(),
                _ => u32::MAX,
            };
            return Some(Target {
                node,
                timer,
                path: path.id(),
                review_mask,
            });
        }
        if parent != FLATTENED {
            self.paths.anchor = parent;
        }
        // Apart from the anchor's own children, which may be open.
        let (_, node) = self.child(self.paths.anchor, timer.record.id() + 1, timer)?;
        let now = self.clock.now();
        if let Some(caller) = self.innermost_flattened() {
            self.suspend(caller, now);
        }
        if !std::mem::replace(&mut self.paths.is_limit_noted, true) {
            process::note(&format!(
                "calls past a depth of {MAX_DEPTH}, or past {MAX_PATHS} call paths on a thread, are listed \
                 under the last call within the limit, each with only its own time"
            ));
        }
        Some(Target {
            node,
            timer,
            path: FLATTENED,
            review_mask: 0,
        })
    }

    fn child(&mut self, parent: u32, key: u32, timer: &Timer) -> Option<Place> {
        let key = (parent, key);
        if let Some(&offset) = self.paths.nodes.get(&key) {
            return Some((offset, ARENA.read(offset)?));
        }
        let child = self.record.add_node(parent, timer)?;
        self.paths.nodes.insert(key, child.0);
        Some(child)
    }

    fn scratch(&mut self) -> Option<&'static Node> {
        if self.paths.scratch.is_none() {
            self.paths.scratch = Some(ARENA.allocate::<Node>()?.1);
        }
        self.paths.scratch
    }

    /// Whether a call's numbers count, or its timer is switched off.
    #[inline(always)]
    pub fn counts(&self, node: &Node) -> bool {
        !self
            .paths
            .scratch
            .is_some_and(|scratch| std::ptr::eq(scratch, node))
    }

    /// The depth of the innermost call that counts, if it is flattened. It alone of them has its clock running.
    fn innermost_flattened(&self) -> Option<usize> {
        let flattened = self
            .frames
            .iter()
            .rev()
            .take_while(|frame| frame.target.path == FLATTENED);
        let depth = flattened
            .into_iter()
            .position(|frame| self.counts(frame.target.node))?;
        Some(self.frames.len() - 1 - depth)
    }

    /// Looks at a call that has just been closed.
    pub(super) fn review(&mut self, closed: Target, now: u64) -> Option<()> {
        self.resume_flattened(closed, now);
        match &closed.timer.kind {
            Kind::Function(Some(usage)) if self.counts(closed.node) => {
                usage.review(closed.timer, &closed.node.calls)
            }
            _ => None,
        }
    }

    pub(super) fn resume_flattened(&mut self, closed: Target, now: u64) {
        if closed.path == FLATTENED
            && self.counts(closed.node)
            && let Some(caller) = self.innermost_flattened()
        {
            let node = self.frames[caller].target.node;
            self.probe_start(node);
            node.started.set(now);
        }
    }

    /// The call path that a context event belongs to.
    #[inline(always)]
    pub fn context(&self) -> Offset<Node> {
        let path = self.top().target.path;
        Offset::from_id(if path == FLATTENED {
            self.paths.anchor
        } else {
            path
        })
    }

    /// Gives back the memory of the cache, for writing the profile to use.
    pub fn trim(&mut self) {
        crate::host::shield(|| Some(std::mem::take(&mut self.targets)));
    }

    pub(super) fn catch_up(&mut self) -> Option<()> {
        self.generation = control::generation();
        self.targets = Table::default();
        let (record, purged_at) = (self.record.0, ARENA.header()?.purged_at.get());
        if record.purged_at.get() != purged_at {
            ARENA
                .list(&record.nodes)
                .iter()
                .for_each(|(_, node)| node.purge(purged_at));
            ARENA
                .list(&record.sizes)
                .iter()
                .for_each(|(_, sizes)| sizes.purge());
            ARENA
                .list(&record.events)
                .iter()
                .for_each(|(_, event)| event.count.set(0));
            self.frames.iter_mut().for_each(|frame| frame.carried = 0);
            record.costs.purge();
            record.purged_at.set(purged_at);
        }
        Some(())
    }

    /// Closes every open call, the root too.
    pub fn close_all(mut self) {
        self.keep_up();
        let now = self.clock.now();
        self.close_down_to(
            1,
            now,
            "was never stopped, so it ran until its thread ended",
        );
        self.probe_end(self.top().target, now);
        count_call(self.top().target.node, 0, now);
    }

    /// Adds a call's time so far to its node's sum, without ending the call.
    pub(super) fn suspend(&mut self, depth: usize, now: u64) {
        self.probe_end(self.frames[depth].target, now);
        let frame = &mut self.frames[depth];
        let node = frame.target.node;
        let ticks = now.saturating_sub(node.started.get());
        node.started.set(0);
        node.calls.sum.add(ticks);
        frame.carried += ticks;
    }
}
