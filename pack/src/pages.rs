//! Turns columns into compressed Parquet pages. Any thread can do this.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::Write;

use polars::prelude::PolarsResult;
use polars_arrow::array::Array;
use polars_arrow::bitmap::Bitmap;
use polars_arrow::datatypes::{ArrowDataType, ArrowSchema};
use polars_parquet::parquet::CowBuffer;
use polars_parquet::parquet::compression::Compression;
use polars_parquet::parquet::encoding::hybrid_rle::Encoder as _;
use polars_parquet::parquet::metadata::Descriptor;
use polars_parquet::parquet::page::{DataPageHeader, DataPageHeaderV1};
use polars_parquet::parquet::statistics::ParquetStatistics;
use polars_parquet::write::{
    CompressedDataPage, CompressedPage, CompressionOptions, Encoding, SchemaDescriptor,
    StatisticsOptions, Version, WriteOptions, ZstdLevel, array_to_columns, compress,
    to_parquet_schema, write_def_levels,
};
use zstd::zstd_safe::{CCtx, CParameter};

use crate::streams::split;

/// Few enough that a reader of one timer can skip most pages of a row group.
const PAGE_ROWS: usize = 1 << 14;
const LEVEL: i32 = 1;

thread_local! {
    static ZSTD: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
}

pub(super) enum Column<'a> {
    /// NaN, the model's unavailable value, becomes null.
    Floats(Cow<'a, [f64]>),
    /// Each row's number of items, and all items as little-endian bytes.
    Lists(Vec<Option<u32>>, Vec<u8>),
    Arrow(Box<dyn Array>),
}

pub(super) struct PageMaker {
    pub(super) arrow: ArrowSchema,
    pub(super) parquet: SchemaDescriptor,
    pub(super) options: WriteOptions,
}

impl PageMaker {
    pub(super) fn new(metrics: &[String]) -> Self {
        let arrow = crate::columns::schema(metrics);
        Self {
            parquet: to_parquet_schema(&arrow).expect("Parquet has all these types"),
            arrow,
            options: WriteOptions {
                statistics: StatisticsOptions::default(),
                version: Version::V1,
                compression: CompressionOptions::Zstd(ZstdLevel::try_new(LEVEL).ok()),
                data_page_size: Some(PAGE_ROWS * 8),
            },
        }
    }

    /// The pages of each column of a row group. Those that are not given are null.
    pub(super) fn row_group(
        &self,
        rows: usize,
        given: &[(&str, Column)],
    ) -> PolarsResult<Vec<Vec<CompressedPage>>> {
        let pages_of = |(at, name): (usize, &str)| {
            let descriptor = &self.parquet.columns()[at].descriptor;
            match given.iter().find(|&&(own, _)| own == name) {
                None => Ok(vec![null_page(rows, descriptor)?]),
                Some((_, Column::Arrow(array))) => self.arrow_pages(at, array),
                Some((_, Column::Lists(lengths, items))) => {
                    Ok(vec![list_page(lengths, items, descriptor)?])
                }
                Some((_, Column::Floats(all))) => {
                    let page = |values| float_page(values, descriptor);
                    all.chunks(PAGE_ROWS).map(page).collect()
                }
            }
        };
        let names = self.arrow.iter_names().map(|name| name.as_str());
        names.enumerate().map(pages_of).collect()
    }

    #[expect(clippy::borrowed_box, reason = "polars asks for AsRef")]
    fn arrow_pages(&self, at: usize, array: &Box<dyn Array>) -> PolarsResult<Vec<CompressedPage>> {
        let encoding = match array.dtype() {
            ArrowDataType::Dictionary(..) => Encoding::RleDictionary,
            _ => Encoding::Plain,
        };
        let field = self.parquet.fields()[at].clone();
        let leaves = array_to_columns(array, field, self.options, &[encoding])?;
        let compressed = |page| Ok(compress(page?, Vec::new(), self.options.compression)?);
        leaves.into_iter().flatten().map(compressed).collect()
    }
}

/// Each stream of bytes is compressed by itself, as some are constant and some are noise.
fn float_page(values: &[f64], descriptor: &Descriptor) -> PolarsResult<CompressedPage> {
    let (rows, mut levels) = (values.len(), Vec::new());
    let has_nulls = values.iter().fold(false, |any, value| any | value.is_nan());
    let available = has_nulls.then(|| values.iter().map(|value| !value.is_nan()));
    let available: Option<Bitmap> = available.map(Iterator::collect);
    write_def_levels(&mut levels, true, available.as_ref(), rows, Version::V1)?;
    let streams = match has_nulls {
        true => split(&Vec::from_iter(
            values.iter().copied().filter(|value| !value.is_nan()),
        )),
        false => split(values),
    };
    let parts = [&levels[..]]
        .into_iter()
        .chain(streams.chunks((streams.len() / 8).max(1)));
    let nulls = rows - streams.len() / 8;
    page(
        parts,
        Encoding::ByteStreamSplit,
        Shape::flat(rows, nulls),
        descriptor,
    )
}

/// Lists of whole numbers. polars would take several times as long over their levels.
fn list_page(
    lengths: &[Option<u32>],
    items: &[u8],
    descriptor: &Descriptor,
) -> PolarsResult<CompressedPage> {
    let (mut repetition, mut definition) = (Vec::new(), Vec::new());
    for &length in lengths {
        // The levels of a null list, an empty one and an item.
        let (level, entries) =
            length.map_or((0, 1), |items| if items == 0 { (1, 1) } else { (3, items) });
        repetition.push(false);
        repetition.resize(repetition.len() + entries as usize - 1, true);
        match definition.last_mut() {
            Some((last, run)) if *last == level => *run += entries as usize,
            _ => definition.push((level, entries as usize)),
        }
    }
    let mut packed = Vec::new();
    bool::bitpacked_encode(&mut packed, repetition.iter().copied(), 1)?;
    let levels = [with_length(packed), level_runs(definition, 2)?].concat();
    let shape = Shape {
        rows: lengths.len(),
        entries: repetition.len(),
        nulls: lengths
            .iter()
            .filter(|length| length.unwrap_or(0) == 0)
            .count(),
    };
    page(
        [&levels, items].into_iter(),
        Encoding::Plain,
        shape,
        descriptor,
    )
}

fn level_runs(runs: impl IntoIterator<Item = (u32, usize)>, bits: u32) -> PolarsResult<Vec<u8>> {
    let mut encoded = Vec::new();
    for (level, entries) in runs {
        u32::run_length_encode(&mut encoded, entries, level, bits)?;
    }
    Ok(with_length(encoded))
}

fn with_length(levels: Vec<u8>) -> Vec<u8> {
    [&(levels.len() as u32).to_le_bytes()[..], &levels].concat()
}

/// One run of level 0, where polars would look at every row.
fn null_page(rows: usize, descriptor: &Descriptor) -> PolarsResult<CompressedPage> {
    let levels = level_runs([(0, rows)], 1)?.repeat(1 + usize::from(descriptor.max_rep_level > 0));
    page(
        [&levels[..]].into_iter(),
        Encoding::Plain,
        Shape::flat(rows, rows),
        descriptor,
    )
}

/// A row of a list has an entry for each item.
struct Shape {
    rows: usize,
    entries: usize,
    nulls: usize,
}

impl Shape {
    fn flat(rows: usize, nulls: usize) -> Self {
        let entries = rows;
        Self {
            rows,
            entries,
            nulls,
        }
    }
}

fn page<'a>(
    parts: impl Iterator<Item = &'a [u8]> + Clone,
    encoding: Encoding,
    Shape {
        rows,
        entries,
        nulls,
    }: Shape,
    descriptor: &Descriptor,
) -> PolarsResult<CompressedPage> {
    let length = parts.clone().map(<[u8]>::len).sum();
    let compressed = ZSTD.with_borrow_mut(|context| {
        let mut zstd = zstd::Encoder::with_context(Vec::with_capacity(length / 2), context);
        zstd.set_parameter(CParameter::CompressionLevel(LEVEL))?;
        // Noise has no repeats but those of chance, and seeking short ones takes long.
        zstd.set_parameter(CParameter::MinMatch(7))?;
        zstd.set_pledged_src_size(Some(length as u64))?;
        for part in parts {
            zstd.write_all(part)?;
            zstd.flush()?;
        }
        zstd.finish()
    })?;
    let header = DataPageHeader::V1(DataPageHeaderV1 {
        num_values: entries as i32,
        encoding: encoding.into(),
        definition_level_encoding: Encoding::Rle.into(),
        repetition_level_encoding: Encoding::Rle.into(),
        statistics: Some(ParquetStatistics {
            null_count: Some(nulls as i64),
            distinct_count: None,
            min: None,
            max: None,
            min_value: None,
            max_value: None,
            is_min_value_exact: None,
            is_max_value_exact: None,
        }),
    });
    let (compressed, descriptor) = (CowBuffer::Owned(compressed), descriptor.clone());
    let page = CompressedDataPage::new(
        header,
        compressed,
        Compression::Zstd,
        length,
        descriptor,
        rows,
    );
    Ok(CompressedPage::Data(page))
}
