//! The merge of jobs with many names, and over a network.

use std::fs;

use rankprof_tests::{Cluster, Measured, Sandbox, has, test_with};

use crate::assert_ring;
use crate::habits::instrumented;

test_with!([openmpi, mpich5]: over_a_network, many_writers_over_a_network);
test_with!([openmpi]: paraprof_reads_scattered_names);

/// Enough that the names are scattered, and that each host has text to write itself.
const TASKS: usize = 4000;

fn assert_tasks(measured: &Measured, ranks: u32) {
    assert_eq!(measured.ranks(), Vec::from_iter(0..ranks));
    for rank in 0..ranks {
        let mut calls = measured.calls(rank);
        assert_eq!(calls["MPI_Allreduce()"], 1);
        calls.retain(|name, _| name.starts_with("task "));
        assert_eq!(calls.len(), TASKS);
        assert!((0..TASKS).all(|task| calls[&*format!("task {task} of rank {rank}")] == 1));
    }
}

fn over_a_network(sandbox: &Sandbox) {
    let Some(cluster) = Cluster::new(sandbox, 3, 2) else {
        return;
    };
    let ring = sandbox.compile("ring.c", &[]);
    let finished = (cluster.launch(6, &["instrument", "run", "--verbose", &ring])).succeeds();
    assert_eq!(finished.stderr.matches("written over MPI").count(), 6);
    let measured = sandbox.measured();
    assert_ring(&measured, &[0, 1, 2, 3, 4, 5], 6);
    let hosts = [0, 3, 5].map(|rank| measured.metadata(rank, "Hostname").unwrap());
    assert_eq!(hosts, ["host1", "host2", "host3"]);
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);

    let mut partly = cluster.launch(5, &["instrument", "run", "--dir=partly", &ring]);
    partly.args(&[":", "-n", "1", &ring]).succeeds();
    assert_eq!(sandbox.list("partly"), ["tauprofile.xml"]);
    let measured = Measured::read(&sandbox.path("partly"));
    assert_ring(&measured, &[0, 1, 2, 3, 4], 6);
}

fn many_writers_over_a_network(sandbox: &Sandbox) {
    let Some(cluster) = Cluster::new(sandbox, 3, 2) else {
        return;
    };
    let program = instrumented(sandbox, "habits.c", "measured", &[]);
    for directory in ["shared", "local"] {
        fs::create_dir(sandbox.path(directory)).unwrap();
    }
    for directory in ["shared", "local"] {
        (cluster.launch(6, &[&program, "names", &TASKS.to_string()]))
            .env("PROFILEDIR", directory)
            .env("LOCAL_DISK", sandbox.path("local"))
            .succeeds();
        assert_eq!(sandbox.list(directory), ["tauprofile.xml"]);
        assert_tasks(&Measured::read(&sandbox.path(directory)), 6);
    }
    let mut check = sandbox.command("xmllint");
    (check.args(&["--noout", "shared/tauprofile.xml", "local/tauprofile.xml"])).succeeds();
}

fn paraprof_reads_scattered_names(sandbox: &Sandbox) {
    if !has("paraprof") {
        return;
    }
    let program = instrumented(sandbox, "habits.c", "measured", &[]);
    (sandbox.launch(4, &[&program, "names", &TASKS.to_string()])).succeeds();
    let measured = sandbox.measured();
    assert_tasks(&measured, 4);
    let mut paraprof = sandbox.command("paraprof");
    (paraprof.args(&["--dumpsummary", "tauprofile.xml"])).succeeds();
    let totals = fs::read_to_string(sandbox.path("profile.Total")).unwrap();
    for (rank, task) in [(0, 0), (1, 1234), (2, 7), (3, TASKS - 1)] {
        let name = format!("task {task} of rank {rank}");
        let (_, rest) = totals.split_once(&format!("\n\"{name}\" ")).unwrap();
        let found: f64 = rest.split(' ').nth(2).unwrap().parse().unwrap();
        assert_eq!(found, measured.row(rank, &name).exclusive);
    }
}
