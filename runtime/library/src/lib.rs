//! The runtime as `librankprof.so`. Rust programs link the runtime itself, and keep their own heap.

/// A heap of our own, since a hook may run inside the program's `malloc`, or in a signal handler
/// that has interrupted it.
#[global_allocator]
static HEAP: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    rankprof_runtime::explain_panics();
}
