//! The bandwidth of the timers to which a program has added bytes.

use anyhow::Result;
use rankprof_profile::Timer;
use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::TimerStatistics;

use super::Context;
use crate::output::{Cell, Table, Unit};

/// A timer's bytes, and those over its time in bytes a second: the rate of one thread while it is in
/// the timer. MPI's own timers have none, since many calls return long before their data has moved.
pub fn of_timer(timer: &Timer, of: &TimerStatistics) -> Option<(u64, f64)> {
    let detail = of.detail.as_ref().filter(|_| !timer.is_mpi())?;
    let bytes = detail.bytes?;
    Some((bytes, bytes as f64 / detail.sum * 1e6))
}

pub(super) fn table<'a>(context: &Context<'a>) -> Result<Table<'a>> {
    let rows_of = |kind| -> Vec<_> {
        let timers = context.timers(context.statistics, Some(kind));
        let chosen = timers.filter(|(timer, _)| context.is_in_group(timer));
        chosen.filter_map(|(timer, of)| row(timer, of)).collect()
    };
    let mut rows = rows_of(TimerKind::CallPath);
    if rows.is_empty() {
        rows = rows_of(TimerKind::Flat);
    }
    let mut table = Table {
        title: "Bytes over inclusive wall time, from all threads together".to_owned(),
        columns: vec![
            "timer",
            "bandwidth",
            "bytes",
            "calls",
            "total",
            "mean",
            "median",
        ],
        rows,
        optional: &["total", "calls", "bytes", "median"],
        footnote: Some(
            "There are none. RANKPROF_ADD_BYTES or rankprof::add_bytes gives bytes to a timer."
                .to_owned(),
        ),
    };
    let options = context.options;
    (options.arrangement).apply(&mut table, "bandwidth", options.limit())?;
    Ok(table)
}

fn row<'a>(timer: &'a Timer, of: &TimerStatistics) -> Option<Vec<Cell<'a>>> {
    let ((bytes, bandwidth), detail) = (of_timer(timer, of)?, of.detail.as_ref()?);
    let mut row = vec![
        Cell::name(&timer.name),
        Cell::Number(bandwidth, Unit::Bandwidth),
        Cell::Whole(bytes, Unit::Bytes),
        Cell::count(detail.histogram.count()),
    ];
    let times = [detail.sum, detail.mean(), detail.median()];
    row.extend(times.map(|time| Cell::Number(time, Unit::Time)));
    Some(row)
}
