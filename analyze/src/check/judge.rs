//! Decides for each row whether it has grown too much, has not, or needs more runs.

use super::rows::{Kind, Limit, MAJOR_SHARE, Measure, Row};
use crate::compare::estimate::Estimate;
use crate::compare::gauge::Basis;
use crate::compare::significance::{mann_whitney, median};
use crate::output::Unit;

/// Fewer runs say too little about their noise.
pub const LEAST_RUNS: usize = 3;
pub const MOST_RUNS: usize = 1000;
/// The accepted chance that a row passes although it has grown by twice what it may.
pub const MISSES: f64 = 0.05;
/// Growth that noise would show this seldom, in any row, stops a pass.
const SUSPICIOUS: f64 = 0.05;
/// Runs that agree better than this in time owe that to chance, or to the histogram's buckets.
const LEAST_NOISE: f64 = 0.01;
/// Ten runs a side can judge a measure whose runs scatter by this much of what it may grow.
const WORKABLE_NOISE: f64 = 0.6;
/// Pairs have half the degrees of freedom, so their error must be this much smaller.
const PAIRING_PAYS: f64 = 0.75;
/// Equal counts may differ by this much once they are averaged.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Regression,
    /// More runs would not help.
    Missing,
    Inconclusive,
    /// It grew because a row that is blamed did.
    Effect,
    /// It waits longer, for ranks that compute longer or in place of another wait.
    Waiting,
    Improved,
    Pass,
    /// It shows no sign of growth, and is too small or noisy to have to prove that.
    Watched,
}

impl Status {
    pub fn label(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The chances of error that one look at the runs may spend.
#[derive(Clone, Copy)]
pub struct Levels {
    pub false_alarms: f64,
    pub misses: f64,
}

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
    is_separate: bool,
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
        let least_error = |mean: Estimate, values: &[f64]| match row.gauge.unit() {
            Unit::Time if mean.is_estimated() => {
                LEAST_NOISE * mean.value / (values.len() as f64).sqrt()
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

    fn is_workable(&self, runs: usize) -> bool {
        let scatter = self.growth.error() * (runs.min(10) as f64 / 2.0).sqrt();
        scatter <= WORKABLE_NOISE * self.allowed
    }

    /// Its part of its row's chance of a false alarm, before that is scaled to add up.
    fn weight(&self) -> f64 {
        if self.basis == Basis::Fastest(0) {
            5.0
        } else {
            1.0
        }
    }
}

impl Row<'_> {
    /// The runs of the side that has fewer.
    pub fn runs(&self) -> usize {
        let [a, b] = &self.measures[0].values;
        match self.limit {
            Limit::Growth { .. } => a.len().min(b.len()),
            Limit::Budget(_) => b.len(),
        }
    }

    /// Its part of the chance of a false alarm, before that is scaled to add up.
    fn weight(&self) -> f64 {
        match self.kind {
            Kind::Gate => 0.25,
            Kind::Whole => 0.1,
            // Waiting swells with the machine's load.
            _ if self.may_wait() => self.share().clamp(0.01, MAJOR_SHARE),
            Kind::Hot | Kind::Sum => self.share().clamp(0.01, 0.25),
        }
    }

    /// What its growth must be shown to stay below, if anything.
    fn bound(&self, shift: &Shift) -> Option<f64> {
        let is_chosen = matches!(self.kind, Kind::Gate | Kind::Whole);
        match self.limit {
            Limit::Budget(_) => Some(shift.allowed),
            _ if is_chosen => Some(2.0 * shift.allowed),
            _ if self.share() < MAJOR_SHARE => None,
            _ if self.may_wait() => Some(2.0 * shift.allowed.max(self.tolerance() * shift.whole)),
            _ => Some(2.0 * shift.allowed),
        }
    }
}

pub struct Judgement {
    pub status: Status,
    /// One for each measure.
    pub shifts: Vec<Shift>,
    /// The one that decided.
    pub shift: Shift,
    /// Its p-value, corrected for all tests, if it was tested.
    pub p: Option<f64>,
    /// What its growth exceeds only with the chance of a miss.
    pub at_most: Option<f64>,
    /// For each side, in all. `None` also if that is over [`MOST_RUNS`].
    pub runs_needed: Option<usize>,
}

/// Bonferroni's correction with weights, so that small paths cost the large ones little power.
pub fn judge(rows: &[Row], levels: Levels) -> Vec<Judgement> {
    let all: f64 = rows.iter().map(Row::weight).sum();
    let judge = |row: &Row| judge_row(row, row.weight() / all, levels);
    rows.iter().map(judge).collect()
}

fn judge_row(row: &Row, weight: f64, levels: Levels) -> Judgement {
    let runs = row.runs();
    let has_statistics = runs >= LEAST_RUNS;
    let is_used = |it: &&Measure| has_statistics || it.basis >= Basis::AllCalls;
    let shifts = Vec::from_iter(
        row.measures
            .iter()
            .filter(is_used)
            .map(|it| Shift::of(row, it)),
    );
    let weights: f64 = shifts.iter().map(Shift::weight).sum();
    let tests = |shift: &Shift| weights / shift.weight() / weight;
    let corrected = |shift: &Shift| (shift.p * tests(shift)).min(1.0);

    // A pass rests on as many of the calls as the noise allows.
    let of_calls = || shifts.iter().filter(|it| it.basis <= Basis::AllCalls);
    let noise = |it: &&Shift| it.growth.error() / it.allowed;
    let deciding = *(of_calls().rfind(|it| it.is_workable(runs)))
        .or_else(|| of_calls().min_by(|a, b| noise(a).total_cmp(&noise(b))))
        .unwrap_or(&shifts[0]);
    // The fastest calls cannot speak for a larger set that is known to be within the limit.
    let is_cleared = deciding.growth.upper_bound(MISSES) <= deciding.allowed;
    let counts = |it: &&Shift| it.is_too_large() && (it.basis >= deciding.basis || !is_cleared);
    let too_large = || shifts.iter().filter(counts);
    let is_failing = |it: &&Shift| corrected(it) <= levels.false_alarms;
    let is_suspicious =
        |it: &&Shift| corrected(it) <= SUSPICIOUS || it.is_separate || it.is_workable(runs);
    let is_bounded = |growth: Estimate, bound| growth.upper_bound(levels.misses) <= bound;
    let is_within = |bound| !deciding.is_too_large() && is_bounded(deciding.growth, bound);

    let lacks_tolerance = matches!(
        row.limit,
        Limit::Growth {
            tolerance: None,
            ..
        }
    );
    let (status, shift) = if row.obstacle.is_some() {
        (Status::Missing, deciding)
    } else if !has_statistics && lacks_tolerance {
        (Status::Inconclusive, deciding)
    } else if let Some(widest) = too_large()
        .filter(is_failing)
        .min_by_key(|it| preference(it))
    {
        (Status::Regression, *widest)
    } else if let Some(doubtful) = too_large()
        .filter(is_suspicious)
        .min_by(|a, b| a.p.total_cmp(&b.p))
    {
        (Status::Inconclusive, *doubtful)
    } else if row.bound(&deciding).is_some_and(|bound| !is_within(bound))
        && !is_quiet_wait(row, &deciding, levels)
    {
        (Status::Inconclusive, deciding)
    } else if matches!(row.limit, Limit::Growth { .. })
        && is_bounded(deciding.growth, -deciding.allowed)
    {
        (Status::Improved, deciding)
    } else if is_within(2.0 * deciding.allowed) {
        (Status::Pass, deciding)
    } else {
        (Status::Watched, deciding)
    };

    let is_settled_by = |&more: &usize| {
        let growth = shift.growth.with_runs_times(more as f64 / runs as f64);
        match shift.is_too_large() {
            true => 2.0 * growth.tails().larger * tests(&shift) <= levels.false_alarms,
            false => row
                .bound(&shift)
                .is_none_or(|bound| is_bounded(growth, bound)),
        }
    };
    let mut counts = std::iter::successors(Some(runs + 1), |it| Some(it + it.div_ceil(10)));
    let runs_needed = match status {
        Status::Inconclusive if has_statistics => {
            (counts.by_ref().take_while(|&it| it <= MOST_RUNS)).find(is_settled_by)
        }
        Status::Inconclusive => Some(LEAST_RUNS),
        _ => None,
    };
    let is_tested = has_statistics && status != Status::Missing;
    Judgement {
        status,
        shift,
        p: (is_tested && shift.is_too_large()).then(|| corrected(&shift)),
        at_most: is_tested.then(|| shift.growth.upper_bound(levels.misses)),
        runs_needed,
        shifts,
    }
}

/// A hot wait scatters by more than it may grow, so only its bound against the whole run counts.
fn is_quiet_wait(row: &Row, shift: &Shift, levels: Levels) -> bool {
    let at_most = shift.growth.upper_bound(levels.misses);
    row.may_wait() && row.kind != Kind::Gate && row.bound(shift).is_some_and(|it| at_most <= it)
}

/// All calls say most, then as many as possible of the fastest, then the slowest rank.
fn preference(shift: &Shift) -> usize {
    match shift.basis {
        Basis::AllCalls => 0,
        Basis::Fastest(at) => 10 - at,
        Basis::SlowestRank => 11,
    }
}
