//! Finds the places at which a series of runs moved to another level.
//!
//! The series is cut where that brings the runs closest to their pieces' medians, which stray runs
//! do not disturb. Cuts that are too small, or that a test cannot tell from noise, are then undone.

use std::ops::Range;

use crate::compare::estimate::Estimate;
use crate::compare::significance::{mann_whitney, median, scatter};

/// Fewer runs at a level may be a passing disturbance.
pub const LEAST_RUNS: usize = 3;
/// Runs that agree better than this owe that to chance, unless they are counts.
const LEAST_NOISE: f64 = 0.01;

/// A move to another level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    /// The position of the first run at the new level.
    pub at: usize,
    /// The medians before and after.
    pub levels: [f64; 2],
    /// The chance that noise would show as much anywhere in the series.
    pub p: f64,
}

/// What counts as a shift.
#[derive(Clone, Copy, Debug)]
pub struct Demands {
    /// Its least size, as a fraction of the lower level.
    pub tolerance: f64,
    /// Its least size, in the unit of the values.
    pub floor: f64,
    /// The accepted chance of finding one in noise.
    pub level: f64,
    /// Whether the values are times, which always have some noise.
    pub is_time: bool,
}

/// In the order of the runs.
pub fn shifts(values: &[f64], demands: Demands) -> Vec<Shift> {
    if values.len() < 2 * LEAST_RUNS {
        return Vec::new();
    }
    let mut bounds = cuts(values, demands);
    loop {
        for cut in 1..bounds.len() - 1 {
            let start = bounds[cut - 1];
            bounds[cut] = start + best_cut(&values[start..bounds[cut + 1]], bounds[cut] - start);
        }
        let between = |it: &[usize]| test(values, it[0]..it[1], it[1]..it[2], demands);
        let shifts = Vec::from_iter(bounds.windows(3).map(between));
        let is_real = |it: &Shift| {
            let [a, b] = it.levels;
            it.p <= demands.level
                && (a - b).abs() > (demands.tolerance * a.min(b)).max(demands.floor)
        };
        let size = |&at: &usize| (shifts[at].levels[1] - shifts[at].levels[0]).abs();
        let doubtful = (0..shifts.len()).filter(|&at| !is_real(&shifts[at]));
        let weakest = |a: &usize, b: &usize| {
            shifts[*a]
                .p
                .total_cmp(&shifts[*b].p)
                .then(size(b).total_cmp(&size(a)))
        };
        match doubtful.max_by(weakest) {
            Some(at) => _ = bounds.remove(at + 1),
            None => return shifts,
        }
    }
}

fn test(values: &[f64], before: Range<usize>, after: Range<usize>, demands: Demands) -> Shift {
    let (at, pieces) = (after.start, [&values[before], &values[after]]);
    let [a, b] = pieces.map(|piece| {
        let mean = Estimate::trimmed_mean(piece);
        let least = if demands.is_time {
            LEAST_NOISE * mean.value
        } else {
            0.0
        };
        // A short piece was chosen for agreeing well, so its own scatter is too hopeful.
        mean.no_surer_than(least.max(scatter(values)) / (piece.len() as f64).sqrt())
    });
    let by_ranks = mann_whitney(pieces[0], pieces[1]).two_sided();
    // Two tests, at each place where the cut might have been.
    let tests = 2 * (values.len() + 1 - 2 * LEAST_RUNS);
    Shift {
        at,
        levels: pieces.map(|piece| median(piece.to_vec())),
        p: ((b - a).tails().two_sided().min(by_ranks) * tests as f64).min(1.0),
    }
}

/// The bounds of the pieces, ends included, with the least sum of distances and penalties.
fn cuts(values: &[f64], demands: Demands) -> Vec<usize> {
    let count = values.len();
    let least_shift = (demands.tolerance * median(values.to_vec())).max(demands.floor);
    let penalty = (2.0 * (count as f64).ln() * scatter(values))
        .max(0.5 * least_shift)
        .max(f64::MIN_POSITIVE);
    // For each end, the least cost of all before it, and where the last piece then starts.
    let mut best = vec![(f64::INFINITY, 0); count + 1];
    best[0].0 = 0.0;
    for start in 0..count {
        let before = best[start].0 + penalty;
        let costs = distances(&values[start..]).into_iter().enumerate();
        for (length, cost) in costs.skip(LEAST_RUNS) {
            if before + cost < best[start + length].0 {
                best[start + length] = (before + cost, start);
            }
        }
    }
    let earlier = |&end: &usize| (end > 0).then(|| best[end].1);
    let mut bounds = Vec::from_iter(std::iter::successors(Some(count), earlier));
    bounds.reverse();
    bounds
}

/// The place between the levels on either side of a rough cut. A stray run, far from both levels,
/// has no say in it.
fn best_cut(values: &[f64], rough: usize) -> usize {
    let [before, after] = [&values[..rough], &values[rough..]].map(|it| median(it.to_vec()));
    let far = (after - before).abs().max(3.0 * scatter(values));
    let cost = |value: f64, level: f64| (value - level).abs().min(far).powi(2);
    let (mut best, mut sum) = ((f64::INFINITY, rough), 0.0);
    for (at, &value) in (1..).zip(&values[..values.len() - LEAST_RUNS]) {
        sum += cost(value, before) - cost(value, after);
        if at >= LEAST_RUNS && sum < best.0 {
            best = (sum, at);
        }
    }
    best.1
}

/// For each length from 0, the sum of the distances of so many values from their median.
fn distances(values: &[f64]) -> Vec<f64> {
    let (mut sorted, mut sums) = (Vec::<f64>::new(), vec![0.0]);
    for (count, &value) in values.iter().enumerate() {
        let middle = |last: usize| (sorted[last / 2], sorted[count / 2]);
        let (low, high) = count.checked_sub(1).map_or((value, value), middle);
        sums.push(sums[count] + (low - value).max(value - high).max(0.0));
        sorted.insert(sorted.partition_point(|&it| it < value), value);
    }
    sums
}
