//! Lays a block of ranks out as the pack's row groups.

use std::iter;

use polars::prelude::PolarsResult;
use polars_arrow::array::{DictionaryArray, PrimitiveArray, Utf8ViewArray};
use polars_parquet::write::CompressedPage;
use rankprof_profile::input::Block;
use rankprof_profile::statistics::Columns;
use rankprof_profile::{CallDetail, ThreadId};
use rustc_hash::FxHashMap;

use crate::columns::{self, BUCKET_CALLS, BUCKETS, CALL_TIMES, COUNTS, EVENT_FIELDS, THREAD_ID};
use crate::footer::Part;
use crate::pages::{Column, PageMaker};

/// A row group that is ready for the file.
pub(super) struct Table {
    pub(super) holds: Part,
    pub(super) rows: usize,
    pub(super) pages: Vec<Vec<CompressedPage>>,
}

/// The block's row groups that are not empty.
pub(super) fn of(block: &Block, timers: &Columns, maker: &PageMaker) -> PolarsResult<Vec<Table>> {
    let mut layout = Layout {
        block,
        maker,
        tables: Vec::new(),
    };
    layout.threads()?;
    layout.metadata()?;
    layout.timers(timers)?;
    layout.events()?;
    Ok(layout.tables)
}

struct Layout<'a> {
    block: &'a Block,
    maker: &'a PageMaker,
    tables: Vec<Table>,
}

impl Layout<'_> {
    /// `owners` gives each row's thread.
    fn add(
        &mut self,
        holds: Part,
        owners: impl ExactSizeIterator<Item = ThreadId> + Clone,
        mut given: Vec<(&str, Column)>,
    ) -> PolarsResult<()> {
        let rows = owners.len();
        if rows > 0 {
            let [node, context, thread] = THREAD_ID;
            given.extend([
                (node, integers(owners.clone().map(|id| id.node).collect())),
                (
                    context,
                    integers(owners.clone().map(|id| id.context).collect()),
                ),
                (thread, integers(owners.map(|id| id.thread).collect())),
            ]);
            let pages = self.maker.row_group(rows, &given)?;
            self.tables.push(Table { holds, rows, pages });
        }
        Ok(())
    }

    fn threads(&mut self) -> PolarsResult<()> {
        let threads = &self.block.threads;
        let kind = texts([("thread", threads.len())])?;
        self.add(
            Part::Threads,
            threads.iter().map(|it| it.id),
            vec![("kind", kind)],
        )
    }

    fn metadata(&mut self) -> PolarsResult<()> {
        let rows: Vec<_> = (self.block.threads.iter())
            .flat_map(|thread| thread.metadata.iter().map(|entry| (thread.id, entry)))
            .collect();
        let given = vec![
            ("kind", texts([("metadata", rows.len())])?),
            (
                "name",
                texts(rows.iter().map(|(_, (name, _))| (&**name, 1)))?,
            ),
            (
                "value",
                texts(rows.iter().map(|(_, (_, value))| (&**value, 1)))?,
            ),
        ];
        self.add(Part::Metadata, rows.iter().map(|&(id, _)| id), given)
    }

    fn timers(&mut self, sorted: &Columns) -> PolarsResult<()> {
        let (block, definitions) = (self.block, &self.block.definitions);
        let runs = || {
            sorted
                .runs()
                .map(|(id, rows)| (&definitions.timers[id as usize], rows.len()))
        };
        let mut given = vec![
            (
                "kind",
                texts(runs().map(|(timer, rows)| (timer.kind().label(), rows)))?,
            ),
            (
                "name",
                names(runs().map(|(timer, rows)| (&*timer.name, rows)))?,
            ),
            (
                "groups",
                texts(runs().map(|(timer, rows)| (&*timer.groups, rows)))?,
            ),
            (
                "id",
                integers(repeated(sorted.runs().map(|(id, rows)| (id, rows.len())))),
            ),
        ];
        let of_metrics = definitions
            .metrics
            .iter()
            .flat_map(|metric| columns::of_metric(metric));
        let of_metrics: Vec<String> = of_metrics.collect();
        let floats = COUNTS
            .into_iter()
            .chain(of_metrics.iter().map(String::as_str));
        given.extend(floats.zip(sorted.quantities.iter().map(|it| Column::Floats(it.into()))));

        let mut rows = block.threads.iter().flat_map(|thread| &thread.timers);
        if rows.any(|row| row.detail.is_some()) {
            let details = sorted
                .origins
                .iter()
                .map(|it| it.row_in(block).detail.as_deref());
            given.extend(detail_columns(&Vec::from_iter(details)));
        }
        let ids: Vec<_> = block.threads.iter().map(|thread| thread.id).collect();
        let owners = sorted
            .origins
            .iter()
            .map(|origin| ids[origin.thread as usize]);
        self.add(Part::Timers, owners, given)
    }

    fn events(&mut self) -> PolarsResult<()> {
        let mut rows: Vec<_> = (self.block.threads.iter())
            .flat_map(|thread| thread.events.iter().map(|row| (row.event, thread.id, row)))
            .collect();
        rows.sort_by_key(|&(event, ..)| event);
        let names = &self.block.definitions.events;
        let runs = rows.chunk_by(|a, b| a.0 == b.0);
        let mut given = vec![
            ("kind", texts([("user_event", rows.len())])?),
            (
                "name",
                texts(runs.map(|run| (&*names[run[0].0 as usize], run.len())))?,
            ),
            (
                "id",
                integers(rows.iter().map(|&(event, ..)| event).collect()),
            ),
        ];
        for (field, name) in EVENT_FIELDS.into_iter().enumerate() {
            let values = (rows.iter()).map(|(.., row)| {
                [row.count, row.max, row.min, row.mean, row.sum_of_squares][field]
            });
            given.push((name, Column::Floats(values.collect())));
        }
        self.add(Part::UserEvents, rows.iter().map(|&(_, id, _)| id), given)
    }
}

fn detail_columns(details: &[Option<&CallDetail>]) -> Vec<(&'static str, Column<'static>)> {
    let time = |of: fn(&CallDetail) -> f64| {
        Column::Floats(details.iter().map(|it| it.map_or(f64::NAN, of)).collect())
    };
    let times = [time(|it| it.min), time(|it| it.max), time(|it| it.sum)];
    let bytes = details.iter().map(|detail| (*detail)?.bytes);
    let (mut buckets, mut calls) = (Vec::new(), Vec::new());
    let mut append = |detail: &CallDetail| {
        let pairs = detail.histogram.buckets().inspect(|&(bucket, count)| {
            buckets.extend(u32::from(bucket).to_le_bytes());
            calls.extend(count.to_le_bytes());
        });
        pairs.count() as u32
    };
    let lengths: Vec<_> = details.iter().map(|it| it.map(&mut append)).collect();
    let others = [
        (
            "bytes",
            Column::Arrow(PrimitiveArray::from_iter(bytes).boxed()),
        ),
        (BUCKETS, Column::Lists(lengths.clone(), buckets)),
        (BUCKET_CALLS, Column::Lists(lengths, calls)),
    ];
    CALL_TIMES.into_iter().zip(times).chain(others).collect()
}

fn integers(values: Vec<u32>) -> Column<'static> {
    Column::Arrow(PrimitiveArray::from_vec(values).boxed())
}

fn repeated(runs: impl Iterator<Item = (u32, usize)>) -> Vec<u32> {
    let mut all = Vec::new();
    runs.for_each(|(value, rows)| all.extend(iter::repeat_n(value, rows)));
    all
}

/// Takes each text with the number of rows that repeat it, and stores it once.
fn texts<'a>(runs: impl IntoIterator<Item = (&'a str, usize)>) -> PolarsResult<Column<'static>> {
    let (mut keys_by_text, mut distinct) = (FxHashMap::default(), Vec::new());
    let keys = repeated(runs.into_iter().map(|(text, rows)| {
        let key = keys_by_text.entry(text).or_insert_with(|| {
            distinct.push(text);
            distinct.len() as u32 - 1
        });
        (*key, rows)
    }));
    dictionary(keys, distinct)
}

/// The same for texts that all differ.
fn names<'a>(runs: impl Iterator<Item = (&'a str, usize)>) -> PolarsResult<Column<'static>> {
    let (distinct, rows): (Vec<_>, Vec<_>) = runs.unzip();
    dictionary(repeated((0..).zip(rows)), distinct)
}

fn dictionary(keys: Vec<u32>, texts: Vec<&str>) -> PolarsResult<Column<'static>> {
    let texts = Utf8ViewArray::from_slice_values(texts).boxed();
    let array = DictionaryArray::try_from_keys(PrimitiveArray::from_vec(keys), texts, false)?;
    Ok(Column::Arrow(array.boxed()))
}
