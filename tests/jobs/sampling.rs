//! Samples find where a program that was never rebuilt spends its time, and do it no harm.

use rankprof_profile::{ThreadProfile, names};
use rankprof_tests::{Measured, Run, Sandbox, built, has, repository, test_with};

test_with!(both: shares_of_an_mpi_job, only_the_program_leaves_a_profile);
test_with!([openmpi]: every_thread_is_sampled, samples_follow_timers_and_switches, nothing_breaks,
    what_cannot_be_sampled_is_named,
    gprof_still_works, paraprof_reads_samples, tau_s_flags_set_period_and_resolution, lammps_spends_its_time_on_pair_forces);

/// Shorter than any kernel's tick.
const OFTEN: &str = "--sample-period=100";

/// Builds a file of `tests/programs/sampling` with no MPI.
fn serial(sandbox: &Sandbox, name: &str, flags: &[&str]) -> String {
    let source = repository(&format!("tests/programs/sampling/{name}.c"));
    let mut compiler = sandbox.command("gcc");
    compiler.args(&["-O2", "-g", "-pthread", "-o", &format!("../bin/{name}")]);
    compiler.arg(source).args(flags).succeeds();
    format!("../bin/{name}")
}

fn sampled(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let mut run = sandbox.command("instrument");
    run.args(&["run", "--sample"]).args(arguments);
    run
}

/// The sampled seconds in the rows of a thread whose names start so.
fn seconds(measured: &Measured, thread: &ThreadProfile, start: &str) -> f64 {
    let rows = measured.rows(thread);
    let rows = rows.iter().filter(|(name, _)| name.starts_with(start));
    rows.map(|(_, row)| row.exclusive / 1e6).sum()
}

fn seconds_of_process(measured: &Measured, start: &str) -> f64 {
    let threads = measured.0.threads.iter();
    threads.map(|it| seconds(measured, it, start)).sum()
}

/// Checks a thread of `shares.c`, which has run for about this long. On a shared core one sample can
/// stand for 50 ms or more, so it takes seconds to be within 3 points.
#[track_caller]
fn assert_shares(measured: &Measured, thread: &ThreadProfile, expected: f64) {
    let parts = ["half", "three_tenths", "fifth"]
        .map(|function| seconds(measured, thread, &format!("[SAMPLE] {function} ")));
    let whole: f64 = parts.iter().sum();
    assert!((0.8..1.2).contains(&(whole / expected)), "{parts:?}");
    for (part, share) in parts.iter().zip([0.5, 0.3, 0.2]) {
        assert!((part / whole - share).abs() <= 0.03, "{parts:?}");
    }
}

fn view(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let mut view = sandbox.command("analyze");
    view.args(&["view", "."]).args(arguments).succeeds().stdout
}

fn shares_of_an_mpi_job(sandbox: &Sandbox) {
    std::fs::create_dir(sandbox.path("../bin/sampling")).unwrap();
    let program = sandbox.compile("sampling/shares.c", &["-DWITH_MPI"]);
    sandbox.profile(2, &["--sample", &program, "8"]).succeeds();
    let measured = sandbox.measured();
    for rank in [0, 1] {
        let thread = measured.threads(rank).next().unwrap();
        assert_shares(&measured, thread, 8.0);
        // The samples' time is not taken from the timer's.
        assert!(measured.row(rank, names::ROOT_TIMER).exclusive >= 8e6);
        let context = measured.row(rank, "[CONTEXT] .TAU application");
        let under_root = ".TAU application => [CONTEXT] .TAU application => [SAMPLE] ";
        assert_eq!(context.exclusive, 0.0);
        assert!((context.inclusive / 1e6 - seconds(&measured, thread, under_root)).abs() < 1e-6);
    }
    let summary = view(sandbox, &[]);
    let mut functions = (summary.lines()).skip_while(|line| !line.starts_with("Functions by"));
    let first = functions.find(|line| line.contains('%')).unwrap();
    assert!(
        first.contains(" half") && first.contains("shares.c:8"),
        "{summary}"
    );
    assert!(view(sandbox, &["--show=samples", "--top=1"]).contains("shares.c} {8}]"));
}

fn only_the_program_leaves_a_profile(sandbox: &Sandbox) {
    let program = serial(sandbox, "shares", &[]);
    let script = format!("timeout 60 {program} 0.2; head -c 30000000 /dev/zero | sha256sum; true");
    let launcher = sandbox.mpi.launcher();
    for command in [
        &[&program, "0.2"][..],
        &["timeout", "60", &program, "0.2"],
        &["bash", "-c", &script],
        &[&launcher, "-n", "1", "sh", "-c", &script],
    ] {
        sampled(sandbox, &[OFTEN]).args(command).succeeds();
        assert_eq!(sandbox.list(""), [names::MERGED_FILE], "{command:?}");
        assert!(seconds_of_process(&sandbox.measured(), "[SAMPLE] half ") > 0.0);
        std::fs::remove_file(sandbox.path(names::MERGED_FILE)).unwrap();
    }
}

fn every_thread_is_sampled(sandbox: &Sandbox) {
    let program = serial(sandbox, "shares", &["-fopenmp"]);
    sampled(sandbox, &[OFTEN, &program, "6"]).succeeds();
    let measured = sandbox.measured();
    assert_eq!(measured.0.threads.len(), 3);
    for thread in &measured.0.threads {
        assert_shares(&measured, thread, 6.0);
    }
}

fn samples_follow_timers_and_switches(sandbox: &Sandbox) {
    let include = format!("-I{}", repository("runtime/include").display());
    let library = built("librankprof.so").display().to_string();
    let program = serial(sandbox, "contexts", &["-DPROFILING_ON", &include, &library]);
    sampled(sandbox, &[OFTEN, &program]).succeeds();
    let measured = sandbox.measured();
    let time = |start: &str| seconds_of_process(&measured, start);
    for (path, function) in [
        ("outer => [CONTEXT] outer", "in_outer"),
        ("outer => inner => [CONTEXT] inner", "in_inner"),
    ] {
        let in_path = time(&format!(
            ".TAU application => {path} => [SAMPLE] {function} "
        ));
        assert!(in_path > 0.1, "{function}: {in_path}");
        assert_eq!(in_path, time(&format!("[SAMPLE] {function} ")));
    }
    assert_eq!(time("[SAMPLE] purged ") + time("[SAMPLE] disabled "), 0.0);
    let under_inner = view(
        sandbox,
        &["--show=hotspots", "--under=inner", "--format=csv"],
    );
    let first = under_inner.lines().nth(1).unwrap();
    assert!(
        first.starts_with("in_inner,") && first.ends_with(",contexts.c:8,inner"),
        "{first}"
    );
    assert!(!under_inner.contains("in_outer"));
    // Nearly all of this time is inside the runtime.
    let busy =
        ["busy", "empty"].map(|timer| measured.row(0, &format!("[CONTEXT] {timer}")).inclusive);
    assert!(busy[0] + busy[1] > 0.2e6, "{busy:?}");
}

fn nothing_breaks(sandbox: &Sandbox) {
    let program = serial(sandbox, "hazards", &["-Wl,-z,now"]);
    let cases = "waits own_timers resets blocks forks small_stack own_signal_stack thread_signals";
    for case in cases.split(' ') {
        let finished = sampled(sandbox, &[OFTEN, &program, case]).succeeds();
        assert_eq!(finished.messages().len(), 1, "{case}: {}", finished.stderr);
        let computing = seconds_of_process(&sandbox.measured(), "[SAMPLE] compute ");
        assert!(computing > 0.05, "{case}: {computing}");
        std::fs::remove_file(sandbox.path(names::MERGED_FILE)).unwrap();
    }
}

fn what_cannot_be_sampled_is_named(sandbox: &Sandbox) {
    let program = serial(sandbox, "hazards", &[]);
    let said = sampled(sandbox, &[OFTEN, &program, "tiny_signal_stack"])
        .succeeds()
        .stderr;
    assert!(said.contains("signal stack was too small"), "{said}");
    assert!(!said.contains("statically"), "{said}");
    let computing = seconds_of_process(&sandbox.measured(), "[SAMPLE] compute ");
    assert!((0.02..0.25).contains(&computing), "{computing}");

    let program = serial(sandbox, "shares", &["-static"]);
    let said = sampled(sandbox, &[&program, "0.01"]).succeeds().stderr;
    assert!(said.contains("is linked statically"), "{said}");
}

fn gprof_still_works(sandbox: &Sandbox) {
    if !has("gprof") {
        return;
    }
    let program = serial(sandbox, "shares", &["-pg"]);
    sampled(sandbox, &[OFTEN, &program, "1"]).succeeds();
    let measured = sandbox.measured();
    assert!(seconds_of_process(&measured, "[SAMPLE] half ") > 0.3);
    let report = sandbox
        .command("gprof")
        .args(&["-bp", &program])
        .succeeds()
        .stdout;
    let half = report.lines().find(|line| line.ends_with(" half")).unwrap();
    let own_seconds: f64 = half.split_whitespace().nth(2).unwrap().parse().unwrap();
    // On a busy machine gprof misses many ticks.
    assert!(own_seconds > 0.1, "{report}");
}

fn paraprof_reads_samples(sandbox: &Sandbox) {
    if !has("paraprof") {
        return;
    }
    sampled(sandbox, &[&serial(sandbox, "shares", &[]), "0.3"]).succeeds();
    let arguments = ["--text", "rows.tsv", names::MERGED_FILE];
    sandbox.command("paraprof").args(&arguments).succeeds();
    let theirs = std::fs::read_to_string(sandbox.path("rows.tsv")).unwrap();
    let measured = sandbox.measured();
    let ours = measured.rows(&measured.0.threads[0]);
    assert!(ours.len() > 3);
    for (name, row) in ours {
        assert!(
            theirs.contains(&format!("\t{name}\t{}.0\t", row.calls)),
            "{name}:\n{theirs}"
        );
    }
}

fn tau_s_flags_set_period_and_resolution(sandbox: &Sandbox) {
    let program = serial(sandbox, "shares", &[]);
    let source = repository("tests/programs/sampling/shares.c");
    std::os::unix::fs::symlink(built("instrument"), sandbox.path("../bin/tau_exec")).unwrap();
    for (resolution, function) in [("function", "half "), ("file", "")] {
        let mut run = sandbox.command("../bin/tau_exec");
        run.args(&[
            "-ebs",
            "-ebs_period=50000",
            &format!("-ebs_resolution={resolution}"),
        ]);
        run.args(&[&program, "1"]).succeeds();
        let name = format!("[SAMPLE] {function}[{{{}}} {{0}}]", source.display());
        let row = sandbox.measured().row(0, &name);
        assert!((1..=25).contains(&row.calls), "{row:?}");
    }
    sandbox.command("strip").arg(&program).succeeds();
    sampled(sandbox, &[OFTEN, &program, "0.3"]).succeeds();
    let path = sandbox.path(&program).canonicalize().unwrap();
    let name = format!("[SAMPLE] UNRESOLVED {}", path.display());
    assert!(sandbox.measured().row(0, &name).calls > 0);
}

fn lammps_spends_its_time_on_pair_forces(sandbox: &Sandbox) {
    if !has("lmp") {
        return;
    }
    let input = "/usr/share/lammps/examples/melt/in.melt";
    let arguments = ["--sample", "lmp", "-in", input, "-log", "none"];
    sandbox.profile(1, &arguments).succeeds();
    let hottest = view(sandbox, &["--show=hotspots", "--top=1", "--format=csv"]);
    assert!(
        hottest.contains("LAMMPS_NS::PairLJCut::compute"),
        "{hottest}"
    );
}
