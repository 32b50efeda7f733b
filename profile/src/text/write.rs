//! Writes one thread's text profile.

use std::io::{self, Write};

use super::{FORMAT_KEY, FORMAT_VERSION};
use crate::spelling::{write_attribute, write_numbers};
use crate::{Definitions, ThreadProfile};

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
    write_attribute(&mut out, "Metric Name", &metric_name)?;
    write_attribute(&mut out, FORMAT_KEY, &FORMAT_VERSION.to_string())?;
    for (name, value) in &thread.metadata {
        write_attribute(&mut out, name, value)?;
    }
    writeln!(out, "</metadata>")?;

    for (row, values) in thread.rows() {
        let (timer, value) = (&names.timers[row.timer as usize], values[metric]);
        write!(out, "\"{}\"", one_line(&timer.name))?;
        let fields = [row.calls, row.subroutines, value.exclusive, value.inclusive];
        write_numbers(&mut out, &fields)?;
        writeln!(out, " 0 GROUP=\"{}\" ", one_line(&timer.groups))?;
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
fn one_line(name: &str) -> String {
    name.replace(['\n', '\r', '\0'], " ")
}
