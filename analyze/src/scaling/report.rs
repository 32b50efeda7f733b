//! Puts a scaling study into words and tables.

use anyhow::Result;

use super::{Loss, Options, Shown, Size, Study};
use crate::output::{Cell, Report, Table, Unit, counted};

const USUAL_ROWS: usize = 10;
/// POP takes an efficiency above this as acceptable.
const ACCEPTABLE: f64 = 0.8;
/// People are not shown timers that lose less of the time than this, unless they ask.
const LEAST_SHARE: f64 = 0.001;

pub(super) fn of(study: &Study, options: &Options) -> Result<Report<'static>> {
    let losses = study.losses(options.paths)?;
    let is_for_data = options.listing.format.for_data().is_some();
    let tables = match options.show {
        Some(Shown::Timers) => vec![timers(study, &losses, options)?],
        None if !is_for_data => vec![sizes(study, false), timers(study, &losses, options)?],
        _ => vec![sizes(study, is_for_data)],
    };
    let (kind, smallest) = (study.kind(), study.name(&study.sizes[0]));
    let runs = counted(study.runs.len() as u64, "run");
    let mut facts = Vec::from_iter(study.runs[0].run.command.clone().map(|it| ("Command", it)));
    facts.push((
        "Study",
        format!("{kind} scaling from {smallest}, in {runs}"),
    ));
    facts.extend(options.selection.under.clone().map(|it| ("Under", it)));
    facts.push(("Result", result(study)));
    Ok(Report {
        facts,
        warnings: study.warnings(),
        tables,
    })
}

fn result(study: &Study) -> String {
    let largest = study.largest();
    let efficiency = |size: &Size| study.efficiency(size, size.time);
    let ideal = study.sizes[0].time * largest.ideal_factor;
    let [time, ideal] = [largest.time, ideal].map(|time| Unit::Time.format(time));
    let (size, percent) = (study.name(largest), 100.0 * efficiency(largest));
    let limit = match study
        .sizes
        .iter()
        .find(|size| efficiency(size) < ACCEPTABLE)
    {
        Some(size) => format!(
            "first falls below {}% at {}",
            100.0 * ACCEPTABLE,
            study.name(size)
        ),
        None => format!("never falls below {}%", 100.0 * ACCEPTABLE),
    };
    format!(
        "At {size} the work takes {time}, against {ideal} with perfect scaling. \
         The efficiency is {percent:.0}% there, and {limit}."
    )
}

fn percent(fraction: f64) -> Cell<'static> {
    Cell::Number(100.0 * fraction, Unit::Percent)
}

fn sizes(study: &Study, is_for_data: bool) -> Table<'static> {
    let row = |size: &Size| {
        let (factors, [least, most]) = (&size.factors, size.range.unwrap_or([f64::NAN; 2]));
        let mut row = [size.ranks, size.cores, size.runs.len() as u64]
            .map(Cell::count)
            .to_vec();
        row.extend([size.time, least, most].map(|time| Cell::Number(time, Unit::Time)));
        row.push(Cell::Number(study.speed_up(size, size.time), Unit::Count));
        let fractions = [
            study.efficiency(size, size.time),
            factors.load_balance,
            factors.communication,
            factors.parallel,
            factors.computation,
            factors.global(),
            factors.instructions,
            factors.instructions_a_cycle,
            factors.frequency,
        ];
        row.extend(fractions.map(percent));
        row
    };
    let columns = "ranks cores runs time min max speedup efficiency balance communication \
                   parallel computation global instructions ipc frequency";
    let mut table = Table {
        title: "Time of the slowest rank without start-up and shutdown, and its efficiency".to_owned(),
        columns: columns.split(' ').collect(),
        rows: study.sizes.iter().map(row).collect(),
        optional: &["runs", "global", "parallel", "min", "max", "frequency", "ipc", "instructions"],
        footnote: Some(
            "Balance is the mean rank's time outside MPI against the longest; communication is that \
             longest against the run; computation is how well the time outside MPI scales."
                .to_owned(),
        ),
    };
    if !is_for_data && study.noun() == "rank" {
        table.blank("cores");
    }
    if !is_for_data && study.runs.len() == study.sizes.len() {
        table.blank("runs");
    }
    table
}

/// People see the largest size, and scripts every size.
fn timers(study: &Study, losses: &[Vec<Loss>], options: &Options) -> Result<Table<'static>> {
    let (is_for_data, arrangement) = (
        options.listing.format.for_data().is_some(),
        &options.listing.arrangement,
    );
    let (largest, mut rows) = (study.largest(), Vec::new());
    let shows_all = is_for_data || arrangement.has_filter() || arrangement.limit(0) == usize::MAX;
    for of_timer in losses {
        let by_size = || of_timer.iter().zip(&study.sizes);
        let since = by_size().find(|(loss, _)| loss.ideal < ACCEPTABLE * loss.time);
        let shown = by_size()
            .rev()
            .take(if is_for_data { usize::MAX } else { 1 })
            .rev();
        for (loss, size) in
            shown.filter(|(it, size)| shows_all || it.own() + it.waiting >= LEAST_SHARE * size.time)
        {
            let time = |time| Cell::Number(time, Unit::Time);
            rows.push(vec![
                Cell::name(loss.name.clone()),
                Cell::count(size.ranks),
                Cell::count(size.cores),
                time(loss.own()),
                percent(loss.own() / size.time),
                time(loss.waiting),
                time(loss.reference),
                time(loss.ideal),
                time(loss.time),
                since.map_or(Cell::Empty, |(_, size)| Cell::count(size.cores)),
                loss.worst.map_or(Cell::Empty, Cell::id),
                Cell::text(loss.cause),
                Cell::id(rows.len() as u32 + 1),
            ]);
        }
    }
    let columns =
        "timer ranks cores lost share waiting reference ideal time since worst cause place";
    let mut table = Table {
        title: format!(
            "Timers by the exclusive time that they lose at {}: the slowest rank's, or in MPI the mean rank's",
            study.name(largest)
        ),
        columns: columns.split(' ').collect(),
        rows,
        optional: &["reference", "worst", "since", "ideal", "time", "waiting"],
        footnote: Some("No timer loses time.".to_owned()),
    };
    let usual = if is_for_data { usize::MAX } else { USUAL_ROWS };
    arrangement.apply(&mut table, "place", arrangement.limit(usual))?;
    if !is_for_data && !table.rows.is_empty() {
        ["ranks", "cores", "place"]
            .into_iter()
            .for_each(|column| table.blank(column));
        let legend = format!(
            "Waiting is an estimate of the MPI time that other timers' imbalance causes, and is not in lost. \
             Reference is the time at {}, and since the {}s at which the timer's efficiency falls below {}%.",
            study.name(&study.sizes[0]),
            study.noun(),
            100.0 * ACCEPTABLE,
        );
        table.footnote = table
            .footnote
            .into_iter()
            .chain([legend])
            .reduce(|a, b| a + " " + &b);
    }
    Ok(table)
}
