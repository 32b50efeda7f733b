//! Views say when their numbers are distorted or unavailable.

use rankprof_profile::names;

use crate::support::{Scratch, job};

#[test]
fn high_overhead_is_warned_of_in_every_view() {
    let with_overhead = |time| Scratch::of(job().metadata(names::OVERHEAD, time));
    let (scratch, warning) = (with_overhead(800), "Measuring took about 50%");
    for options in [
        "--show tree",
        "--show events",
        "--under solve",
        "--thread 0",
    ] {
        scratch.shows(&format!("view . {options}"), warning);
    }
    let errors = scratch.output("view . --format json").stderr;
    assert!(String::from_utf8(errors).unwrap().contains(warning));
    // 150 us are little of the run, though much of `report`.
    for arguments in ["view .", "view . --under report"] {
        assert!(!with_overhead(150).ok(arguments).contains("Measuring"));
    }
}

#[test]
fn an_unavailable_metric_keeps_a_column() {
    let scratch = Scratch::of(job().unavailable("MISSES"));
    for options in [
        "--show timers",
        "--show tree",
        "--rank 0",
        "--format markdown",
        "--derive X=MISSES",
    ] {
        let shown = scratch.ok(&format!("view . --metric MISSES {options}"));
        let row = shown.lines().rfind(|line| line.contains("MPI_")).unwrap();
        assert!(row.contains("unavailable"), "{shown}");
        assert!(shown.contains("MISSES is unavailable"), "{shown}");
    }
    assert!(!scratch.ok("view .").contains("unavailable"));
    assert_eq!(scratch.csv("view . --derive X=MISSES")[0]["value"], "");
}
