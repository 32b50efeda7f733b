//! Gets our variables to every rank when the command is itself `mpirun`.
//!
//! MPICH's launcher and `srun` pass the whole environment on. Open MPI's passes it only to the
//! ranks on its own host.

use std::ffi::{OsStr, OsString};
use std::path::Path;

const LIST: &str = "OMPI_MCA_mca_base_env_list";

/// Whether a program is Open MPI's launcher.
pub fn is_open_mpi(program: &Path) -> bool {
    let Ok(real) = program.canonicalize() else {
        return false;
    };
    match real.file_name().and_then(OsStr::to_str) {
        Some("orterun" | "prterun" | "prte") => true,
        Some("mpirun" | "mpiexec") => real.with_file_name("ompi_info").exists(),
        _ => false,
    }
}

/// Makes Open MPI's launcher pass these variables on.
pub fn forward(
    names: &[String],
    arguments: &mut Vec<OsString>,
    variables: &mut Vec<(&str, OsString)>,
) {
    // It has two ways to list variables, and refuses a job that uses both.
    if let Some(at) = arguments
        .iter()
        .position(|argument| argument == "mca_base_env_list")
    {
        if let Some(list) = arguments.get_mut(at + 1) {
            list.push(format!(";{}", names.join(";")));
        }
    } else if let Some(mut list) = std::env::var_os(LIST) {
        list.push(format!(";{}", names.join(";")));
        variables.push((LIST, list));
    } else {
        let flags = || names.iter().flat_map(|name| ["-x".into(), name.into()]);
        // Each program of a job with several has its own flags.
        let programs = arguments.split_inclusive(|argument| argument == ":");
        *arguments = programs
            .flat_map(|program| flags().chain(program.iter().cloned()))
            .collect();
    }
}
