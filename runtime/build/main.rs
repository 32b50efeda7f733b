//! Derives the MPI wrappers from `src/mpi/functions.txt`.

mod fortran;
mod table;
mod wrappers;

use std::path::PathBuf;
use std::{env, fs};

const TABLE: &str = "src/mpi/functions.txt";

fn main() {
    println!("cargo::rerun-if-changed={TABLE}");

    let rows = table::parse(&fs::read_to_string(TABLE).expect("the table is readable"));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("fortran.rs"), fortran::generate(&rows)).expect("OUT_DIR is writable");
    fs::write(out.join("wrappers.rs"), wrappers::generate(&rows)).expect("OUT_DIR is writable");
}
