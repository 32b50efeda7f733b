//! The parts that single ranks and nodes leave, and which of them belong to a profile.

use std::fs;
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxBuildHasher;

use super::{Block, Input, Wanted};
use crate::names;

const DIRECTORY_PREFIX: &str = "tauprofile-parts-";
/// Launchers reuse their ids in time, and the clocks of a job's hosts differ a little.
const MOST_BETWEEN_STARTS: Duration = Duration::from_secs(600);
/// Nobody is about to write in a directory that has not changed for this long.
const QUIET: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// A draft or lock that has not changed for this long was left by a writer that was killed.
const ABANDONED: Duration = Duration::from_secs(5);
const LONGEST_WAIT_FOR_WRITER: Duration = Duration::from_secs(20);

/// Where a rank of the job with this key leaves its part.
pub fn path(parent: &Path, job_key: &str, rank: u32) -> PathBuf {
    parent.join(format!("{DIRECTORY_PREFIX}{job_key}/rank-{rank}.xml"))
}

/// Where the watcher with this process id keeps the ranks of its host.
pub fn node_path(parent: &Path, job_key: &str, host: &str, watcher: u32) -> PathBuf {
    let host = host.replace('/', "_");
    parent.join(format!(
        "{DIRECTORY_PREFIX}{job_key}/node-{host}-{watcher}.xml"
    ))
}

/// The parts of single ranks in a directory, in the order of the ranks.
pub fn of_ranks(directory: &Path) -> Vec<PathBuf> {
    sorted_entries(directory, |name, _| {
        name.strip_prefix("rank-")?
            .strip_suffix(".xml")?
            .parse::<u32>()
            .ok()
    })
}

/// The files of nodes in a directory, the newest first.
pub fn of_nodes(directory: &Path) -> Vec<PathBuf> {
    sorted_entries(directory, |name, path| {
        name.strip_prefix("node-")?.strip_suffix(".xml")?;
        written(path).map(std::cmp::Reverse)
    })
}

/// All parts in a directory, later states first: what a rank wrote itself is its last.
pub fn list(directory: &Path) -> Vec<PathBuf> {
    [of_ranks(directory), of_nodes(directory)].concat()
}

/// The part in a directory that was written last, of those that can be read if there are any.
pub(super) fn newest(directory: &Path) -> Option<PathBuf> {
    let mut parts = list(directory);
    parts.sort_by_cached_key(|part| std::cmp::Reverse(written(part)));
    let readable = parts.iter().find(|part| Origin::of(part).is_some());
    readable.or(parts.first()).cloned()
}

pub(super) fn written(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

/// How the name of a socket starts that a watcher holds while it may write to this directory.
pub fn sign_of_watcher(directory: &Path) -> String {
    let directory = std::path::absolute(directory).unwrap_or_default();
    let real = directory.ancestors().find_map(|existing| {
        let rest = directory.strip_prefix(existing).ok()?;
        Some(PathBuf::from_iter(
            existing.canonicalize().ok()?.iter().chain(rest),
        ))
    });
    let hash = FxBuildHasher.hash_one(real.unwrap_or_default().as_os_str().as_bytes());
    format!("rankprof-writes-{hash:016x}-")
}

/// A launcher may return before the watcher on this host has begun to write what the dead ranks
/// measured. It ends when it is done; one that stays belongs to a job that is still running.
pub(super) fn await_watchers(input: &Path) {
    let is_usual = input
        .as_os_str()
        .as_bytes()
        .ends_with(names::MERGED_FILE.as_bytes());
    let directory = match is_usual {
        true => input.with_file_name("."),
        false if input.is_dir() || !input.exists() => input.to_owned(),
        false => return,
    };
    let (sign, since) = (sign_of_watcher(&directory), Instant::now());
    let has_watcher = || {
        let sockets = fs::read("/proc/net/unix").unwrap_or_default();
        memchr::memmem::find(&sockets, sign.as_bytes()).is_some()
    };
    while since.elapsed() < LONGEST_WAIT && has_watcher() {
        std::thread::sleep(QUIET / 50);
    }
}

/// The directories of parts in a directory, once they have stopped changing. A launcher returns
/// while other hosts are still writing.
pub(super) fn directories_in(parent: &Path) -> Vec<PathBuf> {
    let is_younger =
        |path: &Path, age| written(path).is_none_or(|time| time.elapsed().is_ok_and(|it| it < age));
    let has_writer = |directory: &PathBuf| {
        let is_in_use = |name: &str, path: &Path| {
            (!name.ends_with(".xml") && is_younger(path, ABANDONED)).then_some(())
        };
        !sorted_entries(directory, is_in_use).is_empty()
    };
    let since = Instant::now();
    loop {
        let all = sorted_entries(parent, |name, _| {
            name.starts_with(DIRECTORY_PREFIX).then_some(())
        });
        let is_changing =
            since.elapsed() < LONGEST_WAIT && all.iter().any(|it| is_younger(it, QUIET));
        let is_busy = since.elapsed() < LONGEST_WAIT_FOR_WRITER && all.iter().any(has_writer);
        if !is_changing && !is_busy {
            return all;
        }
        std::thread::sleep(QUIET / 10);
    }
}

fn sorted_entries<K: Ord>(
    directory: &Path,
    key: impl Fn(&str, &Path) -> Option<K>,
) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    let keyed = paths.filter_map(|path| Some((key(path.file_name()?.to_str()?, &path)?, path)));
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort();
    keyed.into_iter().map(|(_, path)| path).collect()
}

/// The job that an XML file came from.
pub struct Origin {
    /// The metadata entry [`names::JOB`].
    pub key: String,
    /// When one of its ranks started.
    pub started: SystemTime,
}

impl Origin {
    /// `None` unless the file is one of the runtime's.
    pub fn of(file: &Path) -> Option<Self> {
        let mut input = Input::of_files(&[file.to_owned()]);
        Self::of_block(&input.next_block(Wanted::WITHOUT_TIMERS).ok()??)
    }

    pub(super) fn of_block(block: &Block) -> Option<Self> {
        let thread = block.threads.first()?;
        Some(Self {
            key: thread.metadata(names::JOB)?.to_owned(),
            started: SystemTime::UNIX_EPOCH + Duration::from_micros(thread.start_time()?),
        })
    }

    /// Whether both are the same job.
    pub fn is(&self, other: &Self) -> bool {
        let apart = self.started.duration_since(other.started);
        self.key == other.key
            && apart.unwrap_or_else(|error| error.duration()) < MOST_BETWEEN_STARTS
    }
}

/// The parts that the job of this profile left beside it.
pub(super) fn left_beside(profile: &Path) -> Vec<PathBuf> {
    let find = || {
        // A pipe can be read only once.
        let real = profile.canonicalize().ok().filter(|real| real.is_file())?;
        let directories = Some(directories_in(real.parent()?)).filter(|all| !all.is_empty())?;
        let job = Origin::of(profile)?;
        let is_of_job = |part: PathBuf| Origin::of(&part).is_some_and(|origin| origin.is(&job));
        let directory = directories
            .iter()
            .find(|it| newest(it).is_some_and(is_of_job))?;
        Some(list(directory))
    };
    find().unwrap_or_default()
}
