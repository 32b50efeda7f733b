//! Adds up, for each call path, how much its thread's counters grow while its clock runs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;
use std::sync::{Arc, LazyLock, Mutex};

use rankprof_counters::{Plan, Source};
use rankprof_profile::names::TIME_METRIC;

use crate::arena::ARENA;
use crate::arena::counts::{NodeCounts, ThreadCounts};
use crate::arena::records::{Header, Node, ThreadRecord};
use crate::host;
use crate::process::{self, SETTINGS};
use crate::recorder::allocating;

/// `None` where only `TIME` is asked for.
static PLAN: LazyLock<Option<Plan>> = LazyLock::new(|| {
    let names = &SETTINGS.settings.metrics;
    (*names != [TIME_METRIC]).then(|| Plan::new(names))
});

/// The threads that are running, by the address of their record.
static RUNNING: Mutex<BTreeMap<usize, Arc<Sources>>> = Mutex::new(BTreeMap::new());

/// What cannot be counted in this process, and why.
pub fn problems() -> Vec<String> {
    PLAN.as_ref().map(Plan::problems).unwrap_or_default()
}

/// Tells the arena's readers what the counts mean.
pub fn describe(header: &Header) -> Option<()> {
    let layout = postcard::to_stdvec(&PLAN.as_ref()?.layout).ok()?;
    header.metrics.set(ARENA.store_bytes(&layout)?);
    Some(())
}

/// Has every thread's open calls count from now on.
pub fn purge() -> Option<()> {
    for sources in RUNNING.lock().ok()?.values() {
        sources.read(|slot, value| sources.thread[slot].at_purge.set(value));
    }
    Some(())
}

/// A thread's reading at this moment, if it is running in this process.
pub fn reading_of(record: &ThreadRecord) -> Option<Vec<u64>> {
    // The lock keeps the thread from ending, and its CPU clock with it.
    let running = RUNNING.lock().ok()?;
    let sources = running.get(&key(record))?;
    let mut reading = vec![0; sources.thread.len()];
    sources.read(|slot, value| reading[slot] = value);
    Some(reading)
}

fn key(record: &ThreadRecord) -> usize {
    std::ptr::from_ref(record).addr()
}

/// A thread's sources, each with its slots.
struct Sources {
    all: Vec<(Range<usize>, Source)>,
    thread: &'static [ThreadCounts],
}

impl Sources {
    fn read(&self, mut take: impl FnMut(usize, u64)) {
        for (slots, source) in &self.all {
            if source
                .read(|at, value| take(slots.start + at, value))
                .is_none()
            {
                self.lose(slots);
            }
        }
    }

    #[inline]
    fn read_own(&self, mut take: impl FnMut(usize, u64)) {
        for (slots, source) in &self.all {
            if self.thread[slots.start].is_counted.get() != 0
                && source
                    .read_own(|at, value| take(slots.start + at, value))
                    .is_none()
            {
                self.lose(slots);
            }
        }
    }

    #[cold]
    fn lose(&self, slots: &Range<usize>) {
        self.thread[slots.clone()]
            .iter()
            .for_each(|slot| slot.is_counted.set(0));
        process::note(
            "the program closed the descriptors of a thread's counters, so they are unavailable \
             there; have it close only its own, or use CPU_TIME",
        );
    }
}

/// One thread's counters. Dropping it closes them.
pub struct Counters {
    sources: Arc<Sources>,
    key: usize,
}

impl Counters {
    /// Opens the calling thread's, if there are any.
    pub fn open(record: &'static ThreadRecord) -> Option<Self> {
        let plan = PLAN.as_ref()?;
        plan.problems().iter().for_each(|text| process::note(text));
        let width = Some(plan.layout.width).filter(|&width| width > 0)?;
        let (offset, thread) = ARENA.allocate_array::<ThreadCounts>(width)?;
        let complain = |cause| process::note(&format!("some threads lack counters: {cause}"));
        let opened = plan
            .open()
            .filter_map(|source| source.map_err(complain).ok());
        let all: Vec<_> = opened.collect();
        let slots = all.iter().flat_map(|(slots, _)| slots.clone());
        slots.for_each(|slot| thread[slot].is_counted.set(1));
        record.counts.set(offset);
        let (sources, key) = (Arc::new(Sources { all, thread }), key(record));
        RUNNING.lock().ok()?.insert(key, Arc::clone(&sources));
        Some(Self { sources, key })
    }

    #[inline]
    fn counts_of(&self, node: &Node) -> Option<&'static [NodeCounts]> {
        ARENA.array(node.counts.get()?, self.sources.thread.len())
    }

    pub fn start(&self, node: &Node) -> Option<()> {
        let counts = self.counts_of(node).or_else(|| {
            allocating(|| {
                let (offset, counts) = ARENA.allocate_array(self.sources.thread.len())?;
                node.counts.set(offset);
                Some(counts)
            })
        })?;
        self.sources
            .read_own(|slot, value| counts[slot].open(value));
        Some(())
    }

    pub fn end(&self, node: &Node) -> Option<()> {
        let counts = self.counts_of(node)?;
        self.sources.read_own(|slot, value| {
            let (counts, thread) = (&counts[slot], &self.sources.thread[slot]);
            let grown = counts.grown_by(value, thread);
            // In this order, so that no reader takes the call as both open and finished.
            counts.close();
            fence(Release);
            counts.finished.add(grown);
        });
        Some(())
    }
}

impl Drop for Counters {
    fn drop(&mut self) {
        host::shield(|| RUNNING.lock().ok()?.remove(&self.key).map(drop));
    }
}

/// Forgets the counts of a node's finished calls.
pub fn purge_node(node: &Node) -> Option<()> {
    let counts = ARENA.array(node.counts.get()?, PLAN.as_ref()?.layout.width)?;
    counts.iter().for_each(|slot| slot.finished.set(0));
    Some(())
}
