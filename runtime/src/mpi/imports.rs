//! Where a jump in the program leads.

use super::wrappers::FUNCTIONS;

/// Whether a call of this address is timed as an MPI call.
pub fn is_wrapper(address: usize) -> bool {
    FUNCTIONS
        .iter()
        .any(|function| function.wrapper.addr() == address)
}

/// The function that a PLT entry reaches through this slot.
///
/// # Safety
/// The slot must be one of a loaded module.
pub unsafe fn import_through(slot: usize) -> Option<usize> {
    // SAFETY: the caller vouches for the slot.
    Some(unsafe { super::abi::element(slot, 0) })
}
