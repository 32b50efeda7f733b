//! The calls that concern the whole process, in the form that C and Fortran share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::{is_measuring, slowly};
use crate::process::{self, SETTINGS};
use crate::{control, host, manual, mpi, thread};

pub fn set_node(node: i32) {
    slowly(|_| {
        process::get()?.suggest_rank(node.try_into().ok()?);
        Some(())
    });
}

pub fn set_metadata(name: &[u8], value: &[u8]) -> Option<()> {
    let [name, value] = [name, value].map(String::from_utf8_lossy);
    if name.is_empty() {
        process::note("metadata with a null or empty name was ignored");
        return None;
    }
    process::get()?.set_metadata(&name, &value)
}

/// Runs a call of `control`, which has its own shield and needs the recorder to be free.
pub fn if_measuring(work: impl FnOnce()) {
    if is_measuring() {
        work();
    }
}

pub fn set_enabled(is_enabled: bool) {
    if_measuring(|| control::set_enabled(is_enabled));
}

/// No timer starts in a warm-up, since a purge alone would leave its calls in the trace.
pub fn begin_warm_up() {
    set_enabled(false);
}

/// Forgets all that came before, and turns timers on.
pub fn end_warm_up() {
    if_measuring(control::purge);
    set_enabled(true);
}

pub fn set_groups_enabled(mask: u64, is_enabled: bool) {
    if_measuring(|| control::set_groups_enabled(control::widened(mask), is_enabled));
}

/// Gives the group's bit.
pub fn set_group_enabled(name: &[u8], is_enabled: bool) -> Option<u64> {
    let name = String::from_utf8_lossy(name);
    control::set_group_enabled(&name, is_enabled);
    control::group_mask(&name)
}

pub fn dump(prefix: &[u8]) -> Option<()> {
    match prefix {
        [] => control::dump(control::DUMP_PREFIX),
        prefix => control::dump(&String::from_utf8_lossy(prefix)),
    }
    Some(())
}

/// A dump that replaces no earlier one of this run.
pub fn dump_next() {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    slowly(|_| dump(format!("dump-{}", COUNT.fetch_add(1, Relaxed) + 1).as_bytes()));
}

/// A numbered dump with a label, whose cost goes to a timer of its own.
pub fn snapshot(
    recorder: &mut crate::recorder::Recorder,
    label: &[u8],
    number: Option<i32>,
) -> Option<()> {
    /// File names have a limit.
    const MAX_LABEL: usize = 100;
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let plain = |&byte: &u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte),
        false => '_',
    };
    let label: String = label.iter().take(MAX_LABEL).map(plain).collect();
    let number = number.map_or(String::new(), |number| format!("_{number}"));
    let count = COUNT.fetch_add(1, Relaxed) + 1;
    let timer = manual::timer(b"TAU_PROFILE_SNAPSHOT()", ("TAU_IO", 0x10))?;
    recorder.start(timer);
    control::dump(&format!("snapshot-{count}-{label}{number}"));
    recorder.stop(timer);
    Some(())
}

/// Stops this thread's timers and saves the profile, as the process may be about to die.
pub fn exit() {
    slowly(|recorder| {
        while let Some(timer) = { recorder.manual_timers().next_back() } {
            // The program may yet come to stop it.
            timer.is_noted.store(true, Relaxed);
            recorder.stop(timer);
        }
        host::shield_fully(|| mpi::lifecycle::save_before_exit(process::get()?));
        Some(())
    });
}

/// Tells the user, once, that a call measures nothing. Its name must live for ever.
pub fn no_effect(call: &[u8]) {
    static IS_CHILD_TOLD: AtomicBool = AtomicBool::new(false);
    let words = || {
        format!(
            "{} has no effect in rankprof",
            String::from_utf8_lossy(call)
        )
    };
    let noted = thread::with_recorder(|recorder| {
        let key = call.as_ptr().addr();
        if !recorder.api.noted.contains(&key) {
            host::shield(|| {
                process::note(&words());
                Some(recorder.api.noted.insert(key))
            });
        }
        Some(())
    });
    // A forked child has no profile to carry a note, and the heap's lock may be held for ever.
    if noted.is_none()
        && call == b"TAU_REGISTER_FORK"
        && SETTINGS.settings.wants_profile()
        && !IS_CHILD_TOLD.swap(true, Relaxed)
    {
        let line = b"rankprof: TAU_REGISTER_FORK has no effect: a forked child is not measured\n";
        let _ = host::without_io_signals(|| rustix::io::write(std::io::stderr(), line));
    }
}
