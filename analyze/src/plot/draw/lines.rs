//! A chart of lines.

use anyhow::Result;

use super::colours::{Colour, FAINT_INK, FOR_LINES};
use super::legend::THICKNESS;
use super::{Axes, Figure, Key, Marker, Scale};

const MARKERS: [Marker; 6] = [
    Marker::Circle,
    Marker::Square,
    Marker::Triangle,
    Marker::Diamond,
    Marker::Wedge,
    Marker::Pentagon,
];

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The ends of a whisker.
    pub range: Option<[f64; 2]>,
}

pub struct Line {
    pub name: String,
    /// Those that are not finite are left out.
    pub points: Vec<Point>,
}

pub struct LineChart {
    pub x: Scale,
    pub y: Scale,
    pub lines: Vec<Line>,
    /// What the lines are measured against, such as the ideal. It is dashed.
    pub reference: Option<Line>,
}

/// Past the last colour, the markers shift, so that no two lines look alike.
pub fn look(line: usize) -> (Colour, Marker) {
    let marker = MARKERS[(line + line / FOR_LINES.len()) % MARKERS.len()];
    (FOR_LINES[line % FOR_LINES.len()], marker)
}

impl LineChart {
    pub fn draw(self, figure: &mut Figure) -> Result<()> {
        let mut keys = Vec::new();
        for (at, line) in self.lines.iter().enumerate() {
            let (colour, marker) = look(at);
            keys.push((Key::Line(colour, marker), line.name.as_str()));
        }
        keys.extend((self.reference.iter()).map(|it| (Key::Dashes(FAINT_INK), it.name.as_str())));
        figure.legend(&keys);
        let axes = Axes::new(figure, self.x, self.y)?;
        axes.rule_across(figure);
        let path = |line: &Line| {
            let points = line.points.iter().filter(|point| point.y.is_finite());
            Vec::from_iter(points.map(|point| axes.at(point.x, point.y)))
        };
        if let Some(reference) = &self.reference {
            figure.dashed(&path(reference), 1.25, FAINT_INK);
        }
        // The first line matters most, so it lies on top.
        for (at, line) in self.lines.iter().enumerate().rev() {
            let (colour, marker) = look(at);
            figure.line(&path(line), THICKNESS, colour);
            for point in &line.points {
                if let Some(range) = point.range {
                    figure.whisker(range.map(|y| axes.at(point.x, y)), colour);
                }
            }
            (path(line).into_iter()).for_each(|at| figure.marker(marker, at, colour));
        }
        Ok(())
    }
}
