//! Runs sorted into sizes, each measured against the smallest.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::factors::Factors;
use crate::compare::significance::median;
use crate::compare::{Sample, Varying, differences};
use crate::load::Selection;
use crate::output::counted;

/// How the runs relate to each other, which no profile says.
#[derive(Debug, clap::Args)]
pub struct Design {
    /// The problem grows with the cores [default: strong scaling, of one problem]
    #[arg(long)]
    weak: bool,
    /// The cores of each run, in the order given [default: the threads in its profile]
    #[arg(long, value_name = "N,N,...", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    cores: Vec<u64>,
}

/// The runs with one number of ranks and of cores. Its values are medians over them.
pub struct Size {
    pub ranks: u64,
    pub cores: u64,
    /// Their positions in the study.
    pub runs: Range<usize>,
    /// The work of the slowest rank.
    pub time: f64,
    /// Its shortest and longest, if there are repeats.
    pub range: Option<[f64; 2]>,
    /// The part of the smallest size's time that perfect scaling would take.
    pub ideal_factor: f64,
    pub factors: Factors,
}

pub struct Study {
    pub is_weak: bool,
    /// From the smallest size to the largest.
    pub runs: Vec<Sample>,
    pub sizes: Vec<Size>,
}

impl Study {
    pub fn read(inputs: &[PathBuf], design: &Design, selection: &Selection) -> Result<Self> {
        let (given, is_weak) = (design.cores.len(), design.weak);
        ensure!(
            given == 0 || given == inputs.len(),
            "--cores has {} for {}",
            counted(given as u64, "number"),
            counted(inputs.len() as u64, "run"),
        );
        ensure!(
            selection.threads().is_none(),
            "scaling is about whole jobs; leave out --rank and --thread"
        );
        let mut runs = Sample::read_each(inputs, selection)?;
        for (at, run) in runs.iter_mut().enumerate() {
            // The ranks that a profile lacks had as many threads as the others.
            let seen = run.cores * run.job_ranks() / run.run.ranks.max(1);
            run.cores = design.cores.get(at).copied().unwrap_or(seen);
        }
        let size_of = |run: &Sample| (run.cores, run.job_ranks());
        runs.sort_by_key(size_of);

        let groups = Vec::from_iter(runs.chunk_by(|a, b| size_of(a) == size_of(b)));
        ensure!(
            groups.len() > 1,
            "scaling needs runs of at least two sizes, but there is only one, of {}. \
             If threads that the profiles do not show differ, give --cores.",
            counted(runs[0].job_ranks(), "rank"),
        );
        let has_summary = runs.iter().any(|it| it.run.summary_only);
        let mut sizes: Vec<Size> = Vec::new();
        for group in &groups {
            let times = group
                .iter()
                .map(|run| time_of(run, has_summary))
                .collect::<Result<Vec<_>>>()?;
            let ends = [f64::min, f64::max].map(|end| times.iter().copied().fold(f64::NAN, end));
            let (first, (cores, ranks)) =
                (sizes.last().map_or(0, |it| it.runs.end), size_of(&group[0]));
            let growth = cores as f64 / runs[0].cores as f64;
            sizes.push(Size {
                ranks,
                cores,
                runs: first..first + group.len(),
                time: median(times),
                range: (group.len() > 1).then_some(ends),
                ideal_factor: if is_weak { 1.0 } else { 1.0 / growth },
                factors: Factors::of(group, groups[0], if is_weak { growth } else { 1.0 }),
            });
        }
        Ok(Self {
            is_weak,
            runs,
            sizes,
        })
    }

    pub fn largest(&self) -> &Size {
        &self.sizes[self.sizes.len() - 1]
    }

    /// The part of the ideal speed that a run of this size has if it takes this time.
    pub fn efficiency(&self, size: &Size, time: f64) -> f64 {
        self.sizes[0].time * size.ideal_factor / time
    }

    pub fn ideal_speed_up(&self, size: &Size) -> f64 {
        size.cores as f64 / self.sizes[0].cores as f64
    }

    /// With weak scaling, how much more work is done in a given time.
    pub fn speed_up(&self, size: &Size, time: f64) -> f64 {
        self.efficiency(size, time) * self.ideal_speed_up(size)
    }

    /// `rank`, or `core` if some rank has several.
    pub fn noun(&self) -> &'static str {
        match self.sizes.iter().all(|size| size.cores == size.ranks) {
            true => "rank",
            false => "core",
        }
    }

    /// Such as `4 ranks`, or `8 cores (4 ranks)`.
    pub fn name(&self, size: &Size) -> String {
        let cores = counted(size.cores, self.noun());
        match self.noun() {
            "rank" => cores,
            _ => format!("{cores} ({})", counted(size.ranks, "rank")),
        }
    }

    pub fn kind(&self) -> &'static str {
        if self.is_weak { "Weak" } else { "Strong" }
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = differences(&Vec::from_iter(&self.runs), Varying::Size);
        let single = self.sizes.iter().filter(|size| size.range.is_none());
        let single = Vec::from_iter(single.map(|size| self.name(size)));
        if !single.is_empty() {
            let single = match single.len() == self.sizes.len() {
                true => "each size".to_owned(),
                false => single.join(", "),
            };
            warnings.push(format!(
                "With only one run at {single}, this cannot tell noise from a loss."
            ));
        }
        // All ranks together compute for as long as before under strong scaling, and each under weak.
        let (largest, growth) = (self.largest(), self.ideal_speed_up(self.largest()));
        let is_other_kind = match self.is_weak {
            true => largest.factors.computation > growth.sqrt(),
            false => largest.factors.computation * growth < 1.15,
        };
        if growth >= 2.0 && is_other_kind {
            warnings.push(match self.is_weak {
                true => "The computation was divided among the cores. If the problem stayed the same, leave out --weak.",
                false => "Each core computes for at least as long as before. If the problem grew with the cores, give --weak.",
            }.to_owned());
        }
        warnings
    }
}

fn time_of(sample: &Sample, has_summary: bool) -> Result<f64> {
    // A TAU summary has only the wall time.
    let phases = &sample.run.phases;
    let work = if has_summary {
        phases.wall()
    } else {
        phases.work
    };
    let cause = || {
        format!(
            "{}: the profile has no wall-clock time",
            sample.input.display()
        )
    };
    work.map(|it| it.max)
        .filter(|&time| time > 0.0)
        .with_context(cause)
}
