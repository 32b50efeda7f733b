//! Reads the tables of numbers in a `<profile>` or a derived entity.

use std::fmt::Display;
use std::str::{FromStr, SplitAsciiWhitespace};

use super::cursor::{Cursor, fault_at, newlines};
use super::ids::{Ids, Space};
use crate::error::Fault;
use crate::{CallDetail, EventRow, Histogram, ThreadProfile, TimerRow, Value};

/// What the ids in one thread's tables mean.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) own: &'a Ids,
    pub(super) shared: &'a Ids,
    pub(super) metrics: usize,
}

impl Scope<'_> {
    fn position(self, space: Space, word: &str) -> Result<usize, String> {
        let noun = space.noun();
        let id = (word.parse()).map_err(|_| format!("{} is no {noun} id", quoted(word)))?;
        let position = (self.own.position(space, id)).or_else(|| self.shared.position(space, id));
        let position = position.ok_or_else(|| format!("{noun} {id} is not defined"))?;
        Ok(position as usize)
    }
}

/// Replaces a thread's rows with those in the current element.
pub(super) fn read(
    cursor: &mut Cursor,
    scope: Scope,
    thread: &mut ThreadProfile,
) -> Result<(), Fault> {
    thread.timers.clear();
    thread.values.clear();
    thread.events.clear();
    let mut call_data = None;
    while let Some(tag) = cursor.child()? {
        match tag.name() {
            "interval_data" | "derivedinterval_data" => {
                let listed: String = cursor.attribute(&tag, "metrics")?;
                let metrics = (listed.split_ascii_whitespace())
                    .map(|word| scope.position(Space::Metric, word))
                    .collect::<Result<Vec<_>, _>>()
                    .map_err(|cause| cursor.fault(cause))?;
                Table::read(cursor)?.timers(scope, &metrics, thread)?;
            }
            "atomic_data" | "derivedatomic_data" => Table::read(cursor)?.events(scope, thread)?,
            "call_data" => call_data = Some(Table::read(cursor)?),
            _ => cursor.skip()?,
        }
    }
    sort_rows(thread, scope.metrics);
    call_data.map_or(Ok(()), |table| table.details(scope, &mut thread.timers))
}

/// Puts rows in the order of the definitions. Of two for one name the later wins, as in ParaProf.
fn sort_rows(thread: &mut ThreadProfile, metrics: usize) {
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

struct Table {
    text: String,
    first_line: usize,
}

impl Table {
    fn read(cursor: &mut Cursor) -> Result<Self, Fault> {
        let first_line = cursor.line();
        let text = cursor.text()?;
        Ok(Self { text, first_line })
    }

    fn words<'a>(&'a self, part: &'a str) -> Words<'a> {
        Words {
            table: self,
            rest: part.split_ascii_whitespace(),
            last: part,
        }
    }

    fn timers(
        &self,
        scope: Scope,
        metrics: &[usize],
        thread: &mut ThreadProfile,
    ) -> Result<(), Fault> {
        let mut words = self.words(&self.text);
        while let Some(timer) = words.start_row(scope, Space::Timer)? {
            thread.timers.push(TimerRow {
                timer,
                calls: words.float()?,
                subroutines: words.float()?,
                detail: None,
            });
            let first = thread.values.len();
            thread
                .values
                .resize(first + scope.metrics, Value::UNAVAILABLE);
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
        let mut words = self.words(&self.text);
        while let Some(event) = words.start_row(scope, Space::Event)? {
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
        for line in self.text.lines() {
            let mut words = self.words(line);
            let Some(row) = words.timer_row(scope, rows)? else {
                continue;
            };
            let detail = if words.take_if("=") {
                let other = words.timer_row(scope, rows)?;
                (other.and_then(|other| rows[other].detail.clone()))
                    .ok_or_else(|| words.fault("= must name the timer of an earlier line"))?
            } else {
                Box::new(words.detail()?)
            };
            rows[row].detail = Some(detail);
        }
        Ok(())
    }
}

struct Words<'a> {
    table: &'a Table,
    rest: SplitAsciiWhitespace<'a>,
    /// A part of the table's text, whose address gives the line for an error.
    last: &'a str,
}

impl<'a> Words<'a> {
    #[cold]
    fn fault(&self, cause: impl Display) -> Fault {
        let Table { text, first_line } = self.table;
        let before = &text[..self.last.as_ptr().addr() - text.as_ptr().addr()];
        fault_at(first_line + newlines(before), cause)
    }

    fn next(&mut self) -> Option<&'a str> {
        self.last = self.rest.next()?;
        Some(self.last)
    }

    fn peek(&self) -> Option<&'a str> {
        self.rest.clone().next()
    }

    fn take_if(&mut self, word: &str) -> bool {
        self.peek() == Some(word) && self.next().is_some()
    }

    fn parse<T>(&mut self, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, Fault> {
        let Some(word) = self.next() else {
            return Err(self.fault("a row has too few numbers"));
        };
        parse(word).ok_or_else(|| self.fault(format!("{} is not {what}", quoted(word))))
    }

    fn float(&mut self) -> Result<f64, Fault> {
        self.parse("a number", |word| fast_float2::parse(word).ok())
    }

    fn time(&mut self) -> Result<f64, Fault> {
        let finite = |word: &str| word.parse().ok().filter(|time: &f64| time.is_finite());
        self.parse("a time", finite)
    }

    fn whole<T: FromStr>(&mut self) -> Result<T, Fault> {
        self.parse("a whole number in range", |word| word.parse().ok())
    }

    /// Reads the id that starts a row, and gives its position in the definitions.
    fn start_row(&mut self, scope: Scope, space: Space) -> Result<Option<u32>, Fault> {
        let position = self.next().map(|word| scope.position(space, word));
        let position = position.transpose().map_err(|cause| self.fault(cause))?;
        Ok(position.map(|position| position as u32))
    }

    /// Reads a timer's id, and gives its place among the sorted `rows`.
    fn timer_row(&mut self, scope: Scope, rows: &[TimerRow]) -> Result<Option<usize>, Fault> {
        let timer = self.start_row(scope, Space::Timer)?;
        let found = timer.map(|timer| rows.binary_search_by_key(&timer, |row| row.timer));
        let no_row = |_| self.fault(format!("timer {} has no row in interval_data", self.last));
        found.transpose().map_err(no_row)
    }

    fn detail(&mut self) -> Result<CallDetail, Fault> {
        let (min, max, sum) = (self.time()?, self.time()?, self.time()?);
        let bytes = (!self.take_if("-")).then(|| self.whole()).transpose()?;
        let (mut histogram, mut bucket) = (Histogram::default(), 0_u16);
        while self.peek().is_some() {
            bucket = (bucket.checked_add(self.whole()?))
                .ok_or_else(|| self.fault("a histogram's bucket is out of range"))?;
            histogram.add(bucket, self.whole()?);
        }
        Ok(CallDetail {
            min,
            max,
            sum,
            bytes,
            histogram,
        })
    }
}

/// The start of a word, since one in a damaged file may have any length.
fn quoted(word: &str) -> String {
    format!("{:?}", &word[..word.floor_char_boundary(24)])
}
