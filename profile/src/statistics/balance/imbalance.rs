//! Finds the functions in which some ranks work while the others wait.

use super::gather::{Column, Job, Source};
use super::noise::{largest, mean, quantile, stands_out};
use super::{Cause, Imbalance, Shape, SomeRanks, least_saving};

/// A function is looked at if its slowest rank exceeds its mean by this part of the work.
const LEAST_EXCESS: f64 = 0.01;
const MOST_CANDIDATES: usize = 24;
const MOST_CAUSES: usize = 3;
/// Work is serial if no second rank has this part of the first's time.
const SERIAL: f64 = 0.1;
/// And the others have no more together, or this part of it each.
const NEXT_TO_NOTHING: f64 = 0.001;
/// Functions that account for this part of the ranks' difference in total stand for all of it.
const EXPLAINED: f64 = 0.8;
/// The other ranks must have waited for this part of an excess.
const AWAITED: f64 = 0.5;
/// Or for this, if some never run the function, and so may have other work at the same time.
const AWAITED_WITH_ROLES: f64 = 0.9;
/// So many ranks may be left out of a phase, as I/O servers are.
const BYSTANDERS: f64 = 0.05;
/// A count of n samples is uncertain by the root of n. An excess must be this many times that.
const SAMPLING_ERRORS: f64 = 4.0;

/// A time of each rank, where the largest holds the others up.
struct Times {
    values: Vec<f64>,
    mean: f64,
    worst: usize,
}

impl Times {
    fn new(values: Vec<f64>) -> Self {
        let (mean, (worst, _)) = (mean(&values), largest(&values));
        Self {
            values,
            mean,
            worst,
        }
    }

    fn excess_of(&self, at: usize) -> f64 {
        self.values[at] - self.mean
    }

    fn excess(&self) -> f64 {
        self.excess_of(self.worst)
    }

    fn is_slow(&self, at: usize) -> bool {
        self.excess_of(at) >= self.excess() / 3.0
    }

    /// A straggler among many ranks does little of their work, however slow it is.
    fn is_serial(&self) -> bool {
        let (worst, ranks) = (self.values[self.worst], self.values.len() as f64);
        let others = self.mean * ranks - worst;
        others <= worst * (NEXT_TO_NOTHING * ranks).max(1.0)
            && self
                .values
                .iter()
                .filter(|&&time| time > SERIAL * worst)
                .count()
                == 1
    }

    fn stands_out(&self, job: &Job) -> bool {
        stands_out(&self.values, self.mean, job.is_crowded)
    }
}

struct Found<'a> {
    shape: Shape,
    times: Times,
    saving: f64,
    columns: Vec<&'a Column>,
}

/// Leaves out what happens on the ranks that `on_slow_host` marks, if it is not empty.
pub(super) fn find(job: &Job, on_slow_host: &[bool]) -> Vec<Imbalance> {
    if job.ranks.len() < 2 {
        return Vec::new();
    }
    let total = Times::new(job.useful());
    let mut found = in_functions(job);
    if found.is_empty() {
        found = at_collectives(job, &total);
    }
    add_total(job, &mut found);
    found.retain(|it| on_slow_host.get(it.times.worst) != Some(&true));
    found.sort_by(|a, b| b.saving.total_cmp(&a.saving));
    found.iter().map(|it| describe(job, it, &total)).collect()
}

/// The functions that are uneven beyond noise, the worst first.
fn uneven_functions(job: &Job) -> Vec<(&Column, Times)> {
    let ranks = job.ranks.len();
    let excess = |column: &Column| {
        let worst = (column.heavy.iter()).max_by(|a, b| a.time.total_cmp(&b.time))?;
        let excess = f64::from(worst.time) - column.time / ranks as f64;
        let error = match column.source {
            Source::Function | Source::FileAccess => 0.0,
            Source::Sampled => f64::from(worst.time / worst.calls.max(1.0).sqrt()),
            Source::Untimed | Source::Meeting => return None,
        };
        (excess > LEAST_EXCESS * job.work && excess > SAMPLING_ERRORS * error).then_some(excess)
    };
    let columns = job.columns.iter();
    let mut columns: Vec<_> = columns.filter_map(|it| Some((it, excess(it)?))).collect();
    columns.sort_by(|a, b| b.1.total_cmp(&a.1));
    (columns.into_iter().take(MOST_CANDIDATES))
        .map(|(column, _)| (column, Times::new(column.times(ranks))))
        .filter(|(_, times)| times.stands_out(job))
        .collect()
}

/// Functions that are slow on the same rank make one imbalance.
fn in_functions(job: &Job) -> Vec<Found<'_>> {
    let (mut functions, mut found) = (uneven_functions(job), Vec::new());
    while let Some((_, first)) = functions.first() {
        let (worst, is_serial) = (first.worst, first.is_serial());
        let belongs = |(_, times): &mut (_, Times)| {
            times.excess_of(worst) >= times.excess() / 2.0 && times.is_serial() == is_serial
        };
        let (mut sums, mut columns) = (vec![0.0; job.ranks.len()], Vec::new());
        for (column, times) in functions.extract_if(.., belongs) {
            (sums.iter_mut().zip(times.values)).for_each(|(sum, time)| *sum += time);
            columns.push(column);
        }
        let times = Times::new(sums);
        let saving = awaited_excess(job, &times);
        let has_roles = !is_serial && columns[0].ranks < job.ranks.len();
        let awaited = if has_roles {
            AWAITED_WITH_ROLES
        } else {
            AWAITED
        };
        if saving >= least_saving(job.work) && saving >= awaited * times.excess() {
            found.push(Found {
                shape: Shape::Functions,
                times,
                saving,
                columns,
            });
        }
    }
    found
}

/// The part of the excess that the other ranks can have waited for. It is small where they run
/// other functions meanwhile.
fn awaited_excess(job: &Job, times: &Times) -> f64 {
    let ranks = job.ranks.iter().zip(&times.values);
    let with_waiting = ranks.map(|(rank, time)| time + job.work - rank.useful);
    let longest_phase = quantile(with_waiting.collect(), BYSTANDERS).unwrap_or(0.0);
    times.excess().min(longest_phase - times.mean)
}

/// With no function to go by, phases still show where different ranks come last to different
/// collectives. A single such collective says no more than the ranks' totals.
fn at_collectives<'a>(job: &'a Job, total: &Times) -> Vec<Found<'a>> {
    let (ranks, least) = (job.ranks.len(), least_saving(job.work));
    let is_long = |column: &&Column| {
        column.source == Source::Meeting
            && column.ranks == ranks
            && column.time / ranks as f64 >= least
    };
    let late = |column: &'a Column| {
        let times = Times::new(column.times(ranks).iter().map(|wait| -wait).collect());
        let (saving, mean_wait) = (times.excess(), -times.mean);
        let is_late = saving >= least.max(0.75 * mean_wait)
            && stands_out(&times.values, total.mean, job.is_crowded);
        is_late.then(|| Found {
            shape: Shape::Arrival,
            times,
            saving,
            columns: vec![column],
        })
    };
    let found: Vec<_> = job
        .columns
        .iter()
        .filter(is_long)
        .filter_map(late)
        .collect();
    let differ = |a: &Found| found.iter().any(|b| !b.times.is_slow(a.times.worst));
    if found.iter().any(differ) {
        found
    } else {
        Vec::new()
    }
}

/// Adds the difference in total, unless it is explained. It replaces what explains too little.
fn add_total<'a>(job: &'a Job, found: &mut Vec<Found<'a>>) {
    let times = Times::new(job.useful());
    let is_part = |it: &Found| it.times.is_slow(times.worst);
    let explained: f64 = found
        .iter()
        .filter(|it| is_part(it))
        .map(|it| it.saving)
        .sum();
    let is_serial_part = |it: &&Found| is_part(it) && it.times.is_serial();
    let serial: Vec<_> = found.iter().filter(is_serial_part).collect();
    let saving = times.excess() - serial.iter().map(|it| it.saving).sum::<f64>();
    if saving < least_saving(job.work)
        || explained >= EXPLAINED * times.excess()
        || !times.stands_out(job)
    {
        return;
    }
    let is_cause = |column: &&Column| {
        let mut named = serial.iter().flat_map(|it| &it.columns);
        !matches!(column.source, Source::Meeting | Source::FileAccess)
            && !named.any(|other| std::ptr::eq(*other, *column))
    };
    let columns = job.columns.iter().filter(is_cause).collect();
    found.retain(|it| !is_part(it) || it.times.is_serial());
    found.push(Found {
        shape: Shape::Total,
        times,
        saving,
        columns,
    });
}

fn describe(job: &Job, found: &Found, total: &Times) -> Imbalance {
    let times = &found.times;
    let slow = || {
        (job.ranks.iter().enumerate()).filter_map(|(at, rank)| times.is_slow(at).then_some(rank))
    };
    let worst = &job.ranks[times.worst];
    let host = worst
        .host
        .filter(|_| job.hosts.count() > 1 && slow().all(|it| it.host == worst.host));
    let (best, _) = largest(&Vec::from_iter(times.values.iter().map(|time| -time)));
    let is_exact =
        found.shape == Shape::Total || found.columns.iter().all(|it| it.heavy.len() == it.ranks);
    Imbalance {
        shape: found.shape,
        is_serial: found.shape != Shape::Arrival && times.is_serial(),
        cancels_in_total: total.excess_of(times.worst) < found.saving / 3.0,
        ranks: SomeRanks::of(slow().map(|rank| rank.number)),
        worst_rank: worst.number,
        host: host.map(|host| job.hosts.name(host).to_owned()),
        worst: times.values[times.worst].abs(),
        mean: times.mean.abs(),
        best: is_exact.then(|| (job.ranks[best].number, times.values[best].abs())),
        saving: found.saving,
        functions: found.columns.len() as u64,
        causes: causes(job, found),
    }
}

fn causes(job: &Job, found: &Found) -> Vec<Cause> {
    let ranks = job.ranks.len() as f64;
    let cause = |column: &&Column| {
        let name = (column.source != Source::Untimed).then(|| column.name.clone());
        if column.source == Source::Meeting {
            let (excess, calls) = (found.saving, None);
            return Some(Cause {
                name,
                excess,
                calls,
                ranks: column.ranks as u64,
            });
        }
        let entry = (column.heavy.iter()).find(|it| it.at as usize == found.times.worst)?;
        let has_calls = matches!(column.source, Source::Function | Source::FileAccess);
        Some(Cause {
            name,
            excess: f64::from(entry.time) - column.time / ranks,
            calls: has_calls.then_some([entry.calls.into(), column.calls / column.ranks as f64]),
            ranks: column.ranks as u64,
        })
    };
    let mut causes: Vec<Cause> = found.columns.iter().filter_map(cause).collect();
    causes.sort_by(|a, b| b.excess.total_cmp(&a.excess));
    let least = causes.first().map_or(0.0, |first| first.excess / 10.0);
    causes.retain(|cause| cause.excess > least.max(0.0));
    causes.truncate(MOST_CAUSES);
    causes
}
