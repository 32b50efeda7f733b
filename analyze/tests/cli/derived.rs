//! Derived metrics.

use rankprof_profile::Value;

use crate::support::{Builder, Scratch, columns, job};

/// The instructions and cycles of one timer on two threads of rank 0, and on ranks 1 and 2.
fn counted() -> Scratch {
    let mut job = Builder::default();
    let counts = [
        (0, 0, 10.0, 10.0),
        (0, 1, 80.0, 20.0),
        (1, 0, 10.0, 20.0),
        (2, 0, f64::NAN, 5.0),
    ];
    for (rank, thread, instructions, cycles) in counts {
        job.thread(rank, thread).timer("work", 1, 4, 4);
        let value = |exclusive| Value {
            exclusive,
            inclusive: exclusive + 10.0,
        };
        let values = &mut job.0.threads.last_mut().unwrap().values;
        values.extend([instructions, cycles].map(value));
    }
    job.0
        .definitions
        .metrics
        .extend(["PAPI_TOT_INS", "PAPI_TOT_CYC"].map(String::from));
    Scratch::of(&job)
}

#[test]
fn a_ratio_is_of_sums_and_leaves_out_the_unavailable() {
    let scratch = counted();
    let shown = |options: &str| {
        let rows = scratch.csv(&format!("view . {options}"));
        columns(&rows, "metric,value,min,max,max_rank,ranks")
    };
    assert_eq!(shown("--show derived"), ["IPC,2,0.5,3,0,2"]);
    assert_eq!(
        shown("--show derived --rank 0 --thread 1 --inclusive"),
        ["IPC,3,3,3,0,1"]
    );
    assert_eq!(
        shown("--derive X=2*{PAPI_TOT_CYC}/time --rank 2"),
        ["X,2.5,2.5,2.5,2,1"]
    );
    assert_eq!(
        shown("--derive X=max(PAPI_TOT_INS,1) --rank 2"),
        ["X,,,,,0"]
    );
}

#[test]
fn time_is_the_wall_clock_under_any_name() {
    let mut job = job();
    job.0.definitions.metrics = vec!["BGQ_TIMERS".into()];
    let scratch = Scratch::of(&job);
    scratch.shows("view . --metric TIME", "by exclusive BGQ_TIMERS");
    let rows = scratch.csv("view . --derive X=TIME --filter report");
    assert_eq!(rows[0]["value"], "40");
    scratch.fails("view . --metric CPU_TIME", "no metric is named");
}

#[test]
fn a_bad_expression_is_explained() {
    let scratch = counted();
    scratch.fails("view . --derive X=page-faults", "goes in braces");
    scratch.fails("view . --derive X=TIME --show tree", "leave out --show");
}
