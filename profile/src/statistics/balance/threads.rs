//! Finds threads that are idle while their rank computes.

use super::gather::Job;
use super::{IdleThreads, SomeRanks, least_saving};

/// A rank's threads count as idle from this part of their time on.
const LEAST_IDLE: f64 = 0.25;
/// Where they take turns on the cores, some rank's must be idle for this part.
const LEAST_IDLE_IF_CROWDED: f64 = 0.55;
/// A thread with no timer that is busy for less of the time is a library's helper.
const HELPER: f64 = 0.02;

/// The exclusive times of one lane's threads.
#[derive(Default)]
pub(super) struct LaneTimes {
    pub timed: f64,
    pub untimed: f64,
    pub in_mpi: f64,
    pub waiting: f64,
    pub sampled: f64,
    pub sampled_waiting: f64,
    pub instructions: f64,
    pub has_throttled_region: bool,
}

impl LaneTimes {
    fn busy(&self, is_main: bool, is_sampled: bool) -> f64 {
        if is_sampled {
            self.timed + self.sampled
        } else if is_main || self.timed == 0.0 || self.has_throttled_region {
            self.timed + self.untimed
        } else {
            self.timed
        }
    }
}

/// How well a rank uses its threads.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    threads: u32,
    /// The part of their time outside MPI.
    idle: f64,
}

/// `None` unless several threads compute. The first lane is the main thread.
pub(super) fn usage(lanes: &[LaneTimes]) -> Option<Usage> {
    let (main, workers) = lanes
        .split_first()
        .filter(|(_, workers)| !workers.is_empty())?;
    // Samples count processor time, which compares only with itself.
    let is_sampled = lanes.iter().any(|lane| lane.sampled > lane.timed);
    let of_main = main.busy(true, is_sampled);
    let of_workers = || {
        workers
            .iter()
            .map(|lane| (lane, lane.busy(false, is_sampled)))
    };
    let with_waiting = of_main + main.waiting + main.sampled_waiting;
    let span = of_workers().fold(with_waiting, |span, (_, busy)| span.max(busy));
    let computes = |&(lane, busy): &(&LaneTimes, f64)| {
        let is_helper = lane.timed + lane.sampled_waiting == 0.0 && busy < HELPER * span;
        !is_helper && lane.in_mpi <= busy
    };
    let lanes = of_workers().chain([(main, of_main)]);
    let lanes =
        lanes.filter(|it| computes(it) || (std::ptr::eq(it.0, main) && of_main >= HELPER * span));
    let (threads, busy) = lanes.fold((0, 0.0), |(count, sum), (_, busy)| (count + 1, sum + busy));
    (threads > 1 && span > 0.0).then(|| Usage {
        threads,
        idle: 1.0 - busy / (f64::from(threads) * span),
    })
}

pub(super) fn idle(job: &Job) -> Option<IdleThreads> {
    let least = match job.is_crowded {
        true => LEAST_IDLE_IF_CROWDED,
        false => LEAST_IDLE,
    };
    let ranks = job.ranks.iter();
    let idle: Vec<_> = (ranks.clone())
        .filter_map(|rank| {
            Some((
                rank.number,
                rank.threads.filter(|it| it.idle >= LEAST_IDLE)?,
            ))
        })
        .collect();
    if idle.iter().all(|(_, usage)| usage.idle < least) {
        return None;
    }
    // The slowest rank sets the pace, before and after.
    let before = ranks.clone().map(|rank| rank.useful).fold(0.0, f64::max);
    let after = ranks.map(|rank| rank.useful * (1.0 - rank.threads.map_or(0.0, |it| it.idle)));
    let saving = before - after.fold(0.0, f64::max);
    let threads = idle.iter().map(|(_, usage)| usage.threads).max()?;
    (saving >= least_saving(job.work)).then(|| IdleThreads {
        ranks: SomeRanks::of(idle.iter().map(|&(rank, _)| rank)),
        threads,
        idle: idle.iter().map(|(_, usage)| usage.idle).sum::<f64>() / idle.len() as f64,
        saving,
    })
}
