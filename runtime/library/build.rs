//! Linker flags for the shared library.

fn main() {
    // Thread and exit handlers point into the library, so it must outlive a dlclose.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librankprof.so");
}
