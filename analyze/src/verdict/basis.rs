//! The numbers that a verdict rests on, as means over ranks.

use std::borrow::Cow;

use rankprof_profile::activity::{Activity, MpiCall, MpiClass};
use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::balance::{Balance, least_saving};
use rankprof_profile::statistics::{EventStatistics, Quantity, Run, TimerStatistics};
use rankprof_profile::{Timer, names};

use crate::load::{Loaded, Selection};
use crate::subtree::unthrottled;

/// In less work than this many microseconds, one delay decides everything.
const SHORTEST_WORK: f64 = 100e3;

pub(super) struct Basis<'a> {
    pub loaded: &'a Loaded,
    pub run: &'a Run,
    pub is_subtree: bool,
    pub clock: usize,
    /// How many ranks the means are over.
    pub ranks: f64,
    pub wall: f64,
    /// Start-up, shutdown, and the time before and after.
    pub outside: [f64; 3],
    pub balance: Cow<'a, Balance>,
    /// Without start-up and shutdown.
    pub calls: Vec<Call<'a>>,
    pub uses_mpi: bool,
}

/// One MPI function.
pub(super) struct Call<'a> {
    pub function: MpiCall<'a>,
    pub name: &'a str,
    pub time: f64,
    pub calls: f64,
    /// Of the rank that has most.
    pub most_calls: f64,
    pub bytes: Option<f64>,
    /// Of a single call.
    pub median: Option<f64>,
}

/// Each timer with its statistics.
pub(super) fn timers(loaded: &Loaded) -> impl Iterator<Item = (&Timer, &TimerStatistics)> + Clone {
    let all = loaded.statistics.timers.iter();
    all.map(|of| (&loaded.definitions.timers[of.timer as usize], of))
}

impl<'a> Basis<'a> {
    /// Fails with the reason why there can be no verdict.
    pub fn new(loaded: &'a Loaded, selection: &Selection) -> Result<Self, &'static str> {
        let run = &loaded.statistics.run;
        let clock = (run.phases.clock).ok_or("the profile has no wall-clock metric")?;
        let wall = run.phases.wall().filter(|wall| wall.max > 0.0);
        let wall = wall.ok_or("the profile has no wall-clock time")?;
        let ranks = wall.count as f64;
        let call = |(timer, of): (&'a Timer, &TimerStatistics)| {
            let Activity::Mpi(function) = timer.activity()? else {
                return None;
            };
            let calls = of.over_ranks(Quantity::Calls)?;
            let all_calls = of.over_threads(Quantity::Calls)?.total;
            let bytes = of.detail.as_ref().and_then(|detail| detail.bytes);
            Some(Call {
                function,
                name: unthrottled(&timer.name),
                time: of.over_ranks(Quantity::Exclusive(clock))?.total / ranks,
                calls: all_calls / ranks,
                most_calls: calls.max,
                median: of.detail.as_ref().map(|detail| detail.median()),
                bytes: bytes.map(|bytes| bytes as f64 / ranks),
            })
        };
        let (boundaries, calls): (Vec<_>, Vec<_>) =
            (timers(loaded).filter_map(call)).partition(|call| call.function.is_boundary());
        let balance = match &run.balance {
            Some(balance) => Cow::Borrowed(balance),
            None => Cow::Owned(of_summary(wall.mean(), &boundaries, &calls)?),
        };
        let phases = &run.phases;
        let in_boundaries = |starts: bool| {
            let calls = boundaries.iter().filter(|call| {
                matches!(call.function.0, "Finalize" | "Session_finalize") != starts
            });
            calls.map(|call| call.time).sum()
        };
        let outside = match run.summary_only {
            true => [in_boundaries(true), in_boundaries(false), 0.0],
            false => [phases.startup, phases.shutdown, phases.before_and_after]
                .map(|it| it.map_or(0.0, |it| it.mean())),
        };
        Ok(Self {
            loaded,
            outside,
            run,
            is_subtree: selection.under.is_some(),
            clock,
            ranks,
            wall: wall.max,
            balance,
            uses_mpi: !(boundaries.is_empty() && calls.is_empty()),
            calls,
        })
    }

    pub fn work(&self) -> f64 {
        self.balance.work
    }

    pub fn is_too_short(&self) -> bool {
        self.work() < SHORTEST_WORK
    }

    pub fn is_worth(&self, saving: f64) -> bool {
        saving >= least_saving(self.work())
    }

    pub fn in_class(&self, class: MpiClass) -> f64 {
        self.balance.in_mpi[class as usize]
    }

    /// TAU's timers of file operations outside MPI, with their times.
    pub fn file_timers(&self) -> impl Iterator<Item = (&'a str, f64)> {
        let flat = timers(self.loaded).filter(|(timer, _)| timer.is_file_io());
        let flat = flat.filter(|(timer, _)| timer.kind() == TimerKind::Flat && !timer.is_mpi());
        flat.filter_map(|(timer, of)| {
            let time = of.over_ranks(Quantity::Exclusive(self.clock))?;
            Some((timer.name.as_str(), time.total / self.ranks))
        })
    }

    /// The part of the time outside MPI that went to files.
    pub fn other_io(&self) -> f64 {
        let time: f64 = self.file_timers().map(|(_, time)| time).sum();
        time.min(self.balance.mean_useful)
    }

    pub fn event(&self, name: &str) -> Option<&'a EventStatistics> {
        let names = &self.loaded.definitions.events;
        let mut events = self.loaded.statistics.events.iter();
        events.find(|of| names[of.event as usize] == name)
    }

    /// The place from which a call takes longest, if `--callsite` recorded any.
    pub fn site_of(&self, call: &str) -> Option<&'a str> {
        let site = |of: &EventStatistics| {
            let name = &self.loaded.definitions.events[of.event as usize];
            let of_call = name.strip_prefix(names::CALL_SITE)?.strip_prefix(call)?;
            Some((of_call.strip_prefix(" from ")?, of.total?))
        };
        let sites = self.loaded.statistics.events.iter().filter_map(site);
        Some(sites.max_by(|a, b| a.1.total_cmp(&b.1))?.0)
    }

    /// The timer under which a call takes longest.
    pub fn caller_of(&self, call: &str) -> Option<&'a str> {
        let path = |(timer, of): (&'a Timer, &TimerStatistics)| {
            let callers = timer
                .name
                .strip_suffix(call)?
                .strip_suffix(names::PATH_SEPARATOR)?;
            let time = of.over_ranks(Quantity::Exclusive(self.clock))?.total;
            Some((callers.rsplit(names::PATH_SEPARATOR).next()?.trim(), time))
        };
        let (caller, _) =
            (timers(self.loaded).filter_map(path)).max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(caller).filter(|&caller| caller != names::ROOT_TIMER)
    }
}

/// A TAU summary has means, and nothing of any one rank.
fn of_summary(wall: f64, boundaries: &[Call], calls: &[Call]) -> Result<Balance, &'static str> {
    // Each rank starts MPI once, so there are fewer such calls than threads only if it has several.
    if boundaries.iter().any(|call| call.calls < 1.0) {
        return Err("a TAU summary of threaded ranks does not tell a rank's time");
    }
    let work = (wall - boundaries.iter().map(|call| call.time).sum::<f64>()).max(0.0);
    let mut in_mpi = [0.0; 5];
    for call in calls {
        in_mpi[call.function.class() as usize] += call.time;
    }
    let useful = (work - in_mpi.iter().sum::<f64>()).max(0.0);
    Ok(Balance {
        work,
        mean_useful: useful,
        max_useful: useful,
        in_mpi,
        ..Balance::default()
    })
}
