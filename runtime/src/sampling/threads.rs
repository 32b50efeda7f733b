//! Starts sampling on each new thread, also on one that never makes a measured call.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use libc::{pthread_attr_t, pthread_t};

use super::{HAS_STARTED, alarm, program};
use crate::mpi::library;
use crate::{host, process, thread};

/// `pthread_exit` and cancellation unwind through it.
type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;
type Start = (Routine, *mut c_void);

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    let Some(create) = next_create() else {
        return libc::EAGAIN;
    };
    let start = host::shield(|| {
        // Another library's constructor may start threads before ours has run.
        (HAS_STARTED.load(Relaxed) || *program::STARTS_AT_LOAD).then(process::get)??;
        Some(Box::into_raw(Box::<Start>::new((routine, argument))))
    });
    // SAFETY: the caller's arguments are passed on, and the box goes to the thread if there is one.
    unsafe {
        let Some(start) = start else {
            return create(thread, attributes, routine, argument);
        };
        let result = create(thread, attributes, run_sampled, start.cast());
        host::shield(|| {
            if result != 0 {
                drop(Box::from_raw(start));
            }
            alarm::claim_signal().ok()
        });
        result
    }
}

fn next_create() -> Option<Create> {
    // No lock guards it: a thread that holds the dynamic linker's may come here too.
    static NEXT: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());
    if NEXT.load(Relaxed).is_null() {
        NEXT.store(
            library::next_definition(c"pthread_create")?.cast_mut(),
            Relaxed,
        );
    }
    // SAFETY: that is the function's type.
    unsafe { mem::transmute::<*mut (), Option<Create>>(NEXT.load(Relaxed)) }
}

unsafe extern "C-unwind" fn run_sampled(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` boxed the program's routine and argument for this thread alone.
    unsafe {
        let (routine, argument) = start.cast::<Start>().read();
        host::shield(|| {
            drop(Box::from_raw(start.cast::<Start>()));
            Some(())
        });
        // A thread's sampler comes with its recorder.
        thread::with_recorder(|_| Some(()));
        routine(argument)
    }
}
