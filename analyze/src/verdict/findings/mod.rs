//! What to fix, ranked by the wall time that it could save.

mod communication;
mod imbalance;
mod outside;
mod resources;
mod unexplained;

use rankprof_profile::statistics::balance::SomeRanks;
use serde::Serialize;

pub(super) use self::unexplained::stall;
use super::basis::Basis;
use super::words::{percent, time};

const MOST_FINDINGS: usize = 5;

#[derive(Debug, Serialize)]
pub struct Finding {
    /// For scripts: a word such as `imbalance`.
    pub kind: &'static str,
    /// A phrase with no full stop.
    pub title: String,
    /// An estimate of the wall time that a fix could save.
    pub saving: f64,
    /// The same as a percentage of the wall time.
    pub percent: f64,
    /// The same as a sentence.
    pub estimate: String,
    pub evidence: String,
    pub next_step: String,
    /// The whole name of the function that it is about.
    pub timer: Option<String>,
    /// The ranks behind it, such as `0, 4-7`. A long list ends in `...`.
    pub ranks: Option<String>,
    pub hosts: Vec<String>,
}

/// How well a saving is known.
#[derive(Clone, Copy)]
enum Saving {
    About(f64),
    /// All the time that the fault can account for.
    AtMost(f64),
}

impl Finding {
    pub(super) fn is_about_slow_ranks(&self) -> bool {
        matches!(self.kind, "imbalance" | "serial" | "slow_host")
    }

    /// One with no words but its title.
    fn new(basis: &Basis, kind: &'static str, title: String, saving: Saving) -> Self {
        let (bound, saving) = match saving {
            Saving::About(saving) => ("about", saving),
            Saving::AtMost(saving) => ("at most", saving),
        };
        let percent = percent(saving, basis.wall);
        Self {
            kind,
            title,
            saving,
            percent,
            estimate: format!(
                "Estimated saving: {bound} {} ({percent:.0}% of the wall time).",
                time(saving)
            ),
            evidence: String::new(),
            next_step: String::new(),
            timer: None,
            ranks: None,
            hosts: Vec::new(),
        }
    }
}

fn listed(ranks: &SomeRanks) -> Option<String> {
    let more = if ranks.first.count() < ranks.count {
        ", ..."
    } else {
        ""
    };
    Some(format!("{}{more}", ranks.first))
}

/// A rank's mean time in MPI or finished early that no finding has yet accounted for.
struct Unexplained(f64);

impl Unexplained {
    /// As much of a saving as is left, if that is worth a finding.
    fn take(&mut self, basis: &Basis, saving: f64) -> Option<f64> {
        let saving = Some(saving.min(self.0)).filter(|&it| basis.is_worth(it))?;
        self.0 -= saving;
        Some(saving)
    }
}

/// Causes come before symptoms, so that waiting for a slow rank is not blamed on MPI.
pub(super) fn all(basis: &Basis) -> Vec<Finding> {
    let mut findings = Vec::from_iter(outside::startup(basis));
    if !basis.is_too_short() {
        let mut left = Unexplained(basis.work() - basis.balance.mean_useful);
        findings.extend(resources::slow_hosts(basis, &mut left));
        let imbalances = imbalance::all(basis, &mut left);
        findings.extend(communication::polling(basis, &imbalances, &mut left));
        findings.extend(imbalances);
        findings.extend(resources::idle_threads(basis));
        findings.extend(outside::io(basis, &mut left));
        findings.extend(communication::floods(basis, &mut left));
        findings.extend(unexplained::in_mpi(basis, &left));
    }
    findings.sort_by(|a, b| b.saving.total_cmp(&a.saving));
    findings.truncate(MOST_FINDINGS);
    findings
}
