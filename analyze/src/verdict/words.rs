//! How the verdict's sentences spell numbers, names and ranks.

use rankprof_profile::statistics::balance::SomeRanks;

use crate::output::{Unit, shorten};

const LONGEST_NAME: usize = 48;
const MOST_RANK_RUNS: usize = 4;

pub(super) fn time(microseconds: f64) -> String {
    Unit::Time.format(microseconds)
}

pub(super) fn count(number: f64) -> String {
    Unit::Count.format(number.round())
}

pub(super) fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 {
        100.0 * part / whole
    } else {
        0.0
    }
}

pub(super) fn name(timer: &str) -> String {
    shorten(timer, LONGEST_NAME)
}

/// Without its source location, for a name that is mentioned in passing.
pub fn brief(timer: &str) -> String {
    name(timer.split_once(" [{").map_or(timer, |(name, _)| name))
}

/// Such as `rank 3`, `ranks 0-2` or `40 ranks (1, 3, ...)`.
pub(super) fn ranks(SomeRanks { count, first }: &SomeRanks) -> String {
    let listed = format!("{first:.MOST_RANK_RUNS$}");
    match count {
        1 => format!("rank {listed}"),
        _ if listed.ends_with("...") => format!("{count} ranks ({listed})"),
        _ => format!("ranks {listed}"),
    }
}

/// Such as `a, b and c`.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    let last = items.pop().unwrap_or_default();
    match items.is_empty() {
        true => last,
        false => format!("{} and {last}", items.join(", ")),
    }
}

/// Joins the sentences that there are.
pub(super) fn sentences(all: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(all.into_iter().flatten()).join(" ")
}
