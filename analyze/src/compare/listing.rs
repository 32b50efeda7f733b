//! The options with which any comparison is narrowed and written.

use anyhow::Result;

use crate::Streams;
use crate::output::{Format, Report};
use crate::view::arrange::Arrangement;

#[derive(Debug, clap::Args)]
pub struct Listing {
    /// How to write it
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
    /// Fit tables to this many columns [default: the terminal's; no limit in a pipe]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,
    #[command(flatten)]
    pub arrangement: Arrangement,
}

impl Listing {
    pub fn write(&self, report: Report, streams: Streams) -> Result<()> {
        Ok(report.write(self.format, self.width, streams)?)
    }
}
