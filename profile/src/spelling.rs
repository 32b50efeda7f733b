//! How numbers and metadata are spelled in the XML and the text format.

use std::fmt;
use std::io::{self, Write};

use crate::ThreadProfile;

/// Whether a character could steer a terminal or reorder a line.
pub fn steers_terminal(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        )
}

fn is_outside_xml(character: char) -> bool {
    (character < ' ' && !matches!(character, '\t' | '\n' | '\r'))
        || matches!(character, '\u{fffe}' | '\u{ffff}')
}

/// Whether [`Escaped`] keeps all of a text.
pub fn fits_xml(text: &str) -> bool {
    !text.contains(is_outside_xml)
}

/// How many of the names and values of these threads' metadata [`Escaped`] changes.
pub fn misfit_metadata(threads: &[ThreadProfile]) -> usize {
    let entries = threads.iter().flat_map(|thread| &thread.metadata);
    let texts = entries.flat_map(|(name, value)| [name, value]);
    texts.filter(|text| !fits_xml(text)).count()
}

/// Text as XML content on one line, safe on a terminal. What XML cannot hold becomes U+FFFD.
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escaped = quick_xml::escape::partial_escape(self.0);
        let mut written = 0;
        let unusual =
            |&(_, c): &(usize, char)| is_outside_xml(c) || (steers_terminal(c) && c != '\t');
        for (at, found) in escaped.char_indices().filter(unusual) {
            out.write_str(&escaped[written..at])?;
            match is_outside_xml(found) {
                true => out.write_str("\u{fffd}")?,
                false => write!(out, "&#x{:x};", u32::from(found))?,
            }
            written = at + found.len_utf8();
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

/// Writes each number after a space, as both Java and C read it, with the fewest digits that give
/// the same float back.
pub fn write_numbers(out: &mut impl Write, numbers: &[f64]) -> io::Result<()> {
    let (mut integer, mut float) = (itoa::Buffer::new(), zmij::Buffer::new());
    for &number in numbers {
        let digits = match number {
            f64::INFINITY => "Infinity",
            f64::NEG_INFINITY => "-Infinity",
            // Most numbers are whole, and those are spelled several times as fast.
            0.0..1e15 if (number as i64 as f64).to_bits() == number.to_bits() => {
                integer.format(number as u64)
            }
            _ => {
                let digits = float.format(number);
                digits.strip_suffix(".0").unwrap_or(digits)
            }
        };
        out.write_all(b" ")?;
        out.write_all(digits.as_bytes())?;
    }
    Ok(())
}
