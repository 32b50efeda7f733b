//! A picture as a list of shapes, from which either format is made.

use anyhow::{Result, ensure};

use super::colours::{Colour, FAINT_INK, INK};
use super::{Style, text};

pub type Position = (f64, f64);

/// In ems, from one line of text to the next.
pub(super) const LEADING: f64 = 1.35;
const TITLE_SIZE: f64 = 1.15;
/// In ems, the least that is left for the data.
const LEAST_SIDE: f64 = 3.0;

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub fn spanning(x: [f64; 2], y: [f64; 2]) -> Self {
        Self {
            left: x[0].min(x[1]),
            top: y[0].min(y[1]),
            right: x[0].max(x[1]),
            bottom: y[0].max(y[1]),
        }
    }

    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    pub fn height(&self) -> f64 {
        self.bottom - self.top
    }
}

/// Which part of a text is at its position. Its line is always centred there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    Start,
    Middle,
    End,
    /// The middle, reading upwards.
    Upright,
}

pub(super) struct Label {
    pub text: String,
    pub at: Position,
    pub align: Align,
    pub size: f64,
}

pub(super) enum Shape {
    Rectangle(Area),
    Polygon(Vec<Position>),
    /// With its thickness.
    Line(Vec<Position>, f64),
    Text(Label),
}

pub struct Figure {
    pub(super) style: Style,
    pub(super) shapes: Vec<(Shape, Colour)>,
    /// What nothing has taken yet.
    pub free: Area,
    /// The size of labels.
    pub em: f64,
}

impl Figure {
    /// `title` and the line of `details` under it give way to the user's own title.
    pub fn new(style: &Style, title: &str, details: &str) -> Self {
        let (em, (width, height)) = (style.font_size, style.size);
        let margin = 0.6 * em;
        let mut figure = Self {
            style: style.clone(),
            shapes: Vec::new(),
            free: Area::spanning([margin, width - margin], [margin, height - margin]),
            em,
        };
        figure.paragraph(
            style.title.as_deref().unwrap_or(title),
            TITLE_SIZE * em,
            INK,
        );
        if style.title.is_none() {
            figure.paragraph(details, em, FAINT_INK);
        }
        figure
    }

    /// Something that the reader must know, whatever the title.
    pub fn note(&mut self, text: &str) {
        self.paragraph(text, self.em, FAINT_INK);
    }

    fn paragraph(&mut self, text: &str, size: f64, colour: Colour) {
        for text in text::wrapped(text, size, self.free.width()) {
            let at = (self.free.left, self.free.top + LEADING * size / 2.0);
            self.sized_text(&text, at, Align::Start, size, colour);
            self.free.top += LEADING * size;
        }
    }

    /// A timer's name, short enough for one line of the title.
    pub fn name_for_title(style: &Style, name: &str) -> String {
        let size = TITLE_SIZE * style.font_size;
        text::fitted(name, size, style.size.0 - 2.0 * size)
    }

    /// Timers' names, each short enough for the room.
    pub fn fitted(&self, names: &[&str], room: f64) -> Vec<String> {
        text::all_fitted(names, self.em, room)
    }

    /// The width of the widest of these.
    pub fn widest(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
        let widths = texts
            .into_iter()
            .map(|it| text::width(it.as_ref(), self.em));
        widths.fold(0.0, f64::max)
    }

    pub fn ensure_room(&self) -> Result<()> {
        ensure!(
            self.free.width().min(self.free.height()) >= LEAST_SIDE * self.em,
            "the labels leave no room for the data; give a larger --size or a smaller --font-size"
        );
        Ok(())
    }

    pub fn text(&mut self, text: &str, at: Position, align: Align, colour: Colour) {
        self.sized_text(text, at, align, self.em, colour);
    }

    fn sized_text(&mut self, text: &str, at: Position, align: Align, size: f64, colour: Colour) {
        let text = text::clean(text);
        let label = Label {
            text,
            at,
            align,
            size,
        };
        self.shapes.push((Shape::Text(label), colour));
    }

    /// One that continues the last, to its right, only widens it.
    pub fn rectangle(&mut self, area: Area, colour: Colour) {
        if let Some((Shape::Rectangle(last), known)) = self.shapes.last_mut()
            && *known == colour
            && (last.right, last.top, last.bottom) == (area.left, area.top, area.bottom)
        {
            last.right = area.right;
        } else if area.width() > 0.0 && area.height() > 0.0 {
            self.shapes.push((Shape::Rectangle(area), colour));
        }
    }

    pub fn line(&mut self, points: &[Position], thickness: f64, colour: Colour) {
        (self.shapes).push((Shape::Line(points.to_vec(), thickness), colour));
    }

    pub fn dashed(&mut self, points: &[Position], thickness: f64, colour: Colour) {
        let period = 0.7 * self.em;
        for ends in points.windows(2) {
            let (from, to) = (ends[0], ends[1]);
            let dashes = ((to.0 - from.0).hypot(to.1 - from.1) / period).ceil();
            let along = |dash: f64| {
                let part = dash / dashes;
                (
                    from.0 + part * (to.0 - from.0),
                    from.1 + part * (to.1 - from.1),
                )
            };
            for dash in (0..dashes as u32).map(f64::from) {
                self.line(&[along(dash + 0.2), along(dash + 0.8)], thickness, colour);
            }
        }
    }

    /// A thin frame just outside an area, so that it hides none of its cells.
    pub fn outline(&mut self, area: Area, colour: Colour) {
        let (left, right) = (area.left - 0.5, area.right + 0.5);
        let (top, bottom) = (area.top - 0.5, area.bottom + 0.5);
        let corners = [(left, top), (right, top), (right, bottom), (left, bottom)];
        for side in 0..4 {
            self.line(&[corners[side], corners[(side + 1) % 4]], 1.0, colour);
        }
    }
}
