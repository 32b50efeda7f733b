//! Writes a pack. Blocks are encoded on all cores, and appended in order.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::OnceLock;

use polars::prelude::PolarsResult;
use polars_parquet::write::{
    DynIter, DynStreamingIterator, FileWriter, KeyValue, StatisticsOptions, WriteOptions,
    fallible_streaming_iterator,
};
use rankprof_profile::error::Fault;
use rankprof_profile::input::{Block, Input, Wanted};
use rankprof_profile::statistics::{Collector, Columns, Statistics};
use rankprof_profile::whole_file::directory_of;
use rankprof_profile::{Definitions, Error};

use crate::footer::{self, Index, RowGroup};
use crate::output::Output;
use crate::pages::PageMaker;
use crate::seal;
use crate::tables::{self, Table};

/// Packs a profile, and gives its statistics. An earlier pack at `path` is replaced once the new
/// one is whole. Any other file there, and the input, are refused.
pub fn write(mut input: Input, path: &Path) -> Result<Statistics, Error> {
    let failed = |fault: Fault| Error::new(path, fault);
    let output = Output::create(path, input.path()).map_err(failed)?;
    let mut collector = Collector::with_scratch(directory_of(path).to_owned());
    let digester = collector.digester();
    // The columns depend on the metrics, which the first block tells.
    let (maker, mut writer) = (OnceLock::new(), None);
    let maker_for = |names: &Definitions| maker.get_or_init(|| PageMaker::new(&names.metrics));

    let encode = |block: Block| {
        let columns = Columns::of(&block);
        let tables = tables::of(&block, &columns, maker_for(&block.definitions));
        (tables, digester.digest(&block, &columns), block)
    };
    input.map_blocks(Wanted::ALL, encode, |(tables, digest, block)| {
        collector.add_digested(&block, digest?);
        let writer =
            writer.get_or_insert_with(|| Writer::new(&output, maker_for(&block.definitions)));
        writer.append_block(&block, tables).map_err(failed)
    })?;

    let (stored, definitions) = (input.stored_statistics()?, input.definitions());
    let summary = stored.filter(|stored| stored.run.summary_only);
    let statistics = summary.map_or_else(|| collector.finish(), Ok)?;
    let writer = writer.unwrap_or_else(|| Writer::new(&output, maker_for(&definitions)));
    writer.finish(&definitions, &statistics).map_err(failed)?;
    output.commit().map_err(failed)?;
    Ok(statistics)
}

struct Writer<'a> {
    output: &'a Output,
    parquet: FileWriter<&'a Output>,
    row_groups: Vec<RowGroup>,
}

impl<'a> Writer<'a> {
    fn new(output: &'a Output, maker: &PageMaker) -> Self {
        // This leaves out only the index of each page's range, which no common reader uses.
        let options = WriteOptions {
            statistics: StatisticsOptions::empty(),
            ..maker.options
        };
        let (arrow, parquet) = (maker.arrow.clone(), maker.parquet.clone());
        Self {
            output,
            parquet: FileWriter::new_with_parquet_schema(output, arrow, parquet, options),
            row_groups: Vec::new(),
        }
    }

    fn append_block(
        &mut self,
        block: &Block,
        tables: PolarsResult<Vec<Table>>,
    ) -> Result<(), Fault> {
        let (Some(first), Some(last)) = (block.threads.first(), block.threads.last()) else {
            return Ok(());
        };
        let append = |table| self.append(table, first.id.node..=last.id.node);
        tables?.into_iter().try_for_each(append)
    }

    fn append(&mut self, table: Table, ranks: RangeInclusive<u32>) -> Result<(), Fault> {
        let columns = table.pages.iter().map(|pages| {
            let pages = fallible_streaming_iterator::convert(pages.iter().map(PolarsResult::Ok));
            Ok(DynStreamingIterator::new(pages))
        });
        self.parquet
            .write(table.rows as u64, DynIter::new(columns))?;
        let (bytes, crc32) = self.output.take_checksum();
        self.row_groups.push(RowGroup {
            holds: table.holds,
            first_rank: *ranks.start(),
            last_rank: *ranks.end(),
            rows: table.rows,
            bytes,
            crc32,
        });
        Ok(())
    }

    fn finish(mut self, definitions: &Definitions, statistics: &Statistics) -> Result<(), Fault> {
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
        let entries = entries
            .into_iter()
            .map(|(key, value)| KeyValue::new(key, value));
        self.parquet.end(Some(entries.collect()))?;
        Ok(())
    }
}
