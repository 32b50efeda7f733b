//! Checks C without multiplying tiles: for each tile, C x must equal the sum of A (B x).
//!
//! All numbers are whole and no element of x is zero, so any one wrong element of C shows.

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

use crate::distribution::Distribution;
use crate::problem::Problem;
use crate::window::Sums;

/// Collective: how many tiles of C are wrong, on all ranks together.
#[rankprof::timed("check")]
pub fn wrong_tiles(world: &SimpleCommunicator, problem: &Problem, c: &mut Sums<f64>) -> usize {
    let distribution = Distribution::new(world, problem.tile_size);
    let x: Vec<f64> = (1..=problem.tile_size).map(|n| n as f64).collect();
    let wrong_here = c.with_own(|own| {
        let tiles = own.chunks_exact(problem.tile_size.pow(2));
        (distribution.own(&problem.c).zip(tiles))
            .filter(|&(number, tile)| times(tile, &x) != expected(problem, number, &x))
            .count()
    });
    let mut wrong = 0;
    world.all_reduce_into(&wrong_here, &mut wrong, SystemOperation::sum());
    wrong
}

/// What this tile of C must make of `x`.
fn expected(problem: &Problem, c: usize, x: &[f64]) -> Vec<f64> {
    let (row, column) = problem.c.position(c);
    let mut sums = vec![0.0; x.len()];
    for a in problem.a.row(row) {
        let (_, inner) = problem.a.position(a);
        if let Some(b) = problem.b.number((inner, column)) {
            let terms = times(&problem.tile_of_a(a), &times(&problem.tile_of_b(b), x));
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum += term;
            }
        }
    }
    sums
}

fn times(tile: &[f64], vector: &[f64]) -> Vec<f64> {
    let dot = |row: &[f64]| row.iter().zip(vector).map(|(a, b)| a * b).sum();
    tile.chunks_exact(vector.len()).map(dot).collect()
}
