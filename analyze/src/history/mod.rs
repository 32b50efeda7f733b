//! `analyze history`: the runs at which the times in a series shifted.

mod inlining;
mod plot;
mod report;
pub mod shifts;
mod tracks;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::tracks::Track;
use crate::Streams;
use crate::check::{Pattern, Percent};
use crate::compare::gauge::Gauge;
use crate::compare::{Sample, Varying, differences, saved};
use crate::load::Selection;
use crate::output::Format;
use crate::plot::draw::{ImageFormat, Style, save};

const MOST_INPUTS: usize = 2000;

/// The arguments of `analyze history`.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// The series, oldest first: profiles, directories that hold one, or files from `check --save`
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Order the inputs by the time at which they ran
    #[arg(long)]
    by_date: bool,
    /// Follow this timer or call path; * is a wildcard [default: the hot timers and the whole run]
    #[arg(long, value_name = "TIMER")]
    timer: Vec<String>,
    /// A metric, calls or bytes [default: wall-clock time]
    #[arg(long, value_name = "M")]
    metric: Option<String>,
    /// Follow timers with their callees
    #[arg(long)]
    inclusive: bool,
    /// The least shift that is reported
    #[arg(long, value_name = "PERCENT", default_value = "5%")]
    tolerance: Percent,
    /// How to write the shifts
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// Fit the table to this many columns [default: the terminal's; no limit in a pipe]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,
    /// Draw the series in this .svg or .png file
    #[arg(short = 'o', long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    style: Style,
}

/// One input. The runs of a baseline file count as one, by their median.
struct Entry {
    input: PathBuf,
    runs: Vec<Sample>,
}

impl Entry {
    fn started(&self) -> Option<u64> {
        self.runs[0].run.started
    }
}

struct History {
    entries: Vec<Entry>,
    gauge: Gauge,
    /// Those with the largest shifts first.
    tracks: Vec<Track>,
    warnings: Vec<String>,
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    let with_format = |path| {
        let format = ImageFormat::of(path).context("a plot's name must end in .svg or .png")?;
        anyhow::Ok((path, format))
    };
    let plot = options.plot.as_deref().map(with_format).transpose()?;
    let history = History::read(options)?;
    if let Some((path, format)) = plot {
        let inputs = Vec::from_iter(options.inputs.iter().map(Path::new));
        save(
            &plot::draw(&history, &options.style)?,
            format,
            path,
            &inputs,
        )?;
    }
    Ok(report::of(&history, options).write(options.format, options.width, streams)?)
}

impl History {
    fn read(options: &Options) -> Result<Self> {
        let (count, least) = (options.inputs.len(), 2 * shifts::LEAST_RUNS);
        ensure!(
            count <= MOST_INPUTS,
            "a series has at most {MOST_INPUTS} inputs"
        );
        ensure!(
            count >= least,
            "a series needs at least {least} inputs; `analyze diff` compares fewer"
        );
        let patterns = options.timer.iter().map(|text| text.parse());
        let patterns: Vec<Pattern> = patterns.collect::<Result<_>>()?;
        let read = |input: &PathBuf| {
            let (runs, input) = (saved::read_runs(input, &options.selection)?, input.clone());
            Ok(Entry { input, runs })
        };
        let mut entries = options
            .inputs
            .iter()
            .map(read)
            .collect::<Result<Vec<_>>>()?;
        if options.by_date {
            if let Some(entry) = entries.iter().find(|it| it.started().is_none()) {
                anyhow::bail!("{} does not say when it ran", entry.input.display());
            }
            entries.sort_by_key(Entry::started);
        }
        let runs = Vec::from_iter(entries.iter().flat_map(|it| &it.runs));
        Sample::ensure_distinct(&runs)?;
        let mut warnings = differences(&runs, Varying::Program);
        if !entries.iter().filter_map(Entry::started).is_sorted() {
            let advice = "They are taken as given; --by-date orders them.";
            warnings.push(format!(
                "The inputs are not in the order in which they ran. {advice}"
            ));
        }
        let gauge = Gauge::named(&runs, options.metric.as_deref(), options.inclusive)?;
        let tolerance = options.tolerance.0;
        let tracks = tracks::of(&entries, &gauge, &patterns, tolerance, &mut warnings)?;
        warnings.extend(report::latest_rise(&tracks, &gauge, tolerance));
        Ok(Self {
            entries,
            gauge,
            tracks,
            warnings,
        })
    }
}
