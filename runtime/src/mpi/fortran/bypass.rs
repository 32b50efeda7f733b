//! Keeps a Fortran library's own calls of C functions away from our wrappers.
//!
//! MPICH's procedures mostly end in `MPI_Send` and its kin, which would count a second time.
//! Pointing that library's slots past us costs nothing per call, and calls that the program makes
//! from a callback still count.

use rustc_hash::FxHashMap;

use crate::mpi::function::Reach;
use crate::mpi::linker_tables::Tables;
use crate::mpi::wrappers::FUNCTIONS;
use crate::mpi::{library, redirect};

pub fn install(bindings: &Tables) {
    let mut slots = bindings
        .slots(..)
        .filter(|slot| slot.name.starts_with(b"MPI_"))
        .peekable();
    if slots.peek().is_none() {
        return;
    }
    let functions: FxHashMap<_, _> = (FUNCTIONS.iter())
        .map(|function| (function.symbol.to_bytes(), function))
        .collect();
    let modules = library::modules();
    let before_us = modules.iter().take_while(|module| !module.is_ours());
    let before_us: Vec<Tables> = before_us.filter_map(Tables::of).collect();
    let changes = slots.filter_map(|slot| {
        let function = functions.get(slot.name)?;
        // The program's own wrapper must go on seeing these calls.
        if before_us
            .iter()
            .any(|tables| tables.definition(slot.name).is_some())
        {
            return None;
        }
        let real = match function.reach {
            Reach::Exported => library::optional_function(function.symbol),
            _ => function.known_real(),
        };
        Some((slot.address, real?.addr()))
    });
    redirect::apply(bindings.module, changes.collect());
}
