//! Turns a baseline file back into samples.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rankprof_profile::Timer;
use rankprof_profile::kind::{TimerKind, is_wall_clock};
use rankprof_profile::statistics::{Phases, Run, Spread};

use super::format::{File, Numbers, SavedTimer, VERSION, VERSION_KEY};
use super::{BASELINE, only};
use crate::compare::{Amount, Reading, Role, Sample};
use crate::load::Selection;
use crate::toml_file;

const MOST_BYTES: u64 = 64 << 20;
const MOST_RUNS: usize = 1000;

/// Any trouble in opening it is left to the reader of profiles. A pipe is not touched.
pub fn is_baseline_file(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = |file: fs::File| file.take(4096).read_to_end(&mut start);
    path.is_file() && fs::File::open(path).and_then(read).is_ok() && (BASELINE.recognises)(&start)
}

pub fn read(path: &Path, selection: &Selection) -> Result<Vec<Sample>> {
    let file: File = toml_file::read(path, MOST_BYTES, VERSION_KEY, VERSION)?;
    let samples = file.check(selection).and_then(|()| {
        let sample = |run| file.sample(path, run);
        (0..file.runs).map(sample).collect()
    });
    samples.with_context(|| path.display().to_string())
}

impl File {
    fn check(&self, selection: &Selection) -> Result<()> {
        let (runs, timers) = (self.runs, self.timer.len());
        ensure!(
            (1..=MOST_RUNS).contains(&runs),
            "runs must be from 1 to {MOST_RUNS}"
        );
        ensure!(
            timers == self.end.timers && timers > 0,
            "it has {timers} timers, and was saved with {}",
            self.end.timers
        );
        let starts = self.started.as_ref().map_or(runs, Vec::len);
        ensure!(
            starts == runs,
            "started has {starts} values for {runs} runs"
        );
        let asked = only(selection);
        let [saved, now] = [&self.only, &asked].map(|it| it.as_deref().unwrap_or("the whole run"));
        ensure!(saved == now, "it was saved for {saved}, not for {now}");
        Ok(())
    }

    fn sample(&self, path: &Path, run: usize) -> Result<Sample> {
        let (mut timers, mut paths) = (Vec::new(), Vec::new());
        for saved in &self.timer {
            let reading = self.reading(saved, run);
            match reading.with_context(|| format!("timer {:?}", saved.name))? {
                Some(reading) if reading.timer.kind() == TimerKind::CallPath => paths.push(reading),
                reading => timers.extend(reading),
            }
        }
        // A timer that has only one call path is saved as that path.
        let flat: HashSet<_> = self.timer.iter().map(|it| it.name.as_str()).collect();
        for path in &paths {
            let name = path.timer.frames().last().unwrap_or_default();
            if !flat.contains(name) {
                let mut timer = path.clone();
                name.clone_into(&mut timer.timer.name);
                timers.push(timer);
            }
        }
        let phase = |numbers: &Option<Numbers>| {
            let spread = |value| Spread {
                count: 1,
                total: value,
                min: value,
                max: value,
                ..Spread::default()
            };
            anyhow::Ok(self.value(numbers, run)?.map(spread))
        };
        Ok(Sample {
            input: format!("{} run {}", path.display(), run + 1).into(),
            run: Run {
                command: self.command.clone(),
                started: self.started.as_ref().map(|times| times[run]),
                ranks: self.ranks,
                threads: self.threads,
                hosts: self.hosts,
                phases: Phases {
                    clock: self.metrics.iter().position(|it| is_wall_clock(it)),
                    work: phase(&self.work)?,
                    before_and_after: phase(&self.before_and_after)?,
                    ..Phases::default()
                },
                ..Run::default()
            },
            cores: self.threads,
            cpu: self.cpu.clone(),
            metrics: self.metrics.clone(),
            timers,
            paths,
            cut_at: self.path_depth,
            pruned_except: self.small_timers_kept.clone(),
            ..Sample::default()
        })
    }

    fn value(&self, numbers: &Option<Numbers>, run: usize) -> Result<Option<f64>> {
        (numbers.as_ref()).map_or(Ok(None), |it| it.get(run, self.runs))
    }

    fn reading(&self, saved: &SavedTimer, run: usize) -> Result<Option<Reading>> {
        let amount = |mean: &Numbers, max: &Option<Numbers>| {
            let (mean, max) = (mean.get(run, self.runs)?, self.value(max, run)?);
            anyhow::Ok(mean.map(|mean| Amount {
                max: max.unwrap_or(mean),
                ..Amount::even(mean)
            }))
        };
        let calls = amount(&saved.calls, &saved.calls_max)?;
        if calls.is_some_and(|calls| calls.mean == 0.0) {
            return Ok(None);
        }
        let (mut exclusive, mut inclusive) = (Vec::new(), Vec::new());
        for name in &self.metrics {
            let of = (saved.metric.get(name)).with_context(|| format!("it lacks {name}"))?;
            let own = amount(&of.exclusive, &of.exclusive_max)?;
            exclusive.push(own);
            inclusive
                .push((of.inclusive.as_ref()).map_or(Ok(own), |it| amount(it, &of.inclusive_max))?);
        }
        let fastest = [
            &saved.fastest_10,
            &saved.fastest_50,
            &saved.fastest_90,
            &saved.fastest_98,
        ];
        let fastest = fastest.map(|it| self.value(it, run)).into_iter();
        let fastest: Option<Vec<_>> = fastest.collect::<Result<_>>()?;
        let timer = Timer {
            name: saved.name.clone(),
            groups: saved.groups.clone(),
        };
        Ok(Some(Reading {
            role: Role::of(&timer),
            timer,
            is_throttled: saved.throttled == Some(true),
            share_of_ranks: 1.0,
            calls,
            bytes: self.value(&saved.bytes, run)?,
            exclusive,
            inclusive,
            fastest: fastest.and_then(|it| it.try_into().ok()),
        }))
    }
}
