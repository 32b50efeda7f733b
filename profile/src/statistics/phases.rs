//! Splits each rank's wall time into start-up, work in and outside MPI, and shutdown.

use serde::{Deserialize, Serialize};

use super::spread::Point;
use super::{Spread, finite, lanes};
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
    /// The part of the work in MPI calls, on the thread that spent most in them. Threads that ran
    /// one after another count as one.
    pub in_mpi: Option<Spread>,
    /// The rest of the work.
    pub outside_mpi: Option<Spread>,
    /// In `MPI_Init` or `MPI_Init_thread`, and in `MPI_Session_init`.
    pub startup: Option<Spread>,
    /// In `MPI_Finalize` and `MPI_Session_finalize`.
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

/// The two ways to start and end MPI. A program may use both.
#[derive(Clone, Copy, PartialEq)]
enum Model {
    World,
    Sessions,
}

/// What a timer's rows add to.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Startup(Model),
    Shutdown(Model),
    Mpi,
    OtherFlat,
    /// A path to an MPI call inside start-up or shutdown, which its flat row counts as work.
    MpiOutsideWork,
    Nothing,
}

impl Role {
    fn of(timer: &Timer) -> Self {
        let boundary = |frame: &str| match frame.trim_end_matches("()") {
            "MPI_Init" | "MPI_Init_thread" => Some(Self::Startup(Model::World)),
            "MPI_Finalize" => Some(Self::Shutdown(Model::World)),
            "MPI_Session_init" => Some(Self::Startup(Model::Sessions)),
            "MPI_Session_finalize" => Some(Self::Shutdown(Model::Sessions)),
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
            let (rank, lanes) = (threads[0].id.node, lanes::of(threads));
            let point = |value: Option<f64>| value.map(|value| Point { rank, value });
            for metric in 0..metrics.len() {
                let whole = self.whole_of(&lanes, metric);
                self.whole[metric].extend(point(whole));
                if let Some(wall) = whole.filter(|_| Some(metric) == self.clock) {
                    let parts = self.parts_of(&lanes, metric, wall);
                    for (points, value) in self.parts.iter_mut().zip(parts) {
                        points.extend(point(value.and_then(finite)));
                    }
                }
            }
        }
    }

    fn whole_of(&self, lanes: &[Vec<&ThreadProfile>], metric: usize) -> Option<f64> {
        largest_sum(lanes, |thread| {
            (thread.rows())
                .filter(|(row, _)| self.roles[row.timer as usize].is_flat())
                .filter_map(|(_, values)| finite(values[metric].inclusive))
                .reduce(f64::max)
        })
    }

    /// A thread's time in MPI calls outside start-up and shutdown, if it uses MPI.
    fn in_mpi(&self, thread: &ThreadProfile, clock: usize) -> Option<f64> {
        let (mut time, mut uses_mpi, mut other_timers) = (0.0, false, 0);
        let (mut by_paths, mut under_boundaries) = (None, 0.0);
        for (row, values) in thread.rows() {
            let (role, value) = (self.roles[row.timer as usize], values[clock]);
            uses_mpi |= matches!(role, Role::Startup(_) | Role::Shutdown(_) | Role::Mpi);
            // Exclusive time, because one MPI call may run inside another.
            match role {
                Role::Startup(_) | Role::Shutdown(_) => {
                    under_boundaries += value.inclusive - value.exclusive
                }
                Role::Mpi => time += value.exclusive,
                Role::MpiOutsideWork => *by_paths.get_or_insert(0.0) += value.exclusive,
                Role::OtherFlat => other_timers += 1,
                Role::Nothing => {}
            }
        }
        // With no timer but the root and MPI's, no call path is needed to tell what ran inside.
        let outside_work = by_paths.or((other_timers <= 1).then_some(under_boundaries));
        uses_mpi.then(|| not_negative(time - outside_work.unwrap_or(0.0)))
    }

    fn parts_of(&self, lanes: &[Vec<&ThreadProfile>], clock: usize, wall: f64) -> [Option<f64>; 6] {
        let time_in = |role: Role| {
            largest_sum(lanes, |thread| {
                let rows = thread
                    .rows()
                    .filter(|(row, _)| self.roles[row.timer as usize] == role);
                rows.map(|(_, values)| values[clock].inclusive)
                    .reduce(f64::max)
            })
        };
        let [startup, shutdown] = [Role::Startup, Role::Shutdown].map(|role| {
            let times = [Model::World, Model::Sessions].map(|model| time_in(role(model)));
            times.into_iter().flatten().reduce(|a, b| a + b)
        });
        let unbounded = not_negative(wall - startup.unwrap_or(0.0) - shutdown.unwrap_or(0.0));
        // A session may be used before MPI_Init and after MPI_Finalize.
        let recorded = (lanes.iter().flatten())
            .find_map(|thread| thread.metadata(names::WORK_TIME)?.trim().parse().ok())
            .filter(|_| time_in(Role::Startup(Model::Sessions)).is_none());
        let work: f64 = recorded.unwrap_or(unbounded);
        // So may a few other calls, such as MPI_Info_create, which no row tells apart.
        let in_mpi = largest_sum(lanes, |thread| self.in_mpi(thread, clock))
            .map(|time| if time > work { work } else { time });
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

/// Adds up a value within each lane, and gives the largest sum.
fn largest_sum(
    lanes: &[Vec<&ThreadProfile>],
    value: impl Fn(&ThreadProfile) -> Option<f64>,
) -> Option<f64> {
    let sum = |lane: &Vec<&ThreadProfile>| {
        lane.iter()
            .filter_map(|thread| value(thread))
            .reduce(|a, b| a + b)
    };
    lanes.iter().filter_map(sum).reduce(f64::max)
}

/// Rounding can take a difference of times below 0. Unlike `f64::max`, this keeps NaN.
fn not_negative(time: f64) -> f64 {
    if time < 0.0 { 0.0 } else { time }
}
