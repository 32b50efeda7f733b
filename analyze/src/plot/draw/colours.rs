//! Colours that stay apart with any common kind of colour blindness.

pub use plotters::style::RGBColor as Colour;

pub const INK: Colour = Colour(0x1a, 0x1a, 0x1a);
pub const FAINT_INK: Colour = Colour(0x59, 0x59, 0x59);
pub const GRID: Colour = Colour(0xe3, 0xe3, 0xe3);
pub const PAPER: Colour = Colour(0xff, 0xff, 0xff);
pub const LIGHT_GREY: Colour = Colour(0xc4, 0xc4, 0xc4);

const BLUE: Colour = Colour(0x00, 0x72, 0xb2);
pub const SKY: Colour = Colour(0x56, 0xb4, 0xe9);
const GREEN: Colour = Colour(0x00, 0x9e, 0x73);
const PINK: Colour = Colour(0xcc, 0x79, 0xa7);
const YELLOW: Colour = Colour(0xf0, 0xe4, 0x42);
pub const ORANGE: Colour = Colour(0xe6, 0x9f, 0x00);
pub const VERMILION: Colour = Colour(0xd5, 0x5e, 0x00);

/// Okabe and Ito's palette, for areas.
pub const COOL_TO_WARM: [Colour; 7] = [BLUE, SKY, GREEN, PINK, YELLOW, ORANGE, VERMILION];
/// The same without yellow, which is too pale for a line.
pub const FOR_LINES: [Colour; 6] = [BLUE, VERMILION, GREEN, PINK, ORANGE, SKY];

/// So few that neighbouring cells often share one, which keeps an SVG small.
pub(super) const SHADES: usize = 64;

/// Viridis, from 0 to 1.
pub(super) fn shade(fraction: f64) -> Colour {
    let step = ((fraction * SHADES as f64) as usize).min(SHADES - 1);
    let (red, green, blue) = colorous::VIRIDIS.eval_rational(step, SHADES).into_tuple();
    Colour(red, green, blue)
}
