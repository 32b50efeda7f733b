//! What a timer's or user event's name says about it.

use std::collections::HashMap;

use crate::{Timer, names};

/// Ends the name of a flat timer that is no longer measured.
pub const THROTTLED_SUFFIX: &str = "[THROTTLED]";

const SAMPLE_PREFIXES: [&str; 5] = [
    names::SAMPLE,
    names::CONTEXT,
    "[INTERMEDIATE] ",
    "[UNWIND] ",
    "[SUMMARY] ",
];
const WALL_CLOCKS: [&str; 10] = [
    names::TIME_METRIC,
    "GET_TIME_OF_DAY",
    "CLOCK_GET_TIME",
    "LINUX_TIMERS",
    "P_WALL_CLOCK_TIME",
    "PAPI_TIME",
    "CRAY_TIMERS",
    "BGL_TIMERS",
    "BGP_TIMERS",
    "BGQ_TIMERS",
];
const OTHER_CLOCKS: [&str; 4] = [
    "CPU_TIME",
    "P_VIRTUAL_TIME",
    "PAPI_VIRTUAL_TIME",
    "TAUGPU_TIME",
];

/// Rows of different kinds describe the same time over again, so they must never be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimerKind {
    /// A timer, whoever called it.
    Flat,
    /// A timer under given callers.
    CallPath,
    /// Samples taken while some timer ran.
    Sample,
    /// Samples under given callers.
    SamplePath,
    /// The calls of a timer that had one value of a parameter.
    Parameter,
}

impl TimerKind {
    /// The word for this kind in packs and exports.
    pub fn label(self) -> &'static str {
        match self {
            Self::Flat => "timer",
            Self::CallPath => "callpath",
            Self::Sample => "sample",
            Self::SamplePath => "sample_path",
            Self::Parameter => "parameter",
        }
    }
}

impl Timer {
    /// Which rows this timer's rows may be added to.
    pub fn kind(&self) -> TimerKind {
        let is_sample = |frame: &str| SAMPLE_PREFIXES.iter().any(|&tag| frame.starts_with(tag));
        let is_path = self.name.contains(names::PATH_SEPARATOR);
        // Searching is much quicker than splitting a long path.
        let mut brackets = memchr::memchr_iter(b'[', self.name.as_bytes());
        let has_tag = brackets.any(|at| is_sample(&self.name[at..]));
        match (has_tag && self.frames().any(is_sample), is_path) {
            (true, true) => TimerKind::SamplePath,
            (true, false) => TimerKind::Sample,
            _ if self.in_group("TAU_PARAM") => TimerKind::Parameter,
            (false, true) => TimerKind::CallPath,
            (false, false) => TimerKind::Flat,
        }
    }

    /// The timers of a call path, root first. A flat timer has only itself.
    pub fn frames(&self) -> impl Iterator<Item = &str> {
        self.name.split(names::PATH_SEPARATOR).map(str::trim)
    }

    /// Whether this is one of the timer's groups.
    pub fn in_group(&self, group: &str) -> bool {
        self.groups.split('|').any(|own| own.trim() == group)
    }

    /// Whether measurement stopped before the run did, so that the timer's values are too low.
    pub fn is_throttled(&self) -> bool {
        self.in_group("TAU_DISABLE") || self.name.ends_with(THROTTLED_SUFFIX)
    }

    /// Whether this times an MPI call. TAU takes a throttled call out of the MPI group.
    pub fn is_mpi(&self) -> bool {
        self.in_group(names::MPI_GROUP) || (self.is_throttled() && self.name.starts_with("MPI_"))
    }
}

/// Whether a metric is elapsed time.
pub fn is_wall_clock(metric: &str) -> bool {
    WALL_CLOCKS.iter().any(|c| c.eq_ignore_ascii_case(metric))
}

/// Whether a metric's values are microseconds, as opposed to counts.
pub fn is_time(metric: &str) -> bool {
    is_wall_clock(metric) || OTHER_CLOCKS.iter().any(|c| c.eq_ignore_ascii_case(metric))
}

/// The receiving rank, if a user event is a cell of the communication matrix. The event's parts by
/// call stack are not: they would count each message again.
pub fn receiver_of(event: &str) -> Option<u32> {
    event.strip_prefix(names::SENT_TO_NODE)?.parse().ok()
}

/// The keys and values of a user event that is named `FAMILY [key=value ...]`.
pub fn fields_of<'a>(event: &'a str, family: &str) -> Option<HashMap<&'a str, &'a str>> {
    let fields = event
        .strip_prefix(family)?
        .strip_prefix(" [")?
        .strip_suffix(']')?;
    fields
        .split(' ')
        .map(|field| field.split_once('='))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_follow_names_and_groups() {
        for (name, groups, kind) in [
            ("operator<=>(A)", "", TimerKind::Flat),
            ("a  => b", "", TimerKind::CallPath),
            ("[SAMPLE] f", "TAU_SAMPLE", TimerKind::Sample),
            ("t => [CONTEXT] t", "", TimerKind::SamplePath),
            ("f [ <n> = <1> ]", "MPI | TAU_PARAM", TimerKind::Parameter),
        ] {
            let (name, groups) = (name.to_owned(), groups.to_owned());
            assert_eq!(Timer { name, groups }.kind(), kind);
        }
    }

    #[test]
    fn context_events_are_not_matrix_cells() {
        assert_eq!(receiver_of("Message size sent to node 12"), Some(12));
        assert_eq!(receiver_of("Message size sent to node 12 : main"), None);
    }
}
