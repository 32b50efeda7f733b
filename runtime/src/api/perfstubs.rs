//! The tool's side of PerfStubs, whose stub in a program looks these names up.

use std::ffi::c_int;

use super::handle::Handle;
use super::{Text, c, slowly};
use crate::events::Event;
use crate::manual::{self, USER_GROUP};
use crate::timer::Timer;

/// The profile is written at `MPI_Finalize` or exit.
#[unsafe(no_mangle)]
extern "C" fn ps_tool_finalize() {}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_initialize() {
    c::Tau_register_thread();
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_register_thread() {
    c::Tau_register_thread();
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_dump_data() {
    c::Tau_dump();
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_pause_measurement() {
    c::Tau_disable_instrumentation();
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_resume_measurement() {
    c::Tau_enable_instrumentation();
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_timer_create(name: Text) -> Handle<Timer> {
    Handle::of(slowly(|_| manual::timer(name.bytes(), USER_GROUP)))
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_timer_start(timer: Handle<Timer>) {
    c::rankprof_start(timer);
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_timer_stop(timer: Handle<Timer>) {
    c::rankprof_stop(timer);
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_start_string(name: Text) {
    c::Tau_start(name);
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_stop_string(name: Text) {
    c::Tau_stop(name);
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_stop_current() {
    c::Tau_stop_current_timer();
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_dynamic_phase_start(name: Text, index: c_int) {
    c::Tau_dynamic_start(name, index);
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_dynamic_phase_stop(name: Text, index: c_int) {
    c::Tau_dynamic_stop(name, index);
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_set_parameter(name: Text, value: i64) {
    c::Tau_profile_param1l(value, name);
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_create_counter(name: Text) -> Handle<Event> {
    c::Tau_get_userevent(name)
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_sample_counter(event: Handle<Event>, value: f64) {
    c::Tau_userevent(event, value);
}

#[unsafe(no_mangle)]
extern "C" fn ps_tool_set_metadata(name: Text, value: Text) {
    c::Tau_metadata(name, value);
}
