//! `analyze export`: a profile in a format that other tools read.

mod folded;
pub mod profiles;
mod reading;
mod rows;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use rankprof_profile::input::Input;
use rankprof_profile::whole_file::{Kind, WholeFile};

use self::rows::Rows;
pub use self::rows::detail_cells;
use crate::open::{Damage, open};
use crate::output::{DataFormat, warn};
use crate::{Streams, timeline};

/// The arguments of `analyze export`.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// A profile, or a directory that holds one
    input: PathBuf,
    #[command(flatten)]
    damage: Damage,
    /// What to write [default: json, xml or folded if OUT ends so, else csv]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The file to write, or the directory for text profiles [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Which rows to write as CSV or JSON [default: timers]
    #[arg(long, value_enum)]
    rows: Option<Rows>,
    #[command(flatten)]
    folded: folded::Options,
    #[command(flatten)]
    timeline: timeline::Options,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Format {
    /// With a heading line; an unavailable value is empty
    Csv,
    /// An array of objects; an unavailable value is null
    Json,
    /// TAU's merged XML, for ParaProf
    Xml,
    /// TAU's text profiles, for pprof and ParaProf
    Text,
    /// Folded stacks, for flamegraph.pl, inferno and speedscope
    Folded,
    /// The timeline of a run with TAU_TRACE=1, for Perfetto
    Perfetto,
}

/// What a valid combination of arguments asks for.
#[derive(Clone, Copy, PartialEq)]
enum Product {
    Rows(Rows, DataFormat),
    /// As a table, or else for Perfetto.
    Timeline(Option<DataFormat>),
    Xml,
    Text,
    Folded,
}

impl Options {
    fn format(&self) -> Result<Format> {
        let ending = self.output.as_deref().and_then(Path::extension);
        let ending = ending.unwrap_or_default().to_ascii_lowercase();
        Ok(match (ending.to_str(), self.format) {
            (Some("ppk" | "parquet"), _) => bail!("`analyze pack` writes .ppk and .parquet files"),
            (Some("gz"), _) => bail!("export does not compress; pipe its output into gzip"),
            (_, Some(format)) => format,
            (Some("json"), _) => Format::Json,
            (Some("xml"), _) => Format::Xml,
            (Some("folded"), _) => Format::Folded,
            _ => Format::Csv,
        })
    }

    fn product(&self) -> Result<Product> {
        let table = |format| match self.rows.unwrap_or(Rows::Timers) {
            Rows::Timeline => Product::Timeline(Some(format)),
            rows => Product::Rows(rows, format),
        };
        let product = match (self.format()?, self.rows) {
            (Format::Csv, _) => table(DataFormat::Csv),
            (Format::Json, _) => table(DataFormat::Json),
            (Format::Perfetto, None | Some(Rows::Timeline)) => Product::Timeline(None),
            (Format::Perfetto, _) => bail!("--format perfetto takes only --rows timeline"),
            (_, Some(_)) => bail!("--rows needs --format csv or json"),
            (Format::Xml, None) => Product::Xml,
            (Format::Text, None) => Product::Text,
            (Format::Folded, None) => Product::Folded,
        };
        ensure!(
            matches!(product, Product::Timeline(_)) || self.timeline == Default::default(),
            "--ranks, --from and --to need --rows timeline or --format perfetto"
        );
        ensure!(
            product == Product::Folded || self.folded == Default::default(),
            "--metric, --rank, --thread and --samples need --format folded"
        );
        Ok(product)
    }
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    let input = || open(&options.input, options.damage);
    let output = options.output.as_deref();
    let from_profile = |kind, streams, write: &dyn Fn(Input, Streams) -> Result<Vec<String>>| {
        let input = input()?;
        let path = input.path().to_owned();
        redirected(output, &path, kind, streams, |to| write(input, to))
    };
    let Streams {
        out,
        warnings,
        terminal_width,
    } = streams;
    let streams = Streams {
        out: &mut *out,
        warnings: &mut *warnings,
        terminal_width,
    };
    let caveats = match options.product()? {
        Product::Timeline(table) => {
            redirected(output, &options.input, timeline::KIND, streams, |to| {
                timeline::run(&options.input, table, &options.timeline, to)
            })?
        }
        Product::Rows(rows, format) => from_profile(rows::KIND, streams, &|input, to| {
            rows.export(input, format, to)
        })?,
        Product::Folded => from_profile(folded::KIND, streams, &|input, to| {
            folded::write(input, &options.folded, to.out)
        })?,
        Product::Xml => from_profile(profiles::XML, streams, &|input, to| {
            Ok(profiles::write_xml(input, output, to.out)?.warnings())
        })?,
        Product::Text => {
            let output = output.context("--format text writes a directory; name it with -o")?;
            profiles::write_text(input()?, output)?.warnings()
        }
    };
    // On a terminal, the warnings then come last.
    out.flush()?;
    Ok(warn(warnings, &caveats)?)
}

/// Lets `write` write to the file `output`, if there is one.
fn redirected<T>(
    output: Option<&Path>,
    input: &Path,
    kind: Kind,
    streams: Streams,
    write: impl FnOnce(Streams) -> Result<T>,
) -> Result<T> {
    let Some(output) = output else {
        return write(streams);
    };
    let mut file = WholeFile::create(output, &[input], kind)?;
    let result = write(Streams {
        // A device may be the terminal.
        terminal_width: streams.terminal_width.filter(|_| file.seekable().is_none()),
        out: &mut file,
        warnings: streams.warnings,
    })?;
    file.commit()?;
    Ok(result)
}
