//! Finds the trace files of a job.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rankprof_profile::input::Wanted;
use rankprof_profile::statistics::RunCollector;
use rankprof_profile::trace::{DIRECTORY_PREFIX, EXTENSION, FILE_ENTRY, LOST_ENTRY, Trace};

use super::Caveats;
use crate::view::heading;

pub struct Rank {
    pub path: PathBuf,
    /// As the profile has it, which knows even if the file could not be ended.
    pub lost_calls: u64,
}

/// When the job's first rank started, and the chosen ranks whose files can be read.
pub fn find(
    input: &Path,
    chosen: &[RangeInclusive<u32>],
    caveats: &mut Caveats,
) -> Result<(u64, Vec<Rank>)> {
    let is_chosen = |rank| chosen.is_empty() || chosen.iter().any(|range| range.contains(&rank));
    let mut candidates: Vec<_> = (trace_files(input).into_iter())
        .map(|path| (None, path, 0))
        .collect();
    if candidates.is_empty() {
        candidates =
            named_by_profile(input, is_chosen, caveats).map_err(
                |error| match has_trace_directory(input) {
                    true => error.context(format!(
                        "name one {DIRECTORY_PREFIX}* directory to export it"
                    )),
                    false => error,
                },
            )?;
    }
    let (mut origin, mut ranks, mut failure) = (u64::MAX, Vec::new(), None);
    for (rank, path, lost_calls) in candidates {
        match Trace::open(&path) {
            Ok(Trace { status, .. }) => {
                origin = origin.min(status.time_of(0));
                ranks.extend(
                    is_chosen(status.rank).then_some((status.rank, Rank { path, lost_calls })),
                );
            }
            Err(error) if rank.is_none_or(is_chosen) => {
                caveats.add_unreadable(&error, lost_calls);
                failure.get_or_insert(error);
            }
            Err(_) => {}
        }
    }
    match failure {
        Some(error) if ranks.is_empty() => bail!(error),
        _ => ensure!(!ranks.is_empty(), "none of these ranks has a trace"),
    }
    ranks.sort_by_key(|&(rank, _)| rank);
    Ok((origin, ranks.into_iter().map(|(_, rank)| rank).collect()))
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// The input itself if it is a trace file, or those in it if it is a job's trace directory.
fn trace_files(input: &Path) -> Vec<PathBuf> {
    let is_trace =
        |path: &PathBuf| path.extension() == Some(OsStr::new(EXTENSION)) && path.is_file();
    (entries(input).chain([input.to_owned()]).filter(is_trace)).collect()
}

fn has_trace_directory(directory: &Path) -> bool {
    let mut names = entries(directory).filter_map(|path| Some(path.file_name()?.to_owned()));
    names.any(|name| name.to_string_lossy().starts_with(DIRECTORY_PREFIX))
}

/// Each rank that has a file, with its path and the number of calls that it lacks.
fn named_by_profile(
    input: &Path,
    is_chosen: impl Fn(u32) -> bool,
    caveats: &mut Caveats,
) -> Result<Vec<(Option<u32>, PathBuf, u64)>> {
    let mut profile = rankprof_pack::open(input)?;
    let (mut files, mut run, mut lost_in_all) = (Vec::new(), RunCollector::default(), 0_u64);
    while let Some(block) = profile.next_block(Wanted::WITHOUT_TIMERS)? {
        run.add(&block);
        for first in block.ranks().filter_map(<[_]>::first) {
            let entry = |wanted| first.metadata.iter().find(|(name, _)| name == wanted);
            let lost = entry(LOST_ENTRY).and_then(|(_, calls)| calls.parse().ok());
            let (rank, lost) = (first.id.node, lost.unwrap_or(0));
            lost_in_all = lost_in_all.saturating_add(lost);
            match entry(FILE_ENTRY) {
                Some((_, path)) => files.push((Some(rank), locate(path.as_ref(), input), lost)),
                None if is_chosen(rank) => caveats.add_absent(rank, lost),
                None => {}
            }
        }
    }
    caveats.of_profile = heading::gaps(&run.finish());
    let problem = match lost_in_all {
        0 => "this run has no trace; set TAU_TRACE=1 to record one".to_owned(),
        lost => format!("no trace could be written, so {lost} calls are lost; set TRACEDIR"),
    };
    (Some(files).filter(|files| !files.is_empty()))
        .with_context(|| format!("{}: {problem}", profile.path().display()))
}

/// The trace's directory may have been moved along with the profile.
fn locate(written: &Path, input: &Path) -> PathBuf {
    let depth = written.components().count().saturating_sub(2);
    let tail: PathBuf = written.components().skip(depth).collect();
    let mut moved = input.ancestors().take(2).map(|near| near.join(&tail));
    (moved.find(|path| path.exists())).unwrap_or_else(|| written.to_owned())
}
