//! How much one measure of a row grew, and how sure that is.

use std::ops::Range;

use super::rows::{Limit, Measure, Row};
use crate::compare::estimate::Estimate;
use crate::compare::gauge::Basis;
use crate::compare::significance::{mann_whitney, median};
use crate::output::Unit;

/// Fewer runs say too little about their noise.
pub const LEAST_RUNS: usize = 3;
/// Runs that agree better than this in time owe that to chance, or to the histogram's buckets.
const LEAST_NOISE: f64 = 0.01;
/// Ten runs a side can judge a measure whose runs scatter by this much of what it may grow.
const WORKABLE_NOISE: f64 = 0.6;
/// Pairs have half the degrees of freedom, so their error must be this much smaller.
const PAIRING_PAYS: f64 = 0.75;
/// The standard errors, as parts of what a row may grow, at which a test decides the verdict.
const CONTESTED_ERRORS: Range<f64> = 0.17..1.0;
/// Equal counts may differ by this much once they are averaged.
const ROUNDING: f64 = 1e-12;

/// What one measure shows.
#[derive(Clone, Copy)]
pub struct Shift {
    pub basis: Basis,
    /// The baseline's value, or the budget.
    pub before: f64,
    pub growth: Estimate,
    pub allowed: f64,
    pub whole: f64,
    /// The chance that noise alone would show as much, or without statistics 0 or 1.
    pub p: f64,
    /// Whether every run of the candidate exceeds every run of the baseline.
    pub is_separate: bool,
}

impl Shift {
    pub fn of(row: &Row, measure: &Measure) -> Self {
        let [a, b] = &measure.values;
        let runs = row.runs();
        let estimate = |values: &[f64]| match runs < LEAST_RUNS {
            true => Estimate::exact(median(values.to_vec())),
            false => Estimate::trimmed_mean(values),
        };
        let (before, floor) = match row.limit {
            Limit::Growth { floor, .. } => (estimate(a), floor),
            Limit::Budget(budget) => (Estimate::exact(budget), 0.0),
        };
        let after = estimate(b);
        let is_tested = runs >= LEAST_RUNS && matches!(row.limit, Limit::Growth { .. });
        let of_lost_time = error_of_lost_time(row, measure);
        let least_error = |mean: Estimate, values: &[f64]| match row.gauge.unit() {
            Unit::Time if mean.is_estimated() => {
                (LEAST_NOISE * mean.value / (values.len() as f64).sqrt()).max(of_lost_time)
            }
            _ => 0.0,
        };
        let least_errors = [least_error(before, a), least_error(after, b)];
        let mut growth =
            after.no_surer_than(least_errors[1]) - before.no_surer_than(least_errors[0]);
        // Each test's p-value, and the part of the level that it has.
        let mut tests = vec![(growth.tails().larger, 1.0)];
        if is_tested && measure.is_paired {
            // The differences within rounds are free of slow changes in the machine's speed.
            let differences = Vec::from_iter(a.iter().zip(b).map(|(a, b)| b - a));
            let in_rounds =
                estimate(&differences).no_surer_than(least_errors[0].hypot(least_errors[1]));
            tests = vec![(tests[0].0, 0.5), (in_rounds.tails().larger, 0.5)];
            if in_rounds.error() < PAIRING_PAYS * growth.error() {
                growth = in_rounds;
            }
        }
        let allowed = (row.tolerance().max(ROUNDING) * before.value).max(floor * measure.floor_of);
        if is_tested && growth.value > allowed {
            // Ranks are the stronger where runs fall into clusters, and means where runs are few.
            tests.push((mann_whitney(a, b).larger, 1.0));
        }
        let parts: f64 = tests.iter().map(|(_, part)| part).sum();
        let p = (tests.iter().map(|(p, part)| p * parts / part)).fold(1.0, f64::min);
        Self {
            basis: measure.basis,
            before: before.value,
            growth,
            allowed,
            whole: measure.whole,
            p,
            is_separate: is_tested && b.iter().all(|b| a.iter().all(|a| b > a)),
        }
    }

    pub fn is_too_large(&self) -> bool {
        self.growth.value > self.allowed
    }

    pub fn is_workable(&self, runs: usize) -> bool {
        let scatter = self.growth.error() * (runs.min(10) as f64 / 2.0).sqrt();
        scatter <= WORKABLE_NOISE * self.allowed
    }

    /// Its claim on the chance of a false alarm. That decides little where the noise is far below
    /// the limit or far above it, so most goes to the measures in between.
    pub fn weight(&self) -> f64 {
        let is_in_balance = CONTESTED_ERRORS.contains(&(self.growth.error() / self.allowed));
        let is_quietest = self.basis <= Basis::Fastest(1);
        match (is_in_balance, is_quietest) {
            (true, true) => 2.0,
            (true, false) => 1.0,
            (false, _) => 0.1,
        }
    }
}

/// A call loses the core for whole time slices, so the totals that trimming keeps may agree by
/// chance. They are no surer than the time beyond the fastest calls, on its steadier side.
fn error_of_lost_time(row: &Row, measure: &Measure) -> f64 {
    let fastest = row.measures.iter().rfind(|it| it.basis < Basis::AllCalls);
    let is_total = measure.basis >= Basis::AllCalls && row.runs() >= LEAST_RUNS;
    let Some(fastest) = fastest.filter(|_| is_total) else {
        return 0.0;
    };
    let error = |(totals, fastest): (&Vec<f64>, &Vec<f64>)| {
        let lost = totals.iter().zip(fastest).map(|(all, fast)| all - fast);
        Estimate::mean(&Vec::from_iter(lost)).error()
    };
    let errors = measure.values.iter().zip(&fastest.values).map(error);
    errors.fold(f64::INFINITY, f64::min)
}
