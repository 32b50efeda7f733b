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
const LEAST_PERCENT: f64 = 1.0;
const HOW_TO_NAME: &str = "`instrument run --sample` names the functions.";

#[derive(Debug, Serialize)]
pub struct Hot {
    /// The hottest first, with their percentages of all threads' time outside start-up and shutdown.
    pub kernels: Vec<Share>,
    /// Names them, or says how to. `None` if there is hardly any computing.
    pub text: Option<String>,
}

/// By wall-clock time, or else by the first metric.
pub(super) fn kernels(loaded: &Loaded) -> Hot {
    let run = &loaded.statistics.run;
    let metric = run.phases.clock.unwrap_or(0);
    let mut functions: BTreeMap<&str, f64> = BTreeMap::new();
    let (mut whole, mut untimed, mut is_sampled) = (0.0, 0.0, false);
    for (timer, of) in timers(loaded) {
        let (Some(activity), Some(spread)) = (
            timer.activity(),
            of.over_threads(Quantity::Exclusive(metric)),
        ) else {
            continue;
        };
        match activity {
            Activity::Mpi(call) if call.is_boundary() => continue,
            Activity::Sampled(function) => {
                *functions.entry(function).or_default() += spread.total;
                is_sampled = true;
                continue;
            }
            Activity::SampledWaiting => continue,
            Activity::Function(function) if !timer.is_file_io() => {
                *functions.entry(function).or_default() += spread.total;
            }
            Activity::Untimed => untimed += spread.total,
            _ => {}
        }
        whole += spread.total;
    }

    let timed = percent(functions.values().sum(), whole);
    let has_functions = !functions.is_empty();
    let mut functions = Vec::from_iter(functions);
    functions.sort_by(|a, b| b.1.total_cmp(&a.1));
    let share = |(name, total): (&str, f64)| Share {
        name: name.to_owned(),
        time: run.phases.wall().map(|wall| total / wall.count as f64),
        percent: percent(total, whole),
    };
    let kernels = functions.into_iter().take(MOST_KERNELS).map(share);
    let kernels: Vec<_> = kernels.filter(|it| it.percent >= LEAST_PERCENT).collect();

    let measure = match (run.phases.clock, loaded.definitions.metrics.first()) {
        (None, Some(metric)) => format!(" of {metric}"),
        _ if run.is_threaded() && !run.summary_only => " of all threads' time".to_owned(),
        _ => String::new(),
    };
    let named = kernels.iter().enumerate().map(|(at, it)| {
        let measure = if at == 0 { measure.as_str() } else { "" };
        format!("{} ({:.0}%{measure})", name(&it.name), it.percent)
    });
    let named = (!kernels.is_empty()).then(|| list(named) + ".");
    let untimed = percent(untimed, whole);
    let unnamed = match has_functions {
        _ if is_sampled => None,
        false => (untimed >= LEAST_PERCENT)
            .then(|| format!("Unknown, as no function was timed. {HOW_TO_NAME}")),
        // A worker's untimed time is mostly idle.
        true => (untimed > timed.max(LEAST_PERCENT) && !run.is_threaded())
            .then(|| format!("{untimed:.0}% is outside all timers; {HOW_TO_NAME}")),
    };
    let text = Some(sentences([named, unnamed])).filter(|text| !text.is_empty());
    Hot { kernels, text }
}
