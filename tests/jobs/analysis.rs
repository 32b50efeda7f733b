//! The main job from end to end: profile, pack, view.

use rankprof_tests::{Sandbox, test_with};

test_with!(both: a_job_is_packed_and_viewed);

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
        ("view", "outside MPI"),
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
