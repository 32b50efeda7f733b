//! A harness that builds programs, runs them as real MPI jobs and reads their profiles.

mod background;
mod cluster;
mod measured;
mod mpi;
mod sandbox;

use std::io::Write;
use std::path::PathBuf;

pub use background::{Background, signal, wait_for};
pub use cluster::Cluster;
pub use measured::{Measured, Row};
pub use mpi::{Family, Mpi};
pub use sandbox::{Finished, Run, Sandbox};

/// A command or library that `cargo build` has made.
pub fn built(name: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let path = test.ancestors().nth(2).unwrap().join(name);
    assert!(
        path.exists(),
        "{path:?} is missing: run the tests with scripts/test"
    );
    path
}

/// A file of the repository.
pub fn repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// Says that the running test is skipped, past the capture that hides a passing test's output.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or_default();
    writeln!(std::io::stderr().lock(), "SKIPPED {test}: {reason}").unwrap();
}

/// Whether a program is installed. If not, says that the test is skipped.
pub fn has(program: &str) -> bool {
    let is_installed = which::which(program).is_ok();
    if !is_installed {
        skip(&format!("{program} is not on PATH"));
    }
    is_installed
}

/// Makes one test for each named MPI from each function that takes a [`Sandbox`].
#[macro_export]
macro_rules! test_with {
    ($mpis:tt: $($test:ident),+ $(,)?) => {
        $($crate::test_with!(@one $test $mpis);)+
    };
    (@one $test:ident both) => {
        $crate::test_with!(@one $test [openmpi, mpich]);
    };
    (@one $test:ident all) => {
        $crate::test_with!(@one $test [openmpi, mpich, openmpi5, mpich5, standard_abi]);
    };
    (@one $test:ident [$($mpi:ident),+]) => {
        mod $test {
            $(#[test]
            fn $mpi() {
                if let Some(mpi) = $crate::Mpi::$mpi() {
                    super::$test(&$crate::Sandbox::new(mpi));
                }
            })+
        }
    };
}
