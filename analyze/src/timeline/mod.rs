//! `analyze export` of a trace: every call's start and end, for Perfetto or as a table.

mod caveats;
mod perfetto;
mod ranks;

use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Result, ensure};
use rankprof_profile::trace::{Status, Trace};
use rankprof_profile::whole_file::Kind;

use crate::Streams;
use crate::output::{Cell, DataFormat, RecordWriter, Unit, starts_table};
use caveats::Caveats;
use perfetto::Perfetto;
use ranks::Rank;

pub const COLUMNS: [&str; 9] = [
    "node",
    "thread",
    "event",
    "groups",
    "start",
    "end",
    "duration",
    "open",
    "clock_error",
];

pub const KIND: Kind = Kind {
    name: "earlier timeline",
    recognises: |start| {
        start.starts_with(perfetto::HEAD.as_bytes()) || starts_table(start, &COLUMNS)
    },
};

/// The arguments that only a timeline takes.
#[derive(Debug, Default, PartialEq, clap::Args)]
#[group(id = "timeline")]
#[command(next_help_heading = "Timeline")]
pub struct Options {
    /// Only these ranks, such as 0,8-15
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = rank_range)]
    ranks: Vec<RangeInclusive<u32>>,
    /// Only calls that end at least this long after the job's start, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    from: Option<u64>,
    /// Only calls that start at most this long after the job's start
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    to: Option<u64>,
}

fn rank_range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a rank, or a rising range such as 8-15"),
    }
}

fn nanoseconds(text: &str) -> Result<u64> {
    Ok(humantime::parse_duration(text)?.as_nanos().try_into()?)
}

/// One call, in nanoseconds since the first rank started.
struct Span<'a> {
    thread: u32,
    name: &'a str,
    groups: &'a str,
    start: u64,
    end: u64,
    is_open: bool,
}

enum Writer<'a> {
    Table(RecordWriter<'a>),
    Perfetto(Perfetto<'a>),
}

impl Writer<'_> {
    fn finish(self, warnings: &[String]) -> io::Result<()> {
        match self {
            Self::Table(table) => table.finish(),
            Self::Perfetto(perfetto) => perfetto.finish(warnings),
        }
    }

    fn write(&mut self, status: &Status, span: &Span) -> io::Result<()> {
        let time = |nanoseconds: u64| Cell::Number(nanoseconds as f64 / 1e3, Unit::Time);
        match self {
            Self::Perfetto(perfetto) => perfetto.write(status, span),
            Self::Table(table) => table.write([
                Cell::id(status.rank),
                Cell::id(span.thread),
                Cell::text(span.name),
                Cell::text(span.groups),
                time(span.start),
                time(span.end),
                time(span.end.saturating_sub(span.start)),
                Cell::count(span.is_open.into()),
                status.alignment.error().map_or(Cell::Empty, time),
            ]),
        }
    }
}

/// Writes a table, or else a file for Perfetto, and gives the warnings.
pub fn run(
    input: &Path,
    table: Option<DataFormat>,
    options: &Options,
    streams: Streams,
) -> Result<Vec<String>> {
    let range = options.from.unwrap_or(0)..=options.to.unwrap_or(u64::MAX);
    ensure!(!range.is_empty(), "--from is later than --to");
    let mut caveats = Caveats::default();
    let (origin, ranks) = ranks::find(input, &options.ranks, &mut caveats)?;

    let (out, to_terminal) = (streams.out, streams.terminal_width.is_some());
    let mut writer = match table {
        Some(format) => Writer::Table(RecordWriter::new(format, &COLUMNS, out, to_terminal)?),
        None => Writer::Perfetto(Perfetto::new(out, to_terminal)?),
    };
    let mut calls = 0;
    for rank in &ranks {
        calls += write_rank(rank, origin, &range, &mut writer, &mut caveats)?;
    }
    let mut warnings = caveats.sentences();
    if calls == 0 {
        warnings.push("no call was traced on these ranks in this time".to_owned());
    }
    writer.finish(&warnings)?;
    Ok(warnings)
}

/// Gives the number of calls written.
fn write_rank(
    rank: &Rank,
    origin: u64,
    range: &RangeInclusive<u64>,
    writer: &mut Writer,
    caveats: &mut Caveats,
) -> Result<u64> {
    let (mut trace, mut calls) = (Trace::open(&rank.path)?, 0);
    while let Some(batch) = trace.next_batch()? {
        for call in batch.calls {
            let Some(timer) = trace.names.get(&call.timer) else {
                trace.is_damaged = true;
                continue;
            };
            let time = |ticks| trace.status.time_of(ticks).saturating_sub(origin);
            let span = Span {
                thread: batch.thread,
                name: &timer.name,
                groups: &timer.groups,
                start: time(call.started),
                end: time(call.ended),
                is_open: batch.are_open,
            };
            if span.end >= *range.start() && span.start <= *range.end() {
                writer.write(&trace.status, &span)?;
                calls += 1;
            }
        }
    }
    caveats.add_trace(&trace, rank.lost_calls);
    Ok(calls)
}
