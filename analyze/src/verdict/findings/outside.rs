//! Time that goes to neither computing nor messages: start-up and files.

use rankprof_profile::activity::MpiClass;
use rankprof_profile::names;

use super::{Finding, Saving, Unexplained};
use crate::output::Unit;
use crate::verdict::basis::Basis;
use crate::verdict::words::{name, percent, sentences, time};

/// A shorter start-up, in microseconds, is ordinary however short the run.
const LONG_STARTUP: f64 = 5e6;
/// The percentages, of the wall time and of the work, from which these are findings.
const MUCH_STARTUP: f64 = 20.0;
const MUCH_IO: f64 = 15.0;
/// Smaller accesses, in bytes, cost more in latency than in transfer.
const SMALL_ACCESS: f64 = 64e3;

pub(super) fn startup(basis: &Basis) -> Option<Finding> {
    let [init, _, around] = basis.outside;
    let longer = init.max(around);
    if longer < LONG_STARTUP
        || percent(longer, basis.wall) < MUCH_STARTUP
        || basis.balance.crowded.is_some()
    {
        return None;
    }
    let (place, next_step) = match init >= around {
        true => (
            "in MPI_Init",
            "Do more work in each run. If start-up stays slow, check the launcher and how fast the libraries load from the file system.",
        ),
        false => (
            "before MPI_Init",
            "See what the program does first, with `instrument run --sample`: every rank repeats it.",
        ),
    };
    Some(Finding {
        evidence: format!(
            "A rank spends {} {place}, and then works for {}.",
            time(longer),
            time(basis.work())
        ),
        next_step: next_step.to_owned(),
        ..Finding::new(
            basis,
            "startup",
            "Slow start-up".to_owned(),
            Saving::AtMost(longer),
        )
    })
}

pub(super) fn io(basis: &Basis, left: &mut Unexplained) -> Option<Finding> {
    let (in_mpi, outside_mpi) = (basis.in_class(MpiClass::Io), basis.other_io());
    // Collective access also absorbs the waiting for slow ranks, which is explained by now.
    let own = in_mpi.min(left.0);
    left.0 -= own;
    let saving = own + outside_mpi;
    if percent(saving, basis.work()) < MUCH_IO || !basis.is_worth(saving) {
        return None;
    }
    let calls = basis
        .calls
        .iter()
        .filter(|call| call.function.class() == MpiClass::Io);
    let timers = calls
        .map(|call| (call.name, call.time))
        .chain(basis.file_timers());
    let (timer, longest) = timers.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let events = [names::FILE_READ, names::FILE_WRITTEN].map(|name| basis.event(name));
    let sums = events
        .into_iter()
        .flatten()
        .filter_map(|of| of.total.zip(of.count));
    let moved = sums
        .reduce(|a, b| (a.0 + b.0, a.1 + b.1))
        .filter(|&(bytes, _)| bytes > 0.0 && in_mpi > 0.0);
    let volume = moved.map(|(bytes, accesses)| {
        let [all, each, rate] =
            [bytes, bytes / accesses, bytes / in_mpi * 1e6].map(|it| Unit::Bytes.format(it));
        format!("The job moves {all} through MPI-IO, {each} at a time, at {rate}/s.")
    });
    let longest = format!(
        "A rank spends {} on files, {} of it in {}.",
        time(in_mpi + outside_mpi),
        time(longest),
        name(timer)
    );
    let next_step = match moved {
        Some((bytes, accesses)) if bytes / accesses < SMALL_ACCESS => {
            "Gather the small accesses into large ones, or use collective calls such as MPI_File_write_all."
        }
        _ => "Read and write less often, keep files open, and check their striping.",
    };
    Some(Finding {
        evidence: sentences([Some(longest), volume]),
        next_step: next_step.to_owned(),
        timer: Some(timer.to_owned()),
        ..Finding::new(
            basis,
            "io",
            "Much time in I/O".to_owned(),
            Saving::AtMost(saving),
        )
    })
}
