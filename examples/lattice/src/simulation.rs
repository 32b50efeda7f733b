//! One partition's run, and its check against the exact solution.

use std::fmt;

use crate::comm::{Comm, Summing};
use crate::compensated::Compensated;
use crate::field::Field;
use crate::wave::Wave;

/// Far more than rounding adds to a value in one step, and far less than a wrong neighbour does.
const TOLERANCE_PER_STEP: f64 = 1e-11;

pub struct Report {
    mass: f64,
    steps: u32,
    /// The last step's means of value², value × momentum and momentum².
    moments: [f64; 3],
    /// The first step whose moments were not the wave's, which ended the run.
    wrong_step: Option<u32>,
    /// The sites that end up away from the wave.
    wrong_sites: f64,
    /// The root mean square of all sites' distances from it.
    error: f64,
}

/// Collective in the partition. Its leader gets the report.
pub fn simulate(
    comm: &Comm,
    summing: Summing,
    size: usize,
    steps: u32,
    seed: u64,
) -> Option<Report> {
    let mut choice = [0.0; 4];
    if comm.is_leader() {
        choice = Wave::choose(size, seed);
    }
    comm.broadcast(&mut choice);
    let wave = Wave::new(choice);
    let mut field = Field::new(&wave, size, comm.share(size));
    comm.synchronize();

    let volume = size.pow(3) as f64;
    let (mut step, mut moments, mut wrong_step) = (0, wave.moments(), None);
    while step < steps && wrong_step.is_none() {
        field.step(comm);
        step += 1;
        moments = comm.sum(summing, field.moments()).map(|sum| sum / volume);
        let mut pairs = moments.into_iter().zip(wave.moments());
        // All ranks have the same sums, so they stop together.
        if !pairs.all(|(found, exact)| is_close(found - exact, step)) {
            wrong_step = Some(step);
        }
    }

    let [wrong_sites, squares] = comm.sum_for_leader(summing, compare(&field, &wave, step))?;
    Some(Report {
        mass: wave.mass,
        steps: step,
        moments,
        wrong_step,
        wrong_sites,
        error: (squares / volume).sqrt(),
    })
}

/// False for NaN.
fn is_close(difference: f64, steps: u32) -> bool {
    // The exact solution's own angles are rounded too, as much as many steps would.
    difference.abs() <= TOLERANCE_PER_STEP * (f64::from(steps) + 100.0)
}

/// How many of the slab's sites are away from the wave, and the sum of all their squared distances.
#[rankprof::timed("check")]
fn compare(field: &Field, wave: &Wave, steps: u32) -> [Compensated; 2] {
    let (mut wrong_sites, mut squares) = (0.0, Compensated::default());
    for (site, value) in field.values() {
        let distance = value - wave.value(site, steps.into());
        wrong_sites += f64::from(!is_close(distance, steps));
        squares += distance.powi(2).into();
    }
    [wrong_sites.into(), squares]
}

impl Report {
    pub fn is_correct(&self) -> bool {
        self.wrong_step.is_none() && self.wrong_sites == 0.0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            mass,
            steps,
            moments,
            wrong_sites,
            error,
            ..
        } = self;
        write!(
            out,
            "mass {mass}, {steps} steps, moments {moments:?}, error {error:.1e}: "
        )?;
        match self.wrong_step {
            _ if self.is_correct() => write!(out, "correct"),
            Some(step) => write!(
                out,
                "WRONG moments at step {step}, and {wrong_sites} wrong sites"
            ),
            None => write!(out, "WRONG at {wrong_sites} sites"),
        }
    }
}
