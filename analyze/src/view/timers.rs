//! Lists of timers: their spread over ranks, every statistic for scripts, and single calls.

use anyhow::Result;
use rankprof_profile::Timer;
use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{Quantity, TimerStatistics};

use super::{Context, SPREAD_COLUMNS, spread_cells};
use crate::export::detail_cells;
use crate::output::{Cell, Table, Unit};
use crate::subtree::NO_CALL_PATHS;

type Entry<'a> = (&'a Timer, &'a TimerStatistics);

fn entries<'a>(context: &Context<'a>, kind: Option<TimerKind>) -> Vec<Entry<'a>> {
    let timers = context.timers(context.statistics, kind);
    timers
        .filter(|(timer, _)| context.is_in_group(timer))
        .collect()
}

/// Scripts get the timers that people would, in the same order, with every statistic.
pub(super) fn table<'a>(context: &Context<'a>, kind: Option<TimerKind>) -> Result<Table<'a>> {
    let (options, entries) = (context.options, entries(context, kind));
    let (shown, shown_name) = match options.inclusive || options.arrangement.sorts_by("inclusive") {
        true => (Quantity::Inclusive(context.metric), "inclusive"),
        false => (Quantity::Exclusive(context.metric), "exclusive"),
    };
    let (noun, if_none) = match kind {
        Some(TimerKind::CallPath) => ("Call paths", NO_CALL_PATHS.to_owned()),
        Some(TimerKind::Sample) => ("Samples", super::sampling::why_none(context)),
        _ => ("Timers", "There are none.".to_owned()),
    };
    let mut table = spreads(context, &entries, shown);
    let (metric, over) = (context.metric_name(), context.over_population());
    table.title = format!(
        "{noun} by {shown_name} {metric}{over}{}",
        context.share_of()
    );
    table.footnote = Some(match &options.group {
        Some(group) => format!("None is in the group {group}."),
        None => if_none,
    });
    let order = (options.arrangement).apply(&mut table, "total", options.limit())?;
    if context.is_for_data() {
        return Ok(every_statistic(
            context,
            order.iter().map(|&at| entries[at]),
        ));
    }

    // These are there to sort by, or say nothing for this profile.
    let is_single = context.run.threads == 1;
    let all_ran = |(_, timer): Entry| {
        timer
            .over_threads(Quantity::Calls)
            .is_none_or(|s| s.absent == 0)
    };
    let mut hidden = vec!["total"];
    if is_single {
        hidden.extend(SPREAD_COLUMNS);
        table.optional = match shown {
            Quantity::Inclusive(_) => &["exclusive", "calls"],
            _ => &["inclusive", "calls"],
        };
    } else {
        hidden.push(shown_name);
    }
    if order.iter().all(|&at| all_ran(entries[at])) {
        hidden.push(context.population());
    }
    for column in hidden {
        table.blank(column);
    }
    table.keep(if is_single { shown_name } else { "mean" });
    Ok(table)
}

fn spreads<'a>(context: &Context<'a>, entries: &[Entry<'a>], shown: Quantity) -> Table<'a> {
    let unit = context.unit();
    let rows = entries.iter().map(|&(timer, of)| {
        let spread = context.spread(of, shown);
        let ran = match context.compares_threads() {
            true => of.over_threads(Quantity::Calls),
            false => of.over_ranks(Quantity::Calls),
        };
        let total = of.over_ranks(shown).map(|spread| spread.total);
        let mut row = vec![
            Cell::name(&timer.name),
            context.share(of, shown),
            Cell::optional(total, unit),
        ];
        row.extend(spread_cells(spread, unit));
        row.extend([
            context.worst_rank(spread),
            Cell::optional(spread.and_then(|s| s.worst?.least_thread), unit),
            context.mean(of, Quantity::Exclusive(context.metric)),
            context.mean(of, Quantity::Inclusive(context.metric)),
            context.mean(of, Quantity::Calls),
            ran.map_or(Cell::Empty, |ran| Cell::count(ran.count)),
        ]);
        row
    });
    let after = ["worst", "its_fastest", "exclusive", "inclusive", "calls"];
    let before = ["timer", "share", "total"];
    Table {
        columns: [
            &before[..],
            &SPREAD_COLUMNS,
            &after,
            &[context.population()],
        ]
        .concat(),
        rows: rows.collect(),
        optional: &[
            "inclusive",
            "exclusive",
            "calls",
            "its_fastest",
            "ranks",
            "threads",
            "stddev",
            "median",
            "min",
            "worst",
        ],
        ..Table::default()
    }
}

/// Statistics over threads, as ParaProf has them.
fn every_statistic<'a>(
    context: &Context<'a>,
    entries: impl Iterator<Item = Entry<'a>>,
) -> Table<'a> {
    let mut quantities = vec![
        ("-", "calls", Quantity::Calls),
        ("-", "subroutines", Quantity::Subroutines),
    ];
    for (metric, name) in context.definitions.metrics.iter().enumerate() {
        if context.options.metric.is_none() || metric == context.metric {
            quantities.push((name, "exclusive", Quantity::Exclusive(metric)));
            quantities.push((name, "inclusive", Quantity::Inclusive(metric)));
        }
    }
    let mut rows = Vec::new();
    for (timer, of) in entries {
        let kind = timer.kind().label();
        for &(metric, name, quantity) in &quantities {
            let spread = (of.over_threads(quantity)).map(|spread| context.counting_absent(spread));
            let mut row = vec![
                Cell::text(metric),
                Cell::name(&timer.name),
                Cell::text(name),
                Cell::count(spread.map_or(0, |spread| spread.count)),
                Cell::optional(spread.map(|spread| spread.total), Unit::Count),
            ];
            row.extend(spread_cells(spread, Unit::Count));
            row.push(context.worst_rank(spread));
            row.extend([kind, &timer.groups].map(Cell::text));
            rows.push(row);
        }
    }
    let before = ["metric", "event", "quantity", "threads", "total"];
    Table {
        columns: [
            &before[..],
            &SPREAD_COLUMNS,
            &["worst_rank", "kind", "groups"],
        ]
        .concat(),
        rows,
        ..Table::default()
    }
}

pub(super) fn single_calls<'a>(context: &Context<'a>) -> Result<Table<'a>> {
    let entries = entries(context, Some(TimerKind::Flat)).into_iter();
    let rows = entries.filter_map(|(timer, of)| {
        let detail = of.detail.as_ref()?;
        let mut row = vec![
            Cell::name(&timer.name),
            Cell::count(detail.histogram.count()),
            Cell::Number(detail.sum, Unit::Time),
        ];
        row.extend(detail_cells(detail));
        Some(row)
    });
    let mut table = Table {
        title: "Wall time of single calls, inclusive; totals are summed over all threads"
            .to_owned(),
        columns: vec![
            "timer", "calls", "total", "min", "max", "mean", "median", "p99", "bytes",
        ],
        rows: rows.collect(),
        optional: &["total", "min", "median", "p99", "bytes"],
        footnote: Some("There are none. Only rankprof's merged profiles hold them.".to_owned()),
    };
    let options = context.options;
    (options.arrangement).apply(&mut table, "total", options.limit())?;
    Ok(table)
}
