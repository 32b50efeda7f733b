//! `analyze pack`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::export::profiles::write_ppk;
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
    /// The file to write: Parquet, or ParaProf's format if it ends in .ppk [default: the profile's name with .parquet, beside it]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    let input = open(&options.input, options.damage)?;
    let output = (options.output.clone()).unwrap_or_else(|| default_output(input.path()));
    let shown = output.display().to_string();
    // The writer says more about a file that exists.
    let is_misleading = ["xml", "gz", "csv", "json"]
        .iter()
        .any(|it| has_extension(&output, it));
    ensure!(
        !is_misleading || output.exists(),
        "{shown}: a pack's name ends in .parquet or .ppk; `analyze export` writes other formats"
    );
    let (run, warnings) = if has_extension(&output, "ppk") {
        let written = write_ppk(input, &output)?;
        let warnings = written.warnings();
        (written.run, warnings)
    } else {
        let run = rankprof_pack::write(input, &output)?.run;
        let warnings = heading::gaps(&run);
        (run, warnings)
    };
    warn(streams.warnings, &warnings)?;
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
    // Files of single threads have no one name.
    if input.is_dir() && rankprof_profile::input::parts::list(input).is_empty() {
        return input.join("tauprofile.parquet");
    }
    let mut stem = input.to_owned();
    for extension in ["gz", "xml", "ppk", "parquet"] {
        if has_extension(&stem, extension) {
            stem.set_extension("");
        }
    }
    stem.with_added_extension("parquet")
}
