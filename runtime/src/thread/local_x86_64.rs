//! Initial-exec thread-local storage, which spares a shared library the call to `__tls_get_addr`.

use std::arch::{asm, global_asm};
use std::ptr;

use crate::overhead::Costs;
use crate::recorder::Recorder;

/// The offsets of the words. `hooks/fentry.S` uses the second and the third.
const RECORDER: isize = 0;
const STACK_LIMIT: isize = 8;
const COSTS: isize = 16;
const IS_IN_SLOW_PATH: isize = 24;

global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".p2align 3",
    ".globl rankprof_thread_words",
    ".hidden rankprof_thread_words",
    "rankprof_thread_words: .zero 32",
    ".popsection",
);

/// From the thread pointer to the words.
#[inline(always)]
fn offset() -> isize {
    let offset;
    // SAFETY: this reads a constant that the linker has filled in.
    unsafe {
        asm!(
            "mov {}, qword ptr [rip + rankprof_thread_words@GOTTPOFF]",
            out(reg) offset,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    offset
}

#[inline(always)]
fn load<const WORD: isize>() -> usize {
    let value;
    // SAFETY: this reads one of the thread's own words.
    unsafe {
        asm!(
            "mov {}, qword ptr fs:[{} + {}]",
            lateout(reg) value,
            in(reg) offset(),
            const WORD,
            options(nostack, readonly, preserves_flags),
        );
    }
    value
}

#[inline(always)]
fn store<const WORD: isize>(value: usize) {
    // SAFETY: this writes one of the thread's own words.
    unsafe {
        asm!(
            "mov qword ptr fs:[{} + {}], {}",
            in(reg) offset(),
            const WORD,
            in(reg) value,
            options(nostack, preserves_flags),
        );
    }
}

#[inline(always)]
pub fn recorder() -> *mut Recorder {
    ptr::with_exposed_provenance_mut(load::<RECORDER>())
}

#[inline(always)]
pub fn set_recorder(recorder: *mut Recorder) {
    store::<RECORDER>(recorder.expose_provenance());
}

pub fn stack_limit_offset() -> isize {
    offset() + STACK_LIMIT
}

/// The thread must have its costs by now, as the exit hook counts there below the limit.
#[inline(always)]
pub fn set_stack_limit(limit: usize) {
    store::<STACK_LIMIT>(limit);
}

#[inline(always)]
pub fn costs() -> Option<&'static Costs> {
    // SAFETY: the word is null or comes from a static reference.
    unsafe { ptr::with_exposed_provenance::<Costs>(load::<COSTS>()).as_ref() }
}

pub fn set_costs(costs: &'static Costs) {
    store::<COSTS>(ptr::from_ref(costs).expose_provenance());
}

pub fn replace_is_in_slow_path(is_in: bool) -> bool {
    let was_in = load::<IS_IN_SLOW_PATH>() != 0;
    store::<IS_IN_SLOW_PATH>(is_in.into());
    was_in
}
