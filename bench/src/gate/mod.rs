//! How often `analyze check` is right about real runs, beside a plain threshold on the same runs.

mod kernels;
mod record;
mod replay;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use self::kernels::KERNELS;
use self::record::{RUNS_A_SIDE, Recording, Variant};
use self::replay::Tally;
use crate::report;
use crate::workshop::Workshop;

#[derive(clap::Args)]
pub struct Gate {
    /// Trials for each kernel. Each has ten runs of each variant to itself
    #[arg(long, default_value_t = 34, value_parser = clap::value_parser!(u16).range(1..))]
    trials: u16,
    /// Replay this many trials for each kernel instead, each drawn at random from all its runs
    #[arg(long, value_name = "TRIALS")]
    resample: Option<u16>,
    /// The candidates
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "unchanged,even"
    )]
    variants: Vec<Variant>,
    /// The length of a run, in percent of about 0.1 s
    #[arg(long, value_name = "PERCENT", default_value_t = 100)]
    length: u32,
    /// Keep the runs here, and use those that are there already
    #[arg(long, value_name = "DIR")]
    runs: Option<PathBuf>,
    /// Also replay each trial through the command that stops at a verdict
    #[arg(long)]
    sequential: bool,
    /// What follows the names of mpicc and mpiexec
    #[arg(long, default_value = ".mpich")]
    mpi_suffix: String,
}

impl Gate {
    pub fn run(&self) -> Result<()> {
        let (workshop, scratch) = (
            Workshop::new(self.mpi_suffix.clone(), false)?,
            TempDir::new()?,
        );
        let recording = Recording {
            directory: std::path::absolute(self.runs.as_deref().unwrap_or(scratch.path()))?,
            rounds: usize::from(self.trials) * RUNS_A_SIDE,
        };
        ensure!(
            self.resample != Some(0),
            "--resample takes a number from 1 up"
        );
        recording.complete(&workshop, &self.variants, self.length)?;

        let mut random = fastrand::Rng::with_seed(1);
        let all = Vec::from_iter(0..recording.rounds);
        let (trials, kind): (Vec<Vec<usize>>, _) = match self.resample {
            None => (all.chunks(RUNS_A_SIDE).map(Vec::from).collect(), "disjoint"),
            Some(trials) => {
                let draw = |_| random.choose_multiple(0..recording.rounds, RUNS_A_SIDE);
                ((0..trials).map(draw).collect(), "resampled")
            }
        };
        for is_sequential in [false].into_iter().chain(self.sequential.then_some(true)) {
            let limit = if is_sequential { "at most " } else { "" };
            let title = format!(
                "The gate, in {kind} trials of {limit}{RUNS_A_SIDE} runs a side, from {} runs of each variant",
                recording.rounds
            );
            report::heading(&title, &Tally::COLUMNS);
            for &variant in &self.variants {
                let mut all = Tally::default();
                for kernel in &KERNELS {
                    let tally =
                        replay::trials(&recording, kernel, variant, &trials, is_sequential)?;
                    report::row(
                        &format!("{}, {}", variant.name(), kernel.name),
                        tally.cells(),
                    );
                    all.add(&tally);
                }
                report::row(&format!("**{}, all**", variant.name()), all.cells());
            }
        }
        replay::describe_runs(&recording)
    }
}
