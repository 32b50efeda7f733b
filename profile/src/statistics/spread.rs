//! How one number is spread over threads or ranks.

use serde::{Deserialize, Serialize, Serializer};

/// The statistics of one number over the threads, or the ranks, that have it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Spread {
    /// How many have a value.
    pub count: u64,
    /// The sum of the values.
    pub total: f64,
    /// The smallest value.
    pub min: f64,
    /// The largest value.
    pub max: f64,
    /// The standard deviation of the population.
    pub stddev: f64,
    /// Of an even number, the mean of the middle two. A TAU summary has none.
    pub median: Option<f64>,
    /// Where the largest value is. A TAU summary does not say.
    pub worst: Option<Worst>,
    /// How many never ran the timer. Those that ran it and lack the value are not among them.
    pub absent: u64,
    /// The median if the absent count as 0.
    pub median_with_absent: Option<f64>,
}

/// As a list of its fields, since a pack may store a million of them.
impl Serialize for Spread {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            count,
            total,
            min,
            max,
            stddev,
            median,
            worst,
            absent,
            median_with_absent,
        } = *self;
        let worst = worst.map(|worst| (worst.rank, worst.least_thread));
        (
            count,
            total,
            min,
            max,
            stddev,
            median,
            worst,
            absent,
            median_with_absent,
        )
            .serialize(serializer)
    }
}

/// The rank with the largest value: the lowest, if there are several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Worst {
    /// Its number.
    pub rank: u32,
    /// The smallest value among its threads, if several have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub least_thread: Option<f64>,
}

/// The value of one thread or rank.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub(super) rank: u32,
    pub(super) value: f64,
}

impl Spread {
    /// `None` without a point, or when the sums overflow.
    pub(super) fn over_threads(points: &[Point], absent: u64) -> Option<Self> {
        let values = points.iter().map(|point| point.value).collect();
        Self::of_values(values, |at| points[at].rank, absent)
    }

    /// The same for finite values, and a function from a value's position to its rank.
    pub(super) fn of_values(
        mut values: Vec<f64>,
        rank_of: impl Fn(usize) -> u32,
        absent: u64,
    ) -> Option<Self> {
        let first = *values.first()?;
        let (lesser, greater) = (
            |a, b| if b < a { b } else { a },
            |a, b| if b > a { b } else { a },
        );
        let min = reduce(&values, first, |value| value, lesser);
        let max = reduce(&values, first, |value| value, greater);
        let total = reduce(&values, 0.0, |value| value, |a, b| a + b);
        let count = values.len() as f64;
        let mean = (total / count).clamp(min, max);
        let squares = reduce(&values, 0.0, |value| (value - mean).powi(2), |a, b| a + b);
        let largest = (0..values.len()).filter(|&at| values[at] == max);
        let rank = largest.map(rank_of).min()?;
        let median = match min == max {
            true => min,
            false => median_with_zeros(&mut values, 0),
        };
        (total.is_finite() && squares.is_finite()).then(|| Self {
            count: values.len() as u64,
            total,
            min,
            max,
            stddev: (squares / count).sqrt(),
            median: Some(median),
            worst: Some(Worst {
                rank,
                least_thread: None,
            }),
            absent,
            median_with_absent: Some(match absent {
                0 => median,
                _ => median_with_zeros(&mut values, absent as usize),
            }),
        })
    }

    /// Gives each rank its largest value. The points of a rank must be adjacent.
    pub(super) fn over_ranks(points: &[Point], absent: u64) -> Option<Self> {
        let ranks = || points.chunk_by(|a, b| a.rank == b.rank);
        let by_value = |a: &&Point, b: &&Point| a.value.total_cmp(&b.value);
        let slowest = ranks().filter_map(|threads| threads.iter().max_by(by_value).copied());
        let mut spread = Self::over_threads(&slowest.collect::<Vec<_>>(), absent)?;
        let worst = spread.worst.as_mut()?;
        let threads = ranks().find(|threads| threads[0].rank == worst.rank)?;
        if threads.len() > 1 {
            worst.least_thread = threads.iter().min_by(by_value).map(|least| least.value);
        }
        Some(spread)
    }

    /// The mean value.
    pub fn mean(&self) -> f64 {
        self.total / self.count as f64
    }

    /// The same statistics with the absent counted as 0.
    pub fn with_absent_as_zero(self) -> Self {
        if self.absent == 0 {
            return self;
        }
        let count = self.count.saturating_add(self.absent);
        let present = self.count as f64 / count as f64;
        let between_groups = (1.0 - present) * self.mean().powi(2);
        Self {
            count,
            min: self.min.min(0.0),
            max: self.max.max(0.0),
            stddev: (present * (self.stddev.powi(2) + between_groups)).sqrt(),
            median: self.median_with_absent,
            worst: self.worst.filter(|_| self.max >= 0.0),
            absent: 0,
            ..self
        }
    }
}

/// Keeps eight results apart until the end, so that no step waits for the one before.
fn reduce(
    values: &[f64],
    start: f64,
    map: impl Fn(f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (eights, rest) = values.as_chunks::<8>();
    let step = |results: [f64; 8], eight: &[f64; 8]| {
        std::array::from_fn(|at| combine(results[at], map(eight[at])))
    };
    let results = eights.iter().fold([start; 8], step);
    (results
        .into_iter()
        .chain(rest.iter().map(|&value| map(value))))
    .fold(start, &combine)
}

/// The median of `values` and `zeros` more values of 0, which may be far too many to store.
fn median_with_zeros(values: &mut [f64], zeros: usize) -> f64 {
    let count = values.len() + zeros;
    let negatives = match zeros {
        0 => 0,
        _ => values.iter().filter(|&&value| value < 0.0).count(),
    };
    let place_of = |n: usize| match n {
        _ if n < negatives => Some(n),
        _ if n < negatives + zeros => None,
        _ => Some(n - zeros),
    };
    let mut select = |place| {
        values
            .select_nth_unstable_by(place, f64::total_cmp)
            .1
            .to_owned()
    };
    match [(count - 1) / 2, count / 2].map(place_of) {
        [Some(lower), Some(upper)] if lower < upper => {
            let upper_value = select(upper);
            let lower_value = reduce(&values[..upper], f64::MIN, |value| value, f64::max);
            lower_value.midpoint(upper_value)
        }
        [Some(middle), Some(_)] => select(middle),
        [Some(only), None] | [None, Some(only)] => select(only) / 2.0,
        [None, None] => 0.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(pairs: &[(u32, f64)]) -> Vec<Point> {
        let point = |&(rank, value)| Point { rank, value };
        pairs.iter().map(point).collect()
    }

    #[test]
    fn absent_as_zero_equals_real_zeros() {
        let present = [(0, 7.0), (1, -3.0), (2, 9.0), (3, 4.0)];
        for absent in 0..7 {
            let mut all = present.to_vec();
            all.resize(present.len() + absent, (9, 0.0));
            let expected = Spread::over_threads(&points(&all), 0).unwrap();
            let spread = Spread::over_threads(&points(&present), absent as u64).unwrap();
            let zeroed = spread.with_absent_as_zero();
            assert!((zeroed.stddev - expected.stddev).abs() < 1e-12);
            let stddev = expected.stddev;
            assert_eq!(Spread { stddev, ..zeroed }, expected);
        }
    }

    #[test]
    fn a_rank_counts_as_its_slowest_thread() {
        let threads = points(&[(3, 8.0), (0, 1.0), (0, 2.0), (1, 8.0), (1, 5.0), (2, 4.0)]);
        let spread = Spread::over_ranks(&threads, 0).unwrap();
        assert_eq!((spread.count, spread.total), (4, 22.0));
        assert_eq!((spread.min, spread.median), (2.0, Some(6.0)));
        let worst = spread.worst.unwrap();
        assert_eq!((worst.rank, worst.least_thread), (1, Some(5.0)));
    }
}
