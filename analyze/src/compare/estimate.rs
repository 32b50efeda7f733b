//! A value that several runs estimate, with its uncertainty. The difference of two means gives
//! Welch's t-test, and that of two trimmed means Yuen's.

use std::ops::Sub;

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use super::significance::Tails;

/// Of so many runs, the fastest and the slowest are trimmed.
const RUNS_FOR_EACH_TRIMMED: usize = 5;

/// A value whose error follows Student's t-distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The most likely value.
    pub value: f64,
    variance: f64,
    freedom: f64,
}

impl Estimate {
    /// A value without any error.
    pub fn exact(value: f64) -> Self {
        Self {
            value,
            variance: 0.0,
            freedom: f64::INFINITY,
        }
    }

    /// The mean of two or more values.
    pub fn mean(values: &[f64]) -> Self {
        Self::without_ends(values, 0)
    }

    /// The mean without the lowest and the highest fifth, which stray runs cannot move far.
    pub fn trimmed_mean(values: &[f64]) -> Self {
        Self::without_ends(values, values.len() / RUNS_FOR_EACH_TRIMMED)
    }

    fn without_ends(values: &[f64], each: usize) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let kept = &sorted[each..sorted.len() - each];
        let (all, count) = (sorted.len() as f64, kept.len() as f64);
        let winsorised = (sorted.iter()).map(|it| it.max(kept[0]).min(kept[kept.len() - 1]));
        Self {
            value: kept.mean(),
            variance: winsorised.variance() * (all - 1.0) / (count * (count - 1.0)),
            freedom: count - 1.0,
        }
    }

    /// Whether it comes from runs, and is not [`Self::exact`].
    pub fn is_estimated(self) -> bool {
        self.freedom.is_finite()
    }

    /// Its standard error.
    pub fn error(self) -> f64 {
        self.variance.sqrt()
    }

    /// The same with a standard error of at least this.
    pub fn no_surer_than(self, error: f64) -> Self {
        let variance = self.variance.max(error.powi(2));
        Self { variance, ..self }
    }

    /// What it would be, were there this many times as many runs of the same kind.
    pub fn with_runs_times(self, factor: f64) -> Self {
        Self {
            variance: self.variance / factor,
            freedom: (self.freedom + 1.0) * factor - 1.0,
            ..self
        }
    }

    /// `None` without any noise, as with counts.
    fn noise(self) -> Option<StudentsT> {
        StudentsT::new(0.0, self.error(), self.freedom).ok()
    }

    /// The p-values for a true value above 0 and below 0.
    pub fn tails(self) -> Tails {
        match self.noise() {
            Some(noise) => Tails {
                larger: noise.sf(self.value),
                smaller: noise.cdf(self.value),
            },
            None => Tails {
                larger: f64::from(self.value <= 0.0),
                smaller: f64::from(self.value >= 0.0),
            },
        }
    }

    /// What the true value exceeds only with this chance.
    pub fn upper_bound(self, chance: f64) -> f64 {
        self.value + (self.noise()).map_or(0.0, |noise| noise.inverse_cdf(1.0 - chance))
    }
}

impl Sub for Estimate {
    type Output = Self;

    /// The degrees of freedom are Welch and Satterthwaite's.
    fn sub(self, other: Self) -> Self {
        let variance = self.variance + other.variance;
        let part = |it: Self| it.variance.powi(2) / it.freedom;
        Self {
            value: self.value - other.value,
            variance,
            freedom: variance.powi(2) / (part(self) + part(other)),
        }
    }
}
