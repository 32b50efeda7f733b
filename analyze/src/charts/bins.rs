//! Many values as a few, with their extremes kept.

/// One number over neighbouring ranks. It keeps both extremes, so that one outlier still shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bin {
    /// How many ranks have a value.
    pub count: u32,
    pub total: f64,
    pub min: f64,
    pub max: f64,
    /// The lowest rank that has `max`.
    pub worst: u32,
}

impl Bin {
    pub(super) const EMPTY: Self = Self {
        count: 0,
        total: 0.0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        worst: 0,
    };

    pub fn mean(&self) -> f64 {
        self.total / f64::from(self.count)
    }

    /// Ranks must come in ascending order.
    #[inline]
    pub(super) fn add(&mut self, rank: u32, value: f64) {
        self.count += 1;
        self.total += value;
        if value < self.min {
            self.min = value;
        }
        if value > self.max {
            (self.max, self.worst) = (value, rank);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.total += other.total;
        self.min = self.min.min(other.min);
        if other.max > self.max || (other.max == self.max && other.worst < self.worst) {
            (self.max, self.worst) = (other.max, other.worst);
        }
    }
}

/// One bar of a histogram.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bar {
    pub from: f64,
    pub to: f64,
    pub count: u64,
}
