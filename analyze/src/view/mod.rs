//! `analyze view`: each view is a table, made from the statistics or from a pass over the rows.

pub mod arrange;
pub mod bandwidth;
mod communication;
mod derived;
mod events;
pub mod expression;
pub mod heading;
mod hotspots;
pub mod metadata;
mod one_timer;
mod page;
mod pairs;
mod sampling;
mod timers;
mod tree;
mod verdict;

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use clap::ValueEnum;
use clap::builder::ArgPredicate;
use rankprof_profile::kind::{TimerKind, is_time};
use rankprof_profile::statistics::{Quantity, Run, Spread, Statistics, TimerStatistics};
use rankprof_profile::{Definitions, Timer};

use self::arrange::Arrangement;
use crate::Streams;
use crate::charts::Population;
use crate::load::{Loaded, Selection, Visitor, load, load_as_recorded};
use crate::output::{Cell, Format, Report, Unit};
use crate::verdict::Verdict;

/// The arguments of `analyze view`.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// A profile, or a directory that holds one
    input: PathBuf,
    /// What to show
    #[arg(long, value_enum, value_name = "VIEW", default_value_t = View::Summary)]
    #[arg(default_value_if("derive", ArgPredicate::IsPresent, "derived"))]
    #[arg(default_value_if("timer", ArgPredicate::IsPresent, "ranks"))]
    show: View,
    /// Show this timer or call path on each rank
    #[arg(long, value_name = "TIMER")]
    timer: Option<String>,
    /// How to write it
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// Write all views as one page, which a browser opens offline
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["show", "format", "derive", "group", "filter", "sort", "reverse", "width"])]
    html: Option<PathBuf>,
    /// The metric to show [default: wall-clock time; all in the CSV and JSON of timers]
    #[arg(long, value_name = "M")]
    metric: Option<String>,
    /// Show a metric of your own, such as 'RATE={page-faults}/TIME'
    #[arg(long, value_name = "NAME=EXPR")]
    derive: Vec<expression::Derivation>,
    /// What to do with a thread or rank that never ran a timer
    #[arg(long, value_enum, default_value_t = Absent::Skip)]
    absent: Absent,
    /// Show the spread of timers' inclusive values, not of their exclusive ones
    #[arg(long)]
    inclusive: bool,
    /// Only timers of this group, such as MPI
    #[arg(long)]
    group: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    arrangement: Arrangement,
    /// Fit tables to this many columns [default: the terminal's; no limit in a pipe]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum View {
    /// The verdict, then the top timers; in CSV and JSON, every timer and call path
    Summary,
    /// Where the time went, what to fix, and how far to trust that
    Verdict,
    /// Time in MPI, outside it, in start-up and in shutdown
    Phases,
    /// The flat timers
    Timers,
    /// The timer that --timer names, on each rank
    Ranks,
    /// The call tree
    Tree,
    /// The call paths, as a list
    Paths,
    /// The functions in which samples fell
    Hotspots,
    /// The lines on which samples fell
    Samples,
    /// Instructions a cycle, miss rates, or what --derive asks for
    Derived,
    /// The times of single calls, and their bytes
    Calls,
    /// Bytes over time, for the timers to which the program has added bytes
    Bandwidth,
    /// Message sizes by operation
    Messages,
    /// Messages by function and size
    Sizes,
    /// Collective calls by communicator size, root and message size
    Collectives,
    /// MPI calls by the function and line that made them
    Callsites,
    /// The pairs of ranks that exchanged most bytes
    Matrix,
    /// All user events
    Events,
    /// What the run recorded about itself
    Metadata,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Absent {
    /// Leave it out of the timer's statistics
    Skip,
    /// Count it as 0, as ParaProf's mean does
    Zero,
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    if let Some(output) = &options.html {
        return page::write(options, output, streams);
    }
    let is_about_timers = !matches!(
        options.show,
        View::Messages
            | View::Sizes
            | View::Collectives
            | View::Callsites
            | View::Matrix
            | View::Events
            | View::Metadata
    );
    ensure!(
        is_about_timers || (options.selection.under.is_none() && options.group.is_none()),
        "--under and --group select timers, and this view shows none"
    );
    ensure!(
        options.derive.is_empty() || options.show == View::Derived,
        "--derive has a view of its own; leave out --show"
    );
    ensure!(
        options.timer.is_some() == (options.show == View::Ranks),
        "--show ranks needs --timer, which goes with no other view; --filter selects rows"
    );
    let mut tallies = derived::Tallies::new(options);
    let mut by_role = tree::ThreadsByRole::default();
    let mut pairs = pairs::Heaviest::new(options);
    let mut entries = metadata::Entries::default();
    let mut sampling = sampling::Setting::default();
    let visitor: &mut dyn Visitor = match options.show {
        View::Tree => &mut by_role,
        View::Derived => &mut tallies,
        View::Matrix => &mut pairs,
        View::Metadata => &mut entries,
        View::Hotspots | View::Samples => &mut sampling,
        _ => &mut (),
    };
    let is_list = matches!(options.show, View::Summary | View::Timers);
    let loaded = match options.format.for_data() {
        Some(_) if is_list => load_as_recorded(&options.input, &options.selection, visitor)?,
        _ => load(&options.input, &options.selection, visitor)?,
    };
    let context = Context::new(options, &loaded, sampling)?;

    let is_judged = options.show == View::Verdict || context.shows_verdict();
    let judged = is_judged.then(|| context.verdict());
    let tables = match options.show {
        View::Summary if context.is_for_data() => vec![timers::table(&context, None)?],
        View::Summary => {
            let top = timers::table(&context, Some(TimerKind::Flat))?;
            let hotspots = hotspots::for_summary(&context);
            hotspots.into_iter().chain([top]).collect()
        }
        View::Verdict if context.is_for_data() => judged.iter().map(verdict::for_data).collect(),
        View::Verdict => Vec::new(),
        View::Phases => vec![heading::phases(&context)],
        View::Timers => vec![timers::table(&context, Some(TimerKind::Flat))?],
        View::Ranks => one_timer::tables(&context)?,
        View::Tree => vec![tree::table(&context, by_role)?],
        View::Paths => vec![timers::table(&context, Some(TimerKind::CallPath))?],
        View::Hotspots => vec![hotspots::table(&context)?],
        View::Samples => vec![timers::table(&context, Some(TimerKind::Sample))?],
        View::Derived => vec![tallies.table(&context)?],
        View::Calls => vec![timers::single_calls(&context)?],
        View::Bandwidth => vec![bandwidth::table(&context)?],
        View::Messages => vec![events::messages(&context)?],
        View::Sizes => vec![communication::sizes(&context)?],
        View::Collectives => vec![communication::collectives(&context)?],
        View::Callsites => vec![communication::call_sites(&context)?],
        View::Matrix => vec![pairs.table()?],
        View::Events => vec![events::all(&context)?],
        View::Metadata => vec![entries.table(&context)?],
    };
    let report = Report {
        facts: heading::facts(&context),
        warnings: heading::warnings(&context),
        tables,
    };
    match judged.as_ref().filter(|_| context.shows_verdict()) {
        Some(judged) => Ok(verdict::write_within(report, judged, options, streams)?),
        None => Ok(report.write(options.format, options.width, streams)?),
    }
}

impl Options {
    /// How many rows to show. People get the top of a list, and scripts all of it.
    fn limit(&self) -> usize {
        let usual = match self.show {
            _ if self.format.for_data().is_some() => usize::MAX,
            _ if self.html.is_some() => page::TABLE_ROWS,
            View::Metadata => usize::MAX,
            View::Tree => 40,
            _ => 20,
        };
        self.arrangement.limit(usual)
    }
}

/// A profile's statistics as the options ask to see them.
struct Context<'a> {
    options: &'a Options,
    loaded: &'a Loaded,
    definitions: &'a Definitions,
    statistics: &'a Statistics,
    run: &'a Run,
    metric: usize,
    /// Only the views of samples look it up.
    sampling: sampling::Setting,
}

impl<'a> Context<'a> {
    fn new(options: &'a Options, loaded: &'a Loaded, sampling: sampling::Setting) -> Result<Self> {
        let (metrics, run) = (&loaded.definitions.metrics, &loaded.statistics.run);
        let metric = match &options.metric {
            None => run.phases.clock.unwrap_or(0),
            Some(asked) => expression::position_of(metrics, asked)
                .with_context(|| options.input.display().to_string())?,
        };
        Ok(Self {
            options,
            loaded,
            definitions: &loaded.definitions,
            statistics: &loaded.statistics,
            run,
            metric,
            sampling,
        })
    }

    fn is_for_data(&self) -> bool {
        self.options.format.for_data().is_some()
    }

    /// Whether people get the verdict, whose line on trust then replaces most warnings.
    fn shows_verdict(&self) -> bool {
        matches!(self.options.show, View::Summary | View::Verdict) && !self.is_for_data()
    }

    fn verdict(&self) -> Verdict {
        Verdict::of(self.loaded, &self.options.selection)
    }

    fn metric_name(&self) -> &'a str {
        &self.definitions.metrics[self.metric]
    }

    fn unit(&self) -> Unit {
        match is_time(self.metric_name()) {
            true => Unit::Time,
            false => Unit::Count,
        }
    }

    /// The timers of a kind, or of every kind, with what `statistics` say about each.
    fn timers<'s>(
        &self,
        statistics: &'s Statistics,
        kind: Option<TimerKind>,
    ) -> impl Iterator<Item = (&'a Timer, &'s TimerStatistics)> + use<'a, 's> {
        let timers = &self.definitions.timers;
        (statistics.timers.iter())
            .map(|of| (&timers[of.timer as usize], of))
            .filter(move |(timer, _)| kind.is_none_or(|kind| timer.kind() == kind))
    }

    /// Whether there are timers of this kind, and none has a value of the metric.
    fn lacks_metric(&self, kind: TimerKind) -> bool {
        let mut timers = self.timers(self.statistics, Some(kind)).peekable();
        let quantity = Quantity::Exclusive(self.metric);
        timers.peek().is_some() && timers.all(|(_, of)| of.over_threads(quantity).is_none())
    }

    fn is_in_group(&self, timer: &Timer) -> bool {
        (self.options.group.as_ref()).is_none_or(|group| {
            let mut groups = timer.groups.split('|');
            groups.any(|own| own.trim().eq_ignore_ascii_case(group))
        })
    }

    /// Whether people see the spread over threads, because there are no ranks to compare.
    fn compares_threads(&self) -> bool {
        self.members().of_threads
    }

    fn members(&self) -> Population {
        Population::new(self.run, self.options.absent == Absent::Zero)
    }

    fn counting_absent(&self, spread: Spread) -> Spread {
        match self.options.absent {
            Absent::Skip => spread,
            Absent::Zero => spread.with_absent_as_zero(),
        }
    }

    /// The spread that people see.
    fn spread(&self, timer: &TimerStatistics, quantity: Quantity) -> Option<Spread> {
        self.members().spread(timer, quantity)
    }

    fn mean(&self, timer: &TimerStatistics, quantity: Quantity) -> Cell<'static> {
        let unit = match quantity {
            Quantity::Calls | Quantity::Subroutines => Unit::Count,
            _ => self.unit(),
        };
        Cell::optional(self.spread(timer, quantity).map(|s| s.mean()), unit)
    }

    /// A timer's part of all ranks' whole run.
    fn share(&self, timer: &TimerStatistics, quantity: Quantity) -> Cell<'static> {
        let whole = self.run.phases.whole.get(self.metric).copied().flatten();
        percentage(timer.over_ranks(quantity), whole)
    }

    /// What a spread is over, for a column's name and a title.
    fn population(&self) -> &'static str {
        match self.compares_threads() {
            true => "threads",
            false => "ranks",
        }
    }

    /// The end of the title of a table with spreads.
    fn over_population(&self) -> String {
        let mut words = match (self.run.threads, self.options.absent) {
            (..=1, _) => return String::new(),
            (_, Absent::Skip) => format!(", over the {} that ran each", self.population()),
            (_, Absent::Zero) => format!(", over all {}", self.population()),
        };
        if self.run.is_threaded() && !self.compares_threads() {
            words.push_str("; a rank counts as its slowest thread");
        }
        words
    }

    /// The end of the title of a table with shares.
    fn share_of(&self) -> &'static str {
        match self.options.selection.under {
            Some(_) => "; share of all under the timer",
            None => "; share of the whole run",
        }
    }

    /// The rank with the largest value, where there is a choice.
    fn worst_rank(&self, spread: Option<Spread>) -> Cell<'static> {
        let worst = spread.and_then(|spread| spread.worst);
        let worst = worst.filter(|_| self.run.ranks > 1 || self.is_for_data());
        worst.map_or(Cell::Empty, |worst| Cell::id(worst.rank))
    }
}

fn percentage(part: Option<Spread>, whole: Option<Spread>) -> Cell<'static> {
    let share = part.zip(whole).map(|(p, w)| 100.0 * p.total / w.total);
    Cell::optional(share, Unit::Percent)
}

const SPREAD_COLUMNS: [&str; 5] = ["min", "max", "mean", "median", "stddev"];

fn spread_cells(spread: Option<Spread>, unit: Unit) -> [Cell<'static>; 5] {
    let values = spread.map(|s| {
        [
            Some(s.min),
            Some(s.max),
            Some(s.mean()),
            s.median,
            Some(s.stddev),
        ]
    });
    (values.unwrap_or_default()).map(|value| Cell::optional(value, unit))
}
