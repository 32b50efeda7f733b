//! Derives TAU's `[SAMPLE]` and `[CONTEXT]` rows from the tables of samples.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use rankprof_profile::compact::{Path, TimerNames, Word};
use rankprof_profile::{ThreadProfile, TimerRow, Value, names};
use rankprof_settings::{Resolution, Settings};
use rustc_hash::FxHashMap;

use crate::addresses::Addresses;
use crate::arena::records::{Header, Node, ThreadRecord};
use crate::arena::{ARENA, Arena};
use crate::sampling::table::{self, Slot};

/// Samples, and the nanoseconds that they stand for.
type Count = [u64; 2];

/// Builds the sample rows of a process's threads.
pub struct Rows<'a> {
    arena: &'a Arena,
    settings: &'a Settings,
    /// By the offset of their call path.
    slots: FxHashMap<u32, Vec<&'a Slot>>,
    addresses: Addresses,
    places: FxHashMap<u64, Word>,
}

impl<'a> Rows<'a> {
    /// `None` without sampling, and for another process, whose addresses mean nothing here.
    pub fn new(arena: &'a Arena, header: &'a Header, settings: &'a Settings) -> Option<Self> {
        (settings.sampling && std::ptr::eq(arena, &ARENA)).then_some(())?;
        let mut slots: FxHashMap<u32, Vec<&Slot>> = FxHashMap::default();
        for slot in table::current(arena, header).flat_map(|table| &table.slots) {
            if let Some(path) = slot.path.get() {
                slots.entry(path.id()).or_default().push(slot);
            }
        }
        Some(Self {
            arena,
            settings,
            slots,
            addresses: Addresses::of_this_process(),
            places: FxHashMap::default(),
        })
    }

    /// Adds a thread's rows to its profile. Of its metrics, samples have only the first: time.
    pub fn fill(
        &mut self,
        thread: &ThreadRecord,
        metrics: usize,
        timers: &mut TimerNames,
        profile: &mut ThreadProfile,
    ) {
        // By row, with whether it is a context's, which has no exclusive time.
        let mut rows: BTreeMap<(u32, bool), Count> = BTreeMap::new();
        let [sample_groups, context_groups] = ["TAU_SAMPLE", "TAU_SAMPLE_CONTEXT"].map(|group| {
            [group, &format!("{group}|{}", names::CALLPATH_GROUP)].map(|text| timers.word(text))
        });
        for (offset, node) in self.arena.list(&thread.nodes) {
            let Some(slots) = self.slots.remove(&offset.id()) else {
                continue;
            };
            let Some((callers, context)) = self.context(node, timers) else {
                continue;
            };
            let in_context = timers.step(Some(callers), context);
            for slot in slots {
                let place = self.place(slot.address.get(), timers);
                for (from, word, [flat, in_path]) in [
                    (callers, context, context_groups),
                    (in_context, place, sample_groups),
                ] {
                    for (from, groups) in [(None, flat), (Some(from), in_path)] {
                        let path = timers.step(from, word);
                        let row = (timers.define(path, groups), word == context);
                        let [samples, nanoseconds] = rows.entry(row).or_default();
                        *samples += u64::from(slot.samples.load(Relaxed));
                        *nanoseconds += slot.nanoseconds.get();
                    }
                }
            }
        }
        for ((timer, is_context), [samples, nanoseconds]) in rows {
            let time = nanoseconds as f64 / 1e3;
            profile.timers.push(TimerRow {
                timer,
                calls: samples as f64,
                subroutines: 0.0,
                detail: None,
            });
            profile.values.push(Value {
                exclusive: if is_context { 0.0 } else { time },
                inclusive: time,
            });
            (profile.values).extend((1..metrics).map(|_| Value::UNAVAILABLE));
        }
    }

    /// A node's call path, as long as the settings allow, and the name of its context.
    fn context(&self, node: &Node, timers: &mut TimerNames) -> Option<(Path, Word)> {
        let depth = match self.settings.call_paths {
            true => self.settings.call_path_depth,
            false => 1,
        };
        let lineage = std::iter::successors(Some(node), |node| self.arena.read(node.parent.get()?));
        let name = |node: &Node| self.arena.text(&self.arena.read(node.timer.get()?)?.name);
        let lineage: Vec<String> = lineage.take(depth).map_while(name).collect();
        let context = timers.word(&format!("{}{}", names::CONTEXT, lineage.first()?));
        let path = lineage.iter().rev().fold(None, |from, name| {
            let word = timers.word(name);
            Some(timers.step(from, word))
        });
        Some((path?, context))
    }

    fn place(&mut self, address: u64, timers: &mut TimerNames) -> Word {
        *self.places.entry(address).or_insert_with(|| {
            let mut location = self.addresses.locate(address as usize, false);
            let resolution = self.settings.sample_resolution;
            if let Some((_, line)) = &mut location.line
                && resolution != Resolution::Line
            {
                *line = 0;
                if resolution == Resolution::File {
                    location.function.clear();
                }
            }
            timers.word(&format!(
                "{}{}",
                names::SAMPLE,
                location.to_string().trim_start()
            ))
        })
    }
}
