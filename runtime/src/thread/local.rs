//! Thread-local storage through the standard library.

use std::cell::Cell;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use crate::overhead::Costs;
use crate::recorder::Recorder;

thread_local! {
    static RECORDER: Cell<*mut Recorder> = const { Cell::new(std::ptr::null_mut()) };
    static COSTS: Cell<Option<&'static Costs>> = const { Cell::new(None) };
    static IS_IN_SLOW_PATH: Cell<bool> = const { Cell::new(false) };
}

#[inline(always)]
pub fn recorder() -> *mut Recorder {
    RECORDER.get()
}

#[inline(always)]
pub fn set_recorder(recorder: *mut Recorder) {
    // A signal handler must see it change in order with the recorder's use.
    compiler_fence(SeqCst);
    RECORDER.set(recorder);
    compiler_fence(SeqCst);
}

pub fn stack_limit_offset() -> isize {
    0
}

#[inline(always)]
pub fn costs() -> Option<&'static Costs> {
    COSTS.get()
}

pub fn set_costs(costs: &'static Costs) {
    COSTS.set(Some(costs));
}

pub fn replace_is_in_slow_path(is_in: bool) -> bool {
    IS_IN_SLOW_PATH.replace(is_in)
}
