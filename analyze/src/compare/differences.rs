//! What makes runs less comparable than their numbers suggest.

use super::Sample;
use crate::output::counted;
use crate::view::heading::gaps;

/// So many runs are named for each value.
const MOST_NAMED: usize = 3;

const SUMMARY: &str =
    "In a TAU summary each thread counts as a rank, and the time of the run includes start-up.";

/// What the user means to differ between runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Varying {
    /// The program or its input.
    Program,
    /// The number of ranks or threads.
    Size,
}

/// What runs must share for their times to be comparable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The size of the job.
    Ranks,
    /// The threads of a rank.
    Threads,
    /// The number of hosts.
    Hosts,
    /// The processor of rank 0.
    Cpu,
}

impl Aspect {
    /// Such as `ranks: 2 ranks (a); 4 ranks (b)`, if the runs differ in it.
    pub fn difference(self, runs: &[&Sample]) -> Option<String> {
        let (what, value): (_, fn(&Sample) -> _) = match self {
            Self::Ranks => ("ranks", |it| Some(counted(it.job_ranks(), "rank"))),
            Self::Threads => ("threads", |it| {
                let each = it.cores.div_ceil(it.run.ranks.max(1));
                Some(format!("{each} a rank"))
            }),
            Self::Hosts => ("hosts", |it| {
                (it.run.hosts > 0).then(|| counted(it.run.hosts, "host"))
            }),
            Self::Cpu => ("CPU", |it| it.cpu.clone()),
        };
        by_value(runs, value).map(|list| format!("{what}: {list}"))
    }
}

/// A sentence for each way in which the runs differ, and for each gap in one of them.
pub fn differences(runs: &[&Sample], varying: Varying) -> Vec<String> {
    let aspects: &[Aspect] = match varying {
        Varying::Program => &[Aspect::Ranks, Aspect::Threads, Aspect::Hosts, Aspect::Cpu],
        Varying::Size => &[Aspect::Cpu],
    };
    let differing = aspects.iter().filter_map(|aspect| aspect.difference(runs));
    let mut sentences = Vec::from_iter(differing.map(|it| format!("The runs differ in {it}.")));
    let mut compare = |what: &str, value: fn(&Sample) -> Option<String>| {
        sentences.extend(
            by_value(runs, value).map(|list| format!("The runs differ in {what}: {list}.")),
        );
    };
    compare("metrics", |it| {
        let mut metrics = it.metrics.clone();
        metrics.sort();
        Some(metrics.join(", "))
    });
    compare("call paths, so flat timers are compared", |it| {
        Some(match it.cut_at {
            _ if it.paths.is_empty() => "none".to_owned(),
            Some(depth) => format!("their last {depth} frames"),
            None => "whole paths".to_owned(),
        })
    });
    let distorted = runs.iter().find(|run| run.distortion.is_some());
    let caveats = |run: &Sample| {
        let is_shown = distorted.is_some_and(|first| first.input == run.input);
        let distortion = run.distortion.clone().filter(|_| is_shown);
        let summary = run.run.summary_only.then(|| SUMMARY.to_owned());
        gaps(&run.run).into_iter().chain(distortion).chain(summary)
    };
    let caveats = grouped(runs, caveats).into_iter();
    sentences.extend(caveats.map(|(text, runs)| format!("{runs}: {text}")));
    sentences
}

/// Such as `2 ranks (a, b); 4 ranks (c)`, or nothing if all runs that have a value agree.
fn by_value(runs: &[&Sample], value: fn(&Sample) -> Option<String>) -> Option<String> {
    let groups = grouped(runs, value);
    let listed = groups
        .iter()
        .map(|(value, runs)| format!("{value} ({runs})"));
    (groups.len() > 1).then(|| Vec::from_iter(listed).join("; "))
}

/// Each text, with the names of the runs that have it.
fn grouped<Texts: IntoIterator<Item = String>>(
    runs: &[&Sample],
    texts: impl Fn(&Sample) -> Texts,
) -> Vec<(String, String)> {
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for run in runs {
        for text in texts(run) {
            let name = run.input.display().to_string();
            match groups.iter_mut().find(|(known, _)| *known == text) {
                Some((_, names)) if names.len() < MOST_NAMED => names.push(name),
                Some((_, names)) => names.resize(MOST_NAMED + 1, "...".to_owned()),
                None => groups.push((text, vec![name])),
            }
        }
    }
    (groups
        .into_iter()
        .map(|(text, names)| (text, names.join(", "))))
    .collect()
}
