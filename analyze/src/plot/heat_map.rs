//! The top timers by rank.

use anyhow::Result;

use super::Drawn;
use super::draw::colours::{FAINT_INK, PAPER};
use super::draw::{Align, Axes, ColourBar, Scale};
use super::one_run::{OneRun, edges, label_of, scale_of};
use crate::charts::Charts;
use crate::output::Unit;

/// In ems, the least width at which each row's maximum is written beside it.
const ROOM_FOR_MAXIMA: f64 = 45.0;

pub(super) fn draw(run: &OneRun, charts: &Charts) -> Result<Drawn> {
    let (axis, is_absolute) = (&charts.axis, run.options.absolute);
    if axis.length < 2 {
        return Ok(Err("there is only one rank, with one thread.".to_owned()));
    }
    let mut rows = charts.heat_map(&run.visible(run.quantity), run.quantity);
    let has_gaps = rows.iter().any(|row| row.cells.contains(&None));
    let remark = has_gaps.then(|| "white: no value".to_owned());
    let mut figure = run.figure(&format!("{} by {}", run.quantity_name(), axis.noun), remark);
    let x = scale_of(axis, label_of(axis), Some("largest"));
    let has_maxima = !is_absolute && figure.free.width() >= ROOM_FOR_MAXIMA * figure.em;
    if has_maxima {
        figure.free.top += 0.5 * figure.em;
    }
    rows.truncate(Axes::most_rows(&figure, &x));

    let most = rows.iter().map(|row| row.spread.max).fold(0.0, f64::max);
    let scale = match is_absolute {
        true => Scale::linear(&run.quantity_name(), run.unit(), 0.0, most),
        false => Scale::linear("Share of the row's maximum", Unit::Percent, 0.0, 100.0),
    };
    let bar = ColourBar::new(&mut figure, scale);
    let maxima = Vec::from_iter(
        rows.iter()
            .map(|row| Scale::spell(row.spread.max, run.unit())),
    );
    let for_maxima = if has_maxima {
        figure.widest(&maxima) + 0.6 * figure.em
    } else {
        0.0
    };
    figure.free.right -= for_maxima;
    let timers = &run.subject.loaded.definitions.timers;
    let names = Vec::from_iter(rows.iter().map(|row| &*timers[row.timer as usize].name));
    let axes = Axes::with_rows(&mut figure, x, &names)?;
    let mut beside = axes.area;
    beside.right += for_maxima;
    bar.draw(&mut figure, beside);

    for ((row, maximum), y) in rows.iter().zip(&maxima).rev().zip((1..).map(f64::from)) {
        let is_relative = !is_absolute && row.spread.max > 0.0;
        let factor = if is_relative {
            100.0 / row.spread.max
        } else {
            1.0
        };
        for (bin, value) in row.cells.iter().enumerate() {
            let colour = value.map_or(PAPER, |value| bar.colour(factor * value));
            let mut cell = axes.cell(edges(axis, bin), [y - 0.5, y + 0.5]);
            // On whole pixels, the gaps between rows look alike.
            (cell.top, cell.bottom) = (cell.top.round() + 1.0, cell.bottom.round());
            figure.rectangle(cell, colour);
        }
        if has_maxima {
            figure.text(maximum, (beside.right, axes.y(y)), Align::End, FAINT_INK);
        }
    }
    if has_maxima {
        figure.text(
            "max",
            (beside.right, beside.top - 0.5 * figure.em),
            Align::End,
            FAINT_INK,
        );
    }
    Ok(Ok(figure))
}
