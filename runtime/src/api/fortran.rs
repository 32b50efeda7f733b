//! TAU's Fortran subroutines, and ours. Arguments come by reference, and strings' lengths after them all.

use std::ffi::c_int;

use super::handle::Halves;
use super::{c, session, slowly, timers};
use crate::control;
use crate::events::{self, Event};
use crate::manual::{self, USER_GROUP};
use crate::timer::{DEFAULT_MASK, Timer};

/// Exports subroutines under each of the four names that compilers give them.
macro_rules! subroutines {
    ($($($lower:ident $upper:ident),+ ($($parameters:tt)*) $body:block)*) => {$(
        subroutines!(@spell $($lower $upper)+, ($($parameters)*) $body);
    )*};
    (@spell $($lower:ident $upper:ident)+, $parameters:tt $body:block) => {$(
        subroutines!(@export stringify!($lower), $parameters $body);
        subroutines!(@export concat!(stringify!($lower), "_"), $parameters $body);
        subroutines!(@export concat!(stringify!($lower), "__"), $parameters $body);
        subroutines!(@export stringify!($upper), $parameters $body);
    )+};
    (@export $name:expr, $parameters:tt $body:block) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            extern "C" fn subroutine $parameters $body
        };
    };
}

/// A string argument, which can be made only by being passed to an entry point.
#[repr(transparent)]
struct Characters(*const u8);

/// Newer compilers pass a `size_t`, whose low half is the same.
type Length = c_int;

impl Characters {
    /// Without its padding.
    #[inline(always)]
    fn trimmed(&self, length: Length) -> &[u8] {
        if self.0.is_null() || length <= 0 {
            return &[];
        }
        // SAFETY: the compiler has passed the string's length.
        let mut text = unsafe { std::slice::from_raw_parts(self.0, length as usize) };
        while let Some(rest) = text.strip_suffix(b"        ") {
            text = rest;
        }
        text.trim_ascii_end()
    }

    /// Up to the null with which some programs end it. It is a slow path.
    fn text(&self, length: Length) -> &[u8] {
        let mut parts = self.trimmed(length).split(|&byte| byte == 0);
        parts.next().unwrap_or_default().trim_ascii()
    }

    /// As in TAU, `&` and the blanks after it are taken for what is left of a continued line.
    fn name(&self, length: Length) -> Vec<u8> {
        let lines = self.text(length).split(|&byte| byte == b'&');
        lines.flat_map(<[u8]>::trim_ascii_start).copied().collect()
    }

    fn user_timer(&self, length: Length) -> Option<&'static Timer> {
        manual::timer(&self.name(length), USER_GROUP)
    }
}

/// A handle's name may be `GROUP>NAME`.
fn grouped_timer(name: &[u8]) -> Option<&'static Timer> {
    let mut parts = name.splitn(2, |&byte| byte == b'>');
    match (parts.next(), parts.next()) {
        (Some(group @ [_, ..]), Some(name @ [_, ..])) => {
            let mask = control::group_mask(String::from_utf8_lossy(group).trim())?;
            timers::typed(name, &[], mask, group)
        }
        _ => manual::timer(name, ("TAU_DEFAULT", USER_GROUP.1)),
    }
}

/// A group's bits, from a default integer.
fn mask(group: &c_int) -> u64 {
    group.cast_unsigned().into()
}

subroutines! {
    tau_profile_timer TAU_PROFILE_TIMER, tau_phase_create_static TAU_PHASE_CREATE_STATIC
    (timer: &Halves<Timer>, name: Characters, length: Length) {
        timer.fill(|| slowly(|_| grouped_timer(&name.name(length))));
    }
    tau_profile_timer_group TAU_PROFILE_TIMER_GROUP
    (timer: &Halves<Timer>, name: Characters, group: &c_int, length: Length) {
        timer.fill(|| slowly(|_| timers::typed(&name.name(length), &[], mask(group), &[])));
    }
    tau_profile_timer_dynamic TAU_PROFILE_TIMER_DYNAMIC,
    tau_phase_create_dynamic TAU_PHASE_CREATE_DYNAMIC
    (timer: &Halves<Timer>, name: Characters, length: Length) {
        timer.set(slowly(|_| grouped_timer(&name.name(length))));
    }
    tau_profile_dynamic_iter TAU_PROFILE_DYNAMIC_ITER, tau_phase_dynamic_iter TAU_PHASE_DYNAMIC_ITER
    (iteration: &c_int, timer: &Halves<Timer>, name: Characters, length: Length) {
        let name = || timers::numbered(&name.name(length), (*iteration).into());
        timer.set(slowly(|_| grouped_timer(&name())));
    }
    tau_profile_start TAU_PROFILE_START, tau_phase_start TAU_PHASE_START (timer: &Halves<Timer>) {
        if let Some(timer) = timer.handle().get() {
            manual::start(timer);
        }
    }
    tau_profile_stop TAU_PROFILE_STOP, tau_phase_stop TAU_PHASE_STOP (timer: &Halves<Timer>) {
        if let Some(timer) = timer.handle().get() {
            manual::stop(timer);
        }
    }
    tau_start TAU_START, tau_pure_start TAU_PURE_START,
    tau_static_timer_start TAU_STATIC_TIMER_START, tau_static_phase_start TAU_STATIC_PHASE_START
    (name: Characters, length: Length) {
        start_named(name, length);
    }
    tau_stop TAU_STOP, tau_pure_stop TAU_PURE_STOP,
    tau_static_timer_stop TAU_STATIC_TIMER_STOP, tau_static_phase_stop TAU_STATIC_PHASE_STOP
    (name: Characters, length: Length) {
        stop_named(name, length);
    }
    // TAU counts the calls itself, whatever the iteration.
    tau_dynamic_timer_start TAU_DYNAMIC_TIMER_START, tau_dynamic_phase_start TAU_DYNAMIC_PHASE_START
    (_iteration: *const c_int, name: Characters, length: Length) {
        slowly(|recorder| timers::start_dynamic(recorder, &name.name(length)));
    }
    tau_dynamic_timer_stop TAU_DYNAMIC_TIMER_STOP, tau_dynamic_phase_stop TAU_DYNAMIC_PHASE_STOP
    (_iteration: *const c_int, name: Characters, length: Length) {
        slowly(|recorder| timers::stop_dynamic(recorder, &name.name(length)));
    }
    tau_profile_param_1l TAU_PROFILE_PARAM_1L (name: Characters, value: &c_int, length: Length) {
        slowly(|recorder| timers::split_by_parameter(recorder, name.text(length), (*value).into()));
    }

    tau_register_event TAU_REGISTER_EVENT, tau_register_context_event TAU_REGISTER_CONTEXT_EVENT
    (event: &Halves<Event>, name: Characters, length: Length) {
        event.fill(|| slowly(|_| events::event(&name.name(length))));
    }
    tau_event TAU_EVENT (event: &Halves<Event>, value: &Real8) {
        c::Tau_userevent(event.handle(), value.0);
    }
    tau_context_event TAU_CONTEXT_EVENT (event: &Halves<Event>, value: &Real8) {
        c::Tau_context_userevent(event.handle(), value.0);
    }
    tau_metadata TAU_METADATA
    (name: Characters, value: Characters, name_length: Length, value_length: Length) {
        slowly(|_| session::set_metadata(name.text(name_length), value.text(value_length)));
    }

    tau_profile_init TAU_PROFILE_INIT, tau_register_thread TAU_REGISTER_THREAD () {
        c::Tau_register_thread();
    }
    tau_profile_set_node TAU_PROFILE_SET_NODE (node: &c_int) { session::set_node(*node); }
    tau_profile_exit TAU_PROFILE_EXIT () { session::exit(); }
    tau_enable_instrumentation TAU_ENABLE_INSTRUMENTATION () { session::set_enabled(true); }
    tau_disable_instrumentation TAU_DISABLE_INSTRUMENTATION () { session::set_enabled(false); }
    tau_enable_group TAU_ENABLE_GROUP (group: &c_int) { c::Tau_enable_group(mask(group)); }
    tau_disable_group TAU_DISABLE_GROUP (group: &c_int) { c::Tau_disable_group(mask(group)); }
    tau_enable_all_groups TAU_ENABLE_ALL_GROUPS () { c::Tau_enable_group(DEFAULT_MASK); }
    tau_disable_all_groups TAU_DISABLE_ALL_GROUPS () { c::Tau_disable_group(DEFAULT_MASK); }
    tau_enable_group_name TAU_ENABLE_GROUP_NAME (name: Characters, length: Length) {
        slowly(|_| session::set_group_enabled(name.text(length), true));
    }
    tau_disable_group_name TAU_DISABLE_GROUP_NAME (name: Characters, length: Length) {
        slowly(|_| session::set_group_enabled(name.text(length), false));
    }
    tau_db_purge TAU_DB_PURGE () { c::Tau_purge(); }
    tau_db_dump TAU_DB_DUMP () { c::Tau_dump(); }
    tau_db_dump_incr TAU_DB_DUMP_INCR () { session::dump_next(); }
    tau_db_dump_prefix TAU_DB_DUMP_PREFIX (prefix: Characters, length: Length) {
        slowly(|_| session::dump(prefix.text(length)));
    }
    tau_profile_snapshot TAU_PROFILE_SNAPSHOT (name: Characters, length: Length) {
        slowly(|recorder| session::snapshot(recorder, name.text(length), None));
    }
    tau_profile_snapshot_1l TAU_PROFILE_SNAPSHOT_1L (name: Characters, number: &c_int, length: Length) {
        slowly(|recorder| session::snapshot(recorder, name.text(length), Some(*number)));
    }

    rankprof_begin_warm_up RANKPROF_BEGIN_WARM_UP () { session::begin_warm_up(); }
    rankprof_end_warm_up RANKPROF_END_WARM_UP () { session::end_warm_up(); }
    rankprof_add_bytes RANKPROF_ADD_BYTES (bytes: &c_int) {
        timers::add_bytes(i64::from(*bytes).cast_unsigned());
    }
    rankprof_add_bytes_8 RANKPROF_ADD_BYTES_8 (bytes: &Integer8) {
        timers::add_bytes(bytes.0.cast_unsigned());
    }

    // These only adjust what is not measured.
    tau_profile_set_context TAU_PROFILE_SET_CONTEXT,
    tau_set_interrupt_interval TAU_SET_INTERRUPT_INTERVAL,
    tau_enable_tracking_memory TAU_ENABLE_TRACKING_MEMORY,
    tau_disable_tracking_memory TAU_DISABLE_TRACKING_MEMORY,
    tau_enable_tracking_memory_headroom TAU_ENABLE_TRACKING_MEMORY_HEADROOM,
    tau_disable_tracking_memory_headroom TAU_DISABLE_TRACKING_MEMORY_HEADROOM,
    tau_enable_tracking_power TAU_ENABLE_TRACKING_POWER,
    tau_disable_tracking_power TAU_DISABLE_TRACKING_POWER,
    tau_enable_tracking_load TAU_ENABLE_TRACKING_LOAD,
    tau_disable_tracking_load TAU_DISABLE_TRACKING_LOAD,
    tau_dealloc TAU_DEALLOC () {}
}

/// A common block may leave a `real*8` with the alignment of an integer.
#[repr(C, packed(4))]
struct Real8(f64);

/// Likewise an `integer*8`.
#[repr(C, packed(4))]
struct Integer8(i64);

#[inline(never)]
fn start_named(name: Characters, length: Length) {
    manual::start_spelled(name.trimmed(length), || name.user_timer(length));
}

#[inline(never)]
fn stop_named(name: Characters, length: Length) {
    manual::stop_spelled(name.trimmed(length), || name.user_timer(length));
}

macro_rules! without_effect {
    ($($lower:ident $upper:ident),+) => {
        subroutines! { $($lower $upper () { session::no_effect(stringify!($upper).as_bytes()); })+ }
    };
}

without_effect! {
    tau_track_memory TAU_TRACK_MEMORY,
    tau_track_memory_here TAU_TRACK_MEMORY_HERE,
    tau_track_memory_headroom TAU_TRACK_MEMORY_HEADROOM,
    tau_track_memory_headroom_here TAU_TRACK_MEMORY_HEADROOM_HERE,
    tau_track_memory_footprint TAU_TRACK_MEMORY_FOOTPRINT,
    tau_track_memory_footprint_here TAU_TRACK_MEMORY_FOOTPRINT_HERE,
    tau_track_power TAU_TRACK_POWER,
    tau_track_power_here TAU_TRACK_POWER_HERE,
    tau_track_load TAU_TRACK_LOAD,
    tau_track_load_here TAU_TRACK_LOAD_HERE,
    tau_alloc TAU_ALLOC,
    tau_trace_sendmsg TAU_TRACE_SENDMSG,
    tau_trace_recvmsg TAU_TRACE_RECVMSG,
    tau_report_statistics TAU_REPORT_STATISTICS,
    tau_report_thread_statistics TAU_REPORT_THREAD_STATISTICS,
    tau_online_dump TAU_ONLINE_DUMP
}
