//! Warns of a program with MPI linked into it, or all its libraries, which no preloaded one can reach.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::Path;

use elf::ElfStream;
use elf::endian::AnyEndian;

use crate::executable::open;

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

/// Speaks once for the job. Behind a launcher, any argument may be the program. Tells whether
/// it has said that nothing at all will be recorded.
pub fn warn(program: &Path, arguments: &[OsString], is_sampled: bool) -> bool {
    if RANK_VARIABLES
        .iter()
        .find_map(env::var_os)
        .is_some_and(|rank| rank != "0")
    {
        return false;
    }
    let name = program.file_prefix().unwrap_or_default();
    let find = |is_it: fn(&Path) -> bool| match LAUNCHERS.iter().any(|&launcher| name == launcher) {
        true => arguments.iter().map(Path::new).find(|path| is_it(path)),
        false => Some(program).filter(|path| is_it(path)),
    };
    if is_sampled && let Some(path) = find(is_static) {
        eprintln!(
            "rankprof: {path:?} is linked statically, so it cannot be sampled; link it without -static"
        );
    }
    if let Some(path) = find(holds_mpi) {
        eprintln!(
            "rankprof: no MPI call will be recorded: {path:?} has MPI linked statically; link it with the shared MPI library"
        );
        return !is_sampled;
    }
    false
}

pub fn is_static(path: &Path) -> bool {
    // The dynamic linker has no interpreter either.
    let is_loader =
        (path.file_name()).is_some_and(|name| name.as_encoded_bytes().starts_with(b"ld-"));
    let lacks_interpreter = |file: ElfStream<AnyEndian, File>| {
        file.ehdr.e_entry != 0
            && (file.segments().iter()).all(|it| it.p_type != elf::abi::PT_INTERP)
    };
    !is_loader && open(path).is_some_and(lacks_interpreter)
}

pub fn holds_mpi(path: &Path) -> bool {
    defines_init(path).unwrap_or(false)
}

fn defines_init(path: &Path) -> Option<bool> {
    let mut file = open(path)?;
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
