//! Writing the profile out: merged over MPI where every rank is profiled, else through files.

mod directory;
mod files;
pub mod helpers;
mod job;
mod merge;
mod parts;
mod report;
mod roll_call;
mod scatter;
mod shared_file;
mod text_files;
mod text_merge;
mod tree;
pub mod unrecorded;

use std::io;

pub use directory::Destination;
pub use files::fill_and_close;
pub use job::Job;
pub use parts::Part;
use rankprof_profile::{Profile, compact::CompactProfile, text};
pub use report::{announce, quoted};
pub use roll_call::RollCall;
pub use tree::Link;

use crate::process::SETTINGS;

/// Writes the job's profile. Every rank must call this. An error means that the link failed.
pub fn merge(link: &impl Link, job: &Job, profile: &CompactProfile) -> io::Result<()> {
    let destination = Destination::from_settings(job);
    let mut remarks = report::notes_in(&profile.threads);
    remarks.0.extend(SETTINGS.warnings.iter().cloned());
    if link.rank() == 0
        && std::env::current_dir().is_err()
        && SETTINGS.settings.directory.is_relative()
    {
        let remark =
            "the program's working directory is gone, so the one that it started in stands in";
        remarks.0.insert(remark.to_owned());
    }
    if let Some(outcome) = merge::run(link, profile, remarks, &destination)? {
        outcome.tell(job);
    }
    Ok(())
}

/// Writes this rank's profile when the other ranks can be neither reached nor waited for.
pub fn without_mpi(job: &Job, profile: &CompactProfile) -> Option<()> {
    if job.size.is_none_or(|size| size == 1) {
        return merge(&tree::Alone, job, profile).ok();
    }
    Part::leave(job.clone(), profile).map(|part| part.fold())
}

/// Writes the profile of a rank that ends before `MPI_Finalize`. If all do, the watchers spare the
/// file system a file from each.
pub fn after_early_end(job: &Job, profile: &CompactProfile, reason: &str) -> Option<()> {
    let has_others = job.size.is_some_and(|size| size > 1);
    let Some(saved) = has_others
        .then(|| crate::watcher::hand_over(profile))
        .flatten()
    else {
        return without_mpi(job, profile);
    };
    if saved.is_first {
        let (rank, directory) = (job.rank, quoted(&saved.directory));
        crate::host::say(format!(
            "rank {rank} ended early: {reason}; next: analyze view {directory}"
        ));
    }
    Some(())
}

/// Writes text profiles under another prefix than `profile`, over those of the last such call.
pub fn dump(prefix: &str, profile: &Profile) -> Option<()> {
    (!helpers::is_child_of_rank()).then_some(())?;
    let prefix = prefix.replace('/', "_");
    let (written, failure) =
        Destination::from_settings(&Job::from_launcher()).try_each(|directory| {
            text_files::for_each_file(directory, profile, |directory, thread, metric| {
                let draft = files::Draft::write(directory, |out| {
                    text::write_thread(&profile.definitions, thread, metric, out)
                })?;
                draft.replace(
                    &directory.join(text::file_name(thread.id).replacen("profile", &prefix, 1)),
                )
            })
        });
    if let Some(failure) = failure {
        crate::process::note(&format!("a dump went elsewhere or was lost: {failure}"));
    }
    written
}
