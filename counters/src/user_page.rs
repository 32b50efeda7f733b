//! Reads a hardware counter with no system call, by the protocol in `linux/perf_event.h`.

use std::os::fd::BorrowedFd;
use std::ptr;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use perf_event_open_sys::bindings::perf_event_mmap_page as Page;
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use rustix::param::page_size;

const CAN_READ_COUNTER: u64 = 1 << 2;
const CAN_READ_TIME: u64 = 1 << 3;

/// The page in which the kernel tells where an event is being counted.
pub struct UserPage(*const Page);

// SAFETY: the page is only read, and stays mapped until it is dropped.
unsafe impl Send for UserPage {}
// SAFETY: as above.
unsafe impl Sync for UserPage {}

impl UserPage {
    pub fn map(event: BorrowedFd) -> Option<Self> {
        if !cfg!(target_arch = "x86_64") {
            return None;
        }
        let (anywhere, size) = (ptr::null_mut(), page_size());
        // SAFETY: a new mapping disturbs no other.
        let page = unsafe { mmap(anywhere, size, ProtFlags::READ, MapFlags::SHARED, event, 0) };
        Some(Self(page.ok()?.cast()))
    }

    /// The time enabled, the time counting and the count, if the event is on a counter now.
    #[inline]
    pub fn read(&self) -> Option<[u64; 3]> {
        // SAFETY: the page is mapped, and the kernel has said that this thread may read the counter.
        unsafe { read(self.0, |counter| registers(counter)) }
    }
}

impl Drop for UserPage {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and is not used again.
        let _ = unsafe { munmap(self.0.cast_mut().cast(), page_size()) };
    }
}

/// A counter's register, and the CPU's clock.
#[cfg(target_arch = "x86_64")]
#[inline]
unsafe fn registers(counter: u32) -> [u64; 2] {
    let (low, high): (u32, u32);
    // SAFETY: the caller vouches for the counter, and both instructions only read.
    unsafe {
        std::arch::asm!("rdpmc", in("ecx") counter, out("eax") low, out("edx") high, options(nostack, preserves_flags));
        [
            u64::from(high) << 32 | u64::from(low),
            std::arch::x86_64::_rdtsc(),
        ]
    }
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn registers(_: u32) -> [u64; 2] {
    unreachable!("no page is mapped on this architecture")
}

/// # Safety
/// The page must be readable.
#[inline]
unsafe fn read(page: *const Page, mut registers: impl FnMut(u32) -> [u64; 2]) -> Option<[u64; 3]> {
    macro_rules! field {
        ($($name:ident).+) => {
            // SAFETY: the caller vouches for the page, which the kernel may change at any time.
            unsafe { (&raw const (*page).$($name).+).read_volatile() }
        };
    }
    loop {
        let version = field!(lock);
        compiler_fence(SeqCst);
        let abilities = field!(__bindgen_anon_1.capabilities);
        let (enabled, running) = (field!(time_enabled), field!(time_running));
        // Stale times will do only while there is nothing to scale.
        let has_time = abilities & CAN_READ_TIME != 0;
        if abilities & CAN_READ_COUNTER == 0 || !(has_time || enabled == running) {
            return None;
        }
        let [raw, cycles] = registers(field!(index).checked_sub(1)?);
        let unused = 64_u32.wrapping_sub(field!(pmc_width).into());
        let signed = (raw as i64).wrapping_shl(unused).wrapping_shr(unused);
        let count = field!(offset).wrapping_add(signed) as u64;
        let scaled = u128::from(cycles) * u128::from(field!(time_mult));
        let scaled = scaled.wrapping_shr(field!(time_shift).into()) as u64;
        let since = field!(time_offset).wrapping_add(scaled) * u64::from(has_time);
        compiler_fence(SeqCst);
        if field!(lock) == version {
            return Some([
                enabled.wrapping_add(since),
                running.wrapping_add(since),
                count,
            ]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(index: u32, abilities: u64) -> Page {
        let mut page = Page {
            index,
            offset: 1000,
            pmc_width: 48,
            time_enabled: 400,
            time_running: 100,
            time_mult: 3,
            time_shift: 1,
            time_offset: 50_u64.wrapping_neg(),
            ..Page::default()
        };
        page.__bindgen_anon_1.capabilities = abilities;
        page
    }

    #[test]
    fn the_register_is_signed_and_a_changed_page_is_read_again() {
        let mut page = page(3, CAN_READ_COUNTER | CAN_READ_TIME);
        let page = &raw mut page;
        // SAFETY: the page is on this stack.
        let reading = unsafe {
            read(page, |counter| {
                assert_eq!(counter, 2);
                ((*page).lock, (*page).time_enabled) = (2, 500);
                [(1 << 48) - 7, 40]
            })
        };
        assert_eq!(reading, Some([510, 110, 993]));
    }

    #[test]
    fn no_register_is_read_unless_the_kernel_allows() {
        let both = CAN_READ_COUNTER | CAN_READ_TIME;
        for page in [
            page(0, both),
            page(1, CAN_READ_TIME),
            page(1, CAN_READ_COUNTER),
        ] {
            // SAFETY: the page is on this stack.
            assert_eq!(unsafe { read(&page, |_| panic!()) }, None);
        }
    }
}
