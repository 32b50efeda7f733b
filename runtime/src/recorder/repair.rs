//! Keeps the tree right when calls do not end in the reverse order of their starts.
//!
//! A call that outlives its parent is *moved*: its time so far stays where it was spent, and it goes
//! on, still as one call, under its new parent.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::{Frame, MANUAL, MAX_TAIL_CALLS, Recorder, TAIL_CALLED};
use crate::arena::ARENA;
use crate::arena::records::{Move, Node};
use crate::timer::{Kind, Timer};
use crate::{host, process};

/// Tells the user of a mistake with a timer, once.
pub fn note_mistake(timer: &Timer, what: &str) {
    if timer.is_manual() && !timer.is_noted.swap(true, Relaxed) {
        process::note(&format!("timer {:?} {what}", timer.name));
    }
}

impl Recorder {
    /// Ends the calls at or below a stack address. Manual timers among them go on, since a program
    /// may start its timers in a function of its own.
    #[inline(never)]
    pub fn unwind_to(&mut self, stack: usize) {
        let now = self.clock.now();
        // The usual cases, nested functions and chains of tail calls, need no slow path.
        while self.top().stack <= stack && matches!(self.innermost().kind, Kind::Function(_)) {
            self.close_top(now);
        }
        if self.top().stack <= stack {
            host::shield(|| {
                let depth = self.frames.iter().rposition(|frame| frame.stack > stack)? + 1;
                if self.frames[depth..]
                    .iter()
                    .any(|frame| matches!(frame.target.timer.kind, Kind::Mpi))
                {
                    process::note(
                        "an MPI call was left by longjmp or a switch of stacks, so its time may run on to the next call",
                    );
                }
                self.move_out(depth, now, Timer::is_manual);
                Some(())
            });
        }
    }

    /// For an exit hook that gives the function's address, when manual timers are still open in it.
    #[inline(never)]
    pub(super) fn leave_function_under_timers(&mut self, function: usize) {
        let calls = self
            .frames
            .iter()
            .rposition(|frame| !frame.target.timer.is_manual());
        if let Some(depth) = calls.filter(|&depth| self.frames[depth].function == function) {
            let now = self.clock.now();
            host::shield(|| {
                self.move_out(depth, now, Timer::is_manual);
                Some(())
            });
        }
    }

    /// Keeps the function at `slot` open, as it is about to jump to one that is measured.
    #[inline(always)]
    pub fn leave_by_tail_call(&mut self, slot: usize) {
        let chain = self
            .frames
            .iter()
            .rev()
            .skip(1)
            .take_while(|frame| frame.stack == slot + TAIL_CALLED);
        let has_room = chain.count() < MAX_TAIL_CALLS;
        match self.frames.last_mut() {
            Some(top) if top.stack == slot && has_room => top.stack += TAIL_CALLED,
            Some(top) if top.stack == slot => self.close_top(self.clock.now()),
            _ => self.leave_function_at(slot),
        }
    }

    /// If the function at `slot` is the innermost call: how many bytes lie between its return address
    /// and that of the measured function around it. Its arguments on the stack are among them.
    #[inline(always)]
    pub fn stack_above(&self, slot: usize) -> Option<usize> {
        let is_around = |frame: &&Frame| {
            frame.stack > slot + 8 && frame.stack & MANUAL == 0 && frame.function == 0
        };
        let around = self
            .frames
            .iter()
            .rev()
            .find(is_around)
            .filter(|_| self.top().stack == slot)?;
        Some((around.stack & !7) - (slot + 8))
    }

    /// Closes the functions that have jumped to a call that is over, or that is not measured.
    #[inline(never)]
    pub fn close_tail_callers(&mut self) {
        while self.top().stack & (TAIL_CALLED | MANUAL) == TAIL_CALLED {
            self.close_top(self.clock.now());
        }
    }

    /// Stops a timer that is not the innermost. The functions inside it are still running, and go on.
    pub(super) fn stop_out_of_turn(&mut self, timer: &'static Timer, now: u64) -> Option<()> {
        let Some(depth) = self.depth_of(timer) else {
            note_mistake(
                timer,
                "was stopped when it was not running on that thread, which was ignored",
            );
            return None;
        };
        if !timer.is_manual() {
            self.move_out(depth, now, Timer::is_manual);
            return Some(());
        }
        for inner in &self.frames[depth + 1..] {
            let what = format!(
                "was still running when {:?} around it was stopped, and was stopped too",
                timer.name
            );
            note_mistake(inner.target.timer, &what);
        }
        self.move_out(depth, now, |timer| !timer.is_manual());
        Some(())
    }

    /// Stops a timer at the end of its scope, where all that is still open inside it is over too.
    #[inline(always)]
    pub fn end_scope(&mut self, timer: &'static Timer) {
        if !ptr::eq(self.innermost(), timer) {
            host::shield(|| {
                let what = "was never stopped, so it ran to the end of the scope around it";
                self.close_down_to(self.depth_of(timer)? + 1, self.clock.now(), what);
                Some(())
            });
        }
        self.stop(timer);
    }

    fn depth_of(&self, timer: &Timer) -> Option<usize> {
        self.frames
            .iter()
            .rposition(|frame| ptr::eq(frame.target.timer, timer))
    }

    pub(super) fn close_down_to(&mut self, depth: usize, now: u64, mistake: &str) {
        while self.frames.len() > depth {
            note_mistake(self.innermost(), mistake);
            self.close_top(now);
        }
    }

    /// Closes the calls from `depth` inwards, but for those that go on.
    fn move_out(&mut self, depth: usize, now: u64, goes_on: fn(&Timer) -> bool) {
        let mut moved = Vec::new();
        while self.frames.len() > depth {
            if !goes_on(self.innermost()) {
                self.close_top(now);
            } else {
                self.suspend(self.frames.len() - 1, now);
                let frame = *self.top();
                self.frames.pop();
                self.resume_flattened(frame.target, now);
                moved.push(frame);
            }
        }
        moved
            .into_iter()
            .rev()
            .for_each(|frame| self.go_on(frame, now));
    }

    fn go_on(&mut self, frame: Frame, now: u64) {
        let timer = frame.target.timer;
        // A timer that comes out of a function a second time was forgotten the first time.
        let moved_before = self
            .frames
            .iter()
            .rev()
            .take_while(|open| open.stack & MANUAL != 0 && open.carried > 0);
        if let Some(inner) = moved_before
            .into_iter()
            .position(|open| ptr::eq(open.target.timer, timer))
        {
            let what = "was never stopped, so it ran until it was started again";
            self.close_down_to(self.frames.len() - 1 - inner, now, what);
        }
        let was_counted = self.counts(frame.target.node);
        let stack = if frame.stack & MANUAL != 0 {
            self.manual_stack()
        } else {
            frame.stack
        };
        let is_open = self
            .enter(timer.key(), stack, frame.function, |_| Some(timer))
            .is_some();
        if let Some(top) = self.frames.last_mut().filter(|_| is_open && was_counted) {
            top.carried = frame.carried.max(1);
            self.publish_move(frame.carried);
        }
    }

    /// Lets a profile that is taken while the innermost call is open know its whole length.
    fn publish_move(&mut self, earlier_ticks: u64) -> Option<()> {
        let (node, path) = (self.top().target.node, self.context());
        let key = (path.id() as usize, 0);
        let record = self.moves.get(key).copied().or_else(|| {
            let (offset, record) = ARENA.allocate::<Move>()?;
            record.node.set(path);
            self.record.0.moves.push(offset, record);
            self.moves.insert(key, record);
            Some(record)
        })?;
        record.earlier_ticks.set(earlier_ticks);
        record.resumed.set(node.started.get());
        Some(())
    }

    /// The manual timers that are open, outermost first, those that are switched off too.
    pub fn manual_timers(&self) -> impl DoubleEndedIterator<Item = &'static Timer> {
        let timers = self.frames.iter().map(|frame| frame.target.timer);
        timers.filter(|timer| timer.is_manual())
    }

    /// Where the innermost open manual timer is counted.
    pub fn innermost_manual_node(&self) -> Option<&'static Node> {
        let mut targets = self.frames.iter().map(|frame| frame.target);
        Some(targets.rfind(|target| target.timer.is_manual())?.node)
    }

    /// The manual timers that are running, outermost first.
    pub fn running_timers(&self) -> impl Iterator<Item = &'static Timer> {
        let counted = self
            .frames
            .iter()
            .filter(|frame| self.counts(frame.target.node));
        counted
            .map(|frame| frame.target.timer)
            .filter(|timer| timer.is_manual())
    }
}
