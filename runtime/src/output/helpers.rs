//! Instrumented programs that run in a rank's name without being one: those that the rank starts,
//! and those that its script runs before, beside or after it. The job's profile is that of the ranks.

use std::ffi::{CString, c_char};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::time::Duration;
use std::{env, io, ptr};

use rankprof_profile::{ThreadId, names, text};
use rankprof_settings::INSIDE_RANK;

use super::directory::Destination;
use super::{Job, text_files};
use crate::host::say;
use crate::process::START;

/// Launchers reuse their ids in time.
const MOST_BETWEEN_PROGRAMS: Duration = Duration::from_secs(600);
const ADVICE: &str = "to keep it, give that program its own PROFILEDIR";

static IS_RANK: AtomicBool = AtomicBool::new(false);
static DESCENDS_FROM_RANK: LazyLock<bool> = LazyLock::new(|| env::var_os(INSIDE_RANK).is_some());

/// Whether a rank started this process, and it has not started MPI itself so far.
pub fn is_child_of_rank() -> bool {
    !IS_RANK.load(Acquire) && *DESCENDS_FROM_RANK
}

/// For a process that is about to start MPI. Tells whether it was a mere child until now.
pub fn become_rank() -> bool {
    let was_child = is_child_of_rank();
    if !IS_RANK.swap(true, AcqRel) && !was_child {
        add_to_environment(format!("{INSIDE_RANK}=1"));
    }
    was_child
}

/// Unlike `setenv`, it frees nothing that another thread's `getenv` may be reading.
fn add_to_environment(entry: String) -> Option<()> {
    unsafe extern "C" {
        static environ: AtomicPtr<*mut c_char>;
    }
    let mut entries = vec![CString::new(entry).ok()?.into_raw()];
    // SAFETY: `environ` is null or an array that ends in null, and POSIX lets a program replace it.
    unsafe {
        let old = environ.load(Acquire);
        let old = (0..).take_while(|_| !old.is_null()).map(|at| *old.add(at));
        entries.extend(old.take_while(|entry| !entry.is_null()));
        entries.push(ptr::null_mut());
        environ.store(entries.leak().as_mut_ptr(), Release);
    }
    Some(())
}

/// For a process that ends without having started MPI: whether the job has a profile of its ranks.
pub fn comes_after_ranks(job: &Job) -> bool {
    let is_after = !IS_RANK.load(Acquire) && Present::find(job).is_some_and(|it| it.has_mpi);
    if is_after && job.rank == 0 {
        say(format!(
            "a program without MPI ran after the job's MPI program, and its profile is dropped; {ADVICE}"
        ));
    }
    is_after
}

/// For a rank that has started MPI: removes the profile of a helper that has ended before it.
pub fn clear_the_way(job: &Job) -> Option<()> {
    let present = Present::find(job).filter(|it| !it.has_mpi)?;
    match present.is_merged {
        true => fs::remove_file(present.file).ok()?,
        false => text_files::remove_all(&present.directory).ok()?,
    }
    if job.rank == 0 {
        say(format!(
            "a program without MPI ran earlier in this job, and its profile is dropped; {ADVICE}"
        ));
    }
    Some(())
}

/// A profile that this very job has written.
struct Present {
    directory: PathBuf,
    file: PathBuf,
    is_merged: bool,
    has_mpi: bool,
}

impl Present {
    fn find(job: &Job) -> Option<Self> {
        // All that a user runs from a scheduler's interactive shell has one job and rank.
        (job.has_launcher && !io::stdin().is_terminal()).then_some(())?;
        let destination = Destination::from_settings(job);
        let directory = destination.directories.first()?;
        let own = text::file_name(ThreadId {
            node: job.rank,
            ..ThreadId::default()
        });
        let with_metrics = format!("{}{}/{own}", text::METRIC_PREFIX, names::TIME_METRIC);
        let merged = destination.merged_name.as_deref();
        let merged = merged.unwrap_or(names::MERGED_FILE);
        [merged, &own, &with_metrics].into_iter().find_map(|name| {
            let file = directory.join(name);
            Some(Self {
                has_mpi: has_mpi(&file, &job.key)?,
                is_merged: name == merged,
                directory: directory.clone(),
                file,
            })
        })
    }
}

/// `None` unless the file is this job's. Both formats spell metadata alike, and the first thread's is
/// enough, so this needs none of the threads and memory of a reader.
fn has_mpi(file: &Path, job_key: &str) -> Option<bool> {
    let status = file.metadata().ok().filter(fs::Metadata::is_file)?;
    (status.modified().ok()? + MOST_BETWEEN_PROGRAMS > START.time).then_some(())?;
    let wanted = [job_key, names::MPI_LIBRARY, names::WORK_TIME].map(|it| format!(">{it}<"));
    let mut found = [false; 3];
    for line in BufReader::new(File::open(file).ok()?).lines() {
        let line = line.ok()?;
        for (is_found, text) in found.iter_mut().zip(&wanted) {
            *is_found |= line.contains(text);
        }
        if line.contains("</metadata>") {
            break;
        }
    }
    found[0].then_some(found[1] || found[2])
}
