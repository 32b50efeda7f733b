//! Turns one row group back into threads' rows.

use std::ops::Range;

use polars::prelude::PolarsResult;
use polars_arrow::array::{PrimitiveArray, StaticArray, Utf8ViewArray};
use rankprof_profile::error::Fault;
use rankprof_profile::{
    CallDetail, Definitions, EventRow, Histogram, ThreadId, ThreadProfile, TimerRow, Value,
};

use crate::columns;
use crate::footer::Part;
use crate::frame::Frame;

pub(super) fn rows_of(frame: &Frame, timer: u32) -> PolarsResult<Range<usize>> {
    let ids = frame.whole_numbers("id")?;
    let ids = ids.values();
    Ok(ids.partition_point(|&id| id < timer)..ids.partition_point(|&id| id <= timer))
}

/// Adds threads, or rows to them. With a `rank`, only its threads get rows.
pub(super) fn add(
    frame: &Frame,
    holds: Part,
    definitions: &Definitions,
    rank: Option<u32>,
    threads: &mut Vec<ThreadProfile>,
) -> Result<(), Fault> {
    let [node, context, thread] = columns::THREAD_ID.map(|name| frame.whole_numbers(name));
    let (node, context, thread) = (node?, context?, thread?);
    let ids = node
        .values_iter()
        .zip(context.values_iter())
        .zip(thread.values_iter());
    let ids = ids.map(|((&node, &context), &thread)| ThreadId {
        node,
        context,
        thread,
    });
    let ids = ids
        .enumerate()
        .filter(|(_, id)| rank.is_none_or(|rank| id.node == rank));
    if holds == Part::Threads {
        threads.extend(ids.map(|(_, id)| ThreadProfile {
            id,
            ..ThreadProfile::default()
        }));
        return Ok(());
    }
    let rows = with_owners(ids, threads).ok_or("a row's thread is not in its block")?;
    match holds {
        Part::Timers => add_timers(frame, definitions, &rows, threads),
        Part::UserEvents => add_events(frame, definitions, &rows, threads),
        _ => add_metadata(frame, &rows, threads),
    }
}

/// A row of the frame, and the position of its thread.
type Owned = (u32, u32);

fn with_owners(
    ids: impl Iterator<Item = (usize, ThreadId)>,
    threads: &[ThreadProfile],
) -> Option<Vec<Owned>> {
    let known: Vec<ThreadId> = threads.iter().map(|thread| thread.id).collect();
    let (mut rows, mut owner) = (Vec::with_capacity(ids.size_hint().1?), 0);
    for (row, id) in ids {
        owner = match known.get(owner + 1) {
            Some(&next) if next == id => owner + 1,
            _ => known.binary_search(&id).ok()?,
        };
        rows.push((row as u32, owner as u32));
    }
    Some(rows)
}

pub(super) fn defined<T>(id: u32, definitions: &[T]) -> Result<u32, &'static str> {
    let id = Some(id).filter(|&id| (id as usize) < definitions.len());
    id.ok_or("an id is not in the footer's definitions")
}

fn add_metadata(frame: &Frame, rows: &[Owned], threads: &mut [ThreadProfile]) -> Result<(), Fault> {
    let (names, values) = (
        frame.array::<Utf8ViewArray>("name")?,
        frame.array::<Utf8ViewArray>("value")?,
    );
    for &(row, owner) in rows {
        let entry = (
            names.value(row as usize).into(),
            values.value(row as usize).into(),
        );
        threads[owner as usize].metadata.push(entry);
    }
    Ok(())
}

fn add_timers(
    frame: &Frame,
    definitions: &Definitions,
    rows: &[Owned],
    threads: &mut [ThreadProfile],
) -> Result<(), Fault> {
    let id = frame.whole_numbers("id")?;
    let [calls, subroutines] = frame.floats(columns::COUNTS)?;
    let metrics = (definitions.metrics.iter())
        .map(|metric| frame.floats(columns::of_metric(metric)))
        .collect::<PolarsResult<Vec<_>>>()?;
    let detail_of = frame.has_details.then(|| details(frame)).transpose()?;

    let mut counts = vec![0; threads.len()];
    rows.iter()
        .for_each(|&(_, owner)| counts[owner as usize] += 1);
    for (thread, count) in threads.iter_mut().zip(counts) {
        thread.timers.reserve_exact(count);
        thread.values.reserve_exact(count * metrics.len());
    }
    for &(row, owner) in rows {
        let (row, thread) = (row as usize, &mut threads[owner as usize]);
        thread.timers.push(TimerRow {
            timer: defined(id.value(row), &definitions.timers)?,
            calls: calls[row],
            subroutines: subroutines[row],
            detail: detail_of
                .as_ref()
                .map_or(Ok(None), |detail_of| detail_of(row))?,
        });
        thread
            .values
            .extend(metrics.iter().map(|[exclusive, inclusive]| Value {
                exclusive: exclusive[row],
                inclusive: inclusive[row],
            }));
    }
    Ok(())
}

type Detail = Result<Option<Box<CallDetail>>, Fault>;

/// A function from a row to its single calls.
fn details(frame: &Frame) -> PolarsResult<impl Fn(usize) -> Detail> {
    let [min, max, sum] = frame.floats(columns::CALL_TIMES)?;
    let bytes = frame.array::<PrimitiveArray<u64>>("bytes")?;
    let buckets = frame.lists::<u32>(columns::BUCKETS)?;
    let bucket_calls = frame.lists::<u64>(columns::BUCKET_CALLS)?;
    Ok(move |row: usize| {
        if sum[row].is_nan() {
            return Ok(None);
        }
        let mut histogram = Histogram::default();
        for (&bucket, &calls) in buckets.of(row).iter().zip(bucket_calls.of(row)) {
            histogram.add(bucket.try_into()?, calls);
        }
        Ok(Some(Box::new(CallDetail {
            min: min[row],
            max: max[row],
            sum: sum[row],
            bytes: bytes.get(row),
            histogram,
        })))
    })
}

fn add_events(
    frame: &Frame,
    definitions: &Definitions,
    rows: &[Owned],
    threads: &mut [ThreadProfile],
) -> Result<(), Fault> {
    let id = frame.whole_numbers("id")?;
    let fields = frame.floats(columns::EVENT_FIELDS)?;
    for &(row, owner) in rows {
        let [count, max, min, mean, sum_of_squares] = fields.each_ref().map(|it| it[row as usize]);
        threads[owner as usize].events.push(EventRow {
            event: defined(id.value(row as usize), &definitions.events)?,
            count,
            max,
            min,
            mean,
            sum_of_squares,
        });
    }
    Ok(())
}
