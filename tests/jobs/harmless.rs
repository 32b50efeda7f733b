//! The program behaves as it does without us.

use rankprof_tests::{Measured, Sandbox, repository, test_with};

use crate::assert_ring;

test_with!(all: nothing_is_disturbed, some_ranks_are_not_profiled, a_late_part_joins_the_profile);
test_with!(both: exceptions_pass_through, a_late_rank_is_waited_for, ranks_differ_in_settings);
test_with!([openmpi]: unknown_mpi_is_only_timed, file_size_limit, a_weak_probe_finds_no_mpi);

fn nothing_is_disturbed(sandbox: &Sandbox) {
    let program = sandbox.compile("undisturbed.c", &[]);
    let plain = sandbox.launch(1, &[&program]).succeeds();
    let profiled = sandbox.profile(1, &[&program]).succeeds();
    assert_eq!(plain.stdout, profiled.stdout);
    assert!(plain.stdout.contains("bad rank 1\nbad type 1\n"));
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);

    let measured = sandbox.measured();
    let failed_sends = measured.row(0, "MPI_Send()");
    assert_eq!(
        (failed_sends.calls, failed_sends.detail.unwrap().bytes),
        (2, None)
    );
    assert_eq!(
        measured.row(0, "MPI_Reduce_local()").calls,
        1,
        "the child's calls were counted"
    );
    assert_eq!(
        measured.row(0, ".TAU application => MPI_Barrier()").calls,
        1
    );
    assert_eq!(
        measured
            .row(0, ".TAU application => MPI_Finalize() => MPI_Bcast()")
            .calls,
        1
    );
    assert!(profiled.messages()[0].contains("longjmp"));
}

fn exceptions_pass_through(sandbox: &Sandbox) {
    let program = sandbox.compile("throws.cpp", &[]);
    let finished = sandbox.profile(1, &[&program]).succeeds();
    assert_eq!(finished.stdout, "caught\n");
    assert_eq!(finished.messages().len(), 1);
    assert_eq!(
        sandbox
            .measured()
            .row(0, "MPI_Comm_call_errhandler()")
            .subroutines,
        0
    );
}

fn some_ranks_are_not_profiled(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    let mut job = sandbox.launch(1, &[&ring, ":", "-n", "2", "instrument", "run", &ring]);
    let finished = job
        .args(&[":", "-n", "1", "instrument", "run", "--profile=off", &ring])
        .succeeds();
    assert_eq!(finished.stdout.matches("has sum 6").count(), 4);
    assert_ring(&sandbox.measured(), &[1, 2], 4);
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);
    assert!(matches!(finished.messages()[..], [line] if line.contains("2 of 4 ranks")));
}

/// The newest MPICH lets the others finish meanwhile.
fn a_late_part_joins_the_profile(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    for format in ["merged", "profile"] {
        let mut job = sandbox.profile(3, &["--format", format, &ring, "late", "1"]);
        let finished = job
            .args(&[":", "-n", "1", &ring])
            .env("PROFILEDIR", format)
            .succeeds();
        assert!(finished.messages().last().unwrap().contains("3 of 4 ranks"));
    }
    assert_ring(&Measured::read(&sandbox.path("merged")), &[0, 1, 2], 4);
    assert_eq!(sandbox.list("merged"), ["tauprofile.xml"]);
    assert_eq!(
        sandbox.list("profile"),
        ["profile.0.0.0", "profile.1.0.0", "profile.2.0.0"]
    );
}

fn a_late_rank_is_waited_for(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    sandbox.profile(4, &[&ring, "late", "3"]).succeeds();
    assert_ring(&sandbox.measured(), &[0, 1, 2, 3], 4);
}

fn ranks_differ_in_settings(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    let mut job = sandbox.profile(
        1,
        &[
            &ring,
            ":",
            "-n",
            "2",
            "env",
            "TAU_CALPATH=1",
            "instrument",
            "run",
        ],
    );
    let finished = job
        .args(&["--format=profile", "--dir=other", "--callpath=off", &ring])
        .succeeds();
    assert_ring(&sandbox.measured(), &[0, 1, 2], 3);
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);
    assert!(matches!(finished.messages()[..], [warning, _] if warning.starts_with("TAU_CALPATH")));
}

/// Builds the program of `unknown_mpi.c`, which needs no files or shared memory of its own.
fn build_with_stand_in(sandbox: &Sandbox) {
    let source = repository("tests/programs/unknown_mpi.c");
    let mut library = sandbox.command("cc");
    library
        .arg(&source)
        .args(&["-DLIBRARY", "-shared", "-fPIC", "-o", "../bin/stand-in.so"])
        .succeeds();
    let mut program = sandbox.command("cc");
    program
        .arg(&source)
        .args(&["../bin/stand-in.so", "-o", "../bin/serial"])
        .succeeds();
}

fn unknown_mpi_is_only_timed(sandbox: &Sandbox) {
    build_with_stand_in(sandbox);
    let finished = sandbox
        .command("instrument")
        .args(&["run", "../bin/serial"])
        .succeeds();
    assert!(finished.messages()[0].contains("not one that rankprof knows"));
    let broadcast = sandbox.measured().row(0, "MPI_Bcast()");
    assert_eq!(
        (broadcast.calls, broadcast.detail.unwrap().bytes),
        (1, None)
    );
}

/// No profile fits the first limit. Under the second, the arena falls back to private memory.
fn file_size_limit(sandbox: &Sandbox) {
    build_with_stand_in(sandbox);
    let run = |limit| {
        sandbox
            .command("prlimit")
            .args(&[limit, "instrument", "run", "../bin/serial"])
            .succeeds()
    };
    assert!(
        run("--fsize=100")
            .messages()
            .last()
            .unwrap()
            .contains("the profile is lost")
    );
    assert_eq!(sandbox.list(""), [""; 0]);
    run("--fsize=30000");
    assert_eq!(sandbox.measured().row(0, "MPI_Bcast()").calls, 1);
}

fn a_weak_probe_finds_no_mpi(sandbox: &Sandbox) {
    let run = |libraries: &[&str]| {
        let mut build = sandbox.command("cc");
        build.arg(repository("tests/programs/unseen_mpi.c"));
        build
            .args(&["-DWEAK", "-o", "../bin/probe", "-Wl,--no-as-needed"])
            .args(libraries)
            .succeeds();
        sandbox
            .command("instrument")
            .args(&["run", "../bin/probe"])
            .succeeds()
    };
    let serial = run(&[]);
    assert_eq!(serial.stdout, "serial\n");
    assert!(serial.stderr.contains("the program loaded no MPI library"));
    build_with_stand_in(sandbox);
    assert_eq!(run(&["../bin/stand-in.so"]).stdout, "");
    assert_eq!(sandbox.measured().row(0, "MPI_Init()").calls, 1);
}
