//! The result of one look at the runs, as all outputs have it.

use anyhow::Result;
use serde::Serialize;

use super::blame::{Blame, blame};
use super::cautions::cautions;
use super::comparison::Comparison;
use super::judge::{Judgement, Levels, MOST_RUNS, Status, judge};
use super::rows::{Chooser, Kind, Limit, MAJOR_SHARE, Row, short_name, some_of};
use super::rules::Rules;
use super::shift::LEAST_RUNS;
use crate::compare::Sample;
use crate::compare::gauge::Basis;
use crate::output::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Regression,
    Inconclusive,
}

/// Its fields are those of the JSON report.
#[derive(Serialize)]
pub struct Outcome {
    rankprof_check: u32,
    pub verdict: Verdict,
    pub summary: String,
    pub baseline_runs: usize,
    pub candidate_runs: usize,
    /// Whether all rows had enough runs for a test.
    pub statistics: bool,
    pub false_alarms: f64,
    pub runs_needed: Option<usize>,
    pub warnings: Vec<String>,
    pub rows: Vec<Line>,
}

#[derive(Serialize)]
pub struct Line {
    pub timer: String,
    kind: &'static str,
    pub metric: String,
    #[serde(serialize_with = "as_label")]
    pub status: Status,
    pub basis: String,
    pub baseline: Option<f64>,
    pub budget: Option<f64>,
    pub candidate: f64,
    pub change: f64,
    pub at_most: Option<f64>,
    pub allowed: f64,
    pub p: Option<f64>,
    pub runs_needed: Option<usize>,
    pub blamed: Option<String>,
    causes: Vec<&'static str>,
    pub explanation: String,
    #[serde(skip)]
    pub unit: Unit,
    #[serde(skip)]
    share: f64,
}

fn as_label<S: serde::Serializer>(status: &Status, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&status.label())
}

impl Line {
    fn new(row: &Row, judgement: &Judgement, blame: Blame) -> Self {
        let (shift, is_budget) = (&judgement.shift, matches!(row.limit, Limit::Budget(_)));
        let mut line = Self {
            timer: row.name.clone(),
            kind: match row.kind {
                _ if is_budget => "budget",
                Kind::Hot => "hot",
                Kind::Sum => "sum",
                Kind::Gate => "gate",
                Kind::Whole => "whole",
            },
            metric: row.gauge.name(),
            status: judgement.status,
            basis: shift.basis.label(),
            baseline: (!is_budget).then_some(shift.before),
            budget: is_budget.then_some(shift.before),
            candidate: shift.before + shift.growth.value,
            change: shift.growth.value,
            at_most: judgement.at_most,
            allowed: if shift.allowed > 1e-9 * shift.before {
                shift.allowed
            } else {
                0.0
            },
            p: judgement.p,
            runs_needed: judgement.runs_needed,
            blamed: blame
                .culprit
                .filter(|_| judgement.status == Status::Regression),
            causes: blame.causes,
            explanation: String::new(),
            unit: row.gauge.unit(),
            share: row.share(),
        };
        line.explanation = match &row.obstacle {
            Some(obstacle) => obstacle.clone(),
            None => Vec::from_iter(line.figures(shift.basis).into_iter().chain(blame.sentences))
                .join(" "),
        };
        line
    }

    /// What a change is a percentage of.
    pub fn reference(&self) -> f64 {
        self.baseline.or(self.budget).unwrap_or_default()
    }

    fn relative(&self, change: f64) -> String {
        match self.reference() {
            0.0 => self.unit.signed(change),
            reference => Unit::Percent.signed(100.0 * change / reference),
        }
    }

    fn figures(&self, basis: Basis) -> Option<String> {
        let [before, after] = [self.reference(), self.candidate].map(|it| self.unit.format(it));
        let (metric, label) = (&self.metric, &self.basis);
        let on = match basis {
            Basis::Fastest(_) => format!(" at the pace of its {label} of calls"),
            Basis::AllCalls => String::new(),
            Basis::SlowestRank => " on the worst rank".to_owned(),
        };
        let figures = match self.budget {
            Some(_) => format!("{metric} is {after}{on}, against a budget of {before}"),
            None => {
                let [change, allowed] = [self.change, self.allowed].map(|it| self.relative(it));
                format!(
                    "{metric} went from {before} to {after}{on}: {change}, where {allowed} is allowed"
                )
            }
        };
        match (self.status, self.at_most) {
            (Status::Inconclusive, Some(_)) if self.change > self.allowed => {
                Some(format!("{figures}. That may be noise."))
            }
            (Status::Inconclusive, Some(at_most)) => Some(format!(
                "{figures}. Noise may hide {}.",
                self.relative(at_most)
            )),
            (Status::Regression | Status::Effect | Status::Waiting, _) => {
                Some(format!("{figures}."))
            }
            _ => None,
        }
    }

    /// The function alone, for a sentence.
    fn short_name(&self) -> String {
        let name = self.blamed.as_ref().unwrap_or(&self.timer);
        short_name(name)
    }
}

impl Outcome {
    pub fn of(
        baseline: &[Sample],
        candidate: &[Sample],
        rules: &Rules,
        levels: Levels,
    ) -> Result<Self> {
        let comparison = Comparison::new(baseline, candidate, rules)?;
        let mut chooser = Chooser {
            comparison: &comparison,
            rules,
            warnings: comparison.warnings(),
        };
        let rows = chooser.rows()?;
        let mut judgements = judge(&rows, levels);
        let blames = blame(&chooser, &rows, &mut judgements)?;
        let cautions = cautions(&chooser, &rows)?;
        let mut warnings = chooser.warnings;
        warnings.extend(cautions);
        if rows.iter().any(|row| row.gauge.metric().is_some()) {
            warnings.extend(comparison.not_interleaved());
        }
        warnings.extend(unproven_tails(&rows, &judgements));

        let all = rows.iter().zip(&judgements).zip(blames);
        let mut lines = Vec::from_iter(all.map(|((row, it), blame)| Line::new(row, it, blame)));
        let size = |it: &Line| match it.status {
            Status::Regression => it.share * it.change / it.candidate,
            _ => it.share,
        };
        lines.sort_by(|a, b| a.status.cmp(&b.status).then(size(b).total_cmp(&size(a))));
        let verdict = match lines[0].status {
            Status::Regression => Verdict::Regression,
            Status::Missing | Status::Inconclusive => Verdict::Inconclusive,
            _ => Verdict::Pass,
        };
        let unsure = lines.iter().filter(|it| it.status == Status::Inconclusive);
        let needs: Option<Vec<_>> = unsure.map(|it| it.runs_needed).collect();
        let mut outcome = Self {
            rankprof_check: 1,
            verdict,
            summary: String::new(),
            baseline_runs: baseline.len(),
            candidate_runs: candidate.len(),
            statistics: rows.iter().all(|row| row.runs() >= LEAST_RUNS),
            false_alarms: rules.false_alarms(),
            runs_needed: (needs.into_iter().flatten().max())
                .filter(|_| verdict == Verdict::Inconclusive),
            warnings,
            rows: lines,
        };
        outcome.summary = outcome.summarise(levels);
        Ok(outcome)
    }

    /// Whether more runs could change the verdict.
    pub fn is_open(&self) -> bool {
        self.verdict == Verdict::Inconclusive && self.with(Status::Inconclusive).next().is_some()
    }

    pub fn with(&self, status: Status) -> impl Iterator<Item = &Line> {
        self.rows.iter().filter(move |it| it.status == status)
    }

    fn summarise(&self, levels: Levels) -> String {
        let names = |status| some_of(self.with(status).map(Line::short_name));
        let runs = match self.runs_needed {
            Some(runs) => format!("about {runs}"),
            None => format!("over {MOST_RUNS}"),
        };
        match self.verdict {
            Verdict::Regression => format!("Regression in {}.", names(Status::Regression)),
            Verdict::Pass => "Pass: nothing that is gated has grown too much.".to_owned(),
            Verdict::Inconclusive if self.rows[0].status == Status::Missing => {
                format!("Inconclusive: {} cannot be judged.", names(Status::Missing))
            }
            Verdict::Inconclusive if levels.needs_statistics => {
                format!("Inconclusive: it needs at least {LEAST_RUNS} runs a side.")
            }
            Verdict::Inconclusive if !self.statistics => format!(
                "Inconclusive: it needs at least {LEAST_RUNS} runs a side, and 10 are better. \
                 With --tolerance, fewer are judged without statistics."
            ),
            Verdict::Inconclusive => {
                format!(
                    "Inconclusive: it needs {runs} runs a side to judge {}.",
                    names(Status::Inconclusive)
                )
            }
        }
    }
}

/// Says where a pass does not cover the slowest calls.
fn unproven_tails(rows: &[Row], judgements: &[Judgement]) -> Option<String> {
    let is_unproven = |(row, it): &(&Row, &Judgement)| {
        let matters = row.kind == Kind::Gate || (row.share() >= MAJOR_SHARE && !row.may_wait());
        matters && it.status == Status::Pass && it.shift.basis < Basis::AllCalls
    };
    let unproven = rows.iter().zip(judgements).filter(is_unproven);
    let names = some_of(unproven.map(|(row, _)| short_name(&row.name)));
    (!names.is_empty()).then(|| {
        format!(
            "The slowest calls of {names} are too noisy on this machine to rule out growth in them alone."
        )
    })
}
