//! Block-sparse matrix multiplication over one-sided MPI, balanced by a global counter.

mod check;
mod distribution;
mod multiply;
mod operand;
mod problem;
mod ring;
mod tile;
mod window;

use std::process::ExitCode;

use clap::{Parser, value_parser};
use job::Failure;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

use crate::multiply::{Mode, Multiplier};
use crate::problem::Problem;

/// Multiplies two random block-sparse matrices over one-sided MPI, and checks the product.
#[derive(Parser)]
#[command(args_override_self = true)]
struct Flags {
    /// Tiles along each side of a matrix
    #[arg(long, value_name = "N", default_value_t = 48, value_parser = value_parser!(u16).range(1..=1024))]
    tiles: u16,
    /// Elements along each side of a tile
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u16).range(1..=4096))]
    tile_size: u16,
    /// The chance that a tile of A or B is not zero
    #[arg(long, value_name = "PERCENT", default_value_t = 20, value_parser = value_parser!(u8).range(0..=100))]
    density: u8,
    /// Chooses the tiles that are not zero
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// When tiles are fetched; several modes, with commas, run in turn
    #[arg(long, value_enum, value_delimiter = ',', default_value = "plain")]
    mode: Vec<Mode>,
    /// Buffers in the ring from which products are added into C
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=1024))]
    buffers: u16,
    /// Multiplications in each mode
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = value_parser!(u32).range(1..))]
    repeat: u32,
    /// Multiplications before those, which the profile leaves out
    #[arg(long, value_name = "N", default_value_t = 1)]
    warm_up: u32,
}

fn main() -> ExitCode {
    job::run(bspmm)
}

fn bspmm(world: &SimpleCommunicator, flags: Flags) -> Result<(), Failure> {
    let [tiles, tile_size] = [flags.tiles, flags.tile_size].map(usize::from);
    let problem = Problem::random(tiles, tile_size, flags.density, flags.seed);
    let own_tiles = problem.tiles().div_ceil(world.size() as usize) + usize::from(flags.buffers);
    let bytes = own_tiles * tile_size.pow(2) * size_of::<f64>();
    job::ensure_memory(world, bytes as f64, "--tiles, --tile-size or --density")?;
    let mut multiplier = Multiplier::new(world, &problem, flags.buffers.into());
    rankprof::warm_up(|| {
        for &mode in &flags.mode {
            (0..flags.warm_up).for_each(|_| multiplier.multiply(mode));
        }
    });

    let mut outcome = Ok(());
    for mode in flags.mode {
        let name = job::name_of(&mode);
        let _timer = rankprof::Scope::named(&name);
        (0..flags.repeat).for_each(|_| multiplier.multiply(mode));
        let wrong = check::wrong_tiles(world, &problem, multiplier.product());
        let verdict = if wrong == 0 {
            "correct".to_owned()
        } else {
            outcome = Err(Failure::WrongResult);
            format!("WRONG in {wrong} tiles")
        };
        if world.rank() == 0 {
            let (units, tiles) = (problem.units(), problem.c.count());
            println!("{name}: {units} products into {tiles} tiles of C: {verdict}");
        }
    }
    outcome
}
