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

use crate::footer::{self, Index, Part, RowGroup};
use crate::frame::Frame;
use crate::{columns, group, seal};

pub(crate) struct PackReader {
    pack: Arc<Pack>,
    next_group: usize,
    reading: InOrder<Result<Block, Fault>>,
}

struct Pack {
    file: File,
    parquet: FileMetadataRef,
    schema: ArrowSchema,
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
            schema: columns::schema(&index.definitions.metrics),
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
        let (group, bytes) = (
            &self.parquet.row_groups[at],
            self.checked_bytes(&self.row_groups[at])?,
        );
        let (holds, rows) = (self.row_groups[at].holds, 0..group.num_rows());
        let mut parts = vec![rows.clone()];
        let whole = Frame {
            schema: &self.schema,
            group,
            bytes: (&bytes, self.row_groups[at].bytes.start),
            rows,
            has_details: self.has_details(at),
        };
        if let Some(timer) = wanted.timer.filter(|_| holds == Part::Timers) {
            let mut pairs = Twins::among(&self.definitions.timers).into_iter();
            let twins = pairs.find(|twins| [twins.plain, twins.throttled].contains(&timer));
            let timers = twins.map_or(vec![timer], |twins| vec![twins.first(), twins.second()]);
            let rows_of = |timer| group::rows_of(&whole, timer);
            parts = timers
                .into_iter()
                .map(rows_of)
                .collect::<PolarsResult<_>>()?;
        }
        for rows in parts.into_iter().filter(|rows| !rows.is_empty()) {
            let frame = Frame {
                rows,
                ..whole.clone()
            };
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

    fn checked_bytes(&self, group: &RowGroup) -> Result<Vec<u8>, Fault> {
        let Range { start, end } = group.bytes;
        if start > end || end > self.file.metadata()?.len() {
            return Err("the file is damaged: bytes are missing".into());
        }
        let (mut crc, mut bytes) = (Crc::new(), vec![0; (end - start) as usize]);
        self.file.read_exact_at(&mut bytes, start)?;
        crc.update(&bytes);
        match crc.sum() == group.crc32 {
            true => Ok(bytes),
            false => Err("the file is damaged: the checksum differs".into()),
        }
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
