//! What the launcher tells a rank about its job, before MPI can.

use std::env;
use std::hash::BuildHasher;
use std::os::fd::BorrowedFd;

use rustc_hash::FxBuildHasher;

use crate::metadata;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Job {
    /// The same on every rank of this job and different in any other. Under a launcher that we do
    /// not know, that holds only within a host.
    pub key: String,
    pub rank: u32,
    pub size: Option<u32>,
    /// How many of the job's ranks run on this host, if the launcher says.
    pub ranks_on_host: Option<u32>,
    /// Whether a launcher told us the rank.
    pub has_launcher: bool,
    /// Whether another job started this one with `MPI_Comm_spawn`.
    pub is_spawned: bool,
}

/// The variables that one launcher sets.
struct Launcher {
    rank: &'static str,
    size: &'static str,
    ranks_on_host: fn() -> Option<u32>,
    identity: fn() -> Option<String>,
}

/// Innermost first, as an `mpiexec` may itself run under a scheduler's launcher.
const LAUNCHERS: [Launcher; 8] = [
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: "OMPI_COMM_WORLD_SIZE",
        ranks_on_host: || number("OMPI_COMM_WORLD_LOCAL_SIZE"),
        // Open MPI 4 has only 16 bits of job in its namespace, and a random key besides.
        identity: || {
            Some(
                text("PMIX_NAMESPACE")?
                    + &text("OMPI_MCA_orte_precondition_transports").unwrap_or_default(),
            )
        },
    },
    Launcher {
        rank: "PMI_RANK",
        size: "PMI_SIZE",
        ranks_on_host: || number("MPI_LOCALNRANKS"),
        identity: hydra_identity,
    },
    Launcher {
        rank: "PALS_RANKID",
        size: "PMI_SIZE",
        ranks_on_host: || number("PALS_LOCAL_SIZE"),
        identity: || text("PALS_APID"),
    },
    Launcher {
        rank: "FLUX_TASK_RANK",
        size: "FLUX_JOB_SIZE",
        ranks_on_host: || None,
        identity: || text("FLUX_JOB_ID"),
    },
    Launcher {
        rank: "SLURM_PROCID",
        size: "SLURM_STEP_NUM_TASKS",
        ranks_on_host: || Some(text("SLURM_GTIDS")?.split(',').count() as u32),
        // A job that is requeued keeps its numbers, and clusters that share a disk each have their own.
        identity: || {
            let [cluster, restarts] = ["SLURM_CLUSTER_NAME", "SLURM_RESTART_COUNT"]
                .map(|name| text(name).unwrap_or_default());
            Some(
                [
                    cluster,
                    text("SLURM_JOB_ID")?,
                    text("SLURM_STEP_ID")?,
                    restarts,
                ]
                .join("."),
            )
        },
    },
    Launcher {
        rank: "PMIX_RANK",
        size: "PMI_SIZE",
        ranks_on_host: || None,
        identity: || text("PMIX_NAMESPACE"),
    },
    Launcher {
        rank: "ALPS_APP_PE",
        size: "PMI_SIZE",
        ranks_on_host: || None,
        identity: || text("ALPS_APP_ID"),
    },
    Launcher {
        rank: "PMI_RANK",
        size: "PMI_SIZE",
        ranks_on_host: || number("MPI_LOCALNRANKS"),
        identity: || Some(parent_identity()),
    },
];

impl Job {
    pub fn from_launcher() -> Self {
        let mut launchers = LAUNCHERS.iter();
        let found = launchers
            .find_map(|launcher| Some((launcher, number(launcher.rank)?, (launcher.identity)()?)));
        let (launcher, rank, identity) = match found {
            Some((launcher, rank, identity)) => (Some(launcher), rank, identity),
            None => (
                None,
                0,
                format!("{} {:?}", parent_identity(), crate::process::START.time),
            ),
        };
        Self {
            key: format!("{:016x}", FxBuildHasher.hash_one(identity)),
            rank,
            size: launcher.and_then(|launcher| number(launcher.size)),
            ranks_on_host: launcher.and_then(|launcher| (launcher.ranks_on_host)()),
            has_launcher: launcher.is_some(),
            is_spawned: false,
        }
    }
}

fn text(variable: &str) -> Option<String> {
    env::var(variable).ok()
}

fn number(variable: &str) -> Option<u32> {
    text(variable)?.parse().ok()
}

fn parent_identity() -> String {
    format!(
        "{} {}",
        metadata::host_name(),
        std::os::unix::process::parent_id()
    )
}

/// MPICH's launcher puts no job id in the environment. Its proxy on each host, at the other end of
/// `PMI_FD`, has the address of `mpiexec` and the number of the job among its arguments.
fn hydra_identity() -> Option<String> {
    if let Some(id) = text("I_MPI_HYDRA_UUID") {
        return Some(id + &text("PMI_SPAWNED").unwrap_or_default());
    }
    // SAFETY: the descriptor is only asked for its peer, which fails if it is closed or no socket.
    let socket = unsafe { BorrowedFd::borrow_raw(number("PMI_FD")?.try_into().ok()?) };
    let proxy = rustix::net::sockopt::socket_peercred(socket).ok()?.pid;
    let arguments = metadata::arguments_of(&proxy.as_raw_nonzero().to_string())?;
    let after = |flag: &str| {
        arguments
            .iter()
            .skip_while(|&argument| argument != flag)
            .nth(1)
    };
    Some(format!("{} {}", after("--control-port")?, after("--pgid")?))
}
