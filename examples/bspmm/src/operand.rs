//! A and B, and how a rank comes by their tiles.

use mpi::topology::SimpleCommunicator;

use crate::distribution::Distribution;
use crate::problem::Pattern;
use crate::tile::Tile;
use crate::window::{Constants, Pending};

pub struct Operand<'c> {
    distribution: Distribution,
    window: Constants<'c, f64>,
}

impl<'c> Operand<'c> {
    /// Collective: each rank makes its own tiles.
    pub fn new(
        world: &'c SimpleCommunicator,
        distribution: Distribution,
        pattern: &Pattern,
        make_tile: impl Fn(usize) -> Tile,
    ) -> Self {
        let window = Constants::new(world, distribution.window_length(pattern), |own| {
            for number in distribution.own(pattern) {
                let tile = make_tile(number);
                own[distribution.place(number).offset..][..tile.len()].copy_from_slice(&tile);
            }
        });
        Self {
            distribution,
            window,
        }
    }

    /// Starts to bring a tile into a buffer.
    pub fn fetch(&self, tile: usize, mut buffer: Tile) -> Fetch<'_> {
        let (place, length) = (self.distribution.place(tile), buffer.len());
        if self.distribution.is_own(tile) {
            let _timer = rankprof::scope!("local get");
            rankprof::add_bytes(size_of_val(&buffer[..]) as u64);
            buffer.copy_from_slice(&self.window.own()[place.offset..][..length]);
            Fetch::Copied(buffer)
        } else {
            let _timer = rankprof::scope!("get");
            Fetch::Remote(self.window.get(place, buffer))
        }
    }
}

/// A tile on its way.
pub enum Fetch<'w> {
    Copied(Tile),
    Remote(Pending<'w, f64>),
}

impl Fetch<'_> {
    pub fn finish(self) -> Tile {
        match self {
            Self::Copied(tile) => tile,
            Self::Remote(get) => {
                let _timer = rankprof::scope!("flush get");
                get.flush()
            }
        }
    }
}
