//! Merging through files, for ranks that cannot count on all the others.
//!
//! Each leaves its profile in a directory of parts, and whoever gets that directory's lock folds the
//! parts into the job's profile. Folding is repeated for ranks that come late, so nobody waits for
//! them. If the job dies before all parts are folded, readers take them with the profile.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rankprof_profile::input::parts::{self, Origin};
use rankprof_profile::input::{Input, Wanted};
use rankprof_profile::{Definitions, Profile, ThreadProfile, compact::CompactProfile, xml};

use super::Job;
use super::directory::Destination;
use super::files::{Draft, Placed};
use super::report::{self, Outcome, Remarks};
use super::text_files::{self, Staging};
use crate::host::say;
use crate::process::{SETTINGS, START};

/// How long a rank stays for another to fold its part. A launcher kills the whole job as soon as
/// one rank exits with an error.
const PATIENCE: Duration = Duration::from_secs(3);
const LOCK: &str = "folding";

/// A rank's or a node's profile, in its job's directory of parts.
pub struct Part {
    job: Job,
    path: PathBuf,
    destination: Destination,
    started: SystemTime,
    /// Why it is not in the directory that was wanted.
    failure: Option<String>,
}

impl Part {
    pub fn leave(job: Job, profile: &CompactProfile) -> Option<Self> {
        let mut destination = Destination::from_settings(&job);
        let (path, failure) = destination.try_each(|parent| {
            let draft = Draft::write(parent, |out| xml::write_profile(&profile.to_profile(), out))?;
            let path = parts::path(parent, &job.key, job.rank);
            // The rank that folds removes the directory whenever it is empty.
            loop {
                fs::create_dir_all(path.parent().unwrap_or(parent))?;
                match fs::rename(draft.path(), &path) {
                    Err(error) if error.kind() == ErrorKind::NotFound && draft.path().exists() => {}
                    moved => return moved.map(|()| path),
                }
            }
        });
        if let (None, Some(failure)) = (&path, &failure) {
            say(format!("rank {} {failure}; the profile is lost", job.rank));
        }
        let path = path?;
        // Folding other ranks' parts elsewhere frees room on a full disk, which must not draw this one back.
        let is_holder = |it: &PathBuf| path.ancestors().nth(2) == Some(it);
        let refused = destination.directories.iter().position(is_holder);
        destination.directories.drain(..refused.unwrap_or(0));
        Some(Self {
            job,
            path,
            destination,
            started: START.time,
            failure,
        })
    }

    /// Folds the file of a node that had all of the job's ranks, none of which is left.
    pub fn fold_last(path: &Path, job: Job, destination: Destination, started: SystemTime) {
        // One of them may have died with the lock.
        let _ = fs::remove_dir(path.with_file_name(LOCK));
        let path = path.to_owned();
        Self {
            job,
            path,
            destination,
            started,
            failure: None,
        }
        .fold();
    }

    /// Sees to it that this part, and all others that are there, get into the job's profile.
    pub fn fold(&self) {
        let directory = self.path.parent().unwrap_or(&self.path);
        let lock = directory.join(LOCK);
        let since = Instant::now();
        let mut has_work = self.path.exists();
        while has_work {
            if fs::create_dir(&lock).is_err() {
                pause(since);
                has_work = self.path.exists() && since.elapsed() < PATIENCE;
                continue;
            }
            // The files of other nodes are checkpoints, which later states may yet replace.
            let mut parts = parts::of_ranks(directory);
            if self.path.exists() && !parts.contains(&self.path) {
                parts.push(self.path.clone());
            }
            let is_folded = !parts.is_empty() && self.fold_and_tell(&parts, directory);
            if is_folded {
                parts.iter().for_each(|part| drop(fs::remove_file(part)));
            }
            let _ = fs::remove_dir(&lock);
            // Whoever came meanwhile may have run out of patience.
            has_work = fs::remove_dir(directory).is_err()
                && is_folded
                && !parts::of_ranks(directory).is_empty();
        }
    }

    /// It speaks under the lock, so that the lines come in the order of the folds, and before the
    /// parts are gone, which lets their ranks end the job.
    fn fold_and_tell(&self, parts: &[PathBuf], directory: &Path) -> bool {
        let mut turn = None;
        let outcome = self.fold_parts(parts, &mut turn);
        match (&outcome.path, &outcome.failure) {
            (None, Some(failure)) => say(format!(
                "{failure}; each rank's profile is in {directory:?}"
            )),
            _ => outcome.tell(&self.job),
        }
        outcome.path.is_some()
    }

    fn fold_parts(&self, parts: &[PathBuf], turn: &mut Option<Turn>) -> Outcome {
        let destination = &self.destination;
        let mut census = Census::default();
        let mut outcome = match &destination.merged_name {
            Some(name) => Outcome::of(destination, |directory| {
                *turn = self.turn_in(directory);
                let usual = directory.join(name);
                let begun = self.begun(&usual);
                let draft;
                (draft, census) = concatenate(&[begun.as_slice(), parts].concat(), directory)?;
                match begun {
                    Some(path) => draft.replace(&path).map(|()| Placed {
                        path,
                        earlier: None,
                    }),
                    None => draft.publish(&usual),
                }
            }),
            None => Outcome::of(destination, |directory| {
                let staging = Staging::create(directory)?;
                census = Census::default();
                for_each_block(parts, |block| {
                    census.add(&block.threads);
                    text_files::write(staging.path(), block)
                })?;
                let placed = staging.publish(&self.job.key)?;
                // With those of earlier folds.
                census.ranks = text_files::ranks_in(&placed.path).unwrap_or(census.ranks);
                Ok(placed)
            }),
        };
        outcome.failure = outcome.failure.or_else(|| self.failure.clone());
        // Rank 0 gave its warnings when the job started.
        if !census.has_rank_0 {
            census.remarks.0.extend(SETTINGS.warnings.iter().cloned());
        }
        (outcome.ranks, outcome.remarks) = (census.ranks, census.remarks);
        outcome
    }

    /// Takes the lock of a fallback too, where other ranks may be folding parts of their own.
    fn turn_in(&self, directory: &Path) -> Option<Turn> {
        let lock = parts::path(directory, &self.job.key, self.job.rank).with_file_name(LOCK);
        (lock != self.path.with_file_name(LOCK)).then_some(())?;
        let since = Instant::now();
        while since.elapsed() < PATIENCE {
            fs::create_dir_all(lock.parent()?).ok()?;
            match fs::create_dir(&lock).map_err(|error| error.kind()) {
                Ok(()) => return Some(Turn(lock)),
                Err(ErrorKind::AlreadyExists | ErrorKind::NotFound) => pause(since),
                Err(_) => break,
            }
        }
        let _ = fs::remove_dir(lock.parent()?);
        None
    }

    /// This job's profile from an earlier fold. It has a dated name if the usual one is another user's.
    fn begun(&self, usual: &Path) -> Option<PathBuf> {
        let ours = Origin {
            key: self.job.key.clone(),
            started: self.started,
        };
        let is_ours = |path: &Path| Origin::of(path).is_some_and(|origin| origin.is(&ours));
        if usual.metadata().ok()?.uid() == rustix::process::geteuid().as_raw() {
            return is_ours(usual).then(|| usual.to_owned());
        }
        let stem = usual.file_stem()?.as_encoded_bytes();
        let entries = fs::read_dir(usual.parent()?).ok()?.flatten();
        let alike = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(stem));
        alike.map(|entry| entry.path()).find(|path| is_ours(path))
    }
}

/// The lock of another directory of parts.
struct Turn(PathBuf);

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = self.0.ancestors().take(2).try_for_each(fs::remove_dir);
    }
}

fn pause(since: Instant) {
    std::thread::sleep(since.elapsed() / 8 + Duration::from_millis(1));
}

/// Who is in the folded profile, and what they have to say.
#[derive(Default)]
struct Census {
    ranks: u32,
    has_rank_0: bool,
    remarks: Remarks,
}

impl Census {
    fn add(&mut self, threads: &[ThreadProfile]) {
        let main_threads = threads.iter().filter(|thread| thread.id.thread == 0);
        self.ranks += main_threads.count() as u32;
        self.has_rank_0 |= threads.iter().any(|thread| thread.id.node == 0);
        self.remarks.absorb(report::notes_in(threads));
    }
}

/// Writes several profiles as one.
fn concatenate(sources: &[PathBuf], directory: &Path) -> io::Result<(Draft, Census)> {
    let mut census = Census::default();
    let draft = Draft::write(directory, |out| {
        let mut input = Input::of_files(sources);
        let mut writer = xml::Writer::new(xml::Maker::Job, directory);
        while let Some(block) = input.next_block(Wanted::ALL).map_err(io::Error::other)? {
            census.add(&block.threads);
            writer.add(xml::Piece::of(&block)?)?;
        }
        writer.finish(&input.definitions(), out).map(drop)
    })?;
    Ok((draft, census))
}

fn for_each_block(
    sources: &[PathBuf],
    mut take: impl FnMut(&Profile) -> io::Result<()>,
) -> io::Result<()> {
    let mut input = Input::of_files(sources);
    while let Some(block) = input.next_block(Wanted::ALL).map_err(io::Error::other)? {
        take(&Profile {
            definitions: Definitions::clone(&block.definitions),
            threads: block.threads,
        })?;
    }
    Ok(())
}
