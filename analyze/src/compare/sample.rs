//! One run as one sample. Its ranks are not independent of each other, so they are reduced first.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rankprof_profile::Timer;
use rankprof_profile::activity::{Activity, MpiCall};
use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{Quantity, Run, Spread, TimerStatistics};

use super::gauge::{FASTEST, fastest_calls};
use super::threads::Threads;
use crate::load::{Selection, load};
use crate::subtree::paths_are_cut;
use crate::verdict::{Efficiency, Verdict, trust};

/// One number of one run, over all ranks. A rank that never ran the timer counts as 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    /// The mean over ranks.
    pub mean: f64,
    /// The largest value of a rank.
    pub max: f64,
    /// The rank that has it.
    pub worst: Option<u32>,
}

impl Amount {
    /// The amount of a spread over ranks.
    pub fn of(spread: Spread) -> Self {
        let spread = spread.with_absent_as_zero();
        Self {
            mean: spread.mean(),
            max: spread.max,
            worst: spread.worst.map(|worst| worst.rank),
        }
    }

    /// The amount where all ranks have the same.
    pub fn even(value: f64) -> Self {
        Self {
            mean: value,
            max: value,
            worst: None,
        }
    }

    /// What the slowest rank would save if all had the same share.
    pub fn imbalance(&self) -> f64 {
        (self.max - self.mean).max(0.0)
    }

    /// Together with the amount of other ranks.
    fn joined(self, other: Self) -> Self {
        let mean = self.mean + other.mean;
        let larger = if other.max > self.max { other } else { self };
        Self { mean, ..larger }
    }
}

/// What a change in a timer can mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its time is its own doing.
    Works,
    /// Its time may be spent waiting for other ranks or threads.
    MayWait,
    /// It starts or ends MPI, or runs inside a call that does.
    OutsideWork,
}

impl Role {
    pub(super) fn of(timer: &Timer) -> Self {
        if timer
            .frames()
            .any(|frame| MpiCall::named(frame).is_boundary())
        {
            return Self::OutsideWork;
        }
        let last = Timer {
            name: timer.frames().last().unwrap_or_default().to_owned(),
            groups: timer.groups.clone(),
        };
        match last.activity() {
            Some(Activity::Mpi(call)) if !call.is_independent_io() && !is_local(call) => {
                Self::MayWait
            }
            Some(Activity::Waiting) => Self::MayWait,
            _ if MpiCall::named(&last.name).is_added_by_tau() => Self::MayWait,
            _ => Self::Works,
        }
    }
}

/// Whether a call returns whatever the other ranks do. Polls do too, but are repeated to wait.
fn is_local(call: MpiCall) -> bool {
    const PREFIXES: &str = "Comm_rank Comm_size Get_address Get_count Group_ Info_ Op_ Pack Unpack Reduce_local Start Type_ Wtime";
    let starts_request = call.0.starts_with('I') && !call.0.starts_with("Inter") && !call.polls();
    starts_request || PREFIXES.split(' ').any(|prefix| call.0.starts_with(prefix))
}

/// One flat timer or call path in one run.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// Its name and groups in this run.
    pub timer: Timer,
    /// What a change in it can mean.
    pub role: Role,
    /// Whether some rank stopped measuring it.
    pub is_throttled: bool,
    /// The fraction of the ranks that ran it.
    pub share_of_ranks: f64,
    /// How often a rank called it.
    pub calls: Option<Amount>,
    /// The size of a rank's messages together, as the mean over all ranks.
    pub bytes: Option<f64>,
    /// For each metric of the run, or `None` where it is unavailable.
    pub exclusive: Vec<Option<Amount>>,
    /// The same with the timers that it started.
    pub inclusive: Vec<Option<Amount>>,
    /// The mean wall time of its fastest tenth of calls, half and so on, over the mean of all.
    pub fastest: Option<[f64; FASTEST.len()]>,
}

impl Reading {
    fn new(
        timer: &Timer,
        of: &TimerStatistics,
        metrics: usize,
        ranks: u64,
        needs_all_ranks: bool,
    ) -> Self {
        let callers = of.over_ranks(Quantity::Calls).map_or(0, |it| it.count);
        let is_enough = |it: &Spread| !needs_all_ranks || it.count >= callers;
        let amount = |quantity| of.over_ranks(quantity).filter(is_enough).map(Amount::of);
        let each_metric =
            |quantity: fn(usize) -> Quantity| (0..metrics).map(quantity).map(amount).collect();
        let bytes = of.detail.as_ref().and_then(|detail| detail.bytes);
        Self {
            timer: timer.clone(),
            role: Role::of(timer),
            is_throttled: timer.is_throttled(),
            share_of_ranks: (of.over_ranks(Quantity::Calls))
                .map_or(1.0, |it| it.count as f64 / (it.count + it.absent) as f64),
            calls: amount(Quantity::Calls),
            bytes: bytes.map(|bytes| bytes as f64 / ranks as f64),
            exclusive: each_metric(Quantity::Exclusive),
            inclusive: each_metric(Quantity::Inclusive),
            fastest: of.detail.as_ref().and_then(fastest_calls),
        }
    }

    /// Adds the ranks on which the timer has another name, as it has where it was throttled.
    pub(super) fn absorb(&mut self, twin: &Self) {
        let join = |own: &mut Option<Amount>, other: &Option<Amount>| {
            *own = own.zip(*other).map(|(own, other)| own.joined(other));
        };
        self.is_throttled |= twin.is_throttled;
        self.fastest = None;
        self.share_of_ranks += twin.share_of_ranks;
        self.bytes = self
            .bytes
            .into_iter()
            .chain(twin.bytes)
            .reduce(|a, b| a + b);
        join(&mut self.calls, &twin.calls);
        let own = self.exclusive.iter_mut().chain(&mut self.inclusive);
        own.zip(twin.exclusive.iter().chain(&twin.inclusive))
            .for_each(|(own, other)| join(own, other));
    }
}

/// One run, reduced over its ranks.
#[derive(Debug, Default)]
pub struct Sample {
    /// The profile, as the user named it.
    pub input: PathBuf,
    /// Its size, gaps and phases.
    pub run: Run,
    /// How many of its threads ran at the same time, on all ranks together.
    pub cores: u64,
    pub(crate) efficiency: Option<Efficiency>,
    /// A warning, if measuring cost too much of the run.
    pub distortion: Option<String>,
    /// The processor of rank 0.
    pub cpu: Option<String>,
    /// What was measured.
    pub metrics: Vec<String>,
    /// The flat timers.
    pub timers: Vec<Reading>,
    /// The call paths, without their roots.
    pub paths: Vec<Reading>,
    /// How many frames the paths keep, if they lack their first ones.
    pub cut_at: Option<usize>,
    /// If it is from a baseline file that left out small timers, the patterns of those it kept.
    pub pruned_except: Option<Vec<String>>,
}

impl Sample {
    /// Reads the selected part of a profile.
    pub(crate) fn read(input: &Path, selection: &Selection) -> Result<Self> {
        Self::reduce(input, selection, false)
    }

    /// For a verdict, a value that some ranks lack is unavailable, since those may have grown.
    pub(crate) fn read_strictly(input: &Path, selection: &Selection) -> Result<Self> {
        Self::reduce(input, selection, true)
    }

    fn reduce(input: &Path, selection: &Selection, is_strict: bool) -> Result<Self> {
        let mut threads = Threads::default();
        let loaded = load(input, selection, &mut threads)?;
        let main_root = threads
            .main_roots
            .finish()?
            .timers
            .pop()
            .filter(|_| loaded.statistics.run.is_threaded());
        let efficiency = Verdict::of(&loaded, selection).efficiency;
        let distortion = trust::distortion(&loaded);
        let (definitions, mut run) = (&loaded.definitions, loaded.statistics.run);
        if run.summary_only {
            run.ranks = run.threads;
        }
        let (mut timers, mut paths) = (Vec::new(), Vec::new());
        for of in &loaded.statistics.timers {
            let timer = &definitions.timers[of.timer as usize];
            let of = main_root
                .as_ref()
                .filter(|it| it.timer == of.timer)
                .unwrap_or(of);
            let list = match timer.kind() {
                TimerKind::Flat => &mut timers,
                TimerKind::CallPath => &mut paths,
                _ => continue,
            };
            list.push(Reading::new(
                timer,
                of,
                definitions.metrics.len(),
                run.ranks,
                // Counters that take turns miss short rows by chance, and get a warning.
                is_strict && run.coverage.is_empty(),
            ));
        }
        if timers.is_empty() {
            bail!("{}: the profile has no timers", input.display());
        }
        let deepest = paths.iter().map(|path| path.timer.frames().count()).max();
        Ok(Self {
            input: input.to_owned(),
            cores: if run.is_threaded() {
                threads.at_once
            } else {
                0
            }
            .max(run.ranks),
            run,
            efficiency,
            distortion,
            cpu: threads.cpu,
            metrics: definitions.metrics.clone(),
            timers,
            paths,
            cut_at: deepest.filter(|_| paths_are_cut(&definitions.timers)),
            pruned_except: None,
        })
    }

    /// Reads separate runs.
    pub(crate) fn read_each(inputs: &[PathBuf], selection: &Selection) -> Result<Vec<Self>> {
        let read = |input: &PathBuf| Self::read(input, selection);
        let samples = inputs.iter().map(read).collect::<Result<Vec<_>>>()?;
        Self::ensure_distinct(&Vec::from_iter(&samples))?;
        Ok(samples)
    }

    /// One run given twice would pass for a repeat without any noise.
    pub(crate) fn ensure_distinct(runs: &[&Self]) -> Result<()> {
        for (at, run) in runs.iter().enumerate() {
            if let Some(earlier) = runs[..at].iter().find(|it| it.is_same_run(run)) {
                let (earlier, input) = (earlier.input.display(), run.input.display());
                bail!("{earlier} and {input} are the same run; a repeat must be a run of its own");
            }
        }
        Ok(())
    }

    /// A copy in another format may have rounded values, but has the same microsecond of start.
    fn is_same_run(&self, other: &Self) -> bool {
        let work = |it: &Self| it.run.phases.work.map(|work| work.max);
        let is_as_long =
            (work(self).zip(work(other))).is_some_and(|(a, b)| (a - b).abs() <= 1e-4 * a);
        (self.run.started.is_some() && self.run.started == other.run.started && is_as_long)
            || (self.run == other.run && self.timers == other.timers)
    }

    /// The size of the job, with the ranks that the profile lacks.
    pub fn job_ranks(&self) -> u64 {
        self.run.ranks + self.run.missing_ranks.count()
    }
}
