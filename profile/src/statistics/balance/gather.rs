//! Keeps, of each rank, its times and those of its heavy functions.

use std::collections::HashMap;
use std::mem;

use super::hosts::{self, Hosts};
use super::threads::{self, LaneTimes, Usage};
use super::{Balance, imbalance};
use crate::activity::Activity;
use crate::statistics::phases::RankTimes;
use crate::{Definitions, ThreadProfile, Timer};

/// A function that takes less of a rank's work counts only towards the mean. That leaves at most
/// 100 values of a rank, however many timers it has.
const HEAVY: f64 = 0.01;
/// No real time or count is larger, and sums and products of such values stay finite.
const LARGEST: f64 = 1e100;
const INSTRUCTIONS: [&str; 2] = ["PAPI_TOT_INS", "instructions"];
const UNTIMED: usize = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Untimed,
    Function,
    Sampled,
    /// MPI-IO that a rank does by itself.
    FileAccess,
    /// A collective in which all wait for the last.
    Meeting,
}

/// One function over the ranks.
pub(super) struct Column {
    pub name: String,
    pub source: Source,
    /// The sums over all ranks.
    pub time: f64,
    pub calls: f64,
    /// How many ranks ran it.
    pub ranks: usize,
    pub heavy: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// A position in [`Job::ranks`].
    pub at: u32,
    pub time: f32,
    pub calls: f32,
}

impl Column {
    fn new(name: &str, source: Source) -> Self {
        Self {
            name: name.to_owned(),
            source,
            time: 0.0,
            calls: 0.0,
            ranks: 0,
            heavy: Vec::new(),
        }
    }

    /// The time of every rank. Those where the function is light get their mean.
    pub fn times(&self, ranks: usize) -> Vec<f64> {
        let heavy: f64 = self.heavy.iter().map(|entry| f64::from(entry.time)).sum();
        let light = (self.time - heavy).max(0.0) / (ranks - self.heavy.len()).max(1) as f64;
        let mut times = vec![light; ranks];
        for entry in &self.heavy {
            times[entry.at as usize] = entry.time.into();
        }
        times
    }
}

#[derive(Clone, Copy)]
pub(super) struct Rank {
    pub number: u32,
    /// A position in [`Job::hosts`].
    pub host: Option<u32>,
    /// Its time outside MPI.
    pub useful: f64,
    /// Its calls of timed functions.
    pub calls: f64,
    /// The instructions that it executed outside MPI, or 0 if they were not counted.
    pub instructions: f64,
    pub threads: Option<Usage>,
}

/// All that was gathered.
pub(super) struct Job {
    /// In ascending order.
    pub ranks: Vec<Rank>,
    pub columns: Vec<Column>,
    pub hosts: Hosts,
    /// The longest work of a rank.
    pub work: f64,
    pub is_crowded: bool,
}

/// What a timer's rows add to.
#[derive(Clone, Copy)]
enum Use {
    Nothing,
    Untimed,
    Function(u32),
    /// An OpenMP region whose later calls count as untimed.
    ThrottledRegion(u32),
    Sampled(u32),
    Mpi(Option<u32>),
    Waiting,
    SampledWaiting,
}

/// Time and calls by column, of which few are in use at once.
#[derive(Default)]
struct Sums {
    values: Vec<[f64; 2]>,
    used: Vec<u32>,
}

impl Sums {
    fn at(&mut self, column: u32) -> &mut [f64; 2] {
        let value = &mut self.values[column as usize];
        if *value == [0.0; 2] {
            self.used.push(column);
        }
        value
    }

    fn add(&mut self, column: u32, time: f64, calls: f64) {
        let sum = self.at(column);
        *sum = [sum[0] + time, sum[1] + sane(calls)];
    }

    fn drain(&mut self) -> impl Iterator<Item = (u32, [f64; 2])> {
        let take = |column: u32| (column, mem::take(&mut self.values[column as usize]));
        self.used
            .drain(..)
            .map(take)
            .filter(|(_, sum)| *sum != [0.0; 2])
    }
}

/// What is unavailable or absurd counts as 0.
fn sane(value: f64) -> f64 {
    if value > 0.0 && value < LARGEST {
        value
    } else {
        0.0
    }
}

pub(in crate::statistics) struct BalanceCollector {
    uses: Vec<Use>,
    positions: HashMap<(Source, String), u32>,
    callers_of_startup: Vec<u32>,
    instructions: Option<usize>,
    of_lane: Sums,
    of_rank: Sums,
    in_mpi: [f64; 5],
    job: Job,
}

impl Default for BalanceCollector {
    fn default() -> Self {
        Self {
            uses: Vec::new(),
            positions: HashMap::new(),
            callers_of_startup: Vec::new(),
            instructions: None,
            of_lane: Sums::default(),
            of_rank: Sums::default(),
            in_mpi: [0.0; 5],
            job: Job {
                ranks: Vec::new(),
                columns: vec![Column::new("", Source::Untimed)],
                hosts: Hosts::default(),
                work: 0.0,
                is_crowded: false,
            },
        }
    }
}

impl BalanceCollector {
    pub fn learn(&mut self, definitions: &Definitions) {
        for timer in &definitions.timers[self.uses.len()..] {
            let new = self.use_of(timer);
            self.uses.push(new);
        }
        for sums in [&mut self.of_lane, &mut self.of_rank] {
            sums.values.resize(self.job.columns.len(), [0.0; 2]);
        }
        let mut metrics = definitions.metrics.iter();
        self.instructions = metrics.position(|metric| INSTRUCTIONS.contains(&metric.as_str()));
    }

    fn use_of(&mut self, timer: &Timer) -> Use {
        let mut column = |name: &str, source| {
            let position = self.positions.entry((source, name.to_owned()));
            *position.or_insert_with(|| {
                self.job.columns.push(Column::new(name, source));
                self.job.columns.len() as u32 - 1
            })
        };
        let callers = timer.callers_of_startup().into_iter();
        self.callers_of_startup
            .extend(callers.map(|name| column(name, Source::Function)));
        match timer.activity() {
            None => Use::Nothing,
            Some(Activity::Untimed) => Use::Untimed,
            Some(Activity::Function(name)) if timer.is_throttled() && name.contains("OpenMP") => {
                Use::ThrottledRegion(column(name, Source::Function))
            }
            Some(Activity::Function(name)) => Use::Function(column(name, Source::Function)),
            Some(Activity::Sampled(name)) => Use::Sampled(column(name, Source::Sampled)),
            Some(Activity::Mpi(call)) if call.is_meeting() => {
                Use::Mpi(Some(column(&timer.name, Source::Meeting)))
            }
            Some(Activity::Mpi(call)) if call.is_independent_io() => {
                Use::Mpi(Some(column(&timer.name, Source::FileAccess)))
            }
            Some(Activity::Mpi(_)) => Use::Mpi(None),
            Some(Activity::Waiting) => Use::Waiting,
            Some(Activity::SampledWaiting) => Use::SampledWaiting,
        }
    }

    /// A rank's time in a function is that of its slowest lane.
    pub fn add_rank(&mut self, lanes: &[Vec<&ThreadProfile>], clock: usize, times: &RankTimes) {
        let (work, useful) = (sane(times.work), sane(times.useful));
        let mut of_lanes = Vec::with_capacity(lanes.len());
        for lane in lanes {
            let mut of_lane = self.add_lane(lane, clock);
            // Outside its timers a worker idles, while the main thread computes.
            if of_lanes.is_empty() {
                self.leave_out(sane(times.before_and_after), &mut of_lane);
                let unsampled = sane(of_lane.untimed - of_lane.sampled - of_lane.sampled_waiting);
                self.of_lane.add(UNTIMED as u32, unsampled, 1.0);
            }
            of_lanes.push(of_lane);
            if lanes.len() > 1 {
                for (column, sum) in self.of_lane.drain() {
                    let slowest = self.of_rank.at(column);
                    if sum > *slowest {
                        *slowest = sum;
                    }
                }
            }
        }
        let at = self.job.ranks.len() as u32;
        let sums = match lanes.len() {
            1 => &mut self.of_lane,
            _ => &mut self.of_rank,
        };
        let mut all_calls = 0.0;
        for (column, [time, calls]) in sums.drain() {
            let column = &mut self.job.columns[column as usize];
            column.time += time;
            column.calls += calls;
            column.ranks += 1;
            all_calls += if column.source == Source::Function {
                calls
            } else {
                0.0
            };
            if time > HEAVY * work {
                let [time, calls] = [time, calls].map(|value| (value as f32).min(f32::MAX));
                column.heavy.push(Entry { at, time, calls });
            }
        }
        for (sum, time) in self.in_mpi.iter_mut().zip(times.in_mpi) {
            *sum += sane(time);
        }
        self.job.work = self.job.work.max(work);
        self.job.ranks.push(Rank {
            number: lanes[0][0].id.node,
            host: self.job.hosts.add(lanes[0][0], lanes.len() as u32, work),
            useful,
            calls: all_calls,
            instructions: of_lanes.iter().map(|lane| lane.instructions).sum(),
            threads: threads::usage(&of_lanes),
        });
    }

    /// Takes the time before and after the work from the code that most likely has it.
    fn leave_out(&mut self, time: f64, lane: &mut LaneTimes) {
        let mut rest = sane(time - lane.untimed);
        lane.untimed = sane(lane.untimed - time);
        for &column in &self.callers_of_startup {
            let [of_function, _] = self.of_lane.at(column);
            let taken = rest.min(*of_function);
            *of_function -= taken;
            lane.timed -= taken;
            rest -= taken;
        }
    }

    fn add_lane(&mut self, lane: &[&ThreadProfile], clock: usize) -> LaneTimes {
        let mut times = LaneTimes::default();
        for (row, values) in lane.iter().flat_map(|thread| thread.rows()) {
            let (used, time) = (self.uses[row.timer as usize], sane(values[clock].exclusive));
            let (sum, column) = match used {
                Use::Nothing => continue,
                Use::Untimed => (&mut times.untimed, None),
                Use::Function(column) => (&mut times.timed, Some(column)),
                Use::ThrottledRegion(column) => {
                    times.has_throttled_region = true;
                    (&mut times.timed, Some(column))
                }
                Use::Sampled(column) => (&mut times.sampled, Some(column)),
                Use::Mpi(column) => (&mut times.in_mpi, column),
                Use::Waiting => (&mut times.waiting, None),
                Use::SampledWaiting => (&mut times.sampled_waiting, None),
            };
            *sum += time;
            if let Some(column) = column {
                self.of_lane.add(column, time, row.calls);
            }
            if let Some(metric) = self.instructions
                && matches!(
                    used,
                    Use::Untimed | Use::Function(_) | Use::ThrottledRegion(_)
                )
            {
                times.instructions += sane(values[metric].exclusive);
            }
        }
        times
    }

    pub fn finish(self) -> Balance {
        let mut job = self.job;
        job.sort_ranks();
        let crowded = job.hosts.most_crowded();
        job.is_crowded = crowded
            .as_ref()
            .is_some_and(|host| host.core_wait.is_none());
        let count = job.ranks.len().max(1) as f64;
        let useful = || job.ranks.iter().map(|rank| rank.useful);
        let (slow_hosts, on_slow_host) = hosts::slow(&job).unzip();
        Balance {
            work: job.work,
            mean_useful: useful().sum::<f64>() / count,
            max_useful: useful().fold(0.0, f64::max),
            in_mpi: self.in_mpi.map(|sum| sum / count),
            crowded,
            slow_hosts,
            imbalances: imbalance::find(&job, &on_slow_host.unwrap_or_default()),
            idle_threads: threads::idle(&job),
        }
    }
}

impl Job {
    /// Files hold the ranks in any order.
    fn sort_ranks(&mut self) {
        let numbers: Vec<u32> = self.ranks.iter().map(|rank| rank.number).collect();
        if numbers.is_sorted() {
            return;
        }
        let mut order: Vec<usize> = (0..numbers.len()).collect();
        order.sort_by_key(|&at| numbers[at]);
        self.ranks = order.iter().map(|&at| self.ranks[at]).collect();
        let mut moved_to = vec![0; order.len()];
        for (new, old) in (0..).zip(order) {
            moved_to[old] = new;
        }
        for entry in self.columns.iter_mut().flat_map(|column| &mut column.heavy) {
            entry.at = moved_to[entry.at as usize];
        }
    }

    /// Each rank's time outside MPI.
    pub fn useful(&self) -> Vec<f64> {
        self.ranks.iter().map(|rank| rank.useful).collect()
    }
}
