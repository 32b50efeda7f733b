//! The command that is wrapped, and which compiler is behind it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::language::Language;
use super::request::Input;
use super::words;
use crate::cache::Memo;

/// Counts the wrappers above this one, as with a launcher and a compiler that are both ours.
const DEPTH: &str = "RANKPROF_WRAPPER_DEPTH";
const MAX_DEPTH: u32 = 3;

/// Short, because a site can change the compiler behind `mpicc` in ways that we cannot see.
const IDENTITY_LIFETIME: Duration = Duration::from_secs(60);
/// The starts of the variables that choose the compiler behind an MPI's or a site's wrapper.
const CHOOSING: &[&str] = &[
    "CRAY",
    "I_MPI_",
    "LOADEDMODULES",
    "MPI",
    "OMPI_",
    "PATH",
    "PE_ENV",
    "RANKPROF_",
    "SPACK_",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Gcc,
    Clang,
    Flang,
    Intel,
    Nvidia,
    IbmXl,
    CrayFortran,
    Unknown,
}

/// What each family says of itself. The first match wins, as many mention the one they imitate.
const SIGNATURES: &[(&str, Family)] = &[
    ("IBM XL", Family::IbmXl),
    ("Cray Fortran", Family::CrayFortran),
    ("flang", Family::Flang),
    ("clang version", Family::Clang),
    ("oneAPI DPC++", Family::Clang),
    ("Intel Corporation", Family::Intel),
    ("NVIDIA Compilers and Tools", Family::Nvidia),
    ("PGI Compilers and Tools", Family::Nvidia),
    ("Free Software Foundation", Family::Gcc),
];

pub struct Identity {
    pub family: Family,
    /// The first part of the target's triple, where the compiler tells it.
    pub architecture: Option<String>,
    pub major_version: Option<u32>,
    /// What an MPI's or a site's wrapper passes to gcc by itself.
    pub hidden_flags: Vec<OsString>,
}

/// A program, with the arguments that belong to its name.
pub struct Compiler {
    words: Vec<OsString>,
    depth: u32,
}

impl Compiler {
    /// The one that the arguments start with, as for a launcher; else the variable's or the MPI's.
    pub fn choose(language: Language, arguments: &mut Vec<OsString>) -> Result<Self> {
        let variable = language.variable();
        let depth = env::var(DEPTH)
            .ok()
            .and_then(|depth| depth.parse().ok())
            .unwrap_or(0);
        ensure!(
            depth < MAX_DEPTH,
            "the compiler that rankprof wraps calls rankprof again; name a real one in {variable}"
        );
        let leading = arguments.iter().take_while(|word| is_program(word)).count();
        let mut words: Vec<OsString> = arguments.drain(..leading).collect();
        if words.is_empty() {
            let named = env::var_os(variable).unwrap_or_default();
            words = if Path::new(&named).is_file() {
                vec![named]
            } else {
                words::split(named.as_encoded_bytes())
            };
        }
        if words.is_empty() {
            words.push(language.mpi_compiler().into());
        }
        Ok(Self { words, depth })
    }

    /// Whether another of our wrappers has already added its flags.
    pub fn is_nested(&self) -> bool {
        self.depth > 0
    }

    pub fn is_mpi_wrapper(&self) -> bool {
        let mut names = self
            .words
            .iter()
            .filter_map(|word| Path::new(word).file_name());
        names.any(|name| words::after(name, "mpi").is_some())
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .env(DEPTH, (self.depth + 1).to_string());
        command
    }

    pub fn identify(&self, language: Language) -> Result<Identity> {
        let name = &self.words[0];
        let file = which::which(name)
            .ok()
            .and_then(|path| path.metadata().ok());
        let file = file.with_context(|| {
            let variable = language.variable();
            format!("there is no compiler {name:?}; name one in {variable}, or put it on PATH")
        })?;
        let mut question = self.words.clone();
        question.push(format!("{} {}", file.ino(), file.mtime()).into());
        for (name, value) in env::vars_os() {
            if CHOOSING
                .iter()
                .any(|start| words::after(&name, start).is_some())
            {
                question.extend([name, value]);
            }
        }
        let memo = Memo::about(&question);
        if let Some(answer) = memo.recall(IDENTITY_LIFETIME) {
            return Ok(Identity::from(&answer));
        }
        let mut answer = self.ask(&["--version"]);
        match family_in(&answer) {
            Family::Gcc => answer += &self.ask(&["-###", "-c", "-x", "c", "/dev/null"]),
            Family::Unknown => answer += &self.ask(&["-qversion"]),
            _ => {}
        }
        // A failure may pass, and must not leave a minute's objects without hooks.
        if family_in(&answer) != Family::Unknown {
            memo.keep(&answer);
        }
        Ok(Identity::from(&answer))
    }

    fn ask(&self, flags: &[&str]) -> String {
        let mut command = self.command();
        let output = command
            .args(flags)
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .output();
        let text = output.map(|output| [output.stdout, output.stderr].concat());
        String::from_utf8_lossy(&text.unwrap_or_default()).into_owned()
    }
}

fn is_program(word: &OsStr) -> bool {
    // Libraries are executable too, and so is every file on some mounts.
    !matches!(word.as_encoded_bytes().first(), Some(b'-' | b'@'))
        && Input::named(word.as_ref()).is_none()
        && which::which(word).is_ok()
}

fn family_in(answer: &str) -> Family {
    // Further down come paths, which may hold any name.
    let head: String = answer.trim_start().lines().take(2).collect();
    let found = SIGNATURES.iter().find(|(words, _)| head.contains(words));
    found.map_or(Family::Unknown, |&(_, family)| family)
}

impl Identity {
    fn from(answer: &str) -> Self {
        let field = |start| answer.lines().find_map(|line| line.strip_prefix(start));
        let first = |start, end| Some(field(start)?.split_once(end)?.0);
        let hidden = field("COLLECT_GCC_OPTIONS=").unwrap_or_default();
        Self {
            family: family_in(answer),
            architecture: first("Target: ", '-').map(str::to_owned),
            major_version: first("gcc version ", '.').and_then(|major| major.parse().ok()),
            hidden_flags: words::split(hidden.as_bytes()),
        }
    }
}
