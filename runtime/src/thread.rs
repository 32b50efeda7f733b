//! Gives each thread its recorder: made on first use, and closed when the thread ends.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use crate::recorder::Recorder;
use crate::{host, process};

struct Slot {
    /// Set while the recorder is lent. A signal handler or allocator that reaches us in that time
    /// goes unmeasured.
    is_lent: Cell<bool>,
    recorder: UnsafeCell<Recorder>,
}

/// Stands for a slot that is being made or cannot be had. Like null, it is below every real address.
const NO_SLOT: *const Slot = ptr::without_provenance(1);

/// Runs `work` with this thread's recorder, unless nothing is being measured.
#[inline(always)]
pub fn with_recorder<T>(work: impl FnOnce(&mut Recorder) -> Option<T>) -> Option<T> {
    if pointer::get().is_null() {
        first_use();
    }
    with_existing_recorder(work)
}

/// The same, but it never makes a recorder.
#[inline(always)]
pub fn with_existing_recorder<T>(work: impl FnOnce(&mut Recorder) -> Option<T>) -> Option<T> {
    let slot = pointer::get();
    if slot <= NO_SLOT {
        return None;
    }
    // SAFETY: a slot lives until its thread ends, and `thread_ended` clears the pointer first.
    let slot = unsafe { &*slot };
    if slot.is_lent.replace(true) {
        return None;
    }
    compiler_fence(SeqCst);
    // SAFETY: only this thread reaches the slot, and the flag rules out a second loan.
    let result = work(unsafe { &mut *slot.recorder.get() });
    compiler_fence(SeqCst);
    slot.is_lent.set(false);
    result
}

#[cold]
#[inline(never)]
fn first_use() {
    pointer::set(NO_SLOT);
    let slot = host::shield(|| {
        let recorder = UnsafeCell::new(process::get()?.new_recorder()?);
        let is_lent = Cell::new(false);
        let slot = Box::into_raw(Box::new(Slot { is_lent, recorder }));
        if let Some(key) = exit_key() {
            // SAFETY: the key exists, and its destructor expects a boxed slot.
            unsafe { libc::pthread_setspecific(key, slot.cast()) };
        }
        Some(slot.cast_const())
    });
    // A thread that could get no recorder does not ask again.
    pointer::set(slot.unwrap_or(NO_SLOT));
}

fn exit_key() -> Option<libc::pthread_key_t> {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the destructor stays loaded, as the library is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(thread_ended)) } == 0).then_some(key)
    })
}

unsafe extern "C" fn thread_ended(slot: *mut c_void) {
    with_existing_recorder(|recorder| {
        recorder.close_all();
        Some(())
    });
    pointer::set(NO_SLOT);
    // SAFETY: `first_use` boxed the slot, and nothing points to it any more.
    drop(unsafe { Box::from_raw(slot.cast::<Slot>()) });
    // A later destructor may still call MPI, and then counts as a new thread.
    pointer::set(ptr::null());
}

/// Ends measuring on this thread for good.
pub fn retire() {
    pointer::set(NO_SLOT);
}

/// Initial-exec thread-local storage, which spares a shared library the call to `__tls_get_addr`.
#[cfg(target_arch = "x86_64")]
mod pointer {
    use std::arch::{asm, global_asm};

    use super::Slot;

    global_asm!(
        ".pushsection .tbss,\"awT\",@nobits",
        ".p2align 3",
        ".globl rankprof_thread_slot",
        ".hidden rankprof_thread_slot",
        "rankprof_thread_slot: .zero 8",
        ".popsection",
    );

    #[inline(always)]
    pub fn get() -> *const Slot {
        let address: usize;
        // SAFETY: this reads the thread's own word, defined above.
        unsafe {
            asm!(
                "mov {0}, qword ptr [rip + rankprof_thread_slot@GOTTPOFF]",
                "mov {0}, qword ptr fs:[{0}]",
                out(reg) address,
                options(nostack, readonly, preserves_flags),
            );
        }
        std::ptr::with_exposed_provenance(address)
    }

    pub fn set(slot: *const Slot) {
        // SAFETY: this writes the thread's own word, defined above.
        unsafe {
            asm!(
                "mov {0}, qword ptr [rip + rankprof_thread_slot@GOTTPOFF]",
                "mov qword ptr fs:[{0}], {1}",
                out(reg) _,
                in(reg) slot.expose_provenance(),
                options(nostack, preserves_flags),
            );
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod pointer {
    use std::cell::Cell;

    use super::Slot;

    thread_local! {
        static SLOT: Cell<*const Slot> = const { Cell::new(std::ptr::null()) };
    }

    #[inline(always)]
    pub fn get() -> *const Slot {
        SLOT.get()
    }

    pub fn set(slot: *const Slot) {
        SLOT.set(slot);
    }
}

/// An address in the calling function's stack frame. Deeper calls have lower ones.
#[inline(always)]
pub fn stack_address() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}
