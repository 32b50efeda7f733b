//! Whatever the program does and wherever it runs, it ends as it does without us, and leaves its profile.

use std::collections::BTreeMap;
use std::fs;

use rankprof_tests::{Finished, Measured, Run, Sandbox, repository, skip, test_with};

use crate::assert_ring;

test_with!(both:
    children_leave_nothing,
    a_script_s_other_programs_leave_nothing,
    every_rank_has_other_settings,
    threads_load_and_unload_libraries,
    timers_close_after_finalize,
    a_very_late_rank,
    the_disk_fills_up,
    the_directory_vanishes,
    simultaneous_jobs_keep_their_profiles,
    a_panic_in_the_merge_holds_nobody_up,
);
// Debian's MPICH cannot spawn.
test_with!([openmpi, mpich5]: a_spawned_job_has_its_own_profile);
test_with!([mpich, mpich5, openmpi5, standard_abi]: sessions_without_init);
test_with!([mpich5, openmpi5]: sessions_from_fortran);

/// Builds a file of `tests/programs` with `instrument cc`, and gives the result's path.
pub fn instrumented(sandbox: &Sandbox, source: &str, name: &str, flags: &[&str]) -> String {
    let output = sandbox.path("../bin").join(name);
    let mut build = sandbox.command("instrument");
    build
        .arg("cc")
        .arg(repository("tests/programs").join(source));
    if let Some(prefix) = &sandbox.mpi.prefix {
        build.arg(format!("-Wl,-rpath,{}/lib", prefix.display()));
    }
    (build.args(&["-O2", "-g", "-pthread", "-o"]).arg(&output))
        .args(flags)
        .env("RANKPROF_CC", sandbox.mpi.compiler("mpicc"))
        .succeeds();
    output.into_os_string().into_string().unwrap()
}

/// `habits.c`, built without us and with us.
struct Habits {
    plain: String,
    measured: String,
}

impl Habits {
    fn build(sandbox: &Sandbox) -> Self {
        let include = format!("-I{}", repository("runtime/include").display());
        Self {
            plain: sandbox.compile("habits.c", &[&include]),
            measured: instrumented(sandbox, "habits.c", "measured", &[]),
        }
    }

    /// Runs the job with each, and gives the measured run.
    #[track_caller]
    fn compare(&self, job: impl Fn(&str) -> Run) -> Finished {
        assert_same_output(&mut job(&self.plain), &mut job(&self.measured))
    }
}

#[track_caller]
fn assert_same_output(plain: &mut Run, measured: &mut Run) -> Finished {
    let (plain, measured) = (plain.succeeds(), measured.succeeds());
    assert!(plain.stdout.contains("has sum"));
    assert_eq!(plain.sorted_lines(), measured.sorted_lines());
    measured
}

/// Checks that a profile is that of so many ranks of `habits.c`, and of no helper.
#[track_caller]
fn assert_whole(measured: &Measured, ranks: u32) {
    assert_eq!(measured.ranks(), Vec::from_iter(0..ranks));
    for calls in (0..ranks).map(|rank| measured.calls(rank)) {
        assert_eq!(calls.get("MPI_Allreduce()"), Some(&1), "{calls:?}");
        assert!(!calls.contains_key("helping"));
    }
}

/// Reads and removes the one entry of a directory.
#[track_caller]
fn take_only_profile(sandbox: &Sandbox, directory: &str) -> Measured {
    assert_eq!(sandbox.list(directory), ["tauprofile.xml"]);
    let path = sandbox.path(directory).join("tauprofile.xml");
    let measured = Measured::read(&path);
    fs::remove_file(path).unwrap();
    measured
}

fn children_leave_nothing(sandbox: &Sandbox) {
    let habits = Habits::build(sandbox);
    let finished = habits.compare(|it| sandbox.launch(2, &[it, "children", "dump"]));
    assert_eq!(finished.messages().len(), 1, "{}", finished.stderr);
    assert_whole(&take_only_profile(sandbox, ""), 2);

    habits.compare(|program| {
        let mut alone = sandbox.command(program);
        alone.args(&["children", "die"]);
        alone
    });
    assert_whole(&take_only_profile(sandbox, ""), 1);

    let mut traced = sandbox.launch(2, &[&habits.measured, "children"]);
    traced.env("TAU_TRACE", "1").succeeds();
    let names = sandbox.list("");
    assert_eq!(names.len(), 2, "{names:?}");
    let traces = names.iter().find(|name| !name.ends_with(".xml")).unwrap();
    assert_eq!(sandbox.list(traces).len(), 2);
}

fn a_script_s_other_programs_leave_nothing(sandbox: &Sandbox) {
    let habits = Habits::build(sandbox);
    let script = ["sh", "-c", r#""$0" helper; "$0" none; "$0" helper; true"#];
    let job = |program: &str| sandbox.launch(2, &[&script[..], &[program]].concat());
    let finished = habits.compare(job);
    assert_eq!(finished.stderr.matches("its own PROFILEDIR").count(), 2);
    assert_whole(&take_only_profile(sandbox, ""), 2);

    let beside = r#"(sleep 1; "$0" helper) & "$0" late 0 3; wait"#;
    (sandbox.launch(2, &["sh", "-c", beside, &habits.measured])).succeeds();
    assert_whole(&take_only_profile(sandbox, ""), 2);

    // These ranks merge through files.
    let mut partly = job(&habits.measured);
    (partly.args(&[":", "-n", "1", &habits.plain, "none"])).succeeds();
    assert_whole(&take_only_profile(sandbox, ""), 2);

    let mut as_text = job(&habits.measured);
    as_text.env("TAU_PROFILE_FORMAT", "profile").succeeds();
    assert_eq!(sandbox.list(""), ["profile.0.0.0", "profile.1.0.0"]);
    assert_whole(&Measured::read(&sandbox.path("")), 2);
}

fn a_spawned_job_has_its_own_profile(sandbox: &Sandbox) {
    Habits::build(sandbox).compare(|program| {
        let mut job = sandbox.launch(2, &[program, "spawn"]);
        // Over UCX, one in ten of MPICH's spawns ends with errors, also without us.
        job.env("MPIR_CVAR_CH4_NETMOD", "ofi");
        job
    });
    let names = sandbox.list("");
    assert!(
        names.len() == 2 && names[0].starts_with("spawn-"),
        "{names:?}"
    );
    let (parents, children) = (sandbox.measured(), take_only_profile(sandbox, &names[0]));
    assert_whole(&parents, 2);
    assert_whole(&children, 3);
    assert_eq!(children.row(1, "MPI_Recv()").calls, 1);
    // The receivers have no rank in the senders' world.
    assert_eq!(parents.row(1, "MPI_Send()").detail.unwrap().bytes, Some(4));
    assert_eq!(parents.matrix(), BTreeMap::new());
}

/// One session only: after it Open MPI 5 cannot start again, and MPICH 5 sometimes hangs, also
/// without us.
fn sessions_without_init(sandbox: &Sandbox) {
    let program = sandbox.compile("sessions.c", &[]);
    let command = [&*program, "1"];
    assert_same_output(
        &mut sandbox.launch(3, &command),
        &mut sandbox.profile(3, &command),
    );
    let measured = take_only_profile(sandbox, "");
    let cell = |rank: u32| {
        let bytes = 100 * u64::from(rank + 1);
        ((rank, (rank + 2) % 3), (1, bytes))
    };
    assert_eq!(measured.matrix(), (0..3).map(cell).collect());
    let reduced = measured.row(2, "MPI_Allreduce()").detail.unwrap().bytes;
    assert_eq!(reduced, Some(4));
}

fn sessions_from_fortran(sandbox: &Sandbox) {
    let Some(program) = crate::fortran::compile(sandbox, "sessions_from_fortran.f90", &[]) else {
        return;
    };
    sandbox.profile(2, &[&program]).succeeds();
    let expected = BTreeMap::from([((0, 1), (1, 12)), ((1, 0), (1, 12))]);
    assert_eq!(take_only_profile(sandbox, "").matrix(), expected);
}

fn every_rank_has_other_settings(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    let mut job = sandbox.profile(1, &["--callpath-depth=2", "--callsite", &ring]);
    for settings in [
        &["--trace", "--mpi-detail"][..],
        &["--metrics=TIME,CPU_TIME", "--prefix=other"],
        &["--sample", "--format=profile"],
    ] {
        job.args(&[":", "-n", "1", "instrument", "run"]);
        job.args(settings).arg(&ring);
    }
    assert_same_output(&mut sandbox.launch(4, &[&ring]), &mut job);
    let measured = sandbox.measured();
    assert_eq!(measured.0.definitions.metrics, ["TIME", "CPU_TIME"]);
    for rank in 0..4 {
        assert_eq!(measured.row(rank, "MPI_Send()").calls, 10);
        let (_, values) = measured
            .threads(rank)
            .next()
            .unwrap()
            .rows()
            .next()
            .unwrap();
        assert_eq!(values[1].inclusive.is_nan(), rank != 2);
    }
}

/// Later than a rank waits for a watcher or a lock.
fn a_very_late_rank(sandbox: &Sandbox) {
    let program = instrumented(sandbox, "habits.c", "measured", &[]);
    let finished = sandbox.launch(3, &[&program, "late", "1", "6"]).succeeds();
    assert_eq!(finished.stdout.matches("has sum 3").count(), 3);
    assert_whole(&take_only_profile(sandbox, ""), 3);
}

/// They do so all the while, also during `MPI_Init` and `MPI_Finalize`.
fn threads_load_and_unload_libraries(sandbox: &Sandbox) {
    let habits = Habits::build(sandbox);
    let [first, second] = ["first", "second"].map(|name| {
        let flags = ["-shared", "-fPIC", &format!("-DNAME={name}")];
        instrumented(sandbox, "hooks/plugin.c", name, &flags)
    });
    let arguments = ["libraries", &first, &second];
    let mut plain = sandbox.launch(2, &[&habits.plain]);
    plain.args(&arguments).env("TAU_PROFILE_FORMAT", "none");
    let mut job = sandbox.launch(2, &[&habits.measured]);
    job.args(&arguments).env("TAU_SAMPLING", "1");
    assert_same_output(&mut plain, job.env("TAU_CALLSITE", "1"));
    let measured = take_only_profile(sandbox, "");
    assert_whole(&measured, 2);
    for function in ["first ", "second "] {
        let mut names = measured.calls(1).into_keys();
        assert!(names.any(|name| name.starts_with(function)), "{function}");
    }
}

fn timers_close_after_finalize(sandbox: &Sandbox) {
    let finished = Habits::build(sandbox).compare(|it| sandbox.launch(2, &[it, "timers"]));
    let messages = finished.messages();
    assert!(
        matches!(messages[..], [note, _] if note.contains("\"inner\" was still running")),
        "{messages:?}"
    );
    let measured = take_only_profile(sandbox, "");
    assert_whole(&measured, 2);
    let [outermost, inner, init] =
        ["outermost", "inner", "MPI_Init_thread()"].map(|name| measured.row(1, name).inclusive);
    assert!(outermost >= inner && inner >= init);
}

fn the_disk_fills_up(sandbox: &Sandbox) {
    let habits = Habits::build(sandbox);
    for directory in ["disk", "home"] {
        fs::create_dir(sandbox.path(directory)).unwrap();
    }
    let on_small_disk = |program: &str| {
        let script = r#"mount -t tmpfs -o size=256k tmpfs disk && cd disk && exec "$@""#;
        let mut run = sandbox.command("unshare");
        run.args(&["--mount", "sh", "-c", script, "sh", &sandbox.mpi.launcher()]);
        run.args(&["-n", "2", program, "fills", "results"]);
        run.env("HOME", sandbox.path("home"));
        run
    };
    if on_small_disk("true").finishes().status != Some(0) {
        return skip("mounting a small disk needs root");
    }
    let assert_told = |finished: Finished| {
        let (messages, home) = (finished.messages(), sandbox.path("home"));
        assert!(
            matches!(messages[..], [.., why, place]
                if why.contains("No space left") && place.contains(home.to_str().unwrap())),
            "{messages:?}"
        );
    };
    assert_told(habits.compare(on_small_disk));
    assert_whole(&take_only_profile(sandbox, "home"), 2);

    let mut partly = on_small_disk(&habits.measured);
    assert_told((partly.args(&[":", "-n", "1", &habits.plain, "none"])).succeeds());
    assert_whole(&take_only_profile(sandbox, "home"), 2);

    let mut as_text = on_small_disk(&habits.measured);
    assert_told(as_text.env("TAU_PROFILE_FORMAT", "profile").succeeds());
    assert_whole(&Measured::read(&sandbox.path("home")), 2);
}

fn the_directory_vanishes(sandbox: &Sandbox) {
    let finished = Habits::build(sandbox).compare(|program| {
        let scratch = format!("{program}-scratch");
        fs::create_dir(&scratch).unwrap();
        sandbox.launch(2, &[program, "leaves", &scratch])
    });
    let messages = finished.messages();
    assert!(
        matches!(messages[..], [why, place]
            if why.contains("working directory is gone") && place.ends_with("work/tauprofile.xml")),
        "{messages:?}"
    );
    assert_whole(&take_only_profile(sandbox, ""), 2);
}

/// Two of them merge over MPI, and two through files.
fn simultaneous_jobs_keep_their_profiles(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    std::thread::scope(|scope| {
        for job in 0..4 {
            let mut run = sandbox.profile(2, &["--metadata", &format!("job={job}"), &ring]);
            if job >= 2 {
                run.args(&[":", "-n", "1", &ring]);
            }
            // Open MPI's launchers can trip over each other as they make their directory there.
            let own = sandbox.path(&format!("../tmp/{job}"));
            fs::create_dir(&own).unwrap();
            scope.spawn(move || run.env("TMPDIR", own).succeeds());
        }
    });
    let job_in = |name: &String| {
        let measured = Measured::read(&sandbox.path(name));
        let job: u32 = measured.metadata(0, "job").unwrap().parse().unwrap();
        assert_eq!(measured.metadata(1, "job"), measured.metadata(0, "job"));
        assert_ring(&measured, &[0, 1], 2 + job / 2);
        job
    };
    let mut jobs = Vec::from_iter(sandbox.list("").iter().map(job_in));
    jobs.sort_unstable();
    assert_eq!(jobs, [0, 1, 2, 3]);
}

/// Rank 2 has a parent and a child in the tree.
fn a_panic_in_the_merge_holds_nobody_up(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    let library = sandbox.compile("blanking.c", &["-shared", "-fPIC"]);
    let mut job = sandbox.profile(2, &[&ring]);
    job.args(&[":", "-n", "1", "env", &format!("LD_PRELOAD={library}")]);
    job.args(&["instrument", "run", &ring]);
    job.args(&[":", "-n", "2", "instrument", "run", &ring]);
    let finished = assert_same_output(&mut sandbox.launch(5, &[&ring]), &mut job);
    assert!(finished.messages()[0].starts_with("internal error"));
    assert_ring(&take_only_profile(sandbox, ""), &[0, 1, 2, 3, 4], 5);
}
