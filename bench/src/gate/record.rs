//! Records interleaved runs of the kernels.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::kernels::{self, KERNELS, Kernel};
use crate::workshop::{Workshop, run};

pub const RUNS_A_SIDE: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Variant {
    #[value(skip)]
    Baseline,
    /// The baseline again
    Unchanged,
    /// Each call of one function does a tenth of its work twice
    Even,
    /// Every tenth call of that function does all its work twice
    Tail,
}

impl Variant {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub struct Recording {
    pub directory: PathBuf,
    /// A round has one run of each variant of each kernel.
    pub rounds: usize,
}

impl Recording {
    pub fn profile(&self, kernel: &Kernel, variant: Variant, round: usize) -> PathBuf {
        let run = format!("{}/{}-{round:03}", kernel.name, variant.name());
        self.directory.join(run).join("tauprofile.xml")
    }

    /// Makes the runs that are missing.
    pub fn complete(&self, workshop: &Workshop, candidates: &[Variant], length: u32) -> Result<()> {
        let mut variants = [&[Variant::Baseline], candidates].concat();
        let mut missing = Vec::new();
        // A trial's runs follow each other, as they would in CI.
        for first in (0..self.rounds).step_by(RUNS_A_SIDE) {
            for (at, kernel) in KERNELS.iter().enumerate() {
                for round in first..first + RUNS_A_SIDE {
                    fastrand::shuffle(&mut variants);
                    let runs = variants
                        .iter()
                        .map(|&it| (at, it, self.profile(kernel, it, round)));
                    missing.extend(runs.filter(|(_, _, profile)| !profile.exists()));
                }
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        eprintln!(
            "Building the kernels, then recording {} runs",
            missing.len()
        );
        let programs = kernels::build(workshop)?;
        for (at, variant, profile) in missing {
            let kernel = &KERNELS[at];
            run(Command::new(workshop.mpi("mpiexec"))
                .args(["-bind-to", "core", "-n", "2"])
                .arg(&programs[at])
                .args(kernel.flags.split(' '))
                .arg((kernel.length * length / 100).max(1).to_string())
                .env("PLANT", variant.name())
                .env("PROFILEDIR", profile.with_file_name(""))
                .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
                .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"))?;
        }
        Ok(())
    }
}
