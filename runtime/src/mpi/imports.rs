//! Where a jump in the program leads.

use std::ffi::CString;

use super::library;
use super::linker_tables::Tables;
use super::wrappers::{ENTRIES, FUNCTIONS};

/// Whether a call of this address is timed as an MPI call.
pub fn is_wrapper(address: usize) -> bool {
    let from_c = FUNCTIONS.iter().map(|function| function.wrapper);
    let mut wrappers = from_c.chain(ENTRIES.iter().map(|entry| entry.wrapper));
    wrappers.any(|wrapper| wrapper.addr() == address)
}

/// The function that a PLT entry reaches through this slot, though it may not be bound yet.
pub fn import_through(address: usize) -> Option<usize> {
    let modules = library::modules();
    let module = modules
        .iter()
        .find(|module| module.segment_at(address).is_some())?;
    let slot = Tables::of(module)?
        .slots(..)
        .find(|slot| slot.address == address)?;
    // Until it is bound, a slot points back into its own module.
    if module.segment_at(slot.content).is_none() {
        return Some(slot.content);
    }
    let global = library::variable(&CString::new(slot.name).ok()?).map(<*const ()>::addr);
    global.or_else(|| Some(Tables::of(module)?.definition(slot.name)?.address))
}
