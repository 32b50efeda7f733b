//! The embedded font, and text made to fit.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};

use crate::output::{printable, shorten, unlocated};

/// What an SVG asks for. The others are at most as wide as the font that is measured.
pub(super) const FAMILIES: &str = "DejaVu Sans,Arial,sans-serif";
/// In ems, the width of the narrowest common letters.
const NARROW: f64 = 0.3;

pub(super) static FONT: LazyLock<FontRef<'static>> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is sound")
});

/// The glyphs along a baseline from 0, and their width. `size` is the em.
pub(super) fn typeset(text: &str, size: f64) -> (Vec<Glyph>, f64) {
    let height = FONT.height_unscaled() / FONT.units_per_em().unwrap_or(1.0);
    let font = FONT.as_scaled(size as f32 * height);
    let (mut glyphs, mut x) = (Vec::<Glyph>::new(), 0.0);
    for character in text.chars() {
        let mut glyph = font.scaled_glyph(character);
        x += (glyphs.last()).map_or(0.0, |last| font.kern(last.id, glyph.id));
        glyph.position = point(x, 0.0);
        // A viewer takes a missing character, mostly a square one, from another font.
        x += match glyph.id.0 {
            0 => size as f32,
            _ => font.h_advance(glyph.id),
        };
        glyphs.push(glyph);
    }
    (glyphs, x.into())
}

pub(super) fn width(text: &str, size: f64) -> f64 {
    typeset(text, size).1
}

/// Without the characters that XML forbids, and with single spaces, as a viewer shows it.
pub(super) fn clean(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// A timer's name, as complete as the room allows.
pub(super) fn fitted(name: &str, size: f64, room: f64) -> String {
    let shortened = |name: &str| {
        let most = ((room / size / NARROW) as usize).min(2 * name.len());
        let mut attempts = (1..=most).rev().map(|columns| shorten(name, columns));
        attempts
            .find(|short| width(short, size) <= room)
            .unwrap_or_default()
    };
    let name = clean(name);
    let (short, plain) = (shortened(&name), unlocated(&name));
    // Rather lose a Fortran module or a class than a part of the function's own name.
    match plain.split('(').next().and_then(|it| it.rsplit_once("::")) {
        Some((scope, own)) if !short.contains(own) && !own.contains(['<', '>']) => {
            shortened(&format!("…{}", &plain[scope.len()..]))
        }
        _ => short,
    }
}

/// The same for several names. Only namesakes keep their source location, and those that still
/// end up alike are numbered.
pub(super) fn all_fitted(names: &[&str], size: f64, room: f64) -> Vec<String> {
    let plain = Vec::from_iter(
        names
            .iter()
            .map(|name| fitted(&unlocated(name), size, room)),
    );
    let label = |(name, own): (&&str, &String)| match plain.iter().filter(|it| *it == own).count() {
        1 => own.clone(),
        _ => fitted(name, size, room),
    };
    let short = Vec::from_iter(names.iter().zip(&plain).map(label));
    let distinct = |(at, name): (usize, &&str)| {
        let alike = |among: &[String]| among.iter().filter(|it| **it == short[at]).count();
        if alike(&short) == 1 {
            return short[at].clone();
        }
        let number = format!(" #{}", alike(&short[..=at]));
        fitted(name, size, room - width(&number, size)) + &number
    };
    names.iter().enumerate().map(distinct).collect()
}

/// Breaks a sentence into lines.
pub(super) fn wrapped(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in clean(text).split_whitespace() {
        match lines.last_mut() {
            Some(line) if width(&format!("{line} {word}"), size) <= room => {
                *line = format!("{line} {word}");
            }
            _ => lines.push(fitted(word, size, room)),
        }
    }
    lines
}
