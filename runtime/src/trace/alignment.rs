//! Relates each rank's clock to rank 0's, by messages along the tree.

use std::hash::BuildHasher;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use rankprof_profile::trace::{Alignment, Anchor};
use rustc_hash::FxBuildHasher;

use crate::clock::{Clock, Moment};
use crate::output::Link;
use crate::process::START;

/// The quickest of so many round trips counts.
const ROUNDS: usize = 16;

/// What had to be added to our monotonic clock at one moment to get the job's, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Reading {
    moment: Moment,
    /// Modulo 2^64.
    offset: u64,
    error: u64,
}

impl Reading {
    /// The job's clock is rank 0's monotonic one, set to its wall clock when it started.
    fn of_wall_clock(moment: Moment) -> Self {
        let since_1970 = START.time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self {
            moment,
            offset: (since_1970.as_nanos() as u64).wrapping_sub(START.moment.nanoseconds),
            error: 0,
        }
    }

    /// The parent read its clock between our question and its answer, however the delays were split.
    fn ask(link: &impl Link, parent: u32, clock_id: Option<u64>) -> io::Result<Self> {
        let before = Clock::Monotonic.now();
        link.send(parent, &[])?;
        let (time, offset, error, its_id): (u64, u64, u64, Option<u64>) = link.hear(parent)?;
        let after = Clock::Monotonic.now();
        // Two ranks that read the very same clock need no estimate.
        let is_shared =
            clock_id.is_some() && its_id == clock_id && (before..=after).contains(&time);
        let (ahead, doubt) = match is_shared {
            true => (0, 0),
            false => (
                time.wrapping_sub(before.midpoint(after)),
                (after - before).div_ceil(2),
            ),
        };
        Ok(Self {
            moment: Moment::now(),
            offset: offset.wrapping_add(ahead),
            error: error + doubt,
        })
    }

    fn answer(self, link: &impl Link, child: u32, clock_id: Option<u64>) -> io::Result<()> {
        link.receive(child)?;
        link.tell(
            child,
            &(Clock::Monotonic.now(), self.offset, self.error, clock_id),
        )
    }
}

/// The same for all processes under one kernel that are in one time namespace, if it has those.
fn clock_id() -> Option<u64> {
    let boot = fs::read("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::read_link("/proc/self/ns/time").ok();
    Some(FxBuildHasher.hash_one((boot, namespace, crate::metadata::host_name())))
}

/// Reads the job's clock, and passes it on to those children under which some rank traces, which it
/// also gives. Where no rank of the subtree traces, all that is sent is one message to the parent.
pub fn exchange(
    link: &impl Link,
    is_tracing: bool,
    children: Vec<u32>,
) -> io::Result<Option<(Reading, Vec<u32>)>> {
    let mut asking = Vec::new();
    for child in children {
        if !link.receive(child)?.is_empty() {
            asking.push(child);
        }
    }
    let needs_clock = is_tracing || !asking.is_empty();
    if let Some(parent) = link.parent() {
        // An empty message is the cheapest, and is what every job without a trace sends.
        link.send(parent, if needs_clock { &[1] } else { &[] })?;
    }
    if !needs_clock {
        return Ok(None);
    }
    let clock_id = clock_id();
    let reading = match link.parent() {
        None => Reading::of_wall_clock(Moment::now()),
        Some(parent) => {
            (1..ROUNDS).try_fold(Reading::ask(link, parent, clock_id)?, |best, _| {
                let next = Reading::ask(link, parent, clock_id)?;
                io::Result::Ok(if next.error < best.error { next } else { best })
            })?
        }
    };
    // The largest subtree first, as it has the most left to do.
    for &child in asking.iter().rev() {
        (0..ROUNDS).try_for_each(|_| reading.answer(link, child, clock_id))?;
    }
    Ok(Some((reading, asking)))
}

/// Ties our ticks to the job's clock at the start of the process, at each reading, and now.
pub fn anchors(readings: &[Reading], clock: Clock) -> (Vec<Anchor>, Alignment) {
    let at = |moment, nearest: Option<&Reading>| {
        nearest.map_or(Reading::of_wall_clock(moment), |&nearest| Reading {
            moment,
            ..nearest
        })
    };
    let first = at(START.moment, readings.first());
    let last = at(Moment::now(), readings.last());
    let mut nanoseconds = 0;
    let anchors = [&first].into_iter().chain(readings).chain([&last]);
    let anchors = anchors.map(|Reading { moment, offset, .. }| {
        // The errors of two readings may exceed the time between them.
        nanoseconds = moment.nanoseconds.wrapping_add(*offset).max(nanoseconds);
        let ticks = moment.ticks(clock);
        Anchor { ticks, nanoseconds }
    });
    let alignment = match readings {
        [] => Alignment::WallClock,
        [only] => Alignment::AtStart(only.error),
        _ => Alignment::AtBothEnds(first.error.max(last.error)),
    };
    (anchors.collect(), alignment)
}
