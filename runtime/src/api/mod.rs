//! The entry points for timers by hand: TAU's, in C and Fortran, and PerfStubs'.
//!
//! All of them trust what C and Fortran cannot prove: that a pointer which is not null points to
//! what `include/rankprof/functions.h` says, and stays as it is during the call.

mod c;
mod fortran;
mod handle;
mod perfstubs;
mod queries;
pub mod rust;
mod session;
mod timers;

use std::ffi::{CStr, c_char};

use rustc_hash::FxHashSet;

use crate::recorder::Recorder;
use crate::{host, thread};

#[derive(Default)]
pub struct ThreadState {
    dynamic_timers: timers::DynamicTimers,
    /// The addresses of the names of the calls without effect that have been noted.
    noted: FxHashSet<usize>,
}

/// A string argument from C, which can be made only by being passed to an entry point.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// Empty for null.
    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: see the module's comment.
        unsafe { CStr::from_ptr(self.0) }.to_bytes()
    }
}

/// Runs a slow path, which costs next to nothing where nothing is measured.
fn slowly<T>(work: impl FnOnce(&mut Recorder) -> Option<T>) -> Option<T> {
    thread::with_recorder(|recorder| host::shield(|| work(recorder)))
}

/// Starts measuring the process and this thread, if they are to be measured.
fn is_measuring() -> bool {
    thread::with_recorder(|_| Some(())).is_some()
}
