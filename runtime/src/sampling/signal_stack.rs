//! A stack for the signal handler, since the thread's own may have no room for the kernel's frame.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, mem, ptr};

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

use super::{HAS_STARTED, alarm};
use crate::process;

/// Room for the kernel's frame and our handler, also inside a small handler of the program's.
pub const LEAST_SIZE: usize = libc::SIGSTKSZ;
pub static WAS_TOO_SMALL: AtomicBool = AtomicBool::new(false);

/// The program's own handlers with `SA_ONSTACK` come to run here too. Unused pages take no memory.
const SIZE: usize = 256 << 10;

pub struct SignalStack(*mut c_void);

// SAFETY: it is only an address, which the thread that made it gives back.
unsafe impl Send for SignalStack {}

impl SignalStack {
    /// `None` where the thread has one.
    pub fn unless_present() -> io::Result<Option<Self>> {
        if present().is_some() {
            return Ok(None);
        }
        let (access, flags) = (
            ProtFlags::READ | ProtFlags::WRITE,
            MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::STACK,
        );
        // SAFETY: the kernel picks a free address.
        let start = unsafe { mmap_anonymous(ptr::null_mut(), SIZE, access, flags) }?;
        install(start, 0);
        Ok(Some(Self(start)))
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // AddressSanitizer takes away and unmaps whatever stack it finds.
        if present().is_some_and(|stack| stack.ss_sp != self.0 || install(self.0, libc::SS_DISABLE))
        {
            // SAFETY: the pages are ours, and no handler runs on them any more.
            let _ = unsafe { munmap(self.0, SIZE) };
        }
    }
}

/// Keeps samples off a stack of the program's that they would overflow. Handlers may call it.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaltstack(new: *const libc::stack_t, old: *mut libc::stack_t) -> c_int {
    // SAFETY: the caller's arguments go to the kernel, which is all that glibc does with them.
    let call = || unsafe { libc::syscall(libc::SYS_sigaltstack, new, old) as c_int };
    // A forked child has no alarm.
    if new.is_null() || !HAS_STARTED.load(Relaxed) || process::get_if_started().is_none() {
        return call();
    }
    let left = alarm::suspend();
    let result = call();
    if let Some(left) = left {
        alarm::resume(left);
    }
    result
}

/// Whether a sample may be taken on this thread.
pub fn has_room() -> bool {
    let is_too_small = present().is_some_and(|stack| stack.ss_size < LEAST_SIZE);
    WAS_TOO_SMALL.fetch_or(is_too_small, Relaxed);
    !is_too_small
}

fn present() -> Option<libc::stack_t> {
    // SAFETY: zeroes are a valid description, which the call only fills in.
    let stack = unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack
    };
    (stack.ss_flags & libc::SS_DISABLE == 0).then_some(stack)
}

fn install(start: *mut c_void, flags: c_int) -> bool {
    let stack = libc::stack_t {
        ss_sp: start,
        ss_flags: flags,
        ss_size: SIZE,
    };
    // SAFETY: the pages stay mapped while they are the signal stack.
    unsafe { libc::sigaltstack(&stack, ptr::null_mut()) == 0 }
}
