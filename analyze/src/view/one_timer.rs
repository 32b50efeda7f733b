//! One timer on each rank.

use anyhow::{Context as _, Result, ensure};
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::statistics::{Quantity, TimerStatistics};
use rankprof_profile::{ThreadProfile, Timer};

use super::{Absent, Context, SPREAD_COLUMNS, spread_cells};
use crate::load::scan;
use crate::output::{Cell, Table, Unit};
use crate::subtree::{find_timer, unthrottled};

pub(super) fn tables<'a>(context: &Context<'a>) -> Result<Vec<Table<'a>>> {
    let options = context.options;
    let (timer, statistics) = find(context).with_context(|| options.input.display().to_string())?;
    let wanted = Wanted {
        // A subtree adds up the rows of many timers.
        timer: Some(statistics.timer).filter(|_| options.selection.under.is_none()),
        metadata: false,
        events: false,
        ..Wanted::ALL
    };
    let rows_of = |block: &Block| -> Vec<_> {
        let row = |thread| row(context, statistics.timer, thread);
        block.threads.iter().filter_map(row).collect()
    };
    let mut rows = Vec::new();
    scan(
        &options.input,
        &options.selection,
        wanted,
        rows_of,
        |_, more| {
            rows.extend(more);
            Ok(())
        },
    )?;

    let population = if context.run.is_threaded() {
        "thread"
    } else {
        "rank"
    };
    let mut table = Table {
        title: format!("{} on each {population}", context.metric_name()),
        columns: vec![
            "rank",
            "context",
            "thread",
            "exclusive",
            "inclusive",
            "calls",
            "subroutines",
        ],
        rows,
        optional: &["subroutines"],
        footnote: None,
    };
    let usual_order = match (context.is_for_data(), options.inclusive) {
        (true, _) => "rank",
        (false, true) => "inclusive",
        (false, false) => "exclusive",
    };
    options
        .arrangement
        .apply(&mut table, usual_order, options.limit())?;
    if context.is_for_data() {
        return Ok(vec![table]);
    }
    if table
        .rows
        .iter()
        .all(|row| matches!(row[1], Cell::Whole(0, _)))
    {
        table.blank("context");
    }
    if !context.run.is_threaded() {
        table.blank("thread");
    }
    Ok(vec![spreads(context, timer, statistics), table])
}

fn find<'a>(context: &Context<'a>) -> Result<(&'a Timer, &'a TimerStatistics)> {
    ensure!(
        !context.run.summary_only,
        "a TAU summary has no thread's rows, which --timer needs"
    );
    let asked = context.options.timer.as_deref().unwrap_or_default();
    let timers: Vec<_> = context.timers(context.statistics, None).collect();
    let names = timers.iter().map(|(timer, _)| unthrottled(&timer.name));
    let name = find_timer(unthrottled(asked), names)?;
    let is_named = |(timer, _): &(&Timer, _)| Some(unthrottled(&timer.name)) == name.as_deref();
    let found = timers.into_iter().find(is_named);
    found.with_context(|| {
        format!("no timer is named {asked:?}; --filter finds one by a part of its name")
    })
}

fn row(context: &Context, timer: u32, thread: &ThreadProfile) -> Option<Vec<Cell<'static>>> {
    let numbers = match thread.timers.binary_search_by_key(&timer, |row| row.timer) {
        Ok(at) => {
            let value = thread.values[at * context.definitions.metrics.len() + context.metric];
            let row = &thread.timers[at];
            [value.exclusive, value.inclusive, row.calls, row.subroutines]
        }
        Err(_) if context.options.absent == Absent::Zero => [0.0; 4],
        Err(_) => return None,
    };
    let units = [context.unit(), context.unit(), Unit::Count, Unit::Count];
    let numbers = numbers
        .into_iter()
        .zip(units)
        .map(|(number, unit)| Cell::Number(number, unit));
    Some(
        [thread.id.node, thread.id.context, thread.id.thread]
            .map(Cell::id)
            .into_iter()
            .chain(numbers)
            .collect(),
    )
}

fn spreads<'a>(context: &Context, timer: &Timer, statistics: &TimerStatistics) -> Table<'a> {
    let quantities = [
        (
            "exclusive",
            Quantity::Exclusive(context.metric),
            context.unit(),
        ),
        (
            "inclusive",
            Quantity::Inclusive(context.metric),
            context.unit(),
        ),
        ("calls", Quantity::Calls, Unit::Count),
    ];
    let row = |(label, quantity, unit)| {
        let cells = spread_cells(context.spread(statistics, quantity), unit);
        [Cell::text(label)].into_iter().chain(cells).collect()
    };
    Table {
        title: format!("{}{}", timer.name, context.over_population()),
        columns: [&["quantity"], &SPREAD_COLUMNS[..]].concat(),
        rows: quantities.map(row).into(),
        ..Table::default()
    }
}
