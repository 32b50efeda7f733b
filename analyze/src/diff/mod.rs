//! `analyze diff`: what changed between two runs, or two sets of runs.

mod noise;
mod report;

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Streams;
use crate::compare::change::{Change, Sides};
use crate::compare::{Grain, Listing, Metric, Sample, align, effects};
use crate::load::Selection;

/// The arguments of `analyze diff`.
#[derive(Debug, clap::Args)]
#[command(override_usage = "analyze diff [OPTIONS] <A> <B>\n       \
    analyze diff [OPTIONS] --baseline <INPUT>... --candidate <INPUT>...")]
pub struct Options {
    /// The run before and the run after: profiles, or directories that hold one
    #[arg(value_name = "A B", conflicts_with_all = ["baseline", "candidate"])]
    pair: Vec<PathBuf>,
    /// Repeats of A
    #[arg(short = 'a', long, value_name = "INPUT", num_args = 1.., requires = "candidate")]
    baseline: Vec<PathBuf>,
    /// Repeats of B
    #[arg(short = 'b', long, value_name = "INPUT", num_args = 1.., requires = "baseline")]
    candidate: Vec<PathBuf>,
    /// The metric to compare [default: wall-clock time]
    #[arg(long, value_name = "M")]
    metric: Option<String>,
    /// Compare flat timers, whoever called them
    #[arg(long)]
    flat: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    listing: Listing,
}

/// Two sets of runs, and what changed between them.
struct Diff<'a> {
    /// Those of A, then those of B.
    runs: Vec<&'a Sample>,
    sides: Sides,
    metric: Metric,
    grain: Grain,
    /// The whole run first, then its phases.
    phases: Vec<Change>,
    /// The largest first.
    changes: Vec<Change>,
    /// How noise was told from change, if it could be.
    test: Option<noise::Test>,
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    let (a, b) = match options.pair.len() {
        2 => options.pair.split_at(1),
        0 if !options.baseline.is_empty() => (&options.baseline[..], &options.candidate[..]),
        _ => bail!("give two profiles, or repeats as in --baseline a1 a2 --candidate b1 b2"),
    };
    let a = Sample::read_each(a, &options.selection)?;
    let b = Sample::read_each(b, &options.selection)?;
    let report = report::of(&Diff::new(&a, &b, options)?, options)?;
    options.listing.write(report, streams)
}

impl<'a> Diff<'a> {
    fn new(a: &'a [Sample], b: &'a [Sample], options: &Options) -> Result<Self> {
        let runs = Vec::from_iter(a.iter().chain(b));
        let sides = [0..a.len(), a.len()..runs.len()];
        let metric = Metric::common(&runs, options.metric.as_deref())?;
        let grain = match options.flat {
            true => Grain::Timers,
            false => Grain::finest(&runs),
        };
        let series = align(&runs, grain).into_iter();
        let mut changes = Vec::from_iter(series.map(|it| Change::of(&it, &metric, &sides, 1.0)));
        let mut phases = Change::of_phases(&runs, &metric, &sides, 1.0);
        let Some(whole) = phases.first().map(Change::size) else {
            bail!(
                "{} is unavailable in some run; --metric chooses another",
                metric.name
            );
        };
        effects::discount(&mut changes, &phases);
        changes.sort_by(Change::by_importance);
        let test = noise::test(&mut changes, whole, &sides);
        noise::test(&mut phases, 0.0, &sides);
        Ok(Self {
            runs,
            sides,
            metric,
            grain,
            phases,
            changes,
            test,
        })
    }
}
