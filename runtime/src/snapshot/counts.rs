//! Derives the values of metrics from the counts of a thread's nodes.

use std::sync::atomic::Ordering::Acquire;
use std::sync::atomic::fence;

use rankprof_counters::{Formula, Layout, Metric};
use rankprof_profile::{ThreadProfile, Value, names};

use crate::arena::Arena;
use crate::arena::counts::ThreadCounts;
use crate::arena::records::{Header, Node, ThreadRecord};

/// The metrics of an arena.
pub fn layout(arena: &Arena, header: &Header) -> Layout {
    let stored = arena.bytes(&header.metrics);
    let stored = stored.and_then(|bytes| postcard::from_bytes(&bytes).ok());
    stored.unwrap_or_else(|| Layout {
        width: 0,
        metrics: vec![Metric {
            name: names::TIME_METRIC.to_owned(),
            formula: Formula::WallClock,
        }],
    })
}

/// How much each slot grew in each node of a tree. What is unknown is NaN.
pub struct Counts<'a> {
    arena: &'a Arena,
    layout: &'a Layout,
    thread: Option<&'a [ThreadCounts]>,
    /// Only the thread's own process can read its counters, which open calls need.
    now: Option<Vec<u64>>,
    inclusive: Vec<f64>,
    of_children: Vec<f64>,
}

impl<'a> Counts<'a> {
    pub fn new(arena: &'a Arena, layout: &'a Layout, record: &ThreadRecord) -> Self {
        let thread = (record.counts.get()).and_then(|at| arena.array(at, layout.width));
        Self {
            arena,
            layout,
            thread,
            now: thread.and_then(|_| crate::counters::reading_of(record)),
            inclusive: Vec::new(),
            of_children: Vec::new(),
        }
    }

    /// Reads the tree's next node.
    pub fn push(&mut self, node: &Node, parent: Option<u32>, is_purged: bool) {
        let width = self.layout.width;
        let counts = node.counts.get().and_then(|at| self.arena.array(at, width));
        for slot in 0..width {
            let read = || {
                let thread = Some(&self.thread?[slot]).filter(|it| it.is_counted.get() != 0)?;
                // A running thread may have made the node and not yet started its call.
                let Some(counts) = counts.map(|counts| &counts[slot]) else {
                    return (node.calls.count.get() == 0).then_some(0);
                };
                let finished = if is_purged { 0 } else { counts.finished.get() };
                fence(Acquire);
                match counts.is_open() {
                    true => Some(finished + counts.grown_by(self.now.as_ref()?[slot], thread)),
                    false => Some(finished),
                }
            };
            let grown = read().map_or(f64::NAN, |grown| grown as f64);
            self.inclusive.push(grown);
            self.of_children.push(0.0);
            if let Some(parent) = parent {
                self.of_children[parent as usize * width + slot] += grown;
            }
        }
    }

    /// A row's value of each metric, from its time and its nodes, each with whether it is outermost.
    pub fn values(
        &self,
        time: Value,
        nodes: impl Iterator<Item = (u32, bool)>,
    ) -> impl Iterator<Item = Value> {
        let width = self.layout.width;
        let (mut exclusive, mut inclusive) = (vec![0.0; width], vec![0.0; width]);
        for (node, is_outermost) in nodes {
            for (slot, at) in (node as usize * width..).take(width).enumerate() {
                // A running thread's children are read later than their parent.
                let own = self.inclusive[at] - self.of_children[at];
                exclusive[slot] += own.clamp(0.0, f64::INFINITY);
                inclusive[slot] += if is_outermost {
                    self.inclusive[at]
                } else {
                    0.0
                };
            }
        }
        self.layout.metrics.iter().map(move |metric| Value {
            exclusive: metric.formula.value(time.exclusive, &exclusive),
            inclusive: metric.formula.value(time.inclusive, &inclusive),
        })
    }

    /// Adds the coverage of each metric that was not counted all the time.
    pub fn describe(&self, profile: &mut ThreadProfile) -> Option<()> {
        let root = self.inclusive.get(..self.layout.width)?;
        for Metric { name, formula } in &self.layout.metrics {
            if let Some(coverage) = formula.coverage(root).filter(|&part| part < 1.0) {
                let name = format!("{}{name}", names::COVERAGE);
                profile.metadata.push((name, coverage.to_string()));
            }
        }
        Some(())
    }
}

/// What a reader should know of the coverage of these threads' metrics.
pub fn coverage_notes(threads: &[ThreadProfile]) -> impl Iterator<Item = String> {
    let notes = [
        (
            true,
            "never got a counter on some threads, and are unavailable there; stop other users of \
             counters, such as perf or the NMI watchdog, or bind ranks to cores that have the event",
        ),
        (
            false,
            "were counted for part of the time and scaled up; `analyze view --show metadata` has \
             their coverage. For exact counts, ask for fewer at once",
        ),
    ];
    notes.into_iter().filter_map(move |(is_never, note)| {
        let entries = threads.iter().flat_map(|thread| &thread.metadata);
        let entries = entries.filter(|(_, coverage)| (coverage == "0") == is_never);
        let metrics = entries.filter_map(|(name, _)| name.strip_prefix(names::COVERAGE));
        let metrics = Vec::from_iter(metrics.collect::<std::collections::BTreeSet<_>>());
        (!metrics.is_empty()).then(|| format!("the metrics {} {note}", metrics.join(", ")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coverage_is_noted_once_for_all_threads() {
        let thread = |metric, coverage: &str| ThreadProfile {
            metadata: vec![(format!("{}{metric}", names::COVERAGE), coverage.to_owned())],
            ..ThreadProfile::default()
        };
        let threads = [thread("a", "0.5"), thread("a", "0.25"), thread("b", "0")];
        let notes: Vec<String> = coverage_notes(&threads).collect();
        assert!(
            notes[0].starts_with("the metrics b never")
                && notes[1].starts_with("the metrics a were")
        );
    }
}
