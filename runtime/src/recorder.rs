//! The hot path: one thread's walk through its call tree.
//!
//! A warm `enter` or `leave` takes no lock, allocates nothing and makes no system call.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use crate::arena::records::{Node, Octave, Sizes, ThreadRecord, Timer};
use crate::arena::{ARENA, Link, Offset};
use crate::clock::Clock;
use crate::table::Table;
use crate::{host, mpi, process};

/// Identifies a timer in this process.
pub type TimerId = Offset<Timer>;

/// A node of this process's arena.
#[derive(Clone, Copy)]
struct Place {
    offset: Offset<Node>,
    node: &'static Node,
}

pub struct Recorder {
    /// The innermost open call.
    current: Place,
    clock: Clock,
    /// Nodes by parent and timer.
    children: Table<Place>,
    pub record: Record,
    pub mpi: mpi::ThreadState,
}

impl Recorder {
    /// Adds a thread to the arena, with its root timer open since `started`.
    pub fn new(
        threads: &Link<ThreadRecord>,
        root: TimerId,
        clock: Clock,
        started: u64,
    ) -> Option<Self> {
        let (offset, record) = ARENA.allocate::<ThreadRecord>()?;
        let current = Record(record).add_node(Offset::NONE, root)?;
        current.node.frame.set(u64::MAX);
        current.node.started.set(started);
        threads.push(offset, record);
        Some(Self {
            current,
            clock,
            children: Table::default(),
            record: Record(record),
            mpi: mpi::ThreadState::default(),
        })
    }

    /// Opens a call whose stack frame is at `frame`.
    #[inline(always)]
    pub fn enter(&mut self, timer: TimerId, frame: usize) -> Option<&'static Node> {
        if self.current.node.frame.get() <= frame as u64 {
            self.close_abandoned(frame);
        }
        let key = (self.current.offset.id() as usize, timer.id() as usize);
        self.current = match self.children.get(key) {
            Some(&child) => child,
            None => self.add_child(timer)?,
        };
        let node = self.current.node;
        node.frame.set(frame as u64);
        node.started.set(self.clock.now());
        Some(node)
    }

    /// Closes the call that `enter` opened.
    #[inline(always)]
    pub fn leave(&mut self, node: &'static Node) {
        let now = self.clock.now();
        if ptr::eq(node, self.current.node) {
            self.close_current(now);
        } else {
            self.close_through(node, now);
        }
    }

    #[inline(always)]
    fn close_current(&mut self, now: u64) {
        let node = self.current.node;
        // The counters of two cores may differ by a few ticks.
        let ticks = now.saturating_sub(node.started.get());
        node.started.set(0);
        node.calls.add(ticks);
        let (octave, bucket) = Octave::locate(ticks);
        let link = &node.octaves[octave];
        if let Some(octave) = link.get().or_else(|| add_octave(link)) {
            // SAFETY: nodes link only to what our arena has allocated.
            unsafe { ARENA.get(octave) }.0[bucket].add(1);
        }
        self.current = self.current.parent().unwrap_or(self.current);
    }

    /// Closes an outer call and all inside it. One that is no longer open was counted already.
    #[cold]
    fn close_through(&mut self, node: &'static Node, now: u64) {
        let mut open = std::iter::successors(Some(self.current), Place::parent);
        if let Some(depth) = open.position(|place| ptr::eq(place.node, node)) {
            (0..=depth).for_each(|_| self.close_current(now));
        }
    }

    /// Closes the calls whose stack frames are gone, because the program jumped out of them.
    #[cold]
    fn close_abandoned(&mut self, frame: usize) {
        let now = self.clock.now();
        while self.current.node.frame.get() <= frame as u64 {
            self.close_current(now);
        }
        process::note(
            "a call was left by longjmp or a switch of stacks; its time runs on to the next call",
        );
    }

    /// Closes every open call, the root too.
    pub fn close_all(&mut self) {
        let root = std::iter::successors(Some(self.current), Place::parent).last();
        self.close_through(root.unwrap_or(self.current).node, self.clock.now());
    }

    #[cold]
    fn add_child(&mut self, timer: TimerId) -> Option<Place> {
        allocating(|| {
            let parent = self.current.offset;
            let child = self.record.add_node(parent, timer)?;
            (self.children).insert((parent.id() as usize, timer.id() as usize), child);
            Some(child)
        })
    }
}

/// A thread's part of the arena.
#[derive(Clone, Copy)]
pub struct Record(&'static ThreadRecord);

impl Record {
    fn add_node(self, parent: Offset<Node>, timer: TimerId) -> Option<Place> {
        let (offset, node) = ARENA.allocate::<Node>()?;
        node.parent.set(parent);
        node.timer.set(timer);
        self.0.nodes.push(offset, node);
        Some(Place { offset, node })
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

impl Place {
    #[inline(always)]
    fn parent(&self) -> Option<Self> {
        let offset = self.node.parent.get()?;
        // SAFETY: nodes link only to what our arena has allocated.
        let node = unsafe { ARENA.get(offset) };
        Some(Self { offset, node })
    }
}

#[cold]
fn add_octave(link: &Link<Octave>) -> Option<Offset<Octave>> {
    let (offset, _) = allocating(|| ARENA.allocate())?;
    link.set(offset);
    Some(offset)
}

/// Runs a slow path that fails only when memory has run out.
#[cold]
pub fn allocating<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    let result = host::shield(work);
    if result.is_none() {
        process::note("memory for measurements ran out, so some calls are not counted");
    }
    result
}
