//! How much slower one command is than another, such as an application with and without a profiler.

use std::process::Command;

use anyhow::Result;

use crate::report::{self, Median};
use crate::workshop;

#[derive(clap::Args)]
pub struct Slowdown {
    /// The shell command to compare with
    plain: String,
    /// Shell commands that do the same under a profiler
    #[arg(required = true)]
    profiled: Vec<String>,
    /// How often to run each command
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u16).range(6..))]
    pairs: u16,
}

impl Slowdown {
    pub fn run(&self) -> Result<()> {
        report::heading(
            "Median of interleaved pairs, and its 95% interval",
            &["", "plain, s", "slower by, %"],
        );
        let time = |command: &String| {
            workshop::run(Command::new("sh").arg("-c").arg(command))
                .map(|timed| timed.milliseconds / 1e3)
        };
        for profiled in &self.profiled {
            let (mut plain_times, mut slowdowns) = (Vec::new(), Vec::new());
            for pair in 0..self.pairs {
                // Taking turns at going first cancels a drift of the machine's speed.
                let (plain, with) = match pair % 2 {
                    0 => (time(&self.plain)?, time(profiled)?),
                    _ => time(profiled).and_then(|with| Ok((time(&self.plain)?, with)))?,
                };
                plain_times.push(plain);
                slowdowns.push((with / plain - 1.0) * 100.0);
            }
            let plain = format!("{:.1}", Median::of(plain_times).value);
            report::row(
                &format!("`{profiled}`"),
                [plain, Median::of(slowdowns).with_interval()],
            );
        }
        Ok(())
    }
}
