//! A sparse log-scale histogram of call times that means the same on every clock.

use serde::{Deserialize, Serialize};

/// Fine enough that rounding a measured bucket to one of these adds only 0.55% of error.
const BUCKETS_PER_OCTAVE: f64 = 64.0;

/// Counts of calls by duration. Bucket `b` stands for 2^(b/64) nanoseconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Histogram {
    /// Ascending buckets and their counts, none of them zero.
    buckets: Vec<(u16, u64)>,
}

impl Histogram {
    /// The bucket nearest to a time. Times under a nanosecond share bucket 0.
    pub fn bucket_of(microseconds: f64) -> u16 {
        ((microseconds * 1e3).log2() * BUCKETS_PER_OCTAVE).round() as u16
    }

    /// The time in microseconds that a bucket stands for.
    pub fn time_of(bucket: u16) -> f64 {
        (f64::from(bucket) / BUCKETS_PER_OCTAVE).exp2() / 1e3
    }

    /// Adds calls to a bucket.
    pub fn add(&mut self, bucket: u16, calls: u64) {
        if calls == 0 {
            return;
        }
        match self.buckets.binary_search_by_key(&bucket, |&(key, _)| key) {
            Ok(at) => self.buckets[at].1 = self.buckets[at].1.saturating_add(calls),
            Err(at) => self.buckets.insert(at, (bucket, calls)),
        }
    }

    /// Adds all calls of another histogram.
    pub fn merge(&mut self, other: &Self) {
        for &(bucket, calls) in &other.buckets {
            self.add(bucket, calls);
        }
    }

    /// The buckets that hold calls, ascending, with their counts.
    pub fn buckets(&self) -> &[(u16, u64)] {
        &self.buckets
    }

    /// The number of calls.
    pub fn count(&self) -> u64 {
        let counts = self.buckets.iter().map(|&(_, calls)| calls);
        counts.fold(0, u64::saturating_add)
    }

    /// The time of the `rank`th shortest call, counted from 1. NaN past the last.
    pub fn nth(&self, rank: u64) -> f64 {
        let mut seen = 0_u64;
        let reached = self.buckets.iter().find(|&&(_, calls)| {
            seen = seen.saturating_add(calls);
            seen >= rank
        });
        reached.map_or(f64::NAN, |&(bucket, _)| Self::time_of(bucket))
    }
}
