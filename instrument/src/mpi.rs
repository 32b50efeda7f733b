//! Matches MPI libraries with their launchers. Under another MPI's launcher, each process takes
//! itself for a whole job of one rank.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::executable::Libraries;
use crate::launcher;

/// Debian gives each MPI's launcher a suffix.
const LAUNCHERS: [&str; 5] = [
    "mpiexec",
    "mpirun",
    "mpiexec.openmpi",
    "mpiexec.mpich",
    "mpiexec.hydra",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    Mpich,
}

impl fmt::Display for Family {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::OpenMpi => "Open MPI",
            Self::Mpich => "the MPICH family",
        })
    }
}

impl Family {
    pub fn of_launcher(program: &Path) -> Option<Self> {
        if launcher::is_open_mpi(program) {
            return Some(Self::OpenMpi);
        }
        let real = program.canonicalize().ok()?;
        let is_hydra = LAUNCHERS.iter().any(|name| real.ends_with(name))
            && real.with_file_name("hydra_pmi_proxy").exists();
        is_hydra.then_some(Self::Mpich)
    }
}

/// What a user who types `mpiexec` gets.
pub fn usual_launcher() -> Option<PathBuf> {
    LAUNCHERS.iter().find_map(|name| which::which(name).ok())
}

/// The MPI library of a program.
pub struct Mpi {
    pub library: PathBuf,
    pub family: Option<Family>,
}

impl Mpi {
    pub fn among(libraries: &Libraries) -> Option<Self> {
        let mut found = libraries.found.iter();
        let library = found.find(|library| library.symbols.exports.contains("PMPI_Init"))?;
        let marks = [
            ("ompi_mpi_comm_world", Family::OpenMpi),
            ("MPIR_Dup_fn", Family::Mpich),
            // Its library for the standard ABI lacks the one above.
            ("MPIR_Err_create_code", Family::Mpich),
        ];
        let mark = (marks.iter()).find(|(name, _)| library.symbols.exports.contains(*name));
        Some(Self {
            library: library.path.canonicalize().ok()?,
            family: mark.map(|&(_, family)| family),
        })
    }

    /// The launcher that was installed with it, or else one of its family on the `PATH`.
    pub fn launcher(&self) -> Option<PathBuf> {
        // A library lies in `lib`, or one folder further down.
        let prefixes = self.library.ancestors().skip(2).take(2);
        let beside =
            prefixes.flat_map(|prefix| LAUNCHERS.map(|name| prefix.join("bin").join(name)));
        let on_path = LAUNCHERS.iter().filter_map(|name| which::which(name).ok());
        beside.chain(on_path).find(|path| {
            path.is_file() && (self.family.is_none() || Family::of_launcher(path) == self.family)
        })
    }

    /// The family of a launcher that cannot start this MPI's programs.
    pub fn rival(&self, launcher: &Path) -> Option<Family> {
        Family::of_launcher(launcher).filter(|&theirs| self.family.is_some_and(|own| own != theirs))
    }
}
