//! Lines up the timers of several runs.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Context, Result};
use rankprof_profile::kind::{is_time, is_wall_clock};
use rankprof_profile::names::{PATH_SEPARATOR, ROOT_TIMER};

use super::matching::Matcher;
use super::{Amount, Reading, Role, Sample};
use crate::output::Unit;
use crate::subtree::unthrottled;
use crate::view::expression::position_of;

/// The parts into which a comparison divides a run. Either kind covers all of its time once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// Flat timers.
    Timers,
    /// Call paths and their roots.
    Paths,
}

impl Grain {
    /// Call paths if all runs have them to the same depth.
    pub fn finest(runs: &[&Sample]) -> Self {
        let fits = |run: &&Sample| !run.paths.is_empty() && run.cut_at == runs[0].cut_at;
        match runs.iter().all(fits) {
            true => Self::Paths,
            false => Self::Timers,
        }
    }
}

/// A metric that all compared runs have.
#[derive(Clone, Debug)]
pub struct Metric {
    /// Its name in the first run.
    pub name: String,
    /// Its position in each run.
    positions: Vec<usize>,
}

impl Metric {
    /// The one asked for, or else wall-clock time, or else the first that all have.
    pub fn common(runs: &[&Sample], asked: Option<&str>) -> Result<Self> {
        let named = |name: &str| {
            let position = |run: &&Sample| {
                position_of(&run.metrics, name).with_context(|| run.input.display().to_string())
            };
            let positions = runs.iter().map(position).collect::<Result<Vec<_>>>()?;
            let name = runs[0].metrics[positions[0]].clone();
            Ok(Self { name, positions })
        };
        if let Some(asked) = asked {
            return named(asked);
        }
        let mut names = Vec::from_iter(&runs[0].metrics);
        names.sort_by_key(|name| !is_wall_clock(name));
        let common = names.into_iter().find_map(|name| named(name).ok());
        common.with_context(|| {
            let has =
                |run: &&Sample| format!("{} has {}", run.input.display(), run.metrics.join(", "));
            let lists = Vec::from_iter(runs.iter().map(has)).join("; ");
            format!("the runs have no metric in common: {lists}")
        })
    }

    /// Its position among the metrics of the run at this position.
    pub fn position(&self, run: usize) -> usize {
        self.positions[run]
    }

    pub(crate) fn unit(&self) -> Unit {
        match is_time(&self.name) {
            true => Unit::Time,
            false => Unit::Count,
        }
    }
}

/// One timer or call path through all runs.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the last run that has it, without `[THROTTLED]`.
    pub name: String,
    /// A number for each of its frames, which stands for the same function in all series.
    pub key: Vec<usize>,
    /// What a change in it can mean.
    pub role: Role,
    /// Whether it was running when MPI started, and so holds time from before the work.
    pub encloses_start: bool,
    /// One for each run, or `None` where no rank ran it.
    pub readings: Vec<Option<Reading>>,
}

impl Series {
    /// Its exclusive value in a run: 0 if it never ran there, and `None` if that is unavailable.
    pub fn exclusive(&self, run: usize, metric: &Metric) -> Option<Amount> {
        self.amount(run, |reading| reading.exclusive[metric.position(run)])
    }

    /// The same for its calls.
    pub fn calls(&self, run: usize) -> Option<Amount> {
        self.amount(run, |reading| reading.calls)
    }

    /// The number of its last frame.
    pub fn function(&self) -> usize {
        self.key[self.key.len() - 1]
    }

    /// The name of its last frame.
    pub fn function_name(&self) -> &str {
        self.name
            .rsplit(PATH_SEPARATOR)
            .next()
            .unwrap_or_default()
            .trim()
    }

    /// Whether any of these runs has it.
    pub fn is_in(&self, runs: &Range<usize>) -> bool {
        self.readings[runs.clone()].iter().any(Option::is_some)
    }

    /// Whether any run stopped measuring it.
    pub fn is_throttled(&self) -> bool {
        self.readings.iter().flatten().any(|it| it.is_throttled)
    }

    fn amount(&self, run: usize, of: impl Fn(&Reading) -> Option<Amount>) -> Option<Amount> {
        (self.readings[run].as_ref()).map_or(Some(Amount::default()), of)
    }
}

/// Every timer or call path of any of the runs, in the order in which they first appear.
pub fn align(runs: &[&Sample], grain: Grain) -> Vec<Series> {
    let (mut matcher, mut all) = (Matcher::default(), Vec::<Series>::new());
    let mut positions: HashMap<Vec<usize>, usize> = HashMap::new();
    for (at, run) in runs.iter().enumerate() {
        let everything = run.timers.iter().chain(&run.paths);
        let ids = matcher.identify(everything.flat_map(|it| it.timer.frames()).collect());
        let key_of = |it: &Reading| Vec::from_iter(it.timer.frames().map(|frame| ids[frame]));
        let last_of = |it: &Reading| it.timer.frames().last().map(|frame| ids[frame]);
        // Only a flat row says that its timer was throttled.
        let throttled = run.timers.iter().filter(|timer| timer.is_throttled);
        let throttled: HashSet<_> = throttled.map(last_of).collect();
        let starts = run
            .paths
            .iter()
            .filter(|path| path.role == Role::OutsideWork);
        let enclosing: HashSet<_> = starts.flat_map(key_of).map(Some).collect();
        let paths = match grain {
            Grain::Paths => &run.paths[..],
            Grain::Timers => &[],
        };
        let callees: HashSet<_> = paths.iter().map(last_of).collect();
        let roots = (run.timers.iter()).filter(|timer| !callees.contains(&last_of(timer)));
        for reading in roots.chain(paths) {
            let position = *positions.entry(key_of(reading)).or_insert_with(|| {
                all.push(Series {
                    name: String::new(),
                    key: key_of(reading),
                    role: reading.role,
                    encloses_start: false,
                    readings: vec![None; runs.len()],
                });
                all.len() - 1
            });
            let series = &mut all[position];
            unthrottled(&reading.timer.name).clone_into(&mut series.name);
            series.encloses_start |= reading.role == Role::Works
                && (series.name == ROOT_TIMER || enclosing.contains(&last_of(reading)));
            match &mut series.readings[at] {
                Some(twin) => twin.absorb(reading),
                first @ None => {
                    let first = first.insert(reading.clone());
                    first.is_throttled |= throttled.contains(&last_of(reading));
                }
            }
        }
    }
    all
}
