//! `analyze diff`, `scaling` and `plot` on real jobs.

use rankprof_tests::{Sandbox, repository, test_with};
use serde_json::Value;

test_with!(both: a_worse_partition_is_blamed_on_its_function_and_rank, a_serial_section_stops_scaling);

fn build(sandbox: &Sandbox, program: &str, flag: &str) {
    let mut compile = sandbox.command("instrument");
    compile
        .env("RANKPROF_CC", sandbox.mpi.compiler("mpicc"))
        .args(&["cc", "-O2", "-g", flag, "-o", program])
        .arg(repository("tests/programs/partitions.c"))
        .succeeds();
}

fn run(sandbox: &Sandbox, name: &str, ranks: u32, command: &str) {
    let mut job = sandbox.launch(ranks, &Vec::from_iter(command.split(' ')));
    job.env("PROFILEDIR", name).succeeds();
}

fn analyze(sandbox: &Sandbox, arguments: &str) -> String {
    let mut analyze = sandbox.command("analyze");
    analyze
        .args(&Vec::from_iter(arguments.split(' ')))
        .succeeds()
        .stdout
}

fn rows(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    serde_json::from_str(&analyze(sandbox, &format!("{arguments} --format json"))).unwrap()
}

fn name(row: &Value) -> &str {
    row["timer"].as_str().unwrap()
}

fn a_worse_partition_is_blamed_on_its_function_and_rank(sandbox: &Sandbox) {
    build(sandbox, "before", "-UEDITED");
    build(sandbox, "after", "-DEDITED");
    run(sandbox, "a", 3, "./before 1500 0 0");
    run(sandbox, "b", 3, "./after 1500 90 0");
    let rows = rows(sandbox, "diff a b");
    let first = &rows[0];
    assert!(
        name(first).contains("=> relax [") && name(first).ends_with("{202,0}]"),
        "{rows:#?}"
    );
    assert_eq!(
        (&first["change"], &first["worst_b"]),
        (&"less even".into(), &2.into())
    );
    let barrier = rows.iter().find(|row| name(row).ends_with("MPI_Barrier()"));
    assert_eq!(barrier.unwrap()["change"], "waiting", "{rows:#?}");
    assert!(rows.iter().all(|row| row["change"] != "new"), "{rows:#?}");

    let written = analyze(sandbox, "plot b");
    let charts = ["stack", "timers", "histogram", "calls", "heatmap"];
    assert_eq!(
        written,
        charts.map(|chart| format!("plots/{chart}.svg\n")).concat()
    );
}

fn a_serial_section_stops_scaling(sandbox: &Sandbox) {
    build(sandbox, "solver", "-UEDITED");
    run(sandbox, "one", 1, "./solver 600 0 900");
    run(sandbox, "three", 3, "./solver 600 0 900");
    let timers = rows(sandbox, "scaling three one --show timers");
    let first = timers.iter().find(|row| row["ranks"] == 3).unwrap();
    assert!(name(first).starts_with("save ["), "{timers:#?}");
    assert_eq!(
        (&first["cause"], &first["worst"]),
        (&"serial".into(), &0.into())
    );
    // Undisturbed, these are 45%. Sleeps only ever overrun.
    let three = &rows(sandbox, "scaling three one")[1];
    for column in ["efficiency", "balance"] {
        assert!(
            (25.0..70.0).contains(&three[column].as_f64().unwrap()),
            "{three}"
        );
    }
}
