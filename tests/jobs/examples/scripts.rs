use rankprof_tests::{Run, Sandbox, test_with};

use super::{assert_refuses, example, in_sandbox, script};

test_with!(both: run_needs_no_settings);
test_with!([openmpi]: help_leaves_no_profile, mistakes_are_named, the_launcher_may_have_flags);

fn run_needs_no_settings(sandbox: &Sandbox) {
    for (arguments, ranks) in [
        (["heat", "12", "3"].as_slice(), 2),
        (&["heat", "12", "-n", "3", "3"], 3),
        (&["-n1", "examples/heat/", "12", "3"], 1),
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

fn the_launcher_may_have_flags(sandbox: &Sandbox) {
    let mut run = example(sandbox, 3, "heat 12");
    let stdout = run.env("MPIEXEC", "echo --flag").succeeds().stdout;
    assert!(stdout.starts_with("--flag -n 3 /") && stdout.ends_with("/heat 12\n"));
}

fn mistakes_are_named(sandbox: &Sandbox) {
    assert_refuses(sandbox, 1, "heat 12 1e3", "both whole numbers");
    let refusal = |run: &mut Run, complaint: &str| {
        let finished = run.finishes();
        assert_eq!(finished.status, Some(2), "{}", finished.stderr);
        assert!(finished.stderr.contains(complaint), "{}", finished.stderr);
    };
    let run = |arguments: &[&str]| {
        let mut run = script(sandbox, "run");
        run.args(arguments);
        run
    };
    refusal(&mut run(&["hallo"]), "there is no example 'hallo'");
    refusal(&mut run(&["--size", "8", "halo"]), "before '--size'");
    for (variable, value, complaint) in [
        ("MPICC", "mpicc.none", "mpicc.none is not on PATH"),
        ("MPICC", "/bin/false", "could not build heat"),
        ("MPIEXEC", "mpiexec.none", "no launcher mpiexec.none"),
    ] {
        refusal(run(&["heat"]).env(variable, value), complaint);
    }
    assert_refuses(sandbox, 0, "heat", "-n takes a number of ranks");
}
