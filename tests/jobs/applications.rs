//! Debian's hpcc and LAMMPS give the same results with us, and the same call counts as under TAU.

use std::fs;

use rankprof_profile::names::SENT_TO_ALL;
use rankprof_tests::{Measured, Sandbox, has, test_with};

test_with!([openmpi]: hpcc, lammps, hpcc_counts_equal_tau_s, lammps_counts_equal_tau_s);

const LAMMPS: [&str; 5] = [
    "lmp",
    "-in",
    "/usr/share/lammps/examples/melt/in.melt",
    "-log",
    "none",
];

/// HPL's input: one problem of order 200 in blocks of 40, on a grid of 1 by 2.
const HPCC_INPUT: &str = "\n\nHPL.out\n8\n1\n200\n1\n40\n0\n1\n1\n2\n16.0\n1\n2\n1\n4\n1\n2\n1\n1\n1\n1\n1\n1\n2\n64\n0\n0\n1\n8\n#\n0\n1200\n0\n40\n";

/// Runs hpcc behind a command, and gives the results that do not depend on timing.
fn run_hpcc(sandbox: &Sandbox, profiler: &[&str]) -> Vec<String> {
    sandbox.write("hpccinf.txt", HPCC_INPUT);
    sandbox
        .launch(2, profiler)
        .arg("hpcc")
        .env("TAU_THROTTLE", "0")
        .succeeds();
    let report = fs::read_to_string(sandbox.path("hpccoutf.txt")).unwrap();
    fs::remove_file(sandbox.path("hpccoutf.txt")).unwrap();
    let keys = [
        "Success=",
        "HPL_N=",
        "HPL_Rnorm",
        "HPL_Anorm",
        "HPL_Xnorm",
        "PTRANS_residual=",
        "MPIRandomAccess_Errors=",
    ];
    let results = report
        .lines()
        .filter(|line| keys.iter().any(|key| line.starts_with(key)));
    results.map(String::from).collect()
}

fn hpcc(sandbox: &Sandbox) {
    if !has("hpcc") {
        return;
    }
    let profiled = run_hpcc(sandbox, &["instrument", "run"]);
    assert_eq!(profiled[0], "Success=1");
    assert_eq!(profiled, run_hpcc(sandbox, &[]));
    assert!(sandbox.measured().calls(1)["MPI_Alltoall()"] > 0);
}

fn lammps(sandbox: &Sandbox) {
    if !has("lmp") {
        return;
    }
    let thermodynamics = |output: String| -> Vec<String> {
        let lines = output
            .lines()
            .skip_while(|line| !line.trim_start().starts_with("Step"));
        lines
            .take_while(|line| !line.starts_with("Loop"))
            .map(String::from)
            .collect()
    };
    let profiled = thermodynamics(sandbox.profile(4, &LAMMPS).succeeds().stdout);
    assert_eq!(profiled.len(), 7);
    assert_eq!(
        profiled,
        thermodynamics(sandbox.launch(4, &LAMMPS).succeeds().stdout)
    );
    assert_eq!(sandbox.measured().ranks(), [0, 1, 2, 3]);
}

const UNDER_TAU: [&str; 8] = [
    "env",
    "TAU_PROFILE_FORMAT=merged",
    "TAU_PROFILE_PREFIX=tau",
    "TAU_COMM_MATRIX=1",
    "tau_exec",
    "-T",
    "mpi",
    "--",
];

/// Compares the calls of every MPI function that `is_compared` accepts, and gives TAU's profile.
#[track_caller]
fn assert_counts_equal_tau_s(sandbox: &Sandbox, is_compared: fn(&str) -> bool) -> Measured {
    let (ours, theirs) = (
        sandbox.measured(),
        Measured::read(&sandbox.path("tau-tauprofile.xml")),
    );
    assert_eq!(ours.ranks(), theirs.ranks());
    for rank in ours.ranks() {
        let [ours, theirs] = [&ours, &theirs].map(|measured| {
            let mut calls = measured.calls(rank);
            calls.retain(|name, _| name.starts_with("MPI_") && is_compared(name));
            calls
        });
        assert!(ours.len() >= 10, "{ours:?}");
        assert_eq!(ours, theirs, "rank {rank}");
    }
    theirs
}

fn is_timed_by_tau(name: &str) -> bool {
    !["MPI_Wtime()", "MPI_Wtick()", "MPI_Initialized()"].contains(&name)
}

fn hpcc_counts_equal_tau_s(sandbox: &Sandbox) {
    if !has("hpcc") || !has("tau_exec") {
        return;
    }
    run_hpcc(sandbox, &["instrument", "run", "--mpi-queries"]);
    run_hpcc(sandbox, &UNDER_TAU);
    // How often hpcc polls, and repeats its latency tests, depends on the clock.
    assert_counts_equal_tau_s(sandbox, |name| {
        let varying = [
            "Allreduce",
            "send",
            "Send",
            "recv",
            "Recv",
            "Test",
            "Wait",
            "Iprobe",
            "Get_count",
        ];
        !varying.iter().any(|part| name.contains(part)) && is_timed_by_tau(name)
    });
}

fn lammps_counts_equal_tau_s(sandbox: &Sandbox) {
    if !has("lmp") || !has("tau_exec") {
        return;
    }
    sandbox
        .profile(4, &["--mpi-queries"])
        .args(&LAMMPS)
        .succeeds();
    sandbox
        .launch(4, &UNDER_TAU)
        .args(&LAMMPS)
        .env("TAU_THROTTLE", "0")
        .succeeds();
    let theirs = assert_counts_equal_tau_s(sandbox, is_timed_by_tau);
    assert_eq!(sandbox.measured().matrix(), theirs.matrix());
    assert_eq!(
        sandbox.measured().event(0, SENT_TO_ALL).unwrap().max,
        theirs.event(0, SENT_TO_ALL).unwrap().max
    );
}
