//! Writes a pack, block by block.

use std::path::Path;
use std::sync::mpsc;
use std::{iter, panic, thread};

use polars::prelude::*;

use crate::columns::{self, floats, integers, lists, texts};
use crate::footer::{self, Index, Part, RowGroup};
use crate::output::{Output, directory_of};
use crate::seal;
use rankprof_profile::error::Fault;
use rankprof_profile::input::{Block, Input, Wanted};
use rankprof_profile::statistics::{Collector, Statistics};
use rankprof_profile::{Definitions, Error, ThreadId, ThreadProfile};

/// Small enough that a reader of one timer can skip most pages of a row group.
const PAGE_BYTES: usize = 128 << 10;

/// Packs a profile, and gives its statistics. An earlier pack at `path` is replaced once the new
/// one is whole. Any other file there, and the input, are refused.
pub fn write(mut input: Input, path: &Path) -> Result<Statistics, Error> {
    let failed = |fault| Error::new(path, fault);
    let output = Output::create(path, input.path()).map_err(failed)?;
    let first = input.next_block(Wanted::ALL)?;
    let mut writer = Writer::new(&output, &input.definitions().metrics).map_err(failed)?;
    let mut collector = Collector::with_scratch(directory_of(path).to_owned());

    // Parsing one block takes about as long as encoding the one before it.
    thread::scope(|scope| {
        let (sender, blocks) = mpsc::sync_channel(1);
        let input = &mut input;
        let reader = scope.spawn(move || {
            while let Some(block) = input.next_block(Wanted::ALL)? {
                if sender.send(block).is_err() {
                    break;
                }
            }
            Ok(())
        });
        for block in first.into_iter().chain(blocks) {
            collector.add(&block)?;
            writer.write_block(&block).map_err(failed)?;
        }
        reader.join().unwrap_or_else(|p| panic::resume_unwind(p))
    })?;

    let stored = input.stored_statistics()?;
    let statistics = stored.map_or_else(|| collector.finish(), Ok)?;
    let finished = writer.finish(&input.definitions(), &statistics);
    finished.map_err(failed)?;
    output.commit().map_err(failed)?;
    Ok(statistics)
}

struct Writer<'a> {
    output: &'a Output,
    parquet: polars::io::parquet::write::BatchedWriter<&'a Output>,
    schema: Schema,
    row_groups: Vec<RowGroup>,
}

impl<'a> Writer<'a> {
    fn new(output: &'a Output, metrics: &[String]) -> Result<Self, Fault> {
        let schema = columns::schema(metrics);
        let parquet = ParquetWriter::new(output)
            .with_compression(ParquetCompression::Zstd(None))
            .with_data_page_size(Some(PAGE_BYTES))
            .batched(&schema)?;
        Ok(Self {
            output,
            parquet,
            schema,
            row_groups: Vec::new(),
        })
    }

    fn write_block(&mut self, block: &Block) -> Result<(), Fault> {
        self.write_part(block, Part::Threads, thread_columns(block)?)?;
        self.write_part(block, Part::Metadata, metadata_columns(block)?)?;
        self.write_part(block, Part::Timers, timer_columns(block)?)?;
        self.write_part(block, Part::UserEvents, event_columns(block)?)
    }

    /// Writes one row group, with null in the columns that are not given.
    fn write_part(&mut self, block: &Block, holds: Part, given: Vec<Series>) -> Result<(), Fault> {
        let rows = given[0].len();
        let (1.., Some(first), Some(last)) = (rows, block.threads.first(), block.threads.last())
        else {
            return Ok(());
        };
        let all = self.schema.iter().map(|(name, dtype)| {
            let found = given.iter().find(|series| series.name() == name).cloned();
            let series = found.unwrap_or_else(|| Series::full_null(name.clone(), rows, dtype));
            series.into_column()
        });
        let frame = DataFrame::new(rows, all.collect())?;
        self.parquet.write_batch(&frame)?;
        let (bytes, crc32) = self.output.take_checksum();
        self.row_groups.push(RowGroup {
            holds,
            first_rank: first.id.node,
            last_rank: last.id.node,
            rows,
            bytes,
            crc32,
        });
        Ok(())
    }

    fn finish(self, definitions: &Definitions, statistics: &Statistics) -> Result<(), Fault> {
        let index = Index {
            definitions: definitions.clone(),
            row_groups: self.row_groups,
        };
        let mut entries = vec![
            (footer::FORMAT_KEY.into(), super::FORMAT_VERSION.to_string()),
            (footer::INDEX_KEY.into(), footer::encode(&index)?),
        ];
        let encoded = footer::encode(statistics)?;
        if encoded.len() <= footer::MOST_STATISTICS_BYTES || statistics.run.summary_only {
            entries.push((footer::STATISTICS_KEY.into(), encoded));
        }
        entries.push((seal::KEY.into(), seal::UNSEALED.into()));
        // `BatchedWriter::finish` takes only entries that were known before the first row.
        let context = ParquetMetadataContext { arrow_schema: "" };
        let entries = KeyValueMetadata::from_static(entries).collect(context)?;
        let file = self.parquet.get_writer().lock();
        file.map_err(|cause| cause.to_string())?
            .end(Some(entries))?;
        Ok(())
    }
}

/// The columns that say whose rows these are.
fn owner_columns(ids: impl Iterator<Item = ThreadId> + Clone) -> PolarsResult<Vec<Series>> {
    let [node, context, thread] = columns::THREAD_ID;
    Ok(vec![
        integers(node, ids.clone().map(|id| Some(id.node)))?,
        integers(context, ids.clone().map(|id| Some(id.context)))?,
        integers(thread, ids.map(|id| Some(id.thread)))?,
    ])
}

fn kind_column(kind: &str, rows: usize) -> PolarsResult<Series> {
    texts("kind", iter::once((kind, rows)))
}

fn thread_columns(block: &Block) -> PolarsResult<Vec<Series>> {
    let mut all = owner_columns(block.threads.iter().map(|thread| thread.id))?;
    all.push(kind_column("thread", block.threads.len())?);
    Ok(all)
}

fn metadata_columns(block: &Block) -> PolarsResult<Vec<Series>> {
    let rows: Vec<_> = (block.threads.iter())
        .flat_map(|thread| thread.metadata.iter().map(|entry| (thread.id, entry)))
        .collect();
    let mut all = owner_columns(rows.iter().map(|&(id, _)| id))?;
    all.extend([
        kind_column("metadata", rows.len())?,
        texts("name", rows.iter().map(|(_, (name, _))| (&**name, 1)))?,
        texts("value", rows.iter().map(|(_, (_, value))| (&**value, 1)))?,
    ]);
    Ok(all)
}

/// The rows of all threads, sorted by the `id` that comes with each and then by thread.
fn sorted_by_id<'a, R, I: Iterator<Item = (u32, R)>>(
    block: &'a Block,
    ids: usize,
    rows_of: impl Fn(&'a ThreadProfile) -> I,
) -> Vec<(ThreadId, R)> {
    let mut by_id: Vec<Vec<_>> = iter::repeat_with(Vec::new).take(ids).collect();
    for thread in &block.threads {
        for (id, row) in rows_of(thread) {
            by_id[id as usize].push((thread.id, row));
        }
    }
    by_id.into_iter().flatten().collect()
}

fn timer_columns(block: &Block) -> PolarsResult<Vec<Series>> {
    let Definitions {
        metrics, timers, ..
    } = &*block.definitions;
    let rows = sorted_by_id(block, timers.len(), |thread| {
        thread.rows().map(|row| (row.0.timer, row))
    });
    let each = || rows.iter().map(|&(_, (row, _))| row);
    let runs = || {
        let runs = rows.chunk_by(|(_, (a, _)), (_, (b, _))| a.timer == b.timer);
        runs.map(|run| (&timers[run[0].1.0.timer as usize], run.len()))
    };
    let [calls, subroutines] = columns::COUNTS;
    let mut all = owner_columns(rows.iter().map(|&(id, _)| id))?;
    all.extend([
        texts("kind", runs().map(|(timer, n)| (timer.kind().label(), n)))?,
        texts("name", runs().map(|(timer, n)| (&*timer.name, n)))?,
        texts("groups", runs().map(|(timer, n)| (&*timer.groups, n)))?,
        integers("id", each().map(|row| Some(row.timer)))?,
        floats(calls, each().map(|row| row.calls))?,
        floats(subroutines, each().map(|row| row.subroutines))?,
    ]);
    for (metric, name) in metrics.iter().enumerate() {
        let [exclusive, inclusive] = columns::of_metric(name);
        let values: Vec<_> = rows.iter().map(|(_, (_, all))| all[metric]).collect();
        all.push(floats(&exclusive, values.iter().map(|v| v.exclusive))?);
        all.push(floats(&inclusive, values.iter().map(|v| v.inclusive))?);
    }

    let details = || each().map(|row| row.detail.as_deref());
    if details().any(|detail| detail.is_some()) {
        for (field, name) in columns::CALL_TIMES.into_iter().enumerate() {
            let times = details().map(|d| d.map_or(f64::NAN, |d| [d.min, d.max, d.sum][field]));
            all.push(floats(name, times)?);
        }
        let pairs = || details().map(|detail| Some(detail?.histogram.buckets()));
        let buckets = pairs().map(|pairs| Some(pairs?.map(|(bucket, _)| u32::from(bucket))));
        let calls = pairs().map(|pairs| Some(pairs?.map(|(_, calls)| calls)));
        all.extend([
            integers("bytes", details().map(|detail| detail?.bytes))?,
            lists(columns::BUCKETS, buckets)?,
            lists(columns::BUCKET_CALLS, calls)?,
        ]);
    }
    Ok(all)
}

fn event_columns(block: &Block) -> PolarsResult<Vec<Series>> {
    let names = &block.definitions.events;
    let rows = sorted_by_id(block, names.len(), |thread| {
        thread.events.iter().map(|row| (row.event, row))
    });
    let runs = rows.chunk_by(|(_, a), (_, b)| a.event == b.event);
    let runs = runs.map(|run| (&*names[run[0].1.event as usize], run.len()));
    let mut all = owner_columns(rows.iter().map(|&(id, _)| id))?;
    all.extend([
        kind_column("user_event", rows.len())?,
        texts("name", runs)?,
        integers("id", rows.iter().map(|(_, row)| Some(row.event)))?,
    ]);
    for (field, name) in columns::EVENT_FIELDS.into_iter().enumerate() {
        let values = (rows.iter())
            .map(|(_, row)| [row.count, row.max, row.min, row.mean, row.sum_of_squares][field]);
        all.push(floats(name, values)?);
    }
    Ok(all)
}
