//! The bytes from each rank to each other.

use anyhow::Result;

use super::Drawn;
use super::draw::colours::FAINT_INK;
use super::draw::{Axes, ColourBar, Scale};
use super::one_run::{OneRun, edges, scale_of};
use crate::charts::Charts;
use crate::output::Unit;

/// A wider ratio of the largest cell to the smallest gets a log scale.
const WIDEST_LINEAR: f64 = 100.0;

pub(super) fn draw(run: &OneRun, charts: &Charts) -> Result<Drawn> {
    let Some(matrix) = charts.matrix.as_ref().filter(|it| !it.cells.is_empty()) else {
        return Ok(Err(match run.options.selection.under {
            Some(_) => "messages are counted for the whole run; leave out --under.",
            None => "the profile has no messages between ranks. TAU_COMM_MATRIX=1 records them.",
        }
        .to_owned()));
    };
    let axis = &matrix.axis;
    let total = Scale::spell(matrix.cells.values().map(|it| it.bytes).sum(), Unit::Bytes);
    let remark = format!("{total} in all; white: no messages");
    let mut figure = run.figure("Data sent between ranks", Some(remark));

    // The sum of a block would hide one heavy pair.
    let bytes = || matrix.cells.values().map(|cell| cell.heaviest.bytes);
    let least = bytes()
        .filter(|&bytes| bytes > 0.0)
        .fold(f64::INFINITY, f64::min);
    let most = bytes().fold(0.0, f64::max);
    let label = match axis.width {
        1 => "Data sent".to_owned(),
        width => format!("Heaviest pair of {width} × {width}"),
    };
    let scale = match most > WIDEST_LINEAR * least {
        true => Scale::logarithmic(&format!("{label} (log scale)"), Unit::Bytes, least, most),
        false => Scale::linear(&label, Unit::Bytes, 0.0, most),
    };
    let bar = ColourBar::new(&mut figure, scale);
    let [x, y] = ["Receiver", "Sender"].map(|label| scale_of(axis, label, None));
    let axes = Axes::square(&mut figure, x, y)?;
    bar.draw(&mut figure, axes.area);
    for (&(from, to), cell) in &matrix.cells {
        let area = axes.cell(edges(axis, to), edges(axis, from));
        figure.rectangle(area, bar.colour(cell.heaviest.bytes));
    }
    figure.outline(axes.area, FAINT_INK);
    Ok(Ok(figure))
}
