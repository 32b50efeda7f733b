//! Writes merged XML in three pieces, so that many ranks can each render their own threads.

use std::collections::HashMap;
use std::io::{self, Write};

use super::FORMAT_VERSION;
use crate::kind::is_time;
use crate::spelling::{Escaped, write_attribute, write_numbers};
use crate::summary::Moments;
use crate::{CallDetail, Profile, Renumbering, Summary, ThreadId, ThreadProfile};

/// Writes a whole profile as one file.
pub fn write_profile(profile: &Profile, mut out: impl Write) -> io::Result<()> {
    let mut summary = Summary::default();
    let ids = summary.add(profile);
    write_head(&summary, &mut out)?;
    write_threads(&profile.threads, &ids, &mut out)?;
    write_tail(&summary, &mut out)
}

/// Who writes a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    /// The job that it is the profile of.
    Job,
    /// A conversion, which may be replaced since it can be made again.
    Export,
}

const EXPORTED: &str = r#" exported="true""#;

/// Whether a file that starts with these bytes was written by [`Maker::Export`].
pub fn is_exported(start: &[u8]) -> bool {
    start.starts_with(first_lines(Maker::Export).as_bytes())
}

fn first_lines(maker: Maker) -> String {
    let mark = if maker == Maker::Export { EXPORTED } else { "" };
    format!("<profile_xml>\n<rankprof format=\"{FORMAT_VERSION}\"{mark}/>\n")
}

/// Writes all that comes before a job's first thread.
pub fn write_head(summary: &Summary, out: impl Write) -> io::Result<()> {
    write_head_by(Maker::Job, summary, out)
}

pub(super) fn write_head_by(
    maker: Maker,
    summary: &Summary,
    mut out: impl Write,
) -> io::Result<()> {
    out.write_all(first_lines(maker).as_bytes())?;
    writeln!(out, r#"<definitions thread="*">"#)?;
    for (id, name) in summary.metrics.iter().enumerate() {
        let units = match is_time(name) {
            true => "microseconds",
            false => "unknown",
        };
        let name = Escaped(name);
        writeln!(
            out,
            r#"<metric id="{id}"><name>{name}</name><units>{units}</units></metric>"#
        )?;
    }
    for (id, (name, groups)) in summary.timer_names.iter().enumerate() {
        let (name, groups) = (Escaped(&name), Escaped(groups));
        writeln!(
            out,
            r#"<event id="{id}"><name>{name}</name><group>{groups}</group></event>"#
        )?;
    }
    for (id, name) in summary.events.keys().enumerate() {
        let name = Escaped(name);
        writeln!(
            out,
            r#"<userevent id="{id}"><name>{name}</name></userevent>"#
        )?;
    }
    writeln!(out, "</definitions>")
}

/// Writes a profile's threads under the ids that the file's head gives their names.
pub fn write_threads(
    threads: &[ThreadProfile],
    ids: &Renumbering,
    mut out: impl Write,
) -> io::Result<()> {
    threads
        .iter()
        .try_for_each(|thread| write_thread(thread, ids, &mut out))
}

fn write_thread(data: &ThreadProfile, ids: &Renumbering, out: &mut impl Write) -> io::Result<()> {
    let ThreadId {
        node,
        context,
        thread,
    } = data.id;
    let key = format!("{node}.{context}.{thread}");
    writeln!(
        out,
        r#"<thread id="{key}" node="{node}" context="{context}" thread="{thread}"><metadata>"#
    )?;
    for (name, value) in &data.metadata {
        write_attribute(out, name, value)?;
        writeln!(out)?;
    }
    writeln!(out, "</metadata></thread>")?;
    writeln!(out, r#"<profile thread="{key}"><name>final</name>"#)?;

    let metrics = id_list(ids.metrics.iter().copied());
    writeln!(out, r#"<interval_data metrics="{metrics}">"#)?;
    for (row, values) in data.rows() {
        write!(out, "{}", ids.timers[row.timer as usize])?;
        write_numbers(out, &[row.calls, row.subroutines])?;
        for value in values {
            write_numbers(out, &[value.exclusive, value.inclusive])?;
        }
        writeln!(out)?;
    }
    writeln!(out, "</interval_data>\n<atomic_data>")?;
    for row in &data.events {
        write!(out, "{}", ids.events[row.event as usize])?;
        let fields = [row.count, row.max, row.min, row.mean, row.sum_of_squares];
        write_numbers(out, &fields)?;
        writeln!(out)?;
    }
    writeln!(out, "</atomic_data>")?;
    write_call_data(data, ids, out)?;
    writeln!(out, "</profile>")
}

fn write_call_data(
    data: &ThreadProfile,
    ids: &Renumbering,
    out: &mut impl Write,
) -> io::Result<()> {
    if data.timers.iter().all(|row| row.detail.is_none()) {
        return Ok(());
    }
    writeln!(out, "<call_data>")?;
    // A timer with one call path has the same detail twice, and detail is most of the file.
    let mut by_sum: HashMap<u64, (u32, &CallDetail)> = HashMap::new();
    for row in &data.timers {
        let Some(detail) = row.detail.as_deref() else {
            continue;
        };
        let id = ids.timers[row.timer as usize];
        let (twin_id, twin) = *by_sum.entry(detail.sum.to_bits()).or_insert((id, detail));
        if twin_id != id && twin == detail {
            writeln!(out, "{id} = {twin_id}")?;
            continue;
        }
        write!(out, "{id}")?;
        write_numbers(out, &[detail.min, detail.max, detail.sum])?;
        match detail.bytes {
            Some(bytes) => write!(out, " {bytes}")?,
            None => write!(out, " -")?,
        }
        let mut previous = 0;
        for (bucket, calls) in detail.histogram.buckets() {
            write!(out, " {} {calls}", bucket - previous)?;
            previous = bucket;
        }
        writeln!(out)?;
    }
    writeln!(out, "</call_data>")
}

/// One statistic, from a quantity's moments and the number of threads in the job.
type Statistic = fn(&Moments, f64) -> f64;

/// TAU's derived entities in TAU's order: id, element and statistic.
const DERIVED_ENTITIES: [(&str, &str, Statistic); 7] = [
    ("total", "derivedprofile", |of, _| of.sum),
    ("mean_all", "derivedprofile", |of, all| of.sum / all),
    ("mean_no_null", "derivedprofile", |of, _| of.mean()),
    ("stddev_all", "derivedprofile", |of, all| {
        of.padded_to(all).standard_deviation()
    }),
    ("stddev_no_null", "derivedprofile", |of, _| {
        of.standard_deviation()
    }),
    ("min_no_null", "min_no_null_derivedprofile", |of, _| of.min),
    ("max_no_null", "max_no_null_derivedprofile", |of, _| of.max),
];

/// Writes all that comes after the last thread.
pub fn write_tail(summary: &Summary, mut out: impl Write) -> io::Result<()> {
    let metrics = id_list(0..summary.metrics.len() as u32);
    for (entity, element, statistic) in DERIVED_ENTITIES {
        let among = |moments: Moments, threads| match moments.count {
            0.0 => f64::NAN,
            _ => statistic(&moments, threads),
        };
        let value = |moments| among(moments, summary.threads);
        writeln!(out, r#"<derivedentity id="{entity}"></derivedentity>"#)?;
        writeln!(out, r#"<{element} derivedentity="{entity}">"#)?;
        writeln!(out, r#"<derivedinterval_data metrics="{metrics}">"#)?;
        let timers = summary.timers.iter().enumerate();
        for (id, timer) in timers.filter(|(_, timer)| timer.counts[0].count > 0.0) {
            write!(out, "{id}")?;
            write_numbers(&mut out, &timer.counts.map(value))?;
            for metric in 0..summary.metrics.len() {
                let pair = timer.values.get(metric).copied().unwrap_or_default();
                // A thread that never ran the timer counts as 0, but not one that lacks the metric.
                let absent = summary.threads - timer.counts[0].count;
                write_numbers(&mut out, &pair.map(|of| among(of, absent + of.count)))?;
            }
            writeln!(out)?;
        }
        writeln!(out, "</derivedinterval_data>\n<derivedatomic_data>")?;
        let events = summary.events.values().enumerate();
        for (id, fields) in events.filter(|(_, fields)| fields[0].count > 0.0) {
            write!(out, "{id}")?;
            write_numbers(&mut out, &fields.map(value))?;
            writeln!(out)?;
        }
        writeln!(out, "</derivedatomic_data>\n</{element}>")?;
    }
    writeln!(out, "</profile_xml>")
}

fn id_list(ids: impl Iterator<Item = u32>) -> String {
    let ids: Vec<String> = ids.map(|id| id.to_string()).collect();
    ids.join(" ")
}
