//! Axes with their ticks, labels and grid.

use anyhow::Result;

use super::colours::{FAINT_INK, GRID, INK};
use super::figure::{LEADING, Position};
use super::{Align, Area, Figure, Scale, text};

/// In ems, the length of a tick and the gap after it.
pub(super) const TICK: f64 = 0.35;
/// In ems, the least distance between ticks above each other.
pub(super) const TICK_PITCH: f64 = 2.2;
/// The part of the width that the names of rows may take.
const FOR_NAMES: f64 = 0.48;

/// Places values in the area that is left for the data.
pub struct Axes {
    pub area: Area,
    x: Scale,
    y: Scale,
    /// The ticks of x and of y.
    ticks: [Vec<(f64, String)>; 2],
}

impl Axes {
    /// Takes all the room that is free.
    pub fn new(figure: &mut Figure, x: Scale, y: Scale) -> Result<Self> {
        Self::lay_out(figure, x, y, false)
    }

    /// The same, with as much width as height.
    pub fn square(figure: &mut Figure, x: Scale, y: Scale) -> Result<Self> {
        Self::lay_out(figure, x, y, true)
    }

    /// With a row for each name, from the top. Row `n` of `count` is centred on `y = count - n`.
    pub fn with_rows(figure: &mut Figure, x: Scale, names: &[&str]) -> Result<Self> {
        let names = figure.fitted(names, FOR_NAMES * figure.free.width());
        let rows = Scale::whole("", 0.5, names.len() as f64 + 0.5);
        let ticks = (1..).map(f64::from).zip(names.into_iter().rev());
        Self::new(figure, x, rows.with_ticks(ticks.collect()))
    }

    /// How many rows [`Self::with_rows`] has room for.
    pub fn most_rows(figure: &Figure, x: &Scale) -> usize {
        let label = text::wrapped(
            &x.label,
            figure.em,
            figure.free.width() * (0.95 - FOR_NAMES),
        );
        (figure.free.height() / figure.em / LEADING - label.len() as f64 - 2.2).max(1.0) as usize
    }

    fn lay_out(figure: &mut Figure, x: Scale, y: Scale, is_square: bool) -> Result<Self> {
        let (em, line, outer) = (figure.em, LEADING * figure.em, figure.free);
        let under_ticks = 2.0 * TICK * em + line;
        figure.free.top += 0.7 * em;
        figure.free.bottom -= under_ticks + line;
        figure.ensure_room()?;

        let y_label = text::wrapped(&y.label, em, outer.height());
        let pitch = if y_label.is_empty() { 0.0 } else { TICK_PITCH };
        let y_ticks = y.ticks(figure.free.height(), |_| pitch * em);
        let y_margin = figure.widest(y_ticks.iter().map(|(_, label)| label)) + 2.0 * TICK * em;
        figure.free.left += y_margin + y_label.len() as f64 * line + TICK * em;
        figure.free.right -= em;
        figure.ensure_room()?;
        let x_label = text::wrapped(&x.label, em, figure.free.width() + 2.0 * em);
        figure.free.bottom -= (x_label.len() as f64 - 1.0) * line;
        figure.ensure_room()?;

        let (mut area, mut shift) = (figure.free, 0.0);
        if is_square {
            let side = area.width().min(area.height());
            shift = (area.width() - side) / 2.0;
            area.left += shift;
            (area.right, area.bottom) = (area.left + side, area.top + side);
        }
        let x_ticks = x.ticks(area.width(), |label| text::width(label, em) + 1.2 * em);
        for (text, row) in x_label.iter().zip(0..) {
            let y = area.bottom + under_ticks + (f64::from(row) + 0.5) * line;
            let half = text::width(text, em) / 2.0;
            let x = area.left.midpoint(area.right).max(outer.left + half);
            figure.text(text, (x, y), Align::Middle, INK);
        }
        for (text, row) in y_label.iter().zip(0..) {
            let x = outer.left + shift + (f64::from(row) + 0.5) * line;
            let y = area
                .top
                .midpoint(area.bottom)
                .max(outer.top + text::width(text, em) / 2.0);
            figure.text(text, (x, y), Align::Upright, INK);
        }
        let axes = Self {
            area,
            x,
            y,
            ticks: [x_ticks, y_ticks],
        };
        axes.draw_ticks(figure);
        Ok(axes)
    }

    fn draw_ticks(&self, figure: &mut Figure) {
        let (
            Area {
                left,
                top,
                right,
                bottom,
            },
            tick,
        ) = (self.area, TICK * figure.em);
        for (value, label) in &self.ticks[0] {
            let x = self.x(*value);
            figure.line(&[(x, bottom), (x, bottom + tick)], 1.0, FAINT_INK);
            let last = figure.style.size.0 - text::width(label, figure.em) / 2.0 - 1.0;
            let y = bottom + tick + LEADING * figure.em / 2.0;
            figure.text(label, (x.min(last), y), Align::Middle, INK);
        }
        for (value, label) in &self.ticks[1] {
            let y = self.y(*value);
            figure.line(&[(left - tick, y), (left, y)], 1.0, FAINT_INK);
            figure.text(label, (left - 2.0 * tick, y), Align::End, INK);
        }
        let (left, bottom) = (left - 0.5, bottom + 0.5);
        figure.line(&[(left, top), (left, bottom)], 1.0, FAINT_INK);
        figure.line(&[(left, bottom), (right, bottom)], 1.0, FAINT_INK);
    }

    /// A faint line across from each tick of y.
    pub fn rule_across(&self, figure: &mut Figure) {
        let lines = self.ticks[1].iter().map(|(value, _)| self.y(*value));
        for y in lines.filter(|y| self.area.bottom - y > 1.0) {
            figure.line(&[(self.area.left, y), (self.area.right, y)], 1.0, GRID);
        }
    }

    /// A faint line up from each tick of x.
    pub fn rule_up(&self, figure: &mut Figure) {
        let lines = self.ticks[0].iter().map(|(value, _)| self.x(*value));
        for x in lines.filter(|x| x - self.area.left > 1.0) {
            figure.line(&[(x, self.area.top), (x, self.area.bottom)], 1.0, GRID);
        }
    }

    pub fn x(&self, value: f64) -> f64 {
        self.area.left + self.x.fraction(value) * self.area.width()
    }

    pub fn y(&self, value: f64) -> f64 {
        self.area.bottom - self.y.fraction(value) * self.area.height()
    }

    pub fn at(&self, x: f64, y: f64) -> Position {
        (self.x(x), self.y(y))
    }

    pub fn cell(&self, x: [f64; 2], y: [f64; 2]) -> Area {
        Area::spanning(x.map(|x| self.x(x)), y.map(|y| self.y(y)))
    }
}
