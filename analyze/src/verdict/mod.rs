//! The verdict: where the time went, what to fix, and how far to trust that. All of its words are
//! made here, so that the terminal and the page say the same. It needs no rows.

mod basis;
mod findings;
mod hot;
mod time;
pub mod trust;
pub mod words;

use serde::Serialize;

use self::basis::Basis;
pub use self::findings::Finding;
pub use self::hot::Hot;
pub use self::time::{Efficiency, TimeSplit};
use crate::load::{Loaded, Selection};
use crate::output::counted;

/// POP's limit for an acceptable efficiency, in percent.
const ACCEPTABLE: f64 = 80.0;

/// Times are microseconds. Each text is whole sentences, in which names from the profile are plain text.
#[derive(Debug, Serialize)]
pub struct Verdict {
    /// The verdict in a line.
    pub summary: String,
    /// `None` if the profile does not tell.
    pub time: Option<TimeSplit>,
    /// `None` unless several ranks use MPI.
    pub efficiency: Option<Efficiency>,
    /// The largest saving first. Savings may overlap, so they are not to be added.
    pub findings: Vec<Finding>,
    pub hot: Hot,
    /// What may make the numbers wrong.
    pub trust: String,
}

/// A part of the time.
#[derive(Debug, Serialize)]
pub struct Share {
    pub name: String,
    /// The mean over ranks. `None` if the profile has only other metrics.
    pub time: Option<f64>,
    pub percent: f64,
}

impl Verdict {
    pub fn of(loaded: &Loaded, selection: &Selection) -> Self {
        let basis = Basis::new(loaded, selection);
        let (time, efficiency, findings) = match &basis {
            Ok(basis) => (
                Some(time::split(basis)),
                time::efficiency(basis),
                findings::all(basis),
            ),
            Err(_) => (None, None, Vec::new()),
        };
        Self {
            summary: match &basis {
                Ok(basis) => summary(basis, efficiency.as_ref(), &findings),
                Err(reason) => format!("None: {reason}."),
            },
            time,
            efficiency,
            findings,
            hot: hot::kernels(loaded),
            trust: trust::line(loaded, selection),
        }
    }
}

fn summary(basis: &Basis, efficiency: Option<&Efficiency>, findings: &[Finding]) -> String {
    let bound = time::bound(basis, findings);
    let stall = findings::stall(basis);
    match efficiency {
        _ if !findings.is_empty() => format!(
            "{bound}, with {}.",
            counted(findings.len() as u64, "finding")
        ),
        _ if basis.is_too_short() => {
            "Too short to judge. Measure a run of seconds or more.".to_owned()
        }
        _ if stall.is_some() => format!(
            "{bound}. No finding, but for {} no rank computed and little was sent: \
             other processes may have taken the cores.",
            words::time(stall.unwrap_or_default())
        ),
        Some(it) if it.parallel < ACCEPTABLE && basis.balance.crowded.is_some() => {
            format!("{bound}. No finding, but on shared cores the time in MPI cannot be judged.")
        }
        Some(it) if it.parallel < ACCEPTABLE => {
            format!("{bound}. Time is lost, but no single cause stands out.")
        }
        Some(it) if it.load_balance.is_some_and(|it| it >= 90.0) => {
            format!("{bound} and balanced. No finding.")
        }
        _ => format!("{bound}. No finding."),
    }
}
