//! The timers that a program starts and stops itself, by handle or by name.

use std::sync::Mutex;

use rankprof_profile::names;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::recorder;
use crate::timer::{Kind, Timer};
use crate::{host, process, thread};

/// TAU's group for timers that are started by name.
pub const USER_GROUP: (&str, u64) = ("TAU_USER", 0x8000_0000);

/// Runs of white space become one space, as readers of TAU's formats would make them anyway.
pub fn tidy(spelled: &[u8]) -> String {
    let text = String::from_utf8_lossy(spelled);
    let mut name = text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    if name.is_empty() {
        process::note("a timer or event has a null or empty name, and is listed as \"(no name)\"");
        name = "(no name)".to_owned();
    }
    // Readers would take the timer for a call path.
    name.replace(names::PATH_SEPARATOR, " -> ")
}

/// Things by their tidied names, for all threads.
pub struct Registry<T: 'static>(Mutex<FxHashMap<Box<str>, &'static T>>);

impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    pub fn get_or_make(
        &self,
        spelled: &[u8],
        make: impl FnOnce(&str) -> Option<&'static T>,
    ) -> Option<&'static T> {
        host::shield(|| {
            process::get()?;
            let name = tidy(spelled);
            let mut all = self.0.lock().ok()?;
            if let Some(known) = all.get(name.as_str()) {
                return Some(*known);
            }
            let made = make(&name)?;
            all.insert(name.into(), made);
            Some(made)
        })
    }
}

/// One thread's things by their names as the program spells them.
pub struct NameCache<T: 'static>(FxHashMap<Box<[u8]>, &'static T>);

impl<T> Default for NameCache<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> NameCache<T> {
    #[inline(always)]
    pub fn get(
        &mut self,
        spelled: &[u8],
        find: impl FnOnce() -> Option<&'static T>,
    ) -> Option<&'static T> {
        self.0.get(spelled).copied().or_else(|| {
            host::shield(|| find().inspect(|&found| _ = self.0.insert(spelled.into(), found)))
        })
    }
}

static TIMERS: Registry<Timer> = Registry::new();

/// The timer of this name. The groups of its first use stick. `None` where nothing is measured.
pub fn timer(name: &[u8], (groups, mask): (&str, u64)) -> Option<&'static Timer> {
    TIMERS.get_or_make(name, |name| Timer::new(name, groups, mask, Kind::Manual))
}

#[inline(always)]
pub fn start(timer: &'static Timer) {
    thread::with_recorder(
        #[inline(always)]
        move |recorder| {
            recorder.start(timer);
            Some(())
        },
    );
}

#[inline(always)]
pub fn stop(timer: &'static Timer) {
    thread::with_recorder(
        #[inline(always)]
        move |recorder| {
            recorder.stop(timer);
            Some(())
        },
    );
}

/// For a guard's destructor, which may run while an exception unwinds the stack.
#[inline(always)]
pub fn end_scope(timer: &'static Timer) {
    thread::with_existing_recorder(
        #[inline(always)]
        move |recorder| recorder.end_scope(timer),
    );
}

/// Gives the timer that it has started.
#[inline(always)]
pub fn start_named(name: &[u8], group: (&str, u64)) -> Option<&'static Timer> {
    start_spelled(name, || timer(name, group))
}

#[inline(always)]
pub fn stop_named(name: &[u8]) {
    stop_spelled(name, || timer(name, USER_GROUP));
}

/// Starts the timer that `find` gave when this thread first saw the spelling.
#[inline(always)]
pub fn start_spelled(
    spelled: &[u8],
    find: impl FnOnce() -> Option<&'static Timer>,
) -> Option<&'static Timer> {
    thread::with_recorder(
        #[inline(always)]
        move |recorder| {
            let timer = recorder.timer_names.get(spelled, find)?;
            recorder.start(timer);
            Some(timer)
        },
    )
}

#[inline(always)]
pub fn stop_spelled(spelled: &[u8], find: impl FnOnce() -> Option<&'static Timer>) {
    thread::with_recorder(
        #[inline(always)]
        move |recorder| {
            let innermost = Some(recorder.innermost())
                .filter(|timer| timer.is_manual() && timer.name.as_bytes() == spelled);
            let timer = innermost.or_else(|| recorder.timer_names.get(spelled, find))?;
            recorder.stop(timer);
            Some(())
        },
    );
}

/// The outermost timer is usually the program's own root, which rightly runs on past this point.
pub fn note_running_at_finalize() {
    thread::with_existing_recorder(|recorder| {
        host::shield(|| {
            let mut running = recorder.running_timers();
            process::get()?.set_metadata(names::RUNNING_TIMER, &running.next()?.name);
            running.for_each(|timer| {
                recorder::note_mistake(
                    timer,
                    "was still running at MPI_Finalize, and is valued at that moment",
                )
            });
            Some(())
        });
    });
}

pub fn note_running_at_exit() {
    thread::with_existing_recorder(|recorder| {
        host::shield(|| {
            let running = recorder.running_timers();
            running.for_each(|timer| {
                recorder::note_mistake(
                    timer,
                    "was never stopped, so it ran until the profile was taken",
                )
            });
            Some(())
        });
    });
}
