//! A job's text profiles, which are written out of sight and then take their place together.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rankprof_profile::{Profile, ThreadId, ThreadProfile, names, text};
use tempfile::TempDir;

use super::files::{self, Placed};

/// A lock that has not changed hands for this long was left by a job that was killed.
const LONGEST_HOLD: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// A hidden directory in the one that the profiles are meant for. Dropping it removes it.
pub struct Staging(TempDir);

impl Staging {
    pub fn create(directory: &Path) -> io::Result<Self> {
        fs::create_dir_all(directory)?;
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(files::DRAFT_PREFIX)
            .permissions(Permissions::from_mode(0o777));
        builder
            .tempdir_in(directory)
            .inspect(|staging| _ = crate::watcher::clear_after_death(staging.path()))
            .map(Self)
            .map_err(files::cause)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Moves the files to their directory, where they join those of the same job and displace any other.
    pub fn publish(self, job_key: &str) -> io::Result<Placed> {
        let directory = self.path().parent().unwrap_or(self.path());
        let _lock = Lock::take(directory);
        let (staged, present) = (profiles_in(self.path())?, profiles_in(directory)?);
        let is_ours = |name: &PathBuf| {
            fs::read_to_string(directory.join(name)).is_ok_and(|text| text.contains(job_key))
        };
        // The first name is that of a main thread, which has the job's key.
        let is_begun = present.first().is_some_and(is_ours)
            && staged
                .iter()
                .all(|name| present.binary_search(name).is_err());
        let displaced = if is_begun { &[] } else { &present[..] };
        let (path, earlier) = match move_to_dated(directory, displaced) {
            // They are another user's, in a directory such as /tmp.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                (reserve_dated(self.path())?, None)
            }
            moved => {
                let earlier = moved?;
                let merged = files::move_aside(&directory.join(names::MERGED_FILE));
                (directory.to_owned(), earlier.or(merged.ok().flatten()))
            }
        };
        move_all(&staged, self.path(), &path)?;
        Ok(Placed { path, earlier })
    }
}

/// Writes one rank's files.
pub fn write(staging: &Path, profile: &Profile) -> io::Result<()> {
    for_each_file(staging, profile, |directory, thread, metric| {
        let file = File::create(directory.join(text::file_name(thread.id)))?;
        files::fill_and_close(file, |out| {
            text::write_thread(&profile.definitions, thread, metric, out)
        })
    })
}

/// Makes each metric's directory, and calls `write` with it, each thread and the metric's position.
pub fn for_each_file(
    parent: &Path,
    profile: &Profile,
    write: impl Fn(&Path, &ThreadProfile, usize) -> io::Result<()>,
) -> io::Result<()> {
    for (metric, name) in text::directories(&profile.definitions.metrics)
        .iter()
        .enumerate()
    {
        let directory = parent.join(name);
        if !name.is_empty() {
            fs::create_dir_all(&directory)?;
        }
        (profile.threads.iter()).try_for_each(|thread| write(&directory, thread, metric))?;
    }
    Ok(())
}

/// How many ranks have their files in a directory.
pub fn ranks_in(directory: &Path) -> io::Result<u32> {
    let names = profiles_in(directory)?;
    let ranks = names.iter().filter_map(|name| Some(thread_of(name)?.node));
    Ok(ranks.collect::<BTreeSet<_>>().len() as u32)
}

fn thread_of(path: &Path) -> Option<ThreadId> {
    text::thread_of(path.file_name()?.to_str()?)
}

/// Moves a directory's text profiles, if it has any, and tells where to.
pub fn move_aside(directory: &Path) -> io::Result<Option<PathBuf>> {
    if profiles_in(directory)?.is_empty() {
        return Ok(None);
    }
    let _lock = Lock::take(directory);
    move_to_dated(directory, &profiles_in(directory)?)
}

pub fn remove_all(directory: &Path) -> io::Result<()> {
    for name in profiles_in(directory)? {
        fs::remove_file(directory.join(&name))?;
        if let Some(metric) = metric_of(&name) {
            let _ = fs::remove_dir(directory.join(metric));
        }
    }
    Ok(())
}

fn metric_of(name: &Path) -> Option<&Path> {
    name.parent().filter(|parent| *parent != "")
}

fn move_to_dated(directory: &Path, names: &[PathBuf]) -> io::Result<Option<PathBuf>> {
    let Some(first) = names.first().and_then(|name| name.iter().next()) else {
        return Ok(None);
    };
    let aside = reserve_dated(&directory.join(first))?;
    move_all(names, directory, &aside).inspect_err(|_| drop(fs::remove_dir(&aside)))?;
    Ok(Some(aside))
}

fn reserve_dated(beside: &Path) -> io::Result<PathBuf> {
    files::reserve_dated(beside, "profiles", "", |path| fs::create_dir(path))
}

/// Moves all of the files, or else puts back those that it has moved.
fn move_all(names: &[PathBuf], from: &Path, to: &Path) -> io::Result<()> {
    for (moved, name) in names.iter().enumerate() {
        move_one(name, from, to).inspect_err(|_| {
            for name in &names[..moved] {
                let _ = move_one(name, to, from);
            }
        })?;
    }
    Ok(())
}

/// A metric's directory comes with its first file and goes with its last.
fn move_one(name: &Path, from: &Path, to: &Path) -> io::Result<()> {
    let Some(metric) = metric_of(name) else {
        return fs::rename(from.join(name), to.join(name));
    };
    fs::create_dir_all(to.join(metric))?;
    let moved = fs::rename(from.join(name), to.join(name));
    let _ = fs::remove_dir(if moved.is_ok() { from } else { to }.join(metric));
    moved
}

/// Those in metrics' directories too. They are relative and sorted.
fn profiles_in(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(directory)?.flatten() {
        let name = PathBuf::from(entry.file_name());
        if name.to_string_lossy().starts_with(text::METRIC_PREFIX) {
            let inner = fs::read_dir(entry.path()).into_iter().flatten().flatten();
            names.extend(inner.map(|file| name.join(file.file_name())));
        }
        names.push(name);
    }
    names.retain(|name| thread_of(name).is_some());
    names.sort_unstable();
    Ok(names)
}

/// A directory, since making one is atomic also where `flock` does not reach other hosts.
struct Lock(PathBuf);

impl Lock {
    /// `None` if it cannot be had in time. The caller goes on without, as the job must end.
    fn take(directory: &Path) -> Option<Self> {
        let path = directory.join(".rankprof-lock");
        let since = Instant::now();
        let (mut holder, mut held_since) = (None, since);
        while since.elapsed() < LONGEST_WAIT {
            match fs::create_dir(&path) {
                Ok(()) => return Some(Self(path)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(_) => return None,
            }
            let made = path.metadata().and_then(|lock| lock.modified()).ok();
            if made != holder {
                (holder, held_since) = (made, Instant::now());
            } else if held_since.elapsed() > LONGEST_HOLD
                && fs::remove_dir(&path).is_err_and(|error| error.kind() != ErrorKind::NotFound)
            {
                return None;
            }
            std::thread::sleep(held_since.elapsed() / 16 + Duration::from_millis(1));
        }
        None
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}
