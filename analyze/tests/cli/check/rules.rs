//! The TOML file, and gates on counts and counters.

use super::program::{Checked, Program, Trial};
use crate::support::{job, xml_of};

fn slower_smooth() -> Trial {
    Trial::against_usual(&Program::usual().slower("smooth", 1.15))
}

#[test]
fn gates_replace_the_hot_paths_unless_both_are_asked_for() {
    let mut trial = slower_smooth();
    for (rules, status) in [
        ("[[gate]]\ntimer = 'solve'", 0),
        ("hot_paths = true\n[[gate]]\ntimer = 'solve'", 1),
        (
            "hot_paths = true\n[[gate]]\ntimer = 'smooth'\ntolerance = '20%'",
            0,
        ),
        ("[[gate]]\ntimer = 'step=>sm*'", 1),
        ("[[gate]]\ntimer = 'smooth'\nfloor = '5%'", 0),
        ("ignore = ['smooth']", 0),
        ("tolerance = '20%'", 0),
        ("version = 1", 1),
        (
            "\u{feff}version = 1\r\n[[gate]] # hot\r\ntimer = ' smooth '\r\ntolerance = ' 2.5 %'\r\n",
            1,
        ),
    ] {
        trial = trial.with_rules(rules);
        trial.gives("", status);
    }
    trial
        .with_rules("tolerance = '20%'")
        .gives("--tolerance 5%", 1);
}

#[test]
fn an_inclusive_gate_blames_what_grew_under_it() {
    let trial = Trial::against_usual(&Program::usual().slower("dot", 1.5));
    let trial = trial.with_rules("[[gate]]\ntimer = 'step'\ninclusive = true");
    trial
        .gives("", 1)
        .blames(&["dot: time per call"])
        .says("Most of that is in dot");
    // step holds solve and smooth, which must not count again.
    let nested = trial
        .with_rules("[[gate]]\ntimer = 's*'\ninclusive = true")
        .gives("", 1);
    let baseline = nested.rows("regression")[0]["baseline"].as_f64().unwrap();
    assert!((101e3..104e3).contains(&baseline), "{baseline}");
}

#[test]
fn a_budget_needs_no_baseline() {
    let trial = slower_smooth();
    let line = format!("check -b {} --rules rules.toml", trial.side("b"));
    for (rule, status) in [
        ("budget = '25 ms'", 0),
        ("budget = '0.022s'", 1),
        ("budget = '23.6 ms'", 3),
        ("metric = 'calls'\nbudget = 100", 0),
        ("metric = 'calls'\nbudget = 99", 1),
        ("metric = 'instructions'\nbudget = '22 M'", 1),
    ] {
        trial
            .scratch
            .write("rules.toml", format!("[[gate]]\ntimer = 'smooth'\n{rule}"));
        Checked::of(&trial.scratch, &line, status);
    }
    let both = trial
        .with_rules("[[gate]]\ntimer = 'smooth'\nbudget = '1 s'\ntolerance = '5%'")
        .gives("", 1);
    assert_eq!(both.rows("pass")[0]["kind"], "budget");
}

#[test]
fn counts_and_counters_are_gated_exactly_even_on_one_run() {
    let one_more = Program::usual()
        .edit("MPI_Allreduce()", |it| it.calls += 1)
        .slower("dot", 1.001);
    for runs in [1, 5] {
        for (timer, metric, blame) in [
            ("MPI_*", "calls", "MPI_Allreduce(): calls"),
            ("MPI_*", "bytes", "MPI_Allreduce(): calls"),
            ("dot", "instructions", "dot: count per call"),
        ] {
            let rules = format!("[[gate]]\ntimer = '{timer}'\nmetric = '{metric}'\ntolerance = 0");
            Trial::of(&Program::usual(), &one_more, runs)
                .with_rules(&rules)
                .gives("", 1)
                .blames(&[blame]);
            Trial::of(&one_more, &one_more, runs)
                .with_rules(&rules)
                .gives("", 0);
        }
    }
    let hot = Trial::of(&Program::usual(), &one_more, 1)
        .gives("--metric calls --tolerance 0 --floor 0", 1);
    hot.blames(&["MPI_Allreduce(): calls"]);
    slower_smooth()
        .gives("--metric instructions", 1)
        .blames(&["smooth: count per call"]);
}

#[test]
fn a_gate_that_cannot_be_judged_never_passes_silently() {
    let inlined = Program::usual().without("dot").slower("solve", 1.6);
    let trial = Trial::against_usual(&inlined).with_rules("[[gate]]\ntimer = 'dot'");
    trial.gives("", 3).says("The candidate never ran it");
    let trial =
        trial.with_rules("[[gate]]\ntimer = 'dot'\noptional = true\n[[gate]]\ntimer = 'solve'");
    trial.gives("", 0).says("is not judged");
    let trial = trial.with_rules("[[gate]]\ntimer = '*o*'");
    trial.gives("", 0).says("the candidate never ran dot");
    let trial = trial.with_rules("[[gate]]\ntimer = 'Smoot'");
    trial.fails(
        "",
        r#"gate 1: "Smoot" matches nothing in any run; the runs have "smooth""#,
    );
    let trial = trial.with_rules("[[gate]]\ntimer = 'smooth'\nmetric = 'bytes'");
    trial.fails("", "no run recorded bytes");
    let trial = trial.with_rules("ignore = ['output']");
    trial.gives("", 0).says("matches nothing");
    trial.fails("--metric cycles", "no metric is named \"cycles\"");

    let flat = Program::usual().set(|it| it.has_call_paths = false);
    let throttled = Trial::of(&flat, &flat.clone().renamed("pack", "pack [THROTTLED]"), 3);
    throttled
        .with_rules("[[gate]]\ntimer = 'pack'")
        .gives("", 3)
        .says("It is throttled");

    let scratch = trial.scratch;
    scratch.write("a", xml_of(&job().unavailable("cycles").0));
    scratch.write(
        "b",
        xml_of(&job().timer("more", 1, 1, 1).unavailable("cycles").0),
    );
    scratch.fails(
        "check -a a -b b --metric cycles --tolerance 5%",
        "a: cycles is unavailable",
    );
}

#[test]
fn a_mistake_in_the_rules_is_named_with_its_line() {
    let mut trial = Trial::of(&Program::usual(), &Program::usual(), 1);
    for (rules, cause) in [
        (
            "\ntolerence = '5%'",
            "rules.toml: line 2: unknown field `tolerence`",
        ),
        (
            "tolerance = 0.05",
            "line 1: 0.05 may be a fraction or a percentage",
        ),
        ("tolerance = 5%", "rules.toml: line 1"),
        ("tolerance = '2,5%'", "with a point before any decimals"),
        ("floor = '-1%'", "no number from 0 up"),
        ("false_alarms = '0%'", "must be from"),
        (
            "version = 2\nnew = 1",
            "version is 2, and this analyze reads version 1",
        ),
        ("# lost", "it sets nothing"),
        ("hot_paths = false", "nothing is gated"),
        ("[[gate]]\ntolerance = '1%'", "missing field `timer`"),
        ("[[gate]]\ntimer = 'a => '", "lacks the name of a timer"),
        (
            "[[gate]]\ntimer = 'dot'\nbudget = 250",
            "gate 1: its budget must be a time",
        ),
        (
            "[[gate]]\ntimer = 'dot'\nbudget = '1 week'",
            "line 3: \"week\" is no unit",
        ),
        ("allow = ['all']", "unknown variant `all`"),
    ] {
        trial = trial.with_rules(rules);
        trial.fails("", cause);
    }
    trial
        .with_rules(&"#".repeat(2 << 20))
        .fails("", "larger than 1 MiB");
}
