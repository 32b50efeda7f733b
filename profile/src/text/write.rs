//! Writes one thread's text profile.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{FORMAT_KEY, FORMAT_VERSION, METRIC_KEY};
use crate::losses::{Loss, Losses};
use crate::spelling::{misfit_metadata, write_attribute, write_numbers};
use crate::{Definitions, ThreadProfile};

const LINE_ENDS: [char; 3] = ['\n', '\r', '\0'];

/// Writes what one thread measured of the metric at this position.
pub fn write_thread(
    names: &Definitions,
    thread: &ThreadProfile,
    metric: usize,
    mut out: impl Write,
) -> io::Result<()> {
    let metric_name = one_line(&names.metrics[metric]);
    let rows = thread.timers.len();
    writeln!(out, "{rows} templated_functions_MULTI_{metric_name}")?;
    write!(
        out,
        "# Name Calls Subrs Excl Incl ProfileCalls # <metadata>"
    )?;
    write_attribute(&mut out, METRIC_KEY, &metric_name)?;
    write_attribute(&mut out, FORMAT_KEY, &FORMAT_VERSION.to_string())?;
    for (name, value) in &thread.metadata {
        // These describe the file that the thread came from, and would override ours.
        if name != METRIC_KEY && name != FORMAT_KEY {
            write_attribute(&mut out, name, value)?;
        }
    }
    writeln!(out, "</metadata>")?;

    for (row, values) in thread.rows() {
        let (timer, value) = (&names.timers[row.timer as usize], values[metric]);
        write!(out, "\"{}\"", one_line(&timer.name))?;
        let fields = [row.calls, row.subroutines, value.exclusive, value.inclusive];
        write_numbers(&mut out, &fields)?;
        // Readers find the end of the name by counting quotes from the end of the line.
        let groups = one_line(&timer.groups).replace('"', "'");
        writeln!(out, " 0 GROUP=\"{groups}\" ")?;
    }
    writeln!(out, "0 aggregates")?;

    if !thread.events.is_empty() {
        writeln!(out, "{} userevents", thread.events.len())?;
        writeln!(out, "# eventname numevents max min mean sumsqr")?;
    }
    for row in &thread.events {
        write!(out, "\"{}\"", one_line(&names.events[row.event as usize]))?;
        let fields = [row.count, row.max, row.min, row.mean, row.sum_of_squares];
        write_numbers(&mut out, &fields)?;
        writeln!(out)?;
    }
    Ok(())
}

/// The format has no escapes, and a row is a line.
fn one_line(name: &str) -> Cow<'_, str> {
    match memchr::memchr3(b'\n', b'\r', 0, name.as_bytes()) {
        Some(_) => name.replace(LINE_ENDS, " ").into(),
        None => name.into(),
    }
}

/// What text profiles cannot hold of these threads.
pub fn losses_in_rows(threads: &[ThreadProfile]) -> Losses {
    let mut losses = Losses::default();
    losses.add(Loss::ControlCharacters, misfit_metadata(threads));
    for thread in threads {
        losses.add(Loss::CallDetail, thread.rows_with_detail());
        let negative = (thread.rows()).filter(|(_, values)| {
            values
                .iter()
                .any(|v| v.exclusive < 0.0 || v.inclusive < 0.0)
        });
        losses.add(Loss::NegativeValue, negative.count());
    }
    losses
}

/// What they cannot hold of these names.
pub fn losses_in_names(names: &Definitions) -> Losses {
    let timers = (names.timers.iter()).flat_map(|timer| [&timer.name, &timer.groups]);
    let all = timers.chain(&names.metrics).chain(&names.events);
    let broken = all.filter(|name| name.contains(LINE_ENDS));
    let quoted = (names.timers.iter()).filter(|timer| timer.groups.contains('"'));
    let mut losses = Losses::default();
    losses.add(Loss::Unescapable, broken.count() + quoted.count());
    losses
}
