//! The hot path: one thread's walk through its call tree.
//!
//! A warm enter or leave takes no lock, allocates nothing and makes no system call. Every slow path
//! starts with `host::shield`, which gcc's hooks rely on to keep the program's vector registers.

mod paths;
mod probes;
mod repair;

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use crate::arena::records::{Carry, Move, Node, Octave};
use crate::arena::{ARENA, Link, Offset};
use crate::clock::Clock;
use crate::table::Table;
use crate::timer::Timer;
use crate::{control, events, hooks, host, manual, mpi, process};
pub use paths::Record;
pub use repair::note_mistake;

/// What entering a timer from a given call path leads to.
#[derive(Clone, Copy)]
struct Target {
    node: &'static Node,
    timer: &'static Timer,
    /// The call path under which the calls inside this one are looked up.
    path: u32,
    /// A call is reviewed when it leaves the node's count with none of these bits.
    review_mask: u32,
}

/// An open call. It has a cache line to itself, as reading back a store that spans two is slow.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Frame {
    target: Target,
    /// The call is over once the stack has shrunk to here. Real addresses are multiples of 8, and
    /// the low bits are [`MANUAL`] and [`TAIL_CALLED`].
    stack: usize,
    /// The function's address, where the exit hook will give it.
    function: usize,
    /// Ticks of this call that are in some node's sum already.
    carried: u64,
}

/// A manual timer has no stack frame. It sits just below the call that it was started in.
const MANUAL: usize = 1;
/// The function has jumped to another, and ends when that one does.
const TAIL_CALLED: usize = 2;
/// Loops of tail calls never return, so a chain of them must not grow for ever.
const MAX_TAIL_CALLS: usize = 8;

pub struct Recorder {
    /// Never empty: the first is the thread's root.
    frames: Vec<Frame>,
    /// By call path and the caller's key for a timer. Only a cache, for one generation of control.
    targets: Table<Target>,
    generation: u32,
    clock: Clock,
    /// Stacks at or above this are not the thread's own, but a signal handler's or a coroutine's.
    stack_end: usize,
    paths: paths::Paths,
    /// By call path.
    moves: Table<&'static Move>,
    probes: Option<Box<probes::Probes>>,
    pub record: Record,
    pub mpi: mpi::ThreadState,
    pub hooks: hooks::ThreadState,
    pub timer_names: manual::NameCache<Timer>,
    pub events: events::ThreadState,
    pub api: crate::api::ThreadState,
}

impl Recorder {
    #[inline(always)]
    fn top(&self) -> &Frame {
        // SAFETY: the root's frame is never popped.
        unsafe { self.frames.last().unwrap_unchecked() }
    }

    /// The stack address at or above which a function's exit hook has something to close.
    #[inline(always)]
    pub fn stack_limit(&self) -> usize {
        self.top().stack & !7
    }

    /// Opens a call whose return address lies at `slot`, and which is over once the stack has shrunk
    /// to `stack`. `find` is asked only for a new `key`, and is given the calling timer.
    #[inline(always)]
    pub fn enter_call(
        &mut self,
        key: usize,
        [slot, stack, function]: [usize; 3],
        find: impl FnOnce(&Timer) -> Option<&'static Timer>,
    ) -> Option<&'static Node> {
        if self.top().stack <= slot {
            if slot >= self.stack_end {
                return self.enter(key, self.manual_stack(), function, find);
            }
            self.unwind_to(slot);
        }
        self.enter(key, stack, function, find)
    }

    /// Whether an address is on another stack than the thread's own, as far as we can tell.
    #[inline(always)]
    pub fn is_foreign(&self, stack: usize) -> bool {
        stack >= self.stack_end
    }

    #[inline(always)]
    pub fn start(&mut self, timer: &'static Timer) {
        self.enter(timer.key(), self.manual_stack(), 0, move |_| Some(timer));
    }

    #[inline(always)]
    fn manual_stack(&self) -> usize {
        (self.top().stack - 1) & !TAIL_CALLED | MANUAL
    }

    #[inline(always)]
    fn enter(
        &mut self,
        key: usize,
        stack: usize,
        function: usize,
        find: impl FnOnce(&Timer) -> Option<&'static Timer>,
    ) -> Option<&'static Node> {
        self.keep_up();
        let has_room = self.frames.len() < self.frames.capacity();
        let target = match self.targets.get((self.top().target.path as usize, key)) {
            Some(&target) if has_room => target,
            _ => self.resolve_shielded(key, find)?,
        };
        // SAFETY: `resolve` makes room.
        unsafe { std::hint::assert_unchecked(self.frames.len() < self.frames.capacity()) };
        self.frames.push(Frame {
            target,
            stack,
            function,
            carried: 0,
        });
        self.probe_start(target.node);
        target.node.started.set(self.clock.now());
        Some(target.node)
    }

    /// Apart, so that the hot path keeps its values in registers.
    #[cold]
    #[inline(never)]
    fn resolve_shielded(
        &mut self,
        key: usize,
        find: impl FnOnce(&Timer) -> Option<&'static Timer>,
    ) -> Option<Target> {
        host::shield(|| self.resolve(key, find))
    }

    /// Applies what the program has switched or purged since this thread last looked.
    #[inline(always)]
    pub fn keep_up(&mut self) {
        if self.generation != control::generation() {
            host::shield(|| self.catch_up());
        }
    }

    /// Closes the innermost call of a timer.
    #[inline(always)]
    pub fn stop(&mut self, timer: &'static Timer) {
        let now = self.clock.now();
        if ptr::eq(self.top().target.timer, timer) {
            self.close_top(now);
        } else {
            host::shield(move || self.stop_out_of_turn(timer, now));
        }
    }

    /// Closes an MPI call, and the functions that ended in it.
    #[inline(always)]
    pub fn leave_mpi(&mut self, timer: &'static Timer) {
        self.stop(timer);
        if self.top().stack & TAIL_CALLED != 0 {
            self.close_tail_callers();
        }
    }

    /// The innermost open timer.
    #[inline(always)]
    pub fn innermost(&self) -> &'static Timer {
        self.top().target.timer
    }

    /// Closes the function whose return address lies at `slot`, and those that ended in it.
    #[inline(always)]
    pub fn leave_function_at(&mut self, slot: usize) {
        if self.top().stack == slot {
            self.close_top(self.clock.now());
        }
        if self.top().stack <= slot + TAIL_CALLED && !self.is_foreign(slot) {
            self.unwind_to(slot + TAIL_CALLED);
        }
    }

    /// Whether `leave_function` may have anything to do.
    #[inline(always)]
    pub fn may_be_in(&self, function: usize) -> bool {
        self.top().function == function || self.top().stack & MANUAL != 0
    }

    /// Closes the function with this address, if it is the innermost one that is open.
    #[inline(always)]
    pub fn leave_function(&mut self, function: usize) {
        if self.top().function == function {
            self.close_top(self.clock.now());
        } else if self.top().stack & MANUAL != 0 {
            self.leave_function_under_timers(function);
        }
    }

    #[inline(always)]
    fn close_top(&mut self, now: u64) {
        let Frame {
            target, carried, ..
        } = *self.top();
        self.frames.truncate(self.frames.len() - 1);
        self.probe_end(target, now);
        if count_call(target.node, carried, now) as u32 & target.review_mask == 0 {
            host::shield(move || self.review(target, now));
        }
    }
}

/// Ends a node's open call, and gives the number of its calls.
#[inline(always)]
fn count_call(node: &Node, carried: u64, now: u64) -> u64 {
    let ticks = now.checked_sub(node.started.get()).unwrap_or_else(|| {
        // The counters of two cores may differ by a few ticks.
        std::hint::cold_path();
        std::hint::black_box(0)
    });
    node.started.set(0);
    let whole = ticks.wrapping_add(carried);
    let calls = node.calls.add_rest(ticks, whole);
    let (octave, bucket) = Octave::locate(whole);
    let link = &node.octaves[octave];
    if let Some(octave) = link.get().or_else(|| add_octave(link)) {
        // SAFETY: nodes link only to what our arena has allocated.
        let bucket = &unsafe { ARENA.get(octave) }.0[bucket];
        let in_bucket = bucket.load(Relaxed).wrapping_add(1);
        bucket.store(in_bucket, Relaxed);
        if in_bucket == 0 {
            add_carry(node, whole);
        }
    }
    calls
}

#[cold]
fn add_carry(node: &Node, ticks: u64) {
    if let Some((offset, carry)) = allocating(|| ARENA.allocate::<Carry>()) {
        carry.ticks.set(ticks);
        node.carries.push(offset, carry);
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
    host::shield(|| {
        work().or_else(|| {
            process::note("memory for measurements ran out, so some calls are not counted");
            None
        })
    })
}

#[cfg(test)]
mod tests {
    use rankprof_settings::Settings;

    use super::*;
    use crate::snapshot;

    #[test]
    fn a_bucket_counts_past_32_bits() {
        let timer = manual::timer(b"often", manual::USER_GROUP).unwrap();
        manual::start(timer);
        let node =
            crate::thread::with_recorder(|recorder| Some(recorder.top().target.node)).unwrap();
        manual::stop(timer);
        // Three more calls of no ticks, as if after 2^32 - 2 others.
        ARENA.read(add_octave(&node.octaves[0]).unwrap()).unwrap().0[0]
            .store(u32::MAX - 1, Relaxed);
        (0..3).for_each(|_| _ = count_call(node, 0, 0));

        let profile = snapshot::take(&ARENA, &Settings::default()).unwrap();
        let details = profile
            .threads
            .iter()
            .flat_map(|thread| &thread.timers)
            .filter_map(|row| row.detail.as_ref());
        let shortest = details.filter_map(|detail| detail.histogram.buckets().next());
        assert_eq!(shortest.map(|(_, calls)| calls).max(), Some((1 << 32) + 1));
        // This process is to leave no profile.
        process::stand_down();
    }
}
