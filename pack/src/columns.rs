//! The pack's columns.

use polars::prelude::*;

pub(super) const THREAD_ID: [&str; 3] = ["node", "context", "thread"];
pub(super) const COUNTS: [&str; 2] = ["calls", "subroutines"];
pub(super) const CALL_TIMES: [&str; 3] = ["call_min", "call_max", "call_sum"];
pub(super) const BUCKETS: &str = "histogram_buckets";
pub(super) const BUCKET_CALLS: &str = "histogram_calls";
pub(super) const EVENT_FIELDS: [&str; 5] = ["count", "max", "min", "mean", "sumsqr"];

pub(super) fn of_metric(metric: &str) -> [String; 2] {
    [format!("exclusive_{metric}"), format!("inclusive_{metric}")]
}

pub(super) fn schema(metrics: &[String]) -> ArrowSchema {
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
    schema.to_arrow(CompatLevel::newest())
}
