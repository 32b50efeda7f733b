//! Files that different runs left in one directory are told apart, and those of one run are not.

use std::fs::File;
use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};

use rankprof_profile::names;

use crate::support::{Builder, Scratch, xml_of};
use crate::tau_files::{empty, exported, put, text};

/// 2023-11-14T22:13:20Z.
const EPOCH: u64 = 1_700_000_000;

fn stamp(seconds: u64) -> String {
    format!("{}000000", EPOCH + seconds)
}

/// A process that lived for these seconds.
fn process(host: &str, life: &Range<u64>) -> Vec<(&'static str, String)> {
    vec![
        ("Hostname", host.to_owned()),
        ("pid", (100 + life.start).to_string()),
        (names::START_TIME, stamp(life.start)),
        ("Ending Timestamp", stamp(life.end)),
    ]
}

/// The files' own times say nothing, as after a copy.
fn run(scratch: &Scratch, ranks: Range<u32>, host: &str, life: Range<u64>) {
    for rank in ranks {
        let name = format!("profile.{rank}.0.0");
        scratch.write(&name, text("TIME", &process(host, &life), 1));
        date(scratch, &name, 0);
    }
}

fn date(scratch: &Scratch, name: &str, seconds: u64) {
    let time = UNIX_EPOCH + Duration::from_secs(EPOCH + seconds);
    File::open(scratch.path(name))
        .unwrap()
        .set_modified(time)
        .unwrap();
}

#[test]
fn a_small_run_over_a_large_one_is_refused_with_both_named() {
    let scratch = empty();
    run(&scratch, 0..8, "a", 0..1);
    run(&scratch, 0..4, "a", 2..3);
    scratch.fails(
        "view .",
        "the run of 2023-11-14T22:13:22Z left 4 files of ranks 0-3 (profile.0.0.0, profile.1.0.0, \
         profile.2.0.0, profile.3.0.0); the run of 2023-11-14T22:13:20Z left 4 files of ranks 4-7",
    );
    assert_eq!(
        exported(&scratch, ". --recover", "node"),
        ["0", "1", "2", "3"]
    );
}

#[test]
fn on_other_hosts_it_takes_a_second_sign() {
    let mixed = |life| {
        let scratch = empty();
        run(&scratch, 0..4, "a", 0..10);
        run(&scratch, 0..2, "b", life);
        scratch
    };
    mixed(100..160).fails("view .", "different runs");
    mixed(100_000..100_010).fails("view .", "different runs");
    mixed(1000..1010).shows("view .", "another run may have left 2 files of ranks 2-3");
    let scratch = mixed(100..110);
    assert!(!scratch.ok("view .").contains("another run"));
    date(&scratch, "profile.0.0.0", 100);
    scratch.fails("view .", "different runs");
}

#[test]
fn late_ranks_and_skewed_clocks_raise_no_alarm() {
    let scratch = empty();
    run(&scratch, 0..1, "a", 0..5000);
    run(&scratch, 1..2, "a", 10..20);
    run(&scratch, 2..3, "a", 4000..5000);
    run(&scratch, 3..4, "b", 7200..12200);
    assert!(!scratch.ok("view .").contains("another run"));
}

#[test]
fn files_without_an_end_or_with_job_keys_are_told_apart() {
    for (key, old, new) in [
        (names::START_TIME, stamp(0), stamp(60)),
        (names::JOB, "a".into(), "b".into()),
    ] {
        let scratch = empty();
        for (rank, value) in [new, old].into_iter().enumerate() {
            let metadata = [
                (key, value),
                (names::START_TIME, stamp(0)),
                ("Hostname", "a".into()),
            ];
            scratch.write(&format!("profile.{rank}.0.0"), text("TIME", &metadata, 1));
        }
        scratch.fails("view .", "left profile.1.0.0. Move");
    }
}

#[test]
fn stale_threads_and_metrics_are_named() {
    let (old, new) = (process("a", &(0..1)), process("a", &(60..61)));
    let scratch = empty();
    for (name, metric, metadata) in [
        ("threads/profile.0.0.0", "TIME", &new[..]),
        ("threads/profile.0.0.1", "TIME", &new),
        ("threads/profile.0.0.2", "TIME", &old),
        ("metrics/MULTI__TIME/profile.0.0.0", "TIME", &new),
        ("metrics/MULTI__A/profile.0.0.0", "A", &old[3..]),
    ] {
        put(&scratch, name, text(metric, metadata, 1));
    }
    scratch.fails("view threads", "22:13:20Z left profile.0.0.2.");
    assert_eq!(
        exported(&scratch, "threads --recover", "thread"),
        ["0", "1"]
    );
    scratch.fails("view metrics", "left MULTI__A/profile.0.0.0.");
    assert_eq!(exported(&scratch, "metrics --recover", "metric"), ["TIME"]);
}

#[test]
fn several_formats_must_be_of_one_run() {
    let mut merged = Builder::default();
    (merged.thread(0, 0).metadata(names::START_TIME, stamp(0))).timer("merged", 1, 1, 1);
    let scratch = Scratch::with(xml_of(&merged.0));
    scratch.write("dump.0.0.0", text("DUMPED", &[], 1));
    run(&scratch, 0..1, "a", 0..1);
    assert_eq!(exported(&scratch, ".", "event"), ["merged"]);

    run(&scratch, 0..1, "a", 60..61);
    let counted = text("A", &process("a", &(120..121)), 1);
    put(&scratch, "MULTI__A/profile.0.0.0", counted);
    scratch.fails(
        "view .",
        "tauprofile.xml from the run of 2023-11-14T22:13:20Z, 'MULTI__*/profile.*' from the run of \
         2023-11-14T22:15:20Z, 'profile.*' from the run of 2023-11-14T22:14:20Z; name the one",
    );
    for (input, metric) in [
        ("profile.*", "TIME"),
        ("MULTI__*/profile.*", "A"),
        ("./dump.*", "DUMPED"),
    ] {
        assert_eq!(exported(&scratch, input, "metric"), [metric]);
    }
}

#[test]
fn another_program_on_the_same_host_is_another_run() {
    let scratch = empty();
    for (rank, program, life) in [(0, "heat", 0..1), (1, "workers", 3..4)] {
        let mut metadata = process("a", &life);
        metadata.push(("Executable", program.to_owned()));
        put(
            &scratch,
            &format!("profile.{rank}.0.0"),
            text("TIME", &metadata, 5),
        );
    }
    scratch.fails("view .", "different runs");
}
