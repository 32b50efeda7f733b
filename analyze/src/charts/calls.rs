//! How the times of a timer's single calls are spread.

use rankprof_profile::{CallDetail, Histogram};

use super::Bar;

/// Four of the runtime's buckets. Narrower bars would show its rounding as a comb.
const LEAST_WIDTH: u32 = 16;

/// About `most` adjacent bars, of equal width on a log scale, in microseconds.
pub fn call_times(detail: &CallDetail, most: usize) -> Vec<Bar> {
    let buckets = detail.histogram.buckets();
    let buckets: Vec<_> = buckets.map(|(at, calls)| (u32::from(at), calls)).collect();
    let (Some(&(first, _)), Some(&(last, _))) = (buckets.first(), buckets.last()) else {
        return Vec::new();
    };
    let width = (last - first + 1).div_ceil(most.max(1) as u32);
    let width = width.next_multiple_of(LEAST_WIDTH);
    // A bucket stands for the times on both sides of it.
    let half_bucket = (Histogram::time_of(1) / Histogram::time_of(0)).sqrt();
    let start = |bar: u32| Histogram::time_of((bar * width).min(u16::MAX.into()) as u16);
    let bar = |bar| Bar {
        from: start(bar) / half_bucket,
        to: start(bar + 1) / half_bucket,
        count: 0,
    };
    let mut bars: Vec<_> = (first / width..=last / width).map(bar).collect();
    for (bucket, calls) in buckets {
        let bar = &mut bars[(bucket / width - first / width) as usize];
        bar.count = bar.count.saturating_add(calls);
    }
    bars
}
