//! Memory for many call paths.

use anyhow::Result;

use crate::profiler::Profiler;
use crate::report;
use crate::workshop::{Workshop, words};

pub fn run(workshop: &Workshop) -> Result<()> {
    report::heading(
        "Added to the peak memory of rank 0 of 2, at 10,000 call paths",
        &["", "MB"],
    );
    let mpicc = workshop.mpi("mpicc");
    let peak = |compiler: &[&str], settings: &[&str]| -> Result<f64> {
        let program = workshop.compile(&words(compiler), &["call_paths.c"], &[])?;
        let profiler = Profiler::new("", &[], &[&["env", "TAU_THROTTLE=0"], settings].concat());
        Ok(workshop
            .launch(&profiler, 2, &program, &[])?
            .result::<1>()?[0]
            * 1024e-6)
    };
    let plain = peak(&[&mpicc], &[])?;
    let row = |name, compiler: &[&str], settings: &[&str]| {
        peak(compiler, settings).map(|peak| report::row(name, [format!("{:.1}", peak - plain)]))
    };
    row(
        "rankprof",
        &[
            &format!("RANKPROF_CC={mpicc}"),
            &Workshop::ours("instrument")?,
            "cc",
        ],
        &[],
    )?;
    if workshop.has_peer("pprof") {
        let settings = [
            "TAU_CALLPATH=1",
            "TAU_CALLPATH_DEPTH=100",
            "TAU_PROFILE_FORMAT=merged",
        ];
        row(
            "TAU with call paths",
            &["tau_cc.sh", "-optCompInst", "-no-pie"],
            &settings,
        )?;
    }
    Ok(())
}
