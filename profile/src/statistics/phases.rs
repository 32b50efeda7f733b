//! Splits each rank's wall time into start-up, work in and outside MPI, and shutdown.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::spread::Point;
use super::{Spread, finite};
use crate::activity::{MpiCall, MpiClass};
use crate::kind::{TimerKind, is_wall_clock};
use crate::{Definitions, ThreadProfile, Timer, names};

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
    Mpi(MpiClass),
    OtherFlat,
    /// A path to an MPI call inside start-up or shutdown, which its flat row counts as work.
    MpiOutsideWork(MpiClass),
    Nothing,
}

impl Role {
    fn of(timer: &Timer) -> Self {
        let boundary = |frame: &str| match MpiCall::named(frame).0 {
            "Init" | "Init_thread" => Some(Self::Startup(Model::World)),
            "Finalize" => Some(Self::Shutdown(Model::World)),
            "Session_init" => Some(Self::Startup(Model::Sessions)),
            "Session_finalize" => Some(Self::Shutdown(Model::Sessions)),
            _ => None,
        };
        let last = timer.frames().last().unwrap_or_default();
        let class = || MpiCall::named(last).class();
        match (timer.kind(), timer.is_mpi()) {
            (TimerKind::Flat, true) => boundary(last).unwrap_or_else(|| Self::Mpi(class())),
            (TimerKind::Flat, false) => Self::OtherFlat,
            (TimerKind::CallPath, true)
                if timer.frames().any(|frame| boundary(frame).is_some())
                    && boundary(last).is_none() =>
            {
                Self::MpiOutsideWork(class())
            }
            _ => Self::Nothing,
        }
    }

    fn is_flat(self) -> bool {
        !matches!(self, Self::MpiOutsideWork(_) | Self::Nothing)
    }
}

/// One rank's wall time, for comparing it with the others.
pub(super) struct RankTimes {
    pub work: f64,
    /// The part of the work outside MPI.
    pub useful: f64,
    /// The rest, by class.
    pub in_mpi: [f64; 5],
    pub before_and_after: f64,
}

/// The MPI calls of a thread, or of a lane's threads together.
#[derive(Clone, Copy, Default)]
struct InMpi {
    /// By model.
    startup: [Option<f64>; 2],
    shutdown: [Option<f64>; 2],
    /// Outside start-up and shutdown, if it uses MPI at all.
    time: Option<f64>,
    /// How that is divided among the classes, in proportion.
    classes: [f64; 5],
}

impl InMpi {
    fn add(mut self, other: Self) -> Self {
        let sums = self.startup.iter_mut().chain(&mut self.shutdown);
        let others = other.startup.into_iter().chain(other.shutdown);
        for (sum, other) in sums.chain([&mut self.time]).zip(others.chain([other.time])) {
            *sum = sum.iter().copied().chain(other).reduce(|a, b| a + b);
        }
        (self.classes.iter_mut().zip(other.classes)).for_each(|(sum, time)| *sum += time);
        self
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
    pub(super) fn learn(
        &mut self,
        Definitions {
            metrics, timers, ..
        }: &Definitions,
    ) {
        let new_timers = &timers[self.roles.len()..];
        self.roles.extend(new_timers.iter().map(Role::of));
        self.clock = metrics.iter().position(|metric| is_wall_clock(metric));
        self.whole.resize_with(metrics.len(), Vec::new);
    }

    /// Gives the position of the wall-clock metric and the rank's times, if it has any.
    pub(super) fn add_rank(&mut self, lanes: &[Vec<&ThreadProfile>]) -> Option<(usize, RankTimes)> {
        let rank = lanes[0][0].id.node;
        let point = |value: Option<f64>| value.map(|value| Point { rank, value });
        let mut wall = None;
        for metric in 0..self.whole.len() {
            let whole = self.whole_of(lanes, metric);
            self.whole[metric].extend(point(whole));
            wall = wall.or(whole.filter(|_| Some(metric) == self.clock));
        }
        let clock = self.clock?;
        let (parts, classes) = self.parts_of(lanes, clock, wall?);
        let parts = parts.map(|value| value.and_then(finite));
        for (points, value) in self.parts.iter_mut().zip(parts) {
            points.extend(point(value));
        }
        let [work, in_mpi, _, _, _, before_and_after] = parts;
        let (work, in_mpi, sum) = (work?, in_mpi.unwrap_or(0.0), classes.iter().sum::<f64>());
        let times = RankTimes {
            work,
            useful: work - in_mpi,
            in_mpi: classes.map(|time| if sum > 0.0 { in_mpi * time / sum } else { 0.0 }),
            before_and_after: before_and_after.unwrap_or(0.0),
        };
        Some((clock, times))
    }

    fn whole_of(&self, lanes: &[Vec<&ThreadProfile>], metric: usize) -> Option<f64> {
        largest_sum(lanes, |thread| {
            (thread.rows())
                .filter(|(row, _)| self.roles[row.timer as usize].is_flat())
                .filter_map(|(_, values)| finite(values[metric].inclusive))
                .reduce(f64::max)
        })
    }

    fn in_mpi(&self, thread: &ThreadProfile, clock: usize) -> InMpi {
        let (mut of, mut uses_mpi, mut other_timers) = (InMpi::default(), false, 0);
        let (mut has_paths, mut under_boundaries) = (false, 0.0);
        for (row, values) in thread.rows() {
            let (role, value) = (self.roles[row.timer as usize], values[clock]);
            // Exclusive time, because one MPI call may run inside another.
            let boundary = match role {
                Role::Startup(model) => &mut of.startup[model as usize],
                Role::Shutdown(model) => &mut of.shutdown[model as usize],
                Role::Mpi(class) => {
                    of.classes[class as usize] += value.exclusive;
                    uses_mpi = true;
                    continue;
                }
                Role::MpiOutsideWork(class) => {
                    of.classes[class as usize] -= value.exclusive;
                    has_paths = true;
                    continue;
                }
                Role::OtherFlat => {
                    other_timers += 1;
                    continue;
                }
                Role::Nothing => continue,
            };
            *boundary = Some(boundary.map_or(value.inclusive, |time| time.max(value.inclusive)));
            under_boundaries += value.inclusive - value.exclusive;
            uses_mpi = true;
        }
        let mut time: f64 = of.classes.iter().sum();
        // With no timer but the root and MPI's, no call path is needed to tell what ran inside.
        if !has_paths && other_timers <= 1 {
            time -= under_boundaries;
        }
        of.time = uses_mpi.then_some(not_negative(time));
        of.classes = of.classes.map(not_negative);
        of
    }

    /// The parts, and how the time in MPI is divided among the classes.
    fn parts_of(
        &self,
        lanes: &[Vec<&ThreadProfile>],
        clock: usize,
        wall: f64,
    ) -> ([Option<f64>; 6], [f64; 5]) {
        let of_lane = |lane: &Vec<&ThreadProfile>| {
            let threads = lane.iter().map(|thread| self.in_mpi(thread, clock));
            threads.fold(InMpi::default(), InMpi::add)
        };
        let of_lanes: SmallVec<[InMpi; 1]> = lanes.iter().map(of_lane).collect();
        let largest = |time: &dyn Fn(&InMpi) -> Option<f64>| {
            of_lanes.iter().filter_map(time).reduce(f64::max)
        };
        let in_both_models = |times: fn(&InMpi) -> [Option<f64>; 2]| {
            let times = (0..2).filter_map(|model| largest(&|lane| times(lane)[model]));
            times.reduce(|a, b| a + b)
        };
        let startup = in_both_models(|lane| lane.startup);
        let shutdown = in_both_models(|lane| lane.shutdown);
        let unbounded = not_negative(wall - startup.unwrap_or(0.0) - shutdown.unwrap_or(0.0));
        // A session may be used before MPI_Init and after MPI_Finalize.
        let recorded = (lanes.iter().flatten())
            .find_map(|thread| thread.metadata(names::WORK_TIME)?.trim().parse().ok())
            .filter(|_| largest(&|lane| lane.startup[Model::Sessions as usize]).is_none());
        let work: f64 = recorded.unwrap_or(unbounded);
        let in_mpi = largest(&|lane| lane.time);
        let busiest = of_lanes.iter().find(|lane| lane.time == in_mpi);
        // So may a few other calls, such as MPI_Info_create, which no row tells apart.
        let in_mpi = in_mpi.map(|time| if time > work { work } else { time });
        let outside_mpi = in_mpi.map(|in_mpi| not_negative(work - in_mpi));
        let before_and_after = recorded.map(|work| not_negative(unbounded - work));
        let parts = [
            Some(work),
            in_mpi,
            outside_mpi,
            startup,
            shutdown,
            before_and_after,
        ];
        (parts, busiest.map_or([0.0; 5], |lane| lane.classes))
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
