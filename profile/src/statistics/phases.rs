//! Splits each rank's wall time into start-up, work in and outside MPI, and shutdown.

use serde::{Deserialize, Serialize};

use super::spread::Point;
use super::{Spread, finite};
use crate::input::Block;
use crate::kind::{TimerKind, is_wall_clock};
use crate::{ThreadProfile, Timer, names};

/// Spreads over ranks. A part that no rank has is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Phases {
    /// For each metric, a rank's 100%: its largest inclusive value.
    pub whole: Vec<Option<Spread>>,
    /// The position of the wall-clock metric, in which the other parts are measured.
    pub clock: Option<usize>,
    /// From the end of `MPI_Init` to the start of `MPI_Finalize`.
    pub work: Option<Spread>,
    /// The part of the work in MPI calls, on the thread that spent most in them.
    pub in_mpi: Option<Spread>,
    /// The rest of the work.
    pub outside_mpi: Option<Spread>,
    /// In `MPI_Init` or `MPI_Init_thread`.
    pub startup: Option<Spread>,
    /// In `MPI_Finalize`.
    pub shutdown: Option<Spread>,
    /// Before start-up and after shutdown. Where the profile cannot tell, this counts as work.
    pub before_and_after: Option<Spread>,
}

impl Phases {
    /// The ranks' wall time, if the profile has a wall-clock metric.
    pub fn wall(&self) -> Option<Spread> {
        *self.whole.get(self.clock?)?
    }
}

/// What a timer's rows add to.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Startup,
    Shutdown,
    Mpi,
    OtherFlat,
    /// A path to an MPI call inside start-up or shutdown, which its flat row counts as work.
    MpiOutsideWork,
    Nothing,
}

impl Role {
    fn of(timer: &Timer) -> Self {
        let boundary = |frame: &str| match frame.trim_end_matches("()") {
            "MPI_Init" | "MPI_Init_thread" => Some(Self::Startup),
            "MPI_Finalize" => Some(Self::Shutdown),
            _ => None,
        };
        match (timer.kind(), timer.is_mpi()) {
            (TimerKind::Flat, true) => boundary(&timer.name).unwrap_or(Self::Mpi),
            (TimerKind::Flat, false) => Self::OtherFlat,
            (TimerKind::CallPath, true)
                if timer.frames().any(|frame| boundary(frame).is_some())
                    && timer.frames().last().and_then(boundary).is_none() =>
            {
                Self::MpiOutsideWork
            }
            _ => Self::Nothing,
        }
    }

    fn is_flat(self) -> bool {
        !matches!(self, Self::MpiOutsideWork | Self::Nothing)
    }
}

#[derive(Default)]
pub(super) struct PhasesCollector {
    roles: Vec<Role>,
    clock: Option<usize>,
    whole: Vec<Vec<Point>>,
    /// In the order of the fields of [`Phases`], from `work` on.
    parts: [Vec<Point>; 6],
}

impl PhasesCollector {
    pub(super) fn add(&mut self, block: &Block) {
        let (metrics, timers) = (&block.definitions.metrics, &block.definitions.timers);
        let new_timers = &timers[self.roles.len()..];
        self.roles.extend(new_timers.iter().map(Role::of));
        self.clock = metrics.iter().position(|metric| is_wall_clock(metric));
        self.whole.resize_with(metrics.len(), Vec::new);
        for threads in block.ranks() {
            let rank = threads[0].id.node;
            let point = |value: Option<f64>| value.map(|value| Point { rank, value });
            for metric in 0..metrics.len() {
                let whole = self.whole_of(threads, metric);
                self.whole[metric].extend(point(whole));
                if let Some(wall) = whole.filter(|_| Some(metric) == self.clock) {
                    let parts = self.parts_of(threads, metric, wall);
                    for (points, value) in self.parts.iter_mut().zip(parts) {
                        points.extend(point(value.and_then(finite)));
                    }
                }
            }
        }
    }

    fn whole_of(&self, threads: &[ThreadProfile], metric: usize) -> Option<f64> {
        (threads.iter().flat_map(ThreadProfile::rows))
            .filter(|(row, _)| self.roles[row.timer as usize].is_flat())
            .filter_map(|(_, values)| finite(values[metric].inclusive))
            .reduce(f64::max)
    }

    fn parts_of(&self, threads: &[ThreadProfile], clock: usize, wall: f64) -> [Option<f64>; 6] {
        let (mut startup, mut shutdown, mut in_mpi) = (None, None, None);
        let raise = |part: &mut Option<f64>, time: f64| {
            *part = Some(part.map_or(time, |longest| longest.max(time)));
        };
        for thread in threads {
            let (mut time, mut uses_mpi) = (0.0, false);
            for (row, values) in thread.rows() {
                let role = self.roles[row.timer as usize];
                uses_mpi |= matches!(role, Role::Startup | Role::Shutdown | Role::Mpi);
                // Exclusive time, because one MPI call may run inside another.
                match role {
                    Role::Startup => raise(&mut startup, values[clock].inclusive),
                    Role::Shutdown => raise(&mut shutdown, values[clock].inclusive),
                    Role::Mpi => time += values[clock].exclusive,
                    Role::MpiOutsideWork => time -= values[clock].exclusive,
                    Role::OtherFlat | Role::Nothing => {}
                }
            }
            if uses_mpi {
                raise(&mut in_mpi, not_negative(time));
            }
        }
        let unbounded = not_negative(wall - startup.unwrap_or(0.0) - shutdown.unwrap_or(0.0));
        let recorded = (threads.iter())
            .find_map(|thread| thread.metadata(names::WORK_TIME)?.trim().parse().ok());
        let work: f64 = recorded.unwrap_or(unbounded);
        let outside_mpi = in_mpi.map(|in_mpi| not_negative(work - in_mpi));
        let before_and_after = recorded.map(|work| not_negative(unbounded - work));
        [
            Some(work),
            in_mpi,
            outside_mpi,
            startup,
            shutdown,
            before_and_after,
        ]
    }

    pub(super) fn finish(self) -> Phases {
        let spread = |points: Vec<Point>| Spread::over_threads(&points, 0);
        let [
            work,
            in_mpi,
            outside_mpi,
            startup,
            shutdown,
            before_and_after,
        ] = self.parts.map(spread);
        Phases {
            whole: self.whole.into_iter().map(spread).collect(),
            clock: self.clock,
            work,
            in_mpi,
            outside_mpi,
            startup,
            shutdown,
            before_and_after,
        }
    }
}

/// Rounding can take a difference of times below 0. Unlike `f64::max`, this keeps NaN.
fn not_negative(time: f64) -> f64 {
    if time < 0.0 { 0.0 } else { time }
}
