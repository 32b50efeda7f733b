//! The numbers behind every chart, with no drawing. The page and the plots both show these.
//!
//! A [`Subject`] answers what the statistics know. [`Subject::gather`] reads the rows once for the rest.

mod axis;
mod bins;
mod calls;
mod gather;
mod matrix;
pub mod messages;
mod stack;
mod timers;

use std::path::Path;

use rankprof_profile::kind::{TimerKind, is_time};
use rankprof_profile::statistics::{Quantity, Run, Spread, TimerStatistics};
use rankprof_profile::{Definitions, Timer};

pub use self::axis::Axis;
pub use self::bins::{Bar, Bin};
pub use self::calls::call_times;
pub use self::gather::{Charts, Request};
pub use self::matrix::Matrix;
pub use self::stack::{Column, Layer, Stack};
pub use self::timers::{HeatRow, TimerChart};
use crate::load::{Loaded, Selection};
use crate::output::Unit;

/// What the spreads that people see are over.
#[derive(Clone, Copy, Debug)]
pub struct Population {
    /// Threads are compared where there are no ranks to compare.
    pub of_threads: bool,
    pub absent_as_zero: bool,
}

impl Population {
    pub fn new(run: &Run, absent_as_zero: bool) -> Self {
        Self {
            of_threads: run.ranks <= 1 && run.threads > 1,
            absent_as_zero,
        }
    }

    pub fn spread(self, timer: &TimerStatistics, quantity: Quantity) -> Option<Spread> {
        let spread = match self.of_threads {
            true => timer.over_threads(quantity),
            false => timer.over_ranks(quantity),
        };
        match self.absent_as_zero {
            true => spread.map(Spread::with_absent_as_zero),
            false => spread,
        }
    }
}

/// The part of a profile that charts are about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    path: &'a Path,
    selection: &'a Selection,
    pub loaded: &'a Loaded,
    pub population: Population,
}

impl<'a> Subject<'a> {
    /// `loaded` is what `load` gave for this path and selection.
    pub fn new(
        path: &'a Path,
        selection: &'a Selection,
        loaded: &'a Loaded,
        absent_as_zero: bool,
    ) -> Self {
        Self {
            path,
            selection,
            loaded,
            population: Population::new(&loaded.statistics.run, absent_as_zero),
        }
    }

    pub fn timer(&self, of: &TimerStatistics) -> &'a Timer {
        &self.loaded.definitions.timers[of.timer as usize]
    }

    pub fn unit(&self, quantity: Quantity) -> Unit {
        unit_of(&self.loaded.definitions, quantity)
    }

    /// The timers of a kind that have the quantity, in the terminal's order: by their sum over ranks.
    pub fn ranked(&self, kind: TimerKind, quantity: Quantity) -> Vec<&'a TimerStatistics> {
        let mut timers: Vec<_> = (self.loaded.statistics.timers.iter())
            .filter(|of| self.timer(of).kind() == kind)
            .filter_map(|of| Some((of.over_ranks(quantity)?.total, of)))
            .collect();
        timers.sort_by(|(a, of_a), (b, of_b)| {
            (b.total_cmp(a)).then_with(|| self.timer(of_a).name.cmp(&self.timer(of_b).name))
        });
        timers.into_iter().map(|(_, of)| of).collect()
    }
}

pub fn unit_of(definitions: &Definitions, quantity: Quantity) -> Unit {
    match quantity {
        Quantity::Exclusive(at) | Quantity::Inclusive(at) if is_time(&definitions.metrics[at]) => {
            Unit::Time
        }
        _ => Unit::Count,
    }
}
