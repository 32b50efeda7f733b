//! Turns the growth of a reading's slots into the values of metrics.

use serde::{Deserialize, Serialize};

/// What the slots of a reading mean.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// The number of slots.
    pub width: usize,
    /// Wall-clock time first.
    pub metrics: Vec<Metric>,
}

/// One name of `TAU_METRICS`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metric {
    /// As the user spelled it.
    pub name: String,
    /// Where its value comes from.
    pub formula: Formula,
}

/// Where a metric's value comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Formula {
    /// The runtime's own clock.
    WallClock,
    /// A weighted sum of counts.
    Sum(Vec<Term>),
    /// Nowhere, with the cause and the cure.
    Unavailable(String),
}

/// One count in a sum.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Term {
    pub(crate) weight: f64,
    /// The first slot of its source.
    pub(crate) source: usize,
    pub(crate) slot: usize,
}

impl Term {
    fn coverage(&self, grown: &[f64]) -> f64 {
        match (grown[self.source], grown[self.source + 1]) {
            (enabled, running) if running >= enabled => 1.0,
            (enabled, running) => running / enabled,
        }
    }
}

impl Formula {
    /// The value for a time in which the slots have grown by so much, scaled up for the part in
    /// which the events were off their counters. It is NaN if they never were on, or a slot is NaN.
    pub fn value(&self, microseconds: f64, grown: &[f64]) -> f64 {
        let scaled = |term: &Term| match term.coverage(grown) {
            0.0 => f64::NAN,
            1.0 => grown[term.slot],
            coverage => (grown[term.slot] / coverage).round(),
        };
        match self {
            Self::WallClock => microseconds,
            Self::Sum(terms) => {
                let sum: f64 = terms.iter().map(|term| term.weight * scaled(term)).sum();
                (sum * 1e3).round() / 1e3
            }
            Self::Unavailable(_) => f64::NAN,
        }
    }

    /// The least part of that time for which any of its events was counted, unless that is unknown.
    pub fn coverage(&self, grown: &[f64]) -> Option<f64> {
        let Self::Sum(terms) = self else {
            return None;
        };
        let parts = terms.iter().map(|term| term.coverage(grown));
        parts.reduce(f64::min).filter(|part| !part.is_nan())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_event_is_scaled_by_its_own_group() {
        let term = |weight, source| Term {
            weight,
            source,
            slot: source + 2,
        };
        let sum = Formula::Sum(vec![term(1.0, 0), term(4.0, 3)]);
        let shared = [100.0, 50.0, 7.0, 100.0, 25.0, 10.0];
        assert_eq!(sum.value(0.0, &shared), 14.0 + 4.0 * 40.0);
        assert_eq!(sum.coverage(&shared), Some(0.25));

        let never_on = [100.0, 100.0, 7.0, 100.0, 0.0, 0.0];
        assert!(sum.value(0.0, &never_on).is_nan());
        assert_eq!(sum.coverage(&never_on), Some(0.0));

        assert_eq!(sum.value(0.0, &[0.0, 0.0, 7.0, 0.0, 0.0, 1.0]), 11.0);
        assert!(sum.value(0.0, &[f64::NAN; 6]).is_nan());
    }
}
