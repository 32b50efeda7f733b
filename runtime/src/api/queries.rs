//! Lets a program read what its calling thread has measured so far. What it has not is 0.

use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_int, c_long};
use std::sync::Mutex;

use rankprof_profile::{Definitions, EventRow, ThreadProfile, names};
use rankprof_settings::Settings;

use super::handle::Handle;
use super::{Text, slowly};
use crate::arena::ARENA;
use crate::timer::Timer;
use crate::{hooks, host, snapshot};

#[derive(Default)]
struct Reading {
    definitions: Definitions,
    thread: ThreadProfile,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    calls: c_long,
    child_calls: c_long,
    exclusive: f64,
    inclusive: f64,
}

/// Answers a question, under a shield whether or not anything is measured.
fn read(answer: impl FnOnce(&Reading)) {
    let thread = Tau_get_thread();
    host::shield_fully(|| {
        let reading = crate::process::get_if_started().and_then(|_| {
            hooks::name_functions();
            let flat = Settings {
                call_paths: false,
                ..Settings::default()
            };
            let profile = snapshot::take(&ARENA, &flat)?.to_profile();
            let mut threads = profile.threads.into_iter();
            Some(Reading {
                thread: threads.find(|other| other.id.thread as c_int == thread)?,
                definitions: profile.definitions,
            })
        });
        answer(&reading.unwrap_or_default());
        Some(())
    });
}

impl Reading {
    fn timers(&self) -> impl Iterator<Item = (&str, Totals)> {
        self.thread.rows().map(|(row, values)| {
            let totals = Totals {
                calls: row.calls as c_long,
                child_calls: row.subroutines as c_long,
                exclusive: values[0].exclusive,
                inclusive: values[0].inclusive,
            };
            (&*self.definitions.timers[row.timer as usize].name, totals)
        })
    }

    fn events(&self) -> impl Iterator<Item = (&str, &EventRow)> {
        let rows = self.thread.events.iter();
        rows.map(|row| (&*self.definitions.events[row.event as usize], row))
    }
}

fn find<'a, T>(mut rows: impl Iterator<Item = (&'a str, T)>, wanted: &[u8]) -> Option<T> {
    let (_, row) = rows.find(|(name, _)| name.as_bytes() == wanted.trim_ascii())?;
    Some(row)
}

/// The name that the profile has for a timer, which may have been renamed.
fn name_of(timer: &Handle<Timer>) -> Option<String> {
    ARENA.text(&ARENA.read(timer.get()?.record)?.name)
}

fn totals_of(timer: Handle<Timer>) -> Totals {
    let mut totals = None;
    if timer.get().is_some() {
        read(|reading| {
            totals = name_of(&timer).and_then(|name| find(reading.timers(), name.as_bytes()));
        });
    }
    totals.unwrap_or_default()
}

/// A C string that lives for ever, and is made once.
fn lasting(text: &str) -> *const c_char {
    static ALL: Mutex<BTreeSet<CString>> = Mutex::new(BTreeSet::new());
    let stored = ALL.lock().ok().and_then(|mut all| {
        let text = CString::new(text).ok()?;
        all.insert(text.clone());
        Some(all.get(&text)?.as_ptr())
    });
    stored.unwrap_or(c"".as_ptr())
}

/// An array that the program may `free`.
fn array<T>(items: impl IntoIterator<Item = T>) -> *mut T {
    let items: Vec<T> = items.into_iter().collect();
    // SAFETY: malloc aligns for any of our types, and the copy fills just what was asked for.
    unsafe {
        let array = libc::malloc(size_of_val(&*items).max(1)).cast::<T>();
        if !array.is_null() {
            array.copy_from_nonoverlapping(items.as_ptr(), items.len());
        }
        array
    }
}

type Names = *mut *const c_char;

fn list<'a>(all: impl Iterator<Item = &'a str>, names: &mut Names, count: &mut c_int) {
    let all: Vec<_> = all.map(lasting).collect();
    *count = all.len() as c_int;
    *names = array(all);
}

/// An array of strings from C.
#[repr(transparent)]
struct Texts(*const Text);

impl Texts {
    fn first(&self, count: c_int) -> impl Iterator<Item = &[u8]> {
        let count = if self.0.is_null() { 0 } else { count };
        // SAFETY: the caller has said how many there are.
        (0..count).map(|index| unsafe { &*self.0.add(index as usize) }.bytes())
    }
}

#[unsafe(no_mangle)]
extern "C" fn Tau_get_thread() -> c_int {
    let position = slowly(|recorder| {
        let threads = ARENA.list(&ARENA.header()?.threads);
        (threads.iter()).position(|(_, thread)| std::ptr::eq(*thread, recorder.record.0))
    });
    position.unwrap_or(0) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn rankprof_get_calls(timer: Handle<Timer>, calls: &mut c_long) {
    *calls = totals_of(timer).calls;
}

#[unsafe(no_mangle)]
extern "C" fn rankprof_get_child_calls(timer: Handle<Timer>, calls: &mut c_long) {
    *calls = totals_of(timer).child_calls;
}

#[unsafe(no_mangle)]
extern "C" fn rankprof_get_inclusive_values(timer: Handle<Timer>, microseconds: &mut f64) {
    *microseconds = totals_of(timer).inclusive;
}

#[unsafe(no_mangle)]
extern "C" fn rankprof_get_exclusive_values(timer: Handle<Timer>, microseconds: &mut f64) {
    *microseconds = totals_of(timer).exclusive;
}

#[unsafe(no_mangle)]
extern "C" fn Tau_profile_get_name(timer: Handle<Timer>) -> *const c_char {
    slowly(|_| Some(lasting(&name_of(&timer)?))).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn Tau_profile_get_group_name(timer: Handle<Timer>) -> *const c_char {
    let groups = || ARENA.text(&ARENA.read(timer.get()?.record)?.groups);
    slowly(|_| Some(lasting(&groups()?))).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn Tau_profile_get_group(timer: Handle<Timer>) -> u64 {
    match timer.get().map(|timer| timer.mask) {
        Some(u64::MAX) | None => crate::timer::DEFAULT_MASK,
        Some(mask) => mask,
    }
}

#[unsafe(no_mangle)]
extern "C" fn Tau_get_counter_names(metrics: &mut Names, count: &mut c_int) {
    host::shield(|| {
        list([names::TIME_METRIC].into_iter(), metrics, count);
        Some(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn Tau_the_function_list(names: &mut Names, count: &mut c_int) {
    read(|reading| list(reading.timers().map(|(name, _)| name), names, count));
}

#[unsafe(no_mangle)]
extern "C" fn Tau_get_event_names(names: &mut Names, count: &mut c_int) {
    read(|reading| list(reading.events().map(|(name, _)| name), names, count));
}

#[unsafe(no_mangle)]
extern "C" fn Tau_get_function_values(
    names: Texts,
    count: c_int,
    exclusive: &mut *mut *mut f64,
    inclusive: &mut *mut *mut f64,
    calls: &mut *mut c_int,
    child_calls: &mut *mut c_int,
    metrics: &mut Names,
    metric_count: &mut c_int,
) {
    read(|reading| {
        let totals = |name| find(reading.timers(), name).unwrap_or_default();
        let rows: Vec<Totals> = names.first(count).map(totals).collect();
        let narrow = |calls: c_long| calls.try_into().unwrap_or(c_int::MAX);
        *exclusive = array(rows.iter().map(|row| array([row.exclusive])));
        *inclusive = array(rows.iter().map(|row| array([row.inclusive])));
        *calls = array(rows.iter().map(|row| narrow(row.calls)));
        *child_calls = array(rows.iter().map(|row| narrow(row.child_calls)));
    });
    Tau_get_counter_names(metrics, metric_count);
}

#[unsafe(no_mangle)]
extern "C" fn Tau_get_event_vals(
    names: Texts,
    count: c_int,
    samples: &mut *mut c_int,
    max: &mut *mut f64,
    min: &mut *mut f64,
    mean: &mut *mut f64,
    sum_of_squares: &mut *mut f64,
) {
    read(|reading| {
        let row = |name| find(reading.events(), name).copied().unwrap_or_default();
        let rows: Vec<EventRow> = names.first(count).map(row).collect();
        *samples = array(rows.iter().map(|row| row.count as c_int));
        *max = array(rows.iter().map(|row| row.max));
        *min = array(rows.iter().map(|row| row.min));
        *mean = array(rows.iter().map(|row| row.mean));
        *sum_of_squares = array(rows.iter().map(|row| row.sum_of_squares));
    });
}
