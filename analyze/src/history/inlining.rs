//! A function that is inlined in a part of a series counts as its caller's throughout.

use super::shifts::LEAST_RUNS;
use crate::check::{Folder, typical};
use crate::compare::gauge::Gauge;
use crate::compare::{Role, Series};
use crate::verdict::words::brief;

/// Looks around each run at which a timer of over `least` comes or goes, and says what it folded.
pub fn fold(timers: &mut Vec<Series>, gauge: &Gauge, least: f64) -> Vec<String> {
    let (Gauge::Exclusive(metric), Some(first)) = (gauge, timers.first()) else {
        return Vec::new();
    };
    let mut notes = Vec::new();
    for at in LEAST_RUNS..=first.readings.len() - LEAST_RUNS {
        let sides = [at - LEAST_RUNS..at, at..at + LEAST_RUNS];
        let comes_or_goes = |it: &Series| {
            let [before, after] = [at - 1, at].map(|run| it.readings[run].is_some());
            (it.role == Role::Works && before != after)
                && it.is_in(&sides[0]) != it.is_in(&sides[1])
                && typical(gauge, it, &sides).iter().any(|&it| it > least)
        };
        if !timers.iter().any(comes_or_goes) {
            continue;
        }
        let parts = Folder::new(timers, metric, &sides).timers(timers.clone());
        for part in &parts {
            notes.extend(part.folded.iter().filter(|it| comes_or_goes(it)).map(|callee| {
                let [callee, caller] = [callee, &part.series].map(|it| brief(&it.name));
                format!("{callee} seems inlined in some inputs, so it counts as part of {caller}.")
            }));
        }
        *timers = parts.into_iter().map(|it| it.series).collect();
    }
    notes
}
