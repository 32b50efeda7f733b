//! Builds the compiler hooks into an archive, and lists it and the headers for embedding.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let package = env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets CARGO_MANIFEST_DIR");
    let runtime = Path::new(&package).with_file_name("runtime");

    let is_source = |path: &PathBuf| path.extension().is_some_and(|end| end == "c" || end == "S");
    cc::Build::new()
        .files(
            files_in(&runtime.join("hooks"))
                .into_iter()
                .filter(is_source),
        )
        .opt_level(2)
        .pic(true)
        .debug(false)
        // Users link the archive with other compilers than the one that built it.
        .inherit_rustflags(false)
        .flag_if_supported("-fno-lto")
        .cargo_metadata(false)
        .compile("hooks");

    let mut list = String::new();
    for header in files_in(&runtime.join("include")) {
        let name = header.strip_prefix(&runtime).expect("it was found there");
        list += &format!("({name:?}, include_bytes!({header:?})),\n");
    }
    fs::write(out.join("headers.rs"), format!("&[{list}]")).expect("OUT_DIR is writable");
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    println!("cargo::rerun-if-changed={}", folder.display());
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name();
    let paths = entries
        .into_iter()
        .map(|entry| entry.expect("the checkout is complete").into_path());
    paths.filter(|path| path.is_file()).collect()
}
