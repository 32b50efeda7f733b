//! Polling, and floods of small messages.

use rankprof_profile::activity::MpiClass;
use rankprof_profile::names;

use super::{Finding, Saving, Unexplained};
use crate::output::Unit;
use crate::verdict::basis::{Basis, Call};
use crate::verdict::words::{count, name, percent, sentences, time};

const LEAST_POLLS: f64 = 1000.0;
const POLLS_PER_MESSAGE: f64 = 10.0;
/// Polls that take this part of the time that ranks wait are how they wait.
const MOST_OF_THE_WAITING: f64 = 0.8;
const LEAST_MESSAGES: f64 = 5000.0;
const SMALL_BYTES: f64 = 1024.0;
/// The most microseconds that one small message can be blamed for. The rest is waiting.
const MESSAGE_COST: f64 = 10.0;
/// The percentage of the work from which a flood is a finding.
const MUCH_IN_FLOOD: f64 = 10.0;

pub(super) fn longest<'a, 'b>(
    calls: impl IntoIterator<Item = &'b Call<'a>>,
) -> Option<&'b Call<'a>> {
    calls.into_iter().max_by(|a, b| a.time.total_cmp(&b.time))
}

pub(super) fn sum(calls: &[&Call], value: impl Fn(&Call) -> f64) -> f64 {
    calls.iter().map(|call| value(call)).sum()
}

pub(super) fn calls_where<'a, 'b>(
    basis: &'b Basis<'a>,
    is: impl Fn(&Call) -> bool,
) -> Vec<&'b Call<'a>> {
    basis.calls.iter().filter(|call| is(call)).collect()
}

/// A call's name, with where it is mostly made.
pub(super) fn placed(basis: &Basis, call: &Call) -> String {
    let site = (basis.site_of(call.name)).filter(|site| !site.starts_with("UNRESOLVED"));
    match site.or_else(|| basis.caller_of(call.name)) {
        Some(caller) => format!("{}, mostly from {}", name(call.name), name(caller)),
        None => name(call.name),
    }
}

fn find_callers(basis: &Basis, call: &Call) -> Option<String> {
    let how = match basis.site_of(call.name) {
        Some(_) => "`--show callsites` lists the calls.",
        None if basis.caller_of(call.name).is_some() => return None,
        None => "`instrument run --callsite` finds the calls.",
    };
    Some(how.to_owned())
}

/// Polling disguises waiting as work, so it is reported beside the imbalances that it waits for.
pub(super) fn polling(
    basis: &Basis,
    imbalances: &[Finding],
    left: &mut Unexplained,
) -> Option<Finding> {
    let polls = calls_where(basis, |call| call.function.polls());
    let messages = calls_where(basis, |call| {
        call.function.sends()
            || call.function.receives()
            || call.function.class() == MpiClass::Collective
    });
    let (calls, messages) = (sum(&polls, |it| it.calls), sum(&messages, |it| it.calls));
    let spent = sum(&polls, |it| it.time).min(basis.balance.in_mpi.iter().sum());
    if sum(&polls, |it| it.most_calls) < LEAST_POLLS
        || calls < POLLS_PER_MESSAGE * messages
        || !basis.is_worth(spent)
    {
        return None;
    }
    let call = longest(polls)?;
    left.0 = (left.0 - spent).max(0.0);
    let awaited = imbalances.iter().map(|it| it.saving).fold(0.0, f64::max);
    let saving = if spent >= MOST_OF_THE_WAITING * awaited {
        spent.max(awaited)
    } else {
        spent
    };
    let evidence = format!(
        "A rank polls {} times, for {} in all, and makes {} calls that communicate. The loop around the polls counts as compute.",
        count(calls),
        time(spent),
        count(messages.ceil())
    );
    let late = (awaited > 0.0)
        .then(|| "The polls wait for the slow ranks, so fix the uneven work too.".to_owned());
    let fix = "Do useful work between polls, or block in MPI_Wait or MPI_Probe.".to_owned();
    Some(Finding {
        evidence,
        next_step: sentences([Some(fix), late, find_callers(basis, call)]),
        timer: Some(call.name.to_owned()),
        ..Finding::new(
            basis,
            "polling",
            format!("Polling in {}", placed(basis, call)),
            Saving::AtMost(saving),
        )
    })
}

pub(super) fn floods(basis: &Basis, left: &mut Unexplained) -> Vec<Finding> {
    let classes = [
        MpiClass::PointToPoint,
        MpiClass::Collective,
        MpiClass::OneSided,
    ];
    classes
        .into_iter()
        .filter_map(|class| flood(basis, class, left))
        .collect()
}

/// TAU's profiles have at best the size of all point-to-point messages together.
fn mean_size(basis: &Basis, call: &Call) -> Option<f64> {
    let of_all = basis
        .event(names::SENT_TO_ALL)
        .filter(|_| call.function.class() == MpiClass::PointToPoint);
    (call.bytes.map(|bytes| bytes / call.calls)).or_else(|| Some(of_all?.total? / of_all?.count?))
}

fn flood(basis: &Basis, class: MpiClass, left: &mut Unexplained) -> Option<Finding> {
    // A collective takes a message for each level of a tree.
    let cost = match class {
        MpiClass::Collective => MESSAGE_COST * basis.ranks.log2().max(1.0),
        _ => MESSAGE_COST,
    };
    let is_message = |call: &Call| {
        let function = call.function;
        function.class() == class
            && (function.sends() || class == MpiClass::Collective)
            && !function.is_added_by_tau()
    };
    let is_small = |call: &Call| match mean_size(basis, call) {
        Some(bytes) => bytes <= SMALL_BYTES,
        None => call.function.0 == "Barrier" || call.time <= cost * call.calls,
    };
    let small = calls_where(basis, |call| is_message(call) && is_small(call));
    let call = *small.iter().max_by(|a, b| a.calls.total_cmp(&b.calls))?;
    // One rank may receive from all the others.
    let receives = calls_where(basis, |call| {
        call.function.receives() && class == MpiClass::PointToPoint
    });
    let small_part =
        sum(&small, |it| it.calls) / sum(&calls_where(basis, is_message), |it| it.calls);
    let messages =
        sum(&small, |it| it.most_calls).max(small_part * sum(&receives, |it| it.most_calls));
    let saving = (messages * cost).min(basis.in_class(class)).min(left.0);
    if messages < LEAST_MESSAGES || percent(saving, basis.work()) < MUCH_IN_FLOOD {
        return None;
    }
    // On a slow network the messages may cost more than we blame them for.
    let saving = match saving < basis.in_class(class).min(left.0) {
        true => Saving::About(left.take(basis, saving)?),
        false => Saving::AtMost(left.take(basis, saving)?),
    };
    let size = match mean_size(basis, call) {
        Some(bytes) => format!("with {} each", Unit::Bytes.format(bytes.round())),
        None => format!("for {} each", time(call.time / call.calls)),
    };
    let (noun, fix) = match class {
        MpiClass::Collective => (
            "collectives",
            "Combine them into fewer calls on arrays, or call them less often.",
        ),
        MpiClass::OneSided => (
            "one-sided transfers",
            "Combine those for one target, and synchronise less often.",
        ),
        _ => ("messages", "Pack those for one receiver into one message."),
    };
    let evidence = format!(
        "A rank calls it {} times on average, {size}. The busiest handles {} small {noun} a second.",
        count(call.calls),
        count(messages / basis.work() * 1e6)
    );
    let title = format!("Flood of small {noun} in {}", placed(basis, call));
    Some(Finding {
        evidence,
        next_step: sentences([Some(fix.to_owned()), find_callers(basis, call)]),
        timer: Some(call.name.to_owned()),
        ..Finding::new(basis, "small_messages", title, saving)
    })
}
