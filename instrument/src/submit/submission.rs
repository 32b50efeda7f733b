//! A scheduler's command, which is either run or printed.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::{cache, process};

pub struct Submission {
    pub command: Command,
    pub script: Option<Vec<u8>>,
    /// Where the script is saved, if it does not go to the command's standard input.
    pub file: Option<PathBuf>,
}

impl Submission {
    pub fn new(command: &str) -> Self {
        Self {
            command: Command::new(command),
            script: None,
            file: None,
        }
    }

    /// Adds a flag if it has a value.
    pub fn flag(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            match name.ends_with('=') {
                true => self.command.arg(format!("{name}{value}")),
                false => self.command.arg(name).arg(value.to_string()),
            };
        }
    }

    /// Returns only if the scheduler's command cannot be started.
    pub fn execute(mut self) -> Result<ExitCode> {
        match (&self.script, &self.file) {
            (Some(script), Some(file)) => cache::write_whole(file, script, 0o700)?,
            (Some(script), None) => {
                let mut input = tempfile::tempfile().context("cannot make a file in TMPDIR")?;
                input.write_all(script).and_then(|()| input.rewind())?;
                self.command.stdin(input);
            }
            (None, _) => {}
        }
        Ok(process::replace_with(&mut self.command))
    }

    /// What does the same in a Bourne shell.
    pub fn for_shell(&self) -> Result<Vec<u8>> {
        let mut words: Vec<OsString> = vec![self.command.get_program().into()];
        words.extend(self.command.get_args().map(OsString::from));
        let command = process::quoted_bytes(words)?;
        let Some(script) = &self.script else {
            return Ok([&command[..], b"\n"].concat());
        };
        let mut end = "END_OF_JOB".to_owned();
        while String::from_utf8_lossy(script).contains(&end) {
            end.push('_');
        }
        let (opening, closing) = (format!(" <<'{end}'\n"), format!("{end}\n"));
        let input = [opening.as_bytes(), script, closing.as_bytes()].concat();
        let Some(file) = &self.file else {
            return Ok([command, input].concat());
        };
        let file = process::quoted_bytes([file])?;
        let steps: [&[u8]; 8] = [
            b"cat >",
            &file,
            &input,
            b"chmod 700 ",
            &file,
            b"\n",
            &command,
            b"\n",
        ];
        Ok(steps.concat())
    }
}
