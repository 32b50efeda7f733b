//! Tells a real difference between ranks from the scatter that every machine adds.

/// The slowest must exceed the mean by this part of it.
const LEAST_EXCESS: f64 = 0.1;
/// Or by this part, where the scheduler decides who runs.
const LEAST_EXCESS_IF_CROWDED: f64 = 0.35;
/// No standard deviation above this part of the mean is put down to noise.
const MOST_NOISE: f64 = 0.06;
/// So many pairs of neighbours give the noise well enough.
const MOST_PAIRS: usize = 2048;
/// The median distance between two normal values, in standard deviations.
const MEDIAN_DISTANCE: f64 = 0.954;

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// The first position of the largest value, and that value.
pub(super) fn largest(values: &[f64]) -> (usize, f64) {
    let larger = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    let values = values.iter().copied().enumerate();
    values.reduce(larger).unwrap_or_default()
}

/// The value that this part of the values is below.
pub(super) fn quantile(mut values: Vec<f64>, part: f64) -> Option<f64> {
    let at = (values.len().checked_sub(1)? as f64 * part) as usize;
    Some(*values.select_nth_unstable_by(at, f64::total_cmp).1)
}

/// Whether the largest value is further above the mean than noise would put it. `scale` is the
/// time that the noise grows with.
pub(super) fn stands_out(values: &[f64], scale: f64, is_crowded: bool) -> bool {
    let excess = largest(values).1 - mean(values);
    let least = match is_crowded {
        true => LEAST_EXCESS_IF_CROWDED,
        false => LEAST_EXCESS,
    };
    // The largest of n normal values is seldom more standard deviations above their mean.
    let reach = (2.0 * (values.len() as f64).ln()).sqrt() + 0.5;
    excess > least * scale && excess > reach * noise(values).min(MOST_NOISE * scale)
}

/// A standard deviation from the differences between neighbours, to which neither stragglers nor
/// a slope, a block of ranks or every second rank add.
fn noise(values: &[f64]) -> f64 {
    let at_distance = |distance: usize| {
        let pairs = values.windows(distance + 1);
        let pairs = pairs.step_by((values.len() / MOST_PAIRS) | 1);
        quantile(pairs.map(|it| (it[distance] - it[0]).abs()).collect(), 0.5)
    };
    let medians = [1, 2].into_iter().filter_map(at_distance);
    medians.reduce(f64::min).unwrap_or(0.0) / MEDIAN_DISTANCE
}
