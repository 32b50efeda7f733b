//! Undoes the compiler's choices. The time of a function that is newly inlined, outlined or
//! throttled is its caller's on one side, so it is counted as its caller's on both.

use std::collections::{BTreeMap, HashMap};
use std::iter::Peekable;
use std::ops::Range;

use rankprof_profile::names::PATH_SEPARATOR;

use crate::compare::change::Sides;
use crate::compare::gauge::{Basis, Gauge};
use crate::compare::significance::median;
use crate::compare::{Amount, Metric, Reading, Role, Series};

/// Counts that differ by less than this are taken for the same.
const SAME_CALLS: f64 = 0.05;

/// A timer or call path, with the callees that count as its own.
#[derive(Clone)]
pub struct Part {
    pub series: Series,
    pub folded: Vec<Series>,
}

impl Part {
    pub fn new(series: Series) -> Self {
        let folded = Vec::new();
        Self { series, folded }
    }

    /// Takes in a callee's own values. Its inclusive ones and its single calls had them already.
    pub fn fold(&mut self, callee: Series) {
        for (own, callee) in self.series.readings.iter_mut().zip(&callee.readings) {
            match (own.as_mut(), callee) {
                (Some(own), Some(callee)) => add_each(&mut own.exclusive, &callee.exclusive),
                (None, callee) => own.clone_from(callee),
                (_, None) => {}
            }
        }
        self.folded.push(callee);
    }

    /// Adds other calls. The sum of two maxima may exceed what any rank had.
    pub fn add(&mut self, other: &Self) {
        for (own, other) in self.series.readings.iter_mut().zip(&other.series.readings) {
            match (own.as_mut(), other) {
                (Some(own), Some(other)) => add_reading(own, other),
                (None, other) => own.clone_from(other),
                (_, None) => {}
            }
        }
        self.folded.extend_from_slice(&other.folded);
    }
}

fn add_each(own: &mut [Option<Amount>], other: &[Option<Amount>]) {
    for (own, other) in own.iter_mut().zip(other) {
        *own = own.zip(*other).map(|(own, other)| Amount {
            mean: own.mean + other.mean,
            max: own.max + other.max,
            worst: if other.max > own.max { other } else { own }.worst,
        });
    }
}

fn add_reading(own: &mut Reading, other: &Reading) {
    // Only profiles of rankprof have single calls, and their first metric is wall-clock time.
    let [a, b] = [&*own, other].map(|it| it.inclusive[0].map_or(0.0, |it| it.mean));
    let weight = if a + b > 0.0 { b / (a + b) } else { 0.0 };
    own.fastest = (own.fastest.zip(other.fastest))
        .map(|(own, other)| std::array::from_fn(|at| own[at] + weight * (other[at] - own[at])));
    own.is_throttled |= other.is_throttled;
    own.bytes = own
        .bytes
        .into_iter()
        .chain(other.bytes)
        .reduce(|a, b| a + b);
    add_each(std::slice::from_mut(&mut own.calls), &[other.calls]);
    add_each(&mut own.exclusive, &other.exclusive);
    add_each(&mut own.inclusive, &other.inclusive);
}

/// For each side, the median of the mean rank. NaN if it is unavailable.
pub fn typical(gauge: &Gauge, series: &Series, sides: &Sides) -> [f64; 2] {
    let values = gauge.values(series, Basis::AllCalls);
    let of_side = |runs: Range<usize>| Some(median(values.as_ref()?[runs].to_vec()));
    sides.clone().map(|runs| of_side(runs).unwrap_or(f64::NAN))
}

pub fn growth(gauge: &Gauge, series: &Series, sides: &Sides) -> f64 {
    let [before, after] = typical(gauge, series, sides);
    after - before
}

pub fn has_same_calls(series: &Series, sides: &Sides) -> bool {
    let [before, after] = typical(&Gauge::Calls, series, sides);
    before > 0.0 && (after - before).abs() <= SAME_CALLS * before
}

struct Node {
    part: Part,
    /// By function.
    callees: BTreeMap<usize, Node>,
}

impl Node {
    fn adopt(&mut self, callee: Node) {
        let function = callee.part.series.function();
        match self.callees.get_mut(&function) {
            Some(known) => {
                known.part.add(&callee.part);
                callee.callees.into_values().for_each(|it| known.adopt(it));
            }
            None => _ = self.callees.insert(function, callee),
        }
    }
}

pub struct Folder<'a> {
    sides: &'a Sides,
    metric: &'a Metric,
    /// By function.
    timers: HashMap<usize, &'a Series>,
}

impl<'a> Folder<'a> {
    pub fn new(timers: &'a [Series], metric: &'a Metric, sides: &'a Sides) -> Self {
        let timers = timers.iter().map(|it| (it.function(), it)).collect();
        Self {
            sides,
            metric,
            timers,
        }
    }

    fn own_growth(&self, series: &Series) -> f64 {
        growth(&Gauge::Exclusive(self.metric.clone()), series, self.sides)
    }

    fn is_on_one_side(&self, series: &Series) -> bool {
        !self.sides.iter().all(|side| series.is_in(side))
    }

    /// A function that is called as often as before may have another caller, but is not inlined.
    fn may_be_inlined(&self, series: &Series) -> bool {
        let timer = self.timers.get(&series.function());
        let is_mpi = series.readings.iter().flatten().any(|it| it.timer.is_mpi());
        (series.role == Role::Works && !is_mpi)
            && (series.is_throttled() || !timer.is_some_and(|it| has_same_calls(it, self.sides)))
    }

    fn belongs_to(&self, callee: &Series, caller: &Series) -> bool {
        // Where it is inlined in some places only, the caller gains what it loses.
        let has_traded = || {
            let (lost, gained) = (-self.own_growth(callee), self.own_growth(caller));
            !has_same_calls(callee, self.sides) && (0.5..2.0).contains(&(gained / lost))
        };
        self.may_be_inlined(callee)
            && (self.is_on_one_side(callee) || callee.is_throttled() || has_traded())
    }

    /// Folds whole call paths, with their roots.
    pub fn paths(&self, mut paths: Vec<Series>) -> Vec<Part> {
        paths.sort_by(|a, b| a.key.cmp(&b.key));
        let (mut paths, mut parts) = (paths.into_iter().peekable(), Vec::new());
        while let Some(root) = paths.next() {
            self.settle(tree(root, &mut paths), &mut parts);
        }
        parts
    }

    fn settle(&self, mut node: Node, parts: &mut Vec<Part>) {
        loop {
            let caller = &node.part.series;
            let belongs = |_: &usize, it: &mut Node| self.belongs_to(&it.part.series, caller);
            let inlined = Vec::from_iter(node.callees.extract_if(.., belongs));
            if inlined.is_empty() {
                break;
            }
            for (_, callee) in inlined {
                node.part.fold(callee.part.series);
                callee.callees.into_values().for_each(|it| node.adopt(it));
            }
        }
        for mut callee in node.callees.into_values() {
            let (series, caller) = (&mut callee.part.series, &node.part.series.name);
            series.name = [caller, PATH_SEPARATOR, series.function_name()].concat();
            self.settle(callee, parts);
        }
        parts.push(node.part);
    }

    /// Without paths, the caller is the timer that traded most between its callees and itself.
    pub fn timers(&self, timers: Vec<Series>) -> Vec<Part> {
        let is_loose =
            |it: &Series| self.may_be_inlined(it) && (self.is_on_one_side(it) || it.is_throttled());
        let (mut loose, steady): (Vec<_>, Vec<_>) = timers.into_iter().partition(is_loose);
        let inclusive = Gauge::Inclusive(self.metric.clone());
        let trade = |it: &Series| {
            let own = self.own_growth(it);
            [own, own - growth(&inclusive, it, self.sides)]
        };
        let mut trades = Vec::from_iter(steady.iter().map(trade));
        let mut parts = Vec::from_iter(steady.into_iter().map(Part::new));
        loose.sort_by(|a, b| {
            self.own_growth(b)
                .abs()
                .total_cmp(&self.own_growth(a).abs())
        });
        for timer in loose {
            let lost = -self.own_growth(&timer);
            let fit = |at: usize| (trades[at][0] / lost).min(trades[at][1] / lost);
            let fitting = (0..trades.len()).filter(|&at| fit(at) >= 0.5);
            match fitting.max_by(|&a, &b| fit(a).total_cmp(&fit(b))) {
                Some(caller) => {
                    trades[caller] = trades[caller].map(|it| it - lost);
                    parts[caller].fold(timer);
                }
                None => parts.push(Part::new(timer)),
            }
        }
        parts
    }
}

/// Takes from the sorted paths those under `root`.
fn tree(root: Series, paths: &mut Peekable<impl Iterator<Item = Series>>) -> Node {
    let mut node = Node {
        part: Part::new(root),
        callees: BTreeMap::new(),
    };
    while let Some(callee) = paths.next_if(|it| it.key.starts_with(&node.part.series.key)) {
        node.adopt(tree(callee, paths));
    }
    node
}
