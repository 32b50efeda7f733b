//! What the program can switch while it runs: measuring as a whole, groups of timers, and purging.
//!
//! A change starts a new generation, and each thread applies it at its next call.

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::process::{self, Process};
use crate::timer::{DEFAULT_MASK, Timer};
use crate::{host, output, thread};

pub const DUMP_PREFIX: &str = "dump";

static GENERATION: AtomicU32 = AtomicU32::new(0);

static SWITCHES: Mutex<Switches> = Mutex::new(Switches {
    is_enabled: true,
    mask: u64::MAX,
    disabled_groups: BTreeSet::new(),
    enabled_groups: BTreeSet::new(),
    named_groups: Vec::new(),
    work: None,
});

struct Switches {
    is_enabled: bool,
    mask: u64,
    /// Groups that were switched by name, which goes before the mask.
    disabled_groups: BTreeSet<String>,
    enabled_groups: BTreeSet<String>,
    /// The groups that have been given a bit, in that order.
    named_groups: Vec<String>,
    /// Present once `MPI_Init` has returned.
    work: Option<Stopwatch>,
}

impl Switches {
    /// TAU's own groups have the low 32 bits, and groups by name take turns at the others.
    fn mask_of(&mut self, name: &str) -> u64 {
        let groups = &mut self.named_groups;
        let position = groups
            .iter()
            .position(|known| known == name)
            .unwrap_or_else(|| {
                groups.push(name.to_owned());
                groups.len() - 1
            });
        1 << (32 + position % 32)
    }

    fn set_bits(&mut self, mask: u64, is_enabled: bool) {
        self.mask = if is_enabled {
            self.mask | mask
        } else {
            self.mask & !mask
        };
    }
}

/// The bit of a group that the program has named.
pub fn group_mask(name: &str) -> Option<u64> {
    Some(SWITCHES.lock().ok()?.mask_of(name))
}

/// `TAU_DEFAULT` stands for all groups, the named ones too.
pub fn widened(mask: u64) -> u64 {
    if mask == DEFAULT_MASK { u64::MAX } else { mask }
}

/// The measured time between `MPI_Init` and `MPI_Finalize`.
struct Stopwatch {
    ticks: u64,
    running_since: Option<u64>,
    is_over: bool,
}

#[inline(always)]
pub fn generation() -> u32 {
    GENERATION.load(Acquire)
}

pub fn is_measured(timer: &Timer) -> bool {
    SWITCHES.lock().is_ok_and(|switches| {
        let is_in = |groups: &BTreeSet<String>| {
            timer
                .groups
                .split('|')
                .any(|group| groups.contains(group.trim()))
        };
        let is_wanted = timer.mask & switches.mask != 0 || is_in(&switches.enabled_groups);
        switches.is_enabled && is_wanted && !is_in(&switches.disabled_groups)
    })
}

/// Makes a change, with the stopwatch up to date before it and set right after it.
fn change(process: &Process, apply: impl FnOnce(&mut Switches, u64)) -> Option<()> {
    let (mut switches, now) = (SWITCHES.lock().ok()?, process.clock.now());
    if let Some(work) = &mut switches.work {
        work.ticks += work
            .running_since
            .map_or(0, |since| now.saturating_sub(since));
    }
    apply(&mut switches, now);
    let is_enabled = switches.is_enabled;
    if let Some(work) = &mut switches.work {
        work.running_since = (is_enabled && !work.is_over).then_some(now);
        process.header.work_ticks_and_one.set(work.ticks + 1);
        process
            .header
            .working_since
            .set(work.running_since.unwrap_or(0));
    }
    Some(())
}

fn switch(apply: impl FnOnce(&mut Switches, u64)) {
    host::shield(|| {
        change(process::get()?, apply);
        Some(GENERATION.fetch_add(1, Release))
    });
}

/// While this is off no timer starts, and its time goes to the timers that are running.
pub fn set_enabled(is_enabled: bool) {
    crate::sampling::set_enabled(is_enabled);
    switch(|switches, _| switches.is_enabled = is_enabled);
}

/// Switches the groups of these bits. All bits together also undo the switches by name.
pub fn set_groups_enabled(mask: u64, is_enabled: bool) {
    switch(|switches, _| {
        switches.set_bits(mask, is_enabled);
        if mask == u64::MAX {
            switches.disabled_groups.clear();
            switches.enabled_groups.clear();
        }
    });
}

pub fn set_group_enabled(name: &str, is_enabled: bool) {
    switch(|switches, _| {
        let mask = switches.mask_of(name);
        switches.set_bits(mask, is_enabled);
        let (to, from) = match is_enabled {
            true => (&mut switches.enabled_groups, &mut switches.disabled_groups),
            false => (&mut switches.disabled_groups, &mut switches.enabled_groups),
        };
        from.remove(name);
        to.insert(name.to_owned());
    });
}

/// Forgets all that every thread has measured. Running timers go on, as if started now.
pub fn purge() {
    switch(|switches, now| {
        if let Some(process) = process::get() {
            crate::counters::purge();
            process.header.purged_at.set(now);
        }
        if let Some(work) = &mut switches.work {
            work.ticks = 0;
        }
    });
    host::shield(crate::hooks::forget_throttling);
    thread::with_existing_recorder(|recorder| recorder.keep_up());
}

/// Writes this rank's profile so far as `PREFIX.N.C.T`, over the last such dump.
pub fn dump(prefix: &str) {
    host::shield_fully(|| {
        let process = process::get()?;
        process.place_by_launcher();
        output::dump(prefix, &process.snapshot()?.to_profile())
    });
}

/// The levels of `MPI_Pcontrol` that the standard gives a meaning.
pub fn pcontrol(level: c_int) {
    match level {
        0 | 1 => set_enabled(level == 1),
        2 => dump(DUMP_PREFIX),
        _ => {}
    }
}

pub fn start_work(process: &Process) {
    change(process, |switches, _| {
        switches.work = Some(Stopwatch {
            ticks: 0,
            running_since: None,
            is_over: false,
        });
    });
}

pub fn end_work(process: &Process) {
    change(process, |switches, _| {
        switches
            .work
            .iter_mut()
            .for_each(|work| work.is_over = true)
    });
}
