//! Tells which files of a series were left by another run. TAU overwrites the files of the
//! threads that it has, and leaves the rest.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use rayon::prelude::*;

use super::stamp::{SECOND, Stamp};
use super::{Member, is_same_rank, rank};
use crate::statistics::RankSet;

/// A process also lives a little outside its timers.
const UNTIMED: u64 = 10 * SECOND;
/// Hosts' clocks may well differ by this much.
const USUAL_SKEW: u64 = 600 * SECOND;
/// Not even a wrong time zone explains this.
const MOST_SKEW: u64 = 86_400 * SECOND;
const MOST_RUNS_LISTED: usize = 4;

/// Whether a file belongs to the run of the lowest rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Same,
    Doubtful,
    Other,
}

/// What is to be read, and what the user must be told.
pub(super) struct Survey {
    pub(super) kept: Vec<Member>,
    /// Which files are from which run, if some were not kept.
    pub(super) refusal: Option<String>,
    /// A note, and the ranks that it is about, if some of those kept may be from another run.
    pub(super) doubt: Option<(String, BTreeSet<u32>)>,
}

struct File {
    member: Member,
    stamp: Stamp,
    verdict: Verdict,
}

/// The files of one rank.
struct Rank {
    files: Vec<File>,
    /// That of the file which speaks for the process.
    stamp: Stamp,
}

pub(super) fn survey(root: &Path, members: &[Member]) -> Survey {
    let ranks: Vec<_> = members.chunk_by(is_same_rank).collect();
    let mut ranks: Vec<_> = (ranks.into_par_iter().map(|files| survey_rank(root, files))).collect();
    compare_ranks(&mut ranks);
    let files = || ranks.iter().flat_map(|rank| &rank.files);
    let worst = files().map(|file| file.verdict).max();
    // Once another run has surely been here, what looks like its files is taken to be.
    let is_mixed = worst == Some(Verdict::Other);
    let kept = files().filter(|file| !is_mixed || file.verdict == Verdict::Same);
    let doubt = (worst == Some(Verdict::Doubtful)).then(|| {
        let doubtful = files().filter(|file| file.verdict == Verdict::Doubtful);
        let doubtful: Vec<_> = doubtful.map(|file| &file.member).collect();
        let note = format!(
            "going by their timestamps, another run may have left {}; if so, move these away",
            describe(&doubtful)
        );
        (note, doubtful.iter().map(|member| member.id.node).collect())
    });
    Survey {
        kept: kept.map(|file| file.member.clone()).collect(),
        refusal: is_mixed.then(|| refusal(&ranks)),
        doubt,
    }
}

fn survey_rank(root: &Path, members: &[Member]) -> Rank {
    let mut files: Vec<_> = (members.iter())
        .map(|member| File {
            member: member.clone(),
            stamp: Stamp::of_file(&root.join(member.path())),
            verdict: Verdict::Same,
        })
        .collect();
    let dated = files.iter().filter(|file| file.stamp.started.is_some());
    let main = dated.min_by_key(|file| (file.member.id, std::cmp::Reverse(file.stamp.started)));
    let Some((main, mut stamp)) = main.map(|file| (file.member.id, file.stamp.clone())) else {
        let stamp = Stamp::default();
        return Rank { files, stamp };
    };
    if stamp.ended.is_none() && stamp.job.is_none() {
        let own = members.iter().filter(|member| member.id == main);
        let wall = own
            .into_iter()
            .find_map(|file| rank::wall_time(&root.join(file.path())));
        stamp.longest_life = wall.map(|wall| wall.saturating_add(UNTIMED));
    }
    for file in &mut files {
        file.verdict = compare_in_rank(&stamp, &file.stamp, file.member.id == main);
    }
    Rank { files, stamp }
}

/// The files of a rank share a clock and a process.
fn compare_in_rank(main: &Stamp, file: &Stamp, is_main_thread: bool) -> Verdict {
    let (Some(life), Some(own)) = (main.life(), file.life()) else {
        return Verdict::Same;
    };
    let is_other = match file.started {
        Some(started) if started == *life.start() => false,
        Some(_) if is_main_thread || main.pid.zip(file.pid).is_some_and(|(a, b)| a != b) => true,
        Some(started) => {
            started + SECOND < *life.start() || main.ended.is_some_and(|end| started > end)
        }
        None if own.end() >= life.start() => false,
        None if is_main_thread => true,
        // A thread's file with only an end names no process. Public data sets hold such files.
        None => return Verdict::Doubtful,
    };
    if is_other {
        Verdict::Other
    } else {
        Verdict::Same
    }
}

/// Sorts things into those of one job whose lives overlap, directly or through others.
fn overlapping<'a, T>(things: impl Iterator<Item = (&'a Stamp, T)>) -> Vec<Vec<(&'a Stamp, T)>> {
    let mut things: Vec<_> = things.collect();
    things.sort_by_key(|(stamp, _)| (&stamp.job, stamp.life().map(|life| *life.start())));
    let (mut groups, mut end) = (Vec::<Vec<(&Stamp, T)>>::new(), 0);
    for (stamp, thing) in things {
        let life = stamp.life().unwrap_or(0..=0);
        match groups.last_mut() {
            Some(group) if group[0].0.job == stamp.job && *life.start() <= end => {
                group.push((stamp, thing));
                end = end.max(*life.end());
            }
            _ => {
                groups.push(vec![(stamp, thing)]);
                end = *life.end();
            }
        }
    }
    groups
}

/// Ranks that ran at the same time.
struct Cohort<'a> {
    /// Positions in the list of ranks.
    ranks: BTreeSet<usize>,
    job: Option<&'a str>,
    hosts: HashSet<Option<&'a str>>,
    programs: HashSet<&'a str>,
    start: u64,
    end: u64,
    is_end_stated: bool,
    written: Option<u64>,
}

impl<'a> Cohort<'a> {
    /// TAU drops a rank's host name where it equals rank 0's.
    fn new(group: &[(&'a Stamp, usize)], first_host: Option<&'a str>) -> Self {
        let stamps = || group.iter().map(|&(stamp, _)| stamp);
        let lives = || stamps().filter_map(Stamp::life);
        Self {
            ranks: group.iter().map(|&(_, at)| at).collect(),
            job: group[0].0.job.as_deref(),
            hosts: (stamps().map(|stamp| stamp.host.as_deref().or(first_host))).collect(),
            programs: stamps()
                .filter_map(|stamp| stamp.program.as_deref())
                .collect(),
            start: lives().map(|life| *life.start()).min().unwrap_or(0),
            end: lives().map(|life| *life.end()).max().unwrap_or(0),
            is_end_stated: stamps().all(|stamp| stamp.ended.is_some()),
            written: stamps().filter_map(|stamp| stamp.written).max(),
        }
    }

    /// The ranks of a job are all alive at once, so either `other` is from another run or its
    /// hosts' clocks are off. It takes two signs to rule the latter out.
    fn compare(&self, other: &Self) -> Verdict {
        let is_one_clock = other
            .hosts
            .iter()
            .any(|host| host.is_some() && self.hosts.contains(host));
        if self.job != other.job {
            return Verdict::Other;
        } else if self.job.is_some() && !is_one_clock {
            return Verdict::Same;
        }
        let gap = self
            .start
            .max(other.start)
            .saturating_sub(self.end.min(other.end));
        let is_remainder = other.start < self.start && other.ranks.first() > self.ranks.last();
        let is_other_program =
            !self.programs.is_empty() && !other.programs.is_subset(&self.programs);
        let is_confirmed = gap > MOST_SKEW
            || is_other_program
            || self.lived_otherwise(other)
            || self.was_written_apart(other);
        match u8::from(is_one_clock) + u8::from(is_remainder) + u8::from(is_confirmed) {
            2.. => Verdict::Other,
            1 if is_one_clock || gap > USUAL_SKEW => Verdict::Doubtful,
            _ => Verdict::Same,
        }
    }

    fn lived_otherwise(&self, other: &Self) -> bool {
        let (a, b) = (self.end - self.start, other.end - other.start);
        self.is_end_stated && other.is_end_stated && a.abs_diff(b) > a.min(b) / 4 + 5 * SECOND
    }

    /// Whether the file system saw about the same time pass. A copy has lost this.
    fn was_written_apart(&self, other: &Self) -> bool {
        let apart = |a: u64, b: u64| a as f64 - b as f64;
        let ratio = |(a, b)| apart(a, b) / apart(self.end, other.end);
        (self.written.zip(other.written).map(ratio))
            .is_some_and(|ratio| (0.5..2.0).contains(&ratio))
    }
}

fn compare_ranks(ranks: &mut [Rank]) {
    let stamps = ranks.iter().map(|rank| &rank.stamp).zip(0..);
    let groups = overlapping(stamps.filter(|(stamp, _)| stamp.started.is_some()));
    let first_host = ranks.first().and_then(|rank| rank.stamp.host.as_deref());
    let mut cohorts: Vec<_> = (groups.iter().map(|group| Cohort::new(group, first_host))).collect();
    cohorts.sort_by_key(|cohort| cohort.ranks.first().copied());
    let others = cohorts.iter().skip(1);
    let verdicts: Vec<_> =
        (others.map(|other| (cohorts[0].compare(other), other.ranks.clone()))).collect();
    for (verdict, positions) in verdicts {
        for at in positions {
            (ranks[at].files.iter_mut()).for_each(|file| file.verdict = file.verdict.max(verdict));
        }
    }
}

fn refusal(ranks: &[Rank]) -> String {
    let files = ranks.iter().flat_map(|rank| {
        rank.files.iter().map(move |file| {
            // The rank's stamp is the fuller one.
            let is_its = compare_in_rank(&rank.stamp, &file.stamp, true) == Verdict::Same;
            (if is_its { &rank.stamp } else { &file.stamp }, file)
        })
    });
    let (kept, others): (Vec<_>, _) = files.partition(|(_, file)| file.verdict == Verdict::Same);
    let mut runs = overlapping(others.into_iter());
    runs.reverse();
    runs.insert(0, kept);
    let listed = runs.iter().take(MOST_RUNS_LISTED).map(|run| {
        let mut members: Vec<_> = run.iter().map(|(_, file)| &file.member).collect();
        members.sort();
        let dated = run.iter().find(|(stamp, _)| stamp.life().is_some());
        format!(
            "{} left {}",
            dated.unwrap_or(&run[0]).0.run(),
            describe(&members)
        )
    });
    let listed = listed.collect::<Vec<_>>().join("; ");
    let more = if runs.len() > MOST_RUNS_LISTED {
        "; ..."
    } else {
        ""
    };
    format!(
        "the directory has files of different runs: {listed}{more}. Move each run's files to a \
         directory of its own. With --recover, only the first of these runs is read"
    )
}

/// Such as `5 files of ranks 4-8 (profile.4.0.0, profile.5.0.0, ..., profile.8.0.0)`.
fn describe(members: &[&Member]) -> String {
    let name = |member: &&Member| member.path().display().to_string();
    let names = match members {
        [only] => return name(only),
        [first, second, _, _, .., last] => {
            [name(first), name(second), "...".into(), name(last)].join(", ")
        }
        _ => members.iter().map(name).collect::<Vec<_>>().join(", "),
    };
    let ranks = RankSet::of(members.iter().map(|member| member.id.node).collect());
    let noun = if ranks.count() == 1 { "rank" } else { "ranks" };
    format!("{} files of {noun} {ranks:.8} ({names})", members.len())
}
