//! Explains why a program that used MPI leaves no profile.

use std::ffi::c_int;

use super::Job;
use crate::host::say;
use crate::mpi::library;
use crate::process::SETTINGS;

/// For the exit of a process that measured nothing. Most are shells and launchers, which stay silent.
pub fn explain() -> Option<()> {
    library::modules_named(|path| String::from_utf8_lossy(path).contains("libmpi")).first()?;
    let function = library::function(c"PMPI_Initialized")?;
    let mut was_started = 0;
    // SAFETY: this is the function's type, and MPI lets it be called at any time.
    unsafe {
        std::mem::transmute::<*const (), unsafe extern "C" fn(*mut c_int) -> c_int>(function)(
            &mut was_started,
        )
    };
    (was_started != 0 && SETTINGS.settings.wants_profile() && Job::from_launcher().rank == 0).then(|| {
        say("nothing was recorded: the program's MPI calls bypass rankprof, as they do when it calls \
             the PMPI_ names or looks them up with dlsym in the MPI library")
    })
}
