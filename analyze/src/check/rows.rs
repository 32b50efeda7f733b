//! What is judged: rows, each with its limit and its values on several bases.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use rankprof_profile::names::PATH_SEPARATOR;

use super::comparison::Comparison;
use super::folding::{Part, typical};
use super::rules::{Gate, Rules, USUAL_TOLERANCE};
use crate::compare::gauge::{Basis, Gauge, Whole};
use crate::compare::significance::median;
use crate::compare::{Role, Series};
use crate::verdict::words::{brief, list};

/// From this share of the run on, a hot path must be shown to be within its limit.
pub const MAJOR_SHARE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A hot call path, or a hot timer where there are no paths.
    Hot,
    /// A hot timer with several callers.
    Sum,
    Gate,
    Whole,
}

#[derive(Clone, Copy)]
pub enum Limit {
    /// It may grow by the larger of `tolerance` of itself and `floor` of the run.
    Growth {
        tolerance: Option<f64>,
        floor: f64,
    },
    Budget(f64),
}

/// One number for each run of each side.
pub struct Measure {
    pub basis: Basis,
    pub values: [Vec<f64>; 2],
    /// The baseline's whole run on this basis.
    pub whole: f64,
    /// What the floor is a share of.
    pub floor_of: f64,
    /// Whether the runs at one position on the two sides followed each other.
    pub is_paired: bool,
}

/// One thing to be judged.
pub struct Row<'a> {
    pub name: String,
    pub kind: Kind,
    pub gate: Option<&'a Gate>,
    pub gauge: Gauge,
    /// `None` for the whole run.
    pub part: Option<Part>,
    pub limit: Limit,
    /// In the order of their bases.
    pub measures: Vec<Measure>,
    /// Why no number of runs could let it pass.
    pub obstacle: Option<String>,
}

impl Row<'_> {
    pub fn may_wait(&self) -> bool {
        let waits = |part: &Part| part.series.role == Role::MayWait;
        self.part.as_ref().is_some_and(waits) && self.gauge.metric().is_some()
    }

    pub fn tolerance(&self) -> f64 {
        match self.limit {
            Limit::Growth { tolerance, .. } => tolerance.unwrap_or(USUAL_TOLERANCE),
            Limit::Budget(_) => 0.0,
        }
    }

    /// Its share of the run on the side where that is larger, by its fastest calls or by all.
    pub fn share(&self) -> f64 {
        let mut share = 0.0_f64;
        for measure in &self.measures {
            let whole = match measure.basis {
                Basis::Fastest(0) => measure.floor_of,
                Basis::AllCalls => measure.whole,
                _ => continue,
            };
            let sides = measure.values.iter();
            share = sides.fold(share, |most, side| most.max(median(side.clone()) / whole));
        }
        share
    }
}

/// The last frame alone, for a sentence.
pub fn short_name(path: &str) -> String {
    brief(path.rsplit(PATH_SEPARATOR).next().unwrap_or(path))
}

/// Such as `a, b, c and 4 more`, each name once.
pub fn some_of(all: impl Iterator<Item = String>) -> String {
    let mut names: Vec<String> = Vec::new();
    for name in all {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let more = names.len().checked_sub(3).filter(|&more| more > 0);
    list(
        names
            .into_iter()
            .take(3)
            .chain(more.map(|it| format!("{it} more"))),
    )
}

pub struct Chooser<'a> {
    pub comparison: &'a Comparison<'a>,
    pub rules: &'a Rules,
    pub warnings: Vec<String>,
}

impl<'a> Chooser<'a> {
    pub fn rows(&mut self) -> Result<Vec<Row<'a>>> {
        let (comparison, mut rows) = (self.comparison, Vec::new());
        for pattern in &self.rules.ignore {
            let mut all = comparison.timers.iter().chain(&comparison.paths);
            let is_matched = all.any(|it| pattern.matches(&it.name));
            if let Err(cause) = pattern.ensure_match(is_matched, &comparison.timers) {
                self.warnings.push(format!("ignore: {cause}."));
            }
        }
        for (gate, number) in self.rules.gates.iter().zip(1..) {
            rows.extend(
                self.of_gate(gate)
                    .with_context(|| format!("gate {number}"))?,
            );
        }
        for metric in self.rules.hot_metrics() {
            let gauge = Gauge::named(&comparison.runs, metric, false)?;
            let hot = self.hot(&gauge, &rows)?;
            let cause = match comparison.timers.iter().any(Series::is_throttled) {
                true => ", apart from throttled ones; TAU_THROTTLE=0 measures every call",
                false => "",
            };
            ensure!(
                !hot.is_empty(),
                "no timer is hot in {}{cause}",
                gauge.name()
            );
            rows.extend(hot);
        }
        ensure!(!rows.is_empty(), "no gate matches a timer on both sides");
        Ok(rows)
    }

    pub fn is_ignored(&self, series: &Series) -> bool {
        (self.rules.ignore.iter()).any(|pattern| pattern.covers(&series.name))
    }

    pub fn whole(&self, gauge: &Gauge) -> Result<Whole> {
        let comparison = self.comparison;
        // Folding keeps the sum of the metrics, but not that of the calls.
        let all = match gauge.metric() {
            Some(_) => Vec::from_iter(comparison.parts.iter().map(|it| &it.series)),
            None => Vec::from_iter(&comparison.timers),
        };
        let (ignored, counted): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| self.is_ignored(it));
        let mut whole = gauge.whole(&counted, &comparison.runs)?;
        if gauge.is_wall_clock() {
            for series in ignored
                .into_iter()
                .filter(|it| it.role != Role::OutsideWork)
            {
                whole.leave_out(&gauge.exclusive().totals(series, &comparison.runs)?);
            }
        }
        Ok(whole)
    }

    pub fn measure(&self, basis: Basis, values: &[f64], whole: &Whole) -> Measure {
        let whole = median(whole.reference(basis)[self.reference_runs()].to_vec());
        Measure {
            basis,
            values: (self.comparison.sides.clone()).map(|side| values[side].to_vec()),
            whole,
            floor_of: whole,
            is_paired: self.comparison.is_paired,
        }
    }

    /// The baseline's, if there is one.
    fn reference_runs(&self) -> Range<usize> {
        let [baseline, candidate] = self.comparison.sides.clone();
        if baseline.is_empty() {
            candidate
        } else {
            baseline
        }
    }

    /// A part under the usual limits.
    pub fn row(&self, kind: Kind, gauge: &Gauge, part: Part, whole: &Whole) -> Row<'a> {
        let (series, sides) = (&part.series, &self.comparison.sides);
        // The slowest rank of a wait holds nobody up, and folding has added the maxima of parts.
        let size = |it: &Series| typical(gauge, it, sides).into_iter().fold(0.0, f64::max);
        let has_worst_rank = self.comparison.runs.iter().any(|it| it.run.ranks > 1)
            && !matches!(gauge, Gauge::Bytes)
            && (series.role != Role::MayWait || gauge.metric().is_none())
            && part.folded.iter().map(size).sum::<f64>() <= 0.01 * size(series);
        let bases = Basis::of_calls().chain(has_worst_rank.then_some(Basis::SlowestRank));
        let measure = |basis| Some(self.measure(basis, &gauge.values(series, basis)?, whole));
        let mut measures = Vec::from_iter(bases.filter_map(measure));
        // On a busy machine the run is mostly waiting, which must not raise the floor for all code.
        if series.role == Role::Works && measures.iter().any(|it| it.basis < Basis::AllCalls) {
            let (basis, undisturbed) = whole.undisturbed(self.reference_runs());
            let size = |it: &Measure| median(it.values.concat());
            let own = measures
                .iter()
                .find(|it| it.basis == basis)
                .map_or(0.0, size);
            for measure in &mut measures {
                // On a narrower basis the floor is the same share of the part.
                measure.floor_of = undisturbed * (size(measure) / own).min(1.0);
            }
        }
        Row {
            name: series.name.clone(),
            kind,
            gate: None,
            gauge: gauge.clone(),
            limit: self.usual_limit(),
            measures,
            obstacle: None,
            part: Some(part),
        }
    }

    pub fn usual_limit(&self) -> Limit {
        Limit::Growth {
            tolerance: self.rules.tolerance.map(|it| it.0),
            floor: self.rules.floor(),
        }
    }
}
