//! When a check passes, fails, is inconclusive or refuses.

use fastrand::Rng;
use rankprof_profile::names;

use super::program::{Checked, Program, Trial};
use crate::support::{Builder, Scratch, xml_of};

#[test]
fn unchanged_code_passes_and_a_tenth_more_work_fails() {
    let same = Trial::against_usual(&Program::usual()).gives("", 0);
    assert_eq!(
        same.0["warnings"].as_array().unwrap().len(),
        0,
        "{:#}",
        same.0
    );
    assert_eq!(same.0["statistics"], true);

    let slower = Trial::against_usual(&Program::usual().slower("smooth", 1.1));
    let checked = slower.gives("", 1);
    checked.blames(&["smooth: time per call"]);
    let row = checked.rows("regression")[0];
    let [before, change] = ["baseline", "change"].map(|it| row[it].as_f64().unwrap());
    assert!((20_200.0..20_800.0).contains(&before) && (0.085..0.115).contains(&(change / before)));
    slower.gives("--tolerance 15%", 0);
    slower.gives("--floor 3%", 0);
}

#[test]
fn a_certain_change_that_is_too_small_passes() {
    let candidate = Program::usual().slower("smooth", 1.03).slower("step", 1.3);
    Trial::of(&Program::usual(), &candidate, 25).gives("", 0);
    let faster = Trial::against_usual(&Program::usual().slower("smooth", 0.7)).gives("", 0);
    assert!(
        faster.rows("improved").last().unwrap()["timer"]
            .as_str()
            .unwrap()
            .ends_with("smooth")
    );
}

#[test]
fn preemption_hides_no_change_in_the_calls_that_it_spares() {
    let busy = (Program::usual().without("dot")).set(|it| it.preemption = 0.005);
    Trial::of(&busy, &busy, 10)
        .gives("", 0)
        .says("too noisy on this machine");
    for candidate in [
        busy.clone().slower("smooth", 1.1),
        busy.clone().edit("smooth", |it| it.tail = 300.0),
    ] {
        let checked = Trial::of(&busy, &candidate, 10).gives("", 1);
        checked.blames(&["smooth: time per call"]).says("fastest");
    }
}

#[test]
fn growth_in_the_slow_calls_alone_is_caught_and_in_the_fast_alone_is_weighed() {
    let tail = Program::usual().edit("smooth", |it| it.tail = 200.0);
    Trial::against_usual(&tail)
        .gives("", 1)
        .says("in the slower calls only");

    // Nine calls in ten take 30% longer, but the tenth holds nearly all the time.
    let uneven =
        |time| Program::usual().edit("smooth", |it| (it.time, it.tail) = ([time; 2], 5000.0));
    Trial::of(&uneven(40.0), &uneven(52.0), 10).gives("", 0);
}

#[test]
fn a_slowdown_of_everything_is_caught_also_where_no_path_is_hot() {
    let all = Trial::against_usual(&Program::usual().slower("", 1.1)).gives("", 1);
    assert!(all.rows("regression").len() >= 4);

    let add = |program: Program, number| program.with(&format!("f{number}"), 10, 50.0);
    let flat = (0..150).fold(Program::usual().without(""), add);
    let checked = Trial::of(&flat, &flat.clone().slower("", 1.1), 6).gives("", 1);
    checked
        .says("Regression in whole run")
        .says("No one timer explains it");
}

#[test]
fn noisy_runs_are_inconclusive_until_there_are_as_many_as_it_asks_for() {
    let noisy = Program::usual().set(|it| it.noise = 0.12);
    let few = Trial::of(&noisy, &noisy, 4).gives("", 3);
    let needed = few.0["runs_needed"].as_u64().unwrap();
    assert!((8..200).contains(&needed), "{needed}");
    few.says(&format!("it needs about {needed} runs a side"));
    Trial::of(&noisy, &noisy, 60).gives("", 0);
}

#[test]
fn one_run_a_side_is_judged_only_against_a_stated_tolerance() {
    let one = Trial::of(
        &Program::usual(),
        &Program::usual().slower("smooth", 1.3),
        1,
    );
    assert_eq!(one.gives("", 3).0["runs_needed"], 3);
    let judged = one.gives("--tolerance 20%", 1);
    assert_eq!(
        judged.blames(&["smooth: time per call"]).0["statistics"],
        false
    );
    assert!(judged.rows("regression")[0]["p"].is_null());
    one.scratch
        .shows(&one.line("--tolerance 40%"), "No statistics were used");
}

#[test]
fn profiles_without_single_calls_are_judged_by_their_totals() {
    let plain = Program::usual().set(|it| it.has_details = false);
    Trial::of(&plain, &plain, 10).gives("", 0);
    let checked = Trial::of(&plain, &plain.clone().slower("smooth", 1.1), 10).gives("", 1);
    checked.blames(&["smooth: time per call"]);
}

#[test]
fn runs_that_differ_or_are_partial_are_refused_unless_allowed() {
    for (name, value, cause, allowance) in [
        ("CPU Type", "New", "differ in CPU: Old (a0", "cpu"),
        (
            names::WORLD_SIZE,
            "4",
            "b0: Missing from the profile: ranks 2-3",
            "partial,ranks",
        ),
        (
            names::INCOMPLETE,
            "killed",
            "b0: Incomplete on ranks 0-1 (killed)",
            "partial",
        ),
    ] {
        let other = Program::usual().set(|it| it.metadata.insert(0, (name, value.into())));
        let trial = Trial::of(&Program::usual(), &other, 6);
        trial.fails("", cause);
        let allowed = trial.gives(&format!("--allow {allowance}"), 0);
        assert!(!allowed.0["warnings"].as_array().unwrap().is_empty());
        if name == names::WORLD_SIZE {
            trial.fails("--allow partial", "differ in ranks: 2 ranks");
        }
    }
}

#[test]
fn a_run_given_twice_is_refused_on_either_side_and_in_any_format() {
    let Trial { scratch, .. } = Trial::of(&Program::usual(), &Program::usual(), 3);
    scratch.ok("pack a0 -o copy.parquet");
    scratch.fails(
        "check -a a0 a1 a0 -b b0 b1 b2",
        "a0 and a0 are the same run",
    );
    scratch.fails(
        "check -a a0 a1 a2 -b b0 b1 copy.parquet",
        "a0 and copy.parquet are the same run",
    );
    scratch.fails("check -b b0", "give a --baseline");
    scratch.fails("check -a a0", "give --baseline and --candidate");
}

#[test]
fn runs_that_did_not_take_turns_get_a_warning() {
    let Trial { scratch, .. } = Trial::of(&Program::usual(), &Program::usual(), 6);
    scratch.shows(
        "check -a a0 b0 a1 b1 a2 b2 -b a3 b3 a4 b4 a5 b5",
        "not interleaved",
    );
}

#[test]
fn a_change_of_the_machines_speed_between_rounds_is_cancelled() {
    for (factor, status) in [(1.0, 0), (1.1, 1)] {
        let (trial, mut random) = (Trial::against_usual(&Program::usual()), Rng::with_seed(4));
        for round in 0..10 {
            let baseline = Program::usual().slower("", if round < 5 { 1.0 } else { 1.5 });
            let candidate = baseline.clone().slower("smooth", factor);
            trial
                .scratch
                .write(&format!("a{round}"), baseline.run(2 * round, &mut random));
            // The order in which the runs are named does not matter.
            trial.scratch.write(
                &format!("b{}", 9 - round),
                candidate.run(2 * round + 1, &mut random),
            );
        }
        trial
            .gives("", status)
            .blames(&["smooth: time per call"][..status as usize]);
    }
}

/// The lost microseconds are from real rounds. Three of their differences are two time slices.
#[test]
fn totals_that_agree_by_whole_time_slices_fail_no_check() {
    let scratch = Scratch::with("");
    let baseline = [12098, 4937, 4007, 3873, 0];
    let candidate = [16214, 13095, 14462, 12243, 8111];
    for (round, pair) in baseline.into_iter().zip(candidate).enumerate() {
        for (turn, (side, lost)) in [("a", pair.0), ("b", pair.1)].into_iter().enumerate() {
            let mut calls = [55.0; 100];
            calls[0] += f64::from(lost);
            let mut job = Builder::default();
            job.thread(0, 0)
                .metadata(names::START_TIME, 1 + 2 * round + turn)
                .timer("f", 100, 5500 + lost, 5500 + lost)
                .calls(&calls, 0);
            scratch.write(&format!("{side}{round}"), xml_of(&job.0));
        }
    }
    scratch.write("rules.toml", "[[gate]]\ntimer = 'f'");
    let line = "check -a a0 a1 a2 a3 a4 -b b0 b1 b2 b3 b4 --rules rules.toml";
    Checked::of(&scratch, line, 0).says("too noisy on this machine");
}
