//! Slow hosts and idle threads.

use rankprof_profile::activity::Activity;
use rankprof_profile::statistics::balance::{IdleThreads, SlowHosts};
use rankprof_profile::statistics::{Quantity, Spread};

use super::{Finding, Saving, Unexplained, listed};
use crate::output::counted;
use crate::verdict::basis::{Basis, timers};
use crate::verdict::words::{count, list, name, ranks, sentences, time};

/// A function is named as a cause of idle threads if it wastes this part of the saving.
const NOTABLE: f64 = 0.25;

pub(super) fn slow_hosts(basis: &Basis, left: &mut Unexplained) -> Option<Finding> {
    let it = basis.balance.slow_hosts.as_ref()?;
    let saving = it.time - it.usual_time;
    left.0 = (left.0 - saving).max(0.0);
    let more = it.count.saturating_sub(it.names.len() as u64);
    let more = (more > 0).then(|| format!("{more} more"));
    let names = list(it.names.iter().cloned().chain(more));
    let (title, which) = match it.count {
        1 => (format!("Slow host {names}"), "it"),
        _ => (format!("Slow hosts {names}"), "them"),
    };
    let [here, elsewhere] = it.ranks_each;
    let is_fuller = here >= elsewhere + 1.0;
    let times = format!(
        "Outside MPI, {} there take {} against {} on the other hosts.",
        ranks(&it.ranks),
        time(it.time),
        time(it.usual_time)
    );
    let fuller = format!(
        "There are {} ranks on a host there, against {}.",
        count(here),
        count(elsewhere)
    );
    Some(Finding {
        evidence: sentences([
            Some(times),
            Some(same_work(it)),
            is_fuller.then_some(fuller),
        ]),
        next_step: match is_fuller {
            true => "Place the same number of ranks on each host.".to_owned(),
            false => format!(
                "Run without {which}. If that helps, check the clock speed, memory, binding and other processes there."
            ),
        },
        ranks: listed(&it.ranks),
        hosts: it.names.clone(),
        ..Finding::new(basis, "slow_host", title, Saving::About(saving))
    })
}

fn same_work(it: &SlowHosts) -> String {
    match it.functions {
        _ if it.same_instructions => "They execute no more instructions.".to_owned(),
        0 => "The slow ranks end where the hosts do, but with no hot function to compare, more work cannot be ruled out.".to_owned(),
        1 => "Each call of the one hot function takes longer, which more work for just these ranks would also cause.".to_owned(),
        functions => format!("Each call takes longer, in {functions} hot functions alike."),
    }
}

/// A function that its ranks' threads do not share evenly.
struct Unshared<'a> {
    function: &'a str,
    over_ranks: Spread,
    /// How many threads of a rank run it, on average.
    threads: f64,
    /// The time that its slowest thread takes beyond an even share.
    wasted: f64,
}

impl Unshared<'_> {
    /// The evidence and the next step.
    fn words(&self, all_threads: u32) -> (String, &'static str) {
        let (function, spread) = (name(self.function), self.over_ranks);
        let least = spread
            .worst
            .and_then(|worst| Some((worst.rank, worst.least_thread?)));
        // The main thread may only wait for the others.
        match least.filter(|_| self.threads + 1.0 >= f64::from(all_threads)) {
            Some((rank, least)) => (
                format!(
                    "The threads of rank {rank} spend from {} to {} in {function}.",
                    time(least),
                    time(spread.max)
                ),
                "Divide that work more evenly among the threads, as a dynamic schedule does.",
            ),
            None => (
                format!(
                    "{function} runs for {} on only {}.",
                    time(spread.mean()),
                    counted(self.threads.round() as u64, "thread")
                ),
                "Run that on all threads, or use more ranks with fewer threads.",
            ),
        }
    }
}

fn most_unshared<'a>(basis: &Basis<'a>, idle: &IdleThreads) -> Option<Unshared<'a>> {
    let functions = timers(basis.loaded).filter_map(|(timer, of)| {
        let Activity::Function(function) = timer.activity()? else {
            return None;
        };
        let quantity = Quantity::Exclusive(basis.clock);
        let (over_threads, over_ranks) = (of.over_threads(quantity)?, of.over_ranks(quantity)?);
        Some(Unshared {
            function,
            over_ranks,
            threads: over_threads.count as f64 / over_ranks.count as f64,
            wasted: (over_ranks.total - over_threads.total / f64::from(idle.threads)) / basis.ranks,
        })
    });
    // A thread that waits for the others looks like serial work in the caller of an uneven region.
    let weight = |it: &Unshared| it.wasted * it.threads.min(2.0);
    let notable = functions.filter(|it| it.wasted >= NOTABLE * idle.saving);
    notable.max_by(|a, b| weight(a).total_cmp(&weight(b)))
}

pub(super) fn idle_threads(basis: &Basis) -> Option<Finding> {
    let it = basis.balance.idle_threads.as_ref()?;
    let unshared = most_unshared(basis, it);
    let (cause, next_step) = unshared
        .as_ref()
        .map(|cause| cause.words(it.threads))
        .unzip();
    let next_step = next_step.unwrap_or("See with `--thread 0` what the main thread does meanwhile. Share that out, or use fewer threads.");
    let idle = format!(
        "A rank has up to {} threads, which are idle for {:.0}% of the time that it computes.",
        it.threads,
        100.0 * it.idle
    );
    let title = match basis.ranks > 1.0 {
        true => format!("Idle threads on {}", ranks(&it.ranks)),
        false => "Idle threads".to_owned(),
    };
    Some(Finding {
        evidence: sentences([Some(idle), cause]),
        next_step: next_step.to_owned(),
        timer: unshared.map(|it| it.function.to_owned()),
        ranks: listed(&it.ranks),
        ..Finding::new(basis, "idle_threads", title, Saving::About(it.saving))
    })
}
