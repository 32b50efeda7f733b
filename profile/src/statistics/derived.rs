//! The statistics of a `TAU_SUMMARY` file, which has derived entities and no thread's rows.

use std::collections::HashMap;

use super::run::RunCollector;
use super::{EventStatistics, Quantity, Run, Spread, Statistics, TimerStatistics, finite};
use crate::error::Fault;
use crate::input::Block;
use crate::{EventRow, ThreadProfile};

/// `block` has the definitions and rank 0's metadata.
pub(crate) fn from_derived(
    block: &Block,
    entities: &HashMap<String, ThreadProfile>,
) -> Result<Statistics, Fault> {
    let entity = |name| {
        let lacking = || format!("the file has no thread's rows, and no summary entity {name}");
        entities.get(name).ok_or_else(lacking)
    };
    let (total, mean_of_all) = (entity("total")?, entity("mean_all")?);
    let (mean, stddev) = (entity("mean_no_null")?, entity("stddev_no_null")?);
    let (min, max) = (entity("min_no_null")?, entity("max_no_null")?);

    let mut timers = Vec::new();
    let mut threads = 0;
    for row in total.timers.iter().filter(|row| row.calls > 0.0) {
        let lacking = "a timer is missing from one of the summary's entities";
        let numbers = |entity| quantities(entity, row.timer).ok_or(lacking);
        let (total, stddev) = (numbers(total)?, numbers(stddev)?);
        let (min, max) = (numbers(min)?, numbers(max)?);
        // The file states neither number of threads, but each is a total over a mean.
        let count = (row.calls / numbers(mean)?[0]).round() as u64;
        threads = (row.calls / numbers(mean_of_all)?[0]).round() as u64;
        let spread = |at: usize| {
            Some(Spread {
                count,
                total: finite(total[at])?,
                // TAU stores -1 when no thread has a positive value.
                min: finite(min[at])?.max(0.0),
                max: finite(max[at])?,
                stddev: finite(stddev[at])?,
                absent: threads.saturating_sub(count),
                ..Spread::default()
            })
        };
        timers.push(TimerStatistics {
            timer: row.timer,
            threads: (0..total.len()).map(spread).collect(),
            ..TimerStatistics::default()
        });
    }

    // A mean of the threads' means is not the mean of the values, so there is no total.
    let recorded = mean_of_all.events.iter().filter(|row| row.count > 0.0);
    let events = recorded.map(|row| EventStatistics {
        event: row.event,
        count: finite((row.count * threads as f64).round()),
        max: event_row(max, row.event).and_then(|largest| finite(largest.max)),
        ..EventStatistics::default()
    });

    let mut rank_zero = RunCollector::default();
    rank_zero.add(block);
    let Run {
        command,
        started,
        mut phases,
        ..
    } = rank_zero.finish();
    for (metric, whole) in phases.whole.iter_mut().enumerate() {
        let inclusive = |timer: &TimerStatistics| timer.over_threads(Quantity::Inclusive(metric));
        *whole = (timers.iter().filter_map(inclusive)).max_by(|a, b| a.total.total_cmp(&b.total));
    }
    Ok(Statistics {
        run: Run {
            command,
            started,
            phases,
            threads,
            summary_only: true,
            ..Run::default()
        },
        timers,
        events: events.collect(),
        ..Statistics::default()
    })
}

fn quantities(entity: &ThreadProfile, timer: u32) -> Option<Vec<f64>> {
    let at = (entity.timers.binary_search_by_key(&timer, |row| row.timer)).ok()?;
    let (row, metrics) = (
        &entity.timers[at],
        entity.values.len() / entity.timers.len(),
    );
    let values = entity.values[at * metrics..][..metrics].iter();
    let values = values.flat_map(|value| [value.exclusive, value.inclusive]);
    Some(
        [row.calls, row.subroutines]
            .into_iter()
            .chain(values)
            .collect(),
    )
}

fn event_row(entity: &ThreadProfile, event: u32) -> Option<&EventRow> {
    let at = entity.events.binary_search_by_key(&event, |row| row.event);
    entity.events.get(at.ok()?)
}
