//! Uneven work and serial sections.

use rankprof_profile::activity::Activity;
use rankprof_profile::statistics::Quantity;
use rankprof_profile::statistics::balance::{Cause, Imbalance, Shape};

use super::{Finding, Saving, Unexplained, listed};
use crate::verdict::basis::{Basis, timers};
use crate::verdict::words::{brief, count, list, name, ranks, sentences, time};

/// Calls differ if the worst rank has this many times the mean.
const MORE_CALLS: f64 = 1.1;
/// A function with this part of the excess has the title to itself.
const MOSTLY: f64 = 0.6;
/// A summary cannot be tested for noise, so its slowest thread must take this many times the mean.
const CLEAR_IN_SUMMARY: f64 = 1.35;
const FIND_THE_FUNCTION: &str =
    "Find the function with `instrument run --sample`, or build with `instrument cc`.";
/// Few programs mean to compute in these.
const MAIN_FUNCTIONS: [&str; 2] = ["main", "MAIN__"];
const INLINED: &str =
    "Inlined functions count as their caller; `instrument run --sample` finds the lines.";

pub(super) fn all(basis: &Basis, left: &mut Unexplained) -> Vec<Finding> {
    if basis.run.summary_only {
        return Vec::from_iter(in_summary(basis, left));
    }
    let imbalances = basis.balance.imbalances.iter();
    imbalances
        .filter_map(|it| Some(finding(basis, it, left.take(basis, it.saving)?)))
        .collect()
}

fn finding(basis: &Basis, it: &Imbalance, saving: f64) -> Finding {
    let function = it.causes.first().and_then(|cause| cause.name.as_deref());
    let on = match &it.host {
        Some(host) => format!("{} ({host})", ranks(&it.ranks)),
        None => ranks(&it.ranks),
    };
    let is_untimed = function.is_none() && !it.causes.is_empty();
    let may_be_serial = is_untimed && it.ranks.count == 1 && it.worst_rank == 0;
    let is_spread = it
        .causes
        .first()
        .is_some_and(|first| first.excess < MOSTLY * (it.worst - it.mean));
    let elsewhere = if is_spread { " and elsewhere" } else { "" };
    let place = function.map_or(String::new(), |function| {
        format!(" in {}{elsewhere}", name(function))
    });
    let (kind, title) = match it.shape {
        Shape::Arrival => (
            "imbalance",
            format!(
                "Load imbalance before {}, on {on}",
                name(function.unwrap_or_default())
            ),
        ),
        _ if it.is_serial => ("serial", format!("Serial section{place} on {on}")),
        _ if may_be_serial => (
            "imbalance",
            format!("Load imbalance or a serial section on {on}"),
        ),
        _ => ("imbalance", format!("Load imbalance{place} on {on}")),
    };
    let function = function.filter(|_| it.shape != Shape::Arrival);
    let hidden = "The ranks' totals hide this, because others are slow elsewhere.";
    Finding {
        evidence: sentences([
            Some(times(basis, it)),
            shares(it),
            calls(basis, it),
            it.cancels_in_total.then(|| hidden.to_owned()),
        ]),
        next_step: next_step(it, is_untimed || it.shape == Shape::Arrival),
        timer: function.map(str::to_owned),
        ranks: listed(&it.ranks),
        hosts: it.host.iter().cloned().collect(),
        ..Finding::new(basis, kind, title, Saving::About(saving))
    }
}

fn times(basis: &Basis, it: &Imbalance) -> String {
    let (rank, worst, mean) = (it.worst_rank, time(it.worst), time(it.mean));
    let place = match it.shape {
        Shape::Arrival => {
            return format!("Rank {rank} comes last, and a rank waits {mean} for it on average.");
        }
        Shape::Total if basis.uses_mpi => "outside MPI".to_owned(),
        Shape::Total => "in all".to_owned(),
        Shape::Functions if it.functions == 1 => "there".to_owned(),
        Shape::Functions => format!("in {} functions", it.functions),
    };
    let least = it
        .best
        .map(|(rank, least)| format!(", and the least {} on rank {rank}", time(least)));
    match it.is_serial {
        true => format!("Rank {rank} spends {worst} {place} while the others wait."),
        false => format!(
            "Rank {rank} spends {worst} {place}; the mean is {mean}{}.",
            least.unwrap_or_default()
        ),
    }
}

/// How the worst rank's excess is divided.
fn shares(it: &Imbalance) -> Option<String> {
    let share = |cause: &Cause| match &cause.name {
        Some(function) => format!("{} in {}", time(cause.excess), brief(function)),
        None => format!("{} outside all timers", time(cause.excess)),
    };
    match &it.causes[..] {
        [] => Some("The excess is spread over many small functions.".to_owned()),
        [Cause { name: None, .. }] => {
            Some("No timer covers that code, so the function is unknown.".to_owned())
        }
        _ if it.shape != Shape::Total && it.functions == 1 => None,
        causes => Some(format!(
            "It is above the mean by {}.",
            list(causes.iter().map(share))
        )),
    }
}

/// Whether the worst rank has more calls of its first cause, or longer ones.
fn calls(basis: &Basis, it: &Imbalance) -> Option<String> {
    let cause = it.causes.first().filter(|_| !it.is_serial)?;
    let ([worst, mean], function) = (cause.calls?, brief(cause.name.as_deref()?));
    if (cause.ranks as f64) < basis.ranks {
        Some(format!(
            "Only {} of {} ranks run {function}.",
            cause.ranks, basis.ranks
        ))
    } else if worst > MORE_CALLS * mean {
        Some(format!(
            "It makes more calls of {function}: {} against {}.",
            count(worst),
            count(mean)
        ))
    } else {
        (worst > 1.0).then(|| format!("It makes no more calls of {function}; each takes longer."))
    }
}

fn next_step(it: &Imbalance, lacks_function: bool) -> String {
    let fix = match it.is_serial {
        _ if lacks_function => FIND_THE_FUNCTION,
        true => "Divide this work among the ranks, overlap it with theirs, or do it less often.",
        false if it.cancels_in_total => "Balance this phase by itself: even totals are not enough.",
        false => "Divide the work more evenly, weighting the partition by this cost.",
    };
    let function = it.causes.first().and_then(|cause| cause.name.as_deref());
    let is_in_main = function.is_some_and(|it| MAIN_FUNCTIONS.contains(&brief(it).as_str()));
    let is_cut = ranks(&it.ranks).contains("...");
    let host = it
        .host
        .as_ref()
        .filter(|_| !it.is_serial && !it.cancels_in_total);
    sentences([
        Some(fix.to_owned()),
        is_in_main.then(|| INLINED.to_owned()),
        is_cut.then(|| "`--timer` lists a timer by rank.".to_owned()),
        host.map(|host| format!("If the work is even, run without {host}.")),
    ])
}

/// The most uneven function that all threads ran.
fn in_summary(basis: &Basis, left: &mut Unexplained) -> Option<Finding> {
    let functions = timers(basis.loaded).filter_map(|(timer, of)| {
        let Activity::Function(function) = timer.activity()? else {
            return None;
        };
        let spread = of
            .over_threads(Quantity::Exclusive(basis.clock))?
            .with_absent_as_zero();
        (spread.max > CLEAR_IN_SUMMARY * spread.mean()).then_some((
            function,
            spread.max,
            spread.mean(),
        ))
    });
    let (function, max, mean) = functions.max_by(|a, b| (a.1 - a.2).total_cmp(&(b.1 - b.2)))?;
    let saving = Saving::AtMost(left.take(basis, max - mean)?);
    Some(Finding {
        evidence: format!(
            "One rank spends {} there, against a mean of {}.",
            time(max),
            time(mean)
        ),
        next_step: "Profile without TAU_SUMMARY to see which ranks.".to_owned(),
        timer: Some(function.to_owned()),
        ..Finding::new(
            basis,
            "imbalance",
            format!("Load imbalance in {}", name(function)),
            saving,
        )
    })
}
