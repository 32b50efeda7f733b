//! Tells which scheduler a machine has.

use std::fmt;
use std::process::Command;

use anyhow::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scheduler {
    Slurm,
    #[value(aliases = ["openpbs", "pbspro"])]
    Pbs,
    Torque,
    Cobalt,
}

impl fmt::Display for Scheduler {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Slurm => "Slurm",
            Self::Pbs => "PBS",
            Self::Torque => "Torque",
            Self::Cobalt => "Cobalt",
        })
    }
}

impl Scheduler {
    pub fn detect() -> Result<Self> {
        const CURE: &str = "choose with --scheduler slurm, pbs, torque or cobalt";
        let has = |command| which::which(command).is_ok();
        match (has("sbatch"), Self::of_qsub()) {
            // Slurm may have a qsub of its own.
            (true, None) => Ok(Self::Slurm),
            (false, Some(scheduler)) => Ok(scheduler),
            (true, Some(other)) => bail!("both Slurm and {other} are here; {CURE}"),
            (false, None) if has("qsub") => {
                bail!("`qsub --version` names no known scheduler; {CURE}")
            }
            (false, None) => {
                bail!("neither sbatch nor qsub is on the PATH; load your site's module, or {CURE}")
            }
        }
    }

    fn of_qsub() -> Option<Self> {
        let output = Command::new("qsub").arg("--version").output().ok()?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).to_lowercase();
        if text.contains("cobalt") {
            Some(Self::Cobalt)
        } else if text.starts_with("pbs_version") {
            Some(Self::Pbs)
        } else {
            text.starts_with("version: ").then_some(Self::Torque)
        }
    }

    /// How a line of flags starts in a job script.
    pub(super) fn directive(self) -> &'static str {
        match self {
            Self::Slurm => "#SBATCH",
            Self::Pbs | Self::Torque => "#PBS",
            Self::Cobalt => "#COBALT",
        }
    }

    /// The variable that names a job's list of hosts.
    pub(super) fn host_file(self) -> Option<&'static str> {
        match self {
            Self::Slurm => None,
            Self::Pbs | Self::Torque => Some("PBS_NODEFILE"),
            Self::Cobalt => Some("COBALT_NODEFILE"),
        }
    }
}
