//! Jobs that are killed at random moments. `RANKPROF_TEST_SOAK` sets the runs under each MPI, and
//! `RANKPROF_TEST_SEED` the seed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rankprof_profile::input::Input;
use rankprof_profile::names::{INCOMPLETE, JOB};
use rankprof_tests::{Background, Family, Measured, Sandbox, signal, test_with, wait_for};

use crate::survival::{await_no_watcher, build, launch};

test_with!(both: killed_at_random);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Victim {
    OneRank,
    Ranks,
    Launcher,
    Watcher,
    Everything,
}
use Victim::*;

const SIGNALS: [&str; 7] = ["KILL", "KILL", "TERM", "INT", "HUP", "SEGV", "ABRT"];

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// Open MPI 4's launcher can deadlock when a rank dies as it connects. That is none of our doing
/// if it stays long after the last process with our code in it has gone.
fn is_stuck_alone(sandbox: &Sandbox, job: &mut Background) -> bool {
    let mut last_seen = Instant::now();
    wait_for("the job to end", || {
        if ["fates", "rankprof"]
            .iter()
            .any(|name| !sandbox.processes(name).is_empty())
        {
            last_seen = Instant::now();
        }
        job.has_ended() || last_seen.elapsed().as_secs() >= 10
    });
    !job.has_ended()
}

fn killed_at_random(sandbox: &Sandbox) {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(number("RANKPROF_TEST_SEED", 9));
    let program = build(sandbox);
    let job = |directory: &str| {
        let mut run = launch(sandbox, 3, &[&program, "work"]);
        run.env("PROFILEDIR", directory)
            .env("RANKPROF_CHECKPOINT", "0.1");
        run
    };
    let since = Instant::now();
    job("healthy").succeeds();
    let (healthy, mut outcomes) = (since.elapsed(), BTreeMap::new());

    for run in 0..number("RANKPROF_TEST_SOAK", 10) {
        let victim = [OneRank, Ranks, Launcher, Watcher, Everything][run as usize % 5];
        let (name, moment, pick) = (
            random.choice(SIGNALS).unwrap(),
            random.f64(),
            random.usize(..6),
        );
        let case = format!("run {run}: SIG{name} to {victim:?} at {moment:.2} of the run");
        println!("{case}");
        let directory = format!("run-{run}");
        let mut running = sandbox.start(&mut job(&directory));
        std::thread::sleep(healthy.mul_f64(moment));
        let ranks = sandbox.processes("fates");
        let victims = match victim {
            OneRank => Vec::from_iter(ranks.get(pick % ranks.len().max(1)).copied()),
            Ranks => ranks,
            Launcher => sandbox.processes("mpiexec"),
            Watcher => sandbox.processes("rankprof"),
            Everything => [
                sandbox.processes("rankprof"),
                ranks,
                sandbox.processes("mpiexec"),
                sandbox.processes("hydra"),
            ]
            .concat(),
        };
        let was_measuring = sandbox.path(&directory).exists();
        signal(name, &victims);
        let has_stuck =
            sandbox.mpi.family == Family::OpenMpi && is_stuck_alone(sandbox, &mut running);
        if has_stuck {
            signal("KILL", &sandbox.processes("mpiexec"));
            *outcomes
                .entry((victim, "launcher stuck alone"))
                .or_insert(0) += 1;
        }
        let status = running.wait();
        wait_for("the ranks to end", || sandbox.processes("fates").is_empty());
        await_no_watcher(sandbox);

        let directory = sandbox.path(&directory);
        let (profiles, others): (Vec<_>, Vec<_>) = (files_under(&directory).into_iter())
            .partition(|file| file.extension().is_some_and(|it| it == "xml"));
        for file in &profiles {
            Input::of_files(std::slice::from_ref(file))
                .read_whole()
                .unwrap();
        }
        let measured = (!profiles.is_empty()).then(|| Measured::read(&directory));
        let key = measured
            .as_ref()
            .map(|it| it.metadata(it.ranks()[0], JOB).unwrap());
        let shared = fs::read_dir("/dev/shm").unwrap().flatten();
        let mut rolls: Vec<PathBuf> = shared.map(|entry| entry.path()).collect();
        rolls.retain(|path| key.is_some_and(|key| path.to_string_lossy().ends_with(key)));
        // Then nobody is left who could clear up.
        let is_total = victim == Everything && name == "KILL";
        if is_total {
            rolls
                .iter()
                .for_each(|roll| fs::remove_dir_all(roll).unwrap());
        } else {
            assert_eq!([others, rolls].concat(), [] as [PathBuf; 0], "{case}");
            assert!(
                profiles
                    .iter()
                    .all(|file| file.parent() == Some(&directory)),
                "{case}: {profiles:?}"
            );
            assert!(measured.is_some() || !was_measuring, "{case}");
        }
        let is_whole = |it: &Measured| {
            (0..3).all(|rank| it.ranks().contains(&rank) && it.metadata(rank, INCOMPLETE).is_none())
        };
        let outcome = measured.as_ref().map(|it| {
            if is_whole(it) {
                "complete"
            } else {
                "incomplete"
            }
        });
        if victim == Watcher {
            assert_eq!(
                (status, outcome),
                (Some(0), Some("complete")),
                "{case}: {}",
                running.output()
            );
        }
        *outcomes
            .entry((victim, outcome.unwrap_or("nothing measured")))
            .or_insert(0) += 1;
    }
    println!("{outcomes:?}");
}
