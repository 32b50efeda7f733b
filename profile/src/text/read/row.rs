//! Takes a row apart from its right end, since names are not escaped.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use memchr::{memrchr, memrchr_iter};

use crate::error::Fault;
use crate::input::decode::single_spaced;

/// `"NAME" NUMBERS`, with `GROUP="GROUPS"` after a timer's.
pub(super) struct Row<'a> {
    name: &'a str,
    numbers: &'a str,
    pub(super) groups: &'a str,
}

impl<'a> Row<'a> {
    pub(super) fn split(line: &'a str) -> Option<Self> {
        let mut rest = line.strip_prefix('"')?;
        let mut groups = "";
        if let Some(open) = rest.strip_suffix('"') {
            let before = |quote| Some((open[..quote].strip_suffix("GROUP=")?, &open[quote + 1..]));
            (rest, groups) = memrchr_iter(b'"', open.as_bytes()).find_map(before)?;
        }
        let quote = memrchr(b'"', rest.as_bytes())?;
        Some(Self {
            name: rest[..quote].trim_ascii(),
            numbers: &rest[quote + 1..],
            groups,
        })
    }

    /// TAU pads the parts of a name with spaces here, and not in its other formats.
    pub(super) fn name(&self, is_exact: bool) -> Cow<'a, str> {
        match is_exact {
            true => self.name.into(),
            false => single_spaced(self.name),
        }
    }

    /// The first `N`. A row with too few or too many has lost or gained a space.
    pub(super) fn numbers<const N: usize>(
        &self,
        expected: RangeInclusive<usize>,
    ) -> Result<[f64; N], Fault> {
        let (mut numbers, mut count) = ([0.0; N], 0);
        for word in self.numbers.split_ascii_whitespace() {
            let number = fast_float2::parse(word);
            let number = number.map_err(|_| format!("{} is not a number", quoted(word)))?;
            if let Some(place) = numbers.get_mut(count) {
                *place = number;
            }
            count += 1;
        }
        if !expected.contains(&count) {
            return Err(format!(
                "the row has {count} numbers in place of {}",
                expected.start()
            )
            .into());
        }
        Ok(numbers)
    }
}

pub(super) fn misplaced(line: &str, noun: &str, at: usize, count: usize) -> String {
    format!(
        "{} stands where {noun} {at} of {count} should",
        quoted(line)
    )
}

/// The start of some text, since that of a damaged file may have any length.
pub(super) fn quoted(text: &str) -> String {
    format!("{:?}", &text[..text.floor_char_boundary(32)])
}
