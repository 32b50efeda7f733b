//! Passes that would mislead, and checks that end without a verdict.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use super::program::{Checked, Program, Trial};
use crate::support::{Builder, Scratch, job, xml_of};

/// Runs `a` and `b` of one timer, with these cycles on the two ranks.
fn with_cycles(sides: [[f64; 2]; 2]) -> Scratch {
    let scratch = Scratch::with("");
    for ((name, time), cycles) in [("a", 100), ("b", 101)].into_iter().zip(sides) {
        let mut job = Builder::default();
        for rank in 0..2 {
            job.thread(rank, 0).timer("f", 1, time, time);
        }
        job.unavailable("cycles");
        for (thread, cycles) in job.0.threads.iter_mut().zip(cycles) {
            (thread.values[1].exclusive, thread.values[1].inclusive) = (cycles, cycles);
        }
        scratch.write(name, xml_of(&job.0));
    }
    scratch
}

const CYCLES: &str = "check -a a -b b --metric cycles --tolerance 5%";

#[test]
fn a_counter_that_one_rank_lacks_is_unavailable_also_in_a_baseline_file() {
    let scratch = with_cycles([[9.0, 9.0], [9.0, f64::NAN]]);
    scratch.fails(CYCLES, "b: cycles is unavailable");
    scratch.ok("check -a a -b b --tolerance 5% --save saved");
    scratch.fails(&CYCLES.replace("-b b", "-b saved"), "cycles is unavailable");
}

#[test]
fn a_counter_that_stays_at_zero_gets_a_warning() {
    Checked::of(&with_cycles([[9.0; 2], [0.0; 2]]), CYCLES, 0).says("may not have been counted");
    let counted = Checked::of(&with_cycles([[9.0; 2], [1.0; 2]]), CYCLES, 0);
    assert_eq!(counted.0["warnings"], serde_json::json!([]));
}

#[test]
fn a_gate_on_a_caller_says_that_it_lacks_the_callees() {
    let trial = Trial::of(&Program::usual(), &Program::usual(), 3);
    let gate = "[gate]\ntimer = 'step'\nbudget = '1 s'";
    let trial = trial.with_rules(gate);
    trial.gives("", 0).says("With inclusive = true");
    let trial = trial.with_rules(&format!("{gate}\ninclusive = true"));
    assert_eq!(trial.gives("", 0).0["warnings"], serde_json::json!([]));
}

#[test]
fn a_candidate_that_stops_early_gets_a_warning() {
    let short = Program::usual().edit("", |it| it.calls = 10);
    Trial::against_usual(&short)
        .gives("", 0)
        .says("under half as often");
}

#[test]
fn counts_that_are_all_throttled_name_the_cause() {
    let program = Program::usual()
        .without("")
        .with("f [THROTTLED]", 1000, 1.0);
    let program = program.set(|it| it.has_call_paths = false);
    Trial::of(&program, &program, 1).fails("--metric calls", "TAU_THROTTLE=0");
}

#[test]
fn an_error_replaces_the_reports_of_an_earlier_pass() {
    let outputs = "--markdown r.md --json r.json --junit r.xml";
    for rules in ["tolerence = 0", "[[gate]]\ntimer = '<none>'"] {
        let trial = Trial::against_usual(&Program::usual());
        trial.gives(outputs, 0);
        let trial = trial.with_rules(rules);
        // The second replaces the reports of an error.
        for _ in 0..2 {
            trial.fails(
                outputs,
                if rules.len() < 20 {
                    "unknown field"
                } else {
                    "nothing"
                },
            );
        }
        let text = |name| String::from_utf8(trial.scratch.read(name)).unwrap();
        assert!(text("r.md").contains("**Result:** Error: "));
        let json: serde_json::Value = serde_json::from_str(&text("r.json")).unwrap();
        assert_eq!(json["verdict"], "error");
        let junit = text("r.xml");
        assert!(junit.contains("errors=\"1\"") && junit.contains("<error message=\"Error: "));
        assert!(!junit.contains("<none>"));
    }
}

#[test]
fn a_time_limit_does_not_let_one_run_fail_the_check() {
    let trial = Trial::of(
        &Program::usual(),
        &Program::usual().slower("smooth", 1.3),
        1,
    );
    for (limit, status) in [("--time-limit 0s", 3), ("--max-runs 1", 1)] {
        let line = format!("check -a a0 --format json --tolerance 5% {limit} --candidate-command");
        let mut command = trial.scratch.command(&line);
        command.arg("cp b0 \"$PROFILEDIR/tauprofile.xml\"");
        Checked::from(command.output().unwrap(), status);
    }
}

#[test]
fn a_signal_ends_the_job_and_removes_its_directory() {
    let scratch = Scratch::with("");
    scratch.write("a", xml_of(&job().0));
    let mut command = scratch.command("check -a a --candidate-command");
    command
        .arg(r#"timeout 30 sh -c 'trap ": >ended; exit" TERM; sleep 30 & : >started; wait'; true"#);
    let mut check = command.stderr(Stdio::null()).spawn().unwrap();
    let appears = |name| {
        (0..1000).any(|_| {
            std::thread::sleep(Duration::from_millis(20));
            scratch.path(name).exists()
        })
    };
    assert!(appears("started"));
    // SAFETY: the call takes no pointer, and the process is our child.
    unsafe { libc::kill(check.id() as _, libc::SIGTERM) };
    assert_eq!(check.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert!(appears("ended"));
    assert!(!scratch.files().iter().any(|it| it.starts_with('.')));
}

#[test]
fn a_list_of_one_needs_no_brackets() {
    let trial = Trial::against_usual(&Program::usual().slower("smooth", 1.15));
    let trial = trial.with_rules("ignore = 'smooth'\nallow = 'cpu'\nmetrics = 'instructions'");
    assert_eq!(trial.gives("", 0).0["rows"][0]["metric"], "instructions");
    let trial = trial.with_rules("[gate]\ntimer = 'smooth'\nlimit = 1");
    trial.fails("", "line 3: unknown field `limit`");
}

#[test]
fn a_table_leaves_out_the_source_locations_of_callers() {
    let program = Program::usual().renamed("step", "step [{a.c} {1,0}]");
    let program = program.renamed("pack", "pack [{a.c} {9,0}]");
    let trial = Trial::of(&program, &program, 10);
    let path = ".TAU application => step => pack [{a.c} {9,0}]";
    trial.scratch.shows(&trial.line(""), path);
}

#[test]
fn counts_need_no_interleaving() {
    let Trial { scratch, .. } = Trial::of(&Program::usual(), &Program::usual(), 3);
    let report = scratch.ok("check -a a0 b0 a1 -b b1 a2 b2 --metric bytes");
    assert!(!report.contains("interleaved"), "{report}");
}
