//! Lays a block of ranks out as the pack's row groups.

use std::iter;

use polars::prelude::PolarsResult;
use polars_arrow::array::{DictionaryArray, ListArray, PrimitiveArray, Utf8ViewArray};
use polars_arrow::offset::Offsets;
use polars_arrow::types::NativeType;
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
                texts(runs().map(|(timer, rows)| (&*timer.name, rows)))?,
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
        let names = COUNTS
            .into_iter()
            .chain(of_metrics.iter().map(String::as_str));
        given.extend(names.zip(sorted.quantities.iter().map(|it| Column::Floats(it.into()))));

        let mut rows = block.threads.iter().flat_map(|thread| &thread.timers);
        if rows.any(|row| row.detail.is_some()) {
            let details = sorted
                .origins
                .iter()
                .map(|it| it.row_in(block).detail.as_deref());
            given.extend(detail_columns(details)?);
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

fn detail_columns<'a>(
    details: impl Iterator<Item = Option<&'a CallDetail>>,
) -> PolarsResult<Vec<(&'static str, Column<'static>)>> {
    let (mut times, mut bytes) = (<[Vec<f64>; 3]>::default(), Vec::new());
    let (mut buckets, mut calls) = (Vec::new(), Vec::new());
    let (mut offsets, mut present) = (Offsets::<i64>::new(), Vec::new());
    for detail in details {
        let own = detail.map_or([f64::NAN; 3], |it| [it.min, it.max, it.sum]);
        iter::zip(&mut times, own).for_each(|(column, time)| column.push(time));
        bytes.push(detail.and_then(|it| it.bytes));
        let before = buckets.len();
        for (bucket, count) in detail.into_iter().flat_map(|it| it.histogram.buckets()) {
            buckets.push(u32::from(bucket));
            calls.push(count);
        }
        offsets.try_push(buckets.len() - before)?;
        present.push(detail.is_some());
    }
    let times = times.map(|column| Column::Floats(column.into()));
    let others = [
        ("bytes", Column::Arrow(PrimitiveArray::from(bytes).boxed())),
        (BUCKETS, lists(buckets, &offsets, &present)?),
        (BUCKET_CALLS, lists(calls, &offsets, &present)?),
    ];
    Ok(CALL_TIMES.into_iter().zip(times).chain(others).collect())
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
    let distinct = Utf8ViewArray::from_slice_values(distinct).boxed();
    let array = DictionaryArray::try_from_keys(PrimitiveArray::from_vec(keys), distinct, false)?;
    Ok(Column::Arrow(array.boxed()))
}

fn lists<T: NativeType>(
    items: Vec<T>,
    offsets: &Offsets<i64>,
    present: &[bool],
) -> PolarsResult<Column<'static>> {
    let items = PrimitiveArray::from_vec(items).boxed();
    let dtype = ListArray::<i64>::default_datatype(items.dtype().clone());
    let array = ListArray::try_new(dtype, offsets.clone().into(), items, Some(present.into()))?;
    Ok(Column::Arrow(array.boxed()))
}
