//! Jobs that die, are killed or hang still leave their profile.

use std::fs;

use rankprof_profile::names::{INCOMPLETE, JOB, NOTE, PLACE, WORK_TIME};
use rankprof_tests::{
    Background, Family, Measured, Run, Sandbox, repository, signal, skip, test_with, wait_for,
};

use crate::hosts::launcher_for_two_hosts;

test_with!(both:
    one_rank_s_end_costs_no_rank_its_profile,
    all_ranks_exit_without_finalize,
    signals_to_ranks_and_launcher,
    after_a_kill_of_everything_the_checkpoint_stands,
    a_healthy_job_leaves_only_its_profile,
    the_job_goes_on_without_its_watcher,
    the_watcher_holds_nothing_of_the_job_s,
    the_program_notices_nothing,
    hosts_report_where_their_ranks_are,
    a_host_is_lost,
    the_lack_of_a_watcher_is_told_once,
    a_crash_on_a_full_disk,
);
test_with!([openmpi5, mpich5]: a_hung_job_reports);
test_with!([openmpi]: open_timers_end_with_their_rank);
test_with!([mpich]: a_program_that_drops_its_socket, another_user_is_turned_away, text_profiles_survive);
test_with!([mpich]: two_clusters_may_use_one_job_number);

const PLACES: &str = "ranks 1-2 in MPI_Barrier under solve; rank 0 in MPI_Recv under solve; \
                      rank 3 in await_word under solve";
const STILL_RUNNING: &str = "it was still running when this was written";

/// Builds `fates.c` with its functions measured.
pub fn build(sandbox: &Sandbox) -> String {
    let program = sandbox.path("../bin/fates").display().to_string();
    let mut compiler = sandbox.command("instrument");
    compiler
        .args(&["cc", "-O2", "-g", "-o", &program])
        .arg(repository("tests/programs/fates.c"));
    if let Some(prefix) = &sandbox.mpi.prefix {
        compiler.arg(format!("-Wl,-rpath,{}/lib", prefix.display()));
    }
    compiler
        .env("RANKPROF_CC", sandbox.mpi.compiler("mpicc"))
        .succeeds();
    program
}

/// With no time of grace between Open MPI's signals.
pub fn launch(sandbox: &Sandbox, ranks: u32, arguments: &[&str]) -> Run {
    let mut run = sandbox.launch(ranks, arguments);
    run.env("OMPI_MCA_odls_base_sigkill_timeout", "0");
    run
}

fn on_two_hosts(sandbox: &Sandbox) -> Option<Run> {
    let launcher = launcher_for_two_hosts(sandbox)?;
    let mut run = sandbox.command("env");
    run.0
        .args(launcher)
        .args(["-n", "4", &build(sandbox), "hang"]);
    Some(run)
}

/// Starts a job of `fates hang`, and waits until it does.
fn hung<'a>(sandbox: &'a Sandbox, run: &mut Run) -> Background<'a> {
    for name in ["../ready", "../go"] {
        let _ = fs::remove_file(sandbox.path(name));
    }
    let job = sandbox.start(run);
    wait_for("the job to hang", || sandbox.path("../ready").exists());
    job
}

fn let_finish(sandbox: &Sandbox, mut job: Background) {
    sandbox.write("../go", "");
    assert_eq!(job.wait(), Some(0), "{}", job.output());
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);
    let measured = sandbox.measured();
    assert!(
        measured
            .ranks()
            .iter()
            .all(|&rank| measured.metadata(rank, INCOMPLETE).is_none())
    );
    await_no_watcher(sandbox);
}

fn view(sandbox: &Sandbox) -> String {
    let mut analyze = sandbox.command("analyze");
    analyze.args(&["view", "."]).succeeds().stdout
}

pub fn await_no_watcher(sandbox: &Sandbox) {
    wait_for("the watcher to end", || {
        sandbox.processes("rankprof").is_empty()
    });
}

/// The names of the nodes' files that have at least so many ranks under `solve`.
fn checkpoints(sandbox: &Sandbox, ranks: usize) -> Vec<String> {
    let directories = sandbox
        .list("")
        .into_iter()
        .filter(|name| name.contains("-parts-"));
    let files = directories.flat_map(|it| {
        sandbox
            .list(&it)
            .into_iter()
            .map(move |name| format!("{it}/{name}"))
    });
    let is_late = |file: &String| {
        let text = fs::read_to_string(sandbox.path(file)).unwrap_or_default();
        file.ends_with(".xml") && text.matches(" under solve<").count() >= ranks
    };
    files.filter(is_late).collect()
}

/// Checks that these ranks have all that they did before `solve`, and gives why each is incomplete.
#[track_caller]
fn reasons(measured: &Measured, ranks: u32) -> Vec<String> {
    assert_eq!(measured.ranks(), Vec::from_iter(0..ranks));
    let reason = |rank| {
        assert_eq!(measured.row(rank, "MPI_Allreduce()").calls, 10);
        measured.metadata(rank, INCOMPLETE).unwrap().to_owned()
    };
    (0..ranks).map(reason).collect()
}

/// The inclusive time of a function, which must have its file and line.
#[track_caller]
fn microseconds_in(measured: &Measured, rank: u32, function: &str) -> f64 {
    let rows = measured.rows(measured.threads(rank).next().unwrap());
    let is_wanted = |name: &str| {
        name.starts_with(&format!("{function} [{{"))
            && name.contains("fates.c} {")
            && !name.contains("=>")
    };
    let row = rows.iter().find(|(name, _)| is_wanted(name));
    row.unwrap_or_else(|| panic!("no {function} in {:?}", rows.keys()))
        .1
        .inclusive
}

fn one_rank_s_end_costs_no_rank_its_profile(sandbox: &Sandbox) {
    let program = build(sandbox);
    for (fate, reason) in [
        ("abort", "it called MPI_Abort"),
        ("exit", "it exited without calling MPI_Finalize"),
        (
            "_exit",
            "it ended with status 4 before MPI_Finalize was over",
        ),
        ("crash", "it was killed by SIGSEGV"),
    ] {
        let finished = launch(sandbox, 3, &[&program, fate])
            .env("PROFILEDIR", fate)
            .finishes();
        assert_ne!(finished.status, Some(0));
        let measured = Measured::read(&sandbox.path(fate));
        let reasons = reasons(&measured, 3);
        assert_eq!(reasons[0], reason);
        assert!(
            reasons[1].starts_with("it was killed by SIG"),
            "{reasons:?}"
        );
        assert!(microseconds_in(&measured, 0, "stumble") >= 3e5);
        assert!(microseconds_in(&measured, 2, "solve") > 0.0);
        assert!(
            measured
                .metadata(0, WORK_TIME)
                .unwrap()
                .parse::<f64>()
                .unwrap()
                >= 3e5
        );
        assert_eq!(sandbox.list(fate), ["tauprofile.xml"]);
        await_no_watcher(sandbox);
    }
}

fn all_ranks_exit_without_finalize(sandbox: &Sandbox) {
    let finished = launch(sandbox, 3, &[&build(sandbox), "all-exit"]).finishes();
    let reasons = reasons(&Measured::read(&sandbox.path("")), 3);
    assert!(
        reasons
            .iter()
            .any(|reason| reason.contains("without calling MPI_Finalize"))
    );
    assert!(finished.messages().len() <= 1, "{}", finished.stderr);
    assert_eq!(sandbox.list(""), ["tauprofile.xml"]);
}

/// The shell keeps the launcher from noticing the death for a while.
fn open_timers_end_with_their_rank(sandbox: &Sandbox) {
    let script = format!("{} assert || (sleep 2; exit 1)", build(sandbox));
    launch(sandbox, 2, &["sh", "-c", &script]).finishes();
    let measured = Measured::read(&sandbox.path(""));
    assert_eq!(reasons(&measured, 2)[0], "it was killed by SIGABRT");
    assert_eq!(measured.metadata(0, PLACE), Some("in stumble under solve"));
    assert!(microseconds_in(&measured, 0, "solve") + 1e6 < microseconds_in(&measured, 1, "solve"));
}

fn a_program_that_drops_its_socket(sandbox: &Sandbox) {
    let program = build(sandbox);
    for (fate, reason) in [
        ("closed", "it was killed by SIGKILL"),
        ("exec", "it ran another program with exec"),
    ] {
        launch(sandbox, 1, &[&program, fate])
            .env("PROFILEDIR", fate)
            .finishes();
        assert_eq!(reasons(&Measured::read(&sandbox.path(fate)), 1), [reason]);
    }
}

fn text_profiles_survive(sandbox: &Sandbox) {
    let mut run = launch(sandbox, 2, &[&build(sandbox), "crash"]);
    run.env("TAU_PROFILE_FORMAT", "profile").finishes();
    reasons(&Measured::read(&sandbox.path("")), 2);
    assert_eq!(sandbox.list(""), ["profile.0.0.0", "profile.1.0.0"]);
}

/// Each job finds the one before in its directory.
fn signals_to_ranks_and_launcher(sandbox: &Sandbox) {
    let program = build(sandbox);
    for (ranks, victims, name) in [
        (2, "fates", "TERM"),
        (3, "fates", "KILL"),
        (2, "mpiexec", "INT"),
        (3, "mpiexec", "TERM"),
    ] {
        let mut job = hung(sandbox, &mut launch(sandbox, ranks, &[&program, "hang"]));
        signal(name, &sandbox.processes(victims));
        job.wait();
        let view = view(sandbox);
        assert!(
            view.contains(&format!("{ranks} ranks")) && view.contains("it was killed by SIG"),
            "{view}"
        );
        assert!(view.contains("in await_word under solve"), "{view}");
        let reasons = reasons(&sandbox.measured(), ranks);
        assert!(
            victims != "fates" || reasons.contains(&format!("it was killed by SIG{name}")),
            "{reasons:?}"
        );
        await_no_watcher(sandbox);
    }
}

fn after_a_kill_of_everything_the_checkpoint_stands(sandbox: &Sandbox) {
    let program = build(sandbox);
    launch(sandbox, 3, &[&program, "work"]).succeeds();
    let job = hung(
        sandbox,
        launch(sandbox, 2, &[&program, "hang"]).env("RANKPROF_CHECKPOINT", "0.3"),
    );
    wait_for("a checkpoint", || checkpoints(sandbox, 2).len() == 1);
    signal("KILL", &sandbox.processes("rankprof"));
    drop(job);
    let measured = Measured::read(&sandbox.path(""));
    assert_eq!(reasons(&measured, 2), [STILL_RUNNING; 2]);
    assert!(microseconds_in(&measured, 1, "solve") > 0.0);
    assert_eq!(
        sandbox.measured().ranks(),
        [0, 1, 2],
        "the earlier job's profile"
    );
}

fn a_healthy_job_leaves_only_its_profile(sandbox: &Sandbox) {
    let mut run = launch(sandbox, 2, &[&build(sandbox), "hang"]);
    let job = hung(sandbox, run.env("RANKPROF_CHECKPOINT", "0.1"));
    let mut versions = std::collections::BTreeSet::new();
    wait_for("three checkpoints", || {
        let files = checkpoints(sandbox, 2);
        assert!(files.len() <= 1);
        versions.extend(
            files
                .iter()
                .map(|file| fs::read(sandbox.path(file)).unwrap()),
        );
        versions.len() >= 3
    });
    assert!(
        versions
            .iter()
            .all(|text| text.ends_with(b"</profile_xml>\n"))
    );
    let_finish(sandbox, job);
}

fn the_job_goes_on_without_its_watcher(sandbox: &Sandbox) {
    let program = build(sandbox);
    let job = hung(
        sandbox,
        launch(sandbox, 2, &[&program, "hang"]).env("RANKPROF_CHECKPOINT", "0.3"),
    );
    wait_for("a checkpoint", || checkpoints(sandbox, 2).len() == 1);
    signal("KILL", &sandbox.processes("rankprof"));
    let_finish(sandbox, job);

    fs::remove_file(sandbox.path("tauprofile.xml")).unwrap();
    let mut job = hung(sandbox, &mut launch(sandbox, 2, &[&program, "hang"]));
    signal("STOP", &sandbox.processes("rankprof"));
    sandbox.write("../go", "");
    assert_eq!(job.wait(), Some(0));
    signal("CONT", &sandbox.processes("rankprof"));
    let_finish(sandbox, job);

    fs::remove_file(sandbox.path("tauprofile.xml")).unwrap();
    let job = hung(
        sandbox,
        launch(sandbox, 2, &[&program, "hang"]).env("RANKPROF_WATCHER", "off"),
    );
    assert!(sandbox.processes("rankprof").is_empty());
    let_finish(sandbox, job);
}

fn the_watcher_holds_nothing_of_the_job_s(sandbox: &Sandbox) {
    let program = sandbox.compile("fates.c", &[]);
    let job = hung(
        sandbox,
        &mut sandbox.profile(2, &[&program, "hang", "large"]),
    );
    assert_eq!(sandbox.processes("rankprof-watch").len(), 1);
    let job_s = ["fates", "mpiexec", "hydra"]
        .map(|name| sandbox.processes(name))
        .concat();
    let open_files = |process: &u32| {
        let entries = fs::read_dir(format!("/proc/{process}/fd")).unwrap();
        entries.filter_map(|entry| {
            Some(
                fs::read_link(entry.ok()?.path())
                    .ok()?
                    .display()
                    .to_string(),
            )
        })
    };
    let of_job: Vec<String> = job_s.iter().flat_map(open_files).collect();
    for process in sandbox.processes("rankprof") {
        let is_own =
            |file: &String| file.contains("rankprof-arena") || file.starts_with("anon_inode");
        assert_eq!(
            open_files(&process).find(|file| !is_own(file) && of_job.contains(file)),
            None
        );
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let number = |name: &str| {
            status
                .split(name)
                .nth(1)
                .unwrap()
                .split_whitespace()
                .next()
                .unwrap()
                .parse::<u32>()
                .unwrap()
        };
        assert!(
            number("RssAnon:") < 20_000 && !job_s.contains(&number("PPid:")),
            "{status}"
        );
        assert!(
            !fs::read_to_string(format!("/proc/{process}/cmdline"))
                .unwrap()
                .contains("fates")
        );
    }
    let_finish(sandbox, job);
}

fn the_program_notices_nothing(sandbox: &Sandbox) {
    let program = sandbox.compile("fates.c", &[]);
    for fate in ["look", "handler", "crash"] {
        let [plain, profiled] = ["", "instrument run"].map(|before| {
            let script = format!("ulimit -c 64; exec {before} {program} {fate}");
            let finished = launch(sandbox, 1, &["sh", "-c", &script]).finishes();
            let mut cores = sandbox.list("");
            cores.retain(|name| {
                name.starts_with("core") && fs::remove_file(sandbox.path(name)).is_ok()
            });
            (
                finished.status,
                cores.len(),
                (fate == "look").then_some(finished.stdout),
            )
        });
        assert_eq!(plain, profiled);
        assert!(
            plain
                .2
                .is_none_or(|text| text.contains("none 1, signals 0, forks 0"))
        );
    }
}

/// Stands in for a rank: prints whether the watcher keeps the line open.
const CALLER: &str = r#"
import socket, sys
line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
line.connect("\0" + sys.argv[1])
line.settimeout(float(sys.argv[2]))
try: print("kept" if line.recv(1) else "dropped")
except TimeoutError: print("kept")
"#;

fn another_user_is_turned_away(sandbox: &Sandbox) {
    let nobody = ["--reuid=65534", "--regid=65534", "--clear-groups"];
    if sandbox
        .command("setpriv")
        .args(&nobody)
        .arg("true")
        .finishes()
        .status
        != Some(0)
    {
        return skip("only root can act as another user");
    }
    let mut run = launch(sandbox, 2, &[&build(sandbox), "hang"]);
    let job = hung(sandbox, run.env("RANKPROF_CHECKPOINT", "0.5"));
    wait_for("a checkpoint", || checkpoints(sandbox, 2).len() == 1);
    let key = sandbox.list("")[0].replace("tauprofile-parts-", "");
    let sockets = fs::read_to_string("/proc/net/unix").unwrap();
    let name = sockets
        .lines()
        .find(|line| line.ends_with(&key))
        .unwrap()
        .rsplit('@')
        .next()
        .unwrap();
    for (user, seconds, answer) in [(&nobody[..], "30", "dropped\n"), (&[], "0.5", "kept\n")] {
        let mut caller = sandbox.command("setpriv");
        caller
            .args(user)
            .args(&["/usr/bin/python3", "-c", CALLER, name, seconds]);
        assert_eq!(caller.succeeds().stdout, answer);
    }
    let_finish(sandbox, job);
}

/// Asks again if some rank had yet to get there.
fn ask_where(sandbox: &Sandbox, job: &Background) {
    let name = if sandbox.mpi.family == Family::Mpich {
        "USR1"
    } else {
        "URG"
    };
    let launcher = ["mpiexec", "prterun"]
        .map(|name| sandbox.processes(name))
        .concat();
    let reports = || job.output().matches("the job goes on").count();
    wait_for("the right report", || {
        let before = reports();
        signal(name, &launcher);
        wait_for("a report", || reports() > before);
        job.output().contains(&format!("rankprof: {PLACES}\n"))
    });
}

fn a_hung_job_reports(sandbox: &Sandbox) {
    let job = hung(sandbox, &mut launch(sandbox, 4, &[&build(sandbox), "hang"]));
    ask_where(sandbox, &job);
    let_finish(sandbox, job);
}

fn hosts_report_where_their_ranks_are(sandbox: &Sandbox) {
    let Some(mut run) = on_two_hosts(sandbox) else {
        return;
    };
    let job = hung(sandbox, &mut run);
    ask_where(sandbox, &job);
    assert_eq!(checkpoints(sandbox, 2).len(), 2);
    let view = view(sandbox);
    assert!(
        view.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .contains(PLACES),
        "{view}"
    );
    let_finish(sandbox, job);
}

/// One host's watcher is gone before its first checkpoint, and then its ranks.
fn a_host_is_lost(sandbox: &Sandbox) {
    let Some(mut run) = on_two_hosts(sandbox) else {
        return;
    };
    let mut job = hung(sandbox, &mut run);
    let host_of = |process: &u32| fs::read_link(format!("/proc/{process}/ns/uts")).ok();
    let is_rank_3 = |process: &u32| {
        String::from_utf8_lossy(&fs::read(format!("/proc/{process}/environ")).unwrap())
            .contains("_RANK=3\0")
    };
    let lost = host_of(
        &sandbox
            .processes("fates")
            .into_iter()
            .find(is_rank_3)
            .unwrap(),
    );
    for name in ["rankprof", "fates"] {
        let mut victims = sandbox.processes(name);
        victims.retain(|process| host_of(process) == lost);
        signal("KILL", &victims);
    }
    job.wait();
    let view = view(sandbox);
    assert!(
        view.contains("Missing") && view.contains("ranks 2-3"),
        "{view}"
    );
    await_no_watcher(sandbox);
    assert_eq!(Measured::read(&sandbox.path("")).ranks(), [0, 1]);
    assert!(matches!(&sandbox.list("")[..], [parts] if sandbox.list(parts).len() == 1));
}

/// Becomes its arguments, as a process that adopts orphans.
const SUBREAPER: &str = "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0); os.execv(sys.argv[1], sys.argv[1:])";

fn the_lack_of_a_watcher_is_told_once(sandbox: &Sandbox) {
    let program = build(sandbox);
    let job = |fate| {
        launch(
            sandbox,
            2,
            &["/usr/bin/python3", "-c", SUBREAPER, &program, fate],
        )
    };
    let warnings = |run: &mut Run| run.finishes().stderr.matches("has no watcher").count();
    let note = |rank| {
        Some(
            sandbox
                .measured()
                .metadata(rank, &format!("{NOTE}1"))?
                .to_owned(),
        )
    };
    assert_eq!(warnings(&mut job("crash")), 1);
    assert_eq!(warnings(&mut job("work")), 1);
    assert!(note(0).unwrap().contains("subreaper") && note(1) == note(0));
    assert_eq!(warnings(job("work").env("RANKPROF_WATCHER", "off")), 0);
    assert_eq!(note(0), None);
}

fn a_crash_on_a_full_disk(sandbox: &Sandbox) {
    fs::create_dir(sandbox.path("disk")).unwrap();
    let script = r#"mount -t tmpfs -o size=4k tmpfs disk && echo >disk/full || exit 77
        "$@" >&2
        analyze view disk >&2
        ls -A disk"#;
    let mut run = sandbox.command("unshare");
    run.args(&["--mount", "sh", "-c", script, "sh", &sandbox.mpi.launcher()]);
    run.args(&["-n", "2", &build(sandbox), "crash"]);
    let finished = run.env("PROFILEDIR", "disk").finishes();
    if finished.status != Some(0) {
        return skip("mounting a small disk needs root");
    }
    assert_eq!(finished.stdout, "full\n");
    await_no_watcher(sandbox);
    assert_eq!(
        reasons(&sandbox.measured(), 2)[0],
        "it was killed by SIGSEGV"
    );
}

fn two_clusters_may_use_one_job_number(sandbox: &Sandbox) {
    let program = build(sandbox);
    let [first, second, again] = ["east", "west", "east"].map(|cluster| {
        let step = ["SLURM_PROCID=0", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0"];
        let mut run = sandbox.command("env");
        run.args(&step).args(&[&program, "work"]);
        run.env("SLURM_CLUSTER_NAME", cluster).succeeds();
        sandbox.measured().metadata(0, JOB).unwrap().to_owned()
    });
    assert!(first != second && first == again);
}
