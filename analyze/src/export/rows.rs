//! The rows as the threads recorded them, as CSV or JSON.

use std::io;

use anyhow::Result;
use clap::ValueEnum;
use rankprof_profile::input::{Block, Input, Wanted};
use rankprof_profile::kind::is_wall_clock;
use rankprof_profile::whole_file::Kind;
use rankprof_profile::{CallDetail, ThreadId};

use super::reading::Reading;
use crate::output::{Cell, DataFormat, Pieces, RecordWriter, Unit, starts_table};
use crate::view::heading;
use crate::{Streams, matrix, timeline};

pub const KIND: Kind = Kind {
    name: "earlier export of rows",
    recognises: |start| {
        (Rows::value_variants().iter()).any(|it| starts_table(start, &it.columns()))
    },
};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Rows {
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

    /// Gives the warnings.
    pub fn export(self, input: Input, format: DataFormat, to: Streams) -> Result<Vec<String>> {
        let wanted = Wanted {
            timers: self == Self::Timers,
            events: matches!(self, Self::Events | Self::Matrix),
            ..Wanted::ALL
        };
        let reading = Reading::start(input, wanted)?;
        let (columns, to_terminal) = (self.columns(), to.terminal_width.is_some());
        let mut table = Pieces::new(format, &columns, to.out)?;
        let render = |block: &Block| {
            let mut piece = Vec::new();
            let mut rows = RecordWriter::of_piece(format, &columns, &mut piece, to_terminal);
            self.write(block, &mut rows)?;
            rows.finish()?;
            Ok(piece)
        };
        let read = reading.render(render, |piece| table.add(&piece))?;
        table.finish()?;
        Ok(heading::gaps(&read.run))
    }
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
