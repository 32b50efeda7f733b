//! Turns an arena, ours or another process's, into a profile.

mod counts;
mod events;
mod samples;
mod timers;

use std::fs::File;
use std::io;

use indexmap::{IndexMap, IndexSet};
use rankprof_profile::compact::CompactProfile;
use rankprof_profile::{Profile, ThreadId, ThreadProfile, names};
use rankprof_settings::Settings;

pub use self::events::{add_peak_memory, peak_memory};
use crate::arena::Arena;
use crate::arena::records::{Header, MAGIC};
use crate::clock::{Clock, Moment};
pub use counts::coverage_notes;

/// Reads what a rank on this machine has measured so far, from its open arena: the entry of
/// `/proc/PID/fd` that points to `memfd:rankprof-arena`. The rank may have died since.
pub fn read_arena(file: &File) -> io::Result<Profile> {
    let profile =
        take(&*Arena::open(file)?, &Settings::default()).map(|profile| profile.to_profile());
    profile.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "not a rankprof arena"))
}

/// The profile as it stands, with open timers valued at this moment.
pub fn take(arena: &Arena, settings: &Settings) -> Option<CompactProfile> {
    take_at(arena, settings, Timescale::of(arena.header()?))
}

/// The same with open timers valued at another moment, after which none has started.
pub fn take_at(arena: &Arena, settings: &Settings, timescale: Timescale) -> Option<CompactProfile> {
    let header = arena
        .header()
        .filter(|header| header.magic.get() == MAGIC)?;
    let depth = settings.call_paths.then_some(settings.call_path_depth);
    let mut timers = timers::Rows::new(arena, timescale, depth);
    let mut samples = samples::Rows::new(arena, header, settings);
    let mut events = IndexSet::new();
    let layout = counts::layout(arena, header);
    let mut threads = Vec::new();
    for ((_, record), thread) in arena.list(&header.threads).into_iter().zip(0..) {
        let purged_at = Some(header.purged_at.get()).filter(|&tick| tick != record.purged_at.get());
        let mut profile = ThreadProfile {
            id: ThreadId {
                node: header.rank.get() as u32,
                context: 0,
                thread,
            },
            ..ThreadProfile::default()
        };
        let mut counts = counts::Counts::new(arena, &layout, record);
        timers.fill(record, purged_at, &mut counts, &mut profile);
        if purged_at.is_none() {
            profile.events = events::rows(arena, record, timescale, &mut events, |node| {
                timers.path_name(node)
            });
        }
        let times = profile.rows().map(|(_, values)| values[0].inclusive);
        if let (1.., Some(root_time)) = (thread, times.reduce(f64::max)) {
            let started = record.started.get().max(header.purged_at.get());
            let start = timescale.microseconds(started.saturating_sub(timescale.start));
            let life = [
                (names::THREAD_START, start),
                (names::THREAD_END, start + root_time),
            ];
            profile.metadata = life
                .map(|(name, time)| (name.to_owned(), format!("{time:.3}")))
                .into();
        }
        counts.describe(&mut profile);
        if let Some(samples) = &mut samples {
            samples.fill(
                record,
                layout.metrics.len(),
                &mut timers.names,
                &mut profile,
            );
            // Sampling gives every thread a root, also the MPI's helpers that only sleep.
            if thread > 0 && profile.timers.len() == 1 && profile.events.is_empty() {
                continue;
            }
        }
        // A thread that ended before a purge has nothing left.
        if thread == 0 || !profile.timers.is_empty() {
            threads.push(profile);
        }
    }
    let entries = arena.list(&header.metadata).into_iter();
    let metadata: IndexMap<String, String> = entries
        .filter_map(|(_, entry)| arena.text(&entry.name).zip(arena.text(&entry.value)))
        .collect();
    threads.first_mut()?.metadata.splice(..0, metadata);
    Some(CompactProfile {
        metrics: layout.metrics.into_iter().map(|it| it.name).collect(),
        timers: timers.names,
        events: events.into_iter().collect(),
        threads,
    })
}

/// The moment of a snapshot, and the length of a tick.
#[derive(Clone, Copy)]
pub struct Timescale {
    /// The tick at which the process started.
    start: u64,
    now: u64,
    microseconds_per_tick: f64,
}

impl Timescale {
    pub fn of(header: &Header) -> Self {
        Self::at(header, Moment::now())
    }

    pub fn at(header: &Header, now: Moment) -> Self {
        let clock = match header.uses_counter.get() {
            0 => Clock::Monotonic,
            _ => Clock::Counter,
        };
        let start = Moment {
            counter: header.start_counter.get(),
            nanoseconds: header.start_nanoseconds.get(),
        };
        Self {
            start: start.ticks(clock),
            now: now.ticks(clock),
            microseconds_per_tick: now.microseconds_per_tick(start, clock),
        }
    }

    /// The measured microseconds between `MPI_Init` and `MPI_Finalize`, as far as they have gone.
    pub fn work_time(self, header: &Header) -> Option<f64> {
        let since = Some(header.working_since.get()).filter(|&tick| tick != 0);
        let latest = since.map_or(0, |tick| self.now.saturating_sub(tick));
        Some(self.microseconds(header.work_ticks_and_one.get().checked_sub(1)? + latest))
    }

    /// Rounded to the nanosecond, as further digits are noise that files would have to carry.
    pub fn microseconds(self, ticks: u64) -> f64 {
        (ticks as f64 * self.microseconds_per_tick * 1e3).round() / 1e3
    }
}
