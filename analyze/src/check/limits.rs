//! Percentages and budgets, as people type them.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::Deserialize;

use crate::output::Unit;

const UNITS: [(&[&str], Unit, f64); 16] = [
    (&["ns"], Unit::Time, 1e-3),
    (&["us", "µs", "μs"], Unit::Time, 1.0),
    (&["ms"], Unit::Time, 1e3),
    (&["s", "sec"], Unit::Time, 1e6),
    (&["min"], Unit::Time, 60e6),
    (&["h"], Unit::Time, 3600e6),
    (&["B"], Unit::Bytes, 1.0),
    (&["kB", "KB"], Unit::Bytes, 1e3),
    (&["MB"], Unit::Bytes, 1e6),
    (&["GB"], Unit::Bytes, 1e9),
    (&["KiB"], Unit::Bytes, (1 << 10) as f64),
    (&["MiB"], Unit::Bytes, (1 << 20) as f64),
    (&["GiB"], Unit::Bytes, (1 << 30) as f64),
    (&["k"], Unit::Count, 1e3),
    (&["M"], Unit::Count, 1e6),
    (&["G"], Unit::Count, 1e9),
];

/// A TOML string or number, as text.
fn text_of(value: toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn number(text: &str) -> Result<f64> {
    let text = text.trim();
    let parsed = text.parse().ok();
    (parsed.filter(|number: &f64| number.is_finite() && *number >= 0.0)).with_context(|| {
        format!("{text:?} is no number from 0 up, with a point before any decimals")
    })
}

/// As a fraction.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Percent(pub f64);

impl FromStr for Percent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let percent = number(text.strip_suffix('%').unwrap_or(text))?;
        ensure!(
            text.ends_with('%') || percent == 0.0,
            "{text} may be a fraction or a percentage; write it as in \"5%\""
        );
        Ok(Self(percent / 100.0))
    }
}

impl TryFrom<toml::Value> for Percent {
    type Error = Error;

    fn try_from(value: toml::Value) -> Result<Self> {
        text_of(value).parse()
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Budget {
    amount: f64,
    unit: Unit,
}

impl TryFrom<toml::Value> for Budget {
    type Error = Error;

    fn try_from(value: toml::Value) -> Result<Self> {
        let text = text_of(value);
        let digits = text.trim_end().trim_end_matches(char::is_alphabetic);
        let suffix = text[digits.len()..].trim();
        let (unit, factor) = match UNITS.iter().find(|(names, ..)| names.contains(&suffix)) {
            Some(&(_, unit, factor)) => (unit, factor),
            None if suffix.is_empty() => (Unit::Count, 1.0),
            None => {
                let known = UNITS.map(|(names, ..)| names[0]).join(", ");
                bail!("{suffix:?} is no unit; the units are {known}")
            }
        };
        let amount = factor * number(digits)?;
        Ok(Self { amount, unit })
    }
}

impl Budget {
    /// In microseconds, bytes or counts.
    pub fn in_unit(self, unit: Unit) -> Result<f64> {
        let example = match unit {
            Unit::Time => "a time, as in \"250 ms\"",
            Unit::Bytes => "a size, as in \"2 MB\"",
            _ => "a count, as in 1000 or \"2.5 G\"",
        };
        let fits = self.unit == unit || (self.unit, unit) == (Unit::Count, Unit::Bytes);
        ensure!(fits, "its budget must be {example}");
        Ok(self.amount)
    }
}
