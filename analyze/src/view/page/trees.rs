//! The page's call trees: the terminal's, and one of the samples.

use anyhow::Result;
use rankprof_profile::kind::TimerKind;
use rankprof_profile::names;
use rankprof_profile::statistics::{Quantity, Spread, TimerStatistics};
use serde::Serialize;

use super::names::{Names, Role};
use super::numbers::Number;
use super::{importance, wholes};
use crate::charts::unit_of;
use crate::output::Unit;
use crate::subtree::paths_are_cut;
use crate::view::tree::{ThreadsByRole, Tree, WORKERS_ROOT};
use crate::view::{Context, hotspots};

/// Nodes times metrics.
const MOST_VALUES: usize = 160_000;

#[derive(Serialize)]
pub(super) struct Trees {
    timers: Columns,
    samples: Columns,
}

type Column = Vec<Option<Number>>;

/// Each list has an item for each node. Parents come before their children.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Columns {
    /// How far back the parent is, or 0 for a root.
    up: Vec<usize>,
    name: Vec<u32>,
    /// The id of the node's timer or call path.
    id: Vec<Option<u32>>,
    calls: Column,
    ran: Column,
    metrics: Vec<MetricColumns>,
    is_cut: bool,
    left_out: usize,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct MetricColumns {
    /// The 100% of a share.
    whole: Option<f64>,
    /// Sums over ranks.
    inclusive: Column,
    exclusive: Column,
    /// Of the inclusive value.
    mean: Column,
    min: Column,
    max: Column,
    worst: Column,
    mean_exclusive: Column,
}

impl Trees {
    pub(super) fn new(context: &Context, roles: ThreadsByRole, names: &mut Names) -> Result<Self> {
        let (main, workers) = roles.finish()?;
        Ok(Self {
            timers: of_timers(context, &Tree::new(context, &main, &workers), names),
            samples: of_samples(context, names),
        })
    }
}

impl Columns {
    /// Keeps the most important nodes, each with its callers, and gives their positions in `tree`.
    fn of(
        context: &Context,
        tree: &Tree,
        mut importance: Vec<f64>,
        mut name: impl FnMut(&str) -> u32,
    ) -> (Self, Vec<usize>) {
        for (at, node) in tree.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                importance[parent] = importance[parent].max(importance[at]);
            }
        }
        let mut kept: Vec<_> = (0..tree.nodes.len()).collect();
        kept.sort_by(|&a, &b| importance[b].total_cmp(&importance[a]));
        kept.truncate(MOST_VALUES / context.definitions.metrics.len().max(1));
        kept.sort_unstable();
        let up = |(at, &node): (usize, &usize)| {
            let parent = tree.nodes[node].parent;
            parent.map_or(0, |parent| at - kept.partition_point(|&it| it < parent))
        };
        let columns = Self {
            up: kept.iter().enumerate().map(up).collect(),
            name: kept.iter().map(|&at| name(tree.nodes[at].frame)).collect(),
            left_out: tree.nodes.len() - kept.len(),
            ..Self::default()
        };
        (columns, kept)
    }
}

fn of_timers(context: &Context, tree: &Tree, names: &mut Names) -> Columns {
    let wholes = wholes(context);
    let total = |of: &TimerStatistics, quantity| Some(of.over_ranks(quantity)?.total);
    let importance = tree
        .nodes
        .iter()
        .map(|node| importance(&wholes, |at| total(node.row?.1, Quantity::Inclusive(at))));
    let (columns, kept) = Columns::of(context, tree, importance.collect(), |frame| match frame {
        WORKERS_ROOT => names.position(frame, Role::Label),
        _ => names.timer(frame),
    });

    let rows = || kept.iter().map(|&at| Some(tree.nodes[at].row?.1));
    let totals =
        |quantity| (rows().map(|of| total(of?, quantity).map(Number::addend))).collect::<Column>();
    let part = |quantity, unit, part: fn(Spread) -> Option<f64>| -> Column {
        let number = |value| match unit {
            Unit::Id => Number(value),
            _ => Number::shown(value, unit),
        };
        (rows().map(|of| part(context.spread(of?, quantity)?).map(number))).collect()
    };
    let mean = |spread: Spread| Some(spread.mean());
    let metrics = wholes.iter().enumerate().map(|(at, &whole)| {
        let (inclusive, exclusive) = (Quantity::Inclusive(at), Quantity::Exclusive(at));
        let unit = unit_of(context.definitions, inclusive);
        MetricColumns {
            whole,
            inclusive: totals(inclusive),
            exclusive: totals(exclusive),
            mean: part(inclusive, unit, mean),
            min: part(inclusive, unit, |it| Some(it.min)),
            max: part(inclusive, unit, |it| Some(it.max)),
            worst: part(inclusive, Unit::Id, |it| Some(it.worst?.rank.into())),
            mean_exclusive: part(exclusive, unit, mean),
        }
    });
    Columns {
        id: rows().map(|of| Some(of?.timer)).collect(),
        calls: part(Quantity::Calls, Unit::Count, mean),
        ran: part(Quantity::Calls, Unit::Id, |it| Some(it.count as f64)),
        metrics: metrics.collect(),
        is_cut: paths_are_cut(&context.definitions.timers),
        ..columns
    }
}

/// The timers that were running, then the unwound callers, then the sampled function.
fn sampled_frames<'a>(path: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut frames = Vec::new();
    for frame in path {
        let timer = frame.strip_prefix(names::CONTEXT);
        match timer.or(frame.strip_prefix("[INTERMEDIATE] ")) {
            Some(timer) if frames.is_empty() => frames.push(timer),
            Some(_) => {}
            None if frame.starts_with(names::SAMPLE) => {
                frames.push(hotspots::without_place(frame).0)
            }
            None => frames.push(frame),
        }
    }
    frames
}

/// Its values are sums over all threads, as those of the hotspots are.
fn of_samples(context: &Context, names: &mut Names) -> Columns {
    let mut tree = Tree::default();
    let mut exclusive = vec![Vec::new(); context.definitions.metrics.len()];
    for (path, of) in context.timers(context.statistics, Some(TimerKind::SamplePath)) {
        if !(path.frames().last()).is_some_and(|last| last.starts_with(names::SAMPLE)) {
            continue;
        }
        let frames = sampled_frames(path.frames()).into_iter();
        let leaf = frames.fold(None, |parent, frame| Some(tree.child(parent, frame)));
        for (metric, sums) in exclusive.iter_mut().enumerate() {
            sums.resize(tree.nodes.len(), 0.0);
            let spread = of.over_threads(Quantity::Exclusive(metric));
            sums[leaf.expect("a path has frames")] += spread.map_or(0.0, |it| it.total);
        }
    }
    let mut inclusive = exclusive.clone();
    for sums in &mut inclusive {
        for (at, node) in tree.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                sums[parent] += sums[at];
            }
        }
    }
    let wholes = Vec::from_iter(exclusive.iter().map(|sums| Some(sums.iter().sum::<f64>())));
    let importance =
        (0..tree.nodes.len()).map(|n| importance(&wholes, |at| Some(inclusive[at][n])));
    let (columns, kept) = Columns::of(context, &tree, importance.collect(), |frame| match (frame
        .strip_prefix(names::SAMPLE))
    .or(frame.strip_prefix("[UNWIND] "))
    {
        Some(function) => names.position(function, Role::Sample),
        None => names.timer(frame),
    });
    let column =
        |sums: &[f64]| Vec::from_iter(kept.iter().map(|&at| Some(Number::addend(sums[at]))));
    let metrics = wholes.iter().enumerate().map(|(at, &whole)| MetricColumns {
        whole,
        inclusive: column(&inclusive[at]),
        exclusive: column(&exclusive[at]),
        ..MetricColumns::default()
    });
    Columns {
        metrics: metrics.collect(),
        ..columns
    }
}
