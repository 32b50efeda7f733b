//! Changes that are not what they seem, and must not outrank a cause.

use super::Role;
use super::change::{BEFORE_AND_AFTER, Change, Measure, OUTSIDE_MPI};

/// Takes from each change what the others and the phases explain.
pub fn discount(changes: &mut [Change], phases: &[Change]) {
    let phase = |name| phases.iter().find(|phase| phase.name == name);
    if let Some(before_and_after) = phase(BEFORE_AND_AFTER) {
        discount_time_outside_work(changes, before_and_after);
    }
    discount_waiting(changes, phase(OUTSIDE_MPI));
}

/// The callers of `MPI_Init` also hold the time before it, which varies with the system's load.
fn discount_time_outside_work(changes: &mut [Change], before_and_after: &Change) {
    for change in changes.iter_mut().filter(|it| it.encloses_start) {
        let measure = change.largest_measure();
        let fraction = before_and_after.shift(measure) / change.shift(measure);
        if fraction > 0.0 {
            change.before_and_after = fraction.min(1.0);
            change.impact *= 1.0 - change.before_and_after;
        }
    }
}

/// When one rank computes for longer, all others wait in MPI, and together for much longer.
fn discount_waiting(changes: &mut [Change], outside_mpi: Option<&Change>) {
    let has_role = |it: &Change, role| it.role == Some(role) && it.is_available();
    // The mean rank waits for as long as the slowest is behind it: in each timer if they meet after
    // each, and else in all together.
    let working = changes.iter().filter(|it| has_role(it, Role::Works));
    let in_work = |it: &Change| it.shift(Measure::Imbalance) * (1.0 - it.before_and_after);
    let in_each: f64 = working.map(in_work).sum();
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
    for change in followers {
        change.waiting = (explained / seen).min(1.0);
        if !change.is_waiting() {
            change.impact *= 1.0 - change.waiting;
        }
    }
}
