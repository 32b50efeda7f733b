//! `analyze pack`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::open::{Damage, open};
use crate::output::{Unit, counted, warn};
use crate::view::heading;
use crate::{Streams, printable};

/// The arguments of `analyze pack`.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// A profile, or a directory that holds one
    input: PathBuf,
    #[command(flatten)]
    damage: Damage,
    /// The file to write [default: the profile's name with .parquet, beside it]
    #[arg(short, long, value_name = "OUT.parquet")]
    output: Option<PathBuf>,
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    let input = open(&options.input, options.damage)?;
    let output = (options.output.clone()).unwrap_or_else(|| default_output(input.path()));
    let shown = output.display().to_string();
    ensure!(
        !has_extension(&output, "ppk"),
        "{shown}: ParaProf's packed profiles are not written yet; name a .parquet file"
    );
    let run = rankprof_pack::write(input, &output)?.run;
    warn(streams.warnings, &heading::gaps(&run))?;
    let content = match run.summary_only {
        true => format!("the summary of {}", counted(run.threads, "thread")),
        false => counted(run.ranks, "rank"),
    };
    let size = Unit::Bytes.format(fs::metadata(&output)?.len() as f64);
    let shown = printable(&shown);
    writeln!(streams.out, "Packed {content} into {shown} ({size}).")?;
    Ok(())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    (path.extension()).is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn default_output(input: &Path) -> PathBuf {
    let mut stem = input.to_owned();
    for extension in ["gz", "xml", "parquet"] {
        if has_extension(&stem, extension) {
            stem.set_extension("");
        }
    }
    stem.with_added_extension("parquet")
}
