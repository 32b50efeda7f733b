//! Reads numbers that are parted by white space. Most of a large profile's bytes pass through here.

use std::fmt::Display;

use super::cursor::{Place, fault_at, quoted};
use super::pieces::newlines;
use crate::error::Fault;

#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    table: &'a [u8],
    start: Place<'a>,
    /// A part of `table`, which begins right after the last word.
    rest: &'a [u8],
}

impl<'a> Words<'a> {
    pub(super) fn new(table: &'a str, start: Place<'a>) -> Self {
        let table = table.as_bytes();
        Self {
            table,
            start,
            rest: table,
        }
    }

    pub(super) fn lines(self) -> impl Iterator<Item = Self> {
        let ends = memchr::memchr_iter(b'\n', self.rest).chain([self.rest.len()]);
        ends.scan(0, move |start, end| {
            let rest = &self.rest[std::mem::replace(start, end)..end];
            Some(Self { rest, ..self })
        })
    }

    #[cold]
    pub(super) fn fault(&self, cause: impl Display) -> Fault {
        let read = self.rest.as_ptr().addr() - self.table.as_ptr().addr();
        fault_at(self.start.line() + newlines(&self.table[..read]), cause)
    }

    #[inline]
    pub(super) fn has_ended(&self) -> bool {
        self.rest.trim_ascii_start().is_empty()
    }

    /// Takes the next word if it is this one character.
    pub(super) fn take_if(&mut self, character: u8) -> bool {
        let word = self.rest.trim_ascii_start();
        word.first() == Some(&character) && self.take(word, 1)
    }

    #[inline(always)]
    pub(super) fn float(&mut self) -> Result<f64, Fault> {
        let word = self.rest.trim_ascii_start();
        match leading_float(word) {
            Some((number, length)) if self.take(word, length) => Ok(number),
            _ => Err(self.is_not("a number")),
        }
    }

    pub(super) fn time(&mut self) -> Result<f64, Fault> {
        let (before, time) = (*self, self.float()?);
        time.is_finite()
            .then_some(time)
            .ok_or_else(|| before.is_not("a time"))
    }

    #[inline(always)]
    pub(super) fn whole<T: TryFrom<u64>>(&mut self) -> Result<T, Fault> {
        let word = self.rest.trim_ascii_start();
        match leading_whole(word).map(|(number, length)| (T::try_from(number), length)) {
            Some((Ok(number), length)) if self.take(word, length) => Ok(number),
            _ => Err(self.is_not("a whole number in range")),
        }
    }

    /// Moves on if the word at the start of `from_word` has this length.
    #[inline(always)]
    fn take(&mut self, from_word: &'a [u8], length: usize) -> bool {
        let rest = &from_word[length..];
        let is_whole = rest.first().is_none_or(u8::is_ascii_whitespace);
        if is_whole {
            self.rest = rest;
        }
        is_whole
    }

    #[cold]
    fn is_not(mut self, what: &str) -> Fault {
        if self.has_ended() {
            return self.fault("a row has too few numbers");
        }
        self.rest = self.rest.trim_ascii_start();
        let word = self.rest.split(u8::is_ascii_whitespace).next();
        let word = String::from_utf8_lossy(word.unwrap_or_default());
        self.fault(format!("{} is not {what}", quoted(&word)))
    }
}

/// Most of TAU's numbers are whole.
#[inline(always)]
fn leading_float(bytes: &[u8]) -> Option<(f64, usize)> {
    match leading_digits(bytes) {
        Some((whole, length)) if bytes[length] <= b' ' => Some((whole as i64 as f64, length)),
        _ => fast_float2::parse_partial(bytes).ok(),
    }
}

#[inline(always)]
fn leading_whole(bytes: &[u8]) -> Option<(u64, usize)> {
    if let found @ Some(_) = leading_digits(bytes) {
        return found;
    }
    let length = bytes
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    Some((str::from_utf8(&bytes[..length]).ok()?.parse().ok()?, length))
}

/// A number of 1 to 15 digits, and its length, if there are 16 bytes to look at. It takes eight
/// digits at a time, where a loop would mispredict its end for every other number.
#[inline(always)]
fn leading_digits(bytes: &[u8]) -> Option<(u64, usize)> {
    const ONES: u128 = u128::MAX / 0xff;
    let digits = u128::from_le_bytes(*bytes.first_chunk()?) ^ (ONES * 0x30);
    let above_nine = (digits | digits.wrapping_add(ONES * 0x76)) & (ONES * 0x80);
    let length = above_nine.trailing_zeros() as usize / 8;
    let (first, second) = (digits as u64, (digits >> 64) as u64);
    let number = match length {
        1..=8 => eight_digits(first << (64 - 8 * length)),
        9..=15 => {
            let last = eight_digits(second << (128 - 8 * length));
            eight_digits(first) * POWERS_OF_TEN[length - 8] + last
        }
        _ => return None,
    };
    Some((number, length))
}

const POWERS_OF_TEN: [u64; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];

/// Each byte is a digit, and the lowest comes first. Neighbours are joined three times over.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let twos = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(1 + (10_000 << 32)) >> 32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_those_that_the_standard_library_reads() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let digits: String = (0..random.usize(1..20)).map(|_| random.digit(10)).collect();
            let word = digits.clone() + ["", "", ".25", "E+3"][random.usize(..4)];
            let line = format!("{word} 7\u{e9}{}", "8".repeat(random.usize(..16)));
            let expected = (word.parse().unwrap(), word.len());
            assert_eq!(leading_float(line.as_bytes()), Some(expected), "{line}");
            let expected = (digits.parse().unwrap(), digits.len());
            assert_eq!(leading_whole(line.as_bytes()), Some(expected), "{line}");
        }
    }
}
