//! The call tree.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::kind::TimerKind;
use rankprof_profile::names::PATH_SEPARATOR;
use rankprof_profile::statistics::{Collector, Quantity, Statistics, TimerStatistics};
use rankprof_profile::{ThreadProfile, Timer};

use super::Context;
use super::arrange::left_out;
use crate::load::Visitor;
use crate::output::{Cell, Table};
use crate::subtree::NO_CALL_PATHS;

pub(super) const WORKERS_ROOT: &str = "[worker threads]";

/// Statistics for main threads and for workers apart, since both start at a root of the same name.
#[derive(Default)]
pub(super) struct ThreadsByRole {
    main: Collector,
    workers: Collector,
}

impl ThreadsByRole {
    pub(super) fn finish(self) -> Result<(Statistics, Statistics)> {
        Ok((self.main.finish()?, self.workers.finish()?))
    }
}

impl Visitor for ThreadsByRole {
    fn wanted(&self, stored: &Statistics) -> Option<Wanted> {
        (stored.run.is_threaded() && !stored.run.summary_only).then_some(Wanted::ALL)
    }

    fn visit(&mut self, block: &Block) -> Result<()> {
        for (collector, is_main) in [(&mut self.main, true), (&mut self.workers, false)] {
            // A rank with no thread in this role stays, as one that ran none of the timers.
            let of_rank = |threads: &[ThreadProfile]| {
                let in_role = threads.iter().filter(|t| (t.id.thread == 0) == is_main);
                let mut in_role: Vec<_> = in_role.cloned().collect();
                if in_role.is_empty() {
                    in_role.push(ThreadProfile {
                        id: threads[0].id,
                        ..ThreadProfile::default()
                    });
                }
                in_role
            };
            collector.add(&Block {
                definitions: block.definitions.clone(),
                threads: block.ranks().flat_map(of_rank).collect(),
            })?;
        }
        Ok(())
    }
}

pub(super) struct Node<'a, 's> {
    pub frame: &'a str,
    pub parent: Option<usize>,
    depth: usize,
    /// `None` for the workers' label, and for a caller that only a cut path names.
    pub row: Option<(&'a Timer, &'s TimerStatistics)>,
}

/// Parents come before their children.
#[derive(Default)]
pub(super) struct Tree<'a, 's> {
    pub nodes: Vec<Node<'a, 's>>,
    children: HashMap<(Option<usize>, &'a str), usize>,
}

impl<'a, 's> Tree<'a, 's> {
    /// Empty for a profile without call paths.
    pub(super) fn new(context: &Context<'a>, main: &'s Statistics, workers: &'s Statistics) -> Self
    where
        'a: 's,
    {
        let timers = &context.definitions.timers;
        let has_paths = timers.iter().any(|t| t.kind() == TimerKind::CallPath);
        let mut tree = Self::default();
        if has_paths && context.run.is_threaded() && !workers.timers.is_empty() {
            tree.add(context, main, None);
            let label = tree.child(None, WORKERS_ROOT);
            tree.add(context, workers, Some(label));
        } else if has_paths {
            tree.add(context, context.statistics, None);
        }
        tree
    }

    pub(super) fn child(&mut self, parent: Option<usize>, frame: &'a str) -> usize {
        *self.children.entry((parent, frame)).or_insert_with(|| {
            let depth = parent.map_or(0, |parent| self.nodes[parent].depth + 1);
            self.nodes.push(Node {
                frame,
                parent,
                depth,
                row: None,
            });
            self.nodes.len() - 1
        })
    }

    fn add(&mut self, context: &Context<'a>, statistics: &'s Statistics, root: Option<usize>) {
        let mut callees = HashSet::new();
        for (path, of) in context.timers(statistics, Some(TimerKind::CallPath)) {
            let end = (path.frames()).fold(root, |parent, frame| Some(self.child(parent, frame)));
            let end = &mut self.nodes[end.expect("a path has frames")];
            end.row = Some((path, of));
            callees.insert(end.frame);
        }
        // A root has no path of its own, only its flat row.
        for (timer, of) in context.timers(statistics, Some(TimerKind::Flat)) {
            let name = timer.name.as_str();
            let is_lone_root = !callees.contains(name) && !timer.is_throttled();
            if is_lone_root || self.children.contains_key(&(root, name)) {
                let node = self.child(root, name);
                self.nodes[node].row = Some((timer, of));
            }
        }
    }

    fn ancestry(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    fn path(&self, node: usize) -> String {
        let mut frames: Vec<_> = self.ancestry(node).map(|n| self.nodes[n].frame).collect();
        frames.reverse();
        frames.join(PATH_SEPARATOR)
    }

    /// The `chosen` nodes and their callers, each before its children, and siblings as in `order`.
    fn walk(&self, order: &[usize], chosen: &[usize]) -> Vec<usize> {
        let shown: HashSet<_> = chosen.iter().flat_map(|&n| self.ancestry(n)).collect();
        let mut children: HashMap<_, Vec<usize>> = HashMap::new();
        for &node in order.iter().rev().filter(|node| shown.contains(node)) {
            children
                .entry(self.nodes[node].parent)
                .or_default()
                .push(node);
        }
        let (mut walked, mut pending) = (Vec::new(), children.remove(&None).unwrap_or_default());
        while let Some(node) = pending.pop() {
            walked.push(node);
            pending.extend(children.remove(&Some(node)).unwrap_or_default());
        }
        walked
    }
}

pub(super) fn table<'a>(context: &Context<'a>, by_role: ThreadsByRole) -> Result<Table<'a>> {
    let (main, workers) = by_role.finish()?;
    let tree = Tree::new(context, &main, &workers);
    let has_paths = !tree.nodes.is_empty();

    let (metric, over) = (context.metric_name(), context.over_population());
    let mut table = Table {
        title: format!(
            "Call tree by inclusive {metric}{over}{}",
            context.share_of()
        ),
        columns: vec![
            "timer",
            "depth",
            "share",
            "inclusive",
            "min",
            "max",
            "worst",
            "exclusive",
            "calls",
            context.population(),
        ],
        rows: tree.nodes.iter().map(|node| row(context, node)).collect(),
        optional: &["min", "ranks", "threads", "calls", "worst", "max"],
        footnote: Some(NO_CALL_PATHS.to_owned()),
    };
    let arrangement = &context.options.arrangement;
    let order = arrangement.order(&table, "share")?;
    let in_group = |node: usize| match tree.nodes[node].row {
        Some((timer, _)) => context.is_in_group(timer),
        None => false,
    };
    let is_admitted = |&node: &usize| arrangement.admits(&table.rows[node]) && in_group(node);
    let admitted: Vec<_> = order.iter().copied().filter(is_admitted).collect();
    let walked = tree.walk(
        &order,
        &admitted[..admitted.len().min(context.options.limit())],
    );
    if has_paths {
        let shown = walked.iter().filter(|node| is_admitted(node)).count();
        table.footnote = left_out(shown, admitted.len());
    }

    let rows = walked.into_iter().map(|node| {
        let mut row = std::mem::take(&mut table.rows[node]);
        if context.is_for_data() {
            row[0] = Cell::name(tree.path(node));
        }
        row
    });
    table.rows = rows.collect();
    if !context.is_for_data() {
        table.blank("depth");
        table.keep("inclusive");
        if context.run.threads == 1 {
            for column in ["min", "max", context.population()] {
                table.blank(column);
            }
        }
    }
    Ok(table)
}

fn row<'a>(context: &Context, node: &Node<'a, '_>) -> Vec<Cell<'a>> {
    let nothing = TimerStatistics::default();
    let of = node.row.map_or(&nothing, |(_, of)| of);
    let inclusive = Quantity::Inclusive(context.metric);
    let (spread, unit) = (context.spread(of, inclusive), context.unit());
    vec![
        Cell::Name(node.frame.into(), node.depth),
        Cell::id(node.depth as u32),
        context.share(of, inclusive),
        context.mean(of, inclusive),
        Cell::optional(spread.map(|spread| spread.min), unit),
        Cell::optional(spread.map(|spread| spread.max), unit),
        context.worst_rank(spread),
        context.mean(of, Quantity::Exclusive(context.metric)),
        context.mean(of, Quantity::Calls),
        spread.map_or(Cell::Empty, |spread| Cell::count(spread.count)),
    ]
}
