//! Some rows of a row group, whose columns are decoded on request.

use std::io::Cursor;
use std::ops::Range;

use polars::prelude::{PolarsResult, polars_ensure, polars_err};
use polars_arrow::array::{Array, ListArray, PrimitiveArray};
use polars_arrow::datatypes::ArrowSchema;
use polars_arrow::types::NativeType;
use polars_parquet::parquet::metadata::{ColumnChunkMetadata, RowGroupMetadata};
use polars_parquet::parquet::page::split_buffer;
use polars_parquet::parquet::read::{BasicDecompressor, PageReader};
use polars_parquet::read::{Filter, column_iter_to_arrays};
use polars_parquet::write::Encoding;

use crate::streams;

#[derive(Clone)]
pub(super) struct Frame<'a> {
    pub(super) schema: &'a ArrowSchema,
    pub(super) group: &'a RowGroupMetadata,
    /// The row group, and where it starts in the file.
    pub(super) bytes: (&'a [u8], u64),
    pub(super) rows: Range<usize>,
    /// Whether some row has the times of single calls.
    pub(super) has_details: bool,
}

impl Frame<'_> {
    fn pages(&self, name: &str) -> PolarsResult<(BasicDecompressor, &ColumnChunkMetadata)> {
        let find = || {
            let chunk = self.group.columns_under_root_iter(name)?.next()?;
            let ((bytes, start), place) = (self.bytes, chunk.byte_range());
            let place = place.start.checked_sub(start)? as usize..(place.end - start) as usize;
            let bytes = Cursor::new(bytes.get(place)?.to_vec().into());
            let pages = PageReader::new(bytes, chunk, Vec::new(), usize::MAX);
            Some((BasicDecompressor::new(pages, Vec::new()), chunk))
        };
        find().ok_or_else(|| polars_err!(ColumnNotFound: "{name}"))
    }

    pub(super) fn array<A: Array + Clone>(&self, name: &str) -> PolarsResult<A> {
        let ((pages, chunk), field) = (self.pages(name)?, self.schema.try_get(name)?.clone());
        let physical = &chunk.descriptor().descriptor.primitive_type;
        let filter = Some(Filter::Range(self.rows.clone()));
        let (arrays, _) = column_iter_to_arrays(vec![pages], vec![physical], field, filter)?;
        let arrays: Vec<&dyn Array> = arrays.iter().map(AsRef::as_ref).collect();
        let array = polars_arrow::compute::concatenate::concatenate(&arrays)?;
        polars_ensure!(array.len() == self.rows.len(), ComputeError: "{} lacks rows", name);
        downcast(name, array.as_ref())
    }

    /// A column that has no nulls.
    pub(super) fn whole_numbers(&self, name: &str) -> PolarsResult<PrimitiveArray<u32>> {
        let array: PrimitiveArray<u32> = self.array(name)?;
        polars_ensure!(array.null_count() == 0, ComputeError: "a row has no {}", name);
        Ok(array)
    }

    /// Null becomes NaN, the model's unavailable value.
    pub(super) fn floats<const N: usize>(
        &self,
        names: [impl AsRef<str>; N],
    ) -> PolarsResult<[Vec<f64>; N]> {
        let mut columns = [const { Vec::new() }; N];
        for (column, name) in columns.iter_mut().zip(&names) {
            *column = match self.floats_without_nulls(name.as_ref())? {
                Some(values) => values,
                None => {
                    let array: PrimitiveArray<f64> = self.array(name.as_ref())?;
                    array
                        .iter()
                        .map(|value| *value.unwrap_or(&f64::NAN))
                        .collect()
                }
            };
        }
        Ok(columns)
    }

    /// The fast route, for pages of byte streams.
    fn floats_without_nulls(&self, name: &str) -> PolarsResult<Option<Vec<f64>>> {
        let (mut pages, _) = self.pages(name)?;
        let (mut values, mut first_row) = (Vec::with_capacity(self.rows.len()), 0);
        while first_row + values.len() < self.rows.end {
            let Some(page) = pages.next().transpose()? else {
                return Ok(None);
            };
            if first_row + page.num_values() <= self.rows.start && values.is_empty() {
                first_row += page.num_values();
                continue;
            }
            let page = page.decompress(&mut pages)?;
            let bytes = split_buffer(&page)?.values;
            if page.encoding() != Encoding::ByteStreamSplit || bytes.len() != 8 * page.num_values()
            {
                return Ok(None);
            }
            streams::join(bytes, &mut values);
            pages.reuse_page_buffer(page);
        }
        values.truncate(self.rows.end - first_row);
        values.drain(..self.rows.start - first_row);
        Ok(Some(values))
    }

    pub(super) fn lists<T: NativeType>(&self, name: &str) -> PolarsResult<Lists<T>> {
        let lists: ListArray<i64> = self.array(name)?;
        let items = downcast(name, lists.values().as_ref())?;
        Ok(Lists { lists, items })
    }
}

pub(super) struct Lists<T: NativeType> {
    lists: ListArray<i64>,
    items: PrimitiveArray<T>,
}

impl<T: NativeType> Lists<T> {
    /// Empty for null.
    pub(super) fn of(&self, row: usize) -> &[T] {
        let (start, end) = self.lists.offsets().start_end(row);
        &self.items.values()[start..end]
    }
}

fn downcast<A: Array + Clone>(name: &str, array: &dyn Array) -> PolarsResult<A> {
    let wrong_type = || polars_err!(SchemaMismatch: "the column {name} has the wrong type");
    array
        .as_any()
        .downcast_ref()
        .cloned()
        .ok_or_else(wrong_type)
}
