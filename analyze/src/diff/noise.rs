//! Tells change from noise, where both sides have repeats.

use crate::compare::change::{Change, Measure, Sides};
use crate::compare::significance::{Tails, holm, mann_whitney, smallest_p, welch};

/// The accepted chance of calling any noise a change.
pub(super) const LEVEL: f64 = 0.05;
/// Each test makes the others less sensitive, so none is spent on less of the run than this.
pub(super) const LEAST_SHARE: f64 = 0.01;
/// The imbalance is their difference.
const TESTED: [Measure; 2] = [Measure::Mean, Measure::Max];

type TwoSampleTest = fn(&[f64], &[f64]) -> Tails;

pub(super) struct Test {
    pub name: &'static str,
    /// How many changes were tested.
    pub count: usize,
}

/// Gives a p-value to each change that is a large enough part of the `whole`.
pub(super) fn test(changes: &mut [Change], whole: f64, sides: &Sides) -> Option<Test> {
    let [a, b] = sides.clone().map(|runs| runs.len());
    if a < 2 || b < 2 {
        return None;
    }
    let matters = |it: &&mut Change| !it.is_outside_work() && it.size() >= LEAST_SHARE * whole;
    let tested = Vec::from_iter(changes.iter_mut().filter(matters));
    let count = tested.len();
    // A test by ranks is safe from stray runs, but with few runs it could never find anything.
    let (name, tails): (_, TwoSampleTest) =
        match smallest_p(a, b) * (count * TESTED.len()) as f64 <= LEVEL {
            true => ("the Mann-Whitney test", mann_whitney),
            false => ("Welch's t-test", welch),
        };
    let p_of = |change: &&mut Change| {
        let values = TESTED.map(|measure| change.values(measure));
        let [mean, max] = values.map(|[a, b]| tails(&a, &b).two_sided());
        mean.min(max) * TESTED.len() as f64
    };
    let adjusted = holm(&Vec::from_iter(tested.iter().map(p_of)));
    for (change, p) in tested.into_iter().zip(adjusted) {
        change.p = Some(p);
    }
    Some(Test { name, count })
}
