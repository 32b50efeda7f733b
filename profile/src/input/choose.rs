//! Finds the profile that a path stands for, among the formats and runs that a directory may hold.

use std::fs;
use std::path::{Path, PathBuf};

use super::parts::{self, Origin, written};
use super::series::{Series, Stamp};
use super::{Input, Wanted, recognise};
use crate::ThreadId;
use crate::error::Fault;
use crate::names::MERGED_FILE;

const EXTENSIONS: [&str; 3] = [".xml", ".parquet", ".ppk"];
/// What the end of a run writes besides [`MERGED_FILE`], the most telling first.
const FINAL_SERIES: [&str; 3] = ["MULTI__*/profile.*", "profile.*", "snapshot.*"];
const MOST_LISTED: usize = 12;

pub(super) enum Choice {
    File(PathBuf),
    /// The directory of a job's parts.
    Parts(PathBuf),
    Series(Series),
}

impl Choice {
    /// What names it in its directory.
    fn name(&self) -> String {
        match self {
            Self::File(path) | Self::Parts(path) => {
                let name = path.file_name().unwrap_or_default();
                name.to_string_lossy().into_owned()
            }
            Self::Series(series) => series.pattern(),
        }
    }

    fn first_file(&self) -> PathBuf {
        match self {
            Self::File(path) | Self::Parts(path) => path.clone(),
            Self::Series(series) => series.first_file(),
        }
    }

    /// That of the `wanted` thread where a series has it, or else of the first.
    fn stamp(&self, wanted: Option<ThreadId>) -> Option<(ThreadId, Stamp)> {
        let Self::Series(series) = self else {
            let mut input = Input::of_files(&[self.first_file()]);
            let block = input.next_block(Wanted::WITHOUT_TIMERS).ok()??;
            let thread = block.threads.first()?;
            return Some((thread.id, Stamp::of_thread(thread)));
        };
        series.stamp(wanted)
    }
}

pub(super) fn profile_at(path: &Path) -> Result<Choice, Fault> {
    if !path.is_dir() {
        let series = (!path.exists()).then(|| Series::matching(path)).flatten();
        return Ok(series.map_or_else(|| Choice::File(path.to_owned()), Choice::Series));
    }
    if !parts::list(path).is_empty() {
        return Ok(Choice::Parts(path.to_owned()));
    }
    // The latest job may have been killed before any of its parts was folded.
    let directories = parts::directories_in(path).into_iter();
    let latest = directories
        .filter_map(|directory| Some((parts::newest(&directory)?, directory)))
        .max_by_key(|(part, _)| written(part));
    let candidates = candidates_in(path)?;
    let newest = (candidates.iter().map(|each| written(&each.first_file()))).max();
    let choice = choose(candidates);
    let Some((part, directory)) = latest else {
        return choice;
    };
    let is_later_job = |file: &Path| {
        let origins = || Origin::of(file).zip(Origin::of(&part));
        written(&part) > written(file) && !origins().is_some_and(|(a, b)| a.is(&b))
    };
    match choice {
        Ok(choice) if !is_later_job(&choice.first_file()) => Ok(choice),
        Err(cause) if newest.flatten() > written(&directory) => Err(cause),
        _ => Ok(Choice::Parts(directory)),
    }
}

/// The profiles under the usual names if there are any, in the order of preference, or else all.
fn candidates_in(directory: &Path) -> Result<Vec<Choice>, Fault> {
    let mut all = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let plain = name.strip_suffix(".gz");
        let is_copy = plain.is_some_and(|plain| directory.join(plain).is_file());
        let plain = plain.unwrap_or(&name);
        if !is_copy && EXTENSIONS.iter().any(|end| plain.ends_with(end)) && path.is_file() {
            all.push(Choice::File(path));
        }
    }
    all.extend(Series::all_in(directory)?.into_iter().map(Choice::Series));
    all.sort_by_cached_key(|each| (preference(each), each.name()));
    if all.first().is_some_and(is_final) {
        all.retain(is_final);
    } else {
        all.retain(|each| !matches!(recognise::sniff(&each.first_file()), Ok(None)));
    }
    Ok(all)
}

fn preference(choice: &Choice) -> usize {
    let name = choice.name();
    let mut usual = [MERGED_FILE].into_iter().chain(FINAL_SERIES);
    (usual.position(|usual| usual == name.trim_end_matches(".gz"))).unwrap_or(usize::MAX)
}

fn is_final(choice: &Choice) -> bool {
    preference(choice) < usize::MAX
}

fn choose(mut candidates: Vec<Choice>) -> Result<Choice, Fault> {
    match &candidates[..] {
        [] => Err(format!("the directory has no {MERGED_FILE} and no other profile").into()),
        [_] => Ok(candidates.remove(0)),
        [first, ..] if is_final(first) => {
            check_one_run(&candidates)?;
            Ok(candidates.remove(0))
        }
        _ => {
            let mut names: Vec<_> = candidates.iter().map(|each| quoted(&each.name())).collect();
            if names.len() > MOST_LISTED {
                names.splice(MOST_LISTED.., ["...".to_owned()]);
            }
            let list = names.join(", ");
            Err(format!("the directory has several profiles; name one of {list}").into())
        }
    }
}

/// One run may leave several formats, as with snapshots or an export.
fn check_one_run(candidates: &[Choice]) -> Result<(), Fault> {
    let (id, first) = candidates[0].stamp(None).unzip();
    let others = candidates[1..].iter().map(|each| Some(each.stamp(id)?.1));
    let stamps: Vec<Option<Stamp>> = [first].into_iter().chain(others).collect();
    let started = |stamp: &Option<Stamp>| stamp.as_ref()?.started;
    if (stamps.iter()).all(|each| started(each).is_some() && started(each) == started(&stamps[0])) {
        return Ok(());
    }
    let runs = candidates.iter().zip(&stamps).map(|(candidate, stamp)| {
        let run = stamp
            .as_ref()
            .map_or_else(|| Stamp::default().run(), Stamp::run);
        format!("{} from {run}", quoted(&candidate.name()))
    });
    let runs = runs.collect::<Vec<_>>().join(", ");
    Err(format!(
        "the directory has profiles of different runs: {runs}; \
         name the one to read, or move the others away"
    )
    .into())
}

/// A pattern must reach us as it is.
fn quoted(name: &str) -> String {
    match name.contains('*') {
        true => format!("'{name}'"),
        false => name.to_owned(),
    }
}
