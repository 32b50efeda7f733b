//! Puts a diff into words and tables.

use anyhow::Result;
use rankprof_profile::names::PATH_SEPARATOR;

use super::noise::{LEAST_SHARE, LEVEL};
use super::{Diff, Options};
use crate::compare::change::{Change, Measure, WHOLE_RUN};
use crate::compare::{Grain, Varying, differences};
use crate::output::{Cell, Report, Table, Unit, counted};

const USUAL_ROWS: usize = 20;
const WAITING_ROWS: usize = 5;
const COLUMNS: [&str; 21] = [
    "timer",
    "kind",
    "change",
    "mean_a",
    "mean_b",
    "mean_change",
    "max_a",
    "max_b",
    "max_change",
    "imbalance_a",
    "imbalance_b",
    "imbalance_change",
    "worst_a",
    "worst_b",
    "calls_a",
    "calls_b",
    "bytes_a",
    "bytes_b",
    "p",
    "real",
    "place",
];
const ONLY_FOR_SCRIPTS: [&str; 5] = ["kind", "imbalance_a", "imbalance_b", "worst_a", "place"];
const OPTIONAL: &[&str] = &[
    "bytes_a",
    "bytes_b",
    "mean_b",
    "max_b",
    "p",
    "calls_a",
    "calls_b",
    "max_a",
    "imbalance_change",
    "mean_a",
    "worst_b",
];

pub(super) fn of(diff: &Diff, options: &Options) -> Result<Report<'static>> {
    let tables = match options.listing.format.for_data() {
        None => for_people(diff, options)?,
        Some(_) => {
            let mut all = table(diff, String::new(), diff.changes.iter().chain(&diff.phases));
            let limit = options.listing.arrangement.limit(usize::MAX);
            options
                .listing
                .arrangement
                .apply(&mut all, "place", limit)?;
            vec![all]
        }
    };
    Ok(Report {
        facts: facts(diff, options),
        warnings: warnings(diff),
        tables,
    })
}

fn for_people(diff: &Diff, options: &Options) -> Result<Vec<Table<'static>>> {
    let (metric, arrangement) = (&diff.metric.name, &options.listing.arrangement);
    let parts = match diff.grain {
        Grain::Paths => "Call paths",
        Grain::Timers => "Timers",
    };
    let mut phases = table(diff, format!("{metric} of a rank"), diff.phases.iter());
    phases.columns[0] = "phase";

    let changed = || (diff.changes.iter()).filter(|it| it.differs() && !it.is_outside_work());
    let title = format!(
        "{parts} by the change in exclusive {metric}: of the mean rank, of the slowest (max), \
         or of the gap between them (imbalance)"
    );
    let mut causes = table(diff, title, changed().filter(|it| !it.is_waiting()));
    causes.footnote = Some("Nothing changed.".to_owned());
    arrangement.apply(&mut causes, "place", arrangement.limit(USUAL_ROWS))?;

    let title = "Waiting: MPI calls whose change the imbalance above mostly explains (an estimate)";
    let mut waiting = table(
        diff,
        title.to_owned(),
        changed().filter(|it| it.is_waiting()),
    );
    arrangement.apply(&mut waiting, "place", arrangement.limit(WAITING_ROWS))?;

    let waiting = Some(waiting).filter(|table| !table.rows.is_empty());
    let mut tables = Vec::from_iter([phases, causes].into_iter().chain(waiting));
    for table in &mut tables {
        hide_what_says_nothing(diff, table);
    }
    Ok(tables)
}

fn hide_what_says_nothing(diff: &Diff, table: &mut Table) {
    let mut hidden = ONLY_FOR_SCRIPTS.to_vec();
    if diff.runs.iter().all(|it| it.run.ranks == 1) {
        hidden.extend([
            "max_a",
            "max_b",
            "max_change",
            "imbalance_change",
            "worst_b",
        ]);
    }
    for pair in [["calls_a", "calls_b"], ["bytes_a", "bytes_b"]] {
        let [a, b] = pair.map(|column| table.position(column).unwrap_or_default());
        if table
            .rows
            .iter()
            .all(|row| row[a].number() == row[b].number())
        {
            hidden.extend(pair);
        }
    }
    hidden.into_iter().for_each(|column| table.blank(column));
}

fn table<'c>(diff: &Diff, title: String, of: impl Iterator<Item = &'c Change>) -> Table<'static> {
    Table {
        title,
        columns: COLUMNS.to_vec(),
        rows: of
            .zip(1..)
            .map(|(it, place)| row(diff, it, place))
            .collect(),
        optional: OPTIONAL,
        footnote: None,
    }
}

fn row(diff: &Diff, change: &Change, place: u32) -> Vec<Cell<'static>> {
    let unit = diff.metric.unit();
    let kind = match change.role {
        None => "phase",
        Some(_) if change.name.contains(PATH_SEPARATOR) => "callpath",
        Some(_) => "timer",
    };
    let mut row = vec![
        Cell::name(change.name.clone()),
        Cell::text(kind),
        label(diff, change).map_or(Cell::Empty, Cell::text),
    ];
    for measure in Measure::ALL {
        row.extend(change.typical(measure).map(|it| Cell::Number(it, unit)));
        row.push(Cell::Change(change.shift(measure), unit));
    }
    row.extend([0, 1].map(|side| change.worst(side).map_or(Cell::Empty, Cell::id)));
    row.extend(change.calls.map(|calls| Cell::optional(calls, Unit::Count)));
    row.extend(change.bytes.map(|bytes| Cell::optional(bytes, Unit::Bytes)));
    let real = |p| Cell::text(if p <= LEVEL { "yes" } else { "unsure" });
    row.extend([
        Cell::optional(change.p, Unit::Count),
        change.p.map_or(Cell::Empty, real),
        Cell::id(place),
    ]);
    row
}

/// The kind of change, in a word.
fn label(diff: &Diff, change: &Change) -> Option<&'static str> {
    let (mean, max) = (change.shift(Measure::Mean), change.shift(Measure::Max));
    let [up, down] = match diff.metric.unit() {
        Unit::Time => ["slower", "faster"],
        _ => ["more", "less"],
    };
    let imbalance = change.shift(Measure::Imbalance);
    let is_about_balance = change.can_be_imbalanced() && imbalance.abs() > mean.abs();
    Some(match change.is_present {
        [false, _] => "new",
        [_, false] => "gone",
        _ if change.is_throttled[0] != change.is_throttled[1] => "throttled",
        _ if !change.is_available() => return None,
        _ if change.is_waiting() => "waiting",
        _ if change.before_and_after > 0.5 => "before MPI",
        _ if is_about_balance && imbalance > 0.0 => "less even",
        _ if is_about_balance => "more even",
        _ if mean > 0.0 || (mean == 0.0 && max > 0.0) => up,
        _ if mean < 0.0 || max < 0.0 => down,
        _ => "same",
    })
}

fn facts(diff: &Diff, options: &Options) -> Vec<(&'static str, String)> {
    let side = |side: usize| {
        let runs = &diff.runs[diff.sides[side].clone()];
        let (first, size) = (runs[0].input.display(), counted(runs[0].run.ranks, "rank"));
        let command = (runs[0].run.command.as_ref()).map_or(String::new(), |it| format!(": {it}"));
        match runs.len() {
            1 => format!("{first}, {size}{command}"),
            count => format!("medians of {count} runs ({first}, ...), {size}{command}"),
        }
    };
    let noise = diff.test.as_ref().map(|test| {
        format!(
            "A change is real if p is at most {LEVEL}, by {} with Holm's correction for the {} \
             that hold at least {}% of the run.",
            test.name,
            counted(test.count as u64, "row"),
            100.0 * LEAST_SHARE,
        )
    });
    let facts = [
        ("A", Some(side(0))),
        ("B", Some(side(1))),
        ("Only", options.selection.threads()),
        ("Under", options.selection.under.clone()),
        ("Result", Some(result(diff))),
        ("Noise", noise),
    ];
    let known = |(label, value): (_, Option<_>)| Some((label, value?));
    facts.into_iter().filter_map(known).collect()
}

fn result(diff: &Diff) -> String {
    let (whole, unit) = (&diff.phases[0], diff.metric.unit());
    let [a, b] = whole.typical(Measure::Max);
    let percent = match a > 0.0 {
        true => format!(" ({})", Unit::Percent.signed(100.0 * (b - a) / a)),
        false => String::new(),
    };
    let doubt = match whole.p {
        Some(p) if p > LEVEL && a != b => ", which these runs cannot tell from noise",
        _ => "",
    };
    let what = if whole.name == WHOLE_RUN {
        &diff.metric.name
    } else {
        &whole.name
    };
    let (a, b) = (unit.format(a), unit.format(b));
    format!("The slowest rank's {what} went from {a} to {b}{percent}{doubt}.")
}

fn warnings(diff: &Diff) -> Vec<String> {
    let mut warnings = differences(&diff.runs, Varying::Program);
    if diff.test.is_none() {
        let advice = "Give several runs of each: --baseline A1 A2 A3 --candidate B1 B2 B3.";
        warnings.push(format!(
            "Without repeats of both sides, this cannot tell noise from change. {advice}"
        ));
    }
    let mut count = |applies: fn(&&Change) -> bool, text: &str| {
        let rows = diff.changes.iter().filter(applies).count() as u64;
        warnings.extend((rows > 0).then(|| format!("{}: {text}", counted(rows, "row"))));
    };
    count(
        |it| it.is_throttled[0] != it.is_throttled[1] && it.is_present == [true; 2],
        "throttled on one side only, where later calls count as the caller's time. \
         TAU_THROTTLE=0 measures every call.",
    );
    count(
        |it| !it.is_available(),
        "not compared, as the metric is unavailable in some run.",
    );
    warnings
}
