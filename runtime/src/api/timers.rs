//! The timers whose names TAU's interface puts together, and those that it finds without a handle.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::slowly;
use crate::manual::{self, USER_GROUP};
use crate::recorder::Recorder;
use crate::timer::Timer;
use crate::{control, host, process, thread};

const PARAMETER_GROUP: &str = "TAU_PARAM";

/// The timer `NAME TYPE`, in the groups that the program has spelled out. It is a slow path.
pub fn typed(name: &[u8], kind: &[u8], mask: u64, groups: &[u8]) -> Option<&'static Timer> {
    let groups = String::from_utf8_lossy(groups);
    let groups = match groups.trim() {
        "TAU_MESSAGE" => rankprof_profile::names::MPI_GROUP,
        "" => USER_GROUP.0,
        other => other,
    };
    manual::timer(
        &[name, b" ", kind].concat(),
        (groups, control::widened(mask)),
    )
}

/// `NAME[NUMBER]`.
pub fn numbered(name: &[u8], number: i64) -> Vec<u8> {
    [name, format!("[{number}]").as_bytes()].concat()
}

/// For each name, how often this thread has started it, and which of those calls are open.
pub type DynamicTimers = FxHashMap<Box<[u8]>, (i64, Vec<&'static Timer>)>;

pub fn start_dynamic(recorder: &mut Recorder, name: &[u8]) -> Option<()> {
    let (count, open) = recorder.api.dynamic_timers.entry(name.into()).or_default();
    let timer = manual::timer(&numbered(name, *count), USER_GROUP)?;
    *count += 1;
    open.push(timer);
    recorder.start(timer);
    Some(())
}

pub fn stop_dynamic(recorder: &mut Recorder, name: &[u8]) -> Option<()> {
    let open = recorder.api.dynamic_timers.get_mut(name);
    let timer = open.and_then(|(_, open)| open.pop());
    recorder.stop(timer.or_else(|| manual::timer(name, USER_GROUP))?);
    Some(())
}

fn is_parameter(timer: &Timer) -> bool {
    timer.groups.starts_with(PARAMETER_GROUP)
}

/// Gives the rest of the innermost timer's call to a child that is named after a value.
pub fn split_by_parameter(recorder: &mut Recorder, name: &[u8], value: i64) -> Option<()> {
    if is_parameter(recorder.innermost()) {
        recorder.stop(recorder.innermost());
    }
    let parent = recorder.innermost();
    if !parent.is_manual() {
        process::note("TAU_PROFILE_PARAM1L has no effect outside a timer that is started by hand");
        return None;
    }
    let name = String::from_utf8_lossy(name);
    let name = format!("{} [ <{name}> = <{value}> ]", parent.name);
    let groups = format!("{PARAMETER_GROUP}|{}", parent.groups);
    let timer = manual::timer(name.as_bytes(), (&groups, parent.mask))?;
    // It ends with its parent, which is no mistake.
    timer.is_noted.store(true, Relaxed);
    recorder.start(timer);
    Some(())
}

/// Stops the innermost timer that the program has started, be it switched off or not.
pub fn stop_current() {
    thread::with_recorder(|recorder| {
        let innermost = recorder.manual_timers().rfind(|timer| !is_parameter(timer));
        match innermost {
            Some(timer) => recorder.stop(timer),
            None => process::note(
                "the current timer was stopped when none was running, which was ignored",
            ),
        }
        Some(())
    });
}

/// Adds to the bytes of the innermost timer that the program has started.
pub fn add_bytes(bytes: u64) {
    thread::with_recorder(|recorder| {
        // A purge that this thread has yet to apply would take these bytes with it.
        recorder.keep_up();
        let mistake = match recorder.innermost_manual_node() {
            // As from an `int` that has overflowed.
            _ if bytes.cast_signed() < 0 => {
                "a negative number of bytes was added, which was ignored"
            }
            None => "bytes were added outside any timer that is started by hand, which was ignored",
            Some(node) => {
                node.add_bytes(bytes);
                return Some(());
            }
        };
        host::shield(|| {
            process::note(mistake);
            Some(())
        })
    });
}

static MAPPINGS: Mutex<FxHashMap<u64, &'static Timer>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub fn map(key: u64, timer: &'static Timer) {
    slowly(|_| MAPPINGS.lock().ok()?.insert(key, timer));
}

pub fn mapped(key: u64) -> Option<&'static Timer> {
    thread::with_recorder(|_| MAPPINGS.lock().ok()?.get(&key).copied())
}
