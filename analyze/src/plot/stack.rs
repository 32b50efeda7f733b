//! Each rank's time, stacked by timer.

use anyhow::Result;

use super::Drawn;
use super::draw::colours::{COOL_TO_WARM, Colour, FAINT_INK, LIGHT_GREY};
use super::draw::{Axes, Key, Scale};
use super::one_run::{OneRun, edges, label_of, scale_of};
use crate::charts::{Charts, Layer};

/// Up to so many columns stand apart as bars.
const MOST_BARS: usize = 32;

pub(super) fn draw(run: &OneRun, charts: &Charts) -> Result<Drawn> {
    let (axis, metric) = (&charts.axis, run.metric_name());
    let stack = charts.stack(run.metric).expect("the stack was asked for");
    let by_thread = run.subject.loaded.statistics.run.is_threaded() && !axis.is_of_threads();
    let remark = by_thread.then(|| "a rank is shown by its slowest thread".to_owned());
    let mut figure = run.figure(
        &format!("Exclusive {metric} by {} and timer", axis.noun),
        remark,
    );
    let colours = colours_of(&stack.layers);
    let keys =
        (stack.layers.iter().zip(&colours)).map(|(it, &colour)| (Key::Patch(colour), &*it.name));
    figure.legend(&Vec::from_iter(keys.rev()));

    let totals = stack
        .columns
        .iter()
        .flatten()
        .map(|column| column.values.iter().sum());
    let y = Scale::up_to(
        &format!("Exclusive {metric}"),
        run.unit(),
        totals.fold(0.0, f64::max),
    );
    let axes = Axes::new(
        &mut figure,
        scale_of(axis, label_of(axis), Some("busiest")),
        y,
    )?;
    axes.rule_across(&mut figure);
    let gap = if stack.columns.len() <= MOST_BARS {
        0.1
    } else {
        0.0
    };
    for (layer, &colour) in colours.iter().enumerate() {
        for (bin, column) in stack.columns.iter().enumerate() {
            let (Some(column), [from, to]) = (column, edges(axis, bin)) else {
                continue;
            };
            let heights = [layer, layer + 1].map(|below| column.values[..below].iter().sum());
            figure.rectangle(axes.cell([from + gap, to - gap], heights), colour);
        }
    }
    Ok(Ok(figure))
}

/// Computation takes its colours from the cool end and MPI from the warm end. The rest is grey.
fn colours_of(layers: &[Layer]) -> Vec<Colour> {
    let mut palette = COOL_TO_WARM.into_iter();
    let colour = |layer: &Layer| match (layer.timer, layer.is_mpi) {
        (Some(_), false) => palette.next().unwrap_or(LIGHT_GREY),
        (Some(_), true) => palette.next_back().unwrap_or(FAINT_INK),
        (None, false) => LIGHT_GREY,
        (None, true) => FAINT_INK,
    };
    layers.iter().map(colour).collect()
}
