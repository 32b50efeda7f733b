//! Chooses what a baseline file keeps, and writes it.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use rankprof_profile::statistics::{Phases, Spread};
use rankprof_profile::whole_file::Kind;

use super::format::{End, File, HEADING, Numbers, SavedMetric, SavedTimer, VERSION, VERSION_KEY};
use super::only;
use crate::compare::gauge::{Basis, Gauge};
use crate::compare::significance::median;
use crate::compare::{Amount, Grain, Metric, Reading, Role, Sample, Series, align};
use crate::load::Selection;
use crate::output::Unit;

/// A timer is left out if it has less than this share of each metric, of the calls and of the bytes.
pub const SMALL: f64 = 0.001;

pub const BASELINE: Kind = Kind {
    name: "baseline file",
    recognises: |start| {
        let is_first_field = |line: &str| {
            let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
            line.starts_with(VERSION_KEY)
        };
        String::from_utf8_lossy(start).lines().any(is_first_field)
    },
};

/// Tells how little of some runs a timer is.
pub struct Smallness {
    wholes: Vec<(Gauge, f64)>,
    runs: Range<usize>,
}

impl Smallness {
    /// Of the runs at these positions.
    pub fn new(timers: &[Series], all: &[&Sample], runs: Range<usize>) -> Self {
        let metrics = common_metrics(all).map(Gauge::Inclusive);
        let timers = Vec::from_iter(timers);
        let with_whole = |gauge: Gauge| {
            let whole = gauge.whole(&timers, all).ok()?;
            let values = &whole.reference(Basis::AllCalls)[runs.clone()];
            Some((gauge, median(values.iter().copied())))
        };
        let gauges = metrics.chain([Gauge::Calls, Gauge::Bytes]);
        let mut wholes = Vec::from_iter(gauges.filter_map(with_whole));
        // On a busy machine, waiting makes any computation look small.
        let working = Vec::from_iter(timers.iter().copied().filter(|it| it.role == Role::Works));
        for (gauge, whole) in &mut wholes {
            if gauge.metric().is_some() {
                let own = |it: &&Series| Self::typical(&gauge.exclusive(), it, &runs);
                *whole = whole.min(working.iter().map(own).sum());
            }
        }
        Self { wholes, runs }
    }

    fn typical(gauge: &Gauge, series: &Series, runs: &Range<usize>) -> f64 {
        let amounts = runs.clone().map(|run| gauge.amount(series, run));
        median(amounts.map(|it| it.unwrap_or_default().mean))
    }

    /// Its largest share of anything.
    pub fn share(&self, series: &Series) -> f64 {
        let share =
            |(gauge, whole): &(Gauge, f64)| Self::typical(gauge, series, &self.runs) / whole;
        self.wholes.iter().map(share).fold(0.0, f64::max)
    }
}

fn common_metrics(runs: &[&Sample]) -> impl Iterator<Item = Metric> {
    (runs[0].metrics.iter()).filter_map(|name| Metric::common(runs, Some(name)).ok())
}

/// Timers that `is_gated` accepts are kept however small. `patterns` names them for a later check.
pub fn write(
    runs: &[&Sample],
    selection: &Selection,
    patterns: Vec<String>,
    is_gated: impl Fn(&Series) -> bool,
    out: &mut dyn Write,
) -> Result<()> {
    let timers = align(runs, Grain::Timers);
    let mut paths = align(runs, Grain::finest(runs));
    paths.retain(|path| path.key.len() > 1);
    let smallness = Smallness::new(&timers, runs, 0..runs.len());
    let keys = kept_keys(&timers, &paths, &smallness, is_gated);
    let is_pruned = (timers.iter().chain(&paths)).any(|it| !keys.contains(&it.key[..]));

    let mut callers: HashMap<usize, Vec<&Series>> = HashMap::new();
    for path in &paths {
        callers.entry(path.function()).or_default().push(path);
    }
    let repeats_its_path = |timer: &Series| match callers.get(&timer.function()).map(|it| &it[..]) {
        Some([path]) => (0..runs.len()).all(|run| path.calls(run) == timer.calls(run)),
        _ => false,
    };
    let kept = (timers.iter().filter(|it| !repeats_its_path(it))).chain(&paths);
    let kept = kept.filter(|it| keys.contains(&it.key[..]));
    let metrics = Vec::from_iter(common_metrics(runs));
    let mut timer = Vec::from_iter(kept.map(|series| saved(series, &metrics)));
    timer.sort_by(|a, b| a.name.cmp(&b.name));

    let phase = |of: fn(&Phases) -> Option<Spread>, value: fn(&Spread) -> f64| {
        let values = runs.iter().map(|it| of(&it.run.phases));
        Numbers::of(values.map(|it| Some(rounded(value(&it?), 6)))).if_any()
    };
    let file = File {
        rankprof_baseline: VERSION,
        runs: runs.len(),
        ranks: runs[0].run.ranks,
        threads: runs[0].cores,
        hosts: runs[0].run.hosts,
        cpu: runs[0].cpu.clone(),
        command: runs[0].run.command.clone(),
        metrics: metrics.into_iter().map(|metric| metric.name).collect(),
        only: only(selection),
        path_depth: runs[0].cut_at,
        small_timers_kept: runs[0]
            .pruned_except
            .clone()
            .or(is_pruned.then_some(patterns)),
        started: runs.iter().map(|it| it.run.started).collect(),
        work: phase(|it| it.work, |it| it.max),
        before_and_after: phase(|it| it.before_and_after, Spread::mean),
        end: End {
            timers: timer.len(),
        },
        timer,
    };
    Ok(write!(out, "{HEADING}{}", toml::to_string(&file)?)?)
}

/// The large and the gated, with all that keeps the call tree whole.
fn kept_keys<'a>(
    timers: &'a [Series],
    paths: &'a [Series],
    smallness: &Smallness,
    is_gated: impl Fn(&Series) -> bool,
) -> HashSet<&'a [usize]> {
    let matters = |it: &&Series| smallness.share(it) >= SMALL || is_gated(it);
    let mut kept = Vec::from_iter(timers.iter().chain(paths).filter(matters));
    // A timer without any path would pass for a root.
    let mut largest: HashMap<usize, &Series> = HashMap::new();
    for path in paths {
        let known = largest.entry(path.function()).or_insert(path);
        if smallness.share(path) > smallness.share(known) {
            *known = path;
        }
    }
    let their_paths = kept.iter().filter_map(|it| largest.get(&it.function()));
    kept.extend(Vec::from_iter(their_paths));
    let with_callers = |series: &'a Series| {
        let key = &series.key[..];
        (1..=key.len()).map(|end| &key[..end]).chain(key.chunks(1))
    };
    kept.into_iter().flat_map(with_callers).collect()
}

fn saved(series: &Series, metrics: &[Metric]) -> SavedTimer {
    let amounts = |gauge: Gauge| {
        let parts: [fn(Amount) -> f64; 2] = [|it| it.mean, |it| it.max];
        // Counts may be gated exactly.
        let short = |value| {
            if gauge.unit() == Unit::Time {
                rounded(value, 4)
            } else {
                value
            }
        };
        let runs = || (0..series.readings.len()).map(|run| gauge.amount(series, run));
        parts.map(|part| Numbers::of(runs().map(|amount| amount.map(part).map(short))))
    };
    let of_readings = |value: &dyn Fn(&Reading) -> Option<f64>| {
        Numbers::of(series.readings.iter().map(|it| value(it.as_ref()?))).if_any()
    };
    let fastest = |at: usize| of_readings(&|it| Some(rounded(it.fastest?[at], 4)));
    let of_metric = |metric: &Metric| {
        let own = amounts(Gauge::Exclusive(metric.clone()));
        let all = amounts(Gauge::Inclusive(metric.clone()));
        let (has_callees, [exclusive, most], [inclusive, most_inclusive]) = (own != all, own, all);
        let saved = SavedMetric {
            exclusive_max: most.unless(&exclusive),
            inclusive_max: most_inclusive.unless(&inclusive).filter(|_| has_callees),
            inclusive: inclusive.if_any().filter(|_| has_callees),
            exclusive,
        };
        (metric.name.clone(), saved)
    };
    let [calls, most_calls] = amounts(Gauge::Calls);
    let latest = series.readings.iter().flatten().last();
    SavedTimer {
        name: series.name.clone(),
        groups: latest.map(|it| it.timer.groups.clone()).unwrap_or_default(),
        throttled: series.is_throttled().then_some(true),
        calls_max: most_calls.unless(&calls),
        calls,
        bytes: of_readings(&|it| it.bytes),
        fastest_10: fastest(0),
        fastest_50: fastest(1),
        fastest_90: fastest(2),
        fastest_98: fastest(3),
        metric: metrics.iter().map(of_metric).collect(),
    }
}

/// To so many significant digits. Rounding in the profile may have left a time just below 0.
fn rounded(value: f64, digits: usize) -> f64 {
    let text = format!("{:.*e}", digits - 1, value.max(0.0));
    text.parse().unwrap_or(value)
}
