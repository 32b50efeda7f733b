//! Time to write the merged profile of many real ranks.

use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use rankprof_profile::input::Input;
use rankprof_profile::names::{MERGED_FILE, SENT_TO_NODE};

use crate::profiler::Profiler;
use crate::report::{self, Median};
use crate::workshop::{Timed, Workshop};

/// As in `write_out.c`.
const KERNELS: usize = 200;
const CALLS: f64 = 10.0;

pub fn run(workshop: &Workshop, ranks: u32) -> Result<()> {
    // On a few cores, a larger job takes minutes to start.
    let runs = if ranks <= 128 { 5 } else { 1 };
    report::heading(
        &format!("The end of {ranks} ranks with {KERNELS} timers: median of {runs}"),
        &[
            "",
            "to the file's last write, ms",
            "to the end of MPI_Finalize, ms",
            "whole job, ms",
        ],
    );
    let none = Profiler::new("no profiler", &[], &[]);
    let program = workshop.build("write_out.c", &none)?;
    // With whether each has the matrix.
    let mut profilers = vec![(Profiler::rankprof()?, Some(true)), (none, None)];
    if workshop.has_peer("tau_exec") {
        let tau = |name, settings: &[&str]| {
            let command = ["TAU_PROFILE_FORMAT=merged", "tau_exec", "-T", "mpi"];
            Profiler::new(name, &[], &[&["env"], settings, &command].concat())
        };
        let alike = ["TAU_CALLPATH=1", "TAU_COMM_MATRIX=1"];
        profilers.extend([
            (tau("TAU", &[]), Some(false)),
            (tau("TAU with call paths and matrix", &alike), Some(true)),
        ]);
    }
    let file = workshop.job_directory().join(MERGED_FILE);
    for (profiler, has_matrix) in profilers {
        let mut samples = [const { Vec::new() }; 3];
        for _ in 0..runs {
            let job = workshop.launch(&profiler, ranks, &program, &[])?;
            let [entered, left] = finalize_span(&job)?;
            if let Some(has_matrix) = has_matrix {
                check(&file, ranks, has_matrix).context(profiler.name)?;
                let written = file.metadata()?.modified()?.duration_since(UNIX_EPOCH)?;
                samples[0].push((written.as_secs_f64() - entered) * 1e3);
            }
            samples[1].push((left - entered) * 1e3);
            samples[2].push(job.milliseconds);
        }
        let cell = |values: Vec<f64>| match values.is_empty() {
            true => String::new(),
            false => format!("{:.0}", Median::of(values).value),
        };
        report::row(profiler.name, samples.map(cell));
    }
    Ok(())
}

/// When the first rank entered `MPI_Finalize`, and when the last left it.
fn finalize_span(job: &Timed) -> Result<[f64; 2]> {
    let lines = job.output.lines();
    let times = lines.filter_map(|line| line.strip_prefix("finalize "));
    let times = times.flat_map(str::split_whitespace).map(str::parse);
    let times: Vec<f64> = times.collect::<Result<_, _>>()?;
    let extreme = |pick: fn(f64, f64) -> f64| {
        let found = times.iter().copied().reduce(pick);
        found.context("the program printed no times")
    };
    Ok([extreme(f64::min)?, extreme(f64::max)?])
}

fn check(file: &Path, ranks: u32, has_matrix: bool) -> Result<()> {
    let profile = Input::open(file).and_then(Input::read_whole)?;
    let names = &profile.definitions;
    let main_threads = Vec::from_iter(profile.threads.iter().filter(|it| it.id.thread == 0));
    let found = main_threads.iter().map(|thread| thread.id.node);
    ensure!(found.eq(0..ranks), "ranks are missing");
    for (thread, rank) in main_threads.into_iter().zip(0..) {
        let kernels = thread.timers.iter().filter(|row| {
            names.timers[row.timer as usize].name.starts_with("kernel_") && row.calls == CALLS
        });
        ensure!(kernels.count() == KERNELS, "rank {rank} lacks calls");
        let has_sent_to = |step| {
            let name = format!("{SENT_TO_NODE}{}", (rank + step) % ranks);
            let mut rows = thread.events.iter();
            rows.any(|row| names.events[row.event as usize] == name && row.mean == 4.0)
        };
        ensure!(
            !has_matrix || has_sent_to(1) && has_sent_to(ranks - 1),
            "rank {rank} lacks messages"
        );
    }
    Ok(())
}
