//! The part of rankprof that runs inside each rank: clock, call trees, MPI wrappers and output.

mod api;
mod arena;
mod clock;
mod control;
mod events;
mod hooks;
mod host;
mod manual;
mod metadata;
mod mpi;
mod output;
mod process;
mod recorder;
mod selection;
mod snapshot;
mod table;
mod thread;
mod timer;

pub use snapshot::read_arena;

/// A heap of our own, since a hook may run inside the program's `malloc`, or in a signal handler
/// that has interrupted it.
#[global_allocator]
static HEAP: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
