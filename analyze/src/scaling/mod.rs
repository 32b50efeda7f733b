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
use crate::compare::Listing;
use crate::load::Selection;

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
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    listing: Listing,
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
    options.listing.write(report, streams)
}
