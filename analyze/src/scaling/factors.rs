//! The factors into which the POP Centre of Excellence divides the efficiency of a run.

use rankprof_profile::kind::is_wall_clock;

use crate::compare::significance::median;
use crate::compare::{Role, Sample};
use crate::verdict::Efficiency;

const INSTRUCTIONS: [&str; 2] = ["PAPI_TOT_INS", "instructions"];
const CYCLES: [&str; 2] = ["PAPI_TOT_CYC", "cycles"];

/// Fractions, which are 1 at best, or NaN where the profiles cannot tell.
pub struct Factors {
    pub load_balance: f64,
    pub communication: f64,
    /// The product of those two.
    pub parallel: f64,
    /// The time of all cores outside MPI at the smallest size, against that at this one.
    pub computation: f64,
    /// The three of which that is the product.
    pub instructions: f64,
    pub instructions_a_cycle: f64,
    pub frequency: f64,
}

impl Factors {
    /// `problem` is how many times larger the problem of the `runs` is than that of the `reference`.
    pub(super) fn of(runs: &[Sample], reference: &[Sample], problem: f64) -> Self {
        let typical = |runs: &[Sample], value: &dyn Fn(&Sample) -> Option<f64>| {
            let values: Option<Vec<_>> = runs.iter().map(value).collect();
            values.map_or(f64::NAN, median)
        };
        let scaling = |value: &dyn Fn(&Sample) -> Option<f64>| {
            let of_all_cores = |run: &Sample| Some(value(run)? * run.cores as f64);
            problem * typical(reference, &of_all_cores) / typical(runs, &of_all_cores)
        };
        let counter = |names: [&str; 2]| scaling(&|run| useful(run, |it| names.contains(&it)));
        let (instructions, cycles) = (counter(INSTRUCTIONS), counter(CYCLES));
        let computation = scaling(&|run| Some(run.run.balance.as_ref()?.mean_useful));
        let efficiency = |percent: fn(&Efficiency) -> Option<f64>| {
            typical(runs, &|run| {
                Some(percent(run.efficiency.as_ref()?)? / 100.0)
            })
        };
        Self {
            load_balance: efficiency(|it| it.load_balance),
            communication: efficiency(|it| it.communication),
            parallel: efficiency(|it| Some(it.parallel)),
            computation,
            instructions,
            instructions_a_cycle: cycles / instructions,
            frequency: scaling(&|run| useful(run, is_wall_clock)) / cycles,
        }
    }

    pub fn global(&self) -> f64 {
        self.parallel * self.computation
    }
}

/// A rank's mean count outside MPI, where ranks spin. `None` if any timer lacks it.
fn useful(run: &Sample, is_wanted: impl Fn(&str) -> bool) -> Option<f64> {
    let metric = run.metrics.iter().position(|name| is_wanted(name))?;
    let timers = (run.timers.iter()).filter(|it| it.role == Role::Works && !it.timer.is_mpi());
    timers.map(|it| Some(it.exclusive[metric]?.mean)).sum()
}
