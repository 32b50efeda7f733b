//! The text of a baseline file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const VERSION: i64 = 1;
/// The name of the first field, by which the file is recognised.
pub const VERSION_KEY: &str = "rankprof_baseline";
pub const HEADING: &str = "\
# Written by `analyze check --save`. A list has a value for each run, and one number stands for all.
# Times are microseconds.
";

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub rankprof_baseline: i64,
    pub runs: usize,
    pub ranks: u64,
    /// The threads that ran at the same time, on all ranks together.
    pub threads: u64,
    pub hosts: u64,
    pub cpu: Option<String>,
    pub command: Option<String>,
    pub metrics: Vec<String>,
    /// The part of each run that was selected.
    pub only: Option<String>,
    pub path_depth: Option<usize>,
    /// Present if small timers were left out.
    pub small_timers_kept: Option<Vec<String>>,
    pub started: Option<Vec<u64>>,
    pub work: Option<Numbers>,
    pub before_and_after: Option<Numbers>,
    pub timer: Vec<SavedTimer>,
    /// It comes last, so that a file which was cut short does not parse.
    pub end: End,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct End {
    pub timers: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedTimer {
    pub name: String,
    pub groups: String,
    pub throttled: Option<bool>,
    /// 0 in a run that lacks the timer.
    pub calls: Numbers,
    /// Each `max` is left out where it equals the mean.
    pub calls_max: Option<Numbers>,
    pub bytes: Option<Numbers>,
    pub fastest_10: Option<Numbers>,
    pub fastest_50: Option<Numbers>,
    pub fastest_90: Option<Numbers>,
    pub fastest_98: Option<Numbers>,
    pub metric: BTreeMap<String, SavedMetric>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedMetric {
    pub exclusive: Numbers,
    pub exclusive_max: Option<Numbers>,
    /// Left out where it equals the exclusive value.
    pub inclusive: Option<Numbers>,
    pub inclusive_max: Option<Numbers>,
}

/// An unavailable value is `nan`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a number, or a list with one for each run"
)]
pub enum Numbers {
    Same(f64),
    Each(Vec<f64>),
}

impl Numbers {
    pub fn of(values: impl Iterator<Item = Option<f64>>) -> Self {
        let values = Vec::from_iter(values.map(|value| value.unwrap_or(f64::NAN)));
        match values.iter().all(|it| it.to_bits() == values[0].to_bits()) {
            true => Self::Same(values[0]),
            false => Self::Each(values),
        }
    }

    /// `None` if no run has a value.
    pub fn if_any(self) -> Option<Self> {
        (!matches!(self, Self::Same(value) if value.is_nan())).then_some(self)
    }

    /// `None` if the reader can take it from `other`.
    pub fn unless(self, other: &Self) -> Option<Self> {
        self.if_any().filter(|it| it != other)
    }

    pub fn get(&self, run: usize, runs: usize) -> anyhow::Result<Option<f64>> {
        let value = match self {
            Self::Same(value) => *value,
            Self::Each(values) if values.len() == runs => values[run],
            Self::Each(values) => {
                anyhow::bail!("a list has {} values for {runs} runs", values.len())
            }
        };
        let is_amount = value.is_finite() && value >= 0.0;
        anyhow::ensure!(is_amount || value.is_nan(), "{value} is no time or count");
        Ok(is_amount.then_some(value))
    }
}
