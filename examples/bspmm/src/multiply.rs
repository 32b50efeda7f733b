//! The multiplication: each rank takes units of work until there are none left.

use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

use crate::distribution::Distribution;
use crate::operand::{Fetch, Operand};
use crate::problem::{Problem, Unit};
use crate::ring::Ring;
use crate::tile::{self, Tile};
use crate::window::{Place, Sums};

const COUNTER: Place = Place { rank: 0, offset: 0 };

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Mode {
    /// Fetch a unit's tiles, then compute
    Plain,
    /// Fetch the next unit's tiles while computing
    Prefetch,
}

pub struct Multiplier<'a> {
    world: &'a SimpleCommunicator,
    problem: &'a Problem,
    distribution: Distribution,
    ring_size: usize,
    a: Operand<'a>,
    b: Operand<'a>,
    c: Sums<'a, f64>,
    /// The number of the next unit that no rank has taken.
    counter: Sums<'a, u64>,
}

/// A unit that this rank has taken, with its tiles of A and B on their way.
type Started<'w> = (Unit, [Fetch<'w>; 2]);

impl<'a> Multiplier<'a> {
    /// Collective.
    pub fn new(world: &'a SimpleCommunicator, problem: &'a Problem, ring_size: usize) -> Self {
        let distribution = Distribution::new(world, problem.tile_size);
        Self {
            world,
            problem,
            distribution,
            ring_size,
            a: Operand::new(world, distribution, &problem.a, |n| problem.tile_of_a(n)),
            b: Operand::new(world, distribution, &problem.b, |n| problem.tile_of_b(n)),
            c: Sums::new(world, distribution.window_length(&problem.c)),
            counter: Sums::new(world, 1),
        }
    }

    /// Collective: sets C to A B.
    pub fn multiply(&mut self, mode: Mode) {
        self.clear();
        let _timer = rankprof::scope!("multiply");
        let mut ring = Ring::new(&self.c, vec![self.problem.zero_tile(); self.ring_size]);
        match mode {
            Mode::Plain => self.work_plainly(&mut ring),
            Mode::Prefetch => self.work_prefetching(&mut ring),
        }
        ring.finish();
        let _timer = rankprof::scope!("wait for the others");
        self.world.barrier();
    }

    pub fn product(&mut self) -> &mut Sums<'a, f64> {
        &mut self.c
    }

    #[rankprof::timed("clear")]
    fn clear(&mut self) {
        self.c.with_own(|own| own.fill(0.0));
        self.counter.with_own(|own| own.fill(0));
    }

    fn work_plainly(&self, ring: &mut Ring) {
        let mut tiles = self.two_buffers();
        while let Some((unit, fetches)) = self.start_next(tiles) {
            tiles = fetches.map(Fetch::finish);
            self.add_product(unit, &tiles, ring);
        }
    }

    fn work_prefetching(&self, ring: &mut Ring) {
        let mut spare = self.two_buffers();
        let mut next = self.start_next(self.two_buffers());
        while let Some((unit, fetches)) = next {
            // A flush waits for all gets from a rank, so it must come before the next ones start.
            let tiles = fetches.map(Fetch::finish);
            next = self.start_next(spare);
            self.add_product(unit, &tiles, ring);
            spare = tiles;
        }
    }

    fn two_buffers(&self) -> [Tile; 2] {
        [self.problem.zero_tile(), self.problem.zero_tile()]
    }

    fn start_next(&self, [for_a, for_b]: [Tile; 2]) -> Option<Started<'_>> {
        let unit = self.problem.unit(self.take_number())?;
        let fetches = [self.a.fetch(unit.a, for_a), self.b.fetch(unit.b, for_b)];
        Some((unit, fetches))
    }

    fn take_number(&self) -> usize {
        let number = {
            let _timer = rankprof::scope!("fetch-and-op");
            self.counter.fetch_and_add(COUNTER, 1)
        };
        let _timer = rankprof::scope!("flush fetch-and-op");
        number.flush()[0] as usize
    }

    fn add_product(&self, unit: Unit, [a, b]: &[Tile; 2], ring: &mut Ring) {
        ring.add(self.distribution.place(unit.c), |product| {
            tile::multiply(self.problem.tile_size, a, b, product)
        });
    }
}
