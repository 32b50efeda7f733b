//! The time of MPI calls by the place in the program that made them.
//!
//! These are user events, not timers, so no time counts twice.

use std::cell::LazyCell;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use rankprof_profile::names;

use super::function::Function;
use super::series;
use crate::addresses::Addresses;
use crate::arena::ARENA;
use crate::arena::records::Sizes;
use crate::overhead::{self, Step};
use crate::thread;

pub static IS_WANTED: AtomicBool = AtomicBool::new(false);

/// The records that have yet to get their names, with their functions and return addresses.
static UNNAMED: Mutex<Vec<(&'static Sizes, &'static Function, usize)>> = Mutex::new(Vec::new());

#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".p2align 3",
    ".globl rankprof_mpi_caller",
    ".hidden rankprof_mpi_caller",
    "rankprof_mpi_caller: .zero 8",
    ".popsection",
);

/// Defines an entry point that notes where its return address lies, which Rust cannot ask, and
/// jumps to a wrapper. It changes only a register that no call passes anything in.
#[cfg(target_arch = "x86_64")]
macro_rules! entry_point {
    ($(#[$export:meta])? $name:ident($($word:ident: $type:ty,)*) $(-> $result:ty)? = $wrapper:ident) => {
        $(#[$export])?
        #[unsafe(naked)]
        unsafe extern "C-unwind" fn $name($($word: $type),*) $(-> $result)? {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "mov r10, qword ptr [rip + rankprof_mpi_caller@GOTTPOFF]",
                "mov qword ptr fs:[r10], rsp",
                "jmp {}",
                ".cfi_endproc",
                sym $wrapper,
            )
        }
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! entry_point {
    ($(#[$export:meta])? $name:ident($($word:ident: $type:ty,)*) $(-> $result:ty)? = $wrapper:ident) => {
        $(#[$export])?
        unsafe extern "C-unwind" fn $name($($word: $type),*) $(-> $result)? {
            unsafe { $wrapper($($word),*) }
        }
    };
}
pub(super) use entry_point;

/// Where the return address of this thread's latest MPI call lies, or 0 where that is not known.
#[inline(always)]
pub fn return_slot() -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        let address;
        // SAFETY: this reads the thread's own word.
        unsafe {
            std::arch::asm!(
                "mov {0}, qword ptr [rip + rankprof_mpi_caller@GOTTPOFF]",
                "mov {0}, qword ptr fs:[{0}]",
                out(reg) address,
                options(nostack, readonly, preserves_flags),
            );
        }
        address
    }
    #[cfg(not(target_arch = "x86_64"))]
    0
}

fn event_name(function: &Function, place: &str) -> String {
    format!("{}{}() from {place}", names::CALL_SITE, function.name())
}

/// # Safety
/// `slot` must be what [`return_slot`] gave in a wrapper that has not returned.
#[inline(never)]
pub unsafe fn record(function: &'static Function, slot: usize, ticks: u64) {
    let address = match slot {
        0 => 0,
        // SAFETY: the slot is on this thread's stack.
        _ => unsafe { super::abi::element(slot, 0) },
    };
    thread::with_existing_recorder(|recorder| {
        let (thread, key) = (recorder.record, (ptr::from_ref(function).addr(), address));
        let site = series::cached(&mut recorder.mpi.callers, key, || {
            let site = series::add(
                thread,
                &event_name(function, "an unknown place"),
                Sizes::TICKS,
            )?;
            UNNAMED.lock().ok()?.push((site, function, address));
            Some(site)
        });
        if let Some(site) = site {
            overhead::count(Step::Series, 1);
            site.add(ticks);
        }
    });
}

/// Names the places that have made calls since it last ran.
pub fn name_callers() -> Option<()> {
    let sites = std::mem::take(&mut *UNNAMED.lock().ok()?);
    let addresses = LazyCell::new(Addresses::of_this_process);
    for (site, function, address) in sites.into_iter().filter(|site| site.2 != 0) {
        let name = event_name(function, &addresses.locate(address, true).to_string());
        site.operation.set(ARENA.store_text(&name)?);
    }
    Some(())
}
