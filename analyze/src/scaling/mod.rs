//! `analyze scaling`: speed-up and efficiency over runs of several sizes, and what limits them.

mod factors;
mod losses;
mod report;
mod study;

use std::path::PathBuf;

use anyhow::Result;

pub use self::losses::Loss;
pub use self::study::{Design, Size, Study};
use crate::Streams;
use crate::load::Selection;
use crate::output::Format;
use crate::view::arrange::Arrangement;

/// The arguments of `analyze scaling`.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// Profiles of at least two sizes, in any order. Those of one size are repeats.
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    design: Design,
    /// Only this table [default: both; in CSV and JSON, the sizes]
    #[arg(long, value_enum, value_name = "TABLE")]
    show: Option<Shown>,
    /// Name call paths in place of flat timers
    #[arg(long)]
    paths: bool,
    /// How to write it
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    arrangement: Arrangement,
    /// Fit tables to this many columns [default: the terminal's; no limit in a pipe]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Shown {
    /// Speed-up and efficiencies
    Sizes,
    /// The time that each timer loses
    Timers,
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    let study = Study::read(&options.runs, &options.design, &options.selection)?;
    let report = report::of(&study, options)?;
    Ok(report.write(options.format, options.width, streams)?)
}
