//! The MPIs that tests run under.

use std::path::PathBuf;

use crate::skip;

/// Whose launcher and tools an MPI has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Open MPI.
    OpenMpi,
    /// MPICH.
    Mpich,
}

/// One installation.
pub struct Mpi {
    /// Which kind it is.
    pub family: Family,
    /// Where it is installed, unless it is Debian's.
    pub prefix: Option<PathBuf>,
    /// What follows the names of its compilers.
    suffix: &'static str,
}

impl Mpi {
    /// Debian's Open MPI.
    pub fn openmpi() -> Option<Self> {
        Some(Self::new(Family::OpenMpi, None, ".openmpi"))
    }

    /// Debian's MPICH.
    pub fn mpich() -> Option<Self> {
        Some(Self::new(Family::Mpich, None, ".mpich"))
    }

    /// Open MPI 5.
    pub fn openmpi5() -> Option<Self> {
        Some(Self::new(Family::OpenMpi, Some(newer("openmpi5")?), ""))
    }

    /// MPICH 5.
    pub fn mpich5() -> Option<Self> {
        Some(Self::new(Family::Mpich, Some(newer("mpich5")?), ""))
    }

    /// MPICH 5 through the standard ABI.
    pub fn standard_abi() -> Option<Self> {
        Some(Self::new(Family::Mpich, Some(newer("mpich5")?), "_abi"))
    }

    fn new(family: Family, prefix: Option<PathBuf>, suffix: &'static str) -> Self {
        Self {
            family,
            prefix,
            suffix,
        }
    }

    /// A compiler such as `mpicc`.
    pub fn compiler(&self, name: &str) -> String {
        match &self.prefix {
            Some(prefix) => format!("{}/bin/{name}{}", prefix.display(), self.suffix),
            None => format!("{name}{}", self.suffix),
        }
    }

    /// The launcher.
    pub fn launcher(&self) -> String {
        match &self.prefix {
            Some(prefix) => format!("{}/bin/mpiexec", prefix.display()),
            None => format!("mpiexec{}", self.suffix),
        }
    }

    /// The variables that make it work on one small machine, with the system's compilers.
    pub fn environment(&self) -> Vec<(&'static str, &'static str)> {
        let mut variables = vec![
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
            ("OMPI_MCA_hwloc_base_binding_policy", "none"),
            ("OMPI_MCA_mpi_yield_when_idle", "1"),
            ("OMPI_MCA_pml", "ob1"),
            ("OMPI_MCA_btl_tcp_if_include", "lo"),
            ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
            ("UCX_TLS", "self,sm"),
        ];
        if self.prefix.is_some() {
            variables.extend([("OMPI_CC", "gcc"), ("OMPI_CXX", "g++")]);
            variables.extend([("OMPI_FC", "gfortran"), ("MPICH_FC", "gfortran")]);
            variables.extend([("MPICH_CC", "gcc"), ("MPICH_CXX", "g++")]);
        }
        variables
    }
}

/// An MPI that `scripts/install-newer-mpis` has installed.
fn newer(name: &str) -> Option<PathBuf> {
    let root = std::env::var_os("RANKPROF_TEST_MPIS").map(PathBuf::from);
    let prefix = root
        .unwrap_or_else(|| crate::repository("target/mpi"))
        .join(name);
    if !prefix.exists() {
        skip(&format!(
            "{name} is not installed; see scripts/install-newer-mpis"
        ));
        return None;
    }
    Some(prefix)
}
