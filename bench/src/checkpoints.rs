//! What checkpoints cost, as the processor time of the watcher and its writers.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::profiler::Profiler;
use crate::report;
use crate::workshop::{Workshop, words};

const RANKS: u32 = 2;
const COUNTED: u32 = 10;
const USUAL_INTERVAL_SECONDS: f64 = 300.0;

pub fn run(workshop: &Workshop) -> Result<()> {
    report::heading(
        "One checkpoint of a node with 2 ranks. The last columns are for the usual interval",
        &[
            "",
            "CPU, ms",
            "file, kB",
            "% of the ranks' CPU time",
            "% of the run, if all ranks wait for it",
        ],
    );
    let mpicc = workshop.mpi("mpicc");
    let measuring = [
        &format!("RANKPROF_CC={mpicc}"),
        &Workshop::ours("instrument")?,
        "cc",
    ]
    .map(String::from);
    for (name, compiler) in [
        ("MPI calls only", words(&[&mpicc])),
        ("10,000 call paths", measuring.to_vec()),
    ] {
        let program = workshop.compile(&compiler, &["call_paths.c"], &[])?;
        let mut profiler = Profiler::rankprof()?;
        profiler
            .run_with
            .extend(words(&["--throttle=off", "--checkpoint=1"]));
        let (seconds, bytes) = std::thread::scope(|scope| {
            let job = scope.spawn(|| workshop.launch(&profiler, RANKS, &program, &["done"]));
            let cost = observe(&workshop.job_directory(), || job.is_finished());
            fs::write(workshop.job_directory().join("done"), "")?;
            job.join().ok().context("the job's thread failed")??;
            cost.context("the job ended before enough checkpoints were seen")
        })?;
        let percent = seconds / USUAL_INTERVAL_SECONDS * 100.0;
        let cells = [
            format!("{:.1}", seconds * 1e3),
            (bytes / 1000).to_string(),
            format!("{:.4}", percent / f64::from(RANKS)),
            format!("{percent:.4}"),
        ];
        report::row(name, cells);
    }
    Ok(())
}

/// The seconds and bytes of one checkpoint, once the program has made all of its call paths.
fn observe(directory: &Path, is_over: impl Fn() -> bool) -> Option<(f64, u64)> {
    let mut written = None;
    let mut await_next = || loop {
        (!is_over()).then_some(())?;
        std::thread::sleep(Duration::from_millis(20));
        if let Some(file) = node_file(directory)
            && let Ok(status) = file.metadata()
            && written.replace(status.modified().ok()) != Some(status.modified().ok())
        {
            return Some((processor_seconds(&file)?, status.len()));
        }
    };
    (0..3).try_for_each(|_| await_next().map(drop))?;
    let (before, _) = await_next()?;
    let (after, bytes) = (0..COUNTED).try_fold((0.0, 0), |_, _| await_next())?;
    Some(((after - before) / f64::from(COUNTED), bytes))
}

fn node_file(directory: &Path) -> Option<PathBuf> {
    let paths = |directory: &Path| {
        fs::read_dir(directory)
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
    };
    let mut files = paths(directory).flat_map(|parts| paths(&parts));
    files.find(|file| file.extension().is_some_and(|it| it == "xml"))
}

/// Of the watcher whose id ends the file's name, with its children, once it has reaped the writer.
fn processor_seconds(file: &Path) -> Option<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    std::thread::sleep(Duration::from_millis(50));
    let watcher = file.file_stem()?.to_str()?.rsplit('-').next()?;
    let statistics = fs::read_to_string(format!("/proc/{watcher}/stat")).ok()?;
    let times = statistics.split(' ').skip(13).take(4);
    Some(
        times
            .map(|ticks| ticks.parse::<f64>().ok())
            .sum::<Option<f64>>()?
            / TICKS_PER_SECOND,
    )
}
