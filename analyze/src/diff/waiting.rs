//! When one rank computes for longer, all others wait in MPI, and together for much longer. That
//! is an effect, and must not outrank its cause.

use super::change::{Change, Measure, OUTSIDE_MPI};
use crate::compare::Role;

/// Takes from the calls that may wait as much of their change as the change in imbalance explains.
pub(super) fn discount(changes: &mut [Change], phases: &[Change]) {
    let has_role = |it: &Change, role| it.role == Some(role) && it.is_available();
    // The mean rank waits for as long as the slowest is behind it: in each timer if they meet after
    // each, and else in all together.
    let working = changes.iter().filter(|it| has_role(it, Role::Works));
    let in_each: f64 = working.map(|it| it.shift(Measure::Imbalance)).sum();
    let outside_mpi = phases.iter().find(|phase| phase.name == OUTSIDE_MPI);
    let in_all = outside_mpi.map_or(0.0, |phase| phase.shift(Measure::Imbalance));
    let explained = if in_all.abs() > in_each.abs() {
        in_all
    } else {
        in_each
    };

    let follows =
        |it: &&mut Change| has_role(it, Role::MayWait) && it.shift(Measure::Mean) * explained > 0.0;
    let followers = Vec::from_iter(changes.iter_mut().filter(follows));
    let seen: f64 = followers.iter().map(|it| it.shift(Measure::Mean)).sum();
    let fraction = (explained / seen).min(1.0);
    for change in followers {
        // A call that only one side makes is news, whatever it waits for.
        change.is_waiting = fraction > 0.5 && change.is_present == [true; 2];
        if !change.is_waiting {
            change.impact *= 1.0 - fraction;
        }
    }
}
