//! Real jobs under real MPIs.

mod analysis;
mod applications;
mod build_systems;
mod check;
mod communication;
mod comparing;
mod compilers;
mod counters;
mod counts;
mod doctor;
mod examples;
mod fortran;
mod habits;
mod harmless;
mod hooks;
mod hosts;
mod interface;
mod launching;
mod output;
mod overhead;
mod peers;
mod python;
mod rust;
mod sampling;
mod scale;
mod selection;
mod slurm;
mod soak;
mod submitting;
mod survival;
mod timeline;
mod timers;
mod times;
mod verdict;

use std::collections::BTreeMap;

use rankprof_tests::Measured;

/// Checks these ranks of a job of `ring.c` with `size` ranks, and that there are no others.
#[track_caller]
fn assert_ring(measured: &Measured, ranks: &[u32], size: u32) {
    assert_eq!(measured.ranks(), ranks);
    let calls = BTreeMap::from([
        ("MPI_Allreduce()", 1),
        ("MPI_Finalize()", 1),
        ("MPI_Init()", 1),
        ("MPI_Irecv()", 10),
        ("MPI_Send()", 10),
        ("MPI_Wait()", 10),
    ]);
    for &rank in ranks {
        assert_eq!(measured.calls(rank), calls, "rank {rank}");
    }
    let cell = |&rank: &u32| ((rank, (rank + 1) % size), (10, 5120 * u64::from(rank + 1)));
    assert_eq!(measured.matrix(), ranks.iter().map(cell).collect());
}
