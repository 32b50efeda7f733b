//! User events, and the message sizes among them.

use anyhow::Result;

use super::Context;
use crate::charts::messages::operation_of;
use crate::output::{Cell, Table, Unit};

pub(super) fn all<'a>(context: &Context<'a>) -> Result<Table<'a>> {
    let table = Table {
        title: "User events, from all threads together".to_owned(),
        columns: vec!["event", "count", "total", "min", "max", "mean", "stddev"],
        rows: rows(context, Unit::Count, Some),
        optional: &["stddev", "total"],
        footnote: Some("There are none.".to_owned()),
    };
    arranged(context, table, "count")
}

pub(super) fn messages<'a>(context: &Context<'a>) -> Result<Table<'a>> {
    let table = Table {
        title: "Message sizes, from all threads together".to_owned(),
        columns: vec![
            "operation",
            "messages",
            "bytes",
            "min",
            "max",
            "mean",
            "stddev",
        ],
        rows: rows(context, Unit::Bytes, operation_of),
        optional: &["stddev"],
        footnote: Some("There are none. TAU_TRACK_MESSAGE=1 records them.".to_owned()),
    };
    arranged(context, table, "bytes")
}

pub(super) fn arranged<'a>(
    context: &Context,
    mut table: Table<'a>,
    usual: &str,
) -> Result<Table<'a>> {
    let options = context.options;
    (options.arrangement).apply(&mut table, usual, options.limit())?;
    Ok(table)
}

/// A row for each event that `label` has a name for.
fn rows<'a>(
    context: &Context<'a>,
    unit: Unit,
    label: impl Fn(&'a str) -> Option<&'a str>,
) -> Vec<Vec<Cell<'a>>> {
    let rows = context.statistics.events.iter().filter_map(|of| {
        let name = label(&context.definitions.events[of.event as usize])?;
        let per_value = |sum: Option<f64>| Some(sum? / of.count?);
        let mean = per_value(of.total);
        let variance = per_value(of.sum_of_squares)
            .zip(mean)
            .map(|(s, m)| s - m * m);
        // The difference of squares leaves rounding noise where all values are equal.
        let stddev = variance.map(|v| {
            if of.min == of.max {
                0.0
            } else {
                v.max(0.0).sqrt()
            }
        });
        let total = of.total.map(|sum| {
            if unit == Unit::Bytes {
                sum.round()
            } else {
                sum
            }
        });
        let mut row = vec![Cell::name(name), Cell::optional(of.count, Unit::Count)];
        row.extend([total, of.min, of.max, mean, stddev].map(|v| Cell::optional(v, unit)));
        Some(row)
    });
    rows.collect()
}
