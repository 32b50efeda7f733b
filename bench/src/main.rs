//! Measures rankprof beside the floor and whichever peers are on `PATH`, and prints Markdown.

mod call_paths;
mod checkpoints;
mod gate;
mod large;
mod modes;
mod mpi_calls;
mod profiler;
mod report;
mod slowdown;
mod start_and_end;
mod timers;
mod view;
mod workshop;
mod write_out;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use workshop::Workshop;

/// Benchmark rankprof. Use a quiet machine, and put the peers to compare with on PATH.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// What to measure [default: all]
    benchmarks: Vec<Benchmark>,
    /// What follows the names of mpicc and mpiexec, such as .mpich. The peers must use that MPI too
    #[arg(long, default_value = "")]
    mpi_suffix: String,
    /// Leave the peers out
    #[arg(long)]
    alone: bool,
    /// The size of the job in write-out
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(2..))]
    ranks: u32,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Compare the run times of your own commands
    Slowdown(slowdown::Slowdown),
    /// Count how often `analyze check` is right about runs of the examples
    Gate(gate::Gate),
    /// Write a made-up profile of a large job
    Generate(large::generate::Generate),
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// Time added to a small MPI call
    MpiCalls,
    /// Time and memory added to a job that does nothing
    StartAndEnd,
    /// Time to write the merged profile of many real ranks
    WriteOut,
    /// Time for a start and a stop, by hand and through compiler hooks
    Timers,
    /// Time added by counters, tracing and callers, beside the profile's own estimate
    Modes,
    /// Memory for many call paths
    CallPaths,
    /// Processor time for checkpoints
    Checkpoints,
    /// Time to view a small profile
    View,
    /// Time to pack and view the profile of 65,536 ranks
    Large,
    /// The same for many call paths, text files, gzip and .ppk
    Shapes,
    /// The same for 655,360 ranks, which needs 25 GB in TMPDIR
    Huge,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    match arguments.command {
        Some(Command::Slowdown(slowdown)) => return slowdown.run(),
        Some(Command::Gate(gate)) => return gate.run(),
        Some(Command::Generate(generate)) => return generate.run(),
        None => {}
    }
    let workshop = Workshop::new(arguments.mpi_suffix, !arguments.alone)?;
    let benchmarks = match arguments.benchmarks.as_slice() {
        [] => Benchmark::value_variants(),
        chosen => chosen,
    };
    benchmarks.iter().try_for_each(|benchmark| match benchmark {
        Benchmark::MpiCalls => mpi_calls::run(&workshop),
        Benchmark::StartAndEnd => start_and_end::run(&workshop),
        Benchmark::WriteOut => write_out::run(&workshop, arguments.ranks),
        Benchmark::Timers => timers::run(&workshop),
        Benchmark::CallPaths => call_paths::run(&workshop),
        Benchmark::Checkpoints => checkpoints::run(&workshop),
        Benchmark::Modes => modes::run(&workshop),
        Benchmark::View => view::run(&workshop),
        Benchmark::Large => large::cfd_run(&workshop),
        Benchmark::Shapes => large::other_shapes(&workshop),
        Benchmark::Huge => large::ten_times(&workshop),
    })
}
