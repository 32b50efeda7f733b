//! Keeps a serial program that tests `if (MPI_Init)` through a weak symbol from finding ours.

use std::ffi::CString;

use super::library;
use super::linker_tables::{self, Slot, Tables};

/// Gives weak references the null that they would hold without us. For a process without MPI.
pub fn clear_references() -> Option<()> {
    let modules = library::modules();
    let ours = modules.iter().find(|module| module.is_ours())?;
    let code = ours.range_of(ours.segment_at(clear_references as *const () as usize)?);
    // A serial stand-in for MPI defines some of the names.
    let is_only_ours = |slot: &Slot| {
        slot.name.starts_with(b"MPI_")
            && CString::new(slot.name).is_ok_and(|name| library::next_definition(&name).is_none())
    };
    for tables in modules.iter().filter_map(Tables::of) {
        let weak = tables
            .slots(code.clone())
            .filter(|slot| slot.is_imported && slot.is_weak);
        let changes = weak.filter(is_only_ours).map(|slot| (slot.address, 0));
        // If this fails and the program makes the call, it is told why that cannot work.
        let _ = linker_tables::write_words(tables.module, changes.collect());
    }
    Some(())
}
