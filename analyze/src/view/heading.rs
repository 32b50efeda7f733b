//! What comes before any timer: the run, what is wrong with its profile, and where the time went.

use std::time::{Duration, UNIX_EPOCH};

use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{Note, Run};

use super::communication::peak_memory;
use super::{Context, SPREAD_COLUMNS, View, percentage, spread_cells};
use crate::output::{Cell, Table, Unit, counted};
use crate::subtree::{CUT_CALL_PATHS, paths_are_cut};
use crate::verdict::trust::{self, named};

const MOST_NOTES: usize = 10;

pub(super) fn facts(context: &Context) -> Vec<(&'static str, String)> {
    let (run, selection) = (context.run, &context.options.selection);
    let mut size = Vec::new();
    if !run.summary_only {
        let ranks = counted(run.ranks, "rank");
        size.push(match run.missing_ranks.count() {
            0 => ranks,
            missing => format!("{ranks} ({missing} more missing)"),
        });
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
    let overhead =
        trust::overhead(run).filter(|_| selection.under.is_none() && !context.shows_verdict());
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
    trust::absences(run).chain(notes(run)).collect()
}

fn notes(run: &Run) -> Vec<String> {
    let places = run
        .whereabouts()
        .map(|places| format!("Last seen: {places}"));
    let mut lines = Vec::from_iter(places);
    for (label, notes) in [
        ("Incomplete on", &run.incomplete),
        ("Note from", &run.notes),
    ] {
        let line = |note: &Note| format!("{label} {}: {}", named(&note.ranks), note.text);
        lines.extend(notes.iter().take(MOST_NOTES).map(line));
        if notes.len() > MOST_NOTES {
            let more = notes.len() - MOST_NOTES;
            lines.push(format!(
                "{more} more; `analyze export --rows metadata` has all."
            ));
        }
    }
    lines
}

pub(super) fn warnings(context: &Context) -> Vec<String> {
    let mut warnings = match context.shows_verdict() {
        true => Vec::from_iter(trust::partial(context.run)),
        false => trust::warnings(context.loaded),
    };
    warnings.extend(notes(context.run));
    warnings.extend(unavailable_metric(context));
    if context.options.show == View::Tree && paths_are_cut(&context.definitions.timers) {
        warnings.push(CUT_CALL_PATHS.to_owned());
    }
    warnings
}

/// Only the parts of the work have a share, since start-up says little about a long run.
pub(super) fn phases(context: &Context) -> Table<'static> {
    let (run, phases) = (context.run, &context.run.phases);
    let wall = phases.wall();
    let parts = [
        ("wall time", wall, None),
        ("work", phases.work, phases.work),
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
