//! The part of rankprof that runs inside each rank: clock, call trees, MPI wrappers and output.

mod arena;
mod clock;
mod host;
mod metadata;
mod mpi;
mod output;
mod process;
mod recorder;
#[allow(dead_code)]
mod selection;
mod snapshot;
mod table;
mod thread;

pub use snapshot::read_arena;
