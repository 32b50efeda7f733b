//! `instrument counters`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use rankprof_counters::{Formula, Metric, Plan, known_names};

#[derive(clap::Args)]
pub struct Counters {
    /// Try only these, and fail if one cannot be counted
    #[arg(value_name = "METRIC")]
    names: Vec<String>,
}

impl Counters {
    pub fn execute(self) -> Result<ExitCode> {
        let is_listing = self.names.is_empty();
        let names = if is_listing {
            known_names()
        } else {
            self.names
        };
        let plan = Plan::new(&names);
        let mut out = io::stdout().lock();
        let mut causes = Vec::new();
        for Metric { name, formula } in &plan.layout.metrics {
            match formula {
                Formula::Unavailable(cause) => causes.push((cause, name)),
                _ if names.contains(name) => writeln!(out, "{name}")?,
                _ => {}
            }
        }
        if !is_listing {
            plan.problems()
                .iter()
                .for_each(|text| eprintln!("instrument: {text}"));
            return Ok(ExitCode::from(u8::from(!causes.is_empty())));
        }
        causes.sort_by_key(|&(cause, _)| cause);
        for alike in causes.chunk_by(|a, b| a.0 == b.0) {
            let ((cause, first), all) = (alike[0], alike.len());
            eprintln!("instrument: left out {all}, such as {first}: {cause}");
        }
        Ok(ExitCode::SUCCESS)
    }
}
