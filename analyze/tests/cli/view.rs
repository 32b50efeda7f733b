use rankprof_profile::{Value, names};
use unicode_width::UnicodeWidthStr;

use crate::support::{Builder, Scratch, columns, job};

#[test]
fn the_summary_has_the_run_its_verdict_and_the_top_timers() {
    let expected = "\
Command    ./solver case.in
Size       4 ranks, 2 hosts
Wall time  1.60 ms

Verdict    Too short to judge. Measure a run of seconds or more.
Efficiency parallel 75% = load balance 83% x communication 90%

Mean time of a rank between MPI_Init and MPI_Finalize: 1.00 ms
part            share    time
compute         75.0%  750 us  ███████████████
point-to-point  25.0%  250 us  █████
Not included: start-up 500 us, shutdown 70.0 us, before and after 30.0 us.

Hot code   solve (47% of compute) and report (1%). 52% is outside all timers;
           `instrument run --sample` names the functions.
Trust      Overhead is unknown. No rank is missing and no timer throttled.

Timers by exclusive TIME, over the ranks that ran each; share of the whole run
share     min     max    mean  median  stddev  worst  calls  timer
31.2%  500 us  500 us  500 us  500 us       0      0      1  MPI_Init()
26.2%  130 us  530 us  420 us  510 us  168 us      1      1  .TAU application
21.9%  100 us  800 us  350 us  250 us  269 us      3      1  solve
3 more; --top N or --all shows them.
";
    assert_eq!(
        Scratch::of(&job()).ok("view . --top 3 --width 80"),
        expected
    );
}

#[test]
fn csv_has_the_fixed_columns_and_counts_the_absent_on_request() {
    let scratch = Scratch::of(&job());
    let fixed = "metric,event,quantity,threads,total,min,max,mean,median,stddev";
    assert!(scratch.ok("view . --format csv").starts_with(fixed));
    let report = |options| {
        let rows = scratch.csv(&format!("view . --show timers --filter REPORT{options}"));
        columns(&rows, "metric,quantity,threads,total,min,max,mean,median")
    };
    assert_eq!(report("")[0], "-,calls,1,1,1,1,1,1");
    assert_eq!(report("")[2], "TIME,exclusive,1,40,40,40,40,40");
    assert_eq!(report(" --absent zero")[2], "TIME,exclusive,4,40,0,40,10,0");
    assert_eq!(scratch.csv("view .").len(), 11 * 4);
}

#[test]
fn mpi_time_counts_nested_calls_once_and_leaves_out_shutdown() {
    let mut job = Builder::default();
    job.thread(0, 0)
        .timer("~", 1, 600, 1000)
        .path("~ => MPI_File_write_all()", 1, 50, 200)
        .timer("~ => MPI_File_write_all() => MPI_Barrier()", 1, 150, 150)
        .path("~ => MPI_Finalize()", 1, 110, 200)
        .timer("~ => MPI_Finalize() => MPI_Barrier()", 1, 90, 90)
        .timer("MPI_Barrier()", 2, 240, 240)
        .timer("[SAMPLE] MPI_Barrier", 9, 5000, 5000);
    job.thread(0, 1)
        .timer("~", 1, 20, 140)
        .path("~ => MPI_Recv()", 1, 120, 120);
    let rows = Scratch::of(&job).csv("view . --show phases");
    let expected = [
        "wall time,1000",
        "work,800",
        "in MPI,200",
        "outside MPI,600",
        "shutdown,200",
    ];
    assert_eq!(columns(&rows, "phase,max"), expected);
}

fn threaded_job() -> Builder {
    let mut job = Builder::default();
    for (rank, thread, time) in [(0, 0, 10), (0, 1, 30), (1, 0, 70), (1, 1, 20), (1, 2, 50)] {
        job.thread(rank, thread).timer("~", 1, 100 - time, 100);
        job.path("~ => kernel", 1, time, time);
    }
    job
}

#[test]
fn people_see_ranks_and_scripts_see_threads() {
    let scratch = Scratch::of(&threaded_job());
    let table = scratch.ok("view . --filter kernel");
    let words: Vec<_> = table.lines().last().unwrap().split_whitespace().collect();
    let expected = "50.0% 30.0 us 70.0 us 50.0 us 50.0 us 20.0 us 1 20.0 us 50.0 us 1 kernel";
    assert_eq!(words.join(" "), expected);
    let rows = scratch.csv("view . --show timers --filter kernel");
    assert_eq!(columns(&rows, "threads,total,median")[2], "5,180,30");
    let rows = scratch.csv("view . --show timers --filter kernel --rank 1");
    assert_eq!(columns(&rows, "threads,total,median")[2], "3,140,50");
    let rows = scratch.csv("view . --show timers --filter kernel --thread 1");
    assert_eq!(columns(&rows, "threads,total,median")[2], "2,50,25");
}

#[test]
fn the_tree_keeps_workers_under_their_own_root() {
    let rows = Scratch::of(&threaded_job()).csv("view . --show tree");
    let expected = [
        ".TAU application,0,100",
        ".TAU application => kernel,1,70",
        "[worker threads],0,",
        "[worker threads] => .TAU application,1,100",
        "[worker threads] => .TAU application => kernel,2,50",
    ];
    assert_eq!(columns(&rows, "timer,depth,max"), expected);
}

#[test]
fn a_filtered_tree_keeps_the_callers() {
    let tree = Scratch::of(&job()).ok("view . --show tree --filter send");
    let start = tree.lines().find_map(|line| line.find("  timer")).unwrap() + 2;
    let names: Vec<_> = tree.lines().skip(6).map(|line| &line[start..]).collect();
    assert_eq!(names, [".TAU application", "  solve", "    MPI_Send()"]);
}

#[test]
fn under_counts_only_the_subtree_and_recursion_once() {
    let mut job = Builder::default();
    job.thread(0, 0)
        .timer("~", 1, 100, 1000)
        .timer("~ => f", 1, 300, 300)
        .path("~ => step [{a.c} {3,0}]", 1, 100, 600)
        .timer("~ => step [{a.c} {3,0}] => f", 2, 200, 500)
        .timer("~ => step [{a.c} {3,0}] => f => f", 4, 300, 300)
        .timer("f", 7, 800, 800);
    let scratch = Scratch::of(&job);
    let rows = scratch.csv("view . --show timers --under step");
    let expected = ["6", "0", "500", "500", "1", "0", "100", "600"];
    assert_eq!(columns(&rows, "total"), expected);
    scratch.fails("view . --under ste", "no timer is named \"ste\"");

    job.timer("f => g", 1, 1, 1);
    Scratch::of(&job).fails("view . --under step", "TAU_CALLPATH_DEPTH");
}

#[test]
fn single_calls_are_pooled_over_ranks() {
    let rows = Scratch::of(&job()).csv("view . --show calls");
    let exact = columns(&rows, "timer,calls,total,min,max,mean,p99,bytes");
    assert_eq!(exact, ["MPI_Send(),8,1000,10,390,125,390,1280"]);
    let median: f64 = rows[0]["median"].parse().unwrap();
    assert!((median - 50.0).abs() < 0.5, "{median}");
}

#[test]
fn messages_and_the_matrix_count_each_byte_once() {
    let mut job = job();
    job.event("Message size sent to node 0 : main => MPI_Send()", 2, 256);
    job.thread(3, 1).event("Message size sent to node 0", 1, 8);
    let scratch = Scratch::of(&job);
    let pairs = scratch.csv("view . --show matrix --top 2");
    let pairs = columns(&pairs, "sender,receiver,messages,bytes,min,max");
    assert_eq!(pairs, ["3,0,3,520,8,256", "2,3,2,384,192,192"]);
    let sizes = scratch.csv("view . --show messages");
    let sizes = columns(&sizes, "operation,messages,bytes,min,max,mean");
    assert_eq!(sizes, ["sent to all nodes,8,1280,64,256,160"]);
}

#[test]
fn rows_are_sorted_and_selected() {
    let scratch = Scratch::of(&job());
    let names = |options: &str| {
        let mut names = columns(
            &scratch.csv(&format!("view . --show timers {options}")),
            "event",
        );
        names.dedup();
        names.join(" ")
    };
    assert_eq!(names("--sort max --top 2"), "solve .TAU application");
    assert_eq!(names("--sort inclusive --top 2"), ".TAU application solve");
    assert_eq!(names("--sort name --reverse --top 2"), "solve report");
    assert_eq!(
        names("--group mpi --sort calls"),
        "MPI_Send() MPI_Init() MPI_Finalize()"
    );
    scratch.fails(
        "view . --sort speed",
        "this view has the columns timer, share",
    );
    scratch.fails("view . --rank 4", "the profile has no rank 4");
    let metadata = scratch.csv("view . --show metadata --filter host");
    assert_eq!(
        columns(&metadata, "name,values,value"),
        ["Hostname,2,node0"]
    );
}

#[test]
fn an_unavailable_value_is_never_zero() {
    let mut job = Builder::default();
    for (rank, cycles) in [(0, 7e6), (1, f64::NAN)] {
        job.thread(rank, 0).timer("f", 1, 5, 5);
        job.0.threads[rank as usize].values.push(Value {
            exclusive: cycles,
            inclusive: f64::NAN,
        });
    }
    job.0.definitions.metrics.push("CYCLES".into());
    let scratch = Scratch::of(&job);
    let rows = scratch.csv("view . --metric cycles --absent zero");
    assert_eq!(columns(&rows, "threads,mean")[2..], ["1,7000000", "0,"]);
    assert!(scratch.ok("view . --metric CYCLES").contains("7.00 M"));
    assert!(
        scratch
            .ok("export . --format json")
            .contains(r#""inclusive":null"#)
    );
    scratch.fails("view . --metric FLOPS", "the profile has TIME, CYCLES");
}

#[test]
fn missing_ranks_and_notes_reach_every_reader() {
    let mut job = job();
    job.metadata(names::WORLD_SIZE, 7)
        .metadata(names::INCOMPLETE, "MPI_Abort");
    job.metadata(&format!("{}1", names::NOTE), "a timer was stopped twice");
    job.0.threads.remove(0);
    let scratch = Scratch::of(&job);
    let warnings = |arguments| String::from_utf8(scratch.output(arguments).stderr).unwrap();
    let commands = ["view . --format json", "export .", "pack ."];
    for text in commands
        .map(warnings)
        .into_iter()
        .chain([scratch.ok("view .")])
    {
        assert!(text.contains("ranks 0, 4-6 (4 of 7)"), "{text}");
        assert!(text.contains("Incomplete on rank 3: MPI_Abort"), "{text}");
        assert!(text.contains("rank 3: a timer was stopped twice"), "{text}");
    }
}

#[test]
fn names_fit_the_width_and_stay_text() {
    let mut job = job();
    let long = format!(
        "~ => void grid::Mesh<{}>::sweep(int)",
        "Cell<double>, ".repeat(40)
    );
    job.path(&long, 1, 9, 9)
        .path("~ => a\u{9b}2J\nb|<i>", 1, 8, 8);
    let scratch = Scratch::of(&job);
    for view in ["summary", "tree", "paths", "calls", "messages", "metadata"] {
        let text = scratch.ok(&format!("view . --show {view} --width 80"));
        assert!(text.lines().all(|line| line.width() <= 80), "{text}");
        assert!(!text.contains('\u{9b}'));
    }
    let text = scratch.ok("view . --width 100");
    assert!(text.contains("void grid::Mesh<…>::sweep(int)\n"), "{text}");
    assert!(text.contains(r"a\u{9b}2J\nb|<i>"), "{text}");
    let markdown = scratch.ok("view . --format markdown");
    assert!(
        markdown.contains(r"| a\\u{9b}2J\\nb\|\<i\> |"),
        "{markdown}"
    );
}

#[test]
fn threads_that_ran_one_after_another_add_up() {
    let mut job = Builder::default();
    job.thread(0, 0).timer("~", 1, 1000, 1000);
    for (thread, start, time) in [(1, 0, 300), (2, 100, 350), (3, 400, 200), (4, 700, 100)] {
        job.thread(0, thread)
            .metadata(names::THREAD_START, start)
            .metadata(names::THREAD_END, start + time)
            .timer("~", 1, 0, time)
            .path("~ => MPI_Recv()", 1, time, time);
    }
    job.thread(1, 0).timer("~", 1, 1000, 1000);
    let scratch = Scratch::of(&job);
    let shown = |options, names| columns(&scratch.csv(&format!("view . {options}")), names);
    assert_eq!(shown("--show phases", "phase,max")[2], "in MPI,600");
    assert_eq!(
        shown("--show phases --under MPI_Recv", "phase,max")[0],
        "wall time,600"
    );
    assert_eq!(shown("--show tree --filter recv", "max,calls")[2], "600,3");
    assert!(
        scratch
            .ok("view . --show timers --filter recv")
            .contains("30.0%  600 us")
    );
    assert_eq!(
        shown("--show timers --filter recv", "threads,max")[2],
        "4,350"
    );
}

#[test]
fn calls_outside_the_work_are_not_time_in_mpi() {
    let phases =
        |job: &Builder| columns(&Scratch::of(job).csv("view . --show phases"), "phase,max");
    let mut job = Builder::default();
    job.thread(0, 0)
        .metadata(names::WORK_TIME, 100)
        .timer("~", 1, 90, 1000)
        .timer("MPI_Init()", 1, 500, 500)
        .timer("MPI_Finalize()", 1, 10, 310)
        .timer("MPI_Barrier()", 2, 340, 340);
    assert_eq!(phases(&job)[1..3], ["work,100", "in MPI,40"]);
    job.timer("MPI_Session_init()", 1, 50, 50)
        .timer("MPI_Session_finalize()", 1, 10, 10);
    assert_eq!(
        phases(&job)[1..],
        [
            "work,130",
            "in MPI,40",
            "outside MPI,90",
            "start-up,550",
            "shutdown,320"
        ]
    );
}

#[test]
fn the_heading_has_the_date_and_text_profiles_hide_an_earlier_run() {
    let mut job = job();
    job.metadata(names::START_TIME, 1_700_000_000_000_000_u64);
    let scratch = Scratch::of(&job);
    assert!(
        scratch
            .ok("view .")
            .contains("\nStarted    2023-11-14 22:13:20 UTC\n")
    );
    let dated = scratch.path("tauprofile-2023-11-14T221321Z.xml");
    std::fs::rename(scratch.path("tauprofile.xml"), dated).unwrap();
    scratch.write("profile.0.0.0", "");
    assert!(!scratch.output("view .").status.success());
}

#[test]
fn a_narrow_table_drops_columns_before_it_shortens_names() {
    let mut job = job();
    job.path("~ => MPI_Neighbor_allgather()", 1, 9, 9);
    let scratch = Scratch::of(&job);
    for width in [44, 60, 70] {
        for view in "summary tree paths calls messages matrix events metadata".split(' ') {
            let text = scratch.ok(&format!("view . --show {view} --width {width}"));
            assert!(text.lines().all(|line| line.width() <= width), "{text}");
        }
        let text = scratch.ok(&format!("view . --width {width}"));
        assert!(text.contains(" MPI_Neighbor_allgather()\n"), "{text}");
    }
}
