//! Who is blamed, and for what.

use super::program::{Program, Trial};

fn usual() -> Program {
    Program::usual()
}

#[test]
fn the_function_that_grew_is_blamed_and_not_its_callers() {
    let checked = Trial::against_usual(&usual().slower("dot", 1.6)).gives("", 1);
    checked.blames(&["dot: time per call"]);
    assert_eq!(checked.rows("effect")[0]["timer"], "whole run");
}

#[test]
fn calls_and_bytes_are_told_from_the_time_of_a_call() {
    let more_calls = usual().edit("pack", |it| it.calls = 130);
    let checked = Trial::against_usual(&more_calls).gives("", 1);
    checked
        .blames(&["pack: calls"])
        .says("calls went from 100 to 130");
    let both = Trial::against_usual(&more_calls.slower("pack", 1.3)).gives("", 1);
    both.blames(&["pack: calls, time per call"]);
    let larger = usual()
        .slower("MPI_Allreduce()", 1.5)
        .edit("MPI_Allreduce()", |it| it.bytes = 16);
    Trial::against_usual(&larger)
        .gives("", 1)
        .blames(&["MPI_Allreduce(): bytes"]);
    let slower = Trial::against_usual(&usual().slower("MPI_Allreduce()", 1.5));
    slower
        .gives("", 1)
        .blames(&["MPI_Allreduce(): time per call"]);
}

#[test]
fn the_rank_that_waits_is_not_blamed() {
    for (smooth, wait) in [
        ([200.0, 280.0], [180.0, 100.0]),
        ([160.0, 240.0], [180.0, 100.0]),
    ] {
        let uneven = usual()
            .edit("smooth", |it| it.time = smooth)
            .edit("MPI_Allreduce()", |it| it.time = wait);
        let checked = Trial::against_usual(&uneven).gives("", 1);
        checked
            .blames(&["smooth: imbalance"])
            .says("Rank 1 is")
            .says("It waits for smooth");
        assert_eq!(checked.rows("waiting").len(), 1);

        let gate = Trial::against_usual(&uneven).with_rules("[[gate]]\ntimer = 'MPI_Allreduce'");
        gate.gives("", 1).blames(&["smooth: imbalance"]);
    }
}

#[test]
fn a_wait_that_only_moves_to_another_call_passes() {
    let with_barrier = usual().with("step => MPI_Barrier()", 100, 100.0);
    let without = usual().slower("MPI_Allreduce()", 2.0);
    let checked = Trial::of(&with_barrier, &without, 10).gives("", 0);
    checked
        .says("moved here from MPI_Barrier()")
        .says("MPI_Barrier() has vanished");
    Trial::against_usual(&with_barrier)
        .gives("", 1)
        .blames(&["MPI_Barrier(): new"]);
}

#[test]
fn timers_match_across_lines_and_build_directories() {
    let located = |directory: &str, line: u32| {
        let locate = |program: Program, name| {
            program.renamed(name, &format!("{name} [{{{directory}/a.c}} {{{line},0}}]"))
        };
        ["step", "smooth", "solve"]
            .into_iter()
            .fold(usual(), locate)
    };
    let same = Trial::of(&located("/ci/1", 10), &located("/ci/2/build", 14), 10).gives("", 0);
    assert_eq!(same.0["warnings"].as_array().unwrap().len(), 0);
    let slower = located("/ci/2", 14).slower("smooth [{/ci/2/a.c} {14,0}]", 1.2);
    let checked = Trial::of(&located("/ci/1", 10), &slower, 10).gives("", 1);
    checked.blames(&["smooth [{/ci/2/a.c} {14,0}]: time per call"]);
}

#[test]
fn inlining_and_outlining_are_no_regression_and_hide_none() {
    for has_call_paths in [true, false] {
        let apart = usual().set(|it| it.has_call_paths = has_call_paths);
        let inlined = apart.clone().without("dot").slower("solve", 1.6);
        Trial::of(&apart, &inlined, 10)
            .gives("", 0)
            .says("dot has vanished, as if inlined or renamed, and is judged as part of solve");
        Trial::of(&inlined, &apart, 10).gives("", 0);
        let worse = Trial::of(&apart, &inlined.clone().slower("solve", 1.15), 10).gives("", 1);
        worse
            .blames(&["solve: time per call"])
            .says("It includes dot");
        let worse = Trial::of(&inlined, &apart.slower("solve", 1.2), 10).gives("", 1);
        worse.blames(&["solve: time per call"]);
    }
}

#[test]
fn the_callees_of_an_inlined_function_are_followed_to_their_new_caller() {
    let inlined = usual()
        .without("solve")
        .renamed("solve => ", "")
        .slower("step", 16.0);
    Trial::against_usual(&inlined).gives("", 0);
    Trial::against_usual(&inlined.slower("dot", 1.15))
        .gives("", 1)
        .blames(&["dot: time per call"]);
}

#[test]
fn inlining_in_some_places_renaming_and_moving_are_no_regression() {
    for candidate in [
        usual().edit("dot", |it| it.calls = 50).slower("solve", 1.3),
        usual().renamed("smooth", "relax"),
        usual().renamed("solve => dot", "pack => dot"),
    ] {
        Trial::against_usual(&candidate).gives("", 0);
    }
    let moved = usual()
        .renamed("solve => dot", "pack => dot")
        .slower("dot", 1.2);
    Trial::against_usual(&moved)
        .gives("", 1)
        .blames(&["dot: time per call"]);
}

#[test]
fn new_work_is_blamed_on_the_new_function() {
    let checked =
        Trial::against_usual(&usual().with("step => pack => verify", 100, 50.0)).gives("", 1);
    checked
        .blames(&["verify: new"])
        .says("Regression in verify");
}

#[test]
fn a_function_that_is_hot_only_under_all_its_callers_together_is_judged_once() {
    let add = |program: Program, number| {
        (program.with(&format!("f{number}"), 10, 1.0)).with(&format!("f{number} => copy"), 10, 60.0)
    };
    let spread = (0..20).fold(usual(), add);
    for factor in [1.3, 4.0] {
        let checked = Trial::of(&spread, &spread.clone().slower("copy", factor), 8).gives("", 1);
        assert_eq!(
            checked.blames(&["copy: time per call"]).rows("regression")[0]["kind"],
            "sum"
        );
    }
}

#[test]
fn work_that_has_vanished_is_no_pass() {
    let skipped = Trial::against_usual(&usual().without("smooth"));
    skipped.gives("", 3).says("smooth cannot be judged");
    skipped
        .gives("--allow vanished", 0)
        .says("smooth has vanished");
}

#[test]
fn a_noisy_path_that_explains_the_whole_runs_growth_is_blamed_for_it() {
    let (trial, mut random) = (
        Trial::of(&usual(), &usual(), 3),
        fastrand::Rng::with_seed(1),
    );
    for (run, factor) in [(0, 3.0), (1, 3.2), (2, 3.4)] {
        // Its scatter does not reach the whole run.
        let candidate = usual()
            .slower("smooth", factor)
            .slower("pack", 4.2 - factor);
        trial
            .scratch
            .write(&format!("b{run}"), candidate.run(2 * run + 2, &mut random));
    }
    let checked = trial.gives("", 1);
    assert_eq!(
        checked
            .blames(&["smooth: time per call"])
            .rows("regression")[0]["kind"],
        "hot"
    );
    assert!(checked.rows("regression")[0]["p"].as_f64().unwrap() > 0.01);
}
