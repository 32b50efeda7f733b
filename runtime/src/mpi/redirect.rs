//! Routes calls to the wrappers whose names we do not export.
//!
//! Programs and `configure` scripts test whether a function such as `MPI_Send_c` exists, so
//! exporting one that the MPI lacks would break them. Where the MPI has it, we point its entry in
//! the MPI's symbol table at our wrapper, which covers all later binding, and correct the slots
//! that the dynamic linker has filled already. No code is changed.

use rustc_hash::FxHashMap;

use super::function::Reach;
use super::library::{self, Module};
use super::linker_tables::{self, Change, Tables};
use super::wrappers::FUNCTIONS;
use crate::host;

/// The addresses of a function and of what is to be called in its place.
#[derive(Clone, Copy)]
pub struct Route {
    pub real: usize,
    pub wrapper: usize,
}

pub type Routes<'a> = FxHashMap<&'a [u8], Route>;

/// Redirects the C functions.
pub fn install(include_queries: bool) {
    if library::function(c"PMPI_Init").is_none() {
        return;
    }
    let wanted = FUNCTIONS.iter().filter(|function| match function.reach {
        Reach::Exported => false,
        Reach::Redirected => true,
        Reach::OnRequest => include_queries,
    });
    let routes: Routes = wanted
        .filter_map(|function| {
            let real = library::optional_function(function.symbol)?;
            function.set_real(real);
            let (real, wrapper) = (real.addr(), function.wrapper.addr());
            Some((function.symbol.to_bytes(), Route { real, wrapper }))
        })
        .collect();
    for_each_module(|tables| {
        let moves = routes.iter().filter_map(|(name, route)| {
            tables.module.segment_at(route.real)?;
            let definition = tables.definition(name)?;
            (definition.address == route.real).then(|| definition.moved_to(route.wrapper))
        });
        apply(tables.module, moves.collect());
    });
    correct_slots(&routes);
}

/// Points the slots that are bound to real functions at their wrappers.
pub fn correct_slots(routes: &Routes) {
    let reals = routes.values().map(|route| route.real);
    let (Some(lowest), Some(highest)) = (reals.clone().min(), reals.max()) else {
        return;
    };
    for_each_module(|tables| {
        let imports = tables
            .slots(lowest..=highest)
            .filter(|slot| slot.is_imported);
        let changes = imports.filter_map(|slot| {
            let route = routes.get(slot.name)?;
            // A slot with another value is not bound yet, or is bound to the program's own wrapper.
            (slot.content == route.real).then_some((slot.address, route.wrapper))
        });
        apply(tables.module, changes.collect());
    });
}

fn for_each_module(work: impl FnMut(Tables)) {
    library::with_modules(|all| all.iter().filter_map(Tables::of).for_each(work));
}

/// Makes the changes, or tells the user why not.
pub fn apply(module: &Module, changes: Vec<Change>) {
    if let Err(error) = linker_tables::write_words(module, changes) {
        let path = module.path.to_string_lossy();
        host::say(format!(
            "cannot time Fortran or MPI 4 calls through {path:?}: {error}"
        ));
    }
}
