//! Which ranks, hosts and threads hold the others up. This needs every rank's values, so it is
//! worked out while the rows pass, and only the result is kept. Times are wall-clock time.

mod gather;
mod hosts;
mod imbalance;
mod noise;
mod threads;

use serde::{Deserialize, Serialize};

pub(super) use self::gather::BalanceCollector;
use super::RankSet;

/// A loss below this part of the work is not worth a finding.
const LEAST_SHARE: f64 = 0.05;
/// Nor is one below this many microseconds, which a scheduler can cause.
const LEAST_TIME: f64 = 50e3;
const MOST_RANK_RUNS: usize = 9;

/// The smallest saving that is worth a finding, in a run that works this long.
pub fn least_saving(work: f64) -> f64 {
    LEAST_TIME.max(LEAST_SHARE * work)
}

/// What comparing the ranks has shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Balance {
    /// The longest work of a rank.
    pub work: f64,
    /// A rank's mean time outside MPI.
    pub mean_useful: f64,
    /// The longest.
    pub max_useful: f64,
    /// A rank's mean time in each of [`crate::activity::MpiClass::ALL`].
    pub in_mpi: [f64; 5],
    /// The host with most ranks or threads for each core, if they had to share.
    pub crowded: Option<CrowdedHost>,
    /// Hosts that take longer for the same work.
    pub slow_hosts: Option<SlowHosts>,
    /// Uneven work that those do not explain.
    pub imbalances: Vec<Imbalance>,
    /// Threads that have too little to do.
    pub idle_threads: Option<IdleThreads>,
}

/// Ranks, of which only the first are named.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SomeRanks {
    /// How many there are.
    pub count: u64,
    /// The lowest of them.
    pub first: RankSet,
}

impl SomeRanks {
    fn of(ranks: impl Iterator<Item = u32>) -> Self {
        let ranks = RankSet::of(ranks.collect());
        Self {
            count: ranks.count(),
            first: ranks.first_runs(MOST_RANK_RUNS),
        }
    }
}

/// A host whose ranks or threads took turns on its cores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrowdedHost {
    /// Its name.
    pub name: String,
    /// How many took turns.
    pub users: u32,
    /// Whether those are threads, not ranks.
    pub are_threads: bool,
    /// How many cores they could use.
    pub cores: u32,
    /// Where other processes took the cores: the longest that a rank waited for one.
    #[serde(default)]
    pub core_wait: Option<f64>,
}

/// Hosts whose ranks all compute for longer than those of the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlowHosts {
    /// How many there are.
    pub count: u64,
    /// The slowest of them.
    pub names: Vec<String>,
    /// Their ranks.
    pub ranks: SomeRanks,
    /// The mean time outside MPI of the slowest one's ranks.
    pub time: f64,
    /// That of the other hosts' ranks.
    pub usual_time: f64,
    /// The mean number of ranks on one of them, and on one of the others.
    pub ranks_each: [f64; 2],
    /// How many hot functions were compared. Each call took longer.
    pub functions: u32,
    /// Whether instructions were counted. Their ranks executed no more than the others.
    pub same_instructions: bool,
}

/// Where an imbalance shows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// In the ranks' whole time outside MPI.
    Total,
    /// In some functions.
    Functions,
    /// In the waiting at a collective, which the ranks behind it reach last.
    Arrival,
}

/// Some ranks work while the others wait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Imbalance {
    /// What the times here are of.
    pub shape: Shape,
    /// Whether the worst rank does nearly all of this work.
    pub is_serial: bool,
    /// Whether the worst rank's whole time outside MPI is ordinary.
    pub cancels_in_total: bool,
    /// The ranks behind it.
    pub ranks: SomeRanks,
    /// The worst of them.
    pub worst_rank: u32,
    /// Their host, if they have the same and the job has others.
    pub host: Option<String>,
    /// The worst rank's time. At a collective that is the shortest, and only approximate.
    pub worst: f64,
    /// The mean over all ranks.
    pub mean: f64,
    /// The rank at the other extreme, and its time, if that was kept.
    pub best: Option<(u32, f64)>,
    /// An estimate of what even work would save.
    pub saving: f64,
    /// How many functions the times here are of.
    pub functions: u64,
    /// Where the worst rank loses most, in that order.
    pub causes: Vec<Cause>,
}

/// A function's part in an imbalance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    /// `None` for code outside all timers.
    pub name: Option<String>,
    /// How much longer it takes on the worst rank than on average.
    pub excess: f64,
    /// How many ranks ran it.
    pub ranks: u64,
    /// Its calls on the worst rank, and on average over those, if they were counted.
    pub calls: Option<[f64; 2]>,
}

/// The threads of threaded ranks, while those are outside MPI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IdleThreads {
    /// The ranks whose threads are idle for long.
    pub ranks: SomeRanks,
    /// The most threads that one of them runs at once.
    pub threads: u32,
    /// The part of their threads' time that is idle.
    pub idle: f64,
    /// An estimate of what busy threads would save.
    pub saving: f64,
}
