//! Chooses what is followed through a series, and finds the shifts in each.

use anyhow::{Result, ensure};

use super::shifts::{Demands, LEAST_RUNS, Shift, shifts};
use super::{Entry, inlining};
use crate::check::Pattern;
use crate::compare::change::WHOLE_RUN;
use crate::compare::gauge::{Basis, Gauge, drop_time_outside_work};
use crate::compare::significance::{median, scatter};
use crate::compare::{Grain, Role, Series, align};
use crate::output::Unit;

/// The accepted chance of finding any shift in noise.
pub const LEVEL: f64 = 0.01;
/// Unless it was asked for, a timer's shift must be this much of the run.
const FLOOR: f64 = 0.01;
/// A single input stands out if it is so many times the scatter above its level.
const FAR: f64 = 5.0;

/// One timer through the series.
pub struct Track {
    pub name: String,
    /// `None` for the whole run.
    pub role: Option<Role>,
    pub basis: Basis,
    /// One for each input.
    pub values: Vec<f64>,
    /// The whole run's typical value on this basis.
    whole: f64,
    pub shifts: Vec<Shift>,
}

impl Track {
    /// Its largest rise, or else its largest fall.
    pub fn main_shift(&self) -> Option<&Shift> {
        let change = |it: &Shift| it.levels[1] - it.levels[0];
        self.shifts.iter().max_by(|a, b| {
            let (a, b) = (change(a), change(b));
            (a > 0.0).cmp(&(b > 0.0)).then(a.abs().total_cmp(&b.abs()))
        })
    }

    /// Its last level and last value, if that is far above the level.
    pub fn latest_rise(&self, tolerance: f64) -> Option<[f64; 2]> {
        let piece = &self.values[self.shifts.last().map_or(0, |it| it.at)..];
        let (level, last) = (median(piece.to_vec()), *piece.last()?);
        let least = (tolerance * level).max(FLOOR * self.whole);
        (last - level > least.max(FAR * scatter(&self.values))).then_some([level, last])
    }

    /// Its largest shift, as a share of the run.
    fn impact(&self) -> f64 {
        let sizes = self
            .shifts
            .iter()
            .map(|it| (it.levels[1] - it.levels[0]).abs());
        sizes.fold(0.0, f64::max) / self.whole
    }

    fn share(&self) -> f64 {
        let mut values = self.values.clone();
        values.sort_by(|a, b| b.total_cmp(a));
        values[LEAST_RUNS - 1] / self.whole
    }
}

pub(super) fn of(
    entries: &[Entry],
    gauge: &Gauge,
    patterns: &[Pattern],
    tolerance: f64,
    warnings: &mut Vec<String>,
) -> Result<Vec<Track>> {
    let runs = Vec::from_iter(entries.iter().flat_map(|it| &it.runs));
    let mut timers = align(&runs, Grain::Timers);
    drop_time_outside_work(&mut timers, &runs);
    let whole = gauge.whole(&Vec::from_iter(&timers), &runs)?;
    if patterns.is_empty() {
        let least = FLOOR * median(whole.reference(Basis::AllCalls).to_vec());
        warnings.extend(inlining::fold(&mut timers, gauge, least));
    }
    let by_entry = |values: &[f64]| {
        let mut values = values.iter().copied();
        Vec::from_iter(
            entries
                .iter()
                .map(|it| median(values.by_ref().take(it.runs.len()))),
        )
    };
    // On as many of the calls as the noise allows, as in a check.
    let track = |name: &str, role, values: &dyn Fn(Basis) -> Option<Vec<f64>>| {
        let (basis, values) = Basis::steadiest(0.5 * tolerance, |it| Some(by_entry(&values(it)?)))?;
        let on_basis = median(whole.reference(basis).to_vec());
        Some(Track {
            name: name.to_owned(),
            role,
            basis,
            values,
            whole: on_basis,
            shifts: Vec::new(),
        })
    };
    let of_series = |it: &Series| track(&it.name, Some(it.role), &|basis| gauge.values(it, basis));

    let mut tracks = Vec::new();
    for pattern in patterns {
        let paths = pattern
            .is_path()
            .then(|| align(&runs, Grain::finest(&runs)));
        let all = paths.as_ref().unwrap_or(&timers).iter();
        let named = Vec::from_iter(all.filter(|it| pattern.matches(&it.name)));
        pattern.ensure_match(!named.is_empty(), &timers)?;
        for series in named {
            gauge.totals(series, &runs)?;
            tracks.extend(of_series(series));
        }
    }
    let floor = if patterns.is_empty() { FLOOR } else { 0.0 };
    if patterns.is_empty() {
        let working = timers.iter().filter(|it| it.role != Role::OutsideWork);
        tracks.extend(
            working
                .filter_map(of_series)
                .filter(|it| it.share() > floor),
        );
        ensure!(!tracks.is_empty(), "no timer has any {}", gauge.name());
        tracks.extend(track(WHOLE_RUN, None, &|basis| {
            whole.values(basis).map(Vec::from)
        }));
    }
    let level = LEVEL / tracks.len() as f64;
    for track in &mut tracks {
        let demands = Demands {
            tolerance,
            floor: floor * track.whole,
            level,
            is_time: gauge.unit() == Unit::Time,
        };
        track.shifts = shifts(&track.values, demands);
        track.shifts.iter_mut().for_each(|it| it.p *= LEVEL / level);
    }
    // What computes comes before what waits for it, and both before the whole run.
    let class = |it: &Track| {
        (
            it.shifts.is_empty(),
            it.role.is_none(),
            it.role != Some(Role::Works),
        )
    };
    tracks.sort_by(|a, b| {
        (class(a).cmp(&class(b)))
            .then(b.impact().total_cmp(&a.impact()))
            .then(b.share().total_cmp(&a.share()))
    });
    Ok(tracks)
}
