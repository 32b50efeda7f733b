//! Reads one rank's files, and joins each thread's metrics.

use std::path::{Path, PathBuf};

use super::Member;
use crate::error::Fault;
use crate::input::catalogue::{Additions, Catalogue, Lookup, renumber, sort_rows};
use crate::input::decode::single_spaced;
use crate::input::recognise::{self, Format};
use crate::input::{Source, Wanted, add_note, add_up_repeats, check_id, weight};
use crate::kind::is_wall_clock;
use crate::limits::RANK_ROWS;
use crate::{ThreadId, ThreadProfile, Value, text};

const NO_MAIN_THREAD: &str = "the file of thread 0 is missing";
const CALLS_DIFFER: &str = "the metrics' directories differ in the calls of thread 0, so they may \
                            be from different runs; calls are those of the first metric";

/// A directory that has a file for each thread, and what those measured.
pub(super) struct Column {
    pub(super) directory: PathBuf,
    pub(super) metrics: Vec<String>,
}

/// Its rows refer to a catalogue and to `additions`.
pub(super) struct Rank {
    pub(super) threads: Vec<ThreadProfile>,
    pub(super) additions: Additions,
}

pub(super) fn read(
    root: &Path,
    members: &[Member],
    columns: &[Column],
    known: &Catalogue,
) -> Result<Rank, Fault> {
    let (mut names, mut threads, mut rows) = (Lookup::new(known), Vec::new(), 0);
    for files in members.chunk_by(|a, b| a.id == b.id) {
        let mut thread = ThreadProfile {
            id: files[0].id,
            ..ThreadProfile::default()
        };
        let (mut first_metric, mut last_metadata) = (0, String::new());
        for column in columns {
            let file = files.iter().find(|file| file.directory == column.directory);
            let Some(file) = file else {
                let (lacking, other) = (
                    column.directory.join(files[0].name.trim_end_matches(".gz")),
                    files[0].path(),
                );
                let (lacking, other) = (lacking.display(), other.display());
                return Err(format!("{lacking} is missing, though there is {other}").into());
            };
            let mut add = || {
                check_id(file.id)?;
                let path = root.join(file.path());
                let (metrics, part) = read_file(&path, &mut names, &mut last_metadata)?;
                check_part(&metrics, part.id, column, file.id)?;
                join(&mut thread, part, first_metric, known.metrics().len());
                Ok::<_, Fault>(RANK_ROWS.check(rows + weight(&thread))?)
            };
            add().map_err(|cause| format!("in {}: {cause}", file.path().display()))?;
            first_metric += column.metrics.len();
        }
        rows += weight(&thread);
        threads.push(thread);
    }
    if threads[0].id.thread != 0 {
        add_note(&mut threads[0], NO_MAIN_THREAD);
    }
    let additions = names.additions;
    Ok(Rank { threads, additions })
}

fn check_part(
    metrics: &[String],
    id: ThreadId,
    column: &Column,
    named: ThreadId,
) -> Result<(), String> {
    if metrics != column.metrics {
        let (own, usual) = (metrics.join(", "), column.metrics.join(", "));
        Err(format!(
            "line 1: it has the metric {own} and the files before it have {usual}, so it is from \
             another run; move it away"
        ))
    } else if id != named {
        Err(format!(
            "it holds thread {} of rank {}, against its name",
            id.thread, id.node
        ))
    } else {
        Ok(())
    }
}

/// The metrics and the thread in a text profile or a snapshot file. For `last_metadata` see
/// [`text::read::read`].
pub(super) fn read_file(
    path: &Path,
    names: &mut Lookup,
    last_metadata: &mut String,
) -> Result<(Vec<String>, ThreadProfile), Fault> {
    if !path.metadata()?.is_file() {
        return Err("it is not a plain file".into());
    }
    match recognise::sniff(path)? {
        Some((Format::Xml, stream)) => read_snapshots(recognise::xml_reader(stream), names),
        Some((Format::Text, stream)) => {
            let (metric, mut thread) = text::read::read(stream.bytes, names, last_metadata)?;
            thread.id = id_in_name(path);
            Ok((vec![metric], thread))
        }
        _ => Err(
            "line 1: the file starts with neither \"N templated_functions\" nor <profile_xml>"
                .into(),
        ),
    }
}

/// Thread 0 of rank 0 for a file that has been renamed.
pub(super) fn id_in_name(path: &Path) -> ThreadId {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    text::split_name(&name).unwrap_or_default().1
}

fn read_snapshots(
    mut source: Box<dyn Source>,
    names: &mut Lookup,
) -> Result<(Vec<String>, ThreadProfile), Fault> {
    let mut threads = Vec::new();
    while threads.len() < 2
        && let Some(block) = source.next_block(Wanted::ALL)?
    {
        threads.extend(block.threads);
    }
    let one_thread = |_| "a snapshot file has one thread, and this has not; name it by itself";
    let [mut thread] = threads.try_into().map_err(one_thread)?;
    let own = source.definitions();
    let timers = own
        .timers
        .iter()
        .map(|timer| names.timer(&timer.name, &timer.groups));
    let timers = timers.collect::<Result<Vec<_>, _>>()?;
    let events = own
        .events
        .iter()
        .map(|name| names.event(&single_spaced(name)));
    let events = events.collect::<Result<Vec<_>, _>>()?;
    renumber(
        &mut thread,
        |id| timers[id as usize],
        |id| events[id as usize],
    );
    add_up_repeats(&mut thread);
    Ok((own.metrics.clone(), thread))
}

/// The largest inclusive wall time in a file, in microseconds.
pub(super) fn wall_time(path: &Path) -> Option<u64> {
    let known = Catalogue::default();
    let (metrics, thread) = read_file(path, &mut Lookup::new(&known), &mut String::new()).ok()?;
    let wall = metrics.iter().position(|metric| is_wall_clock(metric))?;
    (thread
        .rows()
        .map(|(_, values)| values[wall].inclusive as u64))
    .max()
}

/// Adds a file's metrics to a thread that has room for `metrics` in each row. Calls and user
/// events are repeated in every file, and taken from the first.
fn join(thread: &mut ThreadProfile, mut part: ThreadProfile, first_metric: usize, metrics: usize) {
    if first_metric == 0 && part.values.len() == part.timers.len() * metrics {
        *thread = part;
        return;
    }
    let (known, mut calls_differ) = (thread.timers.len(), false);
    thread
        .values
        .reserve((part.timers.len() * metrics).saturating_sub(thread.values.len()));
    for (at, (row, values)) in part.rows().enumerate() {
        let found = match thread.timers.get(at) {
            Some(same) if same.timer == row.timer => Ok(at),
            _ => thread.timers[..known].binary_search_by_key(&row.timer, |row| row.timer),
        };
        let at = found.unwrap_or_else(|_| {
            thread.timers.push(row.clone());
            (thread.values).resize(thread.timers.len() * metrics, Value::UNAVAILABLE);
            thread.timers.len() - 1
        });
        calls_differ |= (thread.timers[at].calls - row.calls).abs() > 0.0;
        thread.values[at * metrics + first_metric..][..values.len()].copy_from_slice(values);
    }
    if first_metric == 0 {
        (thread.events, thread.metadata) = (part.events, part.metadata);
        return;
    }
    sort_rows(thread);
    let known: rustc_hash::FxHashSet<_> = match part.metadata.is_empty() {
        true => Default::default(),
        false => thread.metadata.iter().map(|(name, _)| name).collect(),
    };
    part.metadata.retain(|(name, _)| !known.contains(name));
    thread.metadata.append(&mut part.metadata);
    // Other threads may still run while their files are written.
    if calls_differ && thread.id.thread == 0 {
        add_note(thread, CALLS_DIFFER);
    }
}
