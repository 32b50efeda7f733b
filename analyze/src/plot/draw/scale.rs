//! A range of values with its ticks and its label.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use crate::output::Unit;

#[derive(Clone, Debug)]
enum Ticks {
    /// Round numbers, in this multiple of the values.
    Round(f64),
    Whole,
    /// Powers of ten, each with its own unit.
    Decades(Unit),
    Named(Vec<(f64, String)>),
}

#[derive(Clone, Debug)]
pub struct Scale {
    pub(super) label: String,
    from: f64,
    to: f64,
    is_logarithmic: bool,
    is_reversed: bool,
    ticks: Ticks,
}

impl Scale {
    /// The label gains the multiple of the unit that suits the range, as in `Time (ms)`.
    pub fn linear(label: &str, unit: Unit, from: f64, to: f64) -> Self {
        let to = if to > from { to } else { from + 1.0 };
        let (multiple, name) = multiple_for(unit, to.abs().max(from.abs()));
        Self {
            label: match name {
                "" => label.to_owned(),
                _ => format!("{label} ({name})"),
            },
            from,
            to,
            is_logarithmic: false,
            is_reversed: false,
            ticks: Ticks::Round(multiple),
        }
    }

    /// From 0 to a little above `most`.
    pub fn up_to(label: &str, unit: Unit, most: f64) -> Self {
        Self::linear(label, unit, 0.0, 1.04 * most)
    }

    /// With ticks at whole numbers, such as ranks.
    pub fn whole(label: &str, from: f64, to: f64) -> Self {
        let ticks = Ticks::Whole;
        Self {
            ticks,
            ..Self::linear(label, Unit::Id, from, to)
        }
    }

    /// Both ends must be above 0.
    pub fn logarithmic(label: &str, unit: Unit, from: f64, to: f64) -> Self {
        Self {
            label: label.to_owned(),
            from,
            to: if to > from { to } else { 2.0 * from },
            is_logarithmic: true,
            is_reversed: false,
            ticks: Ticks::Decades(unit),
        }
    }

    /// With these ticks, in ascending order, in place of the usual ones.
    pub fn with_ticks(self, ticks: Vec<(f64, String)>) -> Self {
        let ticks = Ticks::Named(ticks);
        Self { ticks, ..self }
    }

    /// With its values running the other way.
    pub fn reversed(mut self) -> Self {
        self.is_reversed = true;
        self
    }

    /// Where a value lies, from 0 to 1.
    pub fn fraction(&self, value: f64) -> f64 {
        let fraction = match self.is_logarithmic {
            true => (value.max(self.from) / self.from).ln() / (self.to / self.from).ln(),
            false => (value - self.from) / (self.to - self.from),
        };
        match self.is_reversed {
            true => 1.0 - fraction.clamp(0.0, 1.0),
            false => fraction.clamp(0.0, 1.0),
        }
    }

    /// As many ticks as fit into `length`, if each label needs `room(label)`.
    pub(super) fn ticks(&self, length: f64, room: impl Fn(&str) -> f64) -> Vec<(f64, String)> {
        const MOST: usize = 9;
        let are_apart = |(a, of_a): &(f64, String), (b, of_b): &(f64, String)| {
            length * (self.fraction(*b) - self.fraction(*a)).abs()
                >= (room(of_a) + room(of_b)) / 2.0
        };
        if let Ticks::Named(ticks) = &self.ticks {
            let mut ticks = ticks.clone();
            ticks.dedup_by(|next, last| !are_apart(last, next));
            return ticks;
        }
        let mut choices = (2..=MOST).rev().map(|most| self.at_most(most));
        let fitting = choices.find(|it| it.windows(2).all(|pair| are_apart(&pair[0], &pair[1])));
        fitting.unwrap_or_else(|| self.at_most(2))
    }

    fn at_most(&self, most: usize) -> Vec<(f64, String)> {
        let round = |multiple: f64| {
            let range = RangedCoordf64::from(self.from / multiple..self.to / multiple);
            range.key_points(most)
        };
        match self.ticks {
            Ticks::Round(multiple) => {
                let points = round(multiple);
                let step = points.get(1).map_or(1e-3, |second| second - points[0]);
                let decimals = (-(step.log10() + 1e-6).floor()).max(0.0) as usize;
                let tick = |at: f64| (at * multiple, format!("{:.decimals$}", at + 0.0));
                points.into_iter().map(tick).collect()
            }
            Ticks::Whole => {
                let span = (self.to - self.from).round() as u64;
                let least = span.div_ceil(most as u64).max(1);
                // Jobs mostly come in powers of two.
                let step = match span.is_power_of_two() {
                    true => least.next_power_of_two(),
                    false => one_two_five(0..19)
                        .find(|&it| it >= least as f64)
                        .unwrap_or(1.0) as u64,
                };
                let first = (self.from.max(0.0).ceil() as u64).next_multiple_of(step);
                let numbers = (first..=self.to as u64).step_by(step as usize);
                numbers.map(|at| (at as f64, at.to_string())).collect()
            }
            Ticks::Decades(unit) => {
                let powers = self.from.log10().floor() as i32..self.to.log10().floor() as i32 + 1;
                let is_inside = |at: &f64| (self.from * 0.999..=self.to * 1.001).contains(at);
                let mut points = Vec::from_iter(one_two_five(powers.clone()).filter(is_inside));
                if points.len() < 2 {
                    points = round(1.0);
                } else if points.len() > most.max(3) {
                    let decades = powers.map(|power| 10_f64.powi(power)).filter(is_inside);
                    let decades = Vec::from_iter(decades);
                    let step = decades.len().div_ceil(most).max(1);
                    points = decades.into_iter().step_by(step).collect();
                }
                points
                    .into_iter()
                    .map(|at| (at, Self::spell(at, unit)))
                    .collect()
            }
            Ticks::Named(_) => Vec::new(),
        }
    }

    /// A value with its unit and at most three digits, as in `2.5 µs`.
    pub fn spell(value: f64, unit: Unit) -> String {
        let text = unit.format(value).replace(" us", " µs");
        match text.split_at(text.find([' ', '%', 'e']).unwrap_or(text.len())) {
            (number, rest) if number.contains('.') => {
                format!(
                    "{}{rest}",
                    number.trim_end_matches('0').trim_end_matches('.')
                )
            }
            _ => text,
        }
    }
}

fn one_two_five(powers: std::ops::Range<i32>) -> impl Iterator<Item = f64> {
    powers.flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)))
}

fn multiple_for(unit: Unit, largest: f64) -> (f64, &'static str) {
    let multiples: &[_] = match unit {
        Unit::Time => &[(1e-3, "ns"), (1.0, "µs"), (1e3, "ms"), (1e6, "s")],
        Unit::Bytes => &[
            (1.0, "B"),
            (1e3, "kB"),
            (1e6, "MB"),
            (1e9, "GB"),
            (1e12, "TB"),
        ],
        Unit::Count => &[(1.0, ""), (1e6, "×10⁶"), (1e9, "×10⁹"), (1e12, "×10¹²")],
        Unit::Bandwidth => &[(1.0, "B/s"), (1e3, "kB/s"), (1e6, "MB/s"), (1e9, "GB/s")],
        Unit::Percent => &[(1.0, "%")],
        _ => &[(1.0, "")],
    };
    let suits = multiples.iter().rfind(|(multiple, _)| largest >= *multiple);
    *suits.unwrap_or(&multiples[0])
}
