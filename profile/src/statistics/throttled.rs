//! TAU throttles rank by rank, so `f` and `f [THROTTLED]` can be two timers. People see them as one.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{RankSet, Statistics, TimerStatistics};
use crate::input::Block;
use crate::kind::{THROTTLED_SUFFIX, TimerKind};
use crate::{Definitions, Timer};

/// The positions of a timer and of its throttled twin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Twins {
    /// The timer where it was measured to the end.
    pub plain: u32,
    /// The timer where it was throttled.
    pub throttled: u32,
}

impl Twins {
    /// All pairs among some timers.
    pub fn among(timers: &[Timer]) -> Vec<Self> {
        let numbered = || timers.iter().zip(0..);
        let throttled = numbered().filter_map(|(timer, at)| {
            let plain = timer.name.strip_suffix(THROTTLED_SUFFIX)?.trim_end();
            (timer.kind() == TimerKind::Flat).then_some((plain, at))
        });
        let throttled: FxHashMap<&str, u32> = throttled.collect();
        let pair = |(timer, plain): (&Timer, u32)| {
            let throttled = *throttled.get(timer.name.as_str())?;
            Some(Self { plain, throttled })
        };
        numbered().filter_map(pair).collect()
    }

    /// The position that stands for both. Rows that were read before the later one was defined
    /// have it already.
    pub fn first(self) -> u32 {
        self.plain.min(self.throttled)
    }

    /// The other position.
    pub fn second(self) -> u32 {
        self.plain.max(self.throttled)
    }
}

impl Block {
    /// Moves the rows of each pair to its first position.
    pub fn join_twins(&mut self) {
        let metrics = self.definitions.metrics.len();
        for twins in Twins::among(&self.definitions.timers) {
            for thread in &mut self.threads {
                let place_of = |timer| thread.timers.binary_search_by_key(&timer, |row| row.timer);
                if let (Err(to), Ok(from)) = (place_of(twins.first()), place_of(twins.second())) {
                    thread.timers[from].timer = twins.first();
                    thread.timers[to..=from].rotate_right(1);
                    thread.values[to * metrics..(from + 1) * metrics].rotate_right(metrics);
                }
            }
        }
    }
}

/// A timer that was throttled on some ranks only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PartlyThrottled {
    /// Its two positions.
    pub twins: Twins,
    /// Where it was throttled.
    pub ranks: RankSet,
    /// The statistics of both together.
    pub joined: TimerStatistics,
}

impl Statistics {
    /// Moves the statistics of each pair to its first position, and names it so. A timer that is
    /// throttled on some ranks gets its plain name, and the group of throttled timers.
    pub fn join_twins(&mut self, definitions: &mut Arc<Definitions>) {
        for twins in Twins::among(&definitions.timers) {
            let place_of = |timer| self.timers.binary_search_by_key(&timer, |of| of.timer).ok();
            let named = |timer: u32| definitions.timers[timer as usize].clone();
            let both = self.partly_throttled.iter().find(|it| it.twins == twins);
            let (name, joined) = match (place_of(twins.first()), place_of(twins.second()), both) {
                (Some(first), Some(second), Some(both)) => {
                    self.timers.remove(second);
                    self.timers.remove(first);
                    let mut name = named(twins.plain);
                    name.groups.push_str("|TAU_DISABLE");
                    (name, both.joined.clone())
                }
                (None, Some(second), _) => (named(twins.second()), self.timers.remove(second)),
                _ => continue,
            };
            let timer = twins.first();
            Arc::make_mut(definitions).timers[timer as usize] = name;
            let place = self.timers.partition_point(|of| of.timer < timer);
            self.timers
                .insert(place, TimerStatistics { timer, ..joined });
        }
    }
}
