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
        let taken = self.next(|word| (word.first() == Some(&character)).then_some(((), 1)));
        taken.is_some()
    }

    #[inline(always)]
    pub(super) fn float(&mut self) -> Result<f64, Fault> {
        self.next(leading_float)
            .ok_or_else(|| self.is_not("a number"))
    }

    pub(super) fn time(&mut self) -> Result<f64, Fault> {
        let finite = |word: &[u8]| leading_float(word).filter(|(time, _)| time.is_finite());
        self.next(finite).ok_or_else(|| self.is_not("a time"))
    }

    #[inline(always)]
    pub(super) fn whole<T: TryFrom<u64>>(&mut self) -> Result<T, Fault> {
        let in_range = |word: &[u8]| {
            let length = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let add_digit =
                |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
            let number = word[..length].iter().try_fold(0, add_digit)?;
            Some((T::try_from(number).ok().filter(|_| length > 0)?, length))
        };
        self.next(in_range)
            .ok_or_else(|| self.is_not("a whole number in range"))
    }

    /// Moves on only if `leading`, which gives a value and its length, takes a whole word.
    #[inline(always)]
    fn next<T>(&mut self, leading: impl Fn(&[u8]) -> Option<(T, usize)>) -> Option<T> {
        let from_word = self.rest.trim_ascii_start();
        let (value, length) = leading(from_word)?;
        let rest = &from_word[length..];
        rest.first().is_none_or(u8::is_ascii_whitespace).then(|| {
            self.rest = rest;
            value
        })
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

#[inline(always)]
fn leading_float(bytes: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial(bytes).ok()
}
