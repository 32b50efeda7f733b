//! The runtime as `librankprof.so`. Rust programs link the runtime itself, and keep their own heap.

use rankprof_runtime as _;

/// A heap of our own, since a hook may run inside the program's `malloc`, or in a signal handler
/// that has interrupted it.
#[global_allocator]
static HEAP: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
