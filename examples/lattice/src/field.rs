//! One rank's slab of the field, and the stencil that moves it on.

use std::ops::Range;

use crate::comm::Comm;
use crate::compensated::Compensated;
use crate::wave::{Site, TIME_STEP, Wave};

/// Whole planes of the lattice. Sites lie plane by plane, and row by row in a plane.
pub struct Field {
    size: usize,
    planes: Range<usize>,
    mass: f64,
    values: Vec<f64>,
    /// Half a step behind the values.
    momenta: Vec<f64>,
    /// The neighbours' values next to this slab.
    below: Vec<f64>,
    above: Vec<f64>,
}

fn sites(size: usize, planes: Range<usize>) -> impl Iterator<Item = Site> {
    planes.flat_map(move |z| (0..size * size).map(move |at| [at % size, at / size, z]))
}

impl Field {
    #[rankprof::timed("set up")]
    pub fn new(wave: &Wave, size: usize, planes: Range<usize>) -> Self {
        let sites = || sites(size, planes.clone());
        Self {
            size,
            mass: wave.mass,
            values: sites().map(|site| wave.value(site, 0.0)).collect(),
            momenta: sites().map(|site| wave.momentum(site, 0.0)).collect(),
            below: vec![0.0; size * size],
            above: vec![0.0; size * size],
            planes,
        }
    }

    /// The memory that [`Self::new`] takes.
    pub fn bytes(size: usize, planes: Range<usize>) -> usize {
        (2 * planes.len() + 2) * size * size * size_of::<f64>()
    }

    /// One leapfrog step. The planes that need no neighbour are done while the others' halos travel.
    pub fn step(&mut self, comm: &Comm) {
        let (size, area, last) = (self.size, self.size.pow(2), self.planes.len() - 1);
        let plane = |z: usize| &self.values[z * area..][..area];
        let mut kick_plane = |z: usize, below: &[f64], above: &[f64]| {
            let momenta = &mut self.momenta[z * area..][..area];
            kick(size, self.mass, [below, plane(z), above], momenta);
        };

        let halos = [&mut self.below[..], &mut self.above[..]];
        comm.exchange([plane(0), plane(last)], halos, || {
            let _timer = rankprof::scope!("interior stencil");
            (1..last).for_each(|z| kick_plane(z, plane(z - 1), plane(z + 1)));
        });
        {
            let _timer = rankprof::scope!("boundary stencil");
            if last == 0 {
                kick_plane(0, &self.below, &self.above);
            } else {
                kick_plane(0, &self.below, plane(1));
                kick_plane(last, plane(last - 1), &self.above);
            }
        }
        self.drift();
    }

    #[rankprof::timed("drift")]
    fn drift(&mut self) {
        for (value, momentum) in self.values.iter_mut().zip(&self.momenta) {
            *value += TIME_STEP * momentum;
        }
    }

    /// The slab's sums of value², value × momentum and momentum². Rows are summed plainly, as they
    /// are the same however the lattice is divided.
    #[rankprof::timed("measure")]
    pub fn moments(&self) -> [Compensated; 3] {
        let mut sums = [Compensated::default(); 3];
        for (values, momenta) in self
            .values
            .chunks(self.size)
            .zip(self.momenta.chunks(self.size))
        {
            let mut row = [0.0; 3];
            for (value, momentum) in values.iter().zip(momenta) {
                row[0] += value * value;
                row[1] += value * momentum;
                row[2] += momentum * momentum;
            }
            for (sum, term) in sums.iter_mut().zip(row) {
                *sum += term.into();
            }
        }
        sums
    }

    pub fn values(&self) -> impl Iterator<Item = (Site, f64)> {
        sites(self.size, self.planes.clone()).zip(self.values.iter().copied())
    }
}

/// Adds to a plane's momenta the force of each site's six neighbours and of its mass.
fn kick(size: usize, mass: f64, [below, plane, above]: [&[f64]; 3], momenta: &mut [f64]) {
    let diagonal = 6.0 + mass * mass;
    for (y, momenta) in momenta.chunks_exact_mut(size).enumerate() {
        let row = |y: usize| y % size * size..(y % size + 1) * size;
        let (here, front, back) = (
            &plane[row(y)],
            &plane[row(y + size - 1)],
            &plane[row(y + 1)],
        );
        let (below, above) = (&below[row(y)], &above[row(y)]);
        let mut kick_site = |left: usize, x: usize, right: usize| {
            let neighbours = here[left] + here[right] + front[x] + back[x] + below[x] + above[x];
            momenta[x] += TIME_STEP * (neighbours - diagonal * here[x]);
        };
        // The ends wrap round. Kept apart, they let the compiler vectorise the rest.
        kick_site(size - 1, 0, 1);
        (1..size - 1).for_each(|x| kick_site(x - 1, x, x + 1));
        kick_site(size - 2, size - 1, 0);
    }
}
