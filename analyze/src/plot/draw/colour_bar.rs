//! Values as colours, and the bar that explains them.

use super::axes::{TICK, TICK_PITCH};
use super::colours::{Colour, FAINT_INK, INK, SHADES, shade};
use super::figure::LEADING;
use super::{Align, Area, Figure, Scale, text};

/// In ems: the gap before the bar, and its width.
const GAP: f64 = 1.0;
const BAR: f64 = 1.0;

pub struct ColourBar {
    scale: Scale,
    ticks: Vec<(f64, String)>,
    label: Vec<String>,
}

impl ColourBar {
    /// Takes its room from the right. Draw it once the axes are there.
    pub fn new(figure: &mut Figure, scale: Scale) -> Self {
        let (em, height) = (figure.em, figure.free.height() - 4.0 * figure.em);
        let ticks = scale.ticks(height, |_| TICK_PITCH * em);
        let label = text::wrapped(&scale.label, em, height);
        figure.free.right -= figure.widest(ticks.iter().map(|(_, label)| label))
            + (BAR + 3.0 * TICK + LEADING * label.len() as f64) * em;
        Self {
            scale,
            ticks,
            label,
        }
    }

    pub fn colour(&self, value: f64) -> Colour {
        shade(self.scale.fraction(value))
    }

    /// To the right of an area, and as high.
    pub fn draw(&self, figure: &mut Figure, beside: Area) {
        let (em, tick) = (figure.em, TICK * figure.em);
        let [left, right] = [GAP, GAP + BAR].map(|ems| beside.right + ems * em);
        let y = |fraction: f64| beside.bottom - fraction * beside.height();
        for step in 0..SHADES {
            let [from, to] = [step, step + 1].map(|step| step as f64 / SHADES as f64);
            let area = Area::spanning([left, right], [y(from), y(to)]);
            figure.rectangle(area, shade(from.midpoint(to)));
        }
        for (value, label) in &self.ticks {
            let y = y(self.scale.fraction(*value));
            figure.line(&[(right, y), (right + tick, y)], 1.0, FAINT_INK);
            figure.text(label, (right + 2.0 * tick, y), Align::Start, INK);
        }
        let start = right + 3.0 * tick + figure.widest(self.ticks.iter().map(|(_, label)| label));
        for (text, row) in self.label.iter().zip(0..) {
            let x = start + (f64::from(row) + 0.5) * LEADING * em;
            figure.text(text, (x, y(0.5)), Align::Upright, INK);
        }
    }
}
