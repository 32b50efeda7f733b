//! A travelling plane wave. It solves the leapfrog equations exactly, so only rounding may separate
//! the simulation from it.

use std::f64::consts::TAU;

/// With a lattice spacing of 1, this is stable for masses up to 2.
pub const TIME_STEP: f64 = 0.5;

pub type Site = [usize; 3];

pub struct Wave {
    pub mass: f64,
    /// The angle from one site to the next along each axis.
    wave_vector: [f64; 3],
    /// The angle from one step to the next.
    frequency: f64,
}

impl Wave {
    /// A mass and a wave vector. The wave fits the lattice, and is longer than two sites.
    pub fn choose(size: usize, seed: u64) -> [f64; 4] {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut angle = || TAU * random.usize(1..size.div_ceil(2)) as f64 / size as f64;
        let [x, y, z] = [angle(), angle(), angle()];
        [f64::from(random.u8(10..=100)) / 100.0, x, y, z]
    }

    pub fn new([mass, wave_vector @ ..]: [f64; 4]) -> Self {
        let gradient = wave_vector.map(|angle| 2.0 - 2.0 * angle.cos());
        let stiffness = mass * mass + gradient.iter().sum::<f64>();
        Self {
            mass,
            wave_vector,
            frequency: 2.0 * (TIME_STEP * stiffness.sqrt() / 2.0).asin(),
        }
    }

    pub fn value(&self, site: Site, step: f64) -> f64 {
        let angles = site.iter().zip(self.wave_vector);
        let angle: f64 = angles.map(|(&sites, angle)| sites as f64 * angle).sum();
        (angle - self.frequency * step).cos()
    }

    /// The momentum half a step earlier.
    pub fn momentum(&self, site: Site, step: f64) -> f64 {
        (self.value(site, step) - self.value(site, step - 1.0)) / TIME_STEP
    }

    /// The means of value², value × momentum and momentum² over the lattice, which never change.
    pub fn moments(&self) -> [f64; 3] {
        let mixed = (self.frequency / 2.0).sin().powi(2) / TIME_STEP;
        [0.5, mixed, 2.0 * mixed / TIME_STEP]
    }
}
