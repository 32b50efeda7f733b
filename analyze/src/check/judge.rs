//! Decides for each row whether it has grown too much, has not, or needs more runs.

use super::rows::{Kind, Limit, MAJOR_SHARE, Measure, Row};
use super::shift::{LEAST_RUNS, Shift};
use crate::compare::estimate::Estimate;
use crate::compare::gauge::Basis;

pub const MOST_RUNS: usize = 1000;
/// The accepted chance that a row passes although it has grown by twice what it may.
pub const MISSES: f64 = 0.05;
/// Growth that noise would show this seldom, in any row, stops a pass.
const SUSPICIOUS: f64 = 0.05;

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
    /// Whether too few runs are inconclusive even against a stated tolerance.
    pub needs_statistics: bool,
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
    let shifts = Vec::from_iter(rows.iter().map(shifts_of));
    let weight = |(row, shifts): (&Row, &Vec<Shift>)| {
        row.weight() * shifts.iter().map(Shift::weight).sum::<f64>()
    };
    let all: f64 = rows.iter().zip(&shifts).map(weight).sum();
    let judge = |(row, shifts): (&Row, _)| judge_row(row, shifts, row.weight() / all, levels);
    rows.iter().zip(shifts).map(judge).collect()
}

/// Without statistics, only the totals are compared.
fn shifts_of(row: &Row) -> Vec<Shift> {
    let is_used = |it: &&Measure| row.runs() >= LEAST_RUNS || it.basis >= Basis::AllCalls;
    let used = row.measures.iter().filter(is_used);
    used.map(|it| Shift::of(row, it)).collect()
}

fn judge_row(row: &Row, shifts: Vec<Shift>, weight: f64, levels: Levels) -> Judgement {
    let runs = row.runs();
    let has_statistics = runs >= LEAST_RUNS;
    let tests = |shift: &Shift| 1.0 / (weight * shift.weight());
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
    } else if !has_statistics && (lacks_tolerance || levels.needs_statistics) {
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
