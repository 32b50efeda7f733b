//! The pack's columns, and the way between them and Rust values.

use polars::prelude::*;
use polars_arrow::array::{ListArray, MutableBinaryViewArray, PrimitiveArray, Utf8ViewArray};
use polars_arrow::offset::Offsets;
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

pub(super) fn integers<T: NativeType>(
    name: &str,
    values: impl Iterator<Item = Option<T>>,
) -> PolarsResult<Series> {
    Series::from_arrow(name.into(), PrimitiveArray::from_iter(values).boxed())
}

/// NaN, the model's unavailable value, becomes null.
pub(super) fn floats(name: &str, values: impl Iterator<Item = f64>) -> PolarsResult<Series> {
    let values: Vec<f64> = values.collect();
    let available = values.iter().map(|value| !value.is_nan()).collect();
    let array = PrimitiveArray::from_vec(values).with_validity(Some(available));
    Series::from_arrow(name.into(), array.boxed())
}

/// Takes each text with the number of rows that repeat it, and stores it once.
pub(super) fn texts<'a>(
    name: &str,
    runs: impl Iterator<Item = (&'a str, usize)>,
) -> PolarsResult<Series> {
    let mut array = MutableBinaryViewArray::<str>::new();
    for (text, rows) in runs {
        array.extend_constant(rows, Some(text));
    }
    Series::from_arrow(name.into(), array.freeze().boxed())
}

pub(super) fn lists<T: NativeType>(
    name: &str,
    lists: impl Iterator<Item = Option<impl Iterator<Item = T>>>,
) -> PolarsResult<Series> {
    let (mut items, mut offsets, mut present) = (Vec::new(), Offsets::<i64>::new(), Vec::new());
    for list in lists {
        present.push(list.is_some());
        let before = items.len();
        items.extend(list.into_iter().flatten());
        offsets.try_push(items.len() - before)?;
    }
    let items = PrimitiveArray::from_vec(items).boxed();
    let dtype = ListArray::<i64>::default_datatype(items.dtype().clone());
    let array = ListArray::try_new(dtype, offsets.into(), items, Some(present.into()))?;
    Series::from_arrow(name.into(), array.boxed())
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

    pub(super) fn numbers<T: NativeType>(&self, name: &str) -> PolarsResult<Numbers<'_, T>> {
        self.array(name).map(Numbers)
    }

    pub(super) fn each_of<T: NativeType, const N: usize>(
        &self,
        names: [impl AsRef<str>; N],
    ) -> PolarsResult<[Numbers<'_, T>; N]> {
        for name in &names {
            self.numbers::<T>(name.as_ref())?;
        }
        Ok(names.map(|name| self.numbers(name.as_ref()).expect("found above")))
    }

    pub(super) fn texts(&self, name: &str) -> PolarsResult<impl Iterator<Item = &str>> {
        let array: &Utf8ViewArray = self.array(name)?;
        Ok(array.values_iter())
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

#[derive(Clone, Copy)]
pub(super) struct Numbers<'a, T: NativeType>(&'a PrimitiveArray<T>);

impl<T: NativeType> Numbers<'_, T> {
    pub(super) fn get(self, row: usize) -> Option<T> {
        self.0.get(row)
    }
}

impl Numbers<'_, f64> {
    pub(super) fn or_nan(self, row: usize) -> f64 {
        self.get(row).unwrap_or(f64::NAN)
    }
}
