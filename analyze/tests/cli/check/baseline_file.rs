//! Saving runs, and checking against them.

use super::program::{Checked, Program, Trial};

const FIXTURE: &str = include_str!("../../fixtures/baseline-1.toml");

fn save(trial: &Trial, options: &str) -> String {
    trial
        .scratch
        .ok(format!("check -b {} --save saved {options}", trial.side("a")).trim_end());
    String::from_utf8(trial.scratch.read("saved")).unwrap()
}

fn against_saved(trial: &Trial, options: &str) -> String {
    format!("check -a saved -b {} {options}", trial.side("b"))
        .trim_end()
        .to_owned()
}

#[test]
fn a_saved_baseline_gives_the_verdict_and_the_figures_of_its_runs() {
    let candidate = Program::usual()
        .without("dot")
        .slower("solve", 1.6)
        .slower("smooth", 1.1);
    let trial = Trial::against_usual(&candidate);
    let text = save(&trial, "");
    assert_eq!(save(&trial, ""), text);
    let options = "--metric time,instructions,calls,bytes";
    let saved = Checked::of(&trial.scratch, &against_saved(&trial, options), 1);
    let direct = trial.gives(options, 1);
    let [saved, direct] = [&saved, &direct].map(|it| it.0["rows"].as_array().unwrap());
    assert_eq!(saved.len(), direct.len());
    for row in direct {
        let is_same = |it: &&serde_json::Value| {
            ["timer", "metric", "status", "basis"]
                .iter()
                .all(|key| it[key] == row[key])
        };
        let twin = saved
            .iter()
            .find(is_same)
            .unwrap_or_else(|| panic!("{row}"));
        let ratio = twin["baseline"].as_f64().unwrap() / row["baseline"].as_f64().unwrap();
        assert!((ratio - 1.0).abs() < 1e-3, "{twin} {row}");
    }
    trial.scratch.fails(
        "check -a saved -b a3 b0 b1",
        "saved run 4 and a3 are the same run",
    );
    trial.scratch.fails(
        &against_saved(&trial, "--under step"),
        "saved for the whole run, not for --under step",
    );
}

#[test]
fn small_timers_are_left_out_unless_gated() {
    let add = |program: Program, number| program.with(&format!("step => tiny{number}"), 1, 1.0);
    let program = (0..200).fold(
        Program::usual()
            .edit("dot", |it| it.calls = 1000)
            .slower("dot", 0.1),
        add,
    );
    let trial = Trial::of(&program, &program.clone().slower("tiny7", 3.0), 5);
    let text = save(&trial, "");
    assert!(text.len() < 6000 && !text.contains("tiny"), "{text}");
    Checked::of(&trial.scratch, &against_saved(&trial, ""), 0);
    Checked::of(
        &trial.scratch,
        &against_saved(&trial, "--metric calls --tolerance 0 --floor 0"),
        0,
    );

    let trial = trial.with_rules("[[gate]]\ntimer = 'tiny7'");
    let line = against_saved(&trial, "--rules rules.toml");
    trial
        .scratch
        .fails(&line, "save it again with these --rules");
    save(&trial, "--rules rules.toml");
    Checked::of(&trial.scratch, &line, 1).blames(&["tiny7: time per call"]);

    let grown = Trial::of(&program, &program.clone().slower("tiny9", 5000.0), 5);
    save(&grown, "");
    Checked::of(&grown.scratch, &against_saved(&grown, ""), 1)
        .blames(&["tiny9: new"])
        .says("too small for the baseline file");
}

#[test]
fn only_whole_runs_that_pass_are_saved() {
    let trial = Trial::against_usual(&Program::usual().slower("smooth", 1.2));
    let text = save(&trial, "");
    Checked::of(&trial.scratch, &against_saved(&trial, "--save saved"), 1);
    assert_eq!(trial.scratch.read("saved"), text.as_bytes());
    Checked::of(
        &trial.scratch,
        &against_saved(&trial, "--save saved --tolerance 50%"),
        0,
    );
    assert_ne!(trial.scratch.read("saved"), text.as_bytes());
    trial
        .scratch
        .fails("check -b b0 --save a0", "no baseline file");

    let partial = Program::usual().set(|it| it.metadata.push(("MPI World Size", "3".into())));
    let partial = Trial::of(&partial, &partial, 1).scratch;
    partial.fails(
        "check -b b0 --save saved --allow partial",
        "takes only whole runs",
    );
}

#[test]
fn the_fixture_of_version_1_still_opens_and_damage_is_refused() {
    let trial = Trial::against_usual(&Program::usual().slower("smooth", 1.2));
    let line = against_saved(&trial, "");
    for text in [
        FIXTURE.to_owned(),
        format!("\u{feff}{}", FIXTURE.replace('\n', "\r\n")),
    ] {
        trial.scratch.write("saved", text);
        let checked = Checked::of(&trial.scratch, &line, 1);
        assert_eq!(
            checked.blames(&["smooth: time per call"]).0["baseline_runs"],
            5
        );
    }
    let cut = FIXTURE.rfind("[[timer]]").unwrap();
    for (text, cause) in [
        (FIXTURE[..cut].to_owned(), "missing field `end`"),
        (
            FIXTURE.replace("baseline = 1", "baseline = 2"),
            "this analyze reads version 1",
        ),
        (
            FIXTURE.replace("runs = 5", "runs = 4"),
            "5 values for 4 runs",
        ),
        (
            FIXTURE.replace("calls = 100.0", "calls = -1"),
            "-1 is no time or count",
        ),
        (
            FIXTURE.replace("ranks = 2", "<<<<<<< HEAD"),
            "saved: line 5",
        ),
    ] {
        trial.scratch.write("saved", text);
        trial.scratch.fails(&line, cause);
    }
}
