//! What may make a profile's numbers wrong. Views without a verdict say the same as warnings.

use std::collections::BTreeSet;

use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{RankSet, Run};

use super::basis::timers;
use super::words::{list, name, sentences, time};
use crate::load::{Loaded, Selection};
use crate::output::counted;
use crate::subtree::unthrottled;

const MOST_NAMES: usize = 3;
/// The percentage of the wall time above which overhead distorts.
const HARMLESS_OVERHEAD: f64 = 10.0;

pub(super) fn line(loaded: &Loaded, selection: &Selection) -> String {
    let run = &loaded.statistics.run;
    let cost = overhead(loaded.uncut.as_ref().unwrap_or(run)).map(|(cost, share)| {
        let whole = if loaded.uncut.is_some() {
            " of the whole run"
        } else {
            ""
        };
        format!(
            "Overhead is an estimated {} ({share:.1}%{whole}).",
            time(cost)
        )
    });
    let cost = (distortion(loaded).or(cost)).unwrap_or_else(|| "Overhead is unknown.".to_owned());
    let of_verdict = [left_out(run, selection), uncounted(loaded), crowded(run)];
    let doubts = sentences(
        missing_ranks(run)
            .into_iter()
            .chain(limits(loaded))
            .map(Some)
            .chain(of_verdict),
    );
    match doubts.as_str() {
        "" if run.knows_size && selection.rank.is_none() => {
            format!("{cost} No rank is missing and no timer throttled.")
        }
        "" => format!("{cost} No timer is throttled."),
        _ => format!("{cost} {doubts}"),
    }
}

/// The same for a view with no verdict.
pub fn warnings(loaded: &Loaded) -> Vec<String> {
    let absences = absences(&loaded.statistics.run);
    absences
        .chain(distortion(loaded))
        .chain(limits(loaded))
        .collect()
}

/// The ranks that the profile lacks.
pub fn absences(run: &Run) -> impl Iterator<Item = String> {
    partial(run).into_iter().chain(missing_ranks(run))
}

pub fn partial(run: &Run) -> Option<String> {
    let (ranks, fault) = (counted(run.ranks, "rank"), run.partial.as_ref()?);
    let more = match run.knows_size {
        true => "",
        false => " The job may have had higher ranks.",
    };
    Some(format!(
        "Partial: {ranks} recovered, after this fault: {fault}.{more}"
    ))
}

fn limits(loaded: &Loaded) -> impl Iterator<Item = String> {
    let run = &loaded.statistics.run;
    [
        throttled(loaded),
        partly_throttled(loaded),
        coverage(run),
        summary(run),
    ]
    .into_iter()
    .flatten()
}

/// What measuring cost, and the percentage of the wall time that this is.
pub fn overhead(run: &Run) -> Option<(f64, f64)> {
    let (time, wall) = (run.overhead? as f64, run.phases.wall()?.max);
    (wall > 0.0).then(|| (time, 100.0 * time / wall))
}

pub fn distortion(loaded: &Loaded) -> Option<String> {
    let run = loaded.uncut.as_ref().unwrap_or(&loaded.statistics.run);
    let (_, share) = overhead(run).filter(|&(_, share)| share > HARMLESS_OVERHEAD)?;
    let (counts, fewer_metrics) = match loaded.definitions.metrics.len() {
        ..=1 => ("", ""),
        _ => (
            " The other metrics of short calls include the cost of reading them.",
            "ask for fewer metrics, ",
        ),
    };
    Some(format!(
        "Measuring took about {share:.0}% of the wall time, which distorts shares and ratios: \
         most of it counts as compute, in the callers of short calls.{counts} \
         To lower it, {fewer_metrics}leave out short functions (`analyze select`) or measure a longer run."
    ))
}

pub fn named(ranks: &RankSet) -> String {
    ranks.named()
}

fn missing_ranks(run: &Run) -> Option<String> {
    let missing = run.missing_ranks.count();
    (missing > 0).then(|| {
        let (ranks, all) = (named(&run.missing_ranks), run.ranks + missing);
        format!("Missing from the profile: {ranks} ({missing} of {all}).")
    })
}

fn left_out(run: &Run, selection: &Selection) -> Option<String> {
    let ran = run.phases.wall()?.count;
    (selection.under.is_some() && ran < run.ranks).then(|| {
        format!(
            "Only {ran} of {} ranks ran the timer, and only those count.",
            run.ranks
        )
    })
}

fn throttled(loaded: &Loaded) -> Option<String> {
    let all = timers(loaded).map(|(timer, _)| timer);
    let all = all.filter(|timer| timer.is_throttled() && timer.kind() == TimerKind::Flat);
    let count = all.clone().count() as u64;
    let of_mpi: BTreeSet<_> = all
        .filter(|it| it.is_mpi())
        .map(|it| unthrottled(&it.name))
        .collect();
    let of_mpi = match of_mpi.is_empty() {
        true => String::new(),
        false => {
            let names = list(of_mpi.into_iter().take(MOST_NAMES).map(name));
            format!(", so those of {names} count as compute")
        }
    };
    let timers = counted(count, "throttled timer");
    (count > 0).then(|| format!("{timers}: later calls count as the caller's time{of_mpi}."))
}

/// Such a timer's values differ between ranks for no fault of the program's.
fn partly_throttled(loaded: &Loaded) -> Option<String> {
    let all = &loaded.statistics.partly_throttled;
    let notes = all.iter().take(MOST_NAMES).map(|timer| {
        let plain = name(&loaded.definitions.timers[timer.twins.plain as usize].name);
        Some(format!(
            "{plain} is throttled on {} only, so its values are too low there.",
            named(&timer.ranks)
        ))
    });
    let more = all.len().saturating_sub(MOST_NAMES) as u64;
    let more = (more > 0).then(|| format!("The same holds for {}.", counted(more, "other timer")));
    (!all.is_empty()).then(|| sentences(notes.chain([more])))
}

pub fn coverage(run: &Run) -> Option<String> {
    let parts = run.coverage.iter();
    let parts = parts.map(|(metric, part)| format!("{metric} {:.0}%", (100.0 * part).floor()));
    (!run.coverage.is_empty()).then(|| {
        format!(
            "Counters took turns and are scaled up; the least coverage is {}.",
            list(parts)
        )
    })
}

fn uncounted(loaded: &Loaded) -> Option<String> {
    let metrics = loaded
        .definitions
        .metrics
        .iter()
        .zip(&loaded.statistics.run.phases.whole);
    let names = list(
        metrics
            .filter(|(_, whole)| whole.is_none())
            .map(|(name, _)| name.clone()),
    );
    (!names.is_empty()).then(|| format!("No thread has values of {names}."))
}

fn crowded(run: &Run) -> Option<String> {
    let host = run.balance.as_ref()?.crowded.as_ref()?;
    if let Some(waited) = host.core_wait {
        return Some(format!(
            "Other work took the cores of {}: a rank waited for one for up to {}, which can look like imbalance or slow MPI.",
            host.name,
            time(waited)
        ));
    }
    let users = counted(
        host.users.into(),
        if host.are_threads { "thread" } else { "rank" },
    );
    Some(format!(
        "{users} shared {} on {}, so times include waiting for a core, and only large faults are reported.",
        counted(host.cores.into(), "core"),
        host.name
    ))
}

fn summary(run: &Run) -> Option<String> {
    let limits = "it has no ranks or medians, and its minimum is the smallest value above 0";
    (run.summary_only).then(|| format!("This is a TAU summary: {limits}."))
}
