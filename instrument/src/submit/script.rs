//! The job script. Variables travel in it, where quotes protect any text: Slurm's `--export` and
//! PBS's `-v` split at commas, and would displace the user's own.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rankprof_settings::MAX_TEXT_BYTES;

use super::variables::Variables;
use super::{Job, Scheduler, launch, slurm};
use crate::process::quoted_bytes;
use crate::{run, runtime};

const SHELL: &[u8] = b"#!/bin/sh\n";
/// Those that understand the lines that we add.
const BOURNE_SHELLS: [&str; 6] = ["sh", "bash", "dash", "ksh", "mksh", "zsh"];

pub struct Script {
    /// The lines before the first command, which hold the directives.
    head: Vec<u8>,
    body: Vec<u8>,
}

impl Script {
    pub fn for_program(job: &Job) -> Result<Self> {
        let (mut script, mut variables) = (Self::new(SHELL.to_vec()), job.variables.clone());
        if job.scheduler != Scheduler::Slurm {
            // These start a job with the environment of a new login, and PBS in the home directory.
            variables.inherit("PATH");
            variables.inherit("LD_LIBRARY_PATH");
        }
        if matches!(job.scheduler, Scheduler::Pbs | Scheduler::Torque) {
            script.line(&[b"cd ", &quoted_bytes([&job.directory])?, b" || exit"]);
        }
        let launch = launch::line(job, &mut variables)?;
        script.export(job, &variables)?;
        script.line(&[&launch]);
        Ok(script)
    }

    /// Our lines go into a copy of a shell script, so that the scheduler treats it as it would the
    /// original. Any other script is run from its file, behind a copy of its directives.
    pub fn around_users(job: &Job) -> Result<Self> {
        let path = &job.program;
        let text = read(path).with_context(|| format!("cannot use the job script {path:?}"))?;
        let lines = || text.split_inclusive(|&byte| byte == b'\n');
        let first = lines().next().unwrap_or_default();
        let mut is_continued = false;
        let head = lines().take_while(|line| {
            let is_head = is_continued || matches!(line.trim_ascii(), [] | [b'#', ..]);
            // PBS lets a directive go on in the next line.
            is_continued = (is_continued || line.starts_with(b"#PBS")) && line.ends_with(b"\\\n");
            is_head
        });
        let (head, commands) = text.split_at(head.map(<[u8]>::len).sum());
        let interpreter = String::from_utf8_lossy(&first[2..]);
        let is_bourne = (interpreter.split_whitespace()).any(|word| {
            BOURNE_SHELLS
                .iter()
                .any(|shell| Path::new(word).ends_with(shell))
        });

        let mut script = Self::new(match is_bourne {
            true => head.to_vec(),
            false => [SHELL, &head[first.len()..]].concat(),
        });
        script.export(job, &job.variables)?;
        script.preload(&job.variables)?;
        if !job.arguments().is_empty() {
            // PBS takes no arguments for a script.
            script.line(&[b"set -- ", &quoted_bytes(job.arguments())?]);
        }
        if is_bourne {
            script.body.extend(commands);
        } else {
            let words = interpreter.split_whitespace().map(OsStr::new);
            let command = quoted_bytes(words.chain([path.as_os_str()]))?;
            script.line(&[b"exec ", &command, b" \"$@\""]);
        }
        Ok(script)
    }

    pub fn text(&self) -> Vec<u8> {
        [&self.head[..], &self.body].concat()
    }

    /// The words of the lines that start so.
    pub fn directives(&self, start: &str) -> Vec<String> {
        let head = String::from_utf8_lossy(&self.head).replace("\\\n", " ");
        let lines = head
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix(start));
        lines
            .flat_map(str::split_whitespace)
            .map(String::from)
            .collect()
    }

    fn new(head: Vec<u8>) -> Self {
        let body = Vec::new();
        Self { head, body }
    }

    fn line(&mut self, pieces: &[&[u8]]) {
        self.body.extend(pieces.concat());
        self.body.push(b'\n');
    }

    fn set(&mut self, name: &str, value: impl AsRef<OsStr>, then: &str) -> Result<()> {
        let value = quoted_bytes([value])?;
        self.line(&[b"export ", name.as_bytes(), b"=", &value, then.as_bytes()]);
        Ok(())
    }

    fn export(&mut self, job: &Job, variables: &Variables) -> Result<()> {
        if job.scheduler == Scheduler::Slurm {
            self.body.extend(slurm::PRELUDE.as_bytes());
        }
        (variables.0.iter()).try_for_each(|(name, value)| self.set(name, value, ""))
    }

    /// Loads the runtime into whatever the script starts, on any host.
    fn preload(&mut self, variables: &Variables) -> Result<()> {
        let mut names: Vec<&str> = variables.0.keys().map(String::as_str).collect();
        for (name, entry) in run::preload(&runtime::library()?)? {
            self.set(name, entry, &format!("\"${{{name}:+:${name}}}\""))?;
            names.push(name);
        }
        // Open MPI 4 and 5 take these lists besides a script's own `-x`, as they do not take
        // `mca_base_env_list`. The second has a default, which must stay.
        self.set("OMPI_MCA_mca_base_env_list_internal", names.join(";"), "")?;
        let patterns = format!("OMPI_*,OPAL_*,{}", names.join(","));
        self.set("PMIX_MCA_pmdl_ompi_include_envars", patterns, "")
    }
}

/// The bytes stay as they are, but for what a Windows editor adds.
fn read(path: &Path) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    (File::open(path)?.take(MAX_TEXT_BYTES + 1)).read_to_end(&mut text)?;
    let is_short = text.len() as u64 <= MAX_TEXT_BYTES;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    ensure!(
        !text.contains(&0),
        "it is not plain text; for a program, leave out --script"
    );
    ensure!(is_short, "it is larger than 1 MiB");
    ensure!(
        text.starts_with(b"#!"),
        "its first line must name its shell, as #!/bin/bash does"
    );
    // Within a line, a carriage return may be meant.
    let end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    let lines = (text.strip_suffix(&[end]).unwrap_or(text)).split(|&byte| byte == end);
    Ok(lines
        .flat_map(|line| [line.strip_suffix(b"\r").unwrap_or(line), b"\n"].concat())
        .collect())
}
