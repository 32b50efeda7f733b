//! `instrument doctor`: finds what would keep a job from being profiled.

mod machine;
mod program;

use std::env;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::executable;
use crate::setting_flags::SettingFlags;

#[derive(clap::Args)]
pub struct Doctor {
    /// Check this program too
    binary: Option<OsString>,
    /// The launcher that you will use [default: mpiexec]
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<OsString>,
    #[command(flatten)]
    settings: SettingFlags,
}

impl Doctor {
    pub fn execute(self) -> Result<ExitCode> {
        let find = |name: &OsString| {
            executable::find(name)
                .with_context(|| format!("there is no file {name:?} here or on the PATH"))
        };
        let binary = self.binary.as_ref().map(find).transpose()?;
        let launcher = self.launcher.as_ref().map(find).transpose()?;
        let flags = (self.settings.0.into_iter()).map(|(name, value)| (name.into(), value));
        let directory = env::current_dir().context("cannot tell the working directory")?;
        let loaded =
            rankprof_settings::load(env::vars_os().chain(flags), &directory, binary.as_deref());

        let mut report = Report::default();
        machine::check(&mut report, &loaded, &directory);
        program::check(&mut report, binary.as_deref(), launcher);
        let Report {
            text,
            faults,
            warnings,
        } = report;
        let count = |number, noun| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let (summary, status) = (
            [count(faults, "fault"), count(warnings, "warning")],
            faults > 0,
        );
        writeln!(io::stdout(), "{text}\n{}", summary.join(", "))?;
        Ok(ExitCode::from(u8::from(status)))
    }
}

/// A line for each finding, and under it the cure.
#[derive(Default)]
struct Report {
    text: String,
    faults: usize,
    warnings: usize,
}

impl Report {
    fn ok(&mut self, topic: &str, finding: impl Display) {
        self.add("ok", topic, finding);
    }

    /// For what makes a profile poorer, or may go wrong.
    fn warn(&mut self, topic: &str, finding: impl Display, cure: impl Display) {
        self.warnings += 1;
        self.add("warning", topic, finding);
        self.add("", "", format!("-> {cure}"));
    }

    /// For what keeps the job from running, or from recording what was asked for.
    fn fault(&mut self, topic: &str, finding: impl Display, cure: impl Display) {
        self.faults += 1;
        self.add("FAULT", topic, finding);
        self.add("", "", format!("-> {cure}"));
    }

    fn add(&mut self, verdict: &str, topic: &str, finding: impl Display) {
        self.text += &format!("{verdict:8}{topic:11}{finding}\n");
    }
}
