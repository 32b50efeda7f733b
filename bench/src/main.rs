//! Measures rankprof beside the floor and whichever peers are on `PATH`, and prints Markdown.

mod mpi_calls;
mod profiler;
mod report;
mod start_and_end;
mod view;
mod workshop;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use workshop::Workshop;

/// Benchmark rankprof. Use a quiet machine, and put the peers to compare with on PATH.
#[derive(Parser)]
struct Arguments {
    /// What to measure [default: all]
    benchmarks: Vec<Benchmark>,
    /// What follows the names of mpicc and mpiexec, such as .mpich. The peers must use that MPI too
    #[arg(long, default_value = "")]
    mpi_suffix: String,
    /// Leave the peers out
    #[arg(long)]
    alone: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// Time added to a small MPI call
    MpiCalls,
    /// Time and memory added to a job that does nothing
    StartAndEnd,
    /// Time to view a small profile
    View,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let workshop = Workshop::new(arguments.mpi_suffix, !arguments.alone)?;
    let benchmarks = match arguments.benchmarks.as_slice() {
        [] => Benchmark::value_variants(),
        chosen => chosen,
    };
    benchmarks.iter().try_for_each(|benchmark| match benchmark {
        Benchmark::MpiCalls => mpi_calls::run(&workshop),
        Benchmark::StartAndEnd => start_and_end::run(&workshop),
        Benchmark::View => view::run(&workshop),
    })
}
