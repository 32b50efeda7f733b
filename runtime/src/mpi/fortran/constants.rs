//! Fortran's `MPI_IN_PLACE` and `MPI_STATUS_IGNORE`: variables that the MPI knows by their address.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::mpi::Word;
use crate::mpi::abi::element;
use crate::mpi::linker_tables::{Slot, Tables};

pub static IN_PLACE: Constant<6> = Constant::new(
    1,
    [
        "MPIR_F_MPI_IN_PLACE",
        "MPIR_F08_MPI_IN_PLACE",
        "mpi_fortran_in_place",
        "mpi_fortran_in_place_",
        "mpi_fortran_in_place__",
        "MPI_FORTRAN_IN_PLACE",
    ],
);

/// For one status and for several.
pub static STATUS_IGNORE: Constant<12> = Constant::new(
    2,
    [
        "MPI_F_STATUS_IGNORE",
        "MPI_F_STATUSES_IGNORE",
        "MPIR_F08_MPI_STATUS_IGNORE_OBJ",
        "MPIR_F08_MPI_STATUSES_IGNORE_OBJ",
        "mpi_fortran_status_ignore",
        "mpi_fortran_status_ignore_",
        "mpi_fortran_status_ignore__",
        "MPI_FORTRAN_STATUS_IGNORE",
        "mpi_fortran_statuses_ignore",
        "mpi_fortran_statuses_ignore_",
        "mpi_fortran_statuses_ignore__",
        "MPI_FORTRAN_STATUSES_IGNORE",
    ],
);

pub struct Constant<const N: usize> {
    /// So many of the first names hold the address, as MPICH's do for `mpif.h` and `use mpi`.
    pointers: usize,
    names: [&'static str; N],
    addresses: [AtomicUsize; N],
}

impl<const N: usize> Constant<N> {
    const fn new(pointers: usize, names: [&'static str; N]) -> Self {
        Self {
            pointers,
            names,
            addresses: [const { AtomicUsize::new(0) }; N],
        }
    }

    /// Several modules define each variable. The libraries' slots tell which of them is in use.
    pub fn locate(&self, libraries: &[Tables]) {
        let names = self.names.map(str::as_bytes);
        let slots = libraries.iter().flat_map(|tables| tables.slots(..));
        let bound: Vec<Slot> = slots.filter(|slot| names.contains(&slot.name)).collect();
        for (name, address) in names.into_iter().zip(&self.addresses) {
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
    pub fn is_at(&self, argument: Word) -> Option<bool> {
        let addresses = self.addresses.iter().map(|address| address.load(Relaxed));
        let known = addresses.enumerate().filter(|&(_, address)| address != 0);
        let matches = known.map(|(index, address)| match index < self.pointers {
            // SAFETY: the variable is a pointer in the library that is being called.
            true => argument != 0 && argument == unsafe { element::<Word>(address, 0) },
            false => argument == address,
        });
        matches.max()
    }
}
