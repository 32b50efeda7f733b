//! Sorts a rank's threads into lanes. The threads of a lane ran one after another, so their times add up.

use crate::{ThreadProfile, names};

/// Each thread goes to the first lane that is free at its start. One whose life is not recorded,
/// such as the main thread, has a lane to itself.
pub fn of(threads: &[ThreadProfile]) -> Vec<Vec<&ThreadProfile>> {
    let life = |thread: &ThreadProfile| {
        let time = |name| thread.metadata(name)?.parse::<f64>().ok();
        let life = time(names::THREAD_START).zip(time(names::THREAD_END));
        life.unwrap_or((f64::NEG_INFINITY, f64::INFINITY))
    };
    let mut lives: Vec<_> = threads
        .iter()
        .map(|thread| (life(thread), thread))
        .collect();
    lives.sort_by(|((a, _), _), ((b, _), _)| a.total_cmp(b));
    let mut lanes: Vec<(f64, Vec<&ThreadProfile>)> = Vec::new();
    for ((start, end), thread) in lives {
        match lanes.iter_mut().find(|(free_from, _)| *free_from <= start) {
            Some((free_from, lane)) => {
                *free_from = end;
                lane.push(thread);
            }
            None => lanes.push((end, vec![thread])),
        }
    }
    lanes.into_iter().map(|(_, lane)| lane).collect()
}
