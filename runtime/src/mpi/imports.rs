//! Where a jump in the program leads.

use super::wrappers::{ENTRIES, FUNCTIONS};

/// Whether a call of this address is timed as an MPI call.
pub fn is_wrapper(address: usize) -> bool {
    let from_c = FUNCTIONS.iter().map(|function| function.wrapper);
    let from_fortran = ENTRIES.iter().map(|entry| entry.wrapper);
    (from_c.chain(from_fortran)).any(|wrapper| wrapper.addr() == address)
}

/// The function that a PLT entry reaches through this slot.
///
/// # Safety
/// The slot must be one of a loaded module.
pub unsafe fn import_through(slot: usize) -> Option<usize> {
    // SAFETY: the caller vouches for the slot.
    Some(unsafe { super::abi::element(slot, 0) })
}
