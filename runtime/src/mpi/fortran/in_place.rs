//! Fortran's `MPI_IN_PLACE`, which is a variable that the MPI knows by its address.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::mpi::Word;
use crate::mpi::abi::element;
use crate::mpi::linker_tables::{Slot, Tables};

/// MPICH keeps the address for `mpif.h` and `use mpi` in this variable.
const POINTER: &str = "MPIR_F_MPI_IN_PLACE";

const NAMES: [&str; 6] = [
    POINTER,
    "MPIR_F08_MPI_IN_PLACE",
    "mpi_fortran_in_place",
    "mpi_fortran_in_place_",
    "mpi_fortran_in_place__",
    "MPI_FORTRAN_IN_PLACE",
];

static ADDRESSES: [AtomicUsize; NAMES.len()] = [const { AtomicUsize::new(0) }; NAMES.len()];

/// Several modules define each variable. The libraries' slots tell which of them is in use.
pub fn locate(libraries: &[Tables]) {
    let slots = libraries.iter().flat_map(|tables| tables.slots(..));
    let is_wanted = |slot: &Slot| NAMES.iter().any(|name| name.as_bytes() == slot.name);
    let bound: Vec<Slot> = slots.filter(is_wanted).collect();
    for (name, address) in NAMES.map(str::as_bytes).into_iter().zip(&ADDRESSES) {
        let found = bound
            .iter()
            .find(|slot| slot.name == name)
            .map(|slot| slot.content);
        let own = || {
            libraries
                .iter()
                .find_map(|tables| Some(tables.definition(name)?.address))
        };
        address.store(found.or_else(own).unwrap_or(0), Relaxed);
    }
}

/// `None` if the MPI has none of the variables.
pub fn is_at(buffer: Word) -> Option<bool> {
    let addresses = ADDRESSES.iter().map(|address| address.load(Relaxed));
    let known = NAMES
        .into_iter()
        .zip(addresses)
        .filter(|&(_, address)| address != 0);
    let matches = known.map(|(name, address)| match name {
        // SAFETY: the variable is a pointer in the library that has just been called.
        POINTER => buffer != 0 && buffer == unsafe { element::<Word>(address, 0) },
        _ => buffer == address,
    });
    matches.max()
}
