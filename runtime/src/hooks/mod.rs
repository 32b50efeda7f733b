//! The runtime's half of the compiler hooks. The other half, in `runtime/hooks/`, is linked into
//! each instrumented module.

#[cfg(target_arch = "x86_64")]
mod fentry;
mod module;
#[cfg(target_arch = "x86_64")]
mod tail_calls;
mod throttle;

use module::Descriptor;
pub use module::{forget_throttling, name_functions};
pub use throttle::Usage;

use crate::thread;

#[derive(Default)]
pub struct ThreadState {
    #[cfg(target_arch = "x86_64")]
    jumps: tail_calls::Jumps,
}

/// The entry hook of `-finstrument-functions`, with the stack pointer of the function that called it.
#[unsafe(no_mangle)]
extern "C" fn rankprof_enter_function(
    descriptor: &Descriptor,
    site: usize,
    stack: usize,
    function: usize,
) {
    thread::with_recorder(
        #[inline(always)]
        move |recorder| {
            let module = descriptor
                .module()
                .filter(|_| !recorder.is_foreign(stack))?;
            // Functions that were inlined into each other have one stack pointer, and none ends another.
            let slot = stack - size_of::<usize>();
            recorder.enter_call(module.key(site), [slot, stack, function], |caller| {
                module.timer_at(site, function, caller)
            })
        },
    );
}

#[unsafe(no_mangle)]
extern "C" fn rankprof_exit_function(function: usize) {
    if thread::peek(|recorder| recorder.may_be_in(function)) {
        leave_function(function);
    } else if let Some(costs) = thread::local::costs() {
        costs.skipped_calls.add(1);
    }
}

/// Apart, so that the exit of a function that is not measured saves no registers.
#[inline(never)]
extern "C" fn leave_function(function: usize) {
    thread::with_existing_recorder(
        #[inline(always)]
        move |recorder| recorder.leave_function(function),
    );
}

/// An exception has been caught, or a `longjmp` will land, in the function with this stack pointer.
#[unsafe(no_mangle)]
extern "C" fn rankprof_unwind_to(stack: usize) {
    thread::with_existing_recorder(
        #[inline(always)]
        move |recorder| {
            if !recorder.is_foreign(stack) {
                recorder.unwind_to(stack.saturating_sub(1) & !1);
            }
        },
    );
}
