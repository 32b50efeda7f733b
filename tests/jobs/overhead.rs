//! The profile's estimate of our own overhead. `rankprof-bench honesty` compares it with the truth.

use rankprof_profile::names::OVERHEAD;
use rankprof_tests::{Sandbox, repository, test_with};

test_with!(both: the_estimate_follows_the_calls);
test_with!([openmpi]: the_estimate_follows_the_requests);

fn the_estimate_follows_the_requests(sandbox: &Sandbox) {
    let program = sandbox.compile("many_requests.c", &[]);
    // No request takes less than 2 nanoseconds, or 5 with its detail.
    for (detail, least) in [("--mpi-detail=off", 8e3), ("--mpi-detail=on", 20e3)] {
        sandbox.profile(1, &[detail, &program]).succeeds();
        let measured = sandbox.measured();
        let estimate: f64 = measured.metadata(0, OVERHEAD).unwrap().parse().unwrap();
        assert!(estimate > least, "{detail}: {estimate}");
    }
}

fn the_estimate_follows_the_calls(sandbox: &Sandbox) {
    let mut build = sandbox.command("instrument");
    build.args(&["cc", &sandbox.mpi.compiler("mpicc"), "-O2", "-o", "app"]);
    build
        .arg(repository("tests/programs/hooks/counted.c"))
        .succeeds();
    // No hook takes less than a fifth of a nanosecond, and no measured call less than five.
    for (calls, throttle, least) in [(100_000_000, "on", 0.2e-3), (10_000_000, "off", 5e-3)] {
        sandbox
            .launch(1, &["./app", &calls.to_string()])
            .env("TAU_THROTTLE", throttle)
            .succeeds();
        let measured = sandbox.measured();
        let estimate: f64 = measured.metadata(0, OVERHEAD).unwrap().parse().unwrap();
        let whole_run = measured.row(0, ".TAU application").inclusive;
        assert!(
            (f64::from(calls) * least..2.0 * whole_run).contains(&estimate),
            "{estimate} of {whole_run}"
        );
    }
    let view = sandbox.command("analyze").args(&["view", "."]).succeeds();
    assert!(
        view.stdout
            .lines()
            .any(|line| line.starts_with("Trust") && !line.contains("unknown"))
    );
}
