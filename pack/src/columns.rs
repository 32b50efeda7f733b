//! The pack's columns, and their values once they have been read.

use std::borrow::Cow;

use polars::prelude::*;
use polars_arrow::array::{Array, ListArray, PrimitiveArray, Utf8ViewArray};
use polars_arrow::types::NativeType;

pub(super) const THREAD_ID: [&str; 3] = ["node", "context", "thread"];
pub(super) const COUNTS: [&str; 2] = ["calls", "subroutines"];
pub(super) const CALL_TIMES: [&str; 3] = ["call_min", "call_max", "call_sum"];
pub(super) const BUCKETS: &str = "histogram_buckets";
pub(super) const BUCKET_CALLS: &str = "histogram_calls";
pub(super) const EVENT_FIELDS: [&str; 5] = ["count", "max", "min", "mean", "sumsqr"];

pub(super) fn of_metric(metric: &str) -> [String; 2] {
    [format!("exclusive_{metric}"), format!("inclusive_{metric}")]
}

pub(super) fn schema(metrics: &[String]) -> Schema {
    let mut schema = Schema::default();
    let mut add = |names: &[&str], dtype: DataType| {
        schema.extend(names.iter().map(|&name| (name.into(), dtype.clone())));
    };
    add(&["kind"], DataType::String);
    add(&THREAD_ID, DataType::UInt32);
    add(&["id"], DataType::UInt32);
    add(&["name", "groups"], DataType::String);
    add(&COUNTS, DataType::Float64);
    for [exclusive, inclusive] in metrics.iter().map(|metric| of_metric(metric)) {
        add(&[&exclusive, &inclusive], DataType::Float64);
    }
    add(&CALL_TIMES, DataType::Float64);
    add(&["bytes"], DataType::UInt64);
    add(&[BUCKETS], DataType::List(DataType::UInt32.into()));
    add(&[BUCKET_CALLS], DataType::List(DataType::UInt64.into()));
    add(&EVENT_FIELDS, DataType::Float64);
    add(&["value"], DataType::String);
    schema
}

/// A row group that has been read.
pub(super) struct Frame(DataFrame);

impl Frame {
    pub(super) fn new(mut frame: DataFrame) -> Self {
        frame.rechunk_mut();
        Self(frame)
    }

    fn array<A: 'static>(&self, name: &str) -> PolarsResult<&A> {
        let chunks = self.0.column(name)?.as_materialized_series().chunks();
        downcast(name, chunks[0].as_any())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.column(name).is_ok()
    }

    pub(super) fn numbers<T: NativeType>(&self, name: &str) -> PolarsResult<&PrimitiveArray<T>> {
        self.array(name)
    }

    /// A column that has no nulls.
    pub(super) fn whole_numbers(&self, name: &str) -> PolarsResult<&[u32]> {
        let array = self.numbers(name)?;
        polars_ensure!(array.null_count() == 0, ComputeError: "a row has no {}", name);
        Ok(array.values())
    }

    /// Null becomes NaN, the model's unavailable value.
    pub(super) fn floats<const N: usize>(
        &self,
        names: [impl AsRef<str>; N],
    ) -> PolarsResult<[Cow<'_, [f64]>; N]> {
        let mut columns = std::array::from_fn(|_| Cow::default());
        for (column, name) in columns.iter_mut().zip(names) {
            let array = self.numbers::<f64>(name.as_ref())?;
            *column = match array.null_count() {
                0 => Cow::Borrowed(array.values().as_slice()),
                _ => array
                    .iter()
                    .map(|value| *value.unwrap_or(&f64::NAN))
                    .collect(),
            };
        }
        Ok(columns)
    }

    pub(super) fn texts(&self, name: &str) -> PolarsResult<&Utf8ViewArray> {
        self.array(name)
    }

    /// A function from a row to its list, which is empty for null.
    pub(super) fn lists<'a, T: NativeType>(
        &'a self,
        name: &str,
    ) -> PolarsResult<impl Fn(usize) -> &'a [T] + use<'a, T>> {
        let lists: &ListArray<i64> = self.array(name)?;
        let items: &PrimitiveArray<T> = downcast(name, lists.values().as_any())?;
        Ok(move |row| {
            let (start, end) = lists.offsets().start_end(row);
            &items.values()[start..end]
        })
    }
}

fn downcast<'a, A: 'static>(name: &str, array: &'a dyn std::any::Any) -> PolarsResult<&'a A> {
    let wrong_type = || polars_err!(SchemaMismatch: "the column {name} has the wrong type");
    array.downcast_ref().ok_or_else(wrong_type)
}
