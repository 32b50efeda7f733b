//! A wave in a massive scalar field on a periodic lattice, followed by leapfrog steps.

mod comm;
mod compensated;
mod field;
mod simulation;
mod wave;

use std::process::ExitCode;

use clap::{Parser, value_parser};
use job::Failure;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

use crate::comm::{Comm, Summing};
use crate::field::Field;
use crate::simulation::simulate;

/// Follows a wave in a scalar field on a periodic lattice, and checks it against the exact solution.
#[derive(Parser)]
#[command(args_override_self = true)]
struct Flags {
    /// Sites along each of the three sides
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u16).range(3..=4096))]
    size: u16,
    /// Time steps in each mode
    #[arg(long, value_name = "N", default_value_t = 4000, value_parser = value_parser!(u32).range(1..=100_000_000))]
    steps: u32,
    /// How scalars are summed over ranks; several modes, with commas, run in turn
    #[arg(long, value_enum, value_delimiter = ',', default_value = "compensated")]
    mode: Vec<Summing>,
    /// Split the job into this many, each with a lattice and a wave of its own
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(i32).range(1..))]
    partitions: i32,
    /// Chooses the waves
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Time steps before those, which the profile leaves out
    #[arg(long, value_name = "N", default_value_t = 10)]
    warm_up: u32,
}

impl Flags {
    fn fit(&self, ranks: i32) -> Result<(), Failure> {
        let Self {
            size, partitions, ..
        } = *self;
        if partitions > ranks {
            let cause =
                format!("--partitions {partitions} needs as many ranks, and the job has {ranks}");
            return Err(Failure::Usage(cause));
        }
        let largest = (ranks + partitions - 1) / partitions;
        if largest > size.into() {
            let cause = format!(
                "--size {size} has too few planes for a partition of {largest} ranks: raise --size or --partitions"
            );
            return Err(Failure::Usage(cause));
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    job::run(lattice)
}

fn lattice(world: &SimpleCommunicator, flags: Flags) -> Result<(), Failure> {
    flags.fit(world.size())?;
    let comm = Comm::partition_of(world, flags.partitions);
    let size = usize::from(flags.size);
    let bytes = Field::bytes(size, comm.share(size));
    job::ensure_memory(world, bytes as f64, "--size")?;
    let partition = comm.partition();
    rankprof::metadata("partition", &partition.to_string());
    let seed = flags.seed.wrapping_add(partition as u64);
    let run = |mode, steps| simulate(&comm, mode, size, steps, seed);
    rankprof::warm_up(|| {
        flags
            .mode
            .iter()
            .for_each(|&mode| _ = run(mode, flags.warm_up))
    });

    let mut outcome = Ok(());
    for &mode in &flags.mode {
        let name = job::name_of(&mode);
        let _timer = rankprof::Scope::named(&name);
        if let Some(report) = run(mode, flags.steps) {
            println!("{name}: partition {partition}: {report}");
            if !report.is_correct() {
                outcome = Err(Failure::WrongResult);
            }
        }
    }
    outcome
}
