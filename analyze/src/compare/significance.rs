//! Whether two sets of runs differ by more than their noise. Each value is one run.

use statrs::distribution::{ContinuousCDF, Normal};
use statrs::statistics::Statistics;

use super::estimate::Estimate;

/// Up to so many runs together, every ordering is counted. Beyond, the normal curve is close.
const MOST_FOR_EXACT: usize = 60;

/// The chances of a result as extreme as the one seen, were both sets drawn from one source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tails {
    /// The p-value for "the second set is larger".
    pub larger: f64,
    /// The p-value for "the second set is smaller".
    pub smaller: f64,
}

impl Tails {
    const NO_EVIDENCE: Self = Self {
        larger: 1.0,
        smaller: 1.0,
    };

    /// The p-value for "the sets differ".
    pub fn two_sided(self) -> f64 {
        (2.0 * self.larger.min(self.smaller)).min(1.0)
    }
}

/// The Mann-Whitney U test, which assumes nothing of the noise. It is exact, also with ties.
pub fn mann_whitney(a: &[f64], b: &[f64]) -> Tails {
    let pooled = [a, b].concat();
    // Twice the mean rank among equals, which is a whole number.
    let score = |value: &f64| {
        let below = pooled.iter().filter(|other| *other < value).count();
        2 * below + pooled.iter().filter(|other| *other == value).count() + 1
    };
    let scores: Vec<usize> = pooled.iter().map(score).collect();
    let seen: usize = scores[a.len()..].iter().sum();
    if pooled.len() <= MOST_FOR_EXACT {
        let ways = ways_to_each_sum(&scores, b.len());
        let share = |part: &[f64]| part.iter().sum::<f64>() / ways.iter().sum::<f64>();
        return Tails {
            larger: share(&ways[seen..]),
            smaller: share(&ways[..=seen]),
        };
    }
    let (all, scores) = (pooled.len() as f64, scores.iter().map(|&it| it as f64));
    let variance = scores.variance() * (a.len() * b.len()) as f64 / all;
    let expected = b.len() as f64 * (all + 1.0);
    // A continuity correction of half a rank.
    Normal::new(expected, variance.sqrt()).map_or(Tails::NO_EVIDENCE, |normal| Tails {
        larger: normal.sf(seen as f64 - 1.0),
        smaller: normal.cdf(seen as f64 + 1.0),
    })
}

/// For each sum, the number of ways to choose `chosen` of the scores that give it.
fn ways_to_each_sum(scores: &[usize], chosen: usize) -> Vec<f64> {
    let sums = 2 * scores.len() * chosen + 1;
    let mut ways = vec![vec![0.0; sums]; chosen + 1];
    ways[0][0] = 1.0;
    for &score in scores {
        for count in (1..=chosen).rev() {
            let (fewer, more) = ways.split_at_mut(count);
            let shifted = more[0].iter_mut().skip(score).zip(&fewer[count - 1]);
            shifted.for_each(|(with, without)| *with += without);
        }
    }
    ways.swap_remove(chosen)
}

/// The smallest two-sided p-value that [`mann_whitney`] can give for so many runs.
pub fn smallest_p(a: usize, b: usize) -> f64 {
    let one_order: f64 = (1..=a).map(|k| k as f64 / (b + k) as f64).product();
    (2.0 * one_order).min(1.0)
}

/// Welch's t-test, which assumes normal noise and so needs only two runs a side.
pub fn welch(a: &[f64], b: &[f64]) -> Tails {
    if a.len() < 2 || b.len() < 2 {
        return Tails::NO_EVIDENCE;
    }
    (Estimate::mean(b) - Estimate::mean(a)).tails()
}

/// Holm's adjustment: the chance of any false finding among those below a level is that level.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..p_values.len());
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut adjusted, mut floor) = (vec![0.0; order.len()], 0.0_f64);
    for (done, &at) in order.iter().enumerate() {
        floor = floor.max(p_values[at] * (order.len() - done) as f64);
        adjusted[at] = floor.min(1.0);
    }
    adjusted
}

/// Of an even number, the mean of the middle two. NaN for none.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}

/// The change from `a` to `b` that three in four pairs of runs show at least, or 0 if they do
/// not agree on its direction. Noise and a stray run add little to it.
pub fn steady_shift(a: &[f64], b: &[f64]) -> f64 {
    let mut shifts = Vec::from_iter(a.iter().flat_map(|a| b.iter().map(move |b| b - a)));
    shifts.sort_by(f64::total_cmp);
    let Some(last) = shifts.len().checked_sub(1) else {
        return 0.0;
    };
    let quarter = shifts.len() / 4;
    shifts[quarter].max(0.0) + shifts[last - quarter].min(0.0)
}

/// How far a run strays from its level, as a standard deviation. Shifts add little to it.
pub fn scatter(values: &[f64]) -> f64 {
    // Of normal noise, the median step is this many standard deviations.
    median(values.windows(2).map(|pair| (pair[1] - pair[0]).abs())) / 0.954
}
