//! What the samples leave out: how much of the run they cover, or why there are none.

use anyhow::Result;
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::kind::{TimerKind, is_wall_clock};
use rankprof_profile::names;
use rankprof_profile::statistics::{Quantity, Statistics};

use super::Context;
use crate::load::Visitor;
use crate::output::Unit;

const ON: [&str; 4] = ["1", "on", "yes", "true"];

/// Whether the metadata says that some rank was sampled.
#[derive(Default)]
pub(super) struct Setting {
    was_on: bool,
}

impl Visitor for Setting {
    fn wanted(&self, _: &Statistics) -> Option<Wanted> {
        Some(Wanted::WITHOUT_TIMERS)
    }

    fn visit(&mut self, block: &Block) -> Result<()> {
        // The metadata has the switch as the user spelled it.
        let is_on = |value: &str| ON.iter().any(|on| on.eq_ignore_ascii_case(value.trim()));
        let mut values =
            (block.threads.iter()).filter_map(|thread| thread.metadata("TAU_SAMPLING"));
        self.was_on |= values.any(is_on);
        Ok(())
    }
}

/// Why a view has no sampled value to show.
pub(super) fn why_none(context: &Context) -> String {
    let (options, metric) = (context.options, context.metric_name());
    let mut samples = context.timers(context.statistics, Some(TimerKind::Sample));
    if context.lacks_metric(TimerKind::Sample) {
        format!("Samples have wall-clock time but no {metric}; leave out --metric.")
    } else if let Some(group) = samples.next().and(options.group.as_ref()) {
        format!("No sample is in the group {group}.")
    } else if context.sampling.was_on {
        "Sampling was on, but no sample fell here: there was too little computing in user mode. \
         Measure a longer run, or shorten --sample-period."
            .to_owned()
    } else if options.selection.thread.is_some() || options.selection.rank.is_some() {
        "The selected threads have no samples.".to_owned()
    } else {
        "The profile has no samples. `instrument run --sample` takes them.".to_owned()
    }
}

/// The sampled time against the wall-clock time, both summed over all threads.
pub(super) fn coverage(context: &Context) -> Option<String> {
    let sum = |kind, prefix: &str| -> f64 {
        (context.timers(context.statistics, Some(kind)))
            .filter(|(timer, _)| timer.name.starts_with(prefix))
            .filter_map(|(_, of)| of.over_threads(Quantity::Exclusive(context.metric)))
            .map(|spread| spread.total)
            .sum()
    };
    let (sampled, whole) = (
        sum(TimerKind::Sample, names::SAMPLE),
        sum(TimerKind::Flat, ""),
    );
    let over = match context.run.threads {
        ..=1 => String::new(),
        threads if context.run.is_threaded() => format!(", summed over {threads} threads"),
        ranks => format!(", summed over {ranks} ranks"),
    };
    let rest = match sampled < whole {
        true => "; the rest was mostly spent in the kernel, asleep or waiting for a core",
        false => "",
    };
    let [sampled, whole] = [sampled, whole].map(|time| Unit::Time.format(time));
    is_wall_clock(context.metric_name())
        .then(|| format!("Samples cover {sampled} of {whole}{over}{rest}."))
}
