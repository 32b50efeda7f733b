//! What readers do alike with each thread that they have read.

use super::catalogue::sort_rows;
use crate::limits::RANK;
use crate::{EventRow, ThreadId, ThreadProfile, TimerRow, Value, names};

/// A block ends with the rank that brings it to this [`weight`]. Blocks become a pack's row groups.
pub(crate) const BLOCK_ROWS: usize = 1 << 18;

/// The memory that a thread takes, in rows. Four metrics or 64 bytes of metadata add a row.
pub(crate) fn weight(thread: &ThreadProfile) -> usize {
    let entries = thread.metadata.iter();
    let metadata = entries.map(|(name, value)| 1 + (name.len() + value.len()) / 64);
    let timers = thread.timers.len().max(thread.values.len() / 4);
    1 + timers + thread.events.len() + metadata.sum::<usize>()
}

pub(crate) fn check_id(id: ThreadId) -> Result<ThreadId, String> {
    RANK.check(id.node.max(id.context).max(id.thread))?;
    Ok(id)
}

/// Adds a remark that every view shows, and that a pack keeps.
pub(crate) fn add_note(thread: &mut ThreadProfile, text: &str) {
    let notes = (thread.metadata.iter()).filter(|(name, _)| name.starts_with(names::NOTE));
    if notes.clone().all(|(_, known)| known != text) {
        let name = format!("{}on reading {}", names::NOTE, notes.count() + 1);
        thread.metadata.push((name, text.to_owned()));
    }
}

/// Sorts the rows, and makes one of those that have the same name.
pub(crate) fn add_up_repeats(thread: &mut ThreadProfile) {
    sort_rows(thread);
    thread.events.dedup_by(|later, row| {
        let is_repeat = later.event == row.event;
        if is_repeat {
            pool(row, later);
        }
        is_repeat
    });
    if thread.timers.is_sorted_by(|a, b| a.timer < b.timer) {
        return;
    }
    let (mut timers, mut sums) = (Vec::<TimerRow>::new(), Vec::<Value>::new());
    for (row, values) in thread.rows() {
        let Some(first) = timers.last_mut().filter(|first| first.timer == row.timer) else {
            timers.push(row.clone());
            sums.extend(values);
            continue;
        };
        first.calls += row.calls;
        first.subroutines += row.subroutines;
        for (sum, value) in sums.iter_mut().rev().zip(values.iter().rev()) {
            sum.exclusive += value.exclusive;
            sum.inclusive += value.inclusive;
        }
    }
    (thread.timers, thread.values) = (timers, sums);
}

/// The extremes of an event without values mean nothing.
fn pool(row: &mut EventRow, other: &EventRow) {
    if row.count == 0.0 {
        *row = *other;
    } else if other.count != 0.0 {
        let count = row.count + other.count;
        row.mean = (row.mean * row.count + other.mean * other.count) / count;
        (row.count, row.max, row.min) = (count, row.max.max(other.max), row.min.min(other.min));
        row.sum_of_squares += other.sum_of_squares;
    }
}
