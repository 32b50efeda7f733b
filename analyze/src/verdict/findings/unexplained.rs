//! Time in MPI that no other finding explains.

use rankprof_profile::activity::MpiClass;
use rankprof_profile::names;

use super::communication::{calls_where, longest, placed, sum};
use super::{Finding, Saving, Unexplained};
use crate::output::{Unit, counted};
use crate::verdict::basis::{Basis, Call};
use crate::verdict::words::{percent, sentences, time};

/// The percentage of the work from which this is a finding.
const MUCH: f64 = 25.0;
/// Where the median call takes less than this part of the mean, a few long waits make the time.
const FEW_LONG_CALLS: f64 = 0.25;
/// From this many bytes for each microsecond in MPI, the volume can explain the time.
const BUSY_NETWORK: f64 = 100.0;

/// A rank's MPI calls, but for files.
struct Traffic<'a, 'b> {
    longest: &'b Call<'a>,
    time: f64,
    bytes: Option<f64>,
}

impl<'a, 'b> Traffic<'a, 'b> {
    /// `None` where ranks cannot be compared, or the scheduler is known to decide who waits.
    fn of(basis: &'b Basis<'a>) -> Option<Self> {
        if basis.ranks < 2.0 || basis.run.summary_only || basis.balance.crowded.is_some() {
            return None;
        }
        let calls = calls_where(basis, |call| call.function.class() != MpiClass::Io);
        let bytes = calls
            .iter()
            .filter_map(|call| call.bytes)
            .reduce(|a, b| a + b);
        Some(Self {
            time: sum(&calls, |it| it.time),
            bytes: bytes.or_else(|| Some(basis.event(names::SENT_TO_ALL)?.total? / basis.ranks)),
            longest: longest(calls)?,
        })
    }

    fn mean_call(&self) -> f64 {
        self.longest.time / self.longest.calls
    }

    fn short_median(&self) -> Option<f64> {
        self.longest
            .median
            .filter(|&median| median < FEW_LONG_CALLS * self.mean_call())
    }

    fn is_heavy(&self) -> bool {
        self.bytes
            .is_some_and(|bytes| bytes / self.time >= BUSY_NETWORK)
    }
}

/// The time in which no rank can have computed, if neither the volume nor the usual cost of a call
/// explains it. Ranks stall like this when other processes take their cores.
pub(in crate::verdict) fn stall(basis: &Basis) -> Option<f64> {
    let traffic = Traffic::of(basis)?;
    let busy = basis.ranks * (basis.balance.mean_useful + basis.in_class(MpiClass::Io));
    let is_odd = traffic.short_median().is_some() && !traffic.is_heavy();
    Some(basis.work() - busy).filter(|&stall| is_odd && basis.is_worth(stall))
}

/// What even the busiest rank loses in MPI.
pub(super) fn in_mpi(basis: &Basis, left: &Unexplained) -> Option<Finding> {
    let (traffic, balance) = (Traffic::of(basis)?, &basis.balance);
    let lost = (left.0.min(balance.work - balance.max_useful)).min(traffic.time);
    let saving = lost - stall(basis).unwrap_or(0.0);
    if percent(saving, balance.work) < MUCH || !basis.is_worth(saving) {
        return None;
    }
    let call = traffic.longest;
    let median = traffic
        .short_median()
        .map(|median| format!(", though half take under {}", time(median)));
    let spent = format!(
        "A rank spends {} there, in {} of {} on average{}. No lasting imbalance accounts for that.",
        time(call.time),
        counted(call.calls.ceil() as u64, "call"),
        time(traffic.mean_call()),
        median.unwrap_or_default()
    );
    let (lead, next_step) = match traffic.is_heavy() {
        true => (
            "It",
            "Send less, overlap the transfers with computing, or put ranks that exchange much \
             on one host (`--show matrix`).",
        ),
        false => (
            "Nor does the volume: it",
            "Make sure that no other process takes the ranks' cores. Then see on a timeline \
             (`instrument run --trace`) who waits for whom: the slow rank may change from step to step.",
        ),
    };
    let volume = traffic
        .bytes
        .map(|bytes| format!("{lead} sends {} in all.", Unit::Bytes.format(bytes.round())));
    let title = format!("Much time in {}", placed(basis, call));
    Some(Finding {
        evidence: sentences([Some(spent), volume]),
        next_step: next_step.to_owned(),
        timer: Some(call.name.to_owned()),
        ..Finding::new(basis, "communication", title, Saving::AtMost(saving))
    })
}
