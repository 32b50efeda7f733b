//! A sparse log-scale histogram of call times that means the same on every clock.

use serde::{Deserialize, Serialize};

/// Fine enough that rounding a measured bucket to one of these adds only 0.55% of error.
const BUCKETS_PER_OCTAVE: f64 = 64.0;

/// Counts of calls by duration. Bucket `b` stands for 2^(b/64) nanoseconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Histogram {
    /// For each bucket that holds calls, the step from the last one and the count, as LEB128. A rank
    /// holds thousands of histograms beside the program, and most of these numbers fit in a byte.
    bytes: Vec<u8>,
    last: u16,
}

impl FromIterator<(u16, u64)> for Histogram {
    /// From buckets and their calls, in any order.
    fn from_iter<I: IntoIterator<Item = (u16, u64)>>(counts: I) -> Self {
        Vec::from_iter(counts).into()
    }
}

impl From<Vec<(u16, u64)>> for Histogram {
    fn from(mut counts: Vec<(u16, u64)>) -> Self {
        counts.sort_by_key(|&(bucket, _)| bucket);
        let mut histogram = Self::default();
        for same in counts.chunk_by(|a, b| a.0 == b.0) {
            histogram.add(
                same[0].0,
                same.iter()
                    .map(|&(_, calls)| calls)
                    .fold(0, u64::saturating_add),
            );
        }
        // A copy fits exactly, where shrinking would leave a sliver that nothing else fits.
        histogram.clone()
    }
}

/// A histogram as a pack's statistics hold it.
#[derive(Serialize, Deserialize)]
struct Stored {
    buckets: Vec<(u16, u64)>,
}

impl From<Stored> for Histogram {
    fn from(stored: Stored) -> Self {
        stored.buckets.into()
    }
}

impl From<Histogram> for Stored {
    fn from(histogram: Histogram) -> Self {
        let buckets = histogram.buckets().collect();
        Self { buckets }
    }
}

/// Adds up many histograms, which is far quicker than merging them in turn.
#[derive(Default)]
pub struct Pool {
    calls: Vec<u64>,
    used: Vec<u16>,
}

impl Pool {
    pub fn add(&mut self, histogram: &Histogram) {
        self.calls
            .resize(self.calls.len().max(usize::from(histogram.last) + 1), 0);
        for (bucket, calls) in histogram.buckets() {
            let sum = &mut self.calls[usize::from(bucket)];
            self.used.extend((*sum == 0).then_some(bucket));
            *sum = sum.saturating_add(calls);
        }
    }

    /// Gives the sum, and starts again.
    pub fn take(&mut self) -> Histogram {
        self.used.sort_unstable();
        let mut sum = Histogram::default();
        for bucket in self.used.drain(..) {
            sum.add(bucket, std::mem::take(&mut self.calls[usize::from(bucket)]));
        }
        sum
    }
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

    /// Adds calls to a bucket. That is quick for buckets in ascending order.
    pub fn add(&mut self, bucket: u16, calls: u64) {
        if calls > 0 && (bucket > self.last || self.bytes.is_empty()) {
            for number in [(bucket - self.last).into(), calls] {
                // Writing to a vector cannot fail.
                let _ = leb128::write::unsigned(&mut self.bytes, number);
            }
            self.last = bucket;
        } else if calls > 0 {
            *self = self.buckets().chain([(bucket, calls)]).collect();
        }
    }

    /// Adds all calls of another histogram.
    pub fn merge(&mut self, other: &Self) {
        *self = self.buckets().chain(other.buckets()).collect();
    }

    /// The buckets that hold calls, ascending, with their counts.
    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> {
        let (mut bytes, mut bucket) = (self.bytes.as_slice(), 0);
        std::iter::from_fn(move || {
            bucket += leb128::read::unsigned(&mut bytes).ok()? as u16;
            Some((bucket, leb128::read::unsigned(&mut bytes).ok()?))
        })
    }

    /// The number of calls.
    pub fn count(&self) -> u64 {
        let counts = self.buckets().map(|(_, calls)| calls);
        counts.fold(0, u64::saturating_add)
    }

    /// The time of the `rank`th shortest call, counted from 1. NaN past the last.
    pub fn nth(&self, rank: u64) -> f64 {
        let mut seen = 0_u64;
        let reached = self.buckets().find(|&(_, calls)| {
            seen = seen.saturating_add(calls);
            seen >= rank
        });
        reached.map_or(f64::NAN, |(bucket, _)| Self::time_of(bucket))
    }
}
