//! The Rust interface, in a program that uses the `mpi` crate.

use std::fs;
use std::sync::Mutex;

use rankprof_profile::names::INCOMPLETE;
use rankprof_tests::{Sandbox, repository, test_with};

test_with!(both: timers_and_mpi_calls);
test_with!([openmpi]: without_the_feature_nothing_is_left);

/// Builds `tests/programs/rust` as `app` in the sandbox.
fn build(sandbox: &Sandbox, features: &str) {
    static ONE_BUILD: Mutex<()> = Mutex::new(());
    let _building = ONE_BUILD.lock();
    // The examples' script, so as to share their build of bindgen and the runtime.
    let mut cargo = crate::examples::script(sandbox, "cargo");
    cargo.0.current_dir(repository("tests/programs/rust"));
    cargo.args(&["build", "--release", "--locked", "--features", features]);
    let messages = cargo.arg("--message-format=json").succeeds().stdout;
    let program = messages.lines().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).unwrap();
        Some(message["executable"].as_str()?.to_owned())
    });
    fs::copy(program.unwrap(), sandbox.path("app")).unwrap();
}

fn timers_and_mpi_calls(sandbox: &Sandbox) {
    build(sandbox, "profile");
    for command in [["./app"].as_slice(), &["instrument", "run", "./app"]] {
        let finished = sandbox.launch(2, command).succeeds();
        assert_eq!(finished.sorted_lines(), ["Some(1) None", "Some(2) None"]);
        assert_eq!(finished.messages().len(), 1, "{}", finished.stderr);
        let measured = sandbox.measured();
        let calls = [
            ("MPI_Finalize()", 1),
            ("MPI_Sendrecv()", 10),
            ("exchange", 10),
            ("fails", 1),
            ("step 0", 5),
            ("step 1", 5),
            ("timed_ring::solve", 2),
            ("worker", 1),
        ];
        assert_eq!(measured.calls(1), calls.into());
        let path = ".TAU application => timed_ring::solve => step 1 => exchange => MPI_Sendrecv()";
        assert_eq!(measured.row(1, path).calls, 5);
        assert_eq!(
            measured.matrix(),
            [((0, 1), (10, 40)), ((1, 0), (10, 40))].into()
        );
        let bytes = |timer| measured.row(1, timer).detail.unwrap().bytes;
        assert_eq!((bytes("exchange"), bytes("step 1")), (Some(40), None));
        assert_eq!(measured.event(0, "step").unwrap().max, 9.0);
        assert_eq!(measured.metadata(1, "mesh"), Some("fine"));

        sandbox.launch(2, command).arg("crash").finishes();
        let measured = sandbox.measured();
        for rank in 0..2 {
            assert_eq!(measured.row(rank, "crashes").calls, 1);
            assert!(
                measured
                    .metadata(rank, INCOMPLETE)
                    .unwrap()
                    .contains("killed")
            );
        }
    }
}

fn without_the_feature_nothing_is_left(sandbox: &Sandbox) {
    build(sandbox, "");
    sandbox.launch(2, &["./app"]).succeeds();
    assert_eq!(sandbox.list(""), ["app"]);
    let symbols = sandbox.command("nm").arg("app").succeeds().stdout;
    assert!(symbols.contains(" U MPI_Sendrecv") && !symbols.contains("rankprof_runtime"));
}
