//! Keeps the page small by leaving out digits that it never shows.

use serde::{Serialize, Serializer};

use crate::output::Unit;

/// Written without a fraction where it has none, and as `null` where it is not finite.
#[derive(Clone, Copy)]
pub(super) struct Number(pub f64);

impl Number {
    /// Reads the same as the value does in [`Unit::format`].
    pub(super) fn shown(value: f64, unit: Unit) -> Self {
        match unit {
            Unit::Count if value.abs() < 1e6 && value.fract() == 0.0 => Self(value),
            // It would pass for a whole number.
            Unit::Count if value.abs() < 1e6 => match with_digits(value, 3) {
                rounded if rounded.fract() == 0.0 => Self::addend(value),
                rounded => Self(rounded),
            },
            _ => Self(with_digits(value, 3)),
        }
    }

    /// Precise enough to be added up, or to give a share.
    pub(super) fn addend(value: f64) -> Self {
        Self(with_digits(value, 7))
    }
}

/// A value halfway between two keeps its digits, so that only formatting decides.
fn with_digits(value: f64, digits: i32) -> f64 {
    if !(1e-12..1e18).contains(&value.abs()) {
        return value;
    }
    let shift = digits - 1 - value.abs().log10().floor() as i32;
    let power = 10_f64.powi(shift.abs());
    let (up, down) = if shift < 0 {
        (1.0, power)
    } else {
        (power, 1.0)
    };
    let scaled = value * up / down;
    let rounded = scaled.round();
    match (scaled - rounded).abs() > 0.499_999 {
        true => value,
        false => rounded * down / up,
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 as i64 {
            whole if whole as f64 == self.0 => out.serialize_i64(whole),
            _ => out.serialize_f64(self.0),
        }
    }
}
