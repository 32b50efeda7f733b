//! Hands a figure's shapes to plotters' backends.

use ab_glyph::{Font, point};
use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::{
    Color, DrawingArea, DrawingBackend, FontTransform, IntoFont, PathElement, Polygon, Rectangle,
};
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::colours::{Colour, PAPER};
use super::figure::{Label, Position, Shape};
use super::text::{FAMILIES, FONT, typeset};
use super::{Align, Figure};

/// What plotters divides a font's size by to get the em.
const SIZE_PER_EM: f64 = 1.24;
/// In ems, from the middle of a line down to its baseline.
const TO_BASELINE: f64 = 0.35;
/// In ems, how far plotters lowers a centred text in an SVG: half the height of an x.
const LOWERED: f64 = 0.27;

type Canvas<Backend> = DrawingArea<Backend, Shift>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Medium {
    Vectors,
    Pixels,
}

/// `zoom` is the backend's units for each pixel of the figure.
pub(super) fn render<Backend>(
    figure: &Figure,
    canvas: &Canvas<Backend>,
    zoom: f64,
    medium: Medium,
) -> Result<()>
where
    Backend: DrawingBackend<ErrorType: 'static>,
{
    let place = |&(x, y): &Position| ((x * zoom).round() as i32, (y * zoom).round() as i32);
    let all = |points: &[Position]| Vec::from_iter(points.iter().map(place));
    // However thin, a rectangle must show.
    let rectangle = |from: Position, to: Position, colour: &Colour| {
        let (from, to) = (place(&from), place(&to));
        let to = (to.0.max(from.0 + 1), to.1.max(from.1 + 1));
        canvas.draw(&Rectangle::new([from, to], colour.filled()))
    };
    rectangle((0.0, 0.0), figure.style.size, &PAPER)?;
    for (shape, colour) in &figure.shapes {
        match shape {
            Shape::Rectangle(it) => rectangle((it.left, it.top), (it.right, it.bottom), colour)?,
            Shape::Polygon(points) => canvas.draw(&Polygon::new(all(points), colour.filled()))?,
            Shape::Line(points, thickness) => match points[..] {
                // Straight ones stay sharp, and equally thick.
                [(x0, y0), (x1, y1)] if x0 == x1 || y0 == y1 => {
                    let half = (thickness * zoom).round().max(1.0) / zoom / 2.0;
                    let (dx, dy) = if x0 == x1 { (half, 0.0) } else { (0.0, half) };
                    let from = (x0.min(x1) - dx, y0.min(y1) - dy);
                    rectangle(from, (x0.max(x1) + dx, y0.max(y1) + dy), colour)?;
                }
                _ => {
                    let stroke = colour.stroke_width((thickness * zoom).round().max(1.0) as u32);
                    // In a bitmap, plotters bulges a thick line where it bends.
                    for ends in points.windows(2) {
                        canvas.draw(&PathElement::new(all(ends), stroke))?;
                    }
                }
            },
            Shape::Text(label) if medium == Medium::Pixels => glyphs(label, colour, canvas, zoom)?,
            Shape::Text(label) => {
                let font = (FAMILIES, (label.size * zoom).round() * SIZE_PER_EM).into_font();
                let ((x, y), down) = (label.at, (TO_BASELINE - LOWERED) * label.size);
                let (at, anchor, turn) = match label.align {
                    Align::Start => ((x, y + down), HPos::Left, FontTransform::None),
                    Align::Middle => ((x, y + down), HPos::Center, FontTransform::None),
                    Align::End => ((x, y + down), HPos::Right, FontTransform::None),
                    Align::Upright => ((x + down, y), HPos::Center, FontTransform::Rotate270),
                };
                let style = font.transform(turn).color(colour);
                let style = style.pos(Pos::new(anchor, VPos::Center));
                canvas.draw_text(&label.text, &style, place(&at))?;
            }
        }
    }
    Ok(canvas.present()?)
}

/// plotters' own bitmap text drops each glyph's side bearing, which spaces letters unevenly.
fn glyphs<Backend>(label: &Label, ink: &Colour, canvas: &Canvas<Backend>, zoom: f64) -> Result<()>
where
    Backend: DrawingBackend<ErrorType: 'static>,
{
    let (glyphs, width) = typeset(&label.text, label.size * zoom);
    let start = match label.align {
        Align::Start => 0.0,
        Align::Middle | Align::Upright => -width / 2.0,
        Align::End => -width,
    };
    let baseline = (TO_BASELINE * label.size * zoom).round();
    let [x, y] = [label.at.0, label.at.1].map(|it| (it * zoom).round() as i32);
    let mut pixels = Vec::new();
    for mut glyph in glyphs {
        glyph.position += point(start as f32, baseline as f32);
        if let Some(outline) = FONT.outline_glyph(glyph) {
            let corner = outline.px_bounds().min;
            outline.draw(|along, down, cover| {
                let (along, down) = (
                    corner.x as i32 + along as i32,
                    corner.y as i32 + down as i32,
                );
                let at = match label.align {
                    Align::Upright => (x + down, y - along),
                    _ => (x + along, y + down),
                };
                pixels.extend((cover > 0.0).then_some((at, cover.min(1.0))));
            });
        }
    }
    for (at, cover) in pixels {
        canvas.draw_pixel(at, &ink.mix(cover.into()))?;
    }
    Ok(())
}
