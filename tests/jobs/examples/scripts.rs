use rankprof_tests::{Sandbox, test_with};

use super::{assert_refuses, in_sandbox, script};

test_with!(both: run_needs_no_settings);
test_with!([openmpi]: help_leaves_no_profile, mistakes_are_named);

fn run_needs_no_settings(sandbox: &Sandbox) {
    for (arguments, ranks) in [
        (["heat", "12", "3"].as_slice(), 2),
        (&["heat", "12", "-n", "3", "3"], 3),
    ] {
        let mut run = in_sandbox(sandbox, "run", "heat");
        for (name, _) in sandbox.mpi.environment() {
            run.0.env_remove(name);
        }
        let finished = run.args(arguments).succeeds();
        assert!(finished.stdout.starts_with("after 3 steps"));
        assert!(!finished.stderr.contains("Building"), "{}", finished.stderr);
        let measured = sandbox.measured();
        assert_eq!(measured.ranks().len(), ranks);
        assert_eq!(measured.calls(0)["MPI_Allreduce()"], 3);
    }
}

fn help_leaves_no_profile(sandbox: &Sandbox) {
    for name in ["bspmm", "halo", "heat", "lattice"] {
        let finished = in_sandbox(sandbox, "run", name)
            .args(&[name, "--help"])
            .succeeds();
        assert_eq!(finished.stdout.matches(&format!("sage: {name}")).count(), 1);
    }
    assert_eq!(sandbox.list(""), [""; 0]);
}

fn mistakes_are_named(sandbox: &Sandbox) {
    assert_refuses(sandbox, 0, "heat", "-n takes a number of ranks");
    let unknown = script(sandbox, "run").arg("hallo").finishes();
    assert_eq!(unknown.status, Some(2));
    assert!(unknown.stderr.contains("there is no example 'hallo'"));
    let without_mpi = script(sandbox, "run")
        .arg("heat")
        .env("MPICC", "mpicc.none")
        .finishes();
    assert_eq!(without_mpi.status, Some(2));
    assert!(without_mpi.stderr.contains("mpicc.none is not on PATH"));
}
