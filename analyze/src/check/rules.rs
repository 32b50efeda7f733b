//! What is gated, and how strictly: from the options and a TOML file.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use rankprof_functions::matches_wildcards;
use rankprof_profile::names::PATH_SEPARATOR;
use serde::Deserialize;

use super::limits::{Budget, Percent};
use super::one_or_many::one_or_many;
use crate::compare::Series;
use crate::subtree::unthrottled;
use crate::toml_file;

const VERSION: i64 = 1;
const MOST_BYTES: u64 = 1 << 20;
pub const USUAL_TOLERANCE: f64 = 0.05;
pub const USUAL_FLOOR: f64 = 0.01;
pub const USUAL_FALSE_ALARMS: f64 = 0.01;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What is gated")]
pub struct Flags {
    /// A TOML file of timers to gate, with tolerances and budgets
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,
    /// How much a timer may grow; stating it lets one or two runs a side be judged [default: 5%]
    #[arg(long, value_name = "PERCENT")]
    tolerance: Option<Percent>,
    /// Growth below this share of the whole run does not matter [default: 1%]
    #[arg(long, value_name = "PERCENT")]
    floor: Option<Percent>,
    /// The accepted chance that unchanged code fails [default: 1%]
    #[arg(long, value_name = "PERCENT")]
    false_alarms: Option<Percent>,
    /// What is compared on the hot paths: metrics, calls or bytes [default: wall-clock time]
    #[arg(long, value_name = "M", value_delimiter = ',')]
    metric: Vec<String>,
    /// Go on with a warning where runs differ in these, are partial, or a hot timer has vanished
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',')]
    allow: Vec<Allowance>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Allowance {
    Ranks,
    Threads,
    Hosts,
    Cpu,
    Partial,
    Vanished,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// It is checked on reading.
    #[serde(rename = "version")]
    _version: i64,
    pub tolerance: Option<Percent>,
    pub floor: Option<Percent>,
    false_alarms: Option<Percent>,
    #[serde(deserialize_with = "one_or_many")]
    metrics: Vec<String>,
    hot_paths: Option<bool>,
    #[serde(deserialize_with = "one_or_many")]
    pub ignore: Vec<Pattern>,
    #[serde(deserialize_with = "one_or_many")]
    allow: Vec<Allowance>,
    #[serde(rename = "gate", deserialize_with = "one_or_many")]
    pub gates: Vec<Gate>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    pub timer: Pattern,
    pub metric: Option<String>,
    #[serde(default)]
    pub inclusive: bool,
    pub tolerance: Option<Percent>,
    pub floor: Option<Percent>,
    pub budget: Option<Budget>,
    #[serde(default)]
    pub optional: bool,
}

impl Gate {
    /// A budget alone needs no baseline.
    pub fn is_relative(&self) -> bool {
        self.tolerance.is_some() || self.budget.is_none()
    }
}

impl Rules {
    /// The options win over the file.
    pub fn of(flags: &Flags) -> Result<Self> {
        let read = |path: &PathBuf| toml_file::read::<Self>(path, MOST_BYTES, "version", VERSION);
        let mut rules = flags
            .rules
            .as_ref()
            .map(read)
            .transpose()?
            .unwrap_or_default();
        rules.tolerance = flags.tolerance.or(rules.tolerance);
        rules.floor = flags.floor.or(rules.floor);
        rules.false_alarms = flags.false_alarms.or(rules.false_alarms);
        rules.allow.extend(&flags.allow);
        if !flags.metric.is_empty() {
            rules.metrics.clone_from(&flags.metric);
        }
        ensure!(
            (1e-6..=0.5).contains(&rules.false_alarms()),
            "the chance of a false alarm must be from 0.0001% to 50%"
        );
        ensure!(
            rules.floor() < 1.0,
            "the floor must be below 100% of the run"
        );
        ensure!(
            rules.picks_hot_paths() || !rules.gates.is_empty(),
            "nothing is gated: hot_paths is false, and there is no [[gate]]"
        );
        Ok(rules)
    }

    pub fn floor(&self) -> f64 {
        self.floor.map_or(USUAL_FLOOR, |it| it.0)
    }

    pub fn false_alarms(&self) -> f64 {
        self.false_alarms.map_or(USUAL_FALSE_ALARMS, |it| it.0)
    }

    pub fn allows(&self, what: Allowance) -> bool {
        self.allow.contains(&what)
    }

    pub fn picks_hot_paths(&self) -> bool {
        (self.hot_paths).unwrap_or(self.gates.is_empty() || !self.metrics.is_empty())
    }

    /// The metrics whose hot paths are picked. `None` is the usual one.
    pub fn hot_metrics(&self) -> Vec<Option<&str>> {
        match &self.metrics[..] {
            _ if !self.picks_hot_paths() => Vec::new(),
            [] => vec![None],
            names => names.iter().map(|name| Some(name.trim())).collect(),
        }
    }

    pub fn needs_baseline(&self) -> bool {
        self.picks_hot_paths() || self.gates.iter().any(Gate::is_relative)
    }
}

/// A timer, or the end of a call path, with wildcards.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    pub text: String,
    /// For each frame, as typed, with any parameters and with any source location.
    frames: Vec<[String; 3]>,
}

impl TryFrom<String> for Pattern {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl FromStr for Pattern {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut frames = Vec::new();
        // The arrow in C++'s operator<=> joins no frames.
        for frame in text.replace("<=>", "\0").split("=>") {
            let frame = frame.trim().replace('\0', "<=>");
            if frame.is_empty() {
                bail!("{text:?} lacks the name of a timer");
            }
            frames.push(["", "(*", " [{*"].map(|rest| format!("{frame}{rest}")));
        }
        let text = Vec::from_iter(frames.iter().map(|it| &*it[0])).join(PATH_SEPARATOR);
        Ok(Self { text, frames })
    }
}

impl Pattern {
    pub fn is_path(&self) -> bool {
        self.frames.len() > 1
    }

    /// Whether a timer's name, or the last frames of a path, match.
    pub fn matches(&self, name: &str) -> bool {
        let mut frames = name.rsplit(PATH_SEPARATOR).map(unthrottled);
        self.frames.iter().rev().all(|spellings| {
            let fits = |frame| spellings.iter().any(|it| matches_wildcards(it, '*', frame));
            frames.next().is_some_and(fits)
        })
    }

    /// Whether the path, or that of one of its callers, matches.
    pub fn covers(&self, path: &str) -> bool {
        self.matches(path) || self.is_above(path)
    }

    pub fn is_above(&self, path: &str) -> bool {
        (path.match_indices(PATH_SEPARATOR)).any(|(end, _)| self.matches(&path[..end]))
    }

    /// An error that names a timer which may have been meant.
    pub fn ensure_match(&self, is_matched: bool, timers: &[Series]) -> Result<()> {
        is_matched.then_some(()).with_context(|| {
            let last = &self.frames[self.frames.len() - 1][0];
            let part = last.trim_matches('*').to_lowercase();
            let near = (timers.iter()).find(|it| it.name.to_lowercase().contains(&part));
            let hint = match near {
                _ if self.is_path() => {
                    "`analyze view --show paths` lists the call paths".to_owned()
                }
                Some(near) => format!("the runs have {:?}", near.name),
                None => "`analyze view --all` lists the timers".to_owned(),
            };
            format!("{:?} matches nothing in any run; {hint}", self.text)
        })
    }
}
