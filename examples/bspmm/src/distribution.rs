//! How a matrix's tiles are spread over the ranks: dealt out in turn, by their numbers.

use mpi::Rank;
use mpi::traits::*;

use crate::problem::Pattern;
use crate::window::Place;

#[derive(Clone, Copy)]
pub struct Distribution {
    rank: usize,
    ranks: usize,
    tile_length: usize,
}

impl Distribution {
    pub fn new(world: &impl Communicator, tile_size: usize) -> Self {
        Self {
            rank: world.rank() as usize,
            ranks: world.size() as usize,
            tile_length: tile_size * tile_size,
        }
    }

    /// Where a tile lies in its matrix's window.
    pub fn place(self, tile: usize) -> Place {
        Place {
            rank: (tile % self.ranks) as Rank,
            offset: tile / self.ranks * self.tile_length,
        }
    }

    pub fn is_own(self, tile: usize) -> bool {
        tile % self.ranks == self.rank
    }

    /// This rank's tiles, in the order in which they lie in its window.
    pub fn own(self, pattern: &Pattern) -> impl Iterator<Item = usize> + use<> {
        (self.rank..pattern.count()).step_by(self.ranks)
    }

    /// The elements that the rank with the most tiles holds.
    pub fn window_length(self, pattern: &Pattern) -> usize {
        pattern.count().div_ceil(self.ranks) * self.tile_length
    }
}
