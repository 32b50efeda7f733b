//! The views of what `--mpi-detail` and `--callsite` record, and the peak memory.

use std::collections::HashMap;

use anyhow::Result;
use rankprof_profile::kind::fields_of;
use rankprof_profile::names;
use rankprof_profile::statistics::EventStatistics;

use super::Context;
use super::events::arranged;
use crate::charts::messages::bounds_of;
use crate::output::{Cell, Table, Unit};

const NO_DETAIL: &str = "There are none. `instrument run --mpi-detail` records them.";

fn events<'a>(
    context: &Context<'a>,
) -> impl Iterator<Item = (&'a str, &'a EventStatistics)> + use<'a> {
    let names = &context.definitions.events;
    let all = context.statistics.events.iter();
    all.map(move |of| (names[of.event as usize].as_str(), of))
}

/// The count, total, min, mean and max.
fn numbers(of: Option<&EventStatistics>, unit: Unit) -> [Cell<'static>; 5] {
    let Some(of) = of else {
        return Default::default();
    };
    // Sizes were whole numbers before a file turned their total into a mean.
    let total = of.total.map(|total| {
        if unit == Unit::Bytes {
            total.round()
        } else {
            total
        }
    });
    let mean = total.zip(of.count).map(|(total, count)| total / count);
    let [total, min, mean, max] = [total, of.min, mean, of.max].map(|v| Cell::optional(v, unit));
    [Cell::optional(of.count, Unit::Count), total, min, mean, max]
}

/// A rank or a number of ranks, which may be a range.
fn field<'a>(fields: &HashMap<&str, &'a str>, key: &str) -> Cell<'a> {
    let cell = |text: &'a str| text.parse().map_or(Cell::text(text), Cell::id);
    fields.get(key).copied().map_or(Cell::Empty, cell)
}

pub(super) fn collectives<'a>(context: &Context<'a>) -> Result<Table<'a>> {
    let sizes: HashMap<_, _> = events(context)
        .filter_map(|(name, of)| Some((name.strip_prefix(names::COLLECTIVE_SIZE)?, of)))
        .collect();
    let rows = events(context).filter_map(|(name, of)| {
        let fields = fields_of(name, names::COLLECTIVE_TIME)?;
        let size = sizes
            .get(name.strip_prefix(names::COLLECTIVE_TIME)?)
            .copied();
        let [_, _, sizes @ ..] = numbers(size, Unit::Bytes);
        let mut row = vec![Cell::name(*fields.get("function")?)];
        row.extend(["ranks", "root", "commutes", "inter"].map(|key| field(&fields, key)));
        row.extend(sizes.into_iter().chain(numbers(Some(of), Unit::Time)));
        Some(row)
    });
    let columns = "function ranks root commutes inter min_bytes mean_bytes max_bytes \
                   calls total min mean max";
    let table = Table {
        title: "Collective calls and their time; totals are summed over all threads".to_owned(),
        columns: columns.split(' ').collect(),
        rows: rows.collect(),
        optional: &["min", "min_bytes", "max_bytes", "max", "mean"],
        footnote: Some(NO_DETAIL.to_owned()),
    };
    arranged(context, table, "total")
}

pub(super) fn sizes<'a>(context: &Context<'a>) -> Result<Table<'a>> {
    let rows = events(context).filter_map(|(name, of)| {
        let fields = fields_of(name, names::SIZE_CLASS)?;
        let (from, to) = bounds_of(&fields)?;
        let [messages, bytes, _, mean, _] = numbers(Some(of), Unit::Bytes);
        let function = Cell::name(*fields.get("function")?);
        let received = field(&fields, "received");
        Some(vec![
            function,
            received,
            Cell::Whole(from, Unit::Bytes),
            Cell::Whole(to, Unit::Bytes),
            messages,
            bytes,
            mean,
        ])
    });
    let table = Table {
        title: "Messages by function and size, from all threads together".to_owned(),
        columns: vec![
            "function", "received", "from", "to", "messages", "bytes", "mean",
        ],
        rows: rows.collect(),
        optional: &["mean"],
        footnote: Some(NO_DETAIL.to_owned()),
    };
    arranged(context, table, "bytes")
}

pub(super) fn call_sites<'a>(context: &Context<'a>) -> Result<Table<'a>> {
    let rows = events(context).filter_map(|(name, of)| {
        let site = Cell::name(name.strip_prefix(names::CALL_SITE)?);
        Some(
            [site]
                .into_iter()
                .chain(numbers(Some(of), Unit::Time))
                .collect(),
        )
    });
    let table = Table {
        title: "MPI calls by the place that made them; totals are summed over all threads"
            .to_owned(),
        columns: vec!["site", "calls", "total", "min", "mean", "max"],
        rows: rows.collect(),
        optional: &["min", "max"],
        footnote: Some("There are none. `instrument run --callsite` records them.".to_owned()),
    };
    arranged(context, table, "total")
}

pub(super) fn peak_memory(context: &Context) -> Option<String> {
    let (_, of) = events(context).find(|&(name, _)| name == names::PEAK_MEMORY)?;
    let spelled = |kibibytes: f64| Unit::Bytes.format(kibibytes * 1024.0);
    let (ranks, max) = (context.run.ranks, spelled(of.max?));
    // TAU records it again and again, so that only the largest of its values is a rank's peak.
    Some(match of.count? == ranks as f64 {
        _ if ranks == 1 => format!("peak {max}"),
        true => {
            let (min, mean) = (spelled(of.min?), spelled(of.total? / of.count?));
            format!("peak {min} to {max}, mean {mean}")
        }
        false => format!("peak up to {max}"),
    })
}
