//! `analyze export`: the rows as the threads recorded them.

use std::io;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::kind::is_wall_clock;
use rankprof_profile::statistics::RunCollector;
use rankprof_profile::{CallDetail, ThreadId};

use crate::open::{Damage, open};
use crate::output::{Cell, DataFormat, RecordWriter, Unit, warn};
use crate::view::heading;
use crate::{Streams, matrix, timeline};

/// The arguments of `analyze export`.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// A profile, or a directory that holds one
    input: PathBuf,
    #[command(flatten)]
    damage: Damage,
    /// How to write the rows
    #[arg(long, value_enum, default_value_t = Format::Csv)]
    format: Format,
    /// Which rows to write [default: timers]
    #[arg(long, value_enum)]
    rows: Option<Rows>,
    #[command(flatten)]
    timeline: timeline::Options,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Format {
    /// With a heading line; an unavailable value is empty
    Csv,
    /// An array of objects; an unavailable value is null
    Json,
    /// The timeline of a run with TAU_TRACE=1, for Perfetto
    Perfetto,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Rows {
    /// One for each thread, timer and metric
    Timers,
    /// One for each thread and user event
    Events,
    /// One for each pair of ranks and kind of transfer: send, put or get
    Matrix,
    /// One for each thread and metadata entry
    Metadata,
    /// One for each call of a run with TAU_TRACE=1
    Timeline,
}

impl Rows {
    fn columns(self) -> Vec<&'static str> {
        let own = match self {
            Self::Timers => {
                "metric event calls subroutines exclusive inclusive kind groups \
                 call_min call_max call_mean call_median call_p99 bytes"
            }
            Self::Events => "event count max min mean sumsqr",
            Self::Matrix => return matrix::COLUMNS.to_vec(),
            Self::Metadata => "name value",
            Self::Timeline => return timeline::COLUMNS.to_vec(),
        };
        let thread = ["node", "context", "thread"].into_iter();
        thread.chain(own.split(' ')).collect()
    }

    fn write(self, block: &Block, out: &mut RecordWriter) -> io::Result<()> {
        match self {
            Self::Timers => write_timers(block, out),
            Self::Events => write_events(block, out),
            Self::Matrix => matrix::pairs(block).try_for_each(|pair| out.write(pair)),
            Self::Metadata => write_metadata(block, out),
            Self::Timeline => unreachable!("a profile has no single calls"),
        }
    }
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    let table = match options.format {
        Format::Csv => Some(DataFormat::Csv),
        Format::Json => Some(DataFormat::Json),
        Format::Perfetto => None,
    };
    let (format, rows) = match (table, options.rows) {
        (_, Some(Rows::Timeline)) | (None, None) => {
            return timeline::run(&options.input, table, &options.timeline, streams);
        }
        (None, Some(_)) => bail!("--format perfetto takes only --rows timeline"),
        (Some(format), rows) => (format, rows.unwrap_or(Rows::Timers)),
    };
    ensure!(
        options.timeline == timeline::Options::default(),
        "-o, --ranks, --from and --to need --rows timeline or --format perfetto"
    );
    let mut input = open(&options.input, options.damage)?;
    let wanted = match rows {
        Rows::Timers => Wanted::ALL,
        _ => Wanted::WITHOUT_TIMERS,
    };
    let mut next = input.next_block(wanted)?;
    let stored = input.stored_statistics()?;
    ensure!(
        rows == Rows::Metadata || !stored.is_some_and(|stored| stored.run.summary_only),
        "{}: a TAU summary has no thread's rows; `analyze view` shows its statistics",
        input.path().display()
    );

    let (columns, to_terminal) = (rows.columns(), streams.terminal_width.is_some());
    let mut out = RecordWriter::new(format, &columns, streams.out, to_terminal)?;
    let mut run = RunCollector::default();
    while let Some(block) = next {
        run.add(&block);
        rows.write(&block, &mut out)?;
        next = input.next_block(wanted)?;
    }
    out.finish()?;
    Ok(warn(streams.warnings, &heading::gaps(&run.finish()))?)
}

fn owned_by<'a>(
    id: ThreadId,
    cells: impl IntoIterator<Item = Cell<'a>>,
) -> impl Iterator<Item = Cell<'a>> {
    let owner = [id.node, id.context, id.thread].map(Cell::id);
    owner.into_iter().chain(cells)
}

fn number(value: f64) -> Cell<'static> {
    Cell::Number(value, Unit::Count)
}

fn write_timers(block: &Block, out: &mut RecordWriter) -> io::Result<()> {
    let (metrics, timers) = (&block.definitions.metrics, &block.definitions.timers);
    let kinds: Vec<_> = timers.iter().map(|timer| timer.kind().label()).collect();
    // Per-call values go on one metric's row, so that a column's sum counts them once.
    let clock = metrics.iter().position(|m| is_wall_clock(m)).unwrap_or(0);
    for thread in &block.threads {
        for (row, values) in thread.rows() {
            let timer = &timers[row.timer as usize];
            for (metric, value) in values.iter().enumerate() {
                let cells = [
                    Cell::text(&metrics[metric]),
                    Cell::text(&timer.name),
                    number(row.calls),
                    number(row.subroutines),
                    number(value.exclusive),
                    number(value.inclusive),
                    Cell::text(kinds[row.timer as usize]),
                    Cell::text(&timer.groups),
                ];
                let detail = row.detail.as_deref().filter(|_| metric == clock);
                let detail = detail.map(detail_cells).unwrap_or_default();
                out.write(owned_by(thread.id, cells).chain(detail))?;
            }
        }
    }
    Ok(())
}

/// The min, max, mean, median and 99th percentile of single calls, and their bytes.
pub fn detail_cells(detail: &CallDetail) -> [Cell<'static>; 6] {
    let time = |value| Cell::Number(value, Unit::Time);
    [
        time(detail.min),
        time(detail.max),
        time(detail.mean()),
        time(detail.median()),
        time(detail.quantile(0.99)),
        (detail.bytes).map_or(Cell::Empty, |bytes| Cell::Whole(bytes, Unit::Bytes)),
    ]
}

fn write_events(block: &Block, out: &mut RecordWriter) -> io::Result<()> {
    for thread in &block.threads {
        for row in &thread.events {
            let name = Cell::text(&block.definitions.events[row.event as usize]);
            // TAU gives an event that never occurred the extremes of a float as max and min.
            let if_any = |value| if row.count > 0.0 { value } else { f64::NAN };
            let [max, min, mean] = [row.max, row.min, row.mean].map(if_any);
            let fields = [row.count, max, min, mean, row.sum_of_squares].map(number);
            out.write(owned_by(thread.id, [name]).chain(fields))?;
        }
    }
    Ok(())
}

fn write_metadata(block: &Block, out: &mut RecordWriter) -> io::Result<()> {
    for thread in &block.threads {
        for (name, value) in &thread.metadata {
            out.write(owned_by(thread.id, [Cell::text(name), Cell::text(value)]))?;
        }
    }
    Ok(())
}
