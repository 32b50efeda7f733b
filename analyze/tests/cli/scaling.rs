//! `analyze scaling` on studies whose answers are known.

use rankprof_profile::{Value, names};

use crate::diff::{holding, run_of};
use crate::support::{Builder, Row, Scratch, columns};

/// 8000 us that divide, 400 on rank 0 alone, 100 on every rank, and 10 of network for each rank.
fn amdahl(ranks: usize) -> Builder {
    let (solve, setup) = (vec![8000 / ranks as u32; ranks], vec![100; ranks]);
    let mut save = vec![0; ranks];
    save[0] = 400;
    run_of(
        &[("solve", &solve), ("save", &save), ("setup", &setup)],
        10 * ranks as u32,
    )
}

pub fn strong_study() -> Scratch {
    holding([("2", amdahl(2)), ("4", amdahl(4)), ("8", amdahl(8))])
}

#[track_caller]
fn holds(row: &Row, expected: &[(&str, f64)]) {
    for &(column, value) in expected {
        let seen: f64 = row[column].parse().unwrap();
        assert!(
            (seen - value).abs() < 1e-6,
            "{column} is {seen}, not {value}"
        );
    }
}

#[test]
fn strong_scaling_names_what_does_not_divide() {
    let scratch = strong_study();
    let sizes = scratch.csv("scaling 8 2 4");
    assert_eq!(
        columns(&sizes, "ranks,time"),
        ["2,4520", "4,2540", "8,1580"]
    );
    holds(
        &sizes[2],
        &[
            ("speedup", 4520.0 / 1580.0),
            ("efficiency", 100.0 * 1130.0 / 1580.0),
            ("balance", 100.0 * 1150.0 / 1500.0),
            ("communication", 100.0 * 1500.0 / 1580.0),
            ("computation", 100.0 * 8600.0 / 9200.0),
            ("global", 100.0 * 1075.0 / 1580.0),
        ],
    );
    assert_eq!(sizes[2]["instructions"], "");

    let mut timers = scratch.csv("scaling 2 4 8 --show timers");
    timers.retain(|row| row["ranks"] == "8");
    let causes = [
        "save,serial,4",
        "setup,not divided,4",
        "MPI_Allreduce(),waiting,4",
    ];
    let mut first = columns(&timers[..3], "timer,cause,since");
    first[1..].sort_by_key(|row| row.len());
    assert_eq!(first, causes);
    // Together they are the whole loss, although the ranks wait for longer than that.
    let lost: f64 = timers
        .iter()
        .map(|row| row["lost"].parse::<f64>().unwrap())
        .sum();
    assert!((lost - (1580.0 - 1130.0)).abs() < 1e-6, "{lost}");
    holds(&timers[0], &[("lost", 300.0), ("ideal", 100.0)]);
    scratch.shows("scaling 2 4 8", "first falls below 80% at 8 ranks");
    scratch.shows("scaling 2 4 8", "cannot tell noise");
    scratch.shows("scaling 2 4 8 --paths", "=> save");
    scratch.shows("scaling 2 4 8 --weak", "leave out --weak");
}

#[test]
fn weak_scaling_takes_the_median_of_repeats() {
    let scratch = holding([
        ("a", run_of(&[("solve", &[6; 2])], 2)),
        ("b", run_of(&[("solve", &[4, 6, 8, 6])], 2)),
        ("c", run_of(&[("solve", &[4, 6, 8, 6])], 1)),
        ("d", run_of(&[("solve", &[4, 6, 8, 6])], 32)),
    ]);
    let sizes = scratch.csv("scaling --weak a b c d");
    assert_eq!(columns(&sizes, "runs,time,min,max"), ["1,8,,", "3,10,9,40"]);
    let expected = [
        ("efficiency", 80.0),
        ("speedup", 1.6),
        ("balance", 75.0),
        ("communication", 80.0),
        ("parallel", 60.0),
        ("computation", 100.0),
    ];
    holds(&sizes[1], &expected);
    let solve = scratch.csv("scaling --weak a b c d --show timers --filter solve");
    assert_eq!(
        columns(&solve, "ranks,lost,cause,worst"),
        ["2,0,none,", "4,2,imbalance,2"]
    );
    scratch.shows("scaling a b", "give --weak");
}

#[test]
fn a_study_of_the_other_kind_is_noticed_although_it_scales_badly() {
    let scratch = holding([
        ("one", run_of(&[("solve", &[100])], 2)),
        ("weak", run_of(&[("solve", &[140; 4])], 2)),
        ("strong", run_of(&[("solve", &[40; 4])], 2)),
    ]);
    scratch.shows("scaling one weak", "give --weak");
    scratch.shows("scaling one strong --weak", "leave out --weak");
    for right in ["scaling one weak --weak", "scaling one strong"] {
        assert!(!scratch.ok(right).contains("--weak"), "{right}");
    }
}

/// One rank whose threads share 1200 us of `solve`, and idle while the first one reads.
fn threaded(threads: u32) -> Builder {
    let (mut run, solve) = (Builder::default(), 1200 / threads);
    for thread in 0..threads {
        run.thread(0, thread).path("~ => solve", 1, solve, solve);
        match thread {
            0 => run
                .timer("~", 1, 0, solve + 300)
                .path("~ => read", 1, 300, 300),
            _ => run.timer("~", 1, 300, solve + 300),
        };
    }
    run
}

#[test]
fn threads_count_as_cores_and_their_idling_is_no_cause() {
    let scratch = holding([("1", threaded(1)), ("4", threaded(4))]);
    let sizes = scratch.csv("scaling 1 4");
    assert_eq!(columns(&sizes, "ranks,cores,speedup"), ["1,1,1", "1,4,2.5"]);
    let mut timers = scratch.csv("scaling 1 4 --show timers");
    timers.retain(|row| row["lost"] != "0");
    assert_eq!(
        columns(&timers, "timer,lost,cause"),
        ["read,225,not divided"]
    );
    let given = scratch.csv("scaling 4 1 --cores 10,2");
    assert_eq!(columns(&given, "cores,efficiency"), ["2,100", "10,50"]);
    scratch.fails("scaling 1 4 --cores 2", "--cores has 1 number for 2 runs");
    scratch.fails("scaling 4", "at least two sizes");
}

#[test]
fn counters_divide_the_computation_and_leave_out_mpi() {
    let counted = |times: &[u32], [instructions, cycles]: [f64; 2]| {
        let mut run = run_of(&[("solve", times)], 500);
        let definitions = &mut run.0.definitions;
        definitions.metrics = [names::TIME_METRIC, "instructions", "cycles"]
            .map(Into::into)
            .into();
        for thread in &mut run.0.threads {
            let values = thread.rows().flat_map(|(row, time)| {
                let is_mpi = definitions.timers[row.timer as usize].is_mpi();
                let rates = if is_mpi {
                    [1.0, 9.0, 7.0]
                } else {
                    [1.0, instructions, cycles]
                };
                rates.map(|rate| Value {
                    exclusive: rate * time[0].exclusive,
                    inclusive: rate * time[0].inclusive,
                })
            });
            thread.values = values.collect();
        }
        run
    };
    let scratch = holding([
        ("a", counted(&[1000], [8.0, 4.0])),
        ("b", counted(&[1000; 2], [5.0, 3.2])),
    ]);
    let expected = [
        ("computation", 50.0),
        ("instructions", 80.0),
        ("ipc", 78.125),
        ("frequency", 80.0),
    ];
    holds(&scratch.csv("scaling a b")[1], &expected);
}
