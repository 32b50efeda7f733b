//! `TAU_TRACE` records every call on one clock, and says what it could not.

use std::collections::BTreeMap;
use std::fs;

use rankprof_profile::names::ROOT_TIMER;
use rankprof_profile::trace::{FILE_ENTRY, LOST_ENTRY};
use rankprof_tests::{Finished, Sandbox, skip, test_with};
use serde_json::Value;

test_with!(both: the_trace_agrees_with_the_profile, clocks_are_aligned, ranks_may_differ);
test_with!([mpich]: timers_ranks_and_times_are_chosen, losses_are_counted, the_program_is_left_alone);
test_with!([mpich]: broken_traces_are_marked, jobs_are_kept_apart, the_trace_follows_the_profile);

struct Call {
    rank: u32,
    thread: u32,
    name: String,
    start: f64,
    end: f64,
    is_open: bool,
    clock_error: Option<f64>,
}

fn build(sandbox: &Sandbox) -> &'static str {
    let source = rankprof_tests::repository("tests/programs/timeline.c");
    (sandbox.command("instrument").arg("cc").arg(source))
        .args(&[
            "-o",
            "../bin/timeline",
            "-O2",
            "-g",
            "-pthread",
            "-DPROFILING_ON",
        ])
        .env("RANKPROF_CC", sandbox.mpi.compiler("mpicc"))
        .succeeds();
    "../bin/timeline"
}

fn export(sandbox: &Sandbox, arguments: &[&str]) -> Finished {
    (sandbox.command("analyze").arg("export").args(arguments)).finishes()
}

/// The calls, and the warnings about them.
#[track_caller]
fn timeline(sandbox: &Sandbox, arguments: &[&str]) -> (Vec<Call>, String) {
    let finished = export(
        sandbox,
        &[arguments, &["--rows=timeline", "--format=json"]].concat(),
    );
    assert_eq!(finished.status, Some(0), "{}", finished.stderr);
    let rows: Vec<Value> = serde_json::from_str(&finished.stdout).unwrap();
    let call = |row: &Value| Call {
        rank: row["node"].as_u64().unwrap() as u32,
        thread: row["thread"].as_u64().unwrap() as u32,
        name: row["event"].as_str().unwrap().to_owned(),
        start: row["start"].as_f64().unwrap(),
        end: row["end"].as_f64().unwrap(),
        is_open: row["open"] == 1,
        clock_error: row["clock_error"].as_f64(),
    };
    (rows.iter().map(call).collect(), finished.stderr)
}

fn named<'a>(calls: &'a [Call], rank: u32, name: &str) -> Vec<&'a Call> {
    let matches = |call: &&Call| call.rank == rank && call.name == name;
    calls.iter().filter(matches).collect()
}

fn the_trace_agrees_with_the_profile(sandbox: &Sandbox) {
    (sandbox.launch(2, &[build(sandbox), "5000", "threads"]))
        .env("TAU_TRACE", "1")
        .env("TAU_THROTTLE", "0")
        .env("TAU_CALLPATH", "0")
        .succeeds();
    let ((calls, warnings), measured) = (timeline(sandbox, &["."]), sandbox.measured());
    assert_eq!(warnings, "");
    let (mut traced, mut profiled) = (BTreeMap::new(), BTreeMap::new());
    for call in &calls {
        *traced
            .entry((call.rank, call.thread, call.name.clone()))
            .or_default() += 1;
    }
    for thread in [0, 1].into_iter().flat_map(|rank| measured.threads(rank)) {
        for (name, row) in measured.rows(thread) {
            profiled.insert(
                (thread.id.node, thread.id.thread, name.to_string()),
                row.calls,
            );
        }
    }
    assert_eq!(traced, profiled);
    assert!(
        calls
            .iter()
            .any(|call| call.name.contains("step") && call.name.contains("timeline.c}"))
    );
    for rank in [0, 1] {
        assert_eq!(named(&calls, rank, "tick").len(), 5000 + 100 * 300);
        assert!(named(&calls, rank, "for ever")[0].is_open);
        let nap = named(&calls, rank, "nap")[0];
        let difference = nap.end - nap.start - measured.row(rank, "nap").inclusive;
        assert!(!nap.is_open && difference.abs() < 50.0 + 2.0 * nap.clock_error.unwrap());
    }

    assert_eq!(
        export(sandbox, &[".", "--format=perfetto", "-o", "t.json"]).status,
        Some(0)
    );
    let file: Value = serde_json::from_slice(&fs::read(sandbox.path("t.json")).unwrap()).unwrap();
    let events = file["traceEvents"].as_array().unwrap();
    let slices: Vec<_> = events.iter().filter(|event| event["ph"] == "X").collect();
    assert_eq!(
        (slices.len(), events.len()),
        (calls.len(), calls.len() + 2 * 102)
    );
    for (slice, call) in slices.iter().zip(&calls) {
        assert!(slice["name"] == *call.name && slice["ts"] == call.start);
    }
}

fn clocks_are_aligned(sandbox: &Sandbox) {
    let shift = ["unshare", "--time", "--fork", "--monotonic", "1000"];
    let trial = sandbox
        .command(shift[0])
        .args(&shift[1..])
        .arg("true")
        .finishes();
    if trial.status != Some(0) {
        return skip("time namespaces are not allowed here");
    }
    // Rank 2 is the one, as rank 3 learns the time from it.
    let program = [build(sandbox), "1"];
    let next = [":", "-n", "1"];
    let arguments = [&program[..], &next, &shift, &program, &next, &program].concat();
    sandbox
        .launch(2, &arguments)
        .env("TAU_TRACE", "1")
        .succeeds();
    let (calls, warnings) = timeline(sandbox, &["."]);
    assert_eq!(warnings, "");
    let is_exact = |rank| named(&calls, rank, "nap")[0].clock_error == Some(0.0);
    assert_eq!([0, 1, 2, 3].map(is_exact), [true, true, false, false]);
    for rank in 0..4 {
        let sends = named(&calls, rank, "MPI_Send()");
        let receives = named(&calls, (rank + 1) % 4, "MPI_Recv()");
        assert_eq!((sends.len(), receives.len()), (20, 20));
        for (send, receive) in sends.iter().zip(receives) {
            let bound = send.clock_error.unwrap() + receive.clock_error.unwrap();
            let early = send.start - receive.end;
            assert!(
                early <= bound && bound < 1e6,
                "{early} us early, bound {bound}"
            );
        }
    }
}

fn ranks_may_differ(sandbox: &Sandbox) {
    let program = build(sandbox);
    let run = |ranks, first: &str| {
        let last = [":", "-n", "1", "env", "TAU_TRACE=1", program, "1"];
        let others = ["env", first, program, "1"];
        sandbox
            .launch(ranks, &[&others[..], &last].concat())
            .succeeds();
        timeline(sandbox, &["."])
    };
    let (calls, warnings) = run(3, "TAU_TRACE=0");
    assert!(
        calls
            .iter()
            .all(|call| call.rank == 3 && call.clock_error.is_some())
    );
    assert_eq!(named(&calls, 3, "MPI_Recv()").len(), 20);
    assert!(
        warnings.contains("on 3 ranks (0, 1, 2) no trace"),
        "{warnings}"
    );

    let idle = [":", "-n", "1", "env", "TAU_PROFILE=0", program, "1"];
    let tracing = ["env", "TAU_TRACE=1", program, "1"];
    sandbox
        .launch(2, &[&tracing[..], &idle].concat())
        .succeeds();
    let (calls, warnings) = timeline(sandbox, &["."]);
    assert!(calls.iter().all(|call| call.clock_error.is_none()));
    assert!(
        warnings.contains("on 2 ranks (0, 1) times follow the host's wall clock"),
        "{warnings}"
    );
}

fn timers_ranks_and_times_are_chosen(sandbox: &Sandbox) {
    (sandbox.launch(2, &[build(sandbox), "10"]))
        .env("TAU_TRACE", "1")
        .env("RANKPROF_TRACE_TIMERS", "MPI_Send, n*p,step")
        .succeeds();
    let (calls, _) = timeline(sandbox, &["tauprofile.xml", "--ranks=1-5"]);
    assert!(calls.iter().all(|call| call.rank == 1));
    assert_eq!(calls.len(), 20 + 1 + 10);
    assert_eq!(sandbox.measured().row(1, "tick").calls, 10);
    let middle = format!("{}us", named(&calls, 1, "nap")[0].start as u64 + 25_000);
    let (during, _) = timeline(
        sandbox,
        &[".", "--ranks=1", "--from", &middle, "--to", &middle],
    );
    assert_eq!(
        Vec::from_iter(during.iter().map(|call| &call.name)),
        ["nap"]
    );
    let refused = export(sandbox, &[".", "--format=perfetto", "-o", "tauprofile.xml"]);
    assert!(refused.stderr.contains("no earlier timeline"));
}

fn losses_are_counted(sandbox: &Sandbox) {
    let program = build(sandbox);
    let run = |mode, setting: [&str; 2], cause| {
        let finished = (sandbox.launch(2, &[program, "100000", mode]))
            .env("TAU_TRACE", "1")
            .env("RANKPROF_TRACE_TIMERS", "tick")
            .env(setting[0], setting[1])
            .succeeds();
        let mut told = finished.messages();
        told.retain(|message| message.contains("the trace lacks"));
        assert!(told.len() == 1 && told[0].contains(cause), "{told:?}");
        let measured = sandbox.measured();
        let lost = |rank| {
            measured
                .metadata(rank, LOST_ENTRY)
                .unwrap()
                .parse::<usize>()
                .unwrap()
        };
        lost(0) + lost(1)
    };
    for (mode, limit, cause) in [("", "0.2", "its limit"), ("small-files", "9", "too large")] {
        let lost = run(mode, ["RANKPROF_TRACE_LIMIT", limit], cause);
        let (calls, warnings) = timeline(sandbox, &["."]);
        assert!(!calls.is_empty() && calls.len() + lost == 200_000);
        assert!(warnings.contains(&format!("lacks {lost} calls")) && warnings.contains(cause));
        assert!(!warnings.contains("partial"), "{warnings}");
        let measured = sandbox.measured();
        assert!(
            fs::metadata(measured.metadata(0, FILE_ENTRY).unwrap())
                .unwrap()
                .len()
                < 101_000
        );
    }
    assert_eq!(
        run("", ["TRACEDIR", "tauprofile.xml/in"], "cannot be written"),
        200_000
    );
    assert!(
        export(sandbox, &[".", "--rows=timeline"])
            .stderr
            .contains("200000 calls are lost")
    );
}

fn the_program_is_left_alone(sandbox: &Sandbox) {
    (sandbox.command(build(sandbox)).args(&["10000", "upset"]))
        .env("TAU_TRACE", "1")
        .env("TRACEDIR", "traces")
        .succeeds();
    let (calls, warnings) = timeline(sandbox, &["."]);
    assert_eq!((named(&calls, 0, "tick").len(), &*warnings), (30_000, ""));
    assert!(named(&calls, 0, ROOT_TIMER)[0].is_open);
    let jobs = sandbox.list("traces");
    assert_eq!(
        (
            jobs.len(),
            sandbox.list(&format!("traces/{}", jobs[0])).len()
        ),
        (1, 1)
    );
}

fn broken_traces_are_marked(sandbox: &Sandbox) {
    (sandbox.command(build(sandbox)).args(&["10000", "killed"]))
        .env("TAU_TRACE", "1")
        .finishes();
    let directory = sandbox.list("").remove(0);
    let (calls, warnings) = timeline(sandbox, &[&directory]);
    assert!(named(&calls, 0, "tick").len() > 5000 && warnings.contains("has no end"));

    let file = format!("{directory}/{}", sandbox.list(&directory)[0]);
    let whole = fs::read(sandbox.path(&file)).unwrap();
    sandbox.write(&file, &whole[..whole.len() / 2]);
    let (rest, warnings) = timeline(sandbox, &[&file]);
    assert!((1..calls.len()).contains(&rest.len()) && warnings.contains("cut or damaged"));
    sandbox.write(&file, b"rankptrc\x02\0\0\0");
    let refused = export(sandbox, &[&directory, "--format=perfetto"]);
    assert!(refused.status != Some(0) && refused.stderr.contains("newer rankprof"));
}

fn the_trace_follows_the_profile(sandbox: &Sandbox) {
    let program = sandbox.compile("wanders.c", &[]);
    fs::create_dir(sandbox.path("later")).unwrap();
    let said = sandbox
        .profile(2, &["--dir=out", "--trace", &program])
        .succeeds()
        .stderr;
    assert!(!said.contains("matches none"), "{said}");
    assert!(sandbox.list("out").is_empty());
    fs::rename(sandbox.path("later/out"), sandbox.path("moved")).unwrap();
    let (calls, _) = timeline(sandbox, &["moved"]);
    assert_eq!(named(&calls, 1, "MPI_Barrier()").len(), 10000);

    let misspelled = ["--trace", "--trace-timers=MPI_Barier", &program];
    let said = sandbox.profile(2, &misspelled).succeeds().stderr;
    assert_eq!(said.matches("matches none").count(), 1, "{said}");
}

fn jobs_are_kept_apart(sandbox: &Sandbox) {
    let program = build(sandbox);
    for (rounds, trace) in [("1", "1"), ("2", "1"), ("3", "0")] {
        (sandbox.launch(2, &[program, rounds]))
            .env("TAU_TRACE", trace)
            .env("PROFILEDIR", "out")
            .env("TAU_PROFILE_PREFIX", rounds)
            .succeeds();
    }
    fs::rename(sandbox.path("out"), sandbox.path("moved")).unwrap();
    for rounds in [1, 2] {
        let (calls, _) = timeline(sandbox, &[&format!("moved/{rounds}-tauprofile.xml")]);
        assert_eq!(named(&calls, 1, "tick").len(), rounds);
    }
    let untraced = export(sandbox, &["moved/3-tauprofile.xml", "--rows=timeline"]);
    assert!(untraced.status != Some(0) && untraced.stderr.contains("set TAU_TRACE=1"));
}
