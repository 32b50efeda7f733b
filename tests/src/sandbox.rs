//! A scratch directory in which a test builds and runs programs.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::{Measured, Mpi, built, repository};

/// A job that takes longer than this has hung.
const TIME_LIMIT_SECONDS: &str = "90";

/// One test's directories, and the MPI that it uses.
pub struct Sandbox {
    /// The MPI.
    pub mpi: Mpi,
    root: TempDir,
}

impl Sandbox {
    /// Makes the directories.
    pub fn new(mpi: Mpi) -> Self {
        let root = TempDir::new().unwrap();
        for name in ["work", "bin", "home", "tmp"] {
            fs::create_dir(root.path().join(name)).unwrap();
        }
        Self { mpi, root }
    }

    /// A path in the jobs' working directory. Beside that lie `bin`, `home` and `tmp`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    /// Writes a file there.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// The sorted names in a directory there, hidden ones too.
    pub fn list(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.collect();
        names.sort();
        names
    }

    /// Builds a file of `tests/programs` with the MPI's compiler, and gives the result's path.
    pub fn compile(&self, source: &str, flags: &[&str]) -> String {
        let (name, language) = source.rsplit_once('.').unwrap();
        let compiler = match language {
            "c" => "mpicc",
            "cpp" => "mpicxx",
            _ => "mpif90",
        };
        let output = self.root.path().join("bin").join(name);
        let mut run = self.command(&self.mpi.compiler(compiler));
        run.arg(repository("tests/programs").join(source))
            .arg("-o")
            .arg(&output);
        if let Some(prefix) = &self.mpi.prefix {
            run.arg(format!("-Wl,-rpath,{}/lib", prefix.display()));
        }
        run.args(&[
            "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-lm",
        ]);
        run.args(flags).succeeds();
        output.into_os_string().into_string().unwrap()
    }

    /// Any command, with our commands on its `PATH` and none of the developer's settings.
    pub fn command(&self, program: &str) -> Run {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=10", TIME_LIMIT_SECONDS, program]);
        for (name, _) in std::env::vars().filter(|(name, _)| {
            name.starts_with("TAU_") || name == "PROFILEDIR" || name == "TRACEDIR"
        }) {
            command.env_remove(name);
        }
        let ours = built("instrument").parent().unwrap().display().to_string();
        command
            .current_dir(self.path(""))
            .env("PATH", format!("{ours}:{}", std::env::var("PATH").unwrap()))
            .env("HOME", self.root.path().join("home"))
            .env("TMPDIR", self.root.path().join("tmp"))
            .envs(self.mpi.environment());
        Run(command)
    }

    /// `mpiexec -n RANKS ARGUMENTS`.
    pub fn launch(&self, ranks: u32, arguments: &[&str]) -> Run {
        let mut run = self.command(&self.mpi.launcher());
        run.args(&["-n", &ranks.to_string()]).args(arguments);
        run
    }

    /// `mpiexec -n RANKS instrument run ARGUMENTS`.
    pub fn profile(&self, ranks: u32, arguments: &[&str]) -> Run {
        self.launch(ranks, &[&["instrument", "run"], arguments].concat())
    }

    /// Reads `tauprofile.xml` in the working directory.
    pub fn measured(&self) -> Measured {
        Measured::read(&self.path("tauprofile.xml"))
    }
}

/// A command that has yet to run.
pub struct Run(pub Command);

/// A command that has ended in time.
pub struct Finished {
    /// Its exit status, unless a signal ended it.
    pub status: Option<i32>,
    /// What it printed.
    pub stdout: String,
    /// What it complained of.
    pub stderr: String,
}

impl Run {
    /// Adds an argument.
    pub fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.0.arg(argument);
        self
    }

    /// Adds arguments.
    pub fn args(&mut self, arguments: &[&str]) -> &mut Self {
        self.0.args(arguments);
        self
    }

    /// Sets a variable.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.0.env(name, value);
        self
    }

    /// Runs it, whatever comes of it short of a hang.
    #[track_caller]
    pub fn finishes(&mut self) -> Finished {
        let output = self.0.output().unwrap();
        let finished = Finished {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        };
        assert_ne!(
            finished.status,
            Some(124),
            "{:?} hung:\n{}",
            self.0.get_args(),
            finished.stderr
        );
        finished
    }

    /// Runs it, and requires success.
    #[track_caller]
    pub fn succeeds(&mut self) -> Finished {
        let finished = self.finishes();
        let Finished { stdout, stderr, .. } = &finished;
        assert_eq!(
            finished.status,
            Some(0),
            "{:?} failed:\n{stdout}\n{stderr}",
            self.0.get_args()
        );
        finished
    }
}

impl Finished {
    /// What the runtime said, without its prefix.
    pub fn messages(&self) -> Vec<&str> {
        let lines = self.stderr.lines();
        lines
            .filter_map(|line| line.strip_prefix("rankprof: "))
            .collect()
    }

    /// The further words of each printed line that starts with this one.
    pub fn records(&self, first_word: &str) -> Vec<Vec<&str>> {
        let lines = self.stdout.lines();
        let rests = lines.filter_map(|line| line.strip_prefix(first_word)?.strip_prefix(' '));
        rests
            .map(|rest| rest.split_whitespace().collect())
            .collect()
    }

    /// The printed lines in an order that does not depend on the ranks' timing.
    pub fn sorted_lines(&self) -> Vec<&str> {
        let mut lines: Vec<&str> = self.stdout.lines().collect();
        lines.sort_unstable();
        lines
    }
}
