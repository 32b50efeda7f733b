//! Gathers the data for the charts of one run, and holds what they have in common.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use rankprof_profile::kind::{TimerKind, is_wall_clock};
use rankprof_profile::statistics::{Quantity, TimerStatistics};

use super::draw::{Figure, Scale, colours};
use super::{Chart, Drawn, Options, heat_map, histograms, matrix, stack, timers};
use crate::charts::{Axis, Charts, Request, Subject};
use crate::load::load;
use crate::output::{Unit, counted};
use crate::subtree::{find_timer, unthrottled};
use crate::verdict::trust;
use crate::view::expression::position_of;
use crate::view::heading::gaps;

const USUAL_TIMERS: usize = 15;
/// Few enough that one column is still seen in print.
const MOST_BINS: usize = 128;
/// Up to so many ranks, each has a column.
const MOST_UNBINNED: u64 = 256;
/// The figure's pixels for each column, at least. Labels take up to two thirds of them.
const WIDTH_FOR_A_COLUMN: f64 = 2.8;
/// The part of the longest bar below which a bar is not seen.
const LEAST_VISIBLE: f64 = 0.002;
const BARS: RangeInclusive<u64> = 8..=40;

pub(super) struct OneRun<'a> {
    pub options: &'a Options,
    pub subject: Subject<'a>,
    pub metric: usize,
    pub quantity: Quantity,
    /// The flat timers that have the quantity, the largest on any rank first.
    pub ranked: Vec<&'a TimerStatistics>,
    /// The one that `--timer` names.
    pub chosen: Option<&'a TimerStatistics>,
}

/// Each of the charts, and what the profile lacks.
pub(super) fn draw(charts: &[Chart], options: &Options) -> Result<(Vec<Drawn>, Vec<String>)> {
    let (input, selection) = (&options.inputs[0], &options.selection);
    let loaded = load(input, selection, &mut ())?;
    let subject = Subject::new(input, selection, &loaded, false);
    let run = OneRun::new(options, subject).with_context(|| input.display().to_string())?;
    let gathered = run.gather(charts)?;
    let metric = &loaded.definitions.metrics[run.metric];
    let draw = |&chart: &Chart| match (chart, &gathered) {
        (Chart::Calls, _) => histograms::of_calls(&run),
        (Chart::Matrix, Some(gathered)) => matrix::draw(&run, gathered),
        _ if run.ranked.is_empty() => Ok(Err(format!(
            "{metric} is unavailable on every thread; --metric chooses another."
        ))),
        (Chart::Timers, _) => timers::draw(&run),
        (Chart::Stack, Some(gathered)) => stack::draw(&run, gathered),
        (Chart::Histogram, Some(gathered)) => histograms::over_ranks(&run, gathered),
        (Chart::Heatmap, Some(gathered)) => heat_map::draw(&run, gathered),
        _ => Ok(Err(
            "a TAU summary has no rank's values. TAU_SUMMARY=0 keeps them.".to_owned(),
        )),
    };
    let drawn = charts.iter().map(draw).collect::<Result<_>>()?;
    let mut warnings = gaps(&loaded.statistics.run);
    let mut doubts = trust::warnings(&loaded);
    doubts.retain(|doubt| !warnings.contains(doubt));
    warnings.extend(doubts);
    Ok((drawn, warnings))
}

/// The flat timer that `--timer` names.
pub(super) fn timer_named<'a>(subject: &Subject<'a>, asked: &str) -> Result<&'a TimerStatistics> {
    let all = subject.ranked(TimerKind::Flat, Quantity::Calls);
    let name_of = |of: &TimerStatistics| subject.timer(of).name.as_str();
    let names = BTreeSet::from_iter(all.iter().map(|of| unthrottled(name_of(of))));
    let name = find_timer(unthrottled(asked), names.iter().copied())?;
    let exact = all.iter().find(|of| name_of(of) == asked);
    let found = exact.or_else(|| {
        all.iter()
            .find(|of| Some(unthrottled(name_of(of))) == name.as_deref())
    });
    found.copied().with_context(|| {
        format!(
            "no timer is named {asked:?}; `analyze view --filter` finds one by a part of its name"
        )
    })
}

impl<'a> OneRun<'a> {
    fn new(options: &'a Options, subject: Subject<'a>) -> Result<Self> {
        let (definitions, statistics) = (&subject.loaded.definitions, &subject.loaded.statistics);
        ensure!(!statistics.timers.is_empty(), "the profile has no timers");
        let metric = match &options.metric {
            Some(asked) => position_of(&definitions.metrics, asked)?,
            None => statistics.run.phases.clock.unwrap_or(0),
        };
        let quantity = match options.inclusive {
            true => Quantity::Inclusive(metric),
            false => Quantity::Exclusive(metric),
        };
        let named = |asked: &String| timer_named(&subject, asked);
        Ok(Self {
            options,
            subject,
            metric,
            quantity,
            ranked: by_slowest_rank(subject, quantity),
            chosen: options.timer.as_ref().map(named).transpose()?,
        })
    }

    /// `None` if no chart needs the rows, or there are none.
    fn gather(&self, charts: &[Chart]) -> Result<Option<Charts>> {
        let wants = |chart| charts.contains(&chart);
        let run = &self.subject.loaded.statistics.run;
        let members = if run.ranks > 1 {
            run.ranks
        } else {
            run.threads
        };
        let columns = (self.options.style.width() / WIDTH_FOR_A_COLUMN) as usize;
        let mut request = Request {
            bins: if members > MOST_UNBINNED {
                MOST_BINS
            } else {
                MOST_UNBINNED as usize
            }
            .min(columns),
            quantities: vec![self.quantity],
            bars: (members / 2).clamp(*BARS.start(), *BARS.end()) as usize,
            stacks: Vec::from_iter(wants(Chart::Stack).then_some(self.metric)),
            layers: self
                .visible(Quantity::Exclusive(self.metric))
                .len()
                .min(colours::COOL_TO_WARM.len()),
            matrix_bins: wants(Chart::Matrix).then_some(MOST_BINS.min(columns)),
            ..Request::default()
        };
        if wants(Chart::Heatmap) {
            request.timers = self.visible(self.quantity);
        }
        let is_new = |it: &&TimerStatistics| request.timers.iter().all(|of| of.timer != it.timer);
        let of_histogram = self
            .of_histogram()
            .filter(|_| wants(Chart::Histogram))
            .filter(is_new);
        request.timers.extend(of_histogram);
        let needs_rows = charts
            .iter()
            .any(|it| !matches!(it, Chart::Timers | Chart::Calls));
        let is_possible = needs_rows && !run.summary_only;
        is_possible
            .then(|| self.subject.gather(&request, &mut ()))
            .transpose()
    }

    /// The top timers. Unless their number is given, the last one is large enough to be seen.
    pub fn visible(&self, quantity: Quantity) -> Vec<&'a TimerStatistics> {
        let mut timers = by_slowest_rank(self.subject, quantity);
        timers.truncate(self.options.top(USUAL_TIMERS));
        let max = |of: &&TimerStatistics| max_of(of, quantity);
        let least = LEAST_VISIBLE * timers.iter().map(max).fold(0.0, f64::max);
        let last = timers.iter().rposition(|of| max(of) >= least);
        if let (Some(last), None) = (last, self.options.top) {
            timers.truncate(last + 1);
        }
        timers
    }

    /// Unless one is chosen, the largest timer outside MPI, whose spread the MPI calls only mirror.
    pub fn of_histogram(&self) -> Option<&'a TimerStatistics> {
        let computes = self
            .ranked
            .iter()
            .find(|of| !self.subject.timer(of).is_mpi());
        self.chosen.or(computes.or(self.ranked.first()).copied())
    }

    pub fn name(&self, of: &TimerStatistics) -> &'a str {
        &self.subject.timer(of).name
    }

    pub fn unit(&self) -> Unit {
        self.subject.unit(self.quantity)
    }

    /// `rank`, or `thread` if there are no ranks to compare.
    pub fn noun(&self) -> &'static str {
        if self.subject.population.of_threads {
            "thread"
        } else {
            "rank"
        }
    }

    /// `time`, or another metric's own name.
    pub fn metric_name(&self) -> &'a str {
        let name = &self.subject.loaded.definitions.metrics[self.metric];
        if is_wall_clock(name) { "time" } else { name }
    }

    /// Such as `Exclusive time`.
    pub fn quantity_name(&self) -> String {
        let kind = if self.options.inclusive {
            "Inclusive"
        } else {
            "Exclusive"
        };
        format!("{kind} {}", self.metric_name())
    }

    /// With the run's description under the title.
    pub fn figure(&self, title: &str, remark: Option<String>) -> Figure {
        let (run, selection) = (&self.subject.loaded.statistics.run, &self.options.selection);
        let program =
            (run.command.as_ref()).and_then(|it| it.split_whitespace().next()?.rsplit('/').next());
        let details = [
            program.map(str::to_owned),
            selection
                .threads()
                .or((!run.summary_only).then(|| counted(run.ranks, "rank"))),
            run.is_threaded().then(|| counted(run.threads, "thread")),
            selection
                .under
                .as_ref()
                .map(|timer| format!("under {timer}")),
        ];
        let details = Vec::from_iter(details.into_iter().flatten()).join(", ");
        let details = remark.map_or(details.clone(), |remark| format!("{details}; {remark}"));
        let mut figure = Figure::new(&self.options.style, title, details.trim_start_matches("; "));
        if run.partial.is_some() {
            figure.note("Partial profile: the file is damaged");
        }
        let missing = run.missing_ranks.count();
        let incomplete: u64 = run.incomplete.iter().map(|note| note.ranks.count()).sum();
        for (ranks, state) in [(missing, "missing"), (incomplete, "incomplete")] {
            if ranks > 0 {
                figure.note(&format!(
                    "Partial profile: {} {state}",
                    counted(ranks, "rank")
                ));
            }
        }
        figure
    }
}

/// By its sum over ranks, a timer that holds up one rank of thousands would not be shown.
fn by_slowest_rank<'a>(subject: Subject<'a>, quantity: Quantity) -> Vec<&'a TimerStatistics> {
    let mut timers = subject.ranked(TimerKind::Flat, quantity);
    timers.sort_by(|a, b| max_of(b, quantity).total_cmp(&max_of(a, quantity)));
    timers
}

fn max_of(timer: &TimerStatistics, quantity: Quantity) -> f64 {
    timer.over_ranks(quantity).map_or(0.0, |spread| spread.max)
}

/// Where a bin begins and ends on the scale that [`scale_of`] gives.
pub(super) fn edges(axis: &Axis, bin: usize) -> [f64; 2] {
    [bin, bin + 1].map(|bin| (bin as u64 * axis.width).min(axis.length) as f64 - 0.5)
}

/// `shown` says which rank of a bin is drawn, such as `busiest`.
pub(super) fn scale_of(axis: &Axis, label: &str, shown: Option<&str>) -> Scale {
    let label = match shown.filter(|_| axis.width > 1) {
        Some(shown) => format!("{label} ({shown} of every {})", axis.width),
        None => label.to_owned(),
    };
    let scale = Scale::whole(&label, -0.5, axis.length as f64 - 0.5);
    match axis
        .threads
        .iter()
        .zip(0..)
        .all(|(&number, place)| number == place)
    {
        true => scale,
        false => {
            let tick = |(number, place): (&u32, u32)| (place.into(), number.to_string());
            scale.with_ticks(axis.threads.iter().zip(0..).map(tick).collect())
        }
    }
}

/// `Rank` or `Thread`.
pub(super) fn label_of(axis: &Axis) -> &'static str {
    if axis.is_of_threads() {
        "Thread"
    } else {
        "Rank"
    }
}
