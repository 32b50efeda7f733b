//! The time that each timer takes beyond what perfect scaling would leave of it.

use anyhow::Result;

use super::Study;
use crate::compare::change::{Change, Measure};
use crate::compare::{Grain, Metric, Role, Series, align, effects};

/// Work is serial if one rank does this much of it.
const SERIAL: f64 = 0.9;

/// One timer at one size.
pub struct Loss {
    pub name: String,
    pub ideal: f64,
    pub time: f64,
    /// What it took at the smallest size.
    pub reference: f64,
    /// The part of the loss that is waiting for other timers' imbalance.
    pub waiting: f64,
    /// The part that is time before start-up or after shutdown.
    pub outside_work: f64,
    pub cause: &'static str,
    pub worst: Option<u32>,
}

impl Loss {
    fn of(change: &Change, factor: f64, ranks: u64) -> Self {
        // Everybody waits for the slowest rank of a computation, and nobody for that of a wait.
        let may_wait = change.role == Some(Role::MayWait);
        let [ideal, time] = change.typical(if may_wait {
            Measure::Mean
        } else {
            Measure::Max
        });
        let (lost, [_, mean]) = (time - ideal, change.typical(Measure::Mean));
        let is_uneven = change.shift(Measure::Imbalance) > lost / 2.0;
        let cause = match change.is_throttled {
            _ if lost <= 0.0 => "none",
            _ if change.before_and_after > 0.5 => "before MPI",
            _ if may_wait && change.waiting > 0.5 => "waiting",
            _ if may_wait => "communication",
            [true, _] | [_, true] => "throttled",
            _ if is_uneven && time >= SERIAL * mean * ranks as f64 => "serial",
            _ if is_uneven => "imbalance",
            _ if factor < 1.0 && time <= 1.1 * ideal / factor => "not divided",
            _ => "grows",
        };
        Self {
            name: change.name.clone(),
            ideal,
            time,
            reference: ideal / factor,
            waiting: change.waiting * lost.max(0.0),
            outside_work: change.before_and_after * lost,
            cause,
            worst: change.worst(1).filter(|_| is_uneven && !may_wait),
        }
    }

    pub fn lost(&self) -> f64 {
        self.time - self.ideal
    }

    /// Without the waiting, which is some other timer's loss over again, and within the work.
    pub fn own(&self) -> f64 {
        self.lost() - self.waiting - self.outside_work
    }
}

impl Study {
    /// For each timer, its loss at each size. Those that lose most at the largest size come first.
    pub fn losses(&self, of_paths: bool) -> Result<Vec<Vec<Loss>>> {
        let runs = Vec::from_iter(&self.runs);
        let metric = Metric::common(&runs, None)?;
        let grain = if of_paths {
            Grain::finest(&runs)
        } else {
            Grain::Timers
        };
        let mut series = align(&runs, grain);
        let is_known =
            |it: &Series| (0..runs.len()).all(|run| it.exclusive(run, &metric).is_some());
        series.retain(|it| it.role != Role::OutsideWork && is_known(it));
        let mut losses = Vec::from_iter(series.iter().map(|_| Vec::new()));
        for size in &self.sizes {
            let (sides, factor) = (
                [self.sizes[0].runs.clone(), size.runs.clone()],
                size.ideal_factor,
            );
            let change = |series| Change::of(series, &metric, &sides, factor);
            let mut changes = Vec::from_iter(series.iter().map(change));
            effects::discount(
                &mut changes,
                &Change::of_phases(&runs, &metric, &sides, factor),
            );
            for (losses, change) in losses.iter_mut().zip(&changes) {
                losses.push(Loss::of(change, factor, size.ranks));
            }
        }
        let at_largest = |losses: &[Loss]| losses.last().map_or(0.0, Loss::own);
        losses.sort_by(|a, b| at_largest(b).total_cmp(&at_largest(a)));
        Ok(losses)
    }
}
