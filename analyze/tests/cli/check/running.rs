//! The two commands in turns. Each hands over the next of its side's prepared runs.

use std::process::Output;

use rankprof_analyze::looks;

use super::program::{Checked, Program, Trial};

fn next_of(side: &str) -> String {
    format!("echo {side} >>order; set -- {side}?*; mv \"$1\" \"$PROFILEDIR/tauprofile.xml\"")
}

fn in_turns(trial: &Trial, options: &str) -> Output {
    let mut command = trial
        .scratch
        .command(format!("check --format json {options}").trim_end());
    command.args([
        "--baseline-command",
        &next_of("a"),
        "--candidate-command",
        &next_of("b"),
    ]);
    command.output().unwrap()
}

#[test]
fn the_commands_take_turns_and_stop_at_a_verdict() {
    for (factor, status) in [(1.0, 0), (2.0, 1)] {
        let trial = Trial::against_usual(&Program::usual().slower("smooth", factor));
        let checked = Checked::from(in_turns(&trial, ""), status);
        let runs = checked.0["candidate_runs"].as_u64().unwrap() as usize;
        assert!([3, 5].contains(&runs), "{runs}");
        let order = String::from_utf8(trial.scratch.read("order")).unwrap();
        assert_eq!(order.replace('\n', ""), "abbaabbaab"[..2 * runs]);
        assert!(!trial.scratch.files().iter().any(|it| it.starts_with('.')));
    }
}

#[test]
fn a_limit_ends_it_as_inconclusive() {
    let noisy = Program::usual().set(|it| it.noise = 0.3);
    let trial = Trial::of(&noisy, &noisy, 8);
    let checked = Checked::from(in_turns(&trial, "--max-runs 7 --keep kept"), 3);
    assert_eq!(
        checked.says("stopped at the --max-runs").0["baseline_runs"],
        7
    );
    assert_eq!(
        std::fs::read_dir(trial.scratch.path("kept"))
            .unwrap()
            .count(),
        14
    );
    let checked = Checked::from(in_turns(&trial, "--time-limit 0s"), 3);
    assert_eq!(
        checked.says("stopped at the --time-limit").0["baseline_runs"],
        1
    );
}

#[test]
fn the_looks_together_spend_the_accepted_chance_once() {
    for most in 1..=1000 {
        let looks = looks(most);
        assert!((looks.iter().map(|it| it.1).sum::<f64>() - 1.0).abs() < 1e-12);
        assert_eq!(looks.last().unwrap().0, most);
    }
    assert_eq!(
        Vec::from_iter(looks(20).iter().map(|it| it.0)),
        [3, 5, 10, 20]
    );
}

/// With no tolerance and a level of 20%, nothing but the test itself keeps the alarms down.
#[test]
fn looking_again_and_again_raises_no_more_alarms_than_the_level() {
    let mut program = Program::usual().without("").with("f", 1, 1000.0);
    (program.noise, program.has_details, program.has_call_paths) = (0.2, false, false);
    let mut random = fastrand::Rng::with_seed(3);
    let alarms = (0..60).filter(|_| {
        let trial =
            Trial::of(&program, &program, 0).with_rules("[[gate]]\ntimer = 'f'\ntolerance = 0");
        for run in 0..20 {
            let name = format!("{}{run:02}", ["a", "b"][run as usize % 2]);
            trial.scratch.write(&name, program.run(run, &mut random));
        }
        let status = in_turns(
            &trial,
            "--rules rules.toml --false-alarms 20% --max-runs 10",
        )
        .status;
        assert_ne!(status.code(), Some(2));
        status.code() == Some(1)
    });
    assert!(alarms.count() <= 12);
}

#[test]
fn a_command_can_be_saved_and_checked_against_a_file() {
    let trial = Trial::against_usual(&Program::usual().slower("smooth", 1.5));
    let run = |line, side| {
        trial
            .scratch
            .command(line)
            .arg(next_of(side))
            .output()
            .unwrap()
    };
    assert!(
        run("check --save saved --candidate-command", "a")
            .status
            .success()
    );
    let checked = Checked::from(
        run("check -a saved --format json --candidate-command", "b"),
        1,
    );
    assert_eq!(
        checked.blames(&["smooth: time per call"]).0["baseline_runs"],
        10
    );
}

#[test]
fn a_command_that_fails_or_leaves_no_profile_is_an_error() {
    let trial = Trial::of(&Program::usual(), &Program::usual(), 1);
    for (command, cause) in [
        (
            "echo no mesh >&2; exit 1",
            "no mesh\nanalyze: candidate run 1: the command failed (exit status: 1)",
        ),
        ("true", "left no profile in $PROFILEDIR"),
        (
            "cp b0 \"$PROFILEDIR/tauprofile.xml\"",
            "candidate run 1 and candidate run 2 are the same run",
        ),
    ] {
        let output = trial
            .scratch
            .command("check -a a0 --candidate-command")
            .arg(command)
            .output()
            .unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2) && errors.contains(cause),
            "{errors}"
        );
    }
}
