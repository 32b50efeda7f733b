//! Puts the shifts of a series into words and a table.

use super::shifts::{LEAST_RUNS, Shift};
use super::tracks::{LEVEL, Track};
use super::{History, Options};
use crate::compare::Role;
use crate::compare::gauge::Gauge;
use crate::output::{Cell, Report, Table, Unit, counted};
use crate::verdict::words::brief;

pub(super) fn of<'a>(history: &'a History, options: &Options) -> Report<'a> {
    let with_shifts = |track: &'a Track| track.shifts.iter().map(move |shift| (track, shift));
    let mut shifts = Vec::from_iter(history.tracks.iter().flat_map(with_shifts));
    let first = &history.tracks[0];
    let result = first.main_shift().map(|it| sentence(history, first, it));
    shifts.sort_by_key(|(_, shift)| shift.at);
    let method = format!(
        "{}, through {}. A shift needs {LEAST_RUNS} inputs on each side, and noise alone shows one with a chance of about {}%.",
        counted(history.tracks.len() as u64, "timer"),
        counted(history.entries.len() as u64, "input"),
        100.0 * LEVEL
    );
    let tolerance = Unit::Percent.format(100.0 * options.tolerance.0);
    let table = Table {
        title: format!(
            "Shifts in {} of the mean rank, by the first input at the new level",
            history.gauge.name()
        ),
        columns: vec![
            "run", "input", "shift", "before", "after", "change", "p", "basis", "timer",
        ],
        rows: shifts
            .iter()
            .map(|(track, shift)| row(history, track, shift))
            .collect(),
        optional: &["basis", "p", "before", "after"],
        footnote: shifts.is_empty().then(|| "None.".to_owned()),
    };
    Report {
        facts: vec![
            (
                "Result",
                result.unwrap_or(format!(
                    "No shift of over {tolerance} stands out from the noise."
                )),
            ),
            ("Followed", method),
        ],
        warnings: history.warnings.clone(),
        tables: vec![table],
    }
}

/// The newest change is the one that a reader asks about, and it cannot be a shift yet.
pub(super) fn latest_rise(tracks: &[Track], gauge: &Gauge, tolerance: f64) -> Option<String> {
    let risen = tracks
        .iter()
        .filter_map(|it| Some((it, it.latest_rise(tolerance)?)));
    let works = |it: &Track| it.role == Some(Role::Works);
    let (track, values) = risen.max_by(|(a, [a_level, a_last]), (b, [b_level, b_last])| {
        (works(a).cmp(&works(b))).then((a_last - a_level).total_cmp(&(b_last - b_level)))
    })?;
    let [level, last] = values.map(|it| gauge.unit().format(it));
    Some(format!(
        "{} has {last} in the last input, far above its level of {level}. More inputs will tell whether that is a shift.",
        brief(&track.name)
    ))
}

fn sentence(history: &History, track: &Track, shift: &Shift) -> String {
    let [before, after] = shift.levels.map(|it| history.gauge.unit().format(it));
    let input = history.entries[shift.at].input.display();
    let (name, run) = (brief(&track.name), shift.at + 1);
    format!("{name} went from {before} to {after} at run {run} ({input}).")
}

fn row<'a>(history: &'a History, track: &'a Track, shift: &Shift) -> Vec<Cell<'a>> {
    let ([before, after], unit) = (shift.levels, history.gauge.unit());
    let follows = |other: &Track| {
        let is_near = |it: &Shift| it.at.abs_diff(shift.at) <= 1;
        other.role == Some(Role::Works) && other.shifts.iter().any(is_near)
    };
    let may_wait = track.role == Some(Role::MayWait) && history.gauge.metric().is_some();
    let kind = match (before, after) {
        (0.0, _) => "new",
        (_, 0.0) => "gone",
        _ if may_wait && history.tracks.iter().any(follows) => "waiting",
        _ if after > before => "up",
        _ => "down",
    };
    vec![
        Cell::id(shift.at as u32 + 1),
        Cell::text(history.entries[shift.at].input.to_string_lossy()),
        Cell::text(kind),
        Cell::Number(before, unit),
        Cell::Number(after, unit),
        Cell::Change(100.0 * (after - before) / before, Unit::Percent),
        Cell::Number(shift.p, Unit::Count),
        Cell::text(track.basis.label()),
        Cell::name(&track.name),
    ]
}
