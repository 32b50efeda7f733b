//! Reads a pack: the footer at once, and only the row groups that are asked for.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::CrcWriter;
use polars::prelude::*;
use rustc_hash::FxHashMap;

use crate::columns::{self, Frame};
use crate::footer::{self, Index, Part, RowGroup};
use crate::seal;
use rankprof_profile::error::Fault;
use rankprof_profile::input::{Block, Source, Wanted};
use rankprof_profile::statistics::Statistics;
use rankprof_profile::{
    CallDetail, Definitions, EventRow, Histogram, ThreadId, ThreadProfile, TimerRow, Value,
};

pub(crate) struct PackReader {
    file: File,
    parquet: FileMetadataRef,
    definitions: Arc<Definitions>,
    row_groups: Vec<RowGroup>,
    next_group: usize,
}

impl PackReader {
    pub(crate) fn open(path: &Path) -> Result<Self, Fault> {
        let file = File::open(path)?;
        seal::check(&file)?;
        let parquet = Arc::clone(ParquetReader::new(file.try_clone()?).get_metadata()?);
        let index = footer_entry(&parquet, footer::INDEX_KEY).unwrap_or_default();
        let index: Index = footer::decode(footer::INDEX_KEY, index)?;
        Ok(Self {
            file,
            parquet,
            definitions: Arc::new(index.definitions),
            row_groups: index.row_groups,
            next_group: 0,
        })
    }

    fn read_frame(&self, at: usize) -> Result<Frame, Fault> {
        let group = &self.row_groups[at];
        let mut file = BufReader::with_capacity(1 << 18, &self.file);
        file.seek(SeekFrom::Start(group.bytes.start))?;
        let mut sum = CrcWriter::new(io::sink());
        let length = group.bytes.end.saturating_sub(group.bytes.start);
        io::copy(&mut file.take(length), &mut sum)?;
        if sum.crc().sum() != group.crc32 {
            return Err("the file is damaged: the checksum differs".into());
        }

        let first_row = self.row_groups[..at].iter().map(|group| group.rows).sum();
        let mut reader = ParquetReader::new(self.file.try_clone()?);
        reader.set_metadata(Arc::clone(&self.parquet));
        let frame = reader.with_slice(Some((first_row, group.rows))).finish()?;
        if frame.height() != group.rows {
            return Err("the file is damaged: rows are missing".into());
        }
        Ok(Frame::new(frame))
    }

    fn read_part(&self, at: usize, threads: &mut Vec<ThreadProfile>) -> Result<(), Fault> {
        let RowGroup { holds, rows, .. } = self.row_groups[at];
        let frame = self.read_frame(at)?;
        let [node, context, thread] = frame.each_of(columns::THREAD_ID)?;
        let id_of = |row| {
            Some(ThreadId {
                node: node.get(row)?,
                context: context.get(row)?,
                thread: thread.get(row)?,
            })
        };
        let ids: Option<Vec<_>> = (0..rows).map(id_of).collect();
        let ids = ids.ok_or("a row has no thread")?;
        if holds == Part::Threads {
            threads.extend(ids.iter().map(|&id| ThreadProfile {
                id,
                ..ThreadProfile::default()
            }));
        }
        let places: FxHashMap<_, _> = threads.iter().map(|thread| thread.id).zip(0..).collect();
        let owners: Option<Vec<usize>> = ids.iter().map(|id| places.get(id).copied()).collect();
        let owners = owners.ok_or("a row's thread is not in its block")?;
        match holds {
            Part::Threads => Ok(()),
            Part::Metadata => add_metadata(&frame, &owners, threads),
            Part::Timers => add_timers(&frame, &self.definitions, &owners, threads),
            Part::UserEvents => add_events(&frame, &self.definitions, &owners, threads),
        }
    }
}

impl Source for PackReader {
    fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault> {
        let mut threads = Vec::new();
        while let Some(group) = self.row_groups.get(self.next_group) {
            if group.holds == Part::Threads && !threads.is_empty() {
                break;
            }
            let ranks = group.first_rank..=group.last_rank;
            if wanted.rank.is_none_or(|rank| ranks.contains(&rank))
                && (wanted.timers || group.holds != Part::Timers)
            {
                let read = self.read_part(self.next_group, &mut threads);
                read.map_err(|cause| format!("row group {}: {cause}", self.next_group))?;
            }
            self.next_group += 1;
        }
        Ok((!threads.is_empty()).then(|| Block {
            definitions: self.definitions(),
            threads,
        }))
    }

    fn definitions(&self) -> Arc<Definitions> {
        Arc::clone(&self.definitions)
    }

    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault> {
        let Some(text) = footer_entry(&self.parquet, footer::STATISTICS_KEY) else {
            return Ok(None);
        };
        let stored: Statistics = footer::decode(footer::STATISTICS_KEY, text)?;
        for timer in &stored.timers {
            defined(Some(timer.timer), &self.definitions.timers)?;
        }
        for event in &stored.events {
            defined(Some(event.event), &self.definitions.events)?;
        }
        Ok(Some(stored))
    }
}

fn footer_entry<'a>(parquet: &'a FileMetadata, key: &str) -> Option<&'a str> {
    let mut entries = parquet.key_value_metadata.iter().flatten();
    entries.find(|entry| entry.key == key)?.value.as_deref()
}

fn defined<T>(id: Option<u32>, definitions: &[T]) -> Result<u32, &'static str> {
    let id = id.filter(|&id| (id as usize) < definitions.len());
    id.ok_or("an id is not in the footer's definitions")
}

fn add_metadata(
    frame: &Frame,
    owners: &[usize],
    threads: &mut [ThreadProfile],
) -> Result<(), Fault> {
    let entries = frame.texts("name")?.zip(frame.texts("value")?);
    for (&owner, (name, value)) in owners.iter().zip(entries) {
        threads[owner].metadata.push((name.into(), value.into()));
    }
    Ok(())
}

fn add_timers(
    frame: &Frame,
    definitions: &Definitions,
    owners: &[usize],
    threads: &mut [ThreadProfile],
) -> Result<(), Fault> {
    let (id, bytes) = (frame.numbers("id")?, frame.numbers("bytes")?);
    let [calls, subroutines] = frame.each_of(columns::COUNTS)?;
    let metrics = (definitions.metrics.iter())
        .map(|metric| frame.each_of(columns::of_metric(metric)))
        .collect::<PolarsResult<Vec<_>>>()?;
    let [min, max, sum] = frame.each_of(columns::CALL_TIMES)?;
    let buckets = frame.lists::<u32>(columns::BUCKETS)?;
    let bucket_calls = frame.lists::<u64>(columns::BUCKET_CALLS)?;

    for (row, &owner) in owners.iter().enumerate() {
        let mut histogram = Histogram::default();
        for (&bucket, &calls) in buckets(row).iter().zip(bucket_calls(row)) {
            histogram.add(bucket.try_into()?, calls);
        }
        let detail = sum.get(row).map(|sum| CallDetail {
            min: min.or_nan(row),
            max: max.or_nan(row),
            sum,
            bytes: bytes.get(row),
            histogram,
        });
        threads[owner].timers.push(TimerRow {
            timer: defined(id.get(row), &definitions.timers)?,
            calls: calls.or_nan(row),
            subroutines: subroutines.or_nan(row),
            detail: detail.map(Box::new),
        });
        let values = metrics.iter().map(|[exclusive, inclusive]| Value {
            exclusive: exclusive.or_nan(row),
            inclusive: inclusive.or_nan(row),
        });
        threads[owner].values.extend(values);
    }
    Ok(())
}

fn add_events(
    frame: &Frame,
    definitions: &Definitions,
    owners: &[usize],
    threads: &mut [ThreadProfile],
) -> Result<(), Fault> {
    let id = frame.numbers("id")?;
    let fields = frame.each_of(columns::EVENT_FIELDS)?;
    for (row, &owner) in owners.iter().enumerate() {
        let [count, max, min, mean, sum_of_squares] = fields.map(|field| field.or_nan(row));
        threads[owner].events.push(EventRow {
            event: defined(id.get(row), &definitions.events)?,
            count,
            max,
            min,
            mean,
            sum_of_squares,
        });
    }
    Ok(())
}
