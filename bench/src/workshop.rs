//! Builds and runs the benchmark programs in a scratch directory.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::profiler::Profiler;

pub struct Workshop {
    scratch: TempDir,
    mpi_suffix: String,
    pub with_peers: bool,
}

/// A command that has succeeded.
pub struct Timed {
    pub milliseconds: f64,
    pub output: String,
}

impl Workshop {
    pub fn new(mpi_suffix: String, with_peers: bool) -> Result<Self> {
        Ok(Self {
            scratch: TempDir::new()?,
            mpi_suffix,
            with_peers,
        })
    }

    /// One of our commands, from the build that this benchmark belongs to.
    pub fn ours(name: &str) -> Result<String> {
        let path = env::current_exe()?.with_file_name(name);
        ensure!(
            path.exists(),
            "{path:?} is missing; run cargo build --release"
        );
        Ok(path.display().to_string())
    }

    /// One of the MPI's commands.
    pub fn mpi(&self, name: &str) -> String {
        format!("{name}{}", self.mpi_suffix)
    }

    /// Where the last job has left its files.
    pub fn job_directory(&self) -> PathBuf {
        self.scratch.path().join("job")
    }

    /// Builds a file of `bench/programs` as a profiler needs it.
    pub fn build(&self, source: &str, profiler: &Profiler) -> Result<String> {
        let compiler = self.mpi("mpicc");
        self.compile(
            &[profiler.link_with.as_slice(), &[compiler]].concat(),
            &[source],
            &[],
        )
    }

    /// Runs a compiler on files of `bench/programs` or earlier results, and gives the result's path.
    pub fn compile(&self, compiler: &[String], inputs: &[&str], flags: &[&str]) -> Result<String> {
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs");
        let ending = if flags.contains(&"-c") { ".o" } else { "" };
        let (_, output) = tempfile::NamedTempFile::with_suffix_in(ending, &self.scratch)?.keep()?;
        let mut command = Command::new("env");
        command.args(compiler).args(["-O2", "-g"]).args(flags);
        command.args(inputs.iter().map(|input| programs.join(input)));
        run(command.arg("-o").arg(&output).current_dir(&self.scratch))?;
        Ok(output.display().to_string())
    }

    /// Runs a job in an empty directory.
    pub fn launch(
        &self,
        profiler: &Profiler,
        ranks: u32,
        program: &str,
        arguments: &[&str],
    ) -> Result<Timed> {
        let directory = self.job_directory();
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        fs::create_dir(&directory)?;
        let mut command = Command::new(self.mpi("mpiexec"));
        command
            .args(["-n", &ranks.to_string()])
            .args(&profiler.run_with)
            .arg(program)
            .args(arguments);
        command
            .env("OMPI_MCA_rmaps_base_oversubscribe", "1")
            .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
            .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
        run(command.current_dir(directory))
    }
}

pub fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

pub fn run(command: &mut Command) -> Result<Timed> {
    let start = Instant::now();
    let output = command
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{errors}");
    Ok(Timed {
        milliseconds,
        output: String::from_utf8_lossy(&output.stdout).into_owned(),
    })
}

impl Timed {
    /// The numbers on the program's line that starts with `result`.
    pub fn result<const N: usize>(&self) -> Result<[f64; N]> {
        let line = self
            .output
            .lines()
            .find_map(|line| line.trim().strip_prefix("result "));
        let numbers = line
            .context("the program printed no result")?
            .split_whitespace();
        let numbers: Vec<f64> = numbers.map(str::parse).collect::<Result<_, _>>()?;
        numbers
            .try_into()
            .ok()
            .context("the program printed too many or too few numbers")
    }
}
