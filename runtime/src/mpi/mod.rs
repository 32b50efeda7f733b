//! Wrappers for every MPI, in one library that is built without MPI's headers.

mod abi;
mod api;
mod binding;
mod callers;
mod collectives;
mod communicators;
mod completions;
mod fortran;
mod function;
mod handle_cache;
pub mod imports;
pub mod library;
pub mod lifecycle;
mod link;
pub mod linker_tables;
mod pending;
mod redirect;
mod requests;
mod series;
mod sessions;
mod sizes;
mod statuses;
mod weak;
mod windows;
mod world;
mod wrappers;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use api::Api;
pub use callers::name_callers;
pub use sizes::ThreadState;

/// Any argument of an MPI function. The 64-bit calling conventions give each its own register or
/// stack slot, so passing words on leaves the arguments as they were.
type Word = usize;

/// Looks at the MPI library, once. `None` for an MPI whose handles we cannot read.
fn attach() -> Option<&'static Api> {
    static API: OnceLock<Option<Api>> = OnceLock::new();
    let api = API.get_or_init(|| {
        let settings = &crate::process::SETTINGS.settings;
        if settings.wants_profile() {
            redirect::install(settings.mpi_queries);
            callers::IS_WANTED.store(settings.call_sites, Relaxed);
        }
        Api::load()
    });
    api.as_ref()
}

/// At load time. A program's first call may be one that reaches us only by redirection.
pub fn attach_if_linked() {
    fortran::watch_libraries();
    if library::next_definition(c"PMPI_Init").is_some() {
        attach();
    } else {
        weak::clear_references();
    }
}
