//! Gives each thread its recorder: made on first use, and closed when the thread ends.

#[cfg_attr(target_arch = "x86_64", path = "thread/local_x86_64.rs")]
pub mod local;

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::OnceLock;

use crate::recorder::Recorder;
use crate::{host, process};

/// Stands for a recorder that is lent, being made or not to be had. A signal handler or allocator
/// that reaches us meanwhile goes unmeasured. Like null, it is below every real address.
const UNAVAILABLE: *mut Recorder = ptr::without_provenance_mut(1);

/// Runs `work` with this thread's recorder, unless nothing is being measured.
#[inline(always)]
pub fn with_recorder<T>(work: impl FnOnce(&mut Recorder) -> Option<T>) -> Option<T> {
    let mut recorder = local::recorder();
    if recorder <= UNAVAILABLE {
        std::hint::cold_path();
        recorder = first_use(recorder)?;
    }
    lend(recorder, work)
}

/// The same, but it never makes a recorder.
#[inline(always)]
pub fn with_existing_recorder(work: impl FnOnce(&mut Recorder)) {
    let recorder = local::recorder();
    if recorder > UNAVAILABLE {
        lend(recorder, work);
    }
}

/// Asks this thread's recorder a question that needs no call, on a loan that costs no register.
#[inline(always)]
pub fn peek(question: impl FnOnce(&Recorder) -> bool) -> bool {
    let recorder = local::recorder();
    recorder > UNAVAILABLE && lend(recorder, |recorder| question(recorder))
}

/// A panic ends here, and the thread goes on unmeasured.
#[inline(always)]
fn lend<T: Default>(recorder: *mut Recorder, work: impl FnOnce(&mut Recorder) -> T) -> T {
    local::set_recorder(UNAVAILABLE);
    // SAFETY: a recorder lives until its thread ends, and only this thread reaches it, through the
    // pointer that is taken away for the time of the loan.
    let lent = unsafe { &mut *recorder };
    let result = catch_unwind(AssertUnwindSafe(
        #[inline(always)]
        move || work(lent),
    ));
    match result {
        Ok(result) => {
            local::set_recorder(recorder);
            result
        }
        Err(panic) => {
            std::mem::forget(panic);
            T::default()
        }
    }
}

/// Runs `work` with nothing on this thread being measured.
#[inline(always)]
pub fn unmeasured<T>(work: impl FnOnce() -> T) -> T {
    let recorder = local::recorder();
    local::set_recorder(UNAVAILABLE);
    let result = work();
    local::set_recorder(recorder);
    result
}

#[cold]
#[inline(never)]
fn first_use(present: *mut Recorder) -> Option<*mut Recorder> {
    if !present.is_null() {
        return None;
    }
    // A thread that can get no recorder does not ask again.
    retire();
    host::shield(|| {
        let mut recorder = Box::new(process::get()?.new_recorder()?);
        local::set_costs(&recorder.record.0.costs);
        recorder.attach_probes();
        let recorder = Box::into_raw(recorder);
        if let Some(key) = exit_key() {
            // SAFETY: the key exists. Its value only has to be even and not null.
            unsafe { libc::pthread_setspecific(key, recorder.cast()) };
        }
        Some(recorder)
    })
}

fn exit_key() -> Option<libc::pthread_key_t> {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the destructor stays loaded, as the library is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(thread_ended)) } == 0).then_some(key)
    })
}

unsafe extern "C" fn thread_ended(value: *mut c_void) {
    // Ask to be called once more, after the program's own destructors have had their round.
    if let (0, Some(key)) = (value.addr() & 1, exit_key()) {
        // SAFETY: the key exists.
        unsafe { libc::pthread_setspecific(key, value.map_addr(|address| address | 1)) };
        return;
    }
    let recorder = local::recorder();
    retire();
    // In a forked child there is none.
    if recorder > UNAVAILABLE {
        host::shield(|| {
            // SAFETY: `first_use` boxed the recorder, and nothing points to it any more.
            unsafe { Box::from_raw(recorder) }.close_all();
            Some(())
        });
    }
}

/// Ends measuring on this thread for good.
pub fn retire() {
    local::set_recorder(UNAVAILABLE);
}

/// Where the calling thread's stack ends. glibc puts a thread's descriptor just above its stack,
/// but for the main thread, whose stack is above everything.
pub fn stack_end() -> usize {
    // SAFETY: it has no preconditions.
    let descriptor = unsafe { libc::pthread_self() } as usize;
    if descriptor > stack_address() {
        descriptor & !7
    } else {
        MAIN_STACK_END
    }
}

pub const MAIN_STACK_END: usize = usize::MAX & !7;

/// An address in the calling function's stack frame. Deeper calls have lower ones.
#[inline(always)]
pub fn stack_address() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr() & !7
}
