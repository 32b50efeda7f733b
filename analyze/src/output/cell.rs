//! One value in a table, and how people read it.

use std::borrow::Cow;

#[derive(Clone, Debug, Default)]
pub enum Cell<'a> {
    /// Unavailable, as is a number that is not finite.
    #[default]
    Empty,
    /// Stands for a number that people must see to be missing.
    Unavailable,
    Number(f64, Unit),
    /// A difference, which people see with its sign.
    Change(f64, Unit),
    /// A number that must stay exact beyond 2^53.
    Whole(u64, Unit),
    /// Wrapped, where it is too long.
    Text(Cow<'a, str>),
    /// A timer or user event at its depth in a tree. Shortened, where it is too long.
    Name(Cow<'a, str>, usize),
}

impl<'a> Cell<'a> {
    pub fn id(number: u32) -> Self {
        Self::Whole(number.into(), Unit::Id)
    }

    pub fn count(number: u64) -> Self {
        Self::Whole(number, Unit::Count)
    }

    pub fn optional(number: Option<f64>, unit: Unit) -> Self {
        number.map_or(Self::Empty, |number| Self::Number(number, unit))
    }

    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn name(name: impl Into<Cow<'a, str>>) -> Self {
        Self::Name(name.into(), 0)
    }

    pub fn number(&self) -> Option<(f64, Unit)> {
        match *self {
            Self::Number(number, unit) | Self::Change(number, unit) if number.is_finite() => {
                Some((number, unit))
            }
            Self::Whole(number, unit) => Some((number as f64, unit)),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Name(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.number().is_none() && self.as_text().is_none()
    }

    pub fn for_people(&self) -> Cow<'_, str> {
        match self.number() {
            Some((number, unit)) if matches!(self, Self::Change(..)) => unit.signed(number).into(),
            Some((number, unit)) => unit.format(number).into(),
            None if matches!(self, Self::Unavailable) => "unavailable".into(),
            None => super::printable(self.as_text().unwrap_or("-")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// Microseconds.
    Time,
    Bytes,
    /// Bytes a second.
    Bandwidth,
    Count,
    Percent,
    /// A rank, a thread or a depth: never rounded.
    Id,
}

impl Unit {
    /// Three significant digits, in the multiple of the unit that suits the value.
    pub fn format(self, value: f64) -> String {
        let size = value.abs();
        match self {
            Self::Percent => format!("{value:.1}%"),
            Self::Id => value.to_string(),
            _ if size == 0.0 => "0".to_owned(),
            Self::Time => scaled(value * 1e3, &[" ns", " us", " ms", " s"]),
            Self::Bytes if size < 1e3 && value.fract() == 0.0 => format!("{value} B"),
            Self::Bytes => scaled(value, &[" B", " kB", " MB", " GB", " TB", " PB"]),
            Self::Bandwidth => Self::Bytes.format(value) + "/s",
            Self::Count if size < 1e6 && value.fract() == 0.0 => value.to_string(),
            Self::Count if size < 1e6 => scaled(value, &[""]),
            Self::Count => scaled(value, &["", " k", " M", " G", " T", " P"]),
        }
    }

    /// The same, with `+` before a value above 0.
    pub fn signed(self, value: f64) -> String {
        format!(
            "{}{}",
            if value > 0.0 { "+" } else { "" },
            self.format(value)
        )
    }
}

/// `suffixes` go up by factors of 1000.
fn scaled(value: f64, suffixes: &[&str]) -> String {
    let (mut value, mut step) = (value, 0);
    while value.abs() >= 999.5 && step + 1 < suffixes.len() {
        (value, step) = (value / 1e3, step + 1);
    }
    let decimals = match value.abs() {
        ..0.0001 | 1e7.. => {
            let unscaled = value * 1e3_f64.powi(step as i32);
            return format!("{unscaled:.2e}{}", suffixes[0]);
        }
        99.95.. => 0,
        9.995.. => 1,
        0.9995.. => 2,
        small => (2.0 - small.log10().floor()) as usize,
    };
    format!("{value:.decimals$}{}", suffixes[step])
}

/// Such as `1 rank` or `4 ranks`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        for (unit, value, text) in [
            (Unit::Time, 0.0421, "42.1 ns"),
            (Unit::Time, 999.7, "1.00 ms"),
            (Unit::Time, 7.2e9, "7200 s"),
            (Unit::Bytes, 512.0, "512 B"),
            (Unit::Bytes, 20480.0, "20.5 kB"),
            (Unit::Count, 100001.0, "100001"),
            (Unit::Count, 2.5, "2.50"),
            (Unit::Count, -0.00123, "-0.00123"),
            (Unit::Count, 3.21e9, "3.21 G"),
            (Unit::Count, 9e50, "9.00e50"),
            (Unit::Id, 1048575.0, "1048575"),
        ] {
            assert_eq!(unit.format(value), text);
        }
    }
}
