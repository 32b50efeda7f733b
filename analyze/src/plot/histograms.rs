//! How one timer is spread over ranks, and over its single calls.

use anyhow::Result;
use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{Quantity, TimerStatistics};

use super::Drawn;
use super::draw::colours::{INK, SKY, VERMILION};
use super::draw::{Axes, Figure, Key, Scale};
use super::one_run::{OneRun, label_of};
use crate::charts::{Bar, Charts, call_times};
use crate::output::{Unit, counted};

const BARS: usize = 48;
/// A bar so many times lower than the highest would not be seen on a linear scale.
const WIDEST_LINEAR: u64 = 100;
/// Unless one is chosen, the timer must have so many calls on some rank to make a shape.
const ENOUGH_CALLS: f64 = 10.0;

pub(super) fn over_ranks(run: &OneRun, charts: &Charts) -> Result<Drawn> {
    let of = run.of_histogram().expect("some timer has the quantity");
    let Some(mut chart) = charts.timer(of.timer, run.quantity) else {
        let (timer, metric) = (run.name(of), run.metric_name());
        return Ok(Err(format!(
            "{metric} is unavailable for {timer}; --metric chooses another."
        )));
    };
    let (spread, unit, noun) = (chart.spread, run.unit(), run.noun());
    if spread.count < 2 {
        return Ok(Err(format!(
            "only one {noun} ran {}; --timer chooses another.",
            run.name(of)
        )));
    }
    let worst = spread
        .worst
        .filter(|_| !run.subject.population.of_threads && spread.max > spread.min);
    let worst = worst.map(|it| {
        format!(
            "most on rank {}: {}",
            it.rank,
            Scale::spell(spread.max, unit)
        )
    });
    let mut figure = run.figure(
        &Figure::name_for_title(&run.options.style, run.name(of)),
        worst,
    );
    if let [only] = &mut chart.histogram[..] {
        let half = if only.to == 0.0 {
            0.5
        } else {
            0.005 * only.to.abs()
        };
        (only.from, only.to) = (only.from - half, only.to + half);
    }
    let bars = &chart.histogram;
    let (from, to) = (bars[0].from, bars[bars.len() - 1].to);
    let margin = (to - from) * if bars.len() == 1 { 8.0 } else { 0.03 };
    let least = if spread.min < 0.0 {
        from - margin
    } else {
        (from - margin).max(0.0)
    };
    let x = Scale::linear(&run.quantity_name(), unit, least, to + margin);
    let marks = Vec::from_iter(spread.median.map(|median| ("median", median)));
    let counts = format!("{}s", label_of(&charts.axis));
    draw(&mut figure, bars, x, &counts, &marks, unit)?;
    Ok(Ok(figure))
}

pub(super) fn of_calls(run: &OneRun) -> Result<Drawn> {
    let clock = run.subject.loaded.statistics.run.phases.clock.unwrap_or(0);
    let ranked = run
        .subject
        .ranked(TimerKind::Flat, Quantity::Exclusive(clock));
    let is_frequent = |of: &&&TimerStatistics| {
        of.over_ranks(Quantity::Calls)
            .is_some_and(|calls| calls.max >= ENOUGH_CALLS)
    };
    let usual = ranked.iter().find(is_frequent).or(ranked.first()).copied();
    let with_detail = run
        .chosen
        .or(usual)
        .and_then(|of| Some((of, of.detail.as_ref()?)));
    let Some((of, detail)) = with_detail.filter(|(_, it)| it.histogram.count() > 0) else {
        let cause = "the profile has no times of single calls. `instrument run` records them; TAU does not.";
        return Ok(Err(cause.to_owned()));
    };
    let bars = call_times(detail, BARS);
    let (calls, longest) = (
        detail.histogram.count(),
        Scale::spell(detail.max, Unit::Time),
    );
    let remark = format!("{}, the longest {longest}", counted(calls, "call"));
    let title = Figure::name_for_title(&run.options.style, run.name(of));
    let mut figure = run.figure(&title, Some(remark));
    let (from, to) = (bars[0].from / 1.2, bars[bars.len() - 1].to * 1.2);
    let x = Scale::logarithmic("Inclusive time of one call", Unit::Time, from, to);
    let marks = [
        ("median", detail.median()),
        ("99th percentile", detail.quantile(0.99)),
    ];
    draw(&mut figure, &bars, x, "Calls", &marks, Unit::Time)?;
    Ok(Ok(figure))
}

fn draw(
    figure: &mut Figure,
    bars: &[Bar],
    x: Scale,
    counts: &str,
    marks: &[(&str, f64)],
    unit: Unit,
) -> Result<()> {
    let marks = Vec::from_iter(
        marks
            .iter()
            .zip([INK, VERMILION])
            .map(|(&(name, at), colour)| {
                (format!("{name}: {}", Scale::spell(at, unit)), at, colour)
            }),
    );
    figure.legend(&Vec::from_iter(
        marks
            .iter()
            .map(|(name, _, colour)| (Key::Dashes(*colour), &**name)),
    ));
    let filled = || bars.iter().filter(|bar| bar.count > 0);
    let heights = || filled().map(|bar| bar.count);
    let (least, most) = (heights().min().unwrap_or(1), heights().max().unwrap_or(1));
    let y = match most / least > WIDEST_LINEAR {
        true => Scale::logarithmic(
            &format!("{counts} (log scale)"),
            Unit::Count,
            0.6,
            1.3 * most as f64,
        ),
        false if most < 1000 => Scale::whole(counts, 0.0, 1.05 * most as f64),
        false => Scale::up_to(counts, Unit::Count, most as f64),
    };
    let axes = Axes::new(figure, x, y)?;
    axes.rule_across(figure);
    for bar in filled() {
        let mut area = axes.cell([bar.from, bar.to], [0.0, bar.count as f64]);
        let gap = (0.06 * area.width()).min(1.0);
        (area.left, area.right) = (area.left + gap, area.right - gap);
        figure.rectangle(area, SKY);
    }
    for (_, at, colour) in marks {
        let x = axes.x(at);
        figure.dashed(&[(x, axes.area.bottom), (x, axes.area.top)], 1.25, colour);
    }
    Ok(())
}
