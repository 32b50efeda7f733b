//! Keeps our slow paths from disturbing the program that we live in.

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

#[link(name = "m")]
unsafe extern "C" {
    fn fesetenv(environment: *const c_void) -> c_int;
    fn feholdexcept(saved: *mut FloatEnvironment) -> c_int;
}

/// Room for any platform's `fenv_t`.
type FloatEnvironment = [u64; 8];

/// Runs a slow path. The program's `errno` survives it, and a panic ends here as `None`.
#[cold]
#[inline(never)]
pub fn shield<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    // SAFETY: libc gives the address of this thread's errno, which lives as long as the thread.
    let errno = unsafe { *libc::__errno_location() };
    let result = catch_unwind(AssertUnwindSafe(work));
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    result.ok().flatten()
}

/// Runs arithmetic that must neither trap, as it would under `-ffpe-trap`, nor leave exception
/// flags for the program to find.
pub fn without_float_exceptions<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(FloatEnvironment);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: the environment is one that this thread had.
            unsafe { fesetenv(self.0.as_ptr().cast()) };
        }
    }
    let mut saved = Restore(FloatEnvironment::default());
    // SAFETY: the buffer is larger than a `fenv_t`, and masked traps are what Rust code expects.
    unsafe { feholdexcept(&mut saved.0) };
    // A call that is not inlined keeps the compiler from moving arithmetic out of the bracket.
    std::hint::black_box(std::hint::black_box(work)())
}

/// Runs I/O that fails with an error, not a deadly signal, on a closed pipe or past `ulimit -f`.
pub fn without_io_signals<T>(work: impl FnOnce() -> T) -> T {
    struct Restore {
        mask: libc::sigset_t,
        newly_blocked: libc::sigset_t,
    }
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: zero is a valid time, and both sets are initialised.
            unsafe {
                let no_wait: libc::timespec = std::mem::zeroed();
                while libc::sigtimedwait(&self.newly_blocked, ptr::null_mut(), &no_wait) > 0 {}
                libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut());
            }
        }
    }
    // SAFETY: a zeroed set is empty, and the calls only read and write the sets that they are given.
    let _restore = unsafe {
        let [mut mask, mut newly_blocked] = [MaybeUninit::zeroed().assume_init(); 2];
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
        for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
            if libc::sigismember(&mask, signal) == 0 {
                libc::sigaddset(&mut newly_blocked, signal);
            }
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &newly_blocked, ptr::null_mut());
        Restore {
            mask,
            newly_blocked,
        }
    };
    work()
}

/// Runs a stage of the job's life, which may compute and do I/O, under all of the above.
pub fn shield_fully(work: impl FnOnce() -> Option<()>) {
    shield(|| without_io_signals(|| without_float_exceptions(work)));
}

/// Tells the user something on standard error, in one write so that ranks do not interleave.
pub fn say(message: impl Display) {
    let line = format!("rankprof: {message}\n");
    // With no standard error there is nobody to tell.
    let _ = without_io_signals(|| rustix::io::write(std::io::stderr(), line.as_bytes()));
}
