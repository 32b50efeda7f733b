//! Markers, and the legend under a chart, where long names have most room.

use std::f64::consts::TAU;

use super::colours::{Colour, INK};
use super::figure::{LEADING, Position, Shape};
use super::{Align, Area, Figure};

/// In ems: a key's width, the gap after it, and the gap between columns.
const KEY: f64 = 1.6;
const GAP: f64 = 0.4;
const GUTTER: f64 = 1.3;
/// In ems, the room for a name below which a column is given up.
const ROOM_FOR_NAMES: f64 = 22.0;
pub(super) const THICKNESS: f64 = 1.75;

/// Tells lines apart without colour.
#[derive(Clone, Copy, Debug)]
pub enum Marker {
    Circle,
    Square,
    Triangle,
    Diamond,
    Wedge,
    Pentagon,
}

#[derive(Clone, Copy, Debug)]
pub enum Key {
    Patch(Colour),
    Line(Colour, Marker),
    Dashes(Colour),
    Whisker,
}

impl Figure {
    pub fn marker(&mut self, marker: Marker, (x, y): Position, colour: Colour) {
        // The number of corners, the turn to the first, and the radius that gives a like weight.
        let (corners, turn, radius) = match marker {
            Marker::Circle => (20, 0.0, 0.3),
            Marker::Square => (4, 0.125, 0.38),
            Marker::Triangle => (3, 0.75, 0.44),
            Marker::Diamond => (4, 0.0, 0.4),
            Marker::Wedge => (3, 0.25, 0.44),
            Marker::Pentagon => (5, 0.75, 0.36),
        };
        let corner = |corner: u32| {
            let (sin, cos) = (TAU * (turn + f64::from(corner) / f64::from(corners))).sin_cos();
            (x + radius * self.em * cos, y + radius * self.em * sin)
        };
        let polygon = Shape::Polygon((0..corners).map(corner).collect());
        self.shapes.push((polygon, colour));
    }

    /// A level or upright line with a cap at each end.
    pub fn whisker(&mut self, ends: [Position; 2], colour: Colour) {
        let cap = 0.25 * self.em;
        let (dx, dy) = if ends[0].1 == ends[1].1 {
            (0.0, cap)
        } else {
            (cap, 0.0)
        };
        self.line(&ends, 1.0, colour);
        for (x, y) in ends {
            self.line(&[(x - dx, y - dy), (x + dx, y + dy)], 1.0, colour);
        }
    }

    /// Draws what a key stands for, around a position.
    fn key(&mut self, key: Key, (x, y): Position) {
        let (half, rise) = (KEY * self.em / 2.0, 0.42 * self.em);
        let ends = [(x - half, y), (x + half, y)];
        match key {
            Key::Patch(colour) => {
                let area = Area::spanning([x - half, x + half], [y - rise, y + rise]);
                self.rectangle(area, colour);
            }
            Key::Line(colour, marker) => {
                self.line(&ends, THICKNESS, colour);
                self.marker(marker, (x, y), colour);
            }
            Key::Dashes(colour) => self.dashed(&ends, 1.25, colour),
            Key::Whisker => self.whisker(ends, INK),
        }
    }

    /// Takes its room from the bottom. It reads down each column.
    pub fn legend(&mut self, entries: &[(Key, &str)]) {
        if entries.is_empty() {
            return;
        }
        let (em, width) = (self.em, self.free.width());
        let names = Vec::from_iter(entries.iter().map(|&(_, name)| name));
        let column_widths = |names: &[String], rows: usize| {
            let column = |names| self.widest(names) + (KEY + GAP + GUTTER) * em;
            Vec::from_iter(names.chunks(rows).map(column))
        };
        let usual = self.fitted(&names, ROOM_FOR_NAMES * em);
        let fits = |names: &[String], rows| {
            column_widths(names, rows).iter().sum::<f64>() - GUTTER * em <= width
        };
        let rows = (1..names.len()).find(|&rows| fits(&usual, rows));
        let rows = rows.unwrap_or(names.len());
        let share = width / names.len().div_ceil(rows) as f64 - (KEY + GAP + GUTTER) * em;
        let names = match self.fitted(&names, share) {
            longer if share > ROOM_FOR_NAMES * em || !fits(&usual, rows) => longer,
            _ => usual,
        };
        let widths = column_widths(&names, rows);

        self.free.bottom -= rows as f64 * LEADING * em;
        let left = self.free.left + (width - widths.iter().sum::<f64>() + GUTTER * em) / 2.0;
        for (at, (name, (key, _))) in names.iter().zip(entries).enumerate() {
            let x = left + widths[..at / rows].iter().sum::<f64>();
            let y = self.free.bottom + ((at % rows) as f64 + 0.5) * LEADING * em;
            self.key(*key, (x + KEY * em / 2.0, y));
            self.text(name, (x + (KEY + GAP) * em, y), Align::Start, INK);
        }
        self.free.bottom -= GAP * em;
    }
}
