//! What the user is told when the job starts and when it ends.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use rankprof_profile::{ThreadProfile, names};
use serde::{Deserialize, Serialize};

use super::Job;
use super::directory::{self, Destination};
use super::files::Placed;
use crate::host::say;
use crate::process::SETTINGS;

/// Ranks may each have their own, and a screenful is all that anyone reads.
const MAX_REMARKS: usize = 20;

/// Tells of problems while there is still time to cancel the job.
pub fn announce(job: &Job, is_everyone_here: bool) {
    if SETTINGS.settings.verbose {
        let route = if is_everyone_here {
            "over MPI"
        } else {
            "without MPI"
        };
        say(format!(
            "{job:?} will be written {route}, with {:?}",
            SETTINGS.settings
        ));
    }
    if job.rank != 0 {
        return;
    }
    SETTINGS.warnings.iter().for_each(say);
    crate::counters::problems().iter().for_each(say);
    crate::watcher::absence().into_iter().for_each(say);
    let probed = Destination::from_settings(job)
        .try_each(|path| directory::probe(path).map(|()| path.to_owned()));
    match probed {
        (_, None) => {}
        (Some(other), Some(failure)) => say(format!(
            "{failure}; unless that changes, the profile will go to {other:?}. Set PROFILEDIR to choose"
        )),
        (None, Some(failure)) => say(format!(
            "{failure}; unless that changes, the profile will be lost. Set PROFILEDIR to choose"
        )),
    }
}

/// The warnings and notes of some ranks, each once.
#[derive(Default, Serialize, Deserialize)]
pub struct Remarks(pub BTreeSet<String>);

impl Remarks {
    pub fn absorb(&mut self, other: Self) {
        let room = MAX_REMARKS.saturating_sub(self.0.len());
        let new: Vec<String> = other.0.difference(&self.0).take(room).cloned().collect();
        self.0.extend(new);
    }
}

/// What a profile's reader should know.
pub fn notes_in(threads: &[ThreadProfile]) -> Remarks {
    let metadata = threads.iter().flat_map(|thread| &thread.metadata);
    let notes = metadata.filter_map(|(name, value)| match name.as_str() {
        names::INCOMPLETE => Some(format!("a rank ended early: {value}")),
        name => name.starts_with(names::NOTE).then(|| value.clone()),
    });
    Remarks(notes.collect())
}

/// How writing went.
#[derive(Default)]
pub struct Outcome {
    /// The merged file, or the directory of text profiles. `None` if nothing could be written.
    pub path: Option<PathBuf>,
    /// Where an earlier profile was moved.
    pub earlier: Option<PathBuf>,
    /// Why the profile, or some of it, is not where it was wanted.
    pub failure: Option<String>,
    pub ranks: u32,
    pub remarks: Remarks,
}

impl Outcome {
    /// Tries `write` in each directory.
    pub fn of(destination: &Destination, write: impl FnMut(&Path) -> io::Result<Placed>) -> Self {
        let (written, failure) = destination.try_each(write);
        let (earlier, path) = written.map(|placed| (placed.earlier, placed.path)).unzip();
        Self {
            path,
            earlier: earlier.flatten(),
            failure,
            ..Self::default()
        }
    }

    pub fn tell(&self, job: &Job) {
        let problems = crate::counters::problems();
        let is_news = |remark: &&String| {
            let is_own =
                SETTINGS.warnings.contains(remark) || crate::watcher::absence() == Some(remark);
            (job.rank != 0 || !is_own) && !problems.contains(remark)
        };
        self.remarks
            .0
            .iter()
            .filter(is_news)
            .chain(&self.failure)
            .for_each(say);
        let Some(path) = &self.path else {
            return say("no other directory could be written to either, so the profile is lost");
        };
        let ranks = match job.size {
            Some(size) if size != self.ranks => format!("{} of {size} ranks", self.ranks),
            _ if self.ranks == 1 => "1 rank".to_owned(),
            _ => format!("{} ranks", self.ranks),
        };
        let earlier = self.earlier.as_deref().and_then(Path::file_name);
        let earlier =
            earlier.map(|name| format!(" (the earlier one is now {})", quoted(name.as_ref())));
        let (path, earlier) = (quoted(path), earlier.unwrap_or_default());
        say(format!(
            "wrote the profile of {ranks}{earlier}; next: analyze view {path}"
        ));
    }
}

/// A path as it must be typed into a shell.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| format!("{text:?}"), Into::into)
}
