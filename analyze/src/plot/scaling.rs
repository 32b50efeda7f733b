//! The charts of a scaling study.

use anyhow::{Result, ensure};

use super::draw::{Figure, Line, LineChart, Point, Scale};
use super::{Chart, Drawn, Options};
use crate::output::Unit;
use crate::scaling::{Loss, Size, Study};

const USUAL_TIMERS: usize = 5;
/// A timer that loses less of the time than this gets no line.
const LEAST_SHARE: f64 = 0.005;

/// Each of the charts, and what makes the runs hard to compare.
pub(super) fn draw(charts: &[Chart], options: &Options) -> Result<(Vec<Drawn>, Vec<String>)> {
    ensure!(
        options.metric.is_none(),
        "scaling is of wall-clock time; leave out --metric"
    );
    let study = Study::read(&options.inputs, &options.design, &options.selection)?;
    let mut details = format!("against {}", study.name(&study.sizes[0]));
    if study.runs.len() > study.sizes.len() {
        details += "; medians of repeats";
    }
    let draw = |chart: &Chart| {
        let (title, chart) = match chart {
            Chart::Scaling => ("speed-up", speed_up(&study)),
            Chart::Efficiency => ("efficiency", efficiency(&study)),
            _ => (
                "timers that lose time",
                losses(&study, options.top(USUAL_TIMERS))?,
            ),
        };
        if chart.lines.is_empty() {
            return Ok(Err("no timer loses time.".to_owned()));
        }
        let title = format!("{} scaling: {title}", study.kind());
        let mut figure = Figure::new(&options.style, &title, &details);
        if study.runs.iter().any(|it| {
            it.job_ranks() > it.run.ranks
                || it.run.partial.is_some()
                || !it.run.incomplete.is_empty()
        }) {
            figure.note("Some of the profiles are partial");
        }
        chart.draw(&mut figure)?;
        Ok(Ok(figure))
    };
    Ok((
        charts.iter().map(draw).collect::<Result<_>>()?,
        study.warnings(),
    ))
}

/// A log scale with a tick at each size.
fn sizes(study: &Study) -> Scale {
    let (from, to) = (study.sizes[0].cores as f64, study.largest().cores as f64);
    let margin = (to / from).max(2.0).powf(0.04);
    let label = if study.noun() == "rank" {
        "Ranks"
    } else {
        "Cores"
    };
    let ticks = study
        .sizes
        .iter()
        .map(|size| (size.cores as f64, size.cores.to_string()));
    Scale::logarithmic(label, Unit::Count, from / margin, to * margin).with_ticks(ticks.collect())
}

fn line(study: &Study, name: &str, values: impl IntoIterator<Item = f64>) -> Line {
    let point = |(size, y): (&Size, f64)| Point {
        x: size.cores as f64,
        y,
        range: None,
    };
    let points = study.sizes.iter().zip(values).map(point).collect();
    Line {
        name: name.to_owned(),
        points,
    }
}

/// A line with whiskers from the slowest repeat to the fastest.
fn measured(study: &Study, name: &str, value: impl Fn(&Size, f64) -> f64) -> Line {
    let has_repeats = study.runs.len() > study.sizes.len();
    let name = format!("{name}{}", if has_repeats { " (min to max)" } else { "" });
    let mut line = line(
        study,
        &name,
        study.sizes.iter().map(|size| value(size, size.time)),
    );
    for (point, size) in line.points.iter_mut().zip(&study.sizes) {
        point.range = size.range.map(|times| times.map(|time| value(size, time)));
    }
    line
}

/// The smallest and the largest value that is drawn.
fn extent<'a>(lines: impl IntoIterator<Item = &'a Line>) -> [f64; 2] {
    let points = lines.into_iter().flat_map(|line| &line.points);
    let values = points.flat_map(|point| point.range.into_iter().flatten().chain([point.y]));
    values.fold([f64::NAN; 2], |[least, most], y| {
        [least.min(y), most.max(y)]
    })
}

fn speed_up(study: &Study) -> LineChart {
    let measured = measured(study, "measured", |size, time| study.speed_up(size, time));
    let ideal = line(
        study,
        "ideal",
        study.sizes.iter().map(|size| study.ideal_speed_up(size)),
    );
    let [least, most] = extent([&measured, &ideal]);
    let margin = (most / least).max(2.0).powf(0.04);
    let (from, to) = (least / margin, most * margin);
    let label = if study.is_weak {
        "Scaled speed-up"
    } else {
        "Speed-up"
    };
    let powers = (from.log2().ceil() as i32..=to.log2().floor() as i32).map(|it| 2_f64.powi(it));
    let mut y = Scale::logarithmic(label, Unit::Count, from, to);
    if to / from > 3.0 {
        y = y.with_ticks(
            powers
                .map(|at| (at, Scale::spell(at, Unit::Count)))
                .collect(),
        );
    }
    LineChart {
        x: sizes(study),
        y,
        lines: vec![measured],
        reference: Some(ideal),
    }
}

fn efficiency(study: &Study) -> LineChart {
    let factor =
        |name, of: fn(&Size) -> f64| line(study, name, study.sizes.iter().map(|it| 100.0 * of(it)));
    let mut lines = vec![
        measured(study, "efficiency", |size, time| {
            100.0 * study.efficiency(size, time)
        }),
        factor("load balance", |size| size.factors.load_balance),
        factor("communication", |size| size.factors.communication),
        factor("computation", |size| size.factors.computation),
    ];
    lines.retain(|line| line.points.iter().any(|point| point.y.is_finite()));
    let y = Scale::up_to("Efficiency", Unit::Percent, extent(&lines)[1].max(100.0));
    LineChart {
        x: sizes(study),
        y,
        lines,
        reference: None,
    }
}

fn losses(study: &Study, most: usize) -> Result<LineChart> {
    let matters = |loss: &Loss| loss.own() >= LEAST_SHARE * study.largest().time;
    let losses = study.losses(false)?;
    let losses = losses
        .iter()
        .filter(|it| it.last().is_some_and(matters))
        .take(most);
    let lines = Vec::from_iter(losses.map(|it| line(study, &it[0].name, it.iter().map(Loss::own))));
    let [least, most] = extent(&lines);
    let margin = 0.04 * (most - least);
    let y = Scale::linear(
        "Time beyond the ideal",
        Unit::Time,
        least - margin,
        most + margin,
    );
    Ok(LineChart {
        x: sizes(study),
        y,
        lines,
        reference: None,
    })
}
