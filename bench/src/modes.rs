//! The cost of each optional measurement, and how well a profile knows its own overhead.

use std::fs;

use anyhow::{Context, Result};

use crate::profiler::Profiler;
use crate::report;
use crate::workshop::Workshop;

/// How many calls of `mpi_calls.c` are measured.
const MPI_CALLS: f64 = 101.0 * 2000.0 * 4.0;

/// Each mode's setting, and whether a TAU that was built without PAPI has it too.
const MODES: [(&str, &str, bool); 7] = [
    ("default", "TAU_PROFILE=1", true),
    ("sampling", "TAU_SAMPLING=1", true),
    ("callers of MPI calls", "TAU_CALLSITE=1", true),
    (
        "received bytes, sizes and collectives",
        "RANKPROF_MPI_DETAIL=1",
        false,
    ),
    ("timeline", "TAU_TRACE=1", true),
    ("CPU time", "TAU_METRICS=TIME,CPU_TIME", true),
    ("page faults", "TAU_METRICS=TIME,page-faults", false),
];

pub fn run(workshop: &Workshop) -> Result<()> {
    let columns = ["", "rankprof", "its own estimate, ns", "TAU"];
    report::heading(
        "Added to a small MPI call on 1 rank: ns, and times the floor",
        &columns,
    );
    let (has_tau, instrument) = (workshop.has_peer("pprof"), Workshop::ours("instrument")?);
    let program = workshop.build("mpi_calls.c", &Profiler::default())?;
    for (name, setting, is_in_tau) in MODES {
        let added = |profiler: &[&str]| {
            let profiler = Profiler::new(
                "",
                &[],
                &[&["env", "TAU_THROTTLE=0", setting], profiler].concat(),
            );
            workshop
                .launch(&profiler, 1, &program, &["world"])?
                .result()
                .map(report::against_floor)
        };
        let ours = added(&[&instrument, "run"])?;
        let estimate = format!("{:.0}", estimate(workshop)? * 1e3 / MPI_CALLS);
        let tau = (has_tau && is_in_tau)
            .then(|| added(&["tau_exec", "-T", "mpi"]))
            .transpose()?;
        report::row(name, [ours, estimate, tau.unwrap_or_default()]);
    }
    Ok(())
}

/// The microseconds of overhead that the last job's profile owns up to.
fn estimate(workshop: &Workshop) -> Result<f64> {
    let profile = fs::read_to_string(workshop.job_directory().join("tauprofile.xml"))?;
    let (_, rest) = profile
        .split_once("rankprof Overhead</name><value>")
        .context("the profile has no estimate")?;
    Ok(rest[..rest.find('<').unwrap_or(0)].parse()?)
}
