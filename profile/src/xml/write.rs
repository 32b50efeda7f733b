//! Writes merged XML in sections, so that many ranks can each render their own threads and names.

use std::collections::HashMap;
use std::io::{self, Write};

use super::FORMAT_VERSION;
use crate::kind::is_time;
use crate::spelling::{Escaped, write_attribute, write_numbers};
use crate::summary::Moments;
use crate::{CallDetail, NameCounts, Profile, Renumbering, Summary, ThreadId, ThreadProfile};

/// Writes a whole profile as one file.
pub fn write_profile(profile: &Profile, mut out: impl Write) -> io::Result<()> {
    let mut summary = Summary::default();
    let ids = summary.add(profile);
    write_around(&summary, &mut out, |section, out| match section {
        THREADS_SECTION => write_threads(&profile.threads, &ids, out),
        _ => Ok(()),
    })
}

/// The places in a file that any rank may have text for: names, threads, and then the timers and
/// the user events of each derived entity.
pub const SECTIONS: usize = FIRST_DERIVED_SECTION + 2 * DERIVED_ENTITIES.len();
const NAMES_SECTION: usize = 0;
/// The one of them that has the threads.
pub const THREADS_SECTION: usize = 1;
const FIRST_DERIVED_SECTION: usize = 2;

/// Writes a job's file with a summary's names, and lets `fill` add to each section in turn.
pub fn write_around<W: Write>(
    summary: &Summary,
    out: &mut W,
    fill: impl FnMut(usize, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    write_around_by(Maker::Job, summary, out, fill)
}

/// Writes what a summary has for a section, in a file that has so many names before its own.
pub fn write_section(
    summary: &Summary,
    first: NameCounts,
    section: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    let Some(derived) = section.checked_sub(FIRST_DERIVED_SECTION) else {
        return match section {
            NAMES_SECTION => write_names(summary, first, out),
            _ => Ok(()),
        };
    };
    let (_, _, statistic) = DERIVED_ENTITIES[derived / 2];
    let among = |moments: Moments, threads| match moments.count {
        0.0 => f64::NAN,
        _ => statistic(&moments, threads),
    };
    match derived % 2 {
        0 => write_derived_timers(summary, first.timers, among, out),
        _ => write_derived_events(summary, first.events, among, out),
    }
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

pub(super) fn write_around_by<W: Write>(
    maker: Maker,
    summary: &Summary,
    out: &mut W,
    mut fill: impl FnMut(usize, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    let mut section = |section, out: &mut W| {
        write_section(summary, NameCounts::default(), section, out)?;
        fill(section, out)
    };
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
    section(NAMES_SECTION, out)?;
    writeln!(out, "</definitions>")?;
    section(THREADS_SECTION, out)?;
    let metrics = id_list(0..summary.metrics.len() as u32);
    let firsts = (FIRST_DERIVED_SECTION..).step_by(2);
    for ((entity, element, _), first) in DERIVED_ENTITIES.into_iter().zip(firsts) {
        writeln!(out, r#"<derivedentity id="{entity}"></derivedentity>"#)?;
        writeln!(out, r#"<{element} derivedentity="{entity}">"#)?;
        writeln!(out, r#"<derivedinterval_data metrics="{metrics}">"#)?;
        section(first, out)?;
        writeln!(out, "</derivedinterval_data>\n<derivedatomic_data>")?;
        section(first + 1, out)?;
        writeln!(out, "</derivedatomic_data>\n</{element}>")?;
    }
    writeln!(out, "</profile_xml>")
}

fn write_names(summary: &Summary, first: NameCounts, out: &mut impl Write) -> io::Result<()> {
    for ((name, groups), id) in summary.timer_names.iter().zip(first.timers..) {
        let (name, groups) = (Escaped(&name), Escaped(groups));
        writeln!(
            out,
            r#"<event id="{id}"><name>{name}</name><group>{groups}</group></event>"#
        )?;
    }
    for (name, id) in summary.events.keys().zip(first.events..) {
        let name = Escaped(name);
        writeln!(
            out,
            r#"<userevent id="{id}"><name>{name}</name></userevent>"#
        )?;
    }
    Ok(())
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

fn write_derived_timers(
    summary: &Summary,
    first: u32,
    among: impl Fn(Moments, f64) -> f64,
    out: &mut impl Write,
) -> io::Result<()> {
    let timers = summary.timers.iter().zip(first..);
    for (timer, id) in timers.filter(|(timer, _)| timer.counts[0].count > 0.0) {
        write!(out, "{id}")?;
        write_numbers(out, &timer.counts.map(|of| among(of, summary.threads)))?;
        for metric in 0..summary.metrics.len() {
            let pair = timer.values.get(metric).copied().unwrap_or_default();
            // A thread that never ran the timer counts as 0, but not one that lacks the metric.
            let absent = summary.threads - timer.counts[0].count;
            write_numbers(out, &pair.map(|of| among(of, absent + of.count)))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_derived_events(
    summary: &Summary,
    first: u32,
    among: impl Fn(Moments, f64) -> f64,
    out: &mut impl Write,
) -> io::Result<()> {
    let events = summary.events.values().zip(first..);
    for (fields, id) in events.filter(|(fields, _)| fields[0].count > 0.0) {
        write!(out, "{id}")?;
        write_numbers(out, &fields.map(|of| among(of, summary.threads)))?;
        writeln!(out)?;
    }
    Ok(())
}

fn id_list(ids: impl Iterator<Item = u32>) -> String {
    let ids: Vec<String> = ids.map(|id| id.to_string()).collect();
    ids.join(" ")
}
