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

/// Runs a slow path. The program's `errno` and vector registers survive it, a signal handler that
/// interrupts it is not measured, and a panic ends here as `None`.
#[cold]
#[inline(never)]
pub fn shield<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    let (mut work, mut result) = (Some(work), None);
    shielded(&mut || result = work.take().and_then(|work| work()));
    result
}

#[inline(never)]
fn shielded(work: &mut dyn FnMut()) {
    keeping_vector_registers(|| {
        // SAFETY: libc gives the address of this thread's errno, which lives as long as the thread.
        let errno = unsafe { *libc::__errno_location() };
        crate::thread::unmeasured(|| {
            crate::overhead::timing_slow_path(|| drop(catch_unwind(AssertUnwindSafe(work))));
        });
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = errno };
    });
}

/// gcc's hooks run where arguments and results are still in registers, of which libc's string
/// functions clear the upper parts.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn keeping_vector_registers(work: impl FnOnce()) {
    use std::arch::asm;

    /// The x87, SSE, AVX and AVX-512 state.
    const COMPONENTS: u32 = 0xe7;
    #[repr(C, align(64))]
    struct Area {
        legacy: MaybeUninit<[u8; 512]>,
        header: [u64; 8],
        extended: MaybeUninit<[u8; 2112]>,
    }
    let mut area = MaybeUninit::<Area>::uninit();
    let area = area.as_mut_ptr();
    // SAFETY: the area is aligned and has room for those components, its header is zeroed as xrstor
    // demands, and what is restored is what was saved.
    unsafe {
        if is_x86_feature_detected!("xsave") {
            // One word at a time, as a loop could become a call of memset.
            (0..8).for_each(|word| (&raw mut (*area).header[word]).write_volatile(0));
            asm!("xsave64 [{}]", in(reg) area, in("eax") COMPONENTS, in("edx") 0, options(nostack));
            work();
            asm!("xrstor64 [rdi]", in("rdi") area, in("eax") COMPONENTS, in("edx") 0, clobber_abi("C"), options(nostack));
        } else {
            asm!("fxsave64 [{}]", in(reg) area, options(nostack));
            work();
            asm!("fxrstor64 [rdi]", in("rdi") area, clobber_abi("C"), options(nostack));
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn keeping_vector_registers(work: impl FnOnce()) {
    work();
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

/// Blocks this thread's signals until it is dropped.
pub struct HeldSignals(libc::sigset_t);

impl HeldSignals {
    pub fn new() -> Self {
        // SAFETY: a zeroed set is valid, and the calls only use the sets that they are given.
        unsafe {
            let [mut all, mut before] = [std::mem::zeroed(); 2];
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
            Self(before)
        }
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // SAFETY: the set is the mask that this thread had.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}

/// Runs a stage of the job's life, which may compute and do I/O, under all of the above.
pub fn shield_fully(work: impl FnOnce() -> Option<()>) {
    shield(|| without_io_signals(|| without_float_exceptions(work)));
}

/// Has a panic say whose fault it is. Only for a copy of Rust's library that is ours alone.
pub fn explain_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        let cause = panic.payload_as_str().unwrap_or_default();
        say(format!(
            "internal error at {place}: {cause}; please report it, and check the profile"
        ));
    }));
}

/// Tells the user something on standard error, in one write so that ranks do not interleave.
pub fn say(message: impl Display) {
    let line = format!("rankprof: {message}\n");
    // With no standard error there is nobody to tell.
    let _ = without_io_signals(|| rustix::io::write(std::io::stderr(), line.as_bytes()));
}
