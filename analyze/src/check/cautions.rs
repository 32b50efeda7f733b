//! Warnings for rows that may pass for the wrong reason.

use anyhow::Result;

use super::folding::typical;
use super::rows::{Chooser, MAJOR_SHARE, Row, short_name, some_of};
use crate::compare::Role;
use crate::compare::gauge::{Basis, Gauge};
use crate::output::Unit;

/// A gate on less of a timer than this was probably meant for its callees too.
const LEAST_OWN_SHARE: f64 = 0.1;
/// A candidate with less than this of the calls may have skipped its work.
const FEW_CALLS: f64 = 0.5;

pub fn cautions(chooser: &Chooser, rows: &[Row]) -> Result<Vec<String>> {
    let mut all = Vec::from_iter(rows.iter().filter_map(|row| lacks_callees(chooser, row)));
    // A gate with a budget and a tolerance has two rows.
    all.dedup();
    let mut gauges = Vec::from_iter(rows.iter().map(|row| &row.gauge));
    gauges.sort_by_key(|it| it.exclusive().name());
    gauges.dedup_by_key(|it| it.exclusive().name());
    for gauge in gauges {
        all.extend(counts_nothing(chooser, &gauge.exclusive())?);
    }
    all.extend(has_few_calls(chooser, rows));
    Ok(all)
}

fn lacks_callees(chooser: &Chooser, row: &Row) -> Option<String> {
    let (Some(gate), Some(part), Gauge::Exclusive(metric)) = (row.gate, &row.part, &row.gauge)
    else {
        return None;
    };
    let [own, all] = [&row.gauge, &Gauge::Inclusive(metric.clone())]
        .map(|gauge| typical(gauge, &part.series, &chooser.comparison.sides)[1]);
    // The callees of a sum may be in it.
    (part.series.name == row.name && own < LEAST_OWN_SHARE * all).then(|| {
        let [own, all] = [own, all].map(|it| row.gauge.unit().format(it));
        format!(
            "The gate {:?} judges only the timer's own {own} of {all}. With inclusive = true it counts the callees too.",
            gate.timer.text
        )
    })
}

/// A virtual machine may accept a counter and leave it at 0. It is no error, since faults can be 0.
fn counts_nothing(chooser: &Chooser, gauge: &Gauge) -> Result<Option<String>> {
    if gauge.metric().is_none() || gauge.unit() == Unit::Time {
        return Ok(None);
    }
    let (whole, candidate) = (chooser.whole(gauge)?, chooser.comparison.sides[1].clone());
    let values = &whole.reference(Basis::AllCalls)[candidate];
    Ok(values.iter().all(|&it| it == 0.0).then(|| {
        let name = gauge.name();
        format!("{name} is 0 throughout the candidate's runs, so it may not have been counted.")
    }))
}

fn has_few_calls(chooser: &Chooser, rows: &[Row]) -> Option<String> {
    let comparison = chooser.comparison;
    let large = rows.iter().filter(|row| row.share() >= MAJOR_SHARE);
    let functions =
        Vec::from_iter(large.filter_map(|it| Some(it.part.as_ref()?.series.function())));
    let fallen = comparison.timers.iter().filter(|timer| {
        let calls = || typical(&Gauge::Calls, timer, &comparison.sides);
        functions.contains(&timer.function())
            && timer.role == Role::Works
            && !timer.is_throttled()
            && matches!(calls(), [before, after] if after > 0.0 && after < FEW_CALLS * before)
    });
    let names = some_of(fallen.map(|it| short_name(&it.name)));
    (!names.is_empty()).then(|| {
        format!("The candidate calls {names} under half as often. Does it still do all its work?")
    })
}
