//! `analyze plot`: the charts of one run, or of a scaling study, as SVG or PNG.

mod by_metadata;
pub mod draw;
mod heat_map;
mod histograms;
mod matrix;
mod one_run;
mod scaling;
mod stack;
mod timers;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use self::draw::{Figure, ImageFormat, Style, save};
use crate::Streams;
use crate::load::Selection;
use crate::output::{printable, warn};
use crate::scaling::Design;

/// The arguments of `analyze plot`.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// A profile, or a directory that holds one; for the charts of scaling, runs of several sizes
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// What to draw [default: every chart that has data]
    #[arg(long, value_enum, value_delimiter = ',')]
    chart: Vec<Chart>,
    /// A directory, or for one chart a file that ends in .svg or .png
    #[arg(short, long, value_name = "PATH", default_value = "plots")]
    output: PathBuf,
    /// The kind of file [default: as the output's name says, or svg]
    #[arg(long, value_enum)]
    format: Option<ImageFormat>,
    /// The metric to show [default: wall-clock time]
    #[arg(long, value_name = "M")]
    metric: Option<String>,
    /// The timer of the histograms, or of --by [default: the one with most time]
    #[arg(long, value_name = "TIMER")]
    timer: Option<String>,
    /// The most timers in a chart [default: 15; in the stack 7, and in the losses 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    top: Option<u16>,
    /// Show timers' inclusive values, except in the stack
    #[arg(long)]
    inclusive: bool,
    /// Give all rows of the heat map one scale, not each its own
    #[arg(long)]
    absolute: bool,
    #[command(flatten)]
    keys: by_metadata::Keys,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    design: Design,
    #[command(flatten)]
    style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Chart {
    /// Each rank's time, stacked by timer
    Stack,
    /// The top timers, with their minimum, median and maximum over ranks
    Timers,
    /// How many ranks spent how long in one timer
    Histogram,
    /// How many of one timer's calls took how long
    Calls,
    /// The top timers by rank
    Heatmap,
    /// The bytes from each rank to each other
    Matrix,
    /// Speed-up over runs of several sizes
    Scaling,
    /// Their efficiency and its factors
    Efficiency,
    /// The timers that stop scaling
    Losses,
    /// The mean time of one timer's calls, across runs; needs --by
    Time,
    /// Its bandwidth
    Bandwidth,
}

impl Chart {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn is_of_scaling(self) -> bool {
        matches!(self, Self::Scaling | Self::Efficiency | Self::Losses)
    }
}

/// A figure, or why there are no data for it.
type Drawn = Result<Figure, String>;

impl Options {
    fn top(&self, usual: usize) -> usize {
        self.top.map_or(usual, usize::from)
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        if let Some(charts) = self.keys.charts(&self.chart)? {
            return Ok(charts);
        }
        let has_several = self.inputs.len() > 1;
        let suits = |chart: &Chart| chart.is_of_scaling() == has_several;
        match self
            .chart
            .iter()
            .find(|chart| !suits(chart))
            .map(|it| it.name())
        {
            Some(name) if has_several => bail!("the chart {name} is of one run; give one INPUT"),
            Some(name) => bail!("the chart {name} needs runs of at least two sizes"),
            None => {}
        }
        let is_asked = |chart: &Chart| self.chart.is_empty() || self.chart.contains(chart);
        let all = Chart::value_variants().iter().copied();
        Ok(all
            .filter(|it| !by_metadata::CHARTS.contains(it))
            .filter(suits)
            .filter(is_asked)
            .collect())
    }

    /// The format, and whether the output is one file.
    fn destination(&self, charts: usize) -> Result<(ImageFormat, bool)> {
        let shown = self.output.display();
        let extension = self.output.extension().unwrap_or_default();
        let is_stream = fs::metadata(&self.output).is_ok_and(|it| !it.is_dir() && !it.is_file());
        let named = ImageFormat::of(&self.output).filter(|_| !self.output.is_dir());
        let is_file = named.is_some() || is_stream;
        let other_formats = ["pdf", "eps", "jpg", "jpeg", "gif", "tif", "tiff"];
        ensure!(
            !other_formats
                .iter()
                .any(|it| extension.eq_ignore_ascii_case(it)),
            "{shown}: plots are written as .svg or .png"
        );
        ensure!(
            !is_file || charts == 1,
            "{shown} can hold one chart; choose it with --chart, or give a directory"
        );
        ensure!(
            named
                .zip(self.format)
                .is_none_or(|(named, asked)| named == asked),
            "{shown}: the name and --format disagree"
        );
        Ok((named.or(self.format).unwrap_or(ImageFormat::Svg), is_file))
    }
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    let first = &options.inputs[0];
    if let Some(chart) = first.to_str().and_then(|it| Chart::from_str(it, true).ok()) {
        ensure!(
            first.exists(),
            "a chart is named as in --chart {}",
            chart.name()
        );
    }
    let charts = options.charts()?;
    let (format, is_file) = options.destination(charts.len())?;
    let (drawn, mut warnings) = match options.inputs.len() {
        _ if options.keys.by.is_some() => by_metadata::draw(&charts, options)?,
        1 => one_run::draw(&charts, options)?,
        _ => scaling::draw(&charts, options)?,
    };
    let mut figures = Vec::new();
    for (chart, drawn) in charts.into_iter().map(Chart::name).zip(drawn) {
        match drawn {
            Ok(figure) => figures.push((chart, figure)),
            Err(cause) if options.chart.is_empty() => warnings.push(format!("No {chart}: {cause}")),
            Err(cause) => bail!("no {chart}: {cause}"),
        }
    }
    warn(streams.warnings, &warnings)?;
    ensure!(!figures.is_empty(), "no chart has data");

    let (output, inputs) = (
        &options.output,
        Vec::from_iter(options.inputs.iter().map(Path::new)),
    );
    if is_file {
        return save(&figures[0].1, format, output, &inputs);
    }
    let failure = || format!("{}: cannot make this directory", output.display());
    fs::create_dir_all(output).with_context(failure)?;
    let mut written = String::new();
    for (chart, figure) in figures {
        let path = output.join(chart).with_extension(format.extension());
        save(&figure, format, &path, &inputs)?;
        written += &format!("{}\n", printable(&path.to_string_lossy()));
    }
    Ok(streams.out.write_all(written.as_bytes())?)
}
