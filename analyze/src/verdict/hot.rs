//! The functions that compute longest.

use std::collections::BTreeMap;

use rankprof_profile::activity::Activity;
use rankprof_profile::statistics::Quantity;
use serde::Serialize;

use super::Share;
use super::basis::timers;
use super::words::{list, name, percent, sentences};
use crate::load::Loaded;

const MOST_KERNELS: usize = 3;
/// A function with less is named only if the hottest has little more.
const LEAST_PERCENT: f64 = 1.0;
const HOW_TO_NAME: &str = "`instrument run --sample` names the functions.";

#[derive(Debug, Serialize)]
pub struct Hot {
    /// The hottest first, with their percentages of all threads' computing.
    pub kernels: Vec<Share>,
    /// Names them, or says how to. `None` if no function stands out.
    pub text: Option<String>,
}

/// By wall-clock time, or else by the first metric.
pub(super) fn kernels(loaded: &Loaded) -> Hot {
    let run = &loaded.statistics.run;
    let quantity = Quantity::Exclusive(run.phases.clock.unwrap_or(0));
    let mut functions: BTreeMap<&str, f64> = BTreeMap::new();
    let (mut untimed, mut is_sampled) = (0.0, false);
    for (timer, of) in timers(loaded).filter(|(timer, _)| !timer.is_file_io()) {
        let (Some(activity), Some(spread)) = (timer.activity(), of.over_threads(quantity)) else {
            continue;
        };
        match activity {
            Activity::Function(name) | Activity::Sampled(name) => {
                *functions.entry(name).or_default() += spread.total
            }
            Activity::Untimed => untimed += spread.total,
            _ => {}
        }
        is_sampled |= matches!(activity, Activity::Sampled(_));
    }
    let has_workers = run.is_threaded() && !run.summary_only;
    let mut outside = run.phases.before_and_after.map_or(0.0, |it| it.total);
    let mut leave_out = |time: &mut f64| {
        let taken = outside.min(*time);
        (*time, outside) = (*time - taken, outside - taken);
    };
    // A worker's untimed time is mostly idle.
    if has_workers && !functions.is_empty() {
        untimed = 0.0;
    }
    leave_out(&mut untimed);
    for caller in timers(loaded).flat_map(|(timer, _)| timer.callers_of_startup()) {
        if let Some(time) = functions.get_mut(caller) {
            leave_out(time);
        }
    }
    // Samples stand for the untimed code.
    if is_sampled {
        untimed = 0.0;
    }
    let timed: f64 = functions.values().sum();
    let whole = timed + untimed;

    let mut functions = Vec::from_iter(functions);
    functions.sort_by(|a, b| b.1.total_cmp(&a.1));
    let least = functions
        .first()
        .map_or(0.0, |it| percent(it.1, whole) / 2.0)
        .min(LEAST_PERCENT);
    let share = |(name, total): (&str, f64)| Share {
        name: name.to_owned(),
        time: run.phases.wall().map(|wall| total / wall.count as f64),
        percent: percent(total, whole),
    };
    let kernels = functions.into_iter().take(MOST_KERNELS).map(share);
    let kernels: Vec<_> = kernels.filter(|it| it.percent > least).collect();

    let measure = match (run.phases.clock, loaded.definitions.metrics.first()) {
        (None, Some(metric)) => format!(" of {metric} outside MPI"),
        _ if has_workers => " of all threads' computing".to_owned(),
        _ => " of compute".to_owned(),
    };
    let named = kernels.iter().enumerate().map(|(at, it)| {
        let measure = if at == 0 { measure.as_str() } else { "" };
        let decimals = usize::from(it.percent < LEAST_PERCENT);
        format!("{} ({:.decimals$}%{measure})", name(&it.name), it.percent)
    });
    let named = (!kernels.is_empty()).then(|| list(named) + ".");
    let unnamed = (untimed > timed).then(|| match timed > 0.0 {
        true => format!(
            "{:.0}% is outside all timers; {HOW_TO_NAME}",
            percent(untimed, whole)
        ),
        false => format!("Unknown, as no function was timed. {HOW_TO_NAME}"),
    });
    let text = Some(sentences([named, unnamed])).filter(|text| !text.is_empty());
    Hot { kernels, text }
}
