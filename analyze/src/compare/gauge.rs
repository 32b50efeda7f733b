//! Turns a series into one number for each run.
//!
//! On a shared machine a few calls lose the core for milliseconds, and swamp a timer's total. Its
//! fastest calls are untouched, so they show a change in the code that the total hides.

use std::ops::Range;

use anyhow::{Context, Result};
use rankprof_profile::kind::is_wall_clock;
use rankprof_profile::{CallDetail, Histogram};

use super::significance::{median, scatter};
use super::{Amount, Metric, Reading, Role, Sample, Series};
use crate::output::Unit;

/// The fractions of the calls that are looked at apart.
pub const FASTEST: [f64; 4] = [0.1, 0.5, 0.9, 0.98];
/// How far a bucket's time may be from that of a call in it.
const BUCKET_ERROR: f64 = 0.04;
/// Single calls are timed with their callees, so they stand only for a timer that has few.
const LEAST_OWN_SHARE: f64 = 0.9;
/// The fastest of fewer calls are not free of noise.
const LEAST_CALLS: f64 = 10.0;
/// Runs that scatter by less than this count as undisturbed.
const STEADY: f64 = 0.1;

/// For each of [`FASTEST`], the mean time of these calls over the mean of all.
pub(super) fn fastest_calls(detail: &CallDetail) -> Option<[f64; FASTEST.len()]> {
    let count = detail.histogram.count() as f64;
    let of = |fraction: f64| {
        let wanted = (fraction * count).max(1.0);
        let (mut left, mut fast, mut slow) = (wanted, 0.0, 0.0);
        for (bucket, calls) in detail.histogram.buckets() {
            let time = Histogram::time_of(bucket).max(detail.min).min(detail.max);
            let taken = left.min(calls as f64);
            left -= taken;
            fast += taken * time;
            slow += (calls as f64 - taken) * time;
        }
        // The sum is exact, and so corrects the buckets' rounding where the other calls are few.
        let [least, most] = [1.0, -1.0].map(|way| detail.sum - slow * (1.0 + way * BUCKET_ERROR));
        fast.max(least).min(most) / wanted / detail.mean()
    };
    Some(FASTEST.map(of)).filter(|ratios| ratios.iter().all(|it| it.is_finite() && *it >= 0.0))
}

/// The part of a timer that a number stands for, from the least noisy to the most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Basis {
    /// The mean rank's value, were all calls like the fastest: a position in [`FASTEST`].
    Fastest(usize),
    /// The mean rank's value.
    AllCalls,
    /// The largest value of a rank.
    SlowestRank,
}

impl Basis {
    /// Those of the mean rank.
    pub fn of_calls() -> impl Iterator<Item = Self> {
        (0..FASTEST.len())
            .map(Self::Fastest)
            .chain([Self::AllCalls])
    }

    /// The widest whose values scatter by no more than the fraction `enough`, or else the quietest.
    pub fn steadiest(
        enough: f64,
        values: impl Fn(Self) -> Option<Vec<f64>>,
    ) -> Option<(Self, Vec<f64>)> {
        let all = Vec::from_iter(Self::of_calls().filter_map(|it| Some((it, values(it)?))));
        let noise =
            |(_, values): &(Self, Vec<f64>)| (scatter(values) / median(values.clone())).max(enough);
        all.into_iter()
            .rev()
            .min_by(|a, b| noise(a).total_cmp(&noise(b)))
    }

    pub fn label(self) -> String {
        match self {
            Self::Fastest(at) => format!("fastest {:.0}%", 100.0 * FASTEST[at]),
            Self::AllCalls => "all calls".to_owned(),
            Self::SlowestRank => "worst rank".to_owned(),
        }
    }
}

/// What is read from a timer.
#[derive(Clone, Debug)]
pub enum Gauge {
    Exclusive(Metric),
    Inclusive(Metric),
    Calls,
    Bytes,
}

impl Gauge {
    /// `calls`, `bytes`, or a metric of the runs, which is wall-clock time unless named.
    pub fn named(runs: &[&Sample], name: Option<&str>, is_inclusive: bool) -> Result<Self> {
        Ok(match name.map(str::to_lowercase).as_deref() {
            Some("calls") => Self::Calls,
            Some("bytes") => Self::Bytes,
            _ if is_inclusive => Self::Inclusive(Metric::common(runs, name)?),
            _ => Self::Exclusive(Metric::common(runs, name)?),
        })
    }

    pub fn metric(&self) -> Option<&Metric> {
        match self {
            Self::Exclusive(metric) | Self::Inclusive(metric) => Some(metric),
            Self::Calls | Self::Bytes => None,
        }
    }

    /// The same without callees.
    pub fn exclusive(&self) -> Self {
        (self.metric().cloned()).map_or_else(|| self.clone(), Self::Exclusive)
    }

    pub fn name(&self) -> String {
        match self {
            Self::Exclusive(metric) => metric.name.clone(),
            Self::Inclusive(metric) => format!("inclusive {}", metric.name),
            Self::Calls => "calls".to_owned(),
            Self::Bytes => "bytes".to_owned(),
        }
    }

    pub fn unit(&self) -> Unit {
        match self {
            Self::Exclusive(metric) | Self::Inclusive(metric) => metric.unit(),
            Self::Calls => Unit::Count,
            Self::Bytes => Unit::Bytes,
        }
    }

    pub fn is_wall_clock(&self) -> bool {
        self.metric().is_some_and(|it| is_wall_clock(&it.name))
    }

    /// 0 if the timer never ran in this run, and `None` if the value is unavailable.
    pub fn amount(&self, series: &Series, run: usize) -> Option<Amount> {
        let Some(reading) = &series.readings[run] else {
            return Some(Amount::default());
        };
        match self {
            Self::Exclusive(metric) => reading.exclusive[metric.position(run)],
            Self::Inclusive(metric) => reading.inclusive[metric.position(run)],
            Self::Calls => reading.calls,
            Self::Bytes => Some(Amount::even(reading.bytes.unwrap_or(0.0))),
        }
    }

    /// One for each run. `None` if the runs do not have that.
    pub fn values(&self, series: &Series, basis: Basis) -> Option<Vec<f64>> {
        if matches!(basis, Basis::Fastest(_)) && !self.is_shown_by_single_calls(series) {
            return None;
        }
        let value = |(run, reading): (usize, &Option<Reading>)| {
            let amount = self.amount(series, run)?;
            Some(match (basis, reading) {
                (Basis::Fastest(at), Some(reading)) => amount.mean * reading.fastest?[at],
                (Basis::SlowestRank, _) => amount.max,
                _ => amount.mean,
            })
        };
        series.readings.iter().enumerate().map(value).collect()
    }

    /// The mean rank's values, or an error that names a run without one.
    pub fn totals(&self, series: &Series, runs: &[&Sample]) -> Result<Vec<f64>> {
        let total = |(at, run): (usize, &&Sample)| {
            let amount = self.amount(series, at).with_context(|| {
                let (input, metric) = (run.input.display(), self.name());
                format!("{input}: {metric} is unavailable for {}", series.name)
            });
            Ok(amount?.mean)
        };
        runs.iter().enumerate().map(total).collect()
    }

    fn is_shown_by_single_calls(&self, series: &Series) -> bool {
        let Self::Exclusive(metric) = self else {
            return self.is_wall_clock();
        };
        let has_busy_callees = |&run: &usize| {
            let all = Self::Inclusive(metric.clone()).amount(series, run);
            (all.zip(self.amount(series, run)))
                .is_none_or(|(all, own)| own.mean < LEAST_OWN_SHARE * all.mean)
        };
        let runs = series.readings.len();
        self.is_wall_clock() && 4 * (0..runs).filter(has_busy_callees).count() <= runs
    }

    /// The run between `MPI_Init` and `MPI_Finalize`, from `parts` that cover it once. Ranks spin
    /// while they wait, so for a counter those parts are left out.
    pub fn whole(&self, parts: &[&Series], runs: &[&Sample]) -> Result<Whole> {
        let is_counter = self.metric().is_some() && !self.is_wall_clock();
        let counts = |it: &&&Series| match it.role {
            Role::Works => true,
            Role::MayWait => !is_counter,
            Role::OutsideWork => false,
        };
        let gauge = self.exclusive();
        let add = |sums: &mut [f64], values: &[f64]| {
            (sums.iter_mut().zip(values)).for_each(|(sum, value)| *sum += value);
        };
        let (mut all, mut covered) = (vec![0.0; runs.len()], vec![0.0; runs.len()]);
        let mut fastest = FASTEST.map(|_| all.clone());
        for part in parts.iter().filter(counts) {
            let totals = gauge.totals(part, runs)?;
            add(&mut all, &totals);
            if Self::Calls.values(part, Basis::AllCalls).map(median) >= Some(LEAST_CALLS) {
                let of_part = |at| gauge.values(part, Basis::Fastest(at));
                let values: Option<Vec<_>> = (0..FASTEST.len()).map(of_part).collect();
                for (sums, values) in fastest.iter_mut().zip(values.iter().flatten()) {
                    add(sums, values);
                }
                values.inspect(|_| add(&mut covered, &totals));
            }
        }
        // The parts that have single calls stand for the rest, if they are most of the run.
        let coverage = median(covered.iter().zip(&all).map(|(part, all)| part / all));
        let work = |run: &&Sample| Some(run.run.phases.work?.max);
        let work: Option<Vec<_>> = runs.iter().map(work).collect();
        Ok(Whole {
            fastest: (coverage >= 0.5)
                .then(|| fastest.map(|sums| sums.iter().map(|sum| sum / coverage).collect())),
            all: work.filter(|_| self.is_wall_clock()).unwrap_or(all),
        })
    }
}

/// The values of the whole run.
pub struct Whole {
    fastest: Option<[Vec<f64>; FASTEST.len()]>,
    all: Vec<f64>,
}

impl Whole {
    /// One for each run, if the whole run has values of its own on this basis.
    pub fn values(&self, basis: Basis) -> Option<&[f64]> {
        match basis {
            Basis::Fastest(at) => Some(&self.fastest.as_ref()?[at]),
            Basis::AllCalls => Some(&self.all),
            Basis::SlowestRank => None,
        }
    }

    /// What these runs take without the noise that differs between them, and on which basis.
    pub fn undisturbed(&self, runs: Range<usize>) -> (Basis, f64) {
        let values = |basis| Some(self.values(basis)?[runs.clone()].to_vec());
        let (basis, values) =
            Basis::steadiest(STEADY, values).unwrap_or((Basis::AllCalls, Vec::new()));
        (basis, median(values))
    }

    /// Takes out a part that was not among those it was made from, but is in the run's time.
    pub fn leave_out(&mut self, totals: &[f64]) {
        (self.all.iter_mut().zip(totals)).for_each(|(all, part)| *all = (*all - part).max(0.0));
    }

    /// What a part's values on this basis are a share of.
    pub fn reference(&self, basis: Basis) -> &[f64] {
        self.values(basis).unwrap_or(&self.all)
    }
}

/// Takes the time before `MPI_Init` out of its callers, in proportion to their own times.
pub fn drop_time_outside_work(series: &mut [Series], runs: &[&Sample]) {
    for (at, run) in runs.iter().enumerate() {
        let phases = &run.run.phases;
        let Some((clock, outside)) = phases.clock.zip(phases.before_and_after) else {
            continue;
        };
        let callers = series.iter_mut().filter(|it| it.encloses_start);
        let own = callers.filter_map(|it| it.readings[at].as_mut()?.exclusive[clock].as_mut());
        let own = Vec::from_iter(own);
        let sum: f64 = own.iter().map(|it| it.mean).sum();
        let left = (1.0 - outside.mean() / sum).max(0.0);
        for amount in own {
            (amount.mean, amount.max) = (left * amount.mean, left * amount.max);
        }
    }
}
