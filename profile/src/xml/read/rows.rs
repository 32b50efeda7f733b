//! Reads the tables of numbers in a `<profile>` or a derived entity.

use std::borrow::Cow;

use super::cursor::{Cursor, Place, quoted};
use super::ids::{Ids, Space};
use super::words::Words;
use crate::error::Fault;
use crate::{CallDetail, Definitions, EventRow, Histogram, ThreadProfile, TimerRow, Value, limits};

/// What the ids in one thread's tables mean.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) own: &'a Ids,
    pub(super) shared: &'a Ids,
    pub(super) definitions: &'a Definitions,
}

impl Scope<'_> {
    fn metrics(self) -> usize {
        self.definitions.metrics.len()
    }

    #[inline]
    fn position(self, space: Space, id: u32) -> Result<u32, String> {
        let position = (self.own.position(space, id)).or_else(|| self.shared.position(space, id));
        position.ok_or_else(|| format!("{} {id} is not defined", space.noun()))
    }

    fn listed_metrics(self, listed: &str) -> Result<Vec<usize>, String> {
        let position = |word: &str| {
            let id = (word.parse()).map_err(|_| format!("{} is no metric id", quoted(word)))?;
            Ok(self.position(Space::Metric, id)? as usize)
        };
        listed.split_ascii_whitespace().map(position).collect()
    }

    /// Reads the id that starts a row, and gives its position in the definitions.
    #[inline(always)]
    fn start_row(self, space: Space, words: &mut Words) -> Result<Option<u32>, Fault> {
        if words.has_ended() {
            return Ok(None);
        }
        let position = self.position(space, words.whole()?);
        position.map(Some).map_err(|cause| words.fault(cause))
    }

    /// Reads a timer's id, and gives its place among the sorted `rows`.
    fn timer_row(self, words: &mut Words, rows: &[TimerRow]) -> Result<Option<usize>, Fault> {
        let place_of = |timer: u32| match rows.get(timer as usize) {
            Some(row) if row.timer == timer => Ok(timer as usize),
            _ => rows.binary_search_by_key(&timer, |row| row.timer),
        };
        let found = self.start_row(Space::Timer, words)?.map(place_of);
        let no_row = |_| words.fault("a timer has no row in interval_data");
        found.transpose().map_err(no_row)
    }
}

/// What a `<profile>` says besides its numbers.
pub(super) struct Remarks {
    /// The name of the snapshot.
    pub(super) name: Option<String>,
    pub(super) has_dropped_rows: bool,
}

/// Replaces a thread's rows with those in the current element.
pub(super) fn read(
    cursor: &mut Cursor,
    scope: Scope,
    thread: &mut ThreadProfile,
) -> Result<Remarks, Fault> {
    thread.timers.clear();
    thread.values.clear();
    thread.events.clear();
    let (mut call_data, mut name) = (None, None);
    while let Some(tag) = cursor.child()? {
        match tag.name() {
            "interval_data" | "derivedinterval_data" => {
                let listed: String = cursor.attribute(&tag, "metrics")?;
                let metrics = scope.listed_metrics(&listed);
                let metrics = metrics.map_err(|cause| cursor.fault(cause))?;
                Table::read(cursor)?.timers(scope, &metrics, thread)?;
            }
            "atomic_data" | "derivedatomic_data" => Table::read(cursor)?.events(scope, thread)?,
            "name" => name = Some(cursor.text()?.trim().to_owned()),
            "call_data" => call_data = Some(Table::read(cursor)?),
            _ => cursor.skip()?,
        }
    }
    let rows = rows_with_data(thread);
    keep_last_rows(thread, scope.metrics());
    let has_dropped_rows = rows_with_data(thread) < rows;
    call_data.map_or(Ok(()), |table| table.details(scope, &mut thread.timers))?;
    Ok(Remarks {
        name,
        has_dropped_rows,
    })
}

fn rows_with_data(thread: &ThreadProfile) -> usize {
    thread.timers.len() + thread.events.iter().filter(|row| row.count > 0.0).count()
}

/// Puts rows in the order of the definitions. Of two for one name the later wins, as in ParaProf.
fn keep_last_rows(thread: &mut ThreadProfile, metrics: usize) {
    thread.events.reverse();
    thread.events.sort_by_key(|row| row.event);
    thread.events.dedup_by_key(|row| row.event);

    if thread.timers.is_sorted_by(|a, b| a.timer < b.timer) {
        return;
    }
    let mut order: Vec<usize> = (0..thread.timers.len()).rev().collect();
    order.sort_by_key(|&at| thread.timers[at].timer);
    order.dedup_by_key(|at| thread.timers[*at].timer);
    let values_of = |&at: &usize| &thread.values[at * metrics..][..metrics];
    thread.values = order.iter().flat_map(values_of).copied().collect();
    thread.timers = order.iter().map(|&at| thread.timers[at].clone()).collect();
}

struct Table<'a> {
    text: Cow<'a, str>,
    start: Place<'a>,
}

impl<'a> Table<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Result<Self, Fault> {
        let start = cursor.place();
        let text = cursor.text()?;
        Ok(Self { text, start })
    }

    fn words(&self) -> Words<'_> {
        Words::new(&self.text, self.start)
    }

    fn timers(
        &self,
        scope: Scope,
        metrics: &[usize],
        thread: &mut ThreadProfile,
    ) -> Result<(), Fault> {
        let (mut words, width) = (self.words(), scope.metrics());
        // A number takes two bytes at least, and a thread has one row for each timer as a rule.
        let rows = scope
            .definitions
            .timers
            .len()
            .min(self.text.len() / (6 + 4 * width));
        thread.timers.reserve(rows);
        thread.values.reserve(rows * width);
        while let Some(timer) = scope.start_row(Space::Timer, &mut words)? {
            thread.timers.push(TimerRow {
                timer,
                calls: words.float()?,
                subroutines: words.float()?,
                detail: None,
            });
            let first = thread.values.len();
            let end = limits::RANK_ROWS.check(first + width);
            let end = end.map_err(|cause| words.fault(cause))?;
            thread.values.resize(end, Value::UNAVAILABLE);
            for metric in metrics {
                thread.values[first + metric] = Value {
                    exclusive: words.float()?,
                    inclusive: words.float()?,
                };
            }
        }
        Ok(())
    }

    fn events(&self, scope: Scope, thread: &mut ThreadProfile) -> Result<(), Fault> {
        let mut words = self.words();
        while let Some(event) = scope.start_row(Space::Event, &mut words)? {
            thread.events.push(EventRow {
                event,
                count: words.float()?,
                max: words.float()?,
                min: words.float()?,
                mean: words.float()?,
                sum_of_squares: words.float()?,
            });
        }
        Ok(())
    }

    fn details(&self, scope: Scope, rows: &mut [TimerRow]) -> Result<(), Fault> {
        for mut words in self.words().lines() {
            let Some(row) = scope.timer_row(&mut words, rows)? else {
                continue;
            };
            let detail = if words.take_if(b'=') {
                let other = scope.timer_row(&mut words, rows)?;
                (other.and_then(|other| rows[other].detail.clone()))
                    .ok_or_else(|| words.fault("= must name the timer of an earlier line"))?
            } else {
                Box::new(detail(&mut words)?)
            };
            rows[row].detail = Some(detail);
        }
        Ok(())
    }
}

fn detail(words: &mut Words) -> Result<CallDetail, Fault> {
    let (min, max, sum) = (words.time()?, words.time()?, words.time()?);
    let bytes = (!words.take_if(b'-')).then(|| words.whole()).transpose()?;
    let (mut histogram, mut bucket) = (Histogram::default(), 0_u16);
    while !words.has_ended() {
        bucket = (bucket.checked_add(words.whole()?))
            .ok_or_else(|| words.fault("a histogram's bucket is out of range"))?;
        histogram.add(bucket, words.whole()?);
    }
    Ok(CallDetail {
        min,
        max,
        sum,
        bytes,
        histogram,
    })
}
