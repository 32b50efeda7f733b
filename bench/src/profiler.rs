//! How each profiler is put into a program, set up so that it really records.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use crate::workshop::{Workshop, words};

#[derive(Default)]
pub struct Profiler {
    pub name: &'static str,
    /// What comes before the compiler.
    pub link_with: Vec<String>,
    /// What comes between the launcher and the program.
    pub run_with: Vec<String>,
}

impl Profiler {
    pub fn new(name: &'static str, link_with: &[&str], run_with: &[&str]) -> Self {
        Self {
            name,
            link_with: words(link_with),
            run_with: words(run_with),
        }
    }

    pub fn rankprof() -> Result<Self> {
        Ok(Self::new(
            "rankprof",
            &[],
            &[&Workshop::ours("instrument")?, "run"],
        ))
    }

    /// rankprof and the installed peers, timing MPI calls only.
    pub fn of_mpi(workshop: &Workshop) -> Result<Vec<Self>> {
        let mut all = vec![Self::rankprof()?];
        if let Some(preload) = workshop.peer_library("libmpiP.so") {
            all.push(Self::new(
                "mpiP without call sites",
                &[],
                &["env", &preload, "MPIP=-k 0"],
            ));
            all.push(Self::new("mpiP", &[], &["env", &preload]));
        }
        if workshop.has_peer("scorep") {
            all.push(Self::new("Score-P", &["scorep", "--nocompiler"], &[]));
        }
        if let Some(preload) = workshop.peer_library("libcaliper.so") {
            all.push(Self::new(
                "Caliper",
                &[],
                &["env", &preload, "CALI_CONFIG=mpi-report"],
            ));
        }
        if workshop.has_peer("tau_exec") {
            let tau = |name, matrix| {
                Self::new(
                    name,
                    &[],
                    &["env", "TAU_THROTTLE=0", matrix, "tau_exec", "-T", "mpi"],
                )
            };
            all.extend([
                tau("TAU", "TAU_COMM_MATRIX=0"),
                tau("TAU with its matrix", "TAU_COMM_MATRIX=1"),
            ]);
        }
        Ok(all)
    }
}

impl Workshop {
    pub fn has_peer(&self, command: &str) -> bool {
        self.wants(command, || which::which(command).ok()).is_some()
    }

    /// The `LD_PRELOAD` setting for a library that lies in a `lib` beside a directory on `PATH`.
    pub fn peer_library(&self, name: &str) -> Option<String> {
        let path = self.wants(name, || {
            let search_path = env::var_os("PATH")?;
            let mut candidates =
                env::split_paths(&search_path).map(|bin| bin.with_file_name("lib").join(name));
            candidates.find(|path| path.exists())
        })?;
        Some(format!("LD_PRELOAD={}", path.display()))
    }

    fn wants(&self, name: &str, find: impl FnOnce() -> Option<PathBuf>) -> Option<PathBuf> {
        let found = self.with_peers.then(find)?;
        if found.is_none() {
            eprintln!("{name} is not on PATH, so that peer is left out");
        }
        found
    }
}
