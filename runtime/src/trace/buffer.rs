//! The hot path: one thread's finished calls, until they are flushed.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use rankprof_profile::trace::Call;

use super::with_sink;
use crate::arena::records::ThreadRecord;
use crate::process::SETTINGS;
use crate::timer::Timer;

/// What a timer's `trace_id` is until the first of its calls has ended.
const UNDECIDED: u32 = 0;
/// The id of a timer that is left out.
pub const UNWANTED: u32 = u32::MAX;

#[derive(Default)]
struct Slot {
    timer: AtomicU32,
    started: AtomicU64,
    ended: AtomicU64,
}

/// Only its thread writes to it, and empties it only while it holds the sink. So whoever holds the
/// sink may read it.
pub struct Buffer {
    pub thread: u32,
    filled: AtomicUsize,
    slots: Box<[Slot]>,
}

impl Buffer {
    pub fn new(thread: u32, calls: usize) -> Self {
        Self {
            thread,
            filled: AtomicUsize::new(0),
            slots: std::iter::repeat_with(Slot::default).take(calls).collect(),
        }
    }

    pub fn filled(&self) -> usize {
        self.filled.load(Acquire)
    }

    pub fn calls(&self, range: Range<usize>) -> impl ExactSizeIterator<Item = Call> {
        self.slots[range].iter().map(|slot| Call {
            timer: slot.timer.load(Relaxed),
            started: slot.started.load(Relaxed),
            ended: slot.ended.load(Relaxed),
        })
    }
}

/// A thread's end of the trace.
pub struct Tracer(Arc<Buffer>);

impl Tracer {
    /// `None` unless the process traces.
    pub fn new(thread: &ThreadRecord) -> Option<Self> {
        let join = || with_sink(|sink| sink.add_thread(thread));
        SETTINGS.settings.trace.then(join)?.map(Self)
    }

    #[inline(always)]
    pub fn add(&mut self, timer: &Timer, started: u64, ended: u64) {
        let (id, filled) = (timer.trace_id.load(Relaxed), self.0.filled.load(Relaxed));
        match (id, self.0.slots.get(filled)) {
            (UNWANTED, _) => {}
            (UNDECIDED, _) | (_, None) => self.prepare_and_add(timer, started, ended),
            (_, Some(slot)) => {
                slot.timer.store(id, Relaxed);
                slot.started.store(started, Relaxed);
                slot.ended.store(ended, Relaxed);
                self.0.filled.store(filled + 1, Release);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn prepare_and_add(&mut self, timer: &Timer, started: u64, ended: u64) {
        let prepared = with_sink(|sink| {
            timer.trace_id.store(sink.id_of(timer.record), Relaxed);
            if self.0.filled() == self.0.slots.len() {
                sink.empty(self.0.thread);
                self.0.filled.store(0, Relaxed);
            }
            Some(())
        });
        if prepared.is_some() {
            self.add(timer, started, ended);
        }
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        with_sink(|sink| sink.remove_thread(self.0.thread));
    }
}
