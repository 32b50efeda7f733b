//! Merging through files, for ranks that cannot count on all the others.
//!
//! Each leaves its profile in a directory of parts, and whoever gets that directory's lock folds the
//! parts into the job's profile. Folding is repeated for ranks that come late, so nobody waits for
//! them. Parts are ordinary profiles, which stay readable if the job dies before they are folded.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rankprof_profile::input::{Input, Wanted};
use rankprof_profile::{Definitions, Profile, Summary, names, xml};

use super::Job;
use super::directory::Destination;
use super::files::{self, Draft};
use super::report::{self, Outcome, Remarks};
use crate::host::say;
use crate::process::SETTINGS;

/// How long a rank stays for another to fold its part. A launcher kills the whole job as soon as
/// one rank exits with an error.
const PATIENCE: Duration = Duration::from_secs(3);

/// A rank's profile, in its job's directory of parts.
pub struct Part {
    job: Job,
    path: PathBuf,
}

impl Part {
    pub fn leave(job: Job, profile: &Profile) -> Option<Self> {
        let (path, failure) = Destination::from_settings(&job).try_each(|parent| {
            let draft = Draft::write(parent, |out| xml::write_profile(profile, out))?;
            let directory = parent.join(format!("tauprofile-parts-{}", job.key));
            let path = directory.join(format!("rank-{}.xml", job.rank));
            // The rank that folds removes the directory whenever it is empty.
            loop {
                fs::create_dir_all(&directory)?;
                match fs::rename(draft.path(), &path) {
                    Err(error) if error.kind() == ErrorKind::NotFound && draft.path().exists() => {}
                    moved => return moved.map(|()| path),
                }
            }
        });
        if let (None, Some(failure)) = (&path, failure) {
            say(format!("rank {} {failure}; the profile is lost", job.rank));
        }
        Some(Self { job, path: path? })
    }

    /// Sees to it that this part, and all others that are there, get into the job's profile.
    pub fn fold(&self) {
        let directory = self.path.parent().unwrap_or(&self.path);
        let lock = directory.join("folding");
        let since = Instant::now();
        let mut told = None;
        let mut has_work = self.path.exists();
        while has_work {
            if fs::create_dir(&lock).is_err() {
                std::thread::sleep(since.elapsed() / 8 + Duration::from_millis(1));
                has_work = self.path.exists() && since.elapsed() < PATIENCE;
                continue;
            }
            let parts = parts_in(directory);
            let outcome = (!parts.is_empty()).then(|| self.fold_parts(&parts));
            let is_folded = outcome
                .as_ref()
                .is_some_and(|outcome| outcome.path.is_some());
            if is_folded {
                parts.iter().for_each(|part| drop(fs::remove_file(part)));
            }
            let _ = fs::remove_dir(&lock);
            // Whoever came meanwhile may have run out of patience.
            has_work =
                fs::remove_dir(directory).is_err() && is_folded && !parts_in(directory).is_empty();
            told = outcome.or(told);
        }
        match told {
            Some(Outcome {
                path: None,
                failure: Some(failure),
                ..
            }) => {
                say(format!(
                    "{failure}; each rank's profile is in {directory:?}"
                ));
            }
            Some(outcome) => outcome.tell(&self.job),
            None => {}
        }
    }

    fn fold_parts(&self, parts: &[PathBuf]) -> Outcome {
        let destination = Destination::from_settings(&self.job);
        let mut census = Census::default();
        let mut outcome = match &destination.merged_name {
            Some(name) => Outcome::of(&destination, |directory| {
                let path = directory.join(name);
                let begun = Some(&path).filter(|path| self.was_begun(path));
                let sources: Vec<&PathBuf> = begun.into_iter().chain(parts).collect();
                let draft;
                (draft, census) = concatenate(&sources, directory)?;
                let earlier = match begun {
                    Some(_) => draft.replace(&path).map(|()| None),
                    None => draft.publish(&path),
                };
                Ok((earlier?, path))
            }),
            None => Outcome::of(&destination, |directory| {
                let earlier = files::clear_for_text(directory, &self.job.key)?;
                census = Census::default();
                for_each_block(parts, |block| {
                    census.add(block);
                    files::write_text(directory, block)
                })?;
                Ok((earlier, directory.to_owned()))
            }),
        };
        // Rank 0 gave its warnings when the job started.
        if !census.has_rank_0 {
            census.remarks.0.extend(SETTINGS.warnings.iter().cloned());
        }
        (outcome.ranks, outcome.remarks) = (census.ranks, census.remarks);
        outcome
    }

    /// Whether a file is this job's profile, from an earlier fold.
    fn was_begun(&self, path: &Path) -> bool {
        let first = Input::open(path).and_then(|mut input| input.next_block(Wanted::ALL));
        let threads = first
            .ok()
            .flatten()
            .map(|block| block.threads)
            .unwrap_or_default();
        threads.first().is_some_and(|thread| {
            let started = thread
                .metadata(names::START_TIME)
                .and_then(|time| time.parse().ok());
            thread.metadata(names::JOB) == Some(&self.job.key)
                && started.is_some_and(is_near_our_start)
        })
    }
}

/// Launchers reuse their ids in time, and the clocks of a job's hosts differ a little.
fn is_near_our_start(microseconds_since_1970: u64) -> bool {
    let started = std::time::UNIX_EPOCH + Duration::from_micros(microseconds_since_1970);
    let apart = crate::process::START
        .time
        .duration_since(started)
        .unwrap_or_else(|error| error.duration());
    apart < Duration::from_secs(600)
}

/// In the order of their ranks.
fn parts_in(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut parts: Vec<PathBuf> = paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "xml"))
        .collect();
    parts.sort_by(|a, b| (a.as_os_str().len(), a).cmp(&(b.as_os_str().len(), b)));
    parts
}

/// Who is in the folded profile, and what they have to say.
#[derive(Default)]
struct Census {
    ranks: u32,
    has_rank_0: bool,
    remarks: Remarks,
}

impl Census {
    fn add(&mut self, block: &Profile) {
        let main_threads = block.threads.iter().filter(|thread| thread.id.thread == 0);
        self.ranks += main_threads.count() as u32;
        self.has_rank_0 |= block.threads.iter().any(|thread| thread.id.node == 0);
        self.remarks.absorb(report::notes_in(block));
    }
}

/// Writes several profiles as one. It reads each twice, so as to hold one block at a time.
fn concatenate(sources: &[&PathBuf], directory: &Path) -> io::Result<(Draft, Census)> {
    let (mut summary, mut census, mut ids) = (Summary::default(), Census::default(), Vec::new());
    for_each_block(sources, |block| {
        census.add(block);
        ids.push(summary.add(block));
        Ok(())
    })?;
    let draft = Draft::write(directory, |out| {
        xml::write_head(&summary, &mut *out)?;
        let mut ids = ids.iter();
        for_each_block(sources, |block| {
            let ids = ids
                .next()
                .ok_or_else(|| io::Error::other("a part has changed"))?;
            xml::write_threads(&block.threads, ids, &mut *out)
        })?;
        xml::write_tail(&summary, out)
    })?;
    Ok((draft, census))
}

fn for_each_block(
    sources: &[impl AsRef<Path>],
    mut take: impl FnMut(&Profile) -> io::Result<()>,
) -> io::Result<()> {
    for source in sources {
        let mut input = Input::open(source.as_ref()).map_err(io::Error::other)?;
        while let Some(block) = input.next_block(Wanted::ALL).map_err(io::Error::other)? {
            take(&Profile {
                definitions: Definitions::clone(&block.definitions),
                threads: block.threads,
            })?;
        }
    }
    Ok(())
}
