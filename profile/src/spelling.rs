//! How numbers and metadata are spelled in the XML and the text format.

use std::fmt;
use std::io::{self, Write};

/// A number as both Java and C read it, with the fewest digits that give the same float back.
pub struct Number(pub f64);

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            f64::INFINITY => out.write_str("Infinity"),
            f64::NEG_INFINITY => out.write_str("-Infinity"),
            value => {
                let mut buffer = zmij::Buffer::new();
                let digits = buffer.format(value);
                out.write_str(digits.strip_suffix(".0").unwrap_or(digits))
            }
        }
    }
}

/// Text as XML content on one line. Characters that XML cannot hold become U+FFFD.
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escaped = quick_xml::escape::partial_escape(self.0);
        let mut written = 0;
        let unusual = |c| (c < ' ' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
        for (at, found) in escaped.match_indices(unusual) {
            out.write_str(&escaped[written..at])?;
            out.write_str(match found {
                "\n" => "&#xa;",
                "\r" => "&#xd;",
                _ => "\u{fffd}",
            })?;
            written = at + found.len();
        }
        out.write_str(&escaped[written..])
    }
}

/// Writes one metadata entry.
pub fn write_attribute(out: &mut impl Write, name: &str, value: &str) -> io::Result<()> {
    let (name, value) = (Escaped(name), Escaped(value));
    write!(
        out,
        "<attribute><name>{name}</name><value>{value}</value></attribute>"
    )
}

/// Writes each number after a space.
pub fn write_numbers(out: &mut impl Write, numbers: &[f64]) -> io::Result<()> {
    (numbers.iter()).try_for_each(|&number| write!(out, " {}", Number(number)))
}
