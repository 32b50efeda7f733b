//! The functions behind `TAU.h`. Those that start with `Tau_` have TAU's signatures.

use std::ffi::{c_int, c_long};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::handle::{Handle, Variable};
use super::{Text, is_measuring, session, slowly, timers};
use crate::events::{self, Event};
use crate::manual::{self, USER_GROUP};
use crate::timer::{DEFAULT_MASK, Timer};
use crate::{control, process};

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_start(timer: Handle<Timer>) {
    if let Some(timer) = timer.get() {
        manual::start(timer);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_stop(timer: Handle<Timer>) {
    if let Some(timer) = timer.get() {
        manual::stop(timer);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_end_scope(timer: Handle<Timer>) {
    if let Some(timer) = timer.get() {
        manual::end_scope(timer);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_start_timer(timer: Handle<Timer>, _is_phase: c_int, _thread: c_int) {
    rankprof_start(timer);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_stop_timer(timer: Handle<Timer>, _thread: c_int) {
    rankprof_stop(timer);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_start(name: Text) {
    manual::start_named(name.bytes(), USER_GROUP);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_stop(name: Text) {
    manual::stop_named(name.bytes());
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_stop_current_timer() {
    timers::stop_current();
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_get_profiler(
    name: Text,
    kind: Text,
    mask: u64,
    groups: Text,
) -> Handle<Timer> {
    Handle::of(slowly(|_| {
        timers::typed(name.bytes(), kind.bytes(), mask, groups.bytes())
    }))
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_profile_c_timer(
    variable: Option<&Variable<Timer>>,
    name: Text,
    kind: Text,
    mask: u64,
    groups: Text,
) {
    if let Some(variable) = variable {
        variable.fill(|| Tau_get_profiler(name, kind, mask, groups).get());
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_numbered_timer(
    counter: &AtomicU32,
    name: Text,
    gap: Text,
    kind: Text,
    mask: u64,
    groups: Text,
) -> Handle<Timer> {
    Handle::of(slowly(|_| {
        let number = i64::from(counter.fetch_add(1, Relaxed)) + 1;
        let name = timers::numbered(&[name.bytes(), gap.bytes()].concat(), number);
        timers::typed(&name, kind.bytes(), mask, groups.bytes())
    }))
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_dynamic_start(name: Text, _is_phase: c_int) {
    slowly(|recorder| timers::start_dynamic(recorder, name.bytes()));
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_dynamic_stop(name: Text, _is_phase: c_int) {
    slowly(|recorder| timers::stop_dynamic(recorder, name.bytes()));
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_profile_param1l(value: c_long, name: Text) {
    slowly(|recorder| timers::split_by_parameter(recorder, name.bytes(), value));
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_profile_set_name(timer: Handle<Timer>, name: Text) {
    slowly(|_| timer.get()?.rename(&manual::tidy(name.bytes())));
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_profile_set_group_name(timer: Handle<Timer>, name: Text) {
    slowly(|_| timer.get()?.regroup(&String::from_utf8_lossy(name.bytes())));
}

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_map(key: u64, timer: Handle<Timer>) {
    if let Some(timer) = timer.get() {
        timers::map(key, timer);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_mapped(key: u64) -> Handle<Timer> {
    Handle::of(timers::mapped(key))
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_get_userevent(name: Text) -> Handle<Event> {
    Handle::of(slowly(|_| events::event(name.bytes())))
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_get_context_userevent(variable: Option<&Variable<Event>>, name: Text) {
    if let Some(variable) = variable {
        variable.fill(|| Tau_get_userevent(name).get());
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_userevent(event: Handle<Event>, value: f64) {
    if let Some(event) = event.get() {
        events::record(event, value, false);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_context_userevent(event: Handle<Event>, value: f64) {
    if let Some(event) = event.get() {
        events::record(event, value, true);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_trigger_userevent(name: Text, value: f64) {
    events::record_named(name.bytes(), value, false);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_trigger_context_event(name: Text, value: f64) {
    events::record_named(name.bytes(), value, true);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_set_event_name(event: Handle<Event>, name: Text) {
    slowly(|_| event.get()?.rename(&manual::tidy(name.bytes())));
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_enable_context_event(event: Handle<Event>) {
    event.get().inspect(|event| event.allow_context(true));
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_disable_context_event(event: Handle<Event>) {
    event.get().inspect(|event| event.allow_context(false));
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_metadata(name: Text, value: Text) {
    slowly(|_| session::set_metadata(name.bytes(), value.bytes()));
}

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_iteration_metadata(name: Text, iteration: c_int, value: Text) {
    slowly(|_| {
        let name = [name.bytes(), format!("_|_{iteration}").as_bytes()].concat();
        session::set_metadata(&name, value.bytes())
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_init(_count: c_int, _arguments: *const Text) {
    is_measuring();
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_register_thread() {
    is_measuring();
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_set_node(node: c_int) {
    session::set_node(node);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_get_node() -> c_int {
    slowly(|_| Some(process::get()?.rank() as c_int)).unwrap_or(-1)
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_enable_instrumentation() {
    session::set_enabled(true);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_disable_instrumentation() {
    session::set_enabled(false);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_enable_group(mask: u64) {
    session::set_groups_enabled(mask, true);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_disable_group(mask: u64) {
    session::set_groups_enabled(mask, false);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_enable_group_name(name: Text) -> u64 {
    slowly(|_| session::set_group_enabled(name.bytes(), true)).unwrap_or(DEFAULT_MASK)
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_disable_group_name(name: Text) -> u64 {
    slowly(|_| session::set_group_enabled(name.bytes(), false)).unwrap_or(DEFAULT_MASK)
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_get_profile_group(name: Text) -> u64 {
    slowly(|_| control::group_mask(&String::from_utf8_lossy(name.bytes()))).unwrap_or(DEFAULT_MASK)
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_purge() {
    session::if_measuring(control::purge);
}

// Without the `c`, these three would have the names of Fortran's subroutines.
#[unsafe(no_mangle)]
pub extern "C" fn rankprof_c_begin_warm_up() {
    session::begin_warm_up();
}

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_c_end_warm_up() {
    session::end_warm_up();
}

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_c_add_bytes(bytes: usize) {
    timers::add_bytes(bytes as u64);
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_dump() -> c_int {
    slowly(|_| session::dump(&[]));
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_dump_prefix(prefix: Text) -> c_int {
    slowly(|_| session::dump(prefix.bytes()));
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_dump_incr() -> c_int {
    session::dump_next();
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_profile_snapshot(name: Text) {
    slowly(|recorder| session::snapshot(recorder, name.bytes(), None));
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_profile_snapshot_1l(name: Text, number: c_int) {
    slowly(|recorder| session::snapshot(recorder, name.bytes(), Some(number)));
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_exit(_message: Text) {
    session::exit();
}

#[unsafe(no_mangle)]
pub extern "C" fn rankprof_no_effect(call: Text) {
    session::no_effect(call.bytes());
}

#[unsafe(no_mangle)]
pub extern "C" fn Tau_metadata_task(_name: Text, _value: Text, _task: c_int) {
    session::no_effect(b"Tau_metadata_task");
}
