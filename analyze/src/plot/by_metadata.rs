//! One timer's time and bandwidth across runs, which their metadata tell apart.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rankprof_profile::statistics::Quantity;
use statrs::statistics::{Data, Max, Median, Min};

use super::draw::colours::{COOL_TO_WARM, INK};
use super::draw::{Area, Axes, Figure, Key, Scale};
use super::one_run::timer_named;
use super::{Chart, Drawn, Options};
use crate::charts::Subject;
use crate::load::load;
use crate::output::{Unit, counted};
use crate::view::heading::gaps;
use crate::view::{bandwidth, metadata};

pub(super) const CHARTS: [Chart; 2] = [Chart::Time, Chart::Bandwidth];
/// The part of a row that its bars fill.
const FILL: f64 = 0.8;
/// In pixels. Thinner bars could not be told apart.
const THINNEST: f64 = 2.0;

/// The entries of the metadata that tell runs apart.
#[derive(Debug, clap::Args)]
pub(super) struct Keys {
    /// Draw --timer across runs, with a row for each value of this entry of their metadata
    #[arg(long, value_name = "KEY", requires = "timer")]
    #[arg(conflicts_with_all = ["metric", "top", "absolute", "weak", "cores"])]
    pub by: Option<String>,
    /// Give each row of --by a bar for each value of this entry
    #[arg(long, value_name = "KEY", requires = "by")]
    pub group: Option<String>,
}

impl Keys {
    /// The charts to draw, if they are this file's.
    pub fn charts(&self, asked: &[Chart]) -> Result<Option<Vec<Chart>>> {
        for chart in asked {
            match (CHARTS.contains(chart), &self.by) {
                (true, None) => bail!("the chart {} needs --by and --timer", chart.name()),
                (false, Some(_)) => bail!("the chart {} cannot be drawn with --by", chart.name()),
                _ => {}
            }
        }
        let charts = (CHARTS.into_iter()).filter(|chart| asked.is_empty() || asked.contains(chart));
        Ok(self.by.is_some().then(|| charts.collect()))
    }
}

struct Run {
    timer: String,
    row: String,
    group: String,
    /// The mean of a call, in microseconds.
    time: f64,
    bandwidth: Option<f64>,
    gaps: Vec<String>,
}

/// Each of the charts, and what the profiles lack.
pub(super) fn draw(charts: &[Chart], options: &Options) -> Result<(Vec<Drawn>, Vec<String>)> {
    let runs = options.inputs.iter().map(|input| Run::read(input, options));
    let runs: Vec<Run> = runs.collect::<Result<_>>()?;
    let draw = |chart: &Chart| {
        if *chart == Chart::Time {
            return bars(&runs, options, ("Mean time of a call", Unit::Time), |run| {
                run.time
            })
            .map(Ok);
        }
        if let Some((input, _)) =
            (options.inputs.iter().zip(&runs)).find(|(_, run)| run.bandwidth.is_none())
        {
            let input = input.display();
            return Ok(Err(format!(
                "in {input} the program has added no bytes to this timer."
            )));
        }
        let value = |run: &Run| run.bandwidth.unwrap_or_default();
        bars(
            &runs,
            options,
            ("Bandwidth of a rank", Unit::Bandwidth),
            value,
        )
        .map(Ok)
    };
    let drawn = charts.iter().map(draw).collect::<Result<_>>()?;
    Ok((drawn, runs.into_iter().flat_map(|run| run.gaps).collect()))
}

impl Run {
    fn read(input: &Path, options: &Options) -> Result<Self> {
        let mut entries = metadata::Entries::default();
        let loaded = load(input, &options.selection, &mut entries)?;
        let subject = Subject::new(input, &options.selection, &loaded, false);
        let (run, file) = (&loaded.statistics.run, input.display());
        let value_of = |key: &Option<String>| {
            match key {
            None => Ok(String::new()),
            Some(key) => entries.value(key).map(str::to_owned).with_context(|| {
                format!("{file}: the metadata have no {key:?}; `analyze view --show metadata` lists them")
            }),
        }
        };
        let asked = options.timer.as_deref().unwrap_or_default();
        let of = timer_named(&subject, asked).with_context(|| file.to_string())?;
        let total = |quantity| Some(of.over_threads(quantity)?.total);
        let time =
            || Some(total(Quantity::Inclusive(run.phases.clock?))? / total(Quantity::Calls)?);
        let time = time().filter(|time| time.is_finite());
        let bandwidth = bandwidth::of_timer(subject.timer(of), of).map(|(_, rate)| rate);
        Ok(Self {
            timer: subject.timer(of).name.clone(),
            row: value_of(&options.keys.by)?,
            group: value_of(&options.keys.group)?,
            time: time.with_context(|| format!("{file}: {asked:?} has no wall-clock time"))?,
            bandwidth: bandwidth.filter(|rate| rate.is_finite()),
            gaps: gaps(run)
                .iter()
                .map(|gap| format!("{file}: {gap}"))
                .collect(),
        })
    }
}

/// The different values: ascending if all are numbers, and else in the order of the runs.
fn distinct<'a>(values: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    let mut values = Vec::from_iter(values.filter(|&value| seen.insert(value)));
    let number = |value: &str| value.trim().parse::<f64>();
    if values.iter().all(|value| number(value).is_ok()) {
        let number = |value: &str| number(value).unwrap_or_default();
        values.sort_by(|a, b| number(a).total_cmp(&number(b)));
    }
    values
}

fn bars(
    runs: &[Run],
    options: &Options,
    (label, unit): (&str, Unit),
    value: impl Fn(&Run) -> f64,
) -> Result<Figure> {
    let rows = distinct(runs.iter().map(|run| run.row.as_str()));
    let groups = distinct(runs.iter().map(|run| run.group.as_str()));
    ensure!(
        groups.len() <= COOL_TO_WARM.len(),
        "--group has {} values, and there are colours for {}; try swapping it with --by",
        groups.len(),
        COOL_TO_WARM.len()
    );
    // For each row, the colour and the runs' values of each bar that it has.
    let bars_of = |row: &&str| {
        let bar = |(group, colour): (&&str, _)| {
            let repeats = runs
                .iter()
                .filter(|run| run.row == *row && run.group == *group);
            let values = Vec::from_iter(repeats.map(&value));
            (!values.is_empty()).then(|| (colour, Data::new(values)))
        };
        Vec::from_iter(groups.iter().zip(COOL_TO_WARM).filter_map(bar))
    };
    let bars = Vec::from_iter(rows.iter().map(bars_of));
    let has_repeats = bars.iter().flatten().any(|(_, values)| values.len() > 1);

    let keys = [&options.keys.by, &options.keys.group]
        .into_iter()
        .flatten();
    let keys = Vec::from_iter(keys.map(String::as_str)).join(" and ");
    let mut details = format!("{} by {keys}", counted(runs.len() as u64, "run"));
    if has_repeats {
        details += "; medians of repeats";
    }
    let title = Figure::name_for_title(&options.style, &runs[0].timer);
    let mut figure = Figure::new(&options.style, &title, &details);
    if runs.iter().any(|run| !run.gaps.is_empty()) {
        figure.note("Some of the profiles are partial");
    }
    let patches = (COOL_TO_WARM.map(Key::Patch).into_iter()).zip(groups.iter().copied());
    let mut legend = Vec::from_iter(patches.filter(|_| options.keys.group.is_some()));
    legend.extend(has_repeats.then_some((Key::Whisker, "min to max")));
    figure.legend(&legend);

    let x = Scale::up_to(label, unit, runs.iter().map(&value).fold(0.0, f64::max));
    let has_room = rows.len() <= Axes::most_rows(&figure, &x);
    let axes = Axes::with_rows(&mut figure, x, &rows)?;
    let most_bars = bars.iter().map(Vec::len).max().unwrap_or(1);
    let thickness = FILL * axes.area.height() / (rows.len() * most_bars) as f64;
    let thickness = thickness.min(2.0 * figure.em);
    ensure!(
        has_room && thickness >= THINNEST,
        "there is no room for {} rows of bars; give a larger --size",
        rows.len()
    );
    axes.rule_up(&mut figure);
    for (bars, row) in bars.iter().rev().zip((1..).map(f64::from)) {
        let mut top = axes.y(row) - thickness * bars.len() as f64 / 2.0;
        for (colour, values) in bars {
            let across = [axes.x(0.0), axes.x(values.median())];
            figure.rectangle(Area::spanning(across, [top, top + thickness]), *colour);
            if values.len() > 1 {
                let ends = [values.min(), values.max()];
                figure.whisker(ends.map(|x| (axes.x(x), top + thickness / 2.0)), INK);
            }
            top += thickness;
        }
    }
    Ok(figure)
}
