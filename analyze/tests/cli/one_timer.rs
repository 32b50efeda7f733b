//! One timer on each rank, and a timer that is throttled on some ranks only.

use crate::support::{Builder, Scratch, columns, job};

const FORMS: [&str; 2] = ["tauprofile.xml", "tauprofile.parquet"];

fn packed(job: &Builder) -> Scratch {
    let scratch = Scratch::of(job);
    scratch.ok("pack .");
    scratch
}

#[test]
fn a_timer_is_listed_for_each_rank() {
    let scratch = packed(&job());
    for input in FORMS {
        let rows = |flags| {
            let rows = scratch.csv(&format!("view {input} --timer {flags}"));
            columns(&rows, "rank,exclusive,inclusive")
        };
        assert_eq!(
            rows("solve"),
            ["0,100,500", "1,200,500", "2,300,500", "3,800,900"]
        );
        assert_eq!(rows("MPI_Send --under solve --rank 1"), ["1,300,300"]);
        assert_eq!(rows("report"), ["0,40,40"]);
        assert_eq!(rows("report --absent zero")[..2], ["0,40,40", "1,0,0"]);
        let shown = scratch.ok(&format!("view {input} --timer solve --top 1"));
        let words = Vec::from_iter(shown.split_whitespace()).join(" ");
        assert!(
            words.contains("exclusive 100 us 800 us 350 us 250 us"),
            "{shown}"
        );
        assert!(
            words.contains("subroutines 3 800 us 900 us 1 0 3 more"),
            "{shown}"
        );
        scratch.fails(
            &format!("view {input} --timer solv"),
            "no timer is named \"solv\"",
        );
    }
}

#[test]
fn a_timer_that_is_throttled_on_some_ranks_is_one_timer_with_a_note() {
    for throttled in [[0, 1], [1, 3]] {
        let mut job = Builder::default();
        for (rank, time) in [(0, 10), (1, 20), (2, 70), (3, 300)] {
            let suffix = if throttled.contains(&rank) {
                " [THROTTLED]"
            } else {
                ""
            };
            job.thread(rank, 0).timer("~", 1, 1000 - time, 1000);
            job.timer(&format!("tiny{suffix}"), 5, time, time);
        }
        let scratch = packed(&job);
        for input in FORMS {
            let shown = scratch.ok(&format!("view {input} --show timers"));
            let rows: Vec<_> = shown.lines().filter(|line| line.contains("%  ")).collect();
            assert_eq!(rows.len(), 2, "{shown}");
            let words = Vec::from_iter(rows[1].split_whitespace()).join(" ");
            assert!(
                words.starts_with("10.0% 10.0 us 300 us 100 us 45.0 us"),
                "{shown}"
            );
            assert!(words.ends_with(" tiny"), "{shown}");
            let ranks = if throttled[0] == 0 { "0-1" } else { "1, 3" };
            assert!(
                shown.contains(&format!("tiny is throttled on ranks {ranks} only")),
                "{shown}"
            );

            let each = scratch.csv(&format!("view {input} --timer tiny"));
            assert_eq!(columns(&each, "exclusive"), ["10", "20", "70", "300"]);
            // Scripts get ParaProf's rows.
            let rows = scratch.csv(&format!("view {input} --filter THROTTLED"));
            assert_eq!(rows[0]["threads"], "2");
        }
    }
}
