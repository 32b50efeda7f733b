//! Where the time went, and POP's efficiencies.

use rankprof_profile::activity::MpiClass;
use serde::Serialize;

use super::basis::Basis;
use super::words::{percent, time};
use super::{Finding, Share};

/// A smaller percentage of finishing early may be rounding.
const LEAST_EARLY: f64 = 0.05;
/// A run that could save this percentage of its work is not called compute-bound.
const HOLDS_UP: f64 = 15.0;

#[derive(Debug, Serialize)]
pub struct TimeSplit {
    /// Says what time this is.
    pub title: String,
    /// The longest work of a rank.
    pub work: f64,
    /// They add up to the work. Those with no time are left out.
    pub parts: Vec<Share>,
    /// Start-up and the rest, with their percentages of the wall time.
    pub outside: Vec<Share>,
    /// The same as a sentence.
    pub outside_text: Option<String>,
}

/// In percent. The first is the product of the others, which a TAU summary lacks.
#[derive(Debug, Serialize)]
pub struct Efficiency {
    pub parallel: f64,
    pub load_balance: Option<f64>,
    pub communication: Option<f64>,
    pub text: String,
}

fn label(class: MpiClass) -> &'static str {
    match class {
        MpiClass::PointToPoint => "point-to-point",
        MpiClass::Collective => "collectives",
        MpiClass::OneSided => "one-sided",
        MpiClass::Io => "I/O",
        MpiClass::Other => "other MPI",
    }
}

pub(super) fn split(basis: &Basis) -> TimeSplit {
    let (balance, phases, other_io) = (&basis.balance, &basis.run.phases, basis.other_io());
    let mut parts = vec![("compute", balance.mean_useful - other_io)];
    parts.extend(MpiClass::ALL.map(|class| {
        let outside_mpi = if class == MpiClass::Io { other_io } else { 0.0 };
        (label(class), basis.in_class(class) + outside_mpi)
    }));
    let early = balance.work - parts.iter().map(|(_, time)| time).sum::<f64>();
    if percent(early, balance.work) >= LEAST_EARLY {
        parts.push(("finished early", early));
    }
    let outside = Vec::from_iter(
        ["start-up", "shutdown", "before and after"]
            .into_iter()
            .zip(basis.outside),
    );
    let outside = shares(&outside, basis.wall);
    let noticeable = outside
        .iter()
        .filter(|it| it.percent >= 1.0 || it.name == "start-up");
    let words = noticeable.filter_map(|it| Some(format!("{} {}", it.name, time(it.time?))));
    let span = match basis.uses_mpi {
        _ if basis.is_subtree => "under the timer",
        true if phases.before_and_after.is_some() => "between MPI_Init and MPI_Finalize",
        true => "outside start-up and shutdown",
        false => "in the run",
    };
    let subject = if basis.ranks > 1.0 {
        "Mean time of a rank"
    } else {
        "Time"
    };
    TimeSplit {
        title: format!("{subject} {span}: {}", time(balance.work)),
        work: balance.work,
        parts: shares(&parts, balance.work),
        outside_text: words
            .reduce(|a, b| a + ", " + &b)
            .map(|it| format!("Not included: {it}.")),
        outside,
    }
}

fn shares(parts: &[(&str, f64)], whole: f64) -> Vec<Share> {
    let share = |&(name, time): &(&str, f64)| Share {
        name: name.to_owned(),
        time: Some(time),
        percent: percent(time, whole),
    };
    parts
        .iter()
        .filter(|(_, time)| *time > 0.0)
        .map(share)
        .collect()
}

/// Names the largest of compute, MPI and I/O, unless a fault says more about the run.
pub(super) fn bound(basis: &Basis, findings: &[Finding]) -> &'static str {
    let slow_ranks = || findings.iter().filter(|it| it.is_about_slow_ranks());
    let awaited: f64 = slow_ranks().map(|it| it.saving).sum();
    let compute = basis.balance.mean_useful - basis.other_io();
    let io = basis.in_class(MpiClass::Io) + basis.other_io();
    let mpi = basis.balance.in_mpi.iter().sum::<f64>() - basis.in_class(MpiClass::Io);
    let is_much = |saving| percent(saving, basis.work()) >= HOLDS_UP;
    let mostly_computes = compute >= io.max(mpi);
    match findings.first() {
        Some(first) if first.kind == "startup" => "Held up by start-up",
        Some(first) if first.kind == "idle_threads" && is_much(first.saving) => {
            "Held up by idle threads"
        }
        _ if mostly_computes && !is_much(awaited) => "Compute-bound",
        _ if !mostly_computes && io > mpi => "I/O-bound",
        _ if awaited > mpi / 2.0 => match slow_ranks().next() {
            Some(it) if it.kind == "serial" => "Held up by a serial section",
            Some(it) if it.kind == "slow_host" && it.hosts.len() == 1 => "Held up by a slow host",
            Some(it) if it.kind == "slow_host" => "Held up by slow hosts",
            _ => "Held up by slow ranks",
        },
        _ if mostly_computes => "Compute-bound",
        _ => "MPI-bound",
    }
}

pub(super) fn efficiency(basis: &Basis) -> Option<Efficiency> {
    let balance = &basis.balance;
    if basis.ranks < 2.0 || !(basis.uses_mpi || basis.is_subtree) || balance.work == 0.0 {
        return None;
    }
    let parallel = percent(balance.mean_useful, balance.work);
    let is_known = !basis.run.summary_only && balance.max_useful > 0.0;
    let load_balance = is_known.then(|| percent(balance.mean_useful, balance.max_useful));
    let communication = is_known.then(|| percent(balance.max_useful, balance.work));
    let factors = load_balance
        .zip(communication)
        .map(|(balance, communication)| {
            format!(" = load balance {balance:.0}% x communication {communication:.0}%")
        });
    Some(Efficiency {
        parallel,
        load_balance,
        communication,
        text: format!("parallel {parallel:.0}%{}", factors.unwrap_or_default()),
    })
}
