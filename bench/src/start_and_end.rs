//! Time and memory added to a job that does nothing.

use anyhow::Result;

use crate::profiler::Profiler;
use crate::report::{self, Median};
use crate::workshop::Workshop;

const PAIRS: usize = 21;

pub fn run(workshop: &Workshop) -> Result<()> {
    report::heading(
        "Added to an idle job of 2 ranks: median of interleaved pairs, and its 95% interval",
        &["", "wall time, ms", "peak memory of rank 0, MB"],
    );
    let none = Profiler::default();
    let plain_program = workshop.build("idle.c", &none)?;
    for profiler in Profiler::of_mpi(workshop)? {
        let program = workshop.build("idle.c", &profiler)?;
        let (mut times, mut memory) = (Vec::new(), Vec::new());
        for _ in 0..PAIRS {
            let plain = workshop.launch(&none, 2, &plain_program, &[])?;
            let profiled = workshop.launch(&profiler, 2, &program, &[])?;
            times.push(profiled.milliseconds - plain.milliseconds);
            memory.push((profiled.result::<1>()?[0] - plain.result::<1>()?[0]) * 1024e-6);
        }
        report::row(
            profiler.name,
            [times, memory].map(|added| Median::of(added).with_interval()),
        );
    }
    Ok(())
}
