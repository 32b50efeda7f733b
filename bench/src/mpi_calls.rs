//! Time added to a small MPI call.

use anyhow::Result;

use crate::profiler::Profiler;
use crate::report::{self, Median};
use crate::workshop::Workshop;

pub fn run(workshop: &Workshop) -> Result<()> {
    report::heading(
        "Added to a small MPI call: ns, and times the floor",
        &[
            "",
            "1 rank, world",
            "1 rank, split",
            "2 ranks, world",
            "2 ranks, split",
        ],
    );
    let mut floors = Vec::new();
    let mut row = |name: &str, profiler: &Profiler, program: &str| -> Result<()> {
        let mut cells = Vec::new();
        for (ranks, comm) in [(1, "world"), (1, "split"), (2, "world"), (2, "split")] {
            let [added, floor] = workshop
                .launch(profiler, ranks, program, &[comm])?
                .result()?;
            cells.push(report::against_floor([added, floor]));
            floors.push(floor);
        }
        report::row(name, cells);
        Ok(())
    };
    for profiler in Profiler::of_mpi(workshop)? {
        row(
            profiler.name,
            &profiler,
            &workshop.build("mpi_calls.c", &profiler)?,
        )?;
    }
    for (module, flags) in [("mpi", [].as_slice()), ("mpi_f08", &["-DF08"])] {
        let sources = ["mpi_calls.F90", "measure_for_fortran.c"];
        let program = workshop.compile(&[workshop.mpi("mpif90")], &sources, flags)?;
        row(
            &format!("rankprof, from `use {module}`"),
            &Profiler::rankprof()?,
            &program,
        )?;
    }
    println!("\nThe floor is {:.1} ns.", Median::of(floors).value);
    Ok(())
}
