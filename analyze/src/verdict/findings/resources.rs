//! Slow hosts and idle threads.

use rankprof_profile::activity::Activity;
use rankprof_profile::statistics::Quantity;
use rankprof_profile::statistics::balance::SlowHosts;

use super::{Finding, Saving, Unexplained, listed};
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
        0 => "The slow ranks end where the hosts do, but without timed functions more work cannot be ruled out.".to_owned(),
        1 => "Each call of the one hot function takes longer, which more work for just these ranks would also cause.".to_owned(),
        functions => format!("Each call takes longer, in {functions} hot functions alike."),
    }
}

pub(super) fn idle_threads(basis: &Basis) -> Option<Finding> {
    let it = basis.balance.idle_threads.as_ref()?;
    // The time that a function's slowest thread takes beyond an even share of all threads' time.
    let wasted = timers(basis.loaded).filter_map(|(timer, of)| {
        let Activity::Function(function) = timer.activity()? else {
            return None;
        };
        let quantity = Quantity::Exclusive(basis.clock);
        let (threads, ranks) = (of.over_threads(quantity)?, of.over_ranks(quantity)?);
        let wasted = (ranks.total - threads.total / f64::from(it.threads)) / basis.ranks;
        (wasted >= NOTABLE * it.saving).then_some((function, ranks, wasted))
    });
    let (uneven, serial): (Vec<_>, Vec<_>) =
        wasted.partition(|(_, ranks, _)| ranks.worst.is_some_and(|it| it.least_thread.is_some()));
    let [uneven, serial] =
        [uneven, serial].map(|all| all.into_iter().max_by(|a, b| a.2.total_cmp(&b.2)));
    // A thread that waits for the others looks like serial work in the caller of an uneven region.
    let serial = serial.filter(|serial| uneven.is_none_or(|uneven| serial.2 > 2.0 * uneven.2));
    let (cause, next_step) = match (serial, uneven) {
        (Some((function, ranks, _)), _) => (
            Some(format!(
                "Only one thread runs {}, for {}.",
                name(function),
                time(ranks.mean())
            )),
            "Run that on all threads, or use more ranks with fewer threads.",
        ),
        (None, Some((function, ranks, _))) => (
            (ranks
                .worst
                .and_then(|worst| Some((worst.rank, worst.least_thread?))))
            .map(|(rank, least)| {
                format!(
                    "The threads of rank {rank} spend from {} to {} in {}.",
                    time(least),
                    time(ranks.max),
                    name(function)
                )
            }),
            "Divide that work more evenly among the threads, as a dynamic schedule does.",
        ),
        (None, None) => (
            None,
            "See with `--thread 0` what the main thread does meanwhile. Share that out, or use fewer threads.",
        ),
    };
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
        timer: serial.or(uneven).map(|(function, ..)| function.to_owned()),
        ranks: listed(&it.ranks),
        ..Finding::new(basis, "idle_threads", title, Saving::About(it.saving))
    })
}
