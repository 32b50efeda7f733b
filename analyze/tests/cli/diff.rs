//! `analyze diff` on pairs of profiles whose difference is known.

use rankprof_profile::names;

use crate::support::{Builder, Scratch, columns, job, xml_of};

/// Each rank runs these functions and then waits for the slowest in an all-reduce of `network` us.
pub fn run_of(functions: &[(&str, &[u32])], network: u32) -> Builder {
    let ranks = functions[0].1.len();
    let busy = |rank: usize| functions.iter().map(|(_, times)| times[rank]).sum::<u32>();
    let work = (0..ranks).map(busy).max().unwrap() + network;
    let mut run = Builder::default();
    for rank in 0..ranks {
        let wait = work - busy(rank);
        run.thread(rank as u32, 0)
            .metadata(names::WORLD_SIZE, ranks)
            .metadata(names::WORK_TIME, work)
            .timer("~", 1, 0, 51 * work)
            .path("~ => MPI_Init()", 1, 50 * work, 50 * work)
            .path("~ => MPI_Allreduce()", 1, wait, wait);
        for (name, times) in functions.iter().filter(|(_, times)| times[rank] > 0) {
            run.path(&format!("~ => {name}"), 1, times[rank], times[rank]);
        }
    }
    run
}

pub fn holding<const N: usize>(runs: [(&str, Builder); N]) -> Scratch {
    let scratch = Scratch::with("");
    for (name, run) in runs {
        scratch.write(name, xml_of(&run.0));
    }
    scratch
}

/// The first rows of `diff a b`, without the root in their names.
fn first(count: usize, a: Builder, b: Builder, wanted: &str) -> Vec<String> {
    let rows = holding([("a", a), ("b", b)]).csv("diff a b");
    let short = |row: String| row.replace(".TAU application => ", "");
    columns(&rows[..count], wanted)
        .into_iter()
        .map(short)
        .collect()
}

#[test]
fn a_worse_partition_with_the_same_mean_comes_first() {
    let even = || run_of(&[("solve", &[100; 4]), ("pack", &[50; 4])], 10);
    let uneven = || run_of(&[("solve", &[70, 70, 190, 70]), ("pack", &[60; 4])], 10);
    let wanted = "timer,change,mean_change,max_change,imbalance_change,worst_b";
    assert_eq!(
        first(2, even(), uneven(), wanted),
        ["solve,less even,0,90,90,2", "pack,slower,10,10,0,0"]
    );
    assert_eq!(
        first(1, uneven(), even(), wanted),
        ["solve,more even,0,-90,-90,0"]
    );

    let scratch = holding([("a", even()), ("b", uneven())]);
    let waits = scratch.csv("diff a b --filter allreduce");
    assert_eq!(columns(&waits, "change,mean_change"), ["waiting,90"]);
    scratch.shows("diff a b", "work went from 160 us to 260 us (+62.5%)");
    scratch.shows("diff a b", "cannot tell noise from change");
    scratch.shows(
        "diff a b --format markdown",
        "| less even | 100 us | 100 us | 0 | 100 us | 190 us | +90.0 us |",
    );
    let json: serde_json::Value =
        serde_json::from_str(&scratch.ok("diff a b --format json")).unwrap();
    assert_eq!(
        (&json[0]["max_b"], &json[0]["p"]),
        (&190.into(), &().into())
    );
    let narrow = scratch.ok("diff a b --width 80");
    assert!(
        narrow.lines().all(|line| line.chars().count() <= 80),
        "{narrow}"
    );
}

#[test]
fn a_slower_network_is_not_taken_for_waiting() {
    let a = run_of(&[("solve", &[100, 100, 100, 140])], 10);
    let b = run_of(&[("solve", &[100, 100, 100, 148])], 70);
    assert_eq!(
        first(2, a, b, "timer,change"),
        ["MPI_Allreduce(),slower", "solve,less even"]
    );
}

#[test]
fn a_call_that_cannot_wait_is_a_cause() {
    let a = run_of(
        &[("MPI_Pack()", &[10, 10]), ("MPI_File_write()", &[10, 0])],
        1,
    );
    let b = run_of(
        &[("MPI_Pack()", &[50, 10]), ("MPI_File_write()", &[100, 0])],
        1,
    );
    let rows = first(2, a, b, "timer,max_change");
    assert_eq!(rows, ["MPI_File_write(),90", "MPI_Pack(),40"]);
}

#[test]
fn new_and_vanished_paths_are_ranked_with_the_rest() {
    let a = run_of(&[("solve", &[100; 2]), ("old", &[30; 2])], 10);
    let b = run_of(&[("solve", &[140; 2]), ("log", &[80, 0])], 10);
    assert_eq!(
        first(3, a, b, "timer,change,max_a,max_b,calls_a,calls_b"),
        [
            "log,new,0,80,0,0.5",
            "solve,slower,100,140,1,1",
            "old,gone,30,0,1,0"
        ]
    );
}

/// Which of B's functions each of A's is taken for, by the times that they were given.
fn paired(a: &[&str], b: &[&str]) -> Vec<String> {
    let run = |names: &[&str]| {
        let times: [&[u32]; 3] = [&[1], &[2], &[3]];
        run_of(&Vec::from_iter(names.iter().copied().zip(times)), 9)
    };
    let rows = holding([("a", run(a)), ("b", run(b))]).csv("diff a b --flat --filter kern");
    let mut pairs = columns(&rows, "max_a,max_b");
    pairs.sort();
    pairs
}

#[test]
fn functions_match_when_lines_and_directories_move() {
    for (a, b) in [
        (
            "kern [{/old/s/k.c} {3,0}]",
            "kern [{/new/build/k.c} {41,0}]",
        ),
        ("kern  C [{k.c} {3,1}-{9,1}]", "kern C [{k.c} {4,1}-{12,1}]"),
        ("kern [{k.c} {3,0}]", "kern [{k.c} {5,0}] [THROTTLED]"),
        ("kern", "kern [{k.c} {5,0}]"),
        (
            "kern [OpenMP location: file:/a/k.c <2, 5>]",
            "kern [OpenMP location: file:/b/k.c <3, 6>]",
        ),
    ] {
        assert_eq!(paired(&[a], &[b]), ["1,1"], "{a}");
        assert_eq!(paired(&[b], &[a]), ["1,1"], "{b}");
    }
}

#[test]
fn different_functions_of_one_name_stay_apart() {
    assert_eq!(
        paired(&["kern [{a.c} {3,0}]"], &["kern [{b.c} {3,0}]"]),
        ["0,1", "1,0"]
    );
    assert_eq!(paired(&["kern(int)"], &["kern(long)"]), ["0,1", "1,0"]);
    let a = ["kern [{/x/io/u.c} {3,0}]", "kern [{/x/u.c} {3,0}]"];
    let b = ["kern [{/y/u.c} {7,0}]", "kern [{/y/io/u.c} {8,0}]"];
    assert_eq!(paired(&a, &b), ["1,2", "2,1"]);
    assert_eq!(paired(&a, &b[1..]), ["1,1", "2,0"]);
    // Both moved down, the first to the very line that the second had.
    let a = ["kern [{k.c} {9,0}]", "kern [{k.c} {20,0}]"];
    let b = ["kern [{k.c} {20,0}]", "kern [{k.c} {31,0}]"];
    assert_eq!(paired(&a, &b), ["1,1", "2,2"]);
    assert_eq!(paired(&a, &["kern"]), ["0,1", "1,0", "2,0"]);
}

#[test]
fn a_timer_that_some_ranks_throttled_is_one_row_with_a_warning() {
    let a = run_of(&[("tiny", &[40, 60])], 1);
    let b = run_of(&[("tiny", &[40, 0]), ("tiny [THROTTLED]", &[0, 10])], 1);
    let scratch = holding([("a", a), ("b", b)]);
    let rows = scratch.csv("diff a b --flat --filter tiny");
    assert_eq!(
        columns(&rows, "timer,change,mean_b,max_b"),
        ["tiny,throttled,25,40"]
    );
    scratch.shows("diff a b --flat", "1 row: throttled on one side only");
}

#[test]
fn repeats_tell_a_small_steady_change_from_larger_noise() {
    let scratch = Scratch::with("");
    let noisy = [
        [500, 900, 300, 650, 420, 810],
        [950, 280, 880, 700, 400, 830],
    ];
    for (side, (name, steady)) in [("a", 1000), ("b", 1050)].into_iter().enumerate() {
        for (repeat, noisy) in (0..).zip(noisy[side]) {
            let run = run_of(
                &[("steady", &[steady + repeat; 2]), ("noisy", &[noisy; 2])],
                1,
            );
            scratch.write(&format!("{name}{repeat}"), xml_of(&run.0));
        }
    }
    for (arguments, test) in [
        ("diff -a a0 a1 a2 -b b0 b1 b2", "Welch"),
        (
            "diff --baseline a0 a1 a2 a3 a4 a5 --candidate b0 b1 b2 b3 b4 b5",
            "Mann-Whitney",
        ),
    ] {
        let rows = scratch.csv(&format!("{arguments} --flat --top 2"));
        assert_eq!(columns(&rows, "timer,real"), ["steady,yes", "noisy,unsure"]);
        scratch.shows(arguments, test);
        assert!(!scratch.ok(arguments).contains("Without repeats"));
    }
    scratch.shows("diff -a a0 a1 -b b0", "Without repeats");
    scratch.fails("diff -a a0 a0 -b b0 b1", "a0 and a0 are the same run");
    scratch.fails("diff a0 a1 b0", "--baseline a1 a2 --candidate b1 b2");
}

#[test]
fn differences_in_ranks_metrics_and_completeness_are_said() {
    let mut partial = Builder::default();
    partial
        .thread(0, 0)
        .metadata(names::WORLD_SIZE, 2)
        .metadata(names::INCOMPLETE, "killed")
        .timer("~", 1, 5, 905)
        .timer("solve", 1, 900, 900)
        .unavailable("cycles");
    let scratch = holding([("a", job()), ("b", partial)]);
    for text in [
        "differ in ranks: 4 ranks (a); 2 ranks (b)",
        "differ in metrics: TIME (a); TIME, cycles (b)",
        "flat timers are compared: whole paths (a); none (b)",
        "b: Missing from the profile: rank 1",
        "b: Incomplete on rank 0: killed",
    ] {
        scratch.shows("diff a b", text);
    }
    let warnings = scratch.output("diff a b --format csv").stderr;
    assert!(
        String::from_utf8(warnings)
            .unwrap()
            .contains("differ in ranks")
    );
    scratch.fails(
        "diff a b --metric cycles",
        "a: no metric is named \"cycles\"",
    );
    scratch.fails("diff b b --metric cycles", "cycles is unavailable");
}

#[test]
fn a_profile_does_not_differ_from_its_pack() {
    let scratch = Scratch::of(&job());
    scratch.ok("pack tauprofile.xml -o run.parquet");
    scratch.shows("diff tauprofile.xml run.parquet", "Nothing changed.");
    let under = scratch.csv("diff tauprofile.xml run.parquet --under solve --filter send");
    assert_eq!(columns(&under, "timer,mean_a"), ["solve => MPI_Send(),250"]);
    let flat = scratch.csv("diff tauprofile.xml run.parquet --flat --filter send");
    assert_eq!(columns(&flat, "calls_a,bytes_b"), ["2,320"]);
}

#[test]
fn a_slow_start_of_the_process_is_no_cause() {
    let run = |before: u32, solve: u32| {
        let mut run = Builder::default();
        run.thread(0, 0)
            .metadata(names::WORK_TIME, solve)
            .timer("~", 1, 0, before + 5 + solve)
            .path("~ => main", 1, before, before + 5 + solve)
            .path("~ => main => MPI_Init()", 1, 5, 5)
            .path("~ => main => solve", 1, solve, solve);
        run
    };
    assert_eq!(
        first(2, run(10, 100), run(900, 120), "timer,change"),
        ["main => solve,slower", "main,before MPI"]
    );
}
