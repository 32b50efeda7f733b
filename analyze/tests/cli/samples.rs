//! Hot spots, and what they leave out.

use crate::support::{Builder, Scratch, columns, job};

/// Three threads of 1000 us on two ranks, each with 200 us of samples in this row.
fn sampled(row: &str) -> Builder {
    let mut job = Builder::default();
    for (rank, thread) in [(0, 0), (0, 1), (1, 0)] {
        job.thread(rank, thread)
            .timer("~", 1, 600, 1000)
            .path("~ => solve", 1, 400, 400)
            .path("~ => solve => [CONTEXT] solve", 2, 0, 200)
            .path(
                &format!("~ => solve => [CONTEXT] solve => [SAMPLE] {row}"),
                2,
                200,
                200,
            );
    }
    job
}

#[test]
fn coverage_is_of_all_threads_shown() {
    let scratch = Scratch::of(&sampled("f"));
    for (options, covered) in [
        (
            "summary",
            "600 us of 3.00 ms, summed over 3 threads; the rest",
        ),
        (
            "hotspots --thread 0",
            "400 us of 2.00 ms, summed over 2 ranks;",
        ),
        ("hotspots --rank 1", "200 us of 1.00 ms; the rest"),
        ("hotspots --under solve", "600 us of 1.20 ms,"),
    ] {
        scratch.shows(&format!("view . --show {options}"), covered);
    }
}

#[test]
fn the_lack_of_samples_has_its_true_cause() {
    let mut timed = sampled("f");
    // Only the root timer gets a CPU time.
    timed.unavailable("CPU_TIME").0.threads[0].values[1].exclusive = 1.0;
    let timed = Scratch::of(&timed);
    let short = Scratch::of(job().metadata("TAU_SAMPLING", "Yes"));
    let unsampled = Scratch::of(job().metadata("TAU_SAMPLING", "off"));
    for view in ["view . --show hotspots", "view . --show samples"] {
        short.shows(view, "Sampling was on");
        unsampled.shows(view, "`instrument run --sample` takes them");
    }
    timed.shows(
        "view . --show hotspots --metric CPU_TIME",
        "but no CPU_TIME",
    );
    timed.shows("view . --show samples --metric CPU_TIME", "but no CPU_TIME");
    timed.shows("view . --show hotspots --group MPI", "in the group MPI");
}

#[test]
fn files_are_shown_as_files() {
    let scratch = Scratch::of(&sampled("[{/src/a.c} {0}]"));
    let rows = scratch.csv("view . --show hotspots");
    assert_eq!(columns(&rows, "file,total"), ["/src/a.c,600"]);
    scratch.shows("view .", "Files by sampled TIME");
}
