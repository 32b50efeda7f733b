//! Where the profile goes, and where it goes if it cannot go there.

use std::path::{Path, PathBuf};
use std::{env, io};

use rankprof_profile::names::MERGED_FILE;
use rankprof_settings::Format;
use rustix::fs::{Access, AtFlags, CWD};

use super::Job;
use crate::process::{SETTINGS, START};

#[derive(Clone)]
pub struct Destination {
    pub job_key: String,
    /// `PROFILEDIR` as of now, then the fallbacks. All are absolute.
    pub directories: Vec<PathBuf>,
    /// The name of the merged file, or `None` for text profiles.
    pub merged_name: Option<String>,
}

impl Destination {
    pub fn from_settings(job: &Job) -> Self {
        let current = env::current_dir().unwrap_or_else(|_| START.directory.clone());
        Self::seen_from(current, job)
    }

    /// As it is for a program with this working directory.
    pub fn seen_from(current: PathBuf, job: &Job) -> Self {
        let settings = &SETTINGS.settings;
        let mut wanted = current.join(&settings.directory);
        if job.is_spawned {
            wanted.push(format!("spawn-{}", job.key));
        }
        let fallbacks = [
            Some(current),
            Some(START.directory.clone()),
            env::home_dir(),
            Some(env::temp_dir()),
        ];
        let mut directories: Vec<PathBuf> = Vec::new();
        for path in [wanted].into_iter().chain(fallbacks.into_iter().flatten()) {
            let path = std::path::absolute(&path)
                .unwrap_or(path)
                .components()
                .collect();
            if !directories.contains(&path) {
                directories.push(path);
            }
        }
        let merged_name = match settings.prefix.as_str() {
            "" => MERGED_FILE.to_owned(),
            prefix => format!("{prefix}-{MERGED_FILE}"),
        };
        Self {
            job_key: job.key.clone(),
            directories,
            merged_name: (settings.format == Format::Merged).then_some(merged_name),
        }
    }

    /// Runs `attempt` in each directory until it succeeds. Also gives the first failure's cause.
    pub fn try_each<T>(
        &self,
        mut attempt: impl FnMut(&Path) -> io::Result<T>,
    ) -> (Option<T>, Option<String>) {
        let mut first_failure = None;
        for directory in &self.directories {
            match attempt(directory) {
                Ok(value) => return (Some(value), first_failure),
                Err(error) => {
                    first_failure.get_or_insert(format!("cannot write to {directory:?}: {error}"));
                }
            }
        }
        (None, first_failure)
    }
}

/// Tries whether a directory could be made and written to. It makes none, since the program may
/// yet change its working directory.
pub fn probe(directory: &Path) -> io::Result<()> {
    let is_absent = |path: &&Path| matches!(path.symlink_metadata(), Err(error) if error.kind() == io::ErrorKind::NotFound);
    let existing = directory
        .ancestors()
        .find(|path| !is_absent(path))
        .unwrap_or(directory);
    // A byte, because a full disk or quota still allows an empty file.
    io::Write::write_all(
        &mut tempfile::tempfile_in(existing).map_err(super::files::cause)?,
        b"\n",
    )
}

pub fn is_writable(directory: &Path) -> bool {
    rustix::fs::accessat(
        CWD,
        directory,
        Access::WRITE_OK | Access::EXEC_OK,
        AtFlags::EACCESS,
    )
    .is_ok()
}

/// An existing directory that all hosts are likely to share and to agree on.
pub fn shared_scratch() -> Option<PathBuf> {
    let profiles = START.directory.join(&SETTINGS.settings.directory);
    let near_profiles = profiles
        .ancestors()
        .find(|path| path.is_dir())
        .map(PathBuf::from);
    let candidates = [
        Some(START.directory.clone()),
        near_profiles,
        env::home_dir(),
    ];
    candidates
        .into_iter()
        .flatten()
        .find(|path| is_writable(path))
}
