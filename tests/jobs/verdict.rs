//! Programs with a planted fault get the right first finding, and a healthy one gets none.

use rankprof_tests::{Run, Sandbox, repository, test_with};

use crate::hosts::launcher_for_two_hosts;

test_with!(both: faults_come_first, mpi_calls_alone_name_the_ranks, a_slow_host_is_named, health_raises_no_alarm);

/// Builds `./faults` with every function measured.
fn build(sandbox: &Sandbox) {
    let mut build = sandbox.command("instrument");
    build.args(&[
        "cc",
        &sandbox.mpi.compiler("mpicc"),
        "-O2",
        "-g",
        "-fopenmp",
        "-o",
        "faults",
    ]);
    build.arg(repository("tests/programs/faults.c")).succeeds();
}

fn verdict_of(sandbox: &Sandbox, job: &mut Run) -> String {
    job.env("OMP_WAIT_POLICY", "passive").succeeds();
    let mut view = sandbox.command("analyze");
    view.args(&["view", ".", "--show=verdict"])
        .succeeds()
        .stdout
}

/// Checks that the first finding has these words, in its title or its evidence.
#[track_caller]
fn assert_first(verdict: &str, words: &[&str]) {
    let first = verdict.split("\n\n").find(|it| it.starts_with("Finding 1"));
    let has_all = |first: &str| words.iter().all(|word| first.contains(word));
    assert!(
        first.is_some_and(has_all),
        "{words:?} are not first:\n{verdict}"
    );
}

fn faults_come_first(sandbox: &Sandbox) {
    build(sandbox);
    for (fault, ranks, words) in [
        (
            "imbalance",
            3,
            &["Load imbalance in solve", "on rank 2."][..],
        ),
        ("phases", 2, &["Load imbalance in ", "totals hide this"]),
        (
            "serial",
            2,
            &["Serial section in write_output", "on rank 0."],
        ),
        (
            "flood",
            2,
            &["small messages in MPI_Sendrecv(), mostly from flood", "8 B"],
        ),
        (
            "polling",
            2,
            &["Polling in MPI_Test(), mostly from poll_for"],
        ),
        ("files", 2, &["I/O", "4 B at a time"]),
        (
            "threads",
            2,
            &["Idle threads on ranks 0-1", "write_output", "only 1 thread"],
        ),
    ] {
        let mut job = sandbox.launch(ranks, &["./faults", fault]);
        if fault == "polling" {
            job.env("OMPI_MCA_mpi_yield_when_idle", "0");
        }
        assert_first(&verdict_of(sandbox, &mut job), words);
    }
}

fn mpi_calls_alone_name_the_ranks(sandbox: &Sandbox) {
    let program = sandbox.compile("faults.c", &["-fopenmp"]);
    let verdict =
        |ranks, fault| verdict_of(sandbox, &mut sandbox.profile(ranks, &[&program, fault]));
    let words = [
        "Load imbalance on rank 2.",
        "function is unknown",
        "--sample",
    ];
    assert_first(&verdict(3, "imbalance"), &words);
    let phases = verdict(2, "phases");
    for title in [
        "before MPI_Barrier(), on rank 0.",
        "before MPI_Allreduce(), on rank 1.",
    ] {
        assert!(phases.contains(title), "{phases}");
    }
}

fn a_slow_host_is_named(sandbox: &Sandbox) {
    let Some(launcher) = launcher_for_two_hosts(sandbox) else {
        return;
    };
    build(sandbox);
    let mut job = sandbox.command("env");
    job.0.args(launcher).args(["-n", "4", "./faults", "host"]);
    let verdict = verdict_of(sandbox, &mut job);
    assert_first(
        &verdict,
        &["Slow host host3.", "ranks 2-3", "2 hot functions"],
    );
    assert!(!verdict.contains("Load imbalance"), "{verdict}");
}

fn health_raises_no_alarm(sandbox: &Sandbox) {
    build(sandbox);
    let verdict = verdict_of(sandbox, &mut sandbox.launch(4, &["./faults", "none"]));
    assert!(
        verdict.contains("No finding") && !verdict.contains("Finding"),
        "{verdict}"
    );
    assert!(verdict.contains("Hot code   solve "), "{verdict}");
}
