//! A stack for the signal handler, since the thread's own may have no room for the kernel's frame.

use std::ffi::c_void;
use std::{io, mem, ptr};

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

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
        if present().is_some_and(|start| start != self.0 || install(self.0, libc::SS_DISABLE)) {
            // SAFETY: the pages are ours, and no handler runs on them any more.
            let _ = unsafe { munmap(self.0, SIZE) };
        }
    }
}

fn present() -> Option<*mut c_void> {
    // SAFETY: zeroes are a valid description, which the call only fills in.
    let stack = unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack
    };
    (stack.ss_flags & libc::SS_DISABLE == 0).then_some(stack.ss_sp)
}

fn install(start: *mut c_void, flags: libc::c_int) -> bool {
    let stack = libc::stack_t {
        ss_sp: start,
        ss_flags: flags,
        ss_size: SIZE,
    };
    // SAFETY: the pages stay mapped while they are the signal stack.
    unsafe { libc::sigaltstack(&stack, ptr::null_mut()) == 0 }
}
