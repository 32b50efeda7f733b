//! What comes before any timer: the run, what is wrong with its profile, and where the time went.

use std::time::{Duration, UNIX_EPOCH};

use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{Note, RankSet, Run};

use super::communication::peak_memory;
use super::{Context, SPREAD_COLUMNS, View, percentage, spread_cells};
use crate::output::{Cell, Table, Unit, counted};
use crate::subtree::{CUT_CALL_PATHS, paths_are_cut};

const MOST_NOTES: usize = 10;
const MOST_PARTLY_THROTTLED: usize = 3;
const MOST_RANK_RUNS: usize = 16;
/// The percentage of the wall time above which overhead gets a warning.
const HARMLESS_OVERHEAD: f64 = 10.0;
/// The rows of the phases that the summary leaves to the facts and the title.
const WHOLE_RUN: [&str; 2] = ["wall time", "work"];

pub(super) fn facts(context: &Context) -> Vec<(&'static str, String)> {
    let (run, selection) = (context.run, &context.options.selection);
    let mut size = Vec::new();
    if !run.summary_only {
        size.push(counted(run.ranks, "rank"));
    }
    if run.is_threaded() {
        size.push(counted(run.threads, "thread"));
    }
    if run.hosts > 0 {
        size.push(counted(run.hosts, "host"));
    }
    let wall = run.phases.wall();
    let metrics = &context.definitions.metrics;
    // The estimate is for a whole rank, so it has no share of a part.
    let overhead = overhead(run).filter(|_| selection.under.is_none());
    let overhead = overhead
        .map(|(time, share)| format!("{} ({share:.1}%), estimated", Unit::Time.format(time)));
    let derived = super::derived::built_in(metrics).into_iter();
    let derived = derived.map(|it| it.name).reduce(|a, b| a + ", " + &b);
    let facts = [
        ("Command", run.command.clone()),
        ("Started", run.started.and_then(date)),
        ("Only", selection.threads()),
        ("Under", selection.under.clone()),
        ("Size", Some(size.join(", "))),
        ("Wall time", wall.map(|wall| Unit::Time.format(wall.max))),
        ("Overhead", overhead),
        (
            "Memory",
            peak_memory(context).filter(|_| context.options.show == View::Summary),
        ),
        ("Metrics", (metrics.len() > 1).then(|| metrics.join(", "))),
        ("Derived", derived.map(|names| names + " (--show derived)")),
    ];
    let known = |(label, value): (_, Option<_>)| Some((label, value?));
    facts.into_iter().filter_map(known).collect()
}

/// What measuring cost, and the percentage of the wall time that this is.
fn overhead(run: &Run) -> Option<(f64, f64)> {
    let (time, wall) = (run.overhead? as f64, run.phases.wall()?.max);
    (wall > 0.0).then(|| (time, 100.0 * time / wall))
}

fn distortion(context: &Context) -> Option<String> {
    let (_, share) = overhead(context.uncut_run).filter(|&(_, share)| share > HARMLESS_OVERHEAD)?;
    let (counts, fewer_metrics) = match context.definitions.metrics.len() {
        ..=1 => ("", ""),
        _ => (
            " The other metrics of short calls include the cost of reading them.",
            "ask for fewer metrics, ",
        ),
    };
    Some(format!(
        "Measuring took about {share:.0}% of the wall time, which distorts phases, shares and ratios. \
         After start-up, most of that is booked to the callers of short calls and to \"outside MPI\".{counts} \
         To lower it, {fewer_metrics}leave out short functions (`analyze select`) or measure a longer run."
    ))
}

fn unavailable_metric(context: &Context) -> Option<String> {
    let metric = context.metric_name();
    match context.options.show {
        _ if context.lacks_metric(TimerKind::Flat) => Some(format!(
            "{metric} is unavailable on every thread shown; --metric chooses another."
        )),
        View::Samples if context.lacks_metric(TimerKind::Sample) => {
            Some(super::sampling::why_none(context))
        }
        _ => None,
    }
}

fn date(microseconds_since_1970: u64) -> Option<String> {
    /// RFC 3339 ends with the year 9999.
    const LAST: Duration = Duration::from_secs(253_402_300_799);
    let since =
        Some(Duration::from_micros(microseconds_since_1970)).filter(|&since| since <= LAST)?;
    let text = humantime::format_rfc3339_seconds(UNIX_EPOCH + since).to_string();
    Some(text.replace('T', " ").replace('Z', " UTC"))
}

/// What the profile lacks, and what the runtime noted.
pub fn gaps(run: &Run) -> Vec<String> {
    let mut gaps = Vec::new();
    if let Some(damage) = &run.partial {
        let ranks = counted(run.ranks, "whole rank");
        gaps.push(format!("Partial: {ranks} of a damaged profile ({damage})."));
    }
    let missing = run.missing_ranks.count();
    if missing > 0 {
        let (ranks, all) = (named(&run.missing_ranks), run.ranks + missing);
        gaps.push(format!(
            "Missing from the profile: {ranks} ({missing} of {all})."
        ));
    }
    for (label, notes) in [
        ("Incomplete on", &run.incomplete),
        ("Note from", &run.notes),
    ] {
        let line = |note: &Note| format!("{label} {}: {}", named(&note.ranks), note.text);
        gaps.extend(notes.iter().take(MOST_NOTES).map(line));
        if notes.len() > MOST_NOTES {
            let more = notes.len() - MOST_NOTES;
            gaps.push(format!(
                "{more} more; `analyze export --rows metadata` has all."
            ));
        }
    }
    gaps
}

fn named(ranks: &RankSet) -> String {
    let plural = if ranks.count() == 1 { "" } else { "s" };
    format!("rank{plural} {ranks:.MOST_RANK_RUNS$}")
}

pub(super) fn warnings(context: &Context) -> Vec<String> {
    let mut warnings = gaps(context.run);
    warnings.extend(distortion(context));
    warnings.extend(unavailable_metric(context));
    if context.run.summary_only {
        let limits = "it has no medians, and its minimum is the smallest value above 0";
        warnings.push(format!("This is a TAU summary: {limits}."));
    }
    let flat = context.timers(context.statistics, Some(TimerKind::Flat));
    let throttled = flat.filter(|(timer, _)| timer.is_throttled()).count() as u64;
    if throttled > 0 {
        let timers = counted(throttled, "throttled timer");
        warnings.push(format!("{timers}: later calls count as the caller's time."));
    }
    warnings.extend(partly_throttled(context));
    if context.options.show == View::Tree && paths_are_cut(&context.definitions.timers) {
        warnings.push(CUT_CALL_PATHS.to_owned());
    }
    warnings
}

/// Such a timer's values differ between ranks for no fault of the program's.
fn partly_throttled(context: &Context) -> Vec<String> {
    let all = &context.statistics.partly_throttled;
    let notes = all.iter().take(MOST_PARTLY_THROTTLED).map(|timer| {
        let name = &context.definitions.timers[timer.twins.plain as usize].name;
        format!(
            "{name} is throttled on {} only, so its values are too low there.",
            named(&timer.ranks)
        )
    });
    let more = all.len().saturating_sub(MOST_PARTLY_THROTTLED) as u64;
    let more = (more > 0).then(|| format!("The same holds for {}.", counted(more, "other timer")));
    notes.chain(more).collect()
}

pub(super) fn is_whole_run(row: &[Cell]) -> bool {
    (row[0].as_text()).is_some_and(|label| WHOLE_RUN.contains(&label))
}

/// Only the parts of the work have a share, since start-up says little about a long run.
pub(super) fn phases(context: &Context) -> Table<'static> {
    let (run, phases) = (context.run, &context.run.phases);
    let wall = phases.wall();
    let parts = [
        (WHOLE_RUN[0], wall, None),
        (WHOLE_RUN[1], phases.work, phases.work),
        ("in MPI", phases.in_mpi, phases.work),
        ("outside MPI", phases.outside_mpi, phases.work),
        ("start-up", phases.startup, None),
        ("shutdown", phases.shutdown, None),
        ("before and after", phases.before_and_after, None),
    ];
    let is_single = run.ranks == 1 && !context.is_for_data();
    let rows = parts.into_iter().filter(|(_, spread, _)| spread.is_some());
    let rows = rows.map(|(label, spread, whole)| {
        let mut row = vec![Cell::text(label), percentage(spread, whole)];
        let shown = if is_single { 1 } else { SPREAD_COLUMNS.len() };
        row.extend(spread_cells(spread, Unit::Time).into_iter().take(shown));
        row.push(context.worst_rank(spread));
        row
    });
    let values: &[&str] = if is_single {
        &["time"]
    } else {
        &SPREAD_COLUMNS
    };
    let span = match &context.options.selection.under {
        Some(_) => "under the timer",
        None if phases.before_and_after.is_some() => "between MPI_Init and MPI_Finalize",
        None => "outside start-up and shutdown",
    };
    // Only our own profiles tell the time before and after.
    let footnote = match (wall, phases.shutdown.and(phases.before_and_after)) {
        (None, _) => Some("The profile has no wall-clock metric."),
        (_, Some(_)) => {
            Some("Shutdown leaves out MPI's own, which comes after the profile is taken.")
        }
        _ => None,
    };
    Table {
        title: format!("Time of a rank, with its share of the time {span}"),
        columns: [&["phase", "share"], values, &["worst_rank"]].concat(),
        rows: rows.collect(),
        optional: &["stddev", "median", "min", "worst_rank"],
        footnote: footnote.map(str::to_owned),
    }
}
