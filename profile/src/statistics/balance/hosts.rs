//! Finds hosts that are slow, and hosts that have too few cores.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::gather::{Column, Job, Source};
use super::noise::{largest, mean, quantile, stands_out};
use super::{CrowdedHost, SlowHosts, SomeRanks, least_saving};
use crate::{ThreadProfile, names};

const MOST_NAMES: usize = 4;
/// Linux allows no more.
const MOST_CPUS: u32 = 8192;
/// Threads crowd a host beyond this many for each core, since some only wait for the others.
const THREADS_PER_CORE: f64 = 1.5;
/// Other processes crowd a host if a rank waits for a core for this part of its work.
const MOST_CORE_WAIT: f64 = 0.15;
/// This part of a slow host's ranks is slow, and less than the rest of any other host's.
const MOST_RANKS: f64 = 0.75;
/// A function is compared if it takes this part of the time outside MPI.
const HOT: f64 = 0.03;
/// Functions with this part of the compared time must be slower.
const NEARLY_ALL: f64 = 0.85;
/// And their calls must be slower by this part of the slowdown.
const EXPLAINED: f64 = 0.7;

#[derive(Default)]
pub(super) struct Hosts(IndexMap<String, Host>);

#[derive(Default)]
struct Host {
    ranks: u32,
    threads: u32,
    /// Known only from our own profiles. TAU gives those of one socket.
    cores: Option<u32>,
    /// The ranges of CPUs that its ranks may use.
    allowed: BTreeSet<(u32, u32)>,
    /// How many ranks said which.
    ranks_with_allowed: u32,
    /// The longest that a rank had no core, of those for which that was long.
    core_wait: Option<f64>,
}

impl Host {
    fn allowed_cpus(&self) -> Option<u32> {
        let (mut count, mut next) = (0, 0);
        for &(first, last) in &self.allowed {
            count += (last + 1).saturating_sub(first.max(next));
            next = next.max(last + 1);
        }
        (self.ranks_with_allowed == self.ranks && count > 0).then_some(count)
    }

    fn crowding(&self, name: &str) -> Option<CrowdedHost> {
        let crowded = |users, are_threads, cores| CrowdedHost {
            name: name.to_owned(),
            users,
            are_threads,
            cores,
            core_wait: None,
        };
        let by_ranks = self.allowed_cpus().filter(|&cpus| self.ranks > cpus);
        let is_few = |&cores: &u32| f64::from(self.threads) > THREADS_PER_CORE * f64::from(cores);
        let by_threads = self
            .cores
            .filter(|_| self.threads > self.ranks)
            .filter(is_few);
        (by_threads.map(|cores| crowded(self.threads, true, cores)))
            .or_else(|| by_ranks.map(|cpus| crowded(self.ranks, false, cpus)))
            .or_else(|| {
                self.core_wait.map(|_| CrowdedHost {
                    core_wait: self.core_wait,
                    ..crowded(self.ranks, false, self.ranks)
                })
            })
    }
}

/// The ranges of a list such as `0-3,8`.
fn cpu_ranges(list: &str) -> Option<Vec<(u32, u32)>> {
    let number = |text: &str| text.trim().parse().ok().filter(|&cpu| cpu < MOST_CPUS);
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        number(first).zip(number(last))
    };
    list.split(',').map(range).collect()
}

impl Hosts {
    /// Counts a rank by its main thread, and gives its host's position.
    pub fn add(&mut self, main: &ThreadProfile, threads: u32, work: f64) -> Option<u32> {
        let name = main.metadata("Hostname")?;
        let at = (self.0.get_index_of(name))
            .unwrap_or_else(|| self.0.insert_full(name.to_owned(), Host::default()).0);
        let host = &mut self.0[at];
        host.ranks += 1;
        host.threads = host.threads.saturating_add(threads);
        if host.ranks == 1 && main.metadata("rankprof Version").is_some() {
            let cores = main.metadata("CPU Cores").and_then(|it| it.parse().ok());
            host.cores = cores.filter(|&cores| cores > 0);
        }
        if let Some(ranges) = main.metadata("CPUs Allowed List").and_then(cpu_ranges) {
            host.allowed.extend(ranges);
            host.ranks_with_allowed += 1;
        }
        let waited = main
            .metadata(names::CORE_WAIT)
            .and_then(|it| it.parse::<u64>().ok());
        let harmless = least_saving(work).max(MOST_CORE_WAIT * work);
        if let Some(waited) = waited.map(|time| time as f64).filter(|&it| it > harmless) {
            host.core_wait = Some(waited.max(host.core_wait.unwrap_or(0.0)));
        }
        Some(at as u32)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn name(&self, at: u32) -> &str {
        self.0.get_index(at as usize).map_or("", |(name, _)| name)
    }

    pub fn most_crowded(&self) -> Option<CrowdedHost> {
        let load = |host: &CrowdedHost| f64::from(host.users) / f64::from(host.cores);
        let crowded = self.0.iter().filter_map(|(name, host)| host.crowding(name));
        crowded.max_by(|a, b| load(a).total_cmp(&load(b)).then(b.name.cmp(&a.name)))
    }
}

/// The slow hosts, and for each rank whether it is on one. More work seldom ends where a host
/// does, and it shows in the calls, in the instructions or in only some of the functions.
pub(super) fn slow(job: &Job) -> Option<(SlowHosts, Vec<bool>)> {
    let mut by_host = vec![Vec::new(); job.hosts.count()];
    for rank in &job.ranks {
        by_host[rank.host? as usize].push(rank.useful);
    }
    let means: Vec<f64> = by_host.iter().map(|times| mean(times)).collect();
    let (slowest, time) = largest(&means);
    let limit = time.midpoint(quantile(means.clone(), 0.5)?);
    let is_slow = |host: usize| means[host] > limit;
    let ends_with_hosts = by_host.iter().enumerate().all(|(host, times)| {
        let part = times.iter().filter(|&&time| time > limit).count() as f64 / times.len() as f64;
        if is_slow(host) {
            part >= MOST_RANKS
        } else {
            part < 1.0 - MOST_RANKS
        }
    });
    let mut hosts: Vec<usize> = (0..means.len()).filter(|&host| is_slow(host)).collect();
    // Where many are slow, it is the work that is uneven.
    let are_few = (1..=(means.len() / 4).max(1)).contains(&hosts.len());
    if !are_few || !ends_with_hosts || !stands_out(&means, mean(&means), job.is_crowded) {
        return None;
    }

    let hosts_of_ranks = job.ranks.iter().filter_map(|rank| rank.host);
    let on_slow: Vec<bool> = hosts_of_ranks.map(|host| is_slow(host as usize)).collect();
    let sides = Sides::new(&on_slow);
    let [usual_time, slow_time] = sides.means(job.useful().into_iter().enumerate());
    let slowdown = slow_time / usual_time - 1.0;
    let instructions = job.ranks.iter().map(|rank| rank.instructions);
    let are_counted = instructions.clone().all(|count| count > 0.0);
    let [usual_instructions, slow_instructions] = sides.means(instructions.enumerate());
    let functions = match are_counted {
        true if slow_instructions / usual_instructions - 1.0 > slowdown / 3.0 => return None,
        true => 0,
        // A host with one rank cannot be told from that rank.
        false if by_host[slowest].len() < 2 => return None,
        false => slower_functions(job, &sides, usual_time, slowdown)?,
    };

    hosts.sort_by(|&a, &b| means[b].total_cmp(&means[a]));
    let names = hosts.iter().take(MOST_NAMES);
    let ranks = job
        .ranks
        .iter()
        .zip(&on_slow)
        .filter(|(_, is_slow)| **is_slow);
    let found = SlowHosts {
        count: hosts.len() as u64,
        names: names
            .map(|&host| job.hosts.name(host as u32).to_owned())
            .collect(),
        ranks: SomeRanks::of(ranks.map(|(rank, _)| rank.number)),
        time,
        usual_time,
        ranks_each: [
            sides.ranks[1] / hosts.len() as f64,
            sides.ranks[0] / (means.len() - hosts.len()) as f64,
        ],
        functions,
        same_instructions: are_counted,
    };
    (slowdown.is_finite() && time - usual_time >= least_saving(job.work))
        .then_some((found, on_slow))
}

/// The ranks of the other hosts, then those of the slow ones.
struct Sides<'a> {
    on_slow: &'a [bool],
    ranks: [f64; 2],
}

impl<'a> Sides<'a> {
    fn new(on_slow: &'a [bool]) -> Self {
        let slow = on_slow.iter().filter(|&&is_slow| is_slow).count();
        let ranks = [on_slow.len() - slow, slow].map(|count| count as f64);
        Self { on_slow, ranks }
    }

    fn means(&self, values: impl Iterator<Item = (usize, f64)>) -> [f64; 2] {
        let mut means = [0.0; 2];
        for (at, value) in values {
            let side = usize::from(self.on_slow[at]);
            means[side] += value / self.ranks[side];
        }
        means
    }
}

/// How many named functions are hot, if slower calls of nearly all hot code explain the slowdown.
/// Where most code is not hot, it is enough that neither one function nor more calls do.
fn slower_functions(job: &Job, sides: &Sides, usual_time: f64, slowdown: f64) -> Option<u32> {
    let is_code = |column: &&Column| !matches!(column.source, Source::Meeting | Source::FileAccess);
    let (mut named, mut compared, mut slower, mut explained) = (0, 0.0, 0.0, 0.0);
    let mut largest_extra: f64 = 0.0;
    for column in job.columns.iter().filter(is_code) {
        let entries = || column.heavy.iter().map(|entry| (entry.at as usize, entry));
        let [usual, slow] = sides.means(entries().map(|(at, it)| (at, it.time.into())));
        let [usual_calls, slow_calls] = match column.source {
            Source::Function => sides.means(entries().map(|(at, it)| (at, it.calls.into()))),
            _ => [1.0; 2],
        };
        if usual > HOT * usual_time {
            let per_call = (slow / slow_calls) / (usual / usual_calls) - 1.0;
            compared += usual;
            if per_call >= slowdown / 4.0 {
                named += u32::from(column.source == Source::Function);
                slower += usual;
                explained += per_call * usual;
            }
        } else {
            largest_extra = largest_extra.max(slow - usual);
        }
    }
    let [usual_calls, slow_calls] = sides.means(job.ranks.iter().map(|it| it.calls).enumerate());
    let rest_is_alike = largest_extra <= slowdown * usual_time / 2.0
        && (compared >= usual_time / 2.0 || slow_calls <= usual_calls * (1.0 + slowdown / 3.0));
    (rest_is_alike
        && slower >= NEARLY_ALL * compared
        && explained >= EXPLAINED * slowdown * compared)
        .then_some(named)
}
