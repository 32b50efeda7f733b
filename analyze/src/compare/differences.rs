//! What makes runs less comparable than their numbers suggest.

use super::Sample;
use crate::output::counted;
use crate::view::heading::gaps;

/// So many runs are named for each value.
const MOST_NAMED: usize = 3;

/// What the user means to differ between runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Varying {
    /// The program or its input.
    Program,
    /// The number of ranks or threads.
    Size,
}

/// A sentence for each way in which the runs differ, and for each gap in one of them.
pub fn differences(runs: &[&Sample], varying: Varying) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut compare = |what: &str, value: fn(&Sample) -> Option<String>| {
        sentences.extend(
            by_value(runs, value).map(|list| format!("The runs differ in {what}: {list}.")),
        );
    };
    if varying == Varying::Program {
        compare("ranks", |it| Some(counted(it.job_ranks(), "rank")));
        compare("threads", |it| {
            let each = it.run.threads.div_ceil(it.run.ranks.max(1));
            Some(format!("{each} a rank"))
        });
        compare("hosts", |it| {
            (it.run.hosts > 0).then(|| counted(it.run.hosts, "host"))
        });
    }
    compare("CPU", |it| it.cpu.clone());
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
    for sample in runs {
        let in_run = |gap| format!("{}: {gap}", sample.input.display());
        sentences.extend(gaps(&sample.run).into_iter().map(in_run));
    }
    sentences
}

/// Such as `2 ranks (a, b); 4 ranks (c)`, or nothing if all runs that have a value agree.
fn by_value(runs: &[&Sample], value: fn(&Sample) -> Option<String>) -> Option<String> {
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for run in runs {
        let Some(value) = value(run) else { continue };
        let name = run.input.display().to_string();
        match groups.iter_mut().find(|(known, _)| *known == value) {
            Some((_, names)) => names.push(name),
            None => groups.push((value, vec![name])),
        }
    }
    let listed = |(value, names): &(String, Vec<String>)| {
        let more = if names.len() > MOST_NAMED {
            ", ..."
        } else {
            ""
        };
        let names = names[..names.len().min(MOST_NAMED)].join(", ");
        format!("{value} ({names}{more})")
    };
    (groups.len() > 1).then(|| Vec::from_iter(groups.iter().map(listed)).join("; "))
}
