//! Reads a pack: the footer at once, and only the row groups that are asked for.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use flate2::Crc;
use polars::prelude::*;
use rankprof_profile::error::Fault;
use rankprof_profile::input::{Block, Source, Wanted};
use rankprof_profile::parallel::InOrder;
use rankprof_profile::statistics::{Statistics, Twins};
use rankprof_profile::{Definitions, ThreadProfile};

use crate::columns::{self, Frame};
use crate::footer::{self, Index, Part, RowGroup};
use crate::{group, seal};

pub(crate) struct PackReader {
    pack: Arc<Pack>,
    next_group: usize,
    reading: InOrder<Result<Block, Fault>>,
}

struct Pack {
    file: File,
    parquet: FileMetadataRef,
    definitions: Arc<Definitions>,
    row_groups: Vec<RowGroup>,
}

impl PackReader {
    pub(crate) fn open(path: &Path) -> Result<Self, Fault> {
        let file = File::open(path)?;
        seal::check(&file)?;
        let parquet = Arc::clone(ParquetReader::new(file.try_clone()?).get_metadata()?);
        let index = footer_entry(&parquet, footer::INDEX_KEY).unwrap_or_default();
        let index: Index = footer::decode(footer::INDEX_KEY, index)?;
        if index.row_groups.len() != parquet.row_groups.len() {
            return Err("footer: the index does not match the row groups".into());
        }
        let pack = Pack {
            file,
            parquet,
            definitions: Arc::new(index.definitions),
            row_groups: index.row_groups,
        };
        Ok(Self {
            pack: Arc::new(pack),
            next_group: 0,
            reading: InOrder::default(),
        })
    }

    /// The row groups of the next block that may have a wanted rank.
    fn next_groups(&mut self, wanted: Wanted) -> Option<Range<usize>> {
        loop {
            let (first, later) = self.pack.row_groups[self.next_group..].split_first()?;
            let others = later
                .iter()
                .take_while(|group| group.holds != Part::Threads);
            let groups = self.next_group..self.next_group + 1 + others.count();
            self.next_group = groups.end;
            let ranks = first.first_rank..=first.last_rank;
            if wanted.rank.is_none_or(|rank| ranks.contains(&rank)) {
                return Some(groups);
            }
        }
    }
}

impl Pack {
    fn read_block(&self, groups: Range<usize>, wanted: Wanted) -> Result<Block, Fault> {
        let mut threads: Vec<ThreadProfile> = Vec::new();
        for at in groups {
            let is_threaded = || threads.array_windows().any(|[a, b]| a.id.node == b.id.node);
            let is_wanted = match self.row_groups[at].holds {
                Part::Threads => true,
                _ if threads.is_empty() => false,
                Part::Metadata => wanted.metadata || is_threaded(),
                Part::Timers => wanted.timers,
                Part::UserEvents => wanted.events,
            };
            if is_wanted {
                let read = self.read_group(at, wanted, &mut threads);
                read.map_err(|cause| format!("row group {at}: {cause}"))?;
            }
        }
        Ok(Block {
            definitions: Arc::clone(&self.definitions),
            threads,
        })
    }

    fn read_group(
        &self,
        at: usize,
        wanted: Wanted,
        threads: &mut Vec<ThreadProfile>,
    ) -> Result<(), Fault> {
        let RowGroup { holds, rows, .. } = self.row_groups[at];
        self.check_bytes(&self.row_groups[at])?;
        let mut parts = vec![0..rows; 1];
        if let Some(timer) = wanted.timer.filter(|_| holds == Part::Timers) {
            let ids = self.read_frame(at, 0..rows, vec!["id".to_owned()])?;
            let mut pairs = Twins::among(&self.definitions.timers).into_iter();
            let twins = pairs.find(|twins| [twins.plain, twins.throttled].contains(&timer));
            let timers = twins.map_or(vec![timer], |twins| vec![twins.first(), twins.second()]);
            let rows_of = |timer| group::rows_of(&ids, timer);
            parts = timers
                .into_iter()
                .map(rows_of)
                .collect::<PolarsResult<_>>()?;
        }
        let needed = group::needed_columns(holds, &self.definitions.metrics, self.has_details(at));
        for rows in parts.into_iter().filter(|rows| !rows.is_empty()) {
            let frame = self.read_frame(at, rows, needed.clone())?;
            group::add(&frame, holds, &self.definitions, wanted.rank, threads)?;
        }
        Ok(())
    }

    fn has_details(&self, at: usize) -> bool {
        let group = &self.parquet.row_groups[at];
        let mut sums = group
            .columns_under_root_iter(columns::CALL_TIMES[2])
            .into_iter()
            .flatten();
        let statistics = sums
            .next()
            .and_then(|it| it.statistics(&self.parquet.footer_buf)?.ok());
        let nulls = statistics.and_then(|it| it.as_double()?.null_count);
        nulls != Some(group.num_rows() as i64)
    }

    fn check_bytes(&self, group: &RowGroup) -> Result<(), Fault> {
        let (mut crc, mut buffer) = (Crc::new(), vec![0; 1 << 17]);
        for start in group.bytes.clone().step_by(buffer.len()) {
            let length = (group.bytes.end - start).min(buffer.len() as u64) as usize;
            self.file.read_exact_at(&mut buffer[..length], start)?;
            crc.update(&buffer[..length]);
        }
        match crc.sum() == group.crc32 {
            true => Ok(()),
            false => Err("the file is damaged: the checksum differs".into()),
        }
    }

    fn read_frame(
        &self,
        at: usize,
        rows: Range<usize>,
        columns: Vec<String>,
    ) -> Result<Frame, Fault> {
        let before = self.parquet.row_groups[..at].iter();
        let first_row = before.map(|group| group.num_rows()).sum::<usize>() + rows.start;
        let mut reader = ParquetReader::new(self.file.try_clone()?);
        reader.set_metadata(Arc::clone(&self.parquet));
        let reader = reader.read_parallel(ParallelStrategy::None);
        let reader = reader.with_columns(Some(columns));
        let frame = reader.with_slice(Some((first_row, rows.len()))).finish()?;
        if frame.height() != rows.len() {
            return Err("the file is damaged: rows are missing".into());
        }
        Ok(Frame::new(frame))
    }
}

impl Source for PackReader {
    fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault> {
        while self.reading.has_room()
            && let Some(groups) = self.next_groups(wanted)
        {
            let pack = Arc::clone(&self.pack);
            self.reading.start(move || pack.read_block(groups, wanted));
        }
        self.reading.take().transpose()
    }

    fn definitions(&self) -> Arc<Definitions> {
        Arc::clone(&self.pack.definitions)
    }

    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault> {
        let Some(text) = footer_entry(&self.pack.parquet, footer::STATISTICS_KEY) else {
            return Ok(None);
        };
        let stored: Statistics = footer::decode(footer::STATISTICS_KEY, text)?;
        for timer in &stored.timers {
            group::defined(timer.timer, &self.pack.definitions.timers)?;
        }
        for event in &stored.events {
            group::defined(event.event, &self.pack.definitions.events)?;
        }
        Ok(Some(stored))
    }

    fn progress(&self) -> f64 {
        self.next_group as f64 / self.pack.row_groups.len() as f64
    }

    fn use_all_cores(&mut self) {
        self.reading = InOrder::on_all_cores();
    }
}

fn footer_entry<'a>(parquet: &'a FileMetadata, key: &str) -> Option<&'a str> {
    let mut entries = parquet.key_value_metadata.iter().flatten();
    entries.find(|entry| entry.key == key)?.value.as_deref()
}
