//! Packs, summarises and exports profiles. The `analyze` command is a thin layer over this.
//!
//! ```no_run
//! let csv = rankprof_analyze::run(["view", "tauprofile.xml", "--format", "csv"])?;
//! assert!(csv.starts_with("metric,event,quantity"));
//! # anyhow::Ok(())
//! ```

mod charts;
mod check;
pub mod compare;
mod diff;
mod export;
mod history;
mod load;
mod matrix;
mod open;
mod output;
mod pack;
mod plot;
mod scaling;
mod select;
mod subtree;
mod timeline;
mod toml_file;
mod verdict;
mod view;

use std::ffi::OsString;
use std::io::Write;

use anyhow::Result;
use clap::Parser;

pub use check::{NotPassed, end_job, looks};
pub use history::shifts;
pub use output::printable;

/// Packs, summarises and exports the profiles of rankprof and TAU.
#[derive(Debug, Parser)]
#[command(name = "analyze", version)]
pub enum Command {
    /// Store a profile as one Parquet file, which opens at once and in any data tool, or as a .ppk
    Pack(pack::Options),
    /// Show where the time went
    View(view::Options),
    /// Rank what changed between two runs, or two sets of runs
    Diff(diff::Options),
    /// Fail if a hot path has become slower: a gate for CI
    Check(check::Options),
    /// Find the runs at which the times in a series shifted
    History(history::Options),
    /// Show speed-up and efficiency over runs of several sizes, and what stops scaling
    Scaling(scaling::Options),
    /// Draw charts as SVG or PNG
    Plot(plot::Options),
    /// Write a profile as CSV, JSON, TAU's XML or text, or folded stacks, or a timeline for Perfetto
    Export(export::Options),
    /// Suggest a select file that leaves out the short, hot functions
    Select(select::Options),
}

/// Where a command's output goes.
pub struct Streams<'a> {
    /// The result.
    pub out: &'a mut dyn Write,
    /// What a reader of CSV or JSON should know, such as that ranks are missing.
    pub warnings: &'a mut dyn Write,
    /// The number of columns, if `out` is a terminal.
    pub terminal_width: Option<usize>,
}

impl Command {
    /// Does what the command line asks.
    pub fn run(&self, streams: Streams) -> Result<()> {
        match self {
            Self::Pack(options) => pack::run(options, streams),
            Self::View(options) => view::run(options, streams),
            Self::Diff(options) => diff::run(options, streams),
            Self::Check(options) => check::run(options, streams),
            Self::History(options) => history::run(options, streams),
            Self::Scaling(options) => scaling::run(options, streams),
            Self::Plot(options) => plot::run(options, streams),
            Self::Export(options) => export::run(options, streams),
            Self::Select(options) => select::run(options, streams),
        }
    }
}

/// Runs `analyze` with these arguments in this process, and gives its standard output.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<String> {
    let arguments = arguments.into_iter().map(Into::into);
    let command = Command::try_parse_from(["analyze".into()].into_iter().chain(arguments))?;
    let (mut out, mut warnings) = (Vec::new(), Vec::new());
    command.run(Streams {
        out: &mut out,
        warnings: &mut warnings,
        terminal_width: None,
    })?;
    // A test harness captures this macro, unlike `io::stderr`.
    eprint!("{}", String::from_utf8(warnings)?);
    Ok(String::from_utf8(out)?)
}
