//! Times lie between what the program itself sees from inside and from outside each call.

use rankprof_profile::names::{ROOT_TIMER, WORK_TIME};
use rankprof_tests::{Sandbox, test_with};

test_with!(both: known_sleeps, call_path_settings);

const OUTER: &str = "MPI_Reduce_local()";

fn known_sleeps(sandbox: &Sandbox) {
    let program = sandbox.compile("sleeps.c", &[]);
    let finished = sandbox.profile(1, &[&program]).succeeds();
    let [inner, outer] = [0, 1].map(|column| {
        let calls = finished.records("call");
        let mut times: Vec<f64> = calls
            .iter()
            .map(|call| call[column].parse().unwrap())
            .collect();
        times.sort_by(f64::total_cmp);
        times
    });
    let assert_between = |what: &str, found: f64, tolerance: f64, statistic: fn(&[f64]) -> f64| {
        let bounds = statistic(&inner) * (1.0 - tolerance)..statistic(&outer) * (1.0 + tolerance);
        assert!(
            bounds.contains(&found),
            "{what} {found} is outside {bounds:?}"
        );
    };
    let measured = sandbox.measured();
    let row = measured.row(0, OUTER);
    let detail = row.detail.unwrap();
    assert_between("total", row.inclusive, 0.001, |times| times.iter().sum());
    assert_between("mean", detail.mean(), 0.001, |times| {
        times.iter().sum::<f64>() / 201.0
    });
    assert_between("min", detail.min, 0.001, |times| times[0]);
    assert_between("max", detail.max, 0.001, |times| times[200]);
    assert_between("median", detail.median(), 0.05, |times| times[100]);
    assert_between("p99", detail.quantile(0.99), 0.05, |times| times[198]);
    assert!(detail.min >= 1000.0 && detail.max >= 39_900.0);

    let nested = measured.row(0, &format!("{ROOT_TIMER} => {OUTER} => MPI_Barrier()"));
    assert_eq!((row.calls, row.subroutines, nested.calls), (201, 201, 201));
    assert!((row.inclusive - row.exclusive - nested.inclusive).abs() < 0.01);
    assert!(measured.row(0, ROOT_TIMER).exclusive >= 300e3);

    let work: f64 = measured.metadata(0, WORK_TIME).unwrap().parse().unwrap();
    let seen: f64 = finished.records("work")[0][0].parse().unwrap();
    let beyond_init =
        measured.row(0, ROOT_TIMER).inclusive - measured.row(0, "MPI_Init()").inclusive;
    assert!(
        (seen * 0.999..beyond_init).contains(&work),
        "{work} against {seen}"
    );
}

fn call_path_settings(sandbox: &Sandbox) {
    let program = sandbox.compile("sleeps.c", &[]);
    let paths_to_barrier = |name, value| {
        sandbox.profile(1, &[&program]).env(name, value).succeeds();
        let names = sandbox
            .measured()
            .0
            .definitions
            .timers
            .into_iter()
            .map(|timer| timer.name);
        names
            .filter(|name| name.ends_with("MPI_Barrier()"))
            .collect::<Vec<_>>()
    };
    assert_eq!(paths_to_barrier("TAU_CALLPATH", "0"), ["MPI_Barrier()"]);
    assert_eq!(
        paths_to_barrier("TAU_CALLPATH_DEPTH", "2"),
        ["MPI_Barrier()", "MPI_Reduce_local() => MPI_Barrier()"]
    );
}
