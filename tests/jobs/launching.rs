//! The ways to start a job through `instrument run`.

use std::fs;

use rankprof_tests::{Family, Run, Sandbox, built, test_with};

use crate::assert_ring;

test_with!(all: around_the_launcher);
test_with!(both: through_a_script, without_a_launcher);
test_with!(both: a_run_that_records_nothing_says_why);
test_with!([openmpi]: from_a_path_with_a_space, with_address_sanitizer, mistakes_are_named);

fn around_the_launcher(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    let mut job = sandbox.command("instrument");
    job.args(&[
        "run",
        "--",
        &sandbox.mpi.launcher(),
        "-n",
        "1",
        &ring,
        ":",
        "-n",
        "2",
        &ring,
    ]);
    assert_eq!(job.succeeds().messages().len(), 1);
    assert_ring(&sandbox.measured(), &[0, 1, 2], 3);
}

fn through_a_script(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    sandbox
        .profile(2, &["sh", "-c", &format!("ls; {ring}; true")])
        .succeeds();
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);
    assert_ring(&sandbox.measured(), &[0, 1], 2);
}

fn without_a_launcher(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    sandbox
        .command("instrument")
        .args(&["run", &ring])
        .succeeds();
    assert_ring(&sandbox.measured(), &[0], 1);
}

fn from_a_path_with_a_space(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    for (directory, name) in [
        ("my tools/bin", "instrument"),
        ("my tools/lib", "librankprof.so"),
    ] {
        fs::create_dir_all(sandbox.path(directory)).unwrap();
        fs::copy(built(name), sandbox.path(directory).join(name)).unwrap();
    }
    sandbox
        .launch(2, &["my tools/bin/instrument", "run", &ring])
        .succeeds();
    assert_ring(&sandbox.measured(), &[0, 1], 2);
}

fn with_address_sanitizer(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &["-fsanitize=address"]);
    sandbox
        .profile(2, &[&ring])
        .env("ASAN_OPTIONS", "detect_leaks=0")
        .succeeds();
    assert_ring(&sandbox.measured(), &[0, 1], 2);
}

fn mistakes_are_named(sandbox: &Sandbox) {
    let run = |arguments: &[&str]| {
        sandbox
            .command("instrument")
            .arg("run")
            .args(arguments)
            .finishes()
    };
    let missing = run(&["./absent"]);
    assert_eq!(missing.status, Some(127));
    assert!(missing.stderr.contains("cannot run \"./absent\""));
    assert!(
        run(&["--format", "xml", "true"])
            .stderr
            .contains("must be merged, profile or none")
    );
    assert_eq!(run(&["sh", "-c", "exit 9", "--help"]).status, Some(9));
}

fn a_run_that_records_nothing_says_why(sandbox: &Sandbox) {
    let says = |job: &mut Run, cause: &str| {
        let finished = job.succeeds();
        let messages = finished.messages();
        assert!(
            matches!(messages[..], [line] if line.contains(cause)),
            "{messages:?}"
        );
    };
    let unusual = sandbox.compile("unusual.c", &[]);
    says(
        &mut sandbox.profile(2, &[&unusual, "pmpi"]),
        "nothing was recorded",
    );
    let library = match sandbox.mpi.family {
        Family::OpenMpi => "libmpi.so.40",
        _ => "libmpich.so.12",
    };
    let loader = sandbox.compile("unseen_mpi.c", &[]);
    says(
        &mut sandbox.profile(2, &[&loader, library]),
        "nothing was recorded",
    );
    let linked_in = sandbox.compile("unseen_mpi.c", &["-DLINKED_IN"]);
    says(&mut sandbox.profile(2, &[&linked_in]), "statically");
    let around = ["run", "--", &sandbox.mpi.launcher(), "-n", "2", &linked_in];
    says(sandbox.command("instrument").args(&around), "statically");

    sandbox.write("../serial.c", "int main(void) { return 0; }");
    let mut compiler = sandbox.command("gcc");
    compiler
        .args(&["../serial.c", "-o", "../serial"])
        .succeeds();
    says(&mut sandbox.profile(2, &["../serial"]), "no MPI library");

    for silent in [
        &["ls", &linked_in][..],
        &[&unusual, "idle"],
        &["--profile=off", &unusual, "pmpi"],
    ] {
        assert_eq!(sandbox.profile(2, silent).succeeds().messages(), [""; 0]);
    }
    assert_eq!(sandbox.list(""), [""; 0]);
}
