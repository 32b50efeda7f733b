//! Warns of a program with MPI linked into it, whose calls no preloaded library can reach.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::Path;

use elf::ElfStream;
use elf::endian::AnyEndian;

/// Innermost launcher first.
const RANK_VARIABLES: [&str; 7] = [
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
    "PMIX_RANK",
    "ALPS_APP_PE",
];
const LAUNCHERS: [&str; 3] = ["mpirun", "mpiexec", "srun"];

/// Speaks once for the job. Behind a launcher, any argument may be the program.
pub fn warn(program: &Path, arguments: &[OsString]) {
    if RANK_VARIABLES
        .iter()
        .find_map(env::var_os)
        .is_some_and(|rank| rank != "0")
    {
        return;
    }
    let name = program.file_prefix().unwrap_or_default();
    let found = match LAUNCHERS.iter().any(|&launcher| name == launcher) {
        true => arguments.iter().map(Path::new).find(|path| holds_mpi(path)),
        false => Some(program).filter(|path| holds_mpi(path)),
    };
    if let Some(path) = found {
        eprintln!(
            "rankprof: no MPI call will be recorded: {path:?} has MPI linked statically; link it with the shared MPI library"
        );
    }
}

fn holds_mpi(path: &Path) -> bool {
    path.is_file() && defines_init(path).unwrap_or(false)
}

fn defines_init(path: &Path) -> Option<bool> {
    let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(path).ok()?).ok()?;
    // This spares the usual program the reading of its whole symbol table.
    if let Some((symbols, names)) = file.dynamic_symbol_table().ok()? {
        let imports = symbols.iter().filter(|symbol| symbol.is_undefined());
        let mut imports = imports.filter_map(|symbol| names.get(symbol.st_name as usize).ok());
        if imports.any(|name| name.starts_with("MPI_") || name.starts_with("mpi_")) {
            return Some(false);
        }
    }
    let (symbols, names) = file.symbol_table().ok()??;
    let mut defined = symbols.iter().filter(|symbol| !symbol.is_undefined());
    Some(defined.any(|symbol| {
        matches!(
            names.get(symbol.st_name as usize),
            Ok("PMPI_Init" | "PMPI_Init_thread")
        )
    }))
}
