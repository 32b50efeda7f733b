//! Reads one thread's text profile.

mod metadata;
mod row;

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use self::row::Row;
use super::{FORMAT_KEY, FORMAT_VERSION, METRIC_KEY};
use crate::error::{Fault, check_version};
use crate::input::catalogue::Lookup;
use crate::input::decode::text_of;
use crate::input::{add_note, add_up_repeats};
use crate::limits::{LINE_BYTES, RANK_ROWS};
use crate::{EventRow, ThreadProfile, TimerRow, Value};

const TITLE: &str = "templated_functions";
const NEGATIVE: &str = "the file has negative values, which are read as 0";

/// Whether a file that starts so is a text profile.
pub(crate) fn is_start(head: &[u8]) -> bool {
    let mut words = head
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty());
    let is_count = words.next().is_some_and(|word| !word.contains(&b'<'));
    is_count
        && words
            .next()
            .is_some_and(|word| word.starts_with(TITLE.as_bytes()))
}

/// Gives the file's metric, and its thread without an id. A thread's files repeat its metadata, so
/// that is left out if it equals `last_metadata`, which it then replaces.
pub(crate) fn read(
    bytes: impl Read,
    names: &mut Lookup,
    last_metadata: &mut String,
) -> Result<(String, ThreadProfile), Fault> {
    let mut reader = Reader {
        lines: Lines {
            bytes: BufReader::with_capacity(1 << 15, bytes),
            line: Vec::new(),
            number: 0,
        },
        names,
        thread: ThreadProfile::default(),
        is_ours: false,
    };
    let metric = reader.read_all(last_metadata);
    let metric = metric.map_err(|cause| format!("line {}: {cause}", reader.lines.number))?;
    add_up_repeats(&mut reader.thread);
    Ok((metric, reader.thread))
}

struct Lines<R> {
    bytes: BufReader<R>,
    line: Vec<u8>,
    number: usize,
}

impl<R: Read> Lines<R> {
    /// Moves to the next line that is not blank. False at the end of the file.
    fn advance(&mut self) -> Result<bool, Fault> {
        loop {
            self.line.clear();
            self.number += 1;
            let mut bytes = (&mut self.bytes).take(LINE_BYTES.most as u64 + 1);
            let length = LINE_BYTES.check(bytes.read_until(b'\n', &mut self.line)?)?;
            if length == 0 || !self.line.trim_ascii().is_empty() {
                return Ok(length > 0);
            }
        }
    }

    fn text(&self) -> Cow<'_, str> {
        text_of(self.line.trim_ascii())
    }

    /// A line that more must follow.
    fn inner(&mut self, awaited: impl Fn() -> String) -> Result<Cow<'_, str>, Fault> {
        match self.advance()? && self.line.ends_with(b"\n") {
            true => Ok(self.text()),
            false => Err(cut_short(&awaited())),
        }
    }

    /// The number in the current line, which is `N NOUN`.
    fn count_of(&self, noun: &str) -> Result<usize, Fault> {
        let line = self.text();
        let count = line
            .strip_suffix(noun)
            .and_then(|count| count.trim().parse().ok());
        let other = || format!("{} stands where \"N {noun}\" should", row::quoted(&line));
        Ok(count.ok_or_else(other)?)
    }
}

fn cut_short(awaited: &str) -> Fault {
    format!("the file is cut short: it lacks {awaited}").into()
}

struct Reader<'a, 'b, R> {
    lines: Lines<R>,
    names: &'a mut Lookup<'b>,
    thread: ThreadProfile,
    /// Then names and values are as they were measured, and need none of ParaProf's repairs.
    is_ours: bool,
}

impl<R: Read> Reader<'_, '_, R> {
    fn read_all(&mut self, last_metadata: &mut String) -> Result<String, Fault> {
        let (timers, mut metric) = title(&self.lines.inner(|| "the rest of its title".into())?)?;
        let heading = self
            .lines
            .inner(|| "the heading \"# Name Calls ...\"".into())?;
        if !heading.starts_with('#') {
            return Err("the heading \"# Name Calls ...\" is missing".into());
        }
        let (columns, markup) = heading.split_at(heading.find('<').unwrap_or(heading.len()));
        let extra = ["SumExclSqr", "ProfileCalls"].map(|name| usize::from(columns.contains(name)));
        for (name, value) in metadata::read_new(markup, last_metadata)? {
            match name.as_str() {
                METRIC_KEY => metric = value.trim_ascii().to_owned(),
                FORMAT_KEY => {
                    check_version(&value, FORMAT_VERSION)?;
                    self.is_ours = true;
                }
                _ => self.thread.metadata.push((name, value)),
            }
        }
        self.read_timers(timers, 4 + extra[0] + extra[1])?;

        if !self.lines.advance()? {
            return Err(cut_short("the line \"0 aggregates\""));
        }
        for _ in 0..self.lines.count_of("aggregates")? {
            self.lines.inner(|| "an aggregate".into())?;
        }
        if self.lines.advance()? {
            self.read_events()?;
        }
        Ok(metric)
    }

    fn read_timers(&mut self, count: usize, columns: usize) -> Result<(), Fault> {
        // The count is not trusted with more than a usual file needs.
        self.thread.timers.reserve(count.min(1 << 12));
        self.thread.values.reserve(count.min(1 << 12));
        let mut has_negative = false;
        for at in 1..=count {
            let line = self.lines.inner(|| format!("timer {at} of {count}"))?;
            let row = Row::split(&line).ok_or_else(|| row::misplaced(&line, "timer", at, count))?;
            let [calls, subroutines, mut exclusive, mut inclusive] =
                row.numbers(columns..=columns.max(5))?;
            if !self.is_ours && (exclusive < 0.0 || inclusive < 0.0) {
                (exclusive, inclusive, has_negative) =
                    (exclusive.max(0.0), inclusive.max(0.0), true);
            }
            self.thread.timers.push(TimerRow {
                timer: self.names.timer(&row.name(self.is_ours), row.groups)?,
                calls,
                subroutines,
                detail: None,
            });
            self.thread.values.push(Value {
                exclusive,
                inclusive,
            });
        }
        if has_negative {
            add_note(&mut self.thread, NEGATIVE);
        }
        Ok(())
    }

    fn read_events(&mut self) -> Result<(), Fault> {
        let count = RANK_ROWS.check(self.lines.count_of("userevents")?)?;
        let has_heading = self.lines.advance()? && self.lines.text().starts_with('#');
        if count > 0 && !has_heading {
            return Err(
                "the heading \"# eventname ...\" is missing; the file is damaged or cut short"
                    .into(),
            );
        }
        for at in 1..=count {
            if !self.lines.advance()? {
                return Err(cut_short(&format!("user event {at} of {count}")));
            }
            let line = self.lines.text();
            let row =
                Row::split(&line).ok_or_else(|| row::misplaced(&line, "user event", at, count))?;
            let [count, max, min, mean, sum_of_squares] = row.numbers(5..=5)?;
            let event = EventRow {
                event: self.names.event(&row.name(self.is_ours))?,
                count,
                max,
                min,
                mean,
                sum_of_squares,
            };
            if !self.lines.line.ends_with(b"\n") && has_lost_digits(&event) {
                return Err(cut_short("the end of its last number"));
            }
            self.thread.events.push(event);
        }
        if (!has_heading && !self.lines.line.is_empty()) || self.lines.advance()? {
            return Err(
                format!("more follows the {count} user events that the file announces").into(),
            );
        }
        Ok(())
    }
}

/// The number of timers, and the metric.
fn title(line: &str) -> Result<(usize, String), Fault> {
    let (count, rest) = line
        .split_once(TITLE)
        .ok_or("the title is not on one line")?;
    let not_a_count = |_| format!("{} is not a number of timers", row::quoted(count.trim()));
    let count = RANK_ROWS.check(count.trim().parse().map_err(not_a_count)?)?;
    let metric = match rest.strip_prefix("_MULTI_") {
        Some(metric) => metric.trim_ascii(),
        None if rest.starts_with("_hw_counters") => "Hardware Counter",
        None => "Time",
    };
    Ok((count, metric.to_owned()))
}

/// An editor may drop the last line's end, and so may a cut. Only the cut leaves a sum of squares
/// that the other numbers rule out.
fn has_lost_digits(row: &EventRow) -> bool {
    let largest = (row.max * row.max).max(row.min * row.min);
    let least = largest.max(row.count * row.mean * row.mean);
    let possible = least * (1.0 - 1e-9)..=row.count * largest * (1.0 + 1e-9);
    row.count > 0.0 && !possible.contains(&row.sum_of_squares)
}
