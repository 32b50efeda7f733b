//! Turns rows into stacks that count each exclusive value once.

use std::collections::{HashMap, HashSet};
use std::ops::AddAssign;

use rankprof_profile::{Timer, names};

use crate::subtree::{paths_are_cut, unthrottled};

/// Stands for the frames that a cut call path lacks, where the other paths do not tell them.
pub const UNKNOWN_CALLERS: &str = "[unknown callers]";
/// Frames that repeat the timer before them or the sample after them.
const REDUNDANT_FRAMES: [&str; 3] = [names::CONTEXT, "[INTERMEDIATE] ", "[SUMMARY] "];

/// Frames, root first, and the value of the last one itself.
pub type Stack<'a> = (Vec<&'a str>, f64);

/// Some rows of one timer.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub rows: u64,
    /// The rows that have no value, and so add neither calls nor value.
    pub unavailable: u64,
    calls: f64,
    pub value: f64,
}

impl Sum {
    pub fn of(calls: f64, value: f64) -> Self {
        let if_available = |number| if value.is_finite() { number } else { 0.0 };
        Self {
            rows: 1,
            unavailable: (!value.is_finite()).into(),
            calls: if_available(calls),
            value: if_available(value),
        }
    }
}

impl AddAssign for Sum {
    fn add_assign(&mut self, more: Self) {
        self.rows += more.rows;
        self.unavailable += more.unavailable;
        self.calls += more.calls;
        self.value += more.value;
    }
}

pub fn of_timers<'a>(rows: &[(&'a Timer, Sum)]) -> Vec<Stack<'a>> {
    let frames = |timer: &'a Timer| timer.frames().map(unthrottled).collect();
    let stacks = counted_once(rows.iter().map(|&(timer, sum)| (frames(timer), sum)));
    let timers: Vec<Timer> = rows.iter().map(|&(timer, _)| timer.clone()).collect();
    match paths_are_cut(&timers) {
        true => with_callers(&stacks),
        false => stacks,
    }
}

pub fn of_samples<'a>(rows: &[(&'a Timer, Sum)]) -> Vec<Stack<'a>> {
    let is_redundant = |frame: &str| REDUNDANT_FRAMES.iter().any(|tag| frame.starts_with(tag));
    counted_once(rows.iter().filter_map(|&(timer, sum)| {
        timer.frames().last()?.strip_prefix(names::SAMPLE)?;
        Some((timer.frames().filter(|f| !is_redundant(f)).collect(), sum))
    }))
}

/// Each path is a stack. A flat row is one for the calls that no path accounts for: a root's.
fn counted_once<'a>(rows: impl Iterator<Item = (Vec<&'a str>, Sum)>) -> Vec<Stack<'a>> {
    let mut stacks = Vec::new();
    let mut by_last_frame: HashMap<&str, [Sum; 2]> = HashMap::new();
    for (frames, sum) in rows {
        let [flat, in_paths] = by_last_frame.entry(frames[frames.len() - 1]).or_default();
        if frames.len() == 1 {
            *flat += sum;
        } else {
            *in_paths += sum;
            stacks.push((frames, sum.value));
        }
    }
    for (name, [flat, in_paths]) in by_last_frame {
        if flat.rows > 0 && (in_paths.rows == 0 || flat.calls > in_paths.calls) {
            stacks.push((vec![name], flat.value - in_paths.value));
        }
    }
    stacks
}

/// Extends each stack that may be cut towards its root, for as long as there is only one way.
fn with_callers<'a>(stacks: &[Stack<'a>]) -> Vec<Stack<'a>> {
    let depth = stacks.iter().map(|(frames, _)| frames.len()).max();
    let overlap = depth.unwrap_or(1) - 1;
    // For the frames after the first, the first ones. `None` where they are a whole stack.
    let mut callers: HashMap<&[&str], HashSet<Option<&str>>> = HashMap::new();
    for (frames, _) in stacks.iter().filter(|(frames, _)| frames.len() >= overlap) {
        let (caller, rest) = frames.split_at(frames.len() - overlap);
        (callers.entry(rest).or_default()).insert(caller.first().copied());
    }
    let extended = |frames: &Vec<&'a str>| {
        let (mut frames, mut passed) = (frames.clone(), HashSet::new());
        while frames.len() > overlap
            && let Some((known, callers)) = callers.get_key_value(&frames[..overlap])
        {
            match callers.iter().next() {
                Some(None) if callers.len() == 1 => break,
                Some(&Some(only)) if callers.len() == 1 && passed.insert(known) => {
                    frames.insert(0, only);
                }
                _ => {
                    frames.insert(0, UNKNOWN_CALLERS);
                    break;
                }
            }
        }
        frames
    };
    (stacks.iter())
        .map(|(frames, value)| (extended(frames), *value))
        .collect()
}
