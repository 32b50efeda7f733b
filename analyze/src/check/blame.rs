//! Tells causes from effects, and says what changed in each cause.

use anyhow::Result;
use rankprof_profile::activity::MpiCall;

use super::folding::{Part, growth, typical};
use super::judge::{Judgement, Status};
use super::rows::{Chooser, Kind, Limit, Row, short_name};
use super::shift::{LEAST_RUNS, Shift};
use crate::compare::change::{Change, Measure};
use crate::compare::estimate::Estimate;
use crate::compare::gauge::{Basis, Gauge};
use crate::compare::{Role, Series};
use crate::output::Unit;
use crate::verdict::words::list;

/// A change explains another only if noise would show it this seldom.
const CREDIBLE: f64 = 0.01;
/// A smaller share of the run explains nothing.
const LEAST_SHARE: f64 = 0.001;
/// A factor is named as a cause if it makes this much of the growth.
const NOTABLE: f64 = 0.3;

#[derive(Default)]
pub struct Blame {
    /// The timer or path that grew, where one stands out.
    pub culprit: Option<String>,
    /// Any of `new`, `calls`, `bytes`, `imbalance`, and `time per call` or `count per call`.
    pub causes: Vec<&'static str>,
    pub sentences: Vec<String>,
}

/// A part of the run that has credibly changed.
struct Mover<'a> {
    row: Row<'a>,
    shift: Shift,
    /// Its change, as a share of the run.
    share: f64,
    /// How much longer it makes other ranks wait, as a share of the run.
    delay: f64,
}

/// Lowers the status of the rows that are only effects, and explains those that are left.
pub fn blame(chooser: &Chooser, rows: &[Row], judgements: &mut [Judgement]) -> Result<Vec<Blame>> {
    let mut blames = Vec::from_iter(rows.iter().map(|_| Blame::default()));
    let is_in_doubt = |it: &Judgement| {
        matches!(it.status, Status::Regression | Status::Inconclusive) && it.shift.is_too_large()
    };
    let mut known: Option<(String, Vec<Mover>)> = None;
    for ((row, judgement), blame) in rows.iter().zip(&mut *judgements).zip(&mut blames) {
        if !is_in_doubt(judgement) || chooser.comparison.sides[0].is_empty() {
            continue;
        }
        let name = row.gauge.name();
        if known.as_ref().is_none_or(|(gauge, _)| *gauge != name) {
            known = Some((name, movers(chooser, &row.gauge)?));
        }
        let movers = known.as_ref().map_or(&[][..], |(_, movers)| movers);
        if let Some(excuse) = excuse(chooser, row, &judgement.shift, movers) {
            *blame = excuse;
            // A gate fails all the same, and too few runs stay too few.
            let is_judged = judgement.p.is_some() || judgement.status == Status::Regression;
            if row.kind != Kind::Gate && is_judged {
                (judgement.status, judgement.runs_needed) = (Status::Waiting, None);
            }
        } else if judgement.status == Status::Regression {
            *blame = explain(chooser, row, judgement, movers);
        }
    }
    hand_down(rows, judgements, &mut blames);
    demote_repeats(rows, judgements);
    Ok(blames)
}

fn movers<'a>(chooser: &Chooser<'a>, gauge: &Gauge) -> Result<Vec<Mover<'a>>> {
    let gauge = gauge.exclusive();
    let whole = chooser.whole(&gauge)?;
    let mover = |part: &Part| {
        let row = chooser.row(Kind::Hot, &gauge, part.clone(), &whole);
        if part.series.role == Role::OutsideWork || row.share() < LEAST_SHARE {
            return None;
        }
        let shifts = row.measures.iter().map(|it| Shift::of(&row, it));
        let is_credible = |it: &Shift| it.growth.tails().two_sided() <= CREDIBLE;
        let share = |it: &Shift| it.growth.value / it.whole;
        let largest = |a: &Shift, b: &Shift| share(a).abs().total_cmp(&share(b).abs());
        let shift = shifts.filter(is_credible).max_by(largest);
        let all = Shift::of(
            &row,
            row.measures.iter().find(|it| it.basis == Basis::AllCalls)?,
        );
        let uneven = imbalance(chooser, &gauge, &part.series).map_or(0.0, |(it, _)| it / all.whole);
        let share = shift.as_ref().map_or(0.0, share);
        (share != 0.0 || uneven > 0.0).then(|| Mover {
            row,
            shift: shift.unwrap_or(all),
            share,
            delay: share.max(uneven),
        })
    };
    // Folding has not added up counts.
    let timers = chooser.comparison.timers.iter();
    let mut movers = match gauge.metric() {
        Some(_) => Vec::from_iter(chooser.comparison.parts.iter().filter_map(mover)),
        None => Vec::from_iter(timers.filter_map(|it| mover(&Part::new(it.clone())))),
    };
    movers.sort_by(|a, b| b.delay.total_cmp(&a.delay));
    Ok(movers)
}

/// By how much the slowest rank is credibly further behind the mean, and which rank that is.
fn imbalance(chooser: &Chooser, gauge: &Gauge, series: &Series) -> Option<(f64, Option<u32>)> {
    let metric = gauge.metric().filter(|_| series.role == Role::Works)?;
    let change = Change::of(series, metric, &chooser.comparison.sides, 1.0);
    let [a, b] = change.values(Measure::Imbalance);
    let growth = match a.len().min(b.len()) < LEAST_RUNS {
        true => Estimate::exact(change.shift(Measure::Imbalance)),
        false => Estimate::trimmed_mean(&b) - Estimate::trimmed_mean(&a),
    };
    (growth.value > 0.0 && growth.tails().larger <= CREDIBLE)
        .then(|| (growth.value, change.worst(1)))
}

fn factor(chooser: &Chooser, gauge: &Gauge, series: &Series) -> f64 {
    let [before, after] = typical(gauge, series, &chooser.comparison.sides);
    if after == before { 1.0 } else { after / before }
}

/// Why a wait that has grown is not to blame, if it is not.
fn excuse(chooser: &Chooser, row: &Row, shift: &Shift, movers: &[Mover]) -> Option<Blame> {
    let series = &row.part.as_ref().filter(|_| row.may_wait())?.series;
    let share = shift.growth.value / shift.whole;
    let shorter = (movers.iter()).filter(|it| it.row.may_wait() && it.share < 0.0);
    if -shorter.clone().map(|it| it.share).sum::<f64>() >= 0.5 * share && row.kind != Kind::Gate {
        let from = shorter.min_by(|a, b| a.share.total_cmp(&b.share))?;
        return Some(Blame {
            sentences: vec![format!(
                "The wait has moved here from {}.",
                short_name(&from.row.name)
            )],
            ..Blame::default()
        });
    }
    // A poll is repeated for as long as it waits.
    let has_more = |gauge| factor(chooser, &gauge, series) > 1.0 + row.tolerance().max(0.01);
    if has_more(Gauge::Bytes)
        || (has_more(Gauge::Calls) && !MpiCall::named(series.function_name()).polls())
    {
        return None;
    }
    let mut working = movers
        .iter()
        .filter(|it| !it.row.may_wait() && it.delay > 0.0);
    let delay: f64 = working.clone().map(|it| it.delay).sum();
    let cause = working.next().filter(|_| delay >= 0.5 * share)?;
    let mut blame = causes(chooser, &cause.row, &cause.shift, &[]);
    let (name, what) = (
        short_name(&cause.row.name),
        list(blame.causes.iter().map(|it| it.to_string())),
    );
    blame.sentences = vec![format!("It waits for {name}, which grew in {what}.")];
    Some(blame)
}

/// A row of several parts is blamed on those among them that grew most.
fn explain(chooser: &Chooser, row: &Row, judgement: &Judgement, movers: &[Mover]) -> Blame {
    let is_one_timer = row
        .part
        .as_ref()
        .is_some_and(|it| it.series.name == row.name);
    let is_growth = matches!(row.limit, Limit::Growth { .. });
    if is_one_timer && is_growth && !matches!(row.gauge, Gauge::Inclusive(_)) {
        return causes(chooser, row, &judgement.shift, &judgement.shifts);
    }
    let is_inside = |it: &&Mover| match row.gate {
        Some(gate) if gate.inclusive => gate.timer.covers(&it.row.name),
        Some(gate) => gate.timer.matches(&it.row.name),
        None => {
            row.part.is_none()
                && it
                    .row
                    .part
                    .as_ref()
                    .is_some_and(|it| !chooser.is_ignored(&it.series))
        }
    };
    let is_cause =
        |it: &&Mover| it.share > 0.0 && excuse(chooser, &it.row, &it.shift, movers).is_none();
    let grown = Vec::from_iter(movers.iter().filter(is_inside).filter(is_cause));
    let share = judgement.shift.growth.value / judgement.shift.whole;
    match grown[..] {
        [largest, ..] if largest.share >= 0.5 * share => {
            let mut blame = causes(chooser, &largest.row, &largest.shift, &[]);
            if short_name(&largest.row.name) != short_name(&row.name) || row.kind == Kind::Whole {
                blame.sentences.insert(
                    0,
                    format!("Most of that is in {}.", short_name(&largest.row.name)),
                );
            }
            blame
        }
        [] => Blame::default(),
        _ => Blame {
            sentences: vec![format!(
                "No one timer explains it; {} grew most.",
                list(grown.iter().take(3).map(|it| short_name(&it.row.name)))
            )],
            ..Blame::default()
        },
    }
}

/// What changed in one part. `shifts` are those of all its measures, if they are at hand.
fn causes(chooser: &Chooser, row: &Row, shift: &Shift, shifts: &[Shift]) -> Blame {
    let mut blame = Blame {
        culprit: Some(row.name.clone()),
        ..Blame::default()
    };
    let Some(Part { series, folded }) = &row.part else {
        return blame;
    };
    let (sides, gauge) = (&chooser.comparison.sides, &row.gauge);
    let mut add = |cause, sentence: String| {
        blame.causes.push(cause);
        blame.sentences.push(sentence);
    };
    let grown = |it: &Series| growth(gauge, it, sides);
    // A new callee that took nothing from its caller is new work, not old work that was outlined.
    let new = folded.iter().filter(|it| !it.is_in(&sides[0]));
    let new = new.max_by(|a, b| grown(a).total_cmp(&grown(b)));
    let own = grown(series) - folded.iter().map(grown).sum::<f64>();
    let new = new.filter(|it| grown(it) >= 0.5 * grown(series) && own > -0.5 * grown(it));
    if let Some(new) = new.or(Some(series).filter(|it| !it.is_in(&sides[0]))) {
        let or_small = match chooser.comparison.runs[0].pruned_except {
            Some(_) => ", or was too small for the baseline file",
            None => "",
        };
        let name = short_name(&new.name);
        let sentence = match new.name == series.name {
            true => format!("{name} is new{or_small}."),
            false => format!("That includes its callee {name}, which is new{or_small}."),
        };
        add("new", sentence);
        blame.culprit = Some(new.name.clone());
        return blame;
    }

    let all = 1.0 + shift.growth.value / shift.before;
    let is_notable = |factor: f64| factor > 1.0 && factor.ln() >= NOTABLE * all.ln();
    let [calls, bytes] = [Gauge::Calls, Gauge::Bytes].map(|it| factor(chooser, &it, series));
    let from_to = |gauge: Gauge| {
        let [before, after] = typical(&gauge, series, sides).map(|it| gauge.unit().format(it));
        format!("A rank's {} went from {before} to {after}.", gauge.name())
    };
    let uneven = imbalance(chooser, gauge, series);
    let uneven = uneven.filter(|(by, _)| *by >= 0.7 * grown(series));
    if is_notable(calls) || matches!(gauge, Gauge::Calls) {
        add("calls", from_to(Gauge::Calls));
    }
    if is_notable(bytes / calls) {
        add("bytes", from_to(Gauge::Bytes));
    } else if let Some((by, rank)) = uneven {
        let rank = rank.map_or("The slowest rank".to_owned(), |rank| format!("Rank {rank}"));
        let by = gauge.unit().format(by);
        add(
            "imbalance",
            format!("{rank} is {by} further behind the mean."),
        );
    } else if is_notable(all / calls) && gauge.metric().is_some() {
        let (cause, subject) = match gauge.unit() {
            Unit::Time => ("time per call", "The time per call"),
            _ => ("count per call", "The count per call"),
        };
        let fastest = shifts.iter().find(|it| it.basis == Basis::Fastest(0));
        let place = match fastest.map(|it| 1.0 + it.growth.value / it.before) {
            Some(fastest) if !is_notable(fastest / calls) => ", in the slower calls only",
            _ => "",
        };
        let by = Unit::Percent.format(100.0 * (all / calls - 1.0));
        add(cause, format!("{subject} grew by {by}{place}."));
    }
    let is_large = |it: &&Series| {
        typical(gauge, it, sides)
            .iter()
            .any(|&it| it >= 0.05 * shift.before)
    };
    let others = list(
        folded
            .iter()
            .filter(is_large)
            .take(3)
            .map(|it| short_name(&it.name)),
    );
    if !others.is_empty() {
        let why = "inlined, outlined or throttled";
        blame
            .sentences
            .push(format!("It includes {others} ({why})."));
    }
    blame
}

/// The whole run may be certain to have grown before the path that explains it is.
fn hand_down(rows: &[Row], judgements: &mut [Judgement], blames: &mut [Blame]) {
    for (whole, row) in rows
        .iter()
        .enumerate()
        .filter(|(_, it)| it.kind == Kind::Whole)
    {
        let is_culprit = |&at: &usize| {
            blames[whole].culprit.as_ref() == Some(&rows[at].name)
                && rows[at].gauge.name() == row.gauge.name()
                && judgements[at].status == Status::Inconclusive
                && judgements[at].shift.is_too_large()
        };
        if let Some(at) = (0..rows.len()).find(is_culprit) {
            let judgement = &mut judgements[at];
            (judgement.status, judgement.runs_needed) = (Status::Regression, None);
            blames[at] = std::mem::take(&mut blames[whole]);
            blames[at].sentences.remove(0);
        }
    }
}

/// Each regression is reported once: by its one path, else by its timer, else by the whole run.
fn demote_repeats(rows: &[Row], judgements: &mut [Judgement]) {
    let failing =
        Vec::from_iter((0..rows.len()).filter(|&at| judgements[at].status == Status::Regression));
    let function = |row: &Row| row.part.as_ref().map(|it| it.series.function());
    for &at in &failing {
        let row = &rows[at];
        let peers = || {
            (failing.iter().map(|&at| &rows[at])).filter(|it| it.gauge.name() == row.gauge.name())
        };
        let count = |kind| {
            peers()
                .filter(|it| it.kind == kind && function(it) == function(row))
                .count()
        };
        let is_repeat = match row.kind {
            Kind::Whole => peers().count() > 1,
            Kind::Sum => count(Kind::Hot) == 1,
            Kind::Hot => count(Kind::Hot) > 1 && count(Kind::Sum) > 0,
            Kind::Gate => false,
        };
        if is_repeat {
            judgements[at].status = Status::Effect;
        }
    }
}
