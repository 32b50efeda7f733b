//! Runs the two commands in turns until there is a verdict.
//!
//! Each look at the runs is another chance for noise to decide. So the runs are looked at only
//! each time that their number has doubled, and the looks share the accepted chances of error.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::job;
use super::judge::MOST_RUNS;
use super::shift::LEAST_RUNS;
use crate::compare::Sample;
use crate::load::Selection;

const USUAL_MOST_RUNS: u16 = 20;
/// With no verdict to wait for.
const USUAL_SAVED_RUNS: u16 = 10;
const SHOWN_LINES: usize = 20;
const TIMED_OUT: i32 = 124;
const SIDES: [&str; 2] = ["baseline", "candidate"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Running the program")]
pub struct Commands {
    /// A shell command that runs the baseline once, and leaves a profile in $PROFILEDIR
    #[arg(
        long,
        value_name = "COMMAND",
        conflicts_with = "baseline",
        requires = "candidate_command"
    )]
    baseline_command: Option<String>,
    /// The same for the candidate. The two take turns until there is a verdict
    #[arg(long, value_name = "COMMAND", conflicts_with = "candidate")]
    candidate_command: Option<String>,
    /// The most runs of each command [default: 20; only to --save, 10]
    #[arg(long, value_name = "N", conflicts_with = "candidate",
        value_parser = clap::value_parser!(u16).range(1..=MOST_RUNS as i64))]
    max_runs: Option<u16>,
    /// Start no more runs after this time, such as 10min
    #[arg(long, value_name = "TIME", conflicts_with = "candidate", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    /// Keep each run's profile and output in a new directory under this one
    #[arg(long, value_name = "DIR", conflicts_with = "candidate")]
    keep: Option<PathBuf>,
}

/// The numbers of runs at which to look, each with its part of the chances of error.
pub fn looks(most_runs: usize) -> Vec<(usize, f64)> {
    let half = |runs: &usize| Some(runs.div_ceil(2)).filter(|&half| half >= LEAST_RUNS);
    let counts = Vec::from_iter(std::iter::successors(Some(most_runs), half));
    let sum = counts.iter().sum::<usize>() as f64;
    Vec::from_iter(
        counts
            .into_iter()
            .rev()
            .map(|runs| (runs, runs as f64 / sum)),
    )
}

impl Commands {
    pub fn has_baseline(&self) -> bool {
        self.baseline_command.is_some()
    }

    pub fn has_candidate(&self) -> bool {
        self.candidate_command.is_some()
    }

    pub fn most_runs(&self, is_judged: bool) -> usize {
        let usual = if is_judged {
            USUAL_MOST_RUNS
        } else {
            USUAL_SAVED_RUNS
        };
        self.max_runs.unwrap_or(usual).into()
    }
}

pub struct Runner<'a> {
    commands: &'a Commands,
    selection: &'a Selection,
    started: Instant,
}

impl<'a> Runner<'a> {
    pub fn new(commands: &'a Commands, selection: &'a Selection) -> Self {
        Self {
            commands,
            selection,
            started: Instant::now(),
        }
    }

    pub fn is_out_of_time(&self) -> bool {
        (self.commands.time_limit).is_some_and(|limit| self.started.elapsed() >= limit)
    }

    /// Adds a run to each side that has a command.
    pub fn round(&self, runs: &mut [Vec<Sample>; 2], progress: &mut dyn Write) -> Result<()> {
        let number = runs[1].len() + 1;
        let commands = [
            &self.commands.baseline_command,
            &self.commands.candidate_command,
        ];
        // Taking turns at going first cancels a drift of the machine's speed.
        for side in [(number + 1) % 2, number % 2] {
            let Some(command) = commands[side] else {
                continue;
            };
            let name = format!("{} run {number}", SIDES[side]);
            // The verdict matters more than news of the progress.
            let _ = writeln!(progress, "analyze: {name}");
            let sample = self.run(command, &format!("{}-{number:03}-", SIDES[side]), progress);
            runs[side].push(Sample {
                input: PathBuf::from(&name),
                ..sample.context(name)?
            });
        }
        Ok(())
    }

    fn run(&self, command: &str, prefix: &str, progress: &mut dyn Write) -> Result<Sample> {
        // The working directory is the one that other hosts are most likely to see.
        let (parent, prefix) = match &self.commands.keep {
            Some(parent) => (parent.as_path(), prefix),
            None => (Path::new("."), ".rankprof-check-"),
        };
        let directory = fs::create_dir_all(parent).and_then(|()| {
            (tempfile::Builder::new().prefix(prefix))
                .disable_cleanup(self.commands.keep.is_some())
                .tempdir_in(absolute(parent)?)
        });
        let directory = directory
            .context("cannot make a directory for the profile; --keep chooses the place")?;
        let log_path = directory.path().join("output.txt");
        let log = File::create(&log_path)?;
        let mut shell = Command::new("sh");
        shell
            .args(["-c", "--", command])
            .env("PROFILEDIR", directory.path())
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        let scratch = self.commands.keep.is_none().then(|| directory.path());
        let status = job::run(&mut shell, scratch).context("cannot start sh")?;
        let has_profile = fs::read_dir(directory.path())?.count() > 1;
        if status.success() && has_profile {
            return Sample::read_strictly(directory.path(), self.selection);
        }
        let output = fs::read(&log_path)?;
        let output = String::from_utf8_lossy(&output);
        let first = output.lines().count().saturating_sub(SHOWN_LINES);
        for line in output.lines().skip(first) {
            writeln!(progress, "{}", crate::printable(line))?;
        }
        match status.success() {
            true => bail!(
                "the command left no profile in $PROFILEDIR. Build the program with `instrument cc` \
                 or start it with `instrument run`, and let the launcher pass that variable on"
            ),
            false if status.code() == Some(TIMED_OUT) => {
                bail!("the command failed ({status}, which `timeout` gives when it ends a job)")
            }
            false => bail!("the command failed ({status})"),
        }
    }
}
