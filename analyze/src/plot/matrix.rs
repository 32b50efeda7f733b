//! The bytes from each rank to each other.

use anyhow::Result;

use super::Drawn;
use super::draw::colours::{FAINT_INK, VERMILION};
use super::draw::{Area, Axes, ColourBar, Scale};
use super::one_run::{OneRun, edges, scale_of};
use crate::charts::{Charts, Matrix};
use crate::matrix::Pair;
use crate::output::Unit;

/// A wider ratio of the largest cell to the smallest gets a log scale.
const WIDEST_LINEAR: f64 = 100.0;
/// A pair stands out with this many times the bytes of the heaviest in any other block.
const STANDS_OUT: f64 = 2.0;
/// In ems, from such a pair's block to its frame.
const MARGIN: f64 = 0.3;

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
    let mut remark = format!("{total} in all; white: no messages");
    let outlier = outlier(matrix).filter(|_| axis.width > 1);
    if let Some((_, pair)) = outlier {
        let bytes = Scale::spell(pair.bytes, Unit::Bytes);
        remark += &format!(
            "; framed: {bytes} from {} to {}",
            pair.sender, pair.receiver
        );
    }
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
    let axes = Axes::square(&mut figure, x, y.reversed())?;
    bar.draw(&mut figure, axes.area);
    for (&(from, to), cell) in &matrix.cells {
        let area = axes.cell(edges(axis, to), edges(axis, from));
        figure.rectangle(area, bar.colour(cell.heaviest.bytes));
    }
    figure.outline(axes.area, FAINT_INK);
    if let Some(((from, to), _)) = outlier {
        let (cell, gap) = (
            axes.cell(edges(axis, to), edges(axis, from)),
            MARGIN * figure.em,
        );
        let frame = Area::spanning(
            [cell.left - gap, cell.right + gap],
            [cell.top - gap, cell.bottom + gap],
        );
        figure.outline(frame, VERMILION);
    }
    Ok(Ok(figure))
}

/// The pair that stands out, and its block. One bright dot is easily missed on white.
fn outlier(matrix: &Matrix) -> Option<((usize, usize), Pair)> {
    let pairs = || matrix.cells.iter().map(|(&at, cell)| (at, cell.heaviest));
    let (at, most) = pairs().max_by(|a, b| a.1.bytes.total_cmp(&b.1.bytes))?;
    let mut others = pairs().filter(|other| other.0 != at);
    others
        .all(|(_, other)| most.bytes > STANDS_OUT * other.bytes)
        .then_some((at, most))
}
