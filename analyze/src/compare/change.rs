//! How one timer, call path or phase changed.

use std::cmp::Ordering;
use std::ops::Range;

use rankprof_profile::statistics::{Phases, Spread};

use super::significance::{median, steady_shift};
use super::{Amount, Metric, Role, Sample, Series};

/// The positions of A's runs and of B's.
pub type Sides = [Range<usize>; 2];

pub const WHOLE_RUN: &str = "whole run";
pub const OUTSIDE_MPI: &str = "outside MPI";
pub const BEFORE_AND_AFTER: &str = "before and after";

/// What of an amount is compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Mean,
    Max,
    Imbalance,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Mean, Self::Max, Self::Imbalance];

    fn of(self, amount: &Amount) -> f64 {
        match self {
            Self::Mean => amount.mean,
            Self::Max => amount.max,
            Self::Imbalance => amount.imbalance(),
        }
    }
}

#[derive(Default)]
pub struct Change {
    pub name: String,
    /// `None` for a phase.
    pub role: Option<Role>,
    /// For each side, one for each run. Empty if any run's is unavailable.
    amounts: [Vec<Amount>; 2],
    /// Whether any run of the side ran it.
    pub is_present: [bool; 2],
    /// Whether any run of the side stopped measuring it.
    pub is_throttled: [bool; 2],
    /// A rank's calls and bytes, as the median over the side's runs.
    pub calls: [Option<f64>; 2],
    pub bytes: [Option<f64>; 2],
    /// The size by which it is ranked.
    pub impact: f64,
    /// The fraction of it that other timers' imbalance explains.
    pub waiting: f64,
    /// Whether it was running when MPI started.
    pub encloses_start: bool,
    /// The fraction of it that the time before start-up and after shutdown explains.
    pub before_and_after: f64,
    /// The chance that noise alone would show as much, if it was tested.
    pub p: Option<f64>,
}

impl Change {
    /// A's values are multiplied by `factor`, to give what B should take at another size.
    pub fn of(series: &Series, metric: &Metric, sides: &Sides, factor: f64) -> Self {
        let readings = |side: usize| series.readings[sides[side].clone()].iter().flatten();
        let typical = |value: &dyn Fn(usize) -> Option<f64>| {
            let of_side = |runs: Range<usize>| runs.map(value).collect::<Option<Vec<_>>>();
            sides.clone().map(|runs| of_side(runs).map(median))
        };
        let mut change = Self {
            name: series.name.clone(),
            role: Some(series.role),
            encloses_start: series.encloses_start,
            amounts: amounts(sides, factor, |run| series.exclusive(run, metric)),
            is_present: [0, 1].map(|side| readings(side).next().is_some()),
            is_throttled: [0, 1].map(|side| readings(side).any(|it| it.is_throttled)),
            calls: typical(&|run| Some(series.calls(run)?.mean)),
            bytes: typical(&|run| series.readings[run].as_ref()?.bytes),
            ..Self::default()
        };
        change.impact = match series.role {
            // The slowest rank of such a call is the one that waited longest, and held nobody up.
            Role::MayWait => {
                let callers = series.readings.iter().flatten().map(|it| it.share_of_ranks);
                change.steady(Measure::Mean).abs() / median(callers)
            }
            _ => change.steady(change.largest_measure()).abs(),
        };
        change
    }

    /// The whole run, and for wall-clock time its parts. Empty if the metric is unavailable.
    pub fn of_phases(runs: &[&Sample], metric: &Metric, sides: &Sides, factor: f64) -> Vec<Self> {
        let phase = |name: &str, part: &dyn Fn(&Phases, usize) -> Option<Spread>| Self {
            name: name.to_owned(),
            amounts: amounts(sides, factor, |at| {
                part(&runs[at].run.phases, metric.position(at)).map(Amount::of)
            }),
            is_present: [true; 2],
            ..Self::default()
        };
        let has_phases = runs.iter().all(|it| it.run.phases.work.is_some());
        let mut phases = match has_phases && runs[0].run.phases.clock == Some(metric.position(0)) {
            false => vec![phase(WHOLE_RUN, &|it, metric| *it.whole.get(metric)?)],
            true => vec![
                phase("work", &|it, _| it.work),
                phase(OUTSIDE_MPI, &|it, _| it.outside_mpi),
                phase("in MPI", &|it, _| it.in_mpi),
                phase("start-up", &|it, _| it.startup),
                phase("shutdown", &|it, _| it.shutdown),
                phase(BEFORE_AND_AFTER, &|it, _| it.before_and_after),
            ],
        };
        phases.retain(Self::is_available);
        phases
    }

    pub fn is_available(&self) -> bool {
        !self.amounts[0].is_empty()
    }

    /// For each side, one value for each run.
    pub fn values(&self, measure: Measure) -> [Vec<f64>; 2] {
        let of_side = |side: &Vec<Amount>| side.iter().map(|it| measure.of(it)).collect();
        self.amounts.each_ref().map(of_side)
    }

    /// For each side, the median over its runs. NaN if unavailable.
    pub fn typical(&self, measure: Measure) -> [f64; 2] {
        self.values(measure).map(median)
    }

    pub fn shift(&self, measure: Measure) -> f64 {
        let [a, b] = self.typical(measure);
        b - a
    }

    fn steady(&self, measure: Measure) -> f64 {
        let [a, b] = self.values(measure);
        steady_shift(&a, &b)
    }

    /// The measure that changed most.
    pub fn largest_measure(&self) -> Measure {
        let size = |measure| (self.steady(measure).abs(), self.shift(measure).abs());
        let larger = |best, next| if size(next) > size(best) { next } else { best };
        Measure::ALL.into_iter().fold(Measure::Mean, larger)
    }

    /// What its slowest rank takes on the slower side.
    pub fn size(&self) -> f64 {
        let [a, b] = self.typical(Measure::Max);
        a.max(b)
    }

    /// The rank that was slowest in most of a side's runs.
    pub fn worst(&self, side: usize) -> Option<u32> {
        let ranks = || self.amounts[side].iter().filter_map(|amount| amount.worst);
        ranks().max_by_key(|&rank| ranks().filter(|&other| other == rank).count())
    }

    /// Whether its slowest rank holds the others up, and has not just waited for them.
    pub fn can_be_imbalanced(&self) -> bool {
        self.role == Some(Role::Works) || (self.role.is_none() && self.name == OUTSIDE_MPI)
    }

    /// A call that only one side makes is news, whatever it waits for.
    pub fn is_waiting(&self) -> bool {
        self.waiting > 0.5 && self.is_present == [true; 2]
    }

    pub fn is_outside_work(&self) -> bool {
        self.role == Some(Role::OutsideWork)
    }

    /// Whether anything that was measured differs.
    pub fn differs(&self) -> bool {
        let has_moved = Measure::ALL.iter().any(|&it| self.shift(it).abs() > 0.0);
        has_moved || self.calls[0] != self.calls[1] || self.is_present[0] != self.is_present[1]
    }

    /// Causes, then waiting, then start-up and shutdown, each with the largest first.
    pub fn by_importance(&self, other: &Self) -> Ordering {
        let class = |it: &Self| (!it.is_available(), it.is_outside_work(), it.is_waiting());
        let size = |it: &Self| it.shift(it.largest_measure()).abs();
        (class(self).cmp(&class(other)))
            .then(other.impact.total_cmp(&self.impact))
            .then_with(|| size(other).total_cmp(&size(self)))
    }
}

fn amounts(
    sides: &Sides,
    factor: f64,
    of_run: impl Fn(usize) -> Option<Amount>,
) -> [Vec<Amount>; 2] {
    let scaled = |it: Amount| Amount {
        mean: factor * it.mean,
        max: factor * it.max,
        ..it
    };
    match sides
        .clone()
        .map(|runs| runs.map(&of_run).collect::<Option<Vec<_>>>())
    {
        [Some(a), Some(b)] => [a.into_iter().map(scaled).collect(), b],
        _ => Default::default(),
    }
}
