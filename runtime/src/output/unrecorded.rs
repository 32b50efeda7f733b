//! Explains why a program leaves no profile.

use std::ffi::c_int;

use super::Job;
use crate::host::say;
use crate::mpi::library;
use crate::process::SETTINGS;

/// For the exit of a process that measured nothing. Most are shells and launchers, which stay silent.
pub fn explain() -> Option<()> {
    let mpi = library::modules_named(|path| String::from_utf8_lossy(path).contains("libmpi"));
    let cause = if mpi.is_empty() {
        crate::sampling::is_surely_program().then_some(
            "the program loaded no MPI library; to measure its functions, use --sample or `instrument cc`",
        )
    } else {
        was_mpi_started()?.then_some(
            "the program's MPI calls bypass rankprof, as they do when it calls \
             the PMPI_ names or looks them up with dlsym in the MPI library",
        )
    }?;
    (SETTINGS.settings.wants_profile() && Job::from_launcher().rank == 0)
        .then(|| say(format!("nothing was recorded: {cause}")))
}

fn was_mpi_started() -> Option<bool> {
    let function = library::function(c"PMPI_Initialized")?;
    let mut was_started = 0;
    // SAFETY: this is the function's type, and MPI lets it be called at any time.
    unsafe {
        std::mem::transmute::<*const (), unsafe extern "C" fn(*mut c_int) -> c_int>(function)(
            &mut was_started,
        )
    };
    Some(was_started != 0)
}
