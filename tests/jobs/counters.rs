//! `TAU_METRICS`: page faults and CPU time have known answers on any machine.

use std::fs;

use rankprof_profile::names::ROOT_TIMER;
use rankprof_profile::{ThreadProfile, Value};
use rankprof_tests::{Finished, Measured, Sandbox, built, has, repository, skip, test_with};

test_with!(both: known_answers, a_blue_gene_script_runs, open_calls_count_from_a_purge, ranks_may_differ);
test_with!([mpich]: threads_leave_descriptors, a_reused_descriptor_is_left_alone, a_child_is_not_counted,
    text_profiles_have_a_directory_each, what_is_listed_counts, hardware_counts, paraprof_keeps_the_unavailable);

const FAULTS: &str = "page-faults";

fn build(sandbox: &Sandbox) -> String {
    let include = format!("-I{}", repository("runtime/include").display());
    let library = built("librankprof.so").display().to_string();
    let rpath = format!("-Wl,-rpath,{}", built("").display());
    let flags = [
        &include,
        "-DPROFILING_ON",
        "-Wl,--no-as-needed",
        &library,
        &rpath,
    ];
    sandbox.compile("counters.c", &flags)
}

fn run(sandbox: &Sandbox, ranks: u32, metrics: &str, case: &str) -> (Finished, Measured) {
    let mut job = sandbox.launch(ranks, &[&build(sandbox), case]);
    (
        job.env("TAU_METRICS", metrics).succeeds(),
        sandbox.measured(),
    )
}

#[track_caller]
fn value(measured: &Measured, thread: &ThreadProfile, timer: &str, metric: &str) -> Value {
    let names = &measured.0.definitions;
    let metric = names.metrics.iter().position(|name| name == metric);
    let mut rows = thread.rows();
    let row = rows.find(|(row, _)| names.timers[row.timer as usize].name == timer);
    row.unwrap().1[metric.unwrap()]
}

/// The runtime touches a few pages of its own when it meets a new call path.
#[track_caller]
fn assert_faults(measured: &Measured, thread: usize, timer: &str, expected: [u32; 2]) {
    let found = value(measured, &measured.0.threads[thread], timer, FAULTS);
    let extra = [
        found.exclusive - f64::from(expected[0]),
        found.inclusive - f64::from(expected[1]),
    ];
    assert!(
        extra.iter().all(|extra| (0.0..40.0).contains(extra)),
        "{timer}: {found:?}"
    );
}

fn said(finished: &Finished, text: &str) -> usize {
    finished
        .messages()
        .iter()
        .filter(|line| line.contains(text))
        .count()
}

fn known_answers(sandbox: &Sandbox) {
    let native = "PAPI_NATIVE_perf::PERF_COUNT_SW_PAGE_FAULTS";
    let metrics = format!("{FAULTS}:CPU_TIME: task-clock :{native}");
    let (finished, measured) = run(sandbox, 2, &metrics, "known");
    assert_eq!(finished.messages().len(), 1, "{}", finished.stderr);
    assert_eq!(
        measured.0.definitions.metrics,
        ["TIME", FAULTS, "CPU_TIME", "task-clock", native]
    );
    for (at, thread) in measured.0.threads.iter().enumerate() {
        assert_faults(&measured, at, "touch", [3000, 3000]);
        assert_faults(
            &measured,
            at,
            ".TAU application => outer => touch",
            [3000, 3000],
        );
        assert_faults(&measured, at, "sleep", [0, 0]);
        assert_faults(&measured, at, "outer", [1000, 4000]);
        assert_faults(&measured, at, "recursive", [1500, 1500]);
        let of = |timer, metric| value(&measured, thread, timer, metric).inclusive;
        assert_eq!(of("touch", native), of("touch", FAULTS));
        assert!(of(ROOT_TIMER, FAULTS) >= 5500.0 + of("MPI_Init()", FAULTS));
        assert!((20e3..25e3).contains(&of("spin", "CPU_TIME")));
        assert!(of("spin", "task-clock") > 15e6);
        assert!(of("sleep", "CPU_TIME") < 10e3 && of("sleep", "TIME") >= 50e3);
    }
}

fn a_blue_gene_script_runs(sandbox: &Sandbox) {
    let native = "PAPI_NATIVE_PEVT_L2_MISSES_SLICE";
    let (finished, measured) = run(
        sandbox,
        2,
        &format!("BGQ_TIMERS:PAPI_L1_DCM:{native}"),
        "known",
    );
    assert_eq!(
        measured.0.definitions.metrics,
        ["BGQ_TIMERS", "PAPI_L1_DCM", native]
    );
    assert_eq!(said(&finished, native), 1, "{}", finished.stderr);
    let misses = value(&measured, &measured.0.threads[1], "touch", "PAPI_L1_DCM");
    assert_eq!(
        said(&finished, "PAPI_L1_DCM"),
        usize::from(misses.inclusive.is_nan())
    );
    assert!(measured.row(1, "sleep").inclusive >= 50e3);

    let analyze = |arguments: &[&str]| sandbox.command("analyze").args(arguments).succeeds();
    analyze(&["pack", ".", "-o", "run.parquet"]);
    for input in ["tauprofile.xml", "run.parquet"] {
        let view = analyze(&["view", input, "--format=csv"]);
        assert!(
            view.stdout
                .contains(&format!("{native},touch,exclusive,0,,,,,,"))
        );
        assert!(view.stderr.contains("cannot count"));
        let rows = analyze(&["export", input, "--format=csv"]).stdout;
        assert!(
            rows.contains(&format!("1,0,0,{native},touch,2,0,,,")),
            "{rows}"
        );
    }
}

fn open_calls_count_from_a_purge(sandbox: &Sandbox) {
    let (_, measured) = run(sandbox, 1, FAULTS, "purge");
    assert_faults(&measured, 0, "touch", [300, 300]);
    assert_faults(&measured, 0, "across", [400, 700]);
    assert_faults(&measured, 1, "open", [2000, 2000]);
    assert_faults(&measured, 1, ROOT_TIMER, [0, 2000]);
}

/// Merged over MPI, and through files.
fn ranks_may_differ(sandbox: &Sandbox) {
    let program = build(sandbox);
    let check = || {
        let measured = sandbox.measured();
        assert!(
            value(&measured, &measured.0.threads[0], "touch", FAULTS)
                .inclusive
                .is_nan()
        );
        assert_faults(&measured, 1, "touch", [3000, 3000]);
        fs::remove_file(sandbox.path("tauprofile.xml")).unwrap();
    };
    let metrics = format!("COUNTER1={FAULTS}");
    let second = [":", "-n", "1", "env", &metrics, &program, "known"];
    sandbox
        .launch(1, &[&program, "known"])
        .args(&second)
        .succeeds();
    check();
    for (rank, variable) in ["TAU_METRICS=TIME", &metrics].into_iter().enumerate() {
        let mut part = sandbox.command("env");
        part.args(&[variable, "FLUX_JOB_ID=1", "FLUX_JOB_SIZE=2"]);
        part.arg(format!("FLUX_TASK_RANK={rank}"))
            .args(&[&program, "no MPI"])
            .succeeds();
    }
    check();
}

fn threads_leave_descriptors(sandbox: &Sandbox) {
    let (finished, measured) = run(sandbox, 1, FAULTS, "threads");
    (1..=150).for_each(|thread| assert_faults(&measured, thread, "worker", [200, 200]));
    let at_once = measured.0.threads[151..].iter();
    let counts = at_once.map(|thread| value(&measured, thread, "worker", FAULTS).inclusive);
    let counted: Vec<f64> = counts.filter(|count| !count.is_nan()).collect();
    assert!((1..=32).contains(&counted.len()) && counted.iter().all(|&count| count >= 200.0));
    assert_eq!(said(&finished, "ulimit -n"), 1);
}

fn a_reused_descriptor_is_left_alone(sandbox: &Sandbox) {
    let (finished, measured) = run(sandbox, 1, "page-faults,CPU_TIME", "reuse");
    let of = |metric| value(&measured, &measured.0.threads[0], "touch", metric).inclusive;
    assert!(of(FAULTS).is_nan() && of("CPU_TIME") > 0.0);
    assert_eq!(said(&finished, "closed the descriptors"), 1);
}

fn a_child_is_not_counted(sandbox: &Sandbox) {
    let (_, measured) = run(sandbox, 1, FAULTS, "fork");
    assert!(value(&measured, &measured.0.threads[0], "parent", FAULTS).inclusive < 1000.0);
    assert_faults(&measured, 0, "touch", [300, 300]);
}

fn text_profiles_have_a_directory_each(sandbox: &Sandbox) {
    let program = build(sandbox);
    let write = |metrics, case| {
        let mut job = sandbox.launch(2, &[&program, case]);
        job.env("TAU_PROFILE_FORMAT", "profile")
            .env("TAU_METRICS", metrics)
            .succeeds()
    };
    let finished = write("time,page-faults:u,none", "known");
    assert_eq!(
        sandbox.list(""),
        ["MULTI__none", "MULTI__page-faults_u", "MULTI__time"]
    );
    assert_eq!(said(&finished, "next: analyze view "), 1);
    assert_eq!(said(&finished, "MULTI__"), 0);
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    assert!(read("MULTI__none/profile.1.0.0").contains("\"touch\" 2 0 NaN NaN 0"));
    assert!(read("MULTI__page-faults_u/profile.1.0.0").contains("\"touch\" 2 0 30"));

    write("CPU_TIME", "dump");
    let names = sandbox.list("");
    assert_eq!(names[..2], ["MULTI__CPU_TIME", "MULTI__TIME"]);
    assert_eq!(
        sandbox.list(&format!("{}/MULTI__time", names[2])),
        ["profile.0.0.0", "profile.1.0.0"]
    );
    assert_eq!(
        sandbox.list(&names[0]),
        ["dump.0.0.0", "dump.1.0.0", "profile.0.0.0", "profile.1.0.0"]
    );
}

/// Context switches read 0 unless the kernel is counted too, which not every user may ask for.
fn what_is_listed_counts(sandbox: &Sandbox) {
    let listed = sandbox.command("instrument").arg("counters").succeeds();
    assert!(listed.sorted_lines().contains(&FAULTS));
    let (finished, measured) = run(sandbox, 1, "cs", "known");
    let switches = value(&measured, &measured.0.threads[0], "sleep", "cs").inclusive;
    match listed.sorted_lines().contains(&"cs") {
        true => assert!(switches >= 1.0),
        false => assert!(switches.is_nan() && said(&finished, "paranoid=1") == 1),
    }
    let asked = sandbox
        .command("instrument")
        .args(&["counters", "nothing"])
        .finishes();
    assert!(asked.status == Some(1) && asked.stderr.contains("no such metric"));
}

fn hardware_counts(sandbox: &Sandbox) {
    if !rankprof_tests::has("perf") {
        return;
    }
    let perf = sandbox
        .command("perf")
        .args(&["stat", "-x,", "-e", "instructions", "true"])
        .finishes();
    if !perf
        .stderr
        .starts_with(|first: char| first.is_ascii_digit())
    {
        return skip("perf counts no instructions on this machine");
    }
    let (_, measured) = run(sandbox, 1, "PAPI_TOT_INS:PAPI_TOT_CYC", "known");
    let of = |metric| value(&measured, &measured.0.threads[0], "touch", metric).inclusive;
    // A store, an addition and a branch for each page, and the calls around them.
    assert!(
        (6e3..1e5).contains(&of("PAPI_TOT_INS")),
        "{}",
        of("PAPI_TOT_INS")
    );
    assert!(of("PAPI_TOT_CYC") > 3e3);
}

fn paraprof_keeps_the_unavailable(sandbox: &Sandbox) {
    if !has("paraprof") {
        return;
    }
    run(sandbox, 2, "page-faults:none", "known");
    sandbox
        .command("paraprof")
        .args(&["--text", "rows.tsv", "tauprofile.xml"])
        .succeeds();
    let rows = fs::read_to_string(sandbox.path("rows.tsv")).unwrap();
    let row = rows.lines().find(|row| row.contains("\ttouch\t")).unwrap();
    assert!(row.contains("\t30") && row.contains("NaN\tNaN"), "{row}");
}
