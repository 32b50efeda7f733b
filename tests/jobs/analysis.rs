//! The main job from end to end: profile, pack, view.

use rankprof_tests::{Sandbox, test_with};

test_with!(both: a_job_is_packed_and_viewed, threads_in_turn_add_up);
test_with!([mpich5]: a_session_may_outlive_mpi_finalize);

/// The most microseconds that a rank of `unusual.c` spent in MPI, and in its work.
fn in_mpi_and_work(sandbox: &Sandbox, run: &str) -> [f64; 2] {
    sandbox
        .profile(2, &[&sandbox.compile("unusual.c", &[]), run])
        .succeeds();
    let mut view = sandbox.command("analyze");
    let phases = view
        .args(&["view", ".", "--show=phases", "--format=csv"])
        .succeeds()
        .stdout;
    ["in MPI,", "work,"].map(|phase| {
        let row = phases.lines().find(|row| row.starts_with(phase)).unwrap();
        row.split(',').nth(3).unwrap().parse().unwrap()
    })
}

/// The most microseconds that all threads of a rank spent in barriers.
fn in_barriers(sandbox: &Sandbox) -> f64 {
    let measured = sandbox.measured();
    let of_rank = |rank| {
        let rows = measured
            .threads(rank)
            .filter_map(|thread| measured.rows(thread).remove("MPI_Barrier()"));
        rows.map(|row| row.exclusive).sum::<f64>()
    };
    of_rank(0).max(of_rank(1))
}

fn threads_in_turn_add_up(sandbox: &Sandbox) {
    let [in_mpi, _] = in_mpi_and_work(sandbox, "steps");
    assert!((in_mpi - in_barriers(sandbox)).abs() < 1.0, "{in_mpi}");
}

fn a_session_may_outlive_mpi_finalize(sandbox: &Sandbox) {
    let [in_mpi, work] = in_mpi_and_work(sandbox, "session");
    assert!(
        in_barriers(sandbox) <= in_mpi && in_mpi < work,
        "{in_mpi} of {work}"
    );
}

fn a_job_is_packed_and_viewed(sandbox: &Sandbox) {
    sandbox
        .profile(3, &[&sandbox.compile("ring.c", &[])])
        .succeeds();
    let analyze = |arguments: &str| {
        let arguments: Vec<&str> = arguments.split(' ').collect();
        sandbox
            .command("analyze")
            .args(&arguments)
            .succeeds()
            .stdout
    };
    analyze("pack tauprofile.xml -o run.parquet");
    for (command, expected) in [
        ("view", "load balance"),
        ("view --show tree", "MPI_Allreduce()"),
        ("view --show calls --format csv", ",30720"),
        (
            "view --format csv",
            "\n-,MPI_Send(),calls,3,30,10,10,10,10,0,",
        ),
        ("export --format csv", "\n2,0,0,TIME,MPI_Wait(),10,0,"),
        ("export --format csv --rows matrix", "\n2,0,10,15360,"),
        (
            "export --format csv --rows metadata",
            "\n1,0,0,MPI World Size,3\n",
        ),
    ] {
        let of_pack = analyze(&format!("{command} run.parquet"));
        assert!(of_pack.contains(expected), "{command}:\n{of_pack}");
        assert_eq!(
            of_pack,
            analyze(&format!("{command} tauprofile.xml")),
            "{command}"
        );
    }
}
