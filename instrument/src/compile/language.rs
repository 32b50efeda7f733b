//! The languages, and the names under which this command is their compiler.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

/// The compilers that a prefix provides, each a link to this command.
pub const COMPILER_NAMES: &[(&str, Language)] = &[
    ("rankprof-cc", Language::C),
    ("rankprof-cxx", Language::Cxx),
    ("rankprof-fc", Language::Fortran),
    ("tau_cc.sh", Language::C),
    ("tau_cxx.sh", Language::Cxx),
    ("tau_f77.sh", Language::Fortran),
    ("tau_f90.sh", Language::Fortran),
    ("taucc", Language::C),
    ("taucxx", Language::Cxx),
    ("tauf77", Language::Fortran),
    ("tauf90", Language::Fortran),
];

impl Language {
    /// The variable that names the compiler to wrap.
    pub fn variable(self) -> &'static str {
        match self {
            Self::C => "RANKPROF_CC",
            Self::Cxx => "RANKPROF_CXX",
            Self::Fortran => "RANKPROF_FC",
        }
    }

    pub fn mpi_compiler(self) -> &'static str {
        match self {
            Self::C => "mpicc",
            Self::Cxx => "mpicxx",
            Self::Fortran => "mpif90",
        }
    }
}
