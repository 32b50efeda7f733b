//! The part of rankprof that runs inside each rank: clock, call trees, MPI wrappers and output.

mod addresses;
mod api;
mod arena;
mod clock;
mod control;
mod core_wait;
mod counters;
mod events;
mod hooks;
mod host;
mod manual;
mod metadata;
mod mpi;
mod output;
mod overhead;
mod process;
mod recorder;
mod sampling;
mod selection;
mod snapshot;
mod table;
mod thread;
mod timer;
mod trace;
mod watcher;

#[doc(hidden)]
pub use api::rust as for_rust;
#[doc(hidden)]
pub use host::explain_panics;
pub use snapshot::read_arena;
