use crate::support::{Builder, Scratch, job};

fn stacks(job: &Builder, options: &str) -> Vec<String> {
    let folded = Scratch::of(job).ok(&format!("export . --format folded{options}"));
    (folded
        .lines()
        .map(|line| line.replace(".TAU application", "~")))
    .collect()
}

fn warnings(job: &Builder, options: &str) -> String {
    Scratch::of(job).warnings(&format!("export . --format folded{options}"))
}

#[test]
fn stacks_add_up_to_the_run_once() {
    let all = [
        "~ 1680",
        "~;MPI_Finalize() 280",
        "~;MPI_Init() 2000",
        "~;report 40",
        "~;solve 1400",
        "~;solve;MPI_Send() 1000",
    ];
    assert_eq!(stacks(&job(), ""), all);
    assert!(warnings(&job(), "").contains("summed over 4 threads, not wall time"));
    assert_eq!(stacks(&job(), " --rank 3")[3], "~;solve 800");
    assert_eq!(warnings(&job(), " --rank 3"), "");
}

#[test]
fn threads_and_metrics_are_chosen() {
    let mut job = job();
    job.thread(3, 1)
        .timer("solve", 1, 5, 5)
        .unavailable("cycles");
    assert_eq!(stacks(&job, " --thread 1 --metric time"), ["solve 5"]);
    assert!(warnings(&job, " --thread 1").contains("Each stack has one frame"));
    // It is a root on one thread, and a callee on the others.
    let all = stacks(&job, "");
    assert!(all.contains(&"solve 5".into()) && all.contains(&"~;solve 1400".into()));
    let scratch = Scratch::of(&job);
    for (options, cause) in [
        ("--rank 9", "has no rank 9"),
        ("--metric cycles", "cycles is unavailable"),
        ("--metric flops", "no metric is named"),
        ("--samples", "no samples"),
    ] {
        scratch.fails(&format!("export . --format folded {options}"), cause);
    }
}

#[test]
fn cut_paths_get_the_callers_that_are_certain() {
    let mut job = Builder::default();
    job.thread(0, 0)
        .timer("~", 1, 1, 31)
        .path("~ => step", 1, 2, 30)
        .path("step => solve", 1, 4, 20)
        .timer("step => halo", 1, 3, 8)
        .timer("solve => halo", 1, 5, 16)
        .timer("halo", 2, 8, 24)
        .timer("halo => send", 2, 16, 16)
        .timer("send [THROTTLED]", 2, 16, 16);
    let expected = [
        "~ 1",
        "~;step 2",
        "~;step;halo 3",
        "~;step;solve 4",
        "~;step;solve;halo 5",
        "[unknown callers];halo;send 16",
    ];
    assert_eq!(stacks(&job, ""), expected);
    assert!(warnings(&job, "").contains("TAU_CALLPATH_DEPTH"));
}

#[test]
fn samples_and_timers_are_never_added() {
    let mut job = Builder::default();
    job.thread(0, 0)
        .timer("~", 1, 100, 100)
        .path("~ => [CONTEXT] ~", 9, 0, 90)
        .path("~ => [CONTEXT] ~ => [SAMPLE] f", 9, 90, 90);
    assert_eq!(stacks(&job, ""), ["~ 100"]);
    assert!(warnings(&job, "").contains("--samples"));
    assert_eq!(stacks(&job, " --samples"), ["~;[SAMPLE] f 90"]);
}

#[test]
fn a_name_is_one_frame() {
    let mut job = Builder::default();
    job.thread(0, 0);
    for name in ["# a", "7", "for(;;)", "step 12", "two\nlines\u{202e}"] {
        job.timer(name, 1, 1, 1);
    }
    let expected = [
        "_# a 1",
        "_7 1",
        "for(::) 1",
        "step_12 1",
        r"two\nlines\u{202e} 1",
    ];
    assert_eq!(stacks(&job, ""), expected);
}
