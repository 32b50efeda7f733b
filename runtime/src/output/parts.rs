//! Merging through files, for jobs whose ranks cannot all be counted on.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rankprof_profile::{Profile, Summary, names, xml};

use super::Job;
use super::directory::Destination;
use super::files::{self, Draft};
use super::report::{self, Outcome, Remarks};
use crate::host::say;

/// A directory in which each profiled rank leaves its profile, for one of them to fold.
pub struct Parts {
    job: Job,
    directory: PathBuf,
}

impl Parts {
    pub fn leave(job: Job, profile: &Profile) -> Option<Self> {
        let bytes = postcard::to_stdvec(&(report::remarks_on(profile), profile)).ok()?;
        let directory = save(&job, &format!(".rankprof-parts-{}", job.key), |directory| {
            Draft::write(directory, |out| out.write_all(&bytes))?
                .publish(&directory.join(job.rank.to_string()))
        })?;
        Some(Self { job, directory })
    }

    /// Writes the profile from all parts, unless another rank has begun to.
    pub fn fold(&self) {
        let claimed = self
            .directory
            .with_extension(format!("rank-{}", self.job.rank));
        if fs::rename(&self.directory, &claimed).is_err() {
            return;
        }
        match fold(&claimed, &Destination::from_settings(&self.job)) {
            Ok(outcome) => {
                outcome.tell(&self.job);
                // Parts that could not be folded are all that there is.
                if outcome.path.is_some() {
                    let _ = fs::remove_dir_all(&claimed);
                }
            }
            Err(error) => say(format!("cannot merge the parts in {claimed:?}: {error}")),
        }
    }
}

/// Reads each part twice, so as to hold one at a time.
fn fold(directory: &Path, destination: &Destination) -> io::Result<Outcome> {
    let names = fs::read_dir(directory)?
        .flatten()
        .map(|entry| entry.file_name());
    let mut ranks: Vec<u32> = names
        .filter_map(|name| name.to_str()?.parse().ok())
        .collect();
    ranks.sort_unstable();
    let read = |rank: &u32| -> io::Result<(Remarks, Profile)> {
        postcard::from_bytes(&fs::read(directory.join(rank.to_string()))?).map_err(io::Error::other)
    };
    let (mut summary, mut remarks, mut ids) = (Summary::default(), Remarks::default(), Vec::new());
    for rank in &ranks {
        let (own_remarks, profile) = read(rank)?;
        remarks.absorb(own_remarks);
        ids.push(summary.add(&profile));
    }
    let mut outcome = match &destination.merged_name {
        Some(name) => Outcome::of_merged(destination, name, |directory| {
            Draft::write(directory, |out| {
                xml::write_head(&summary, &mut *out)?;
                for (rank, ids) in ranks.iter().zip(&ids) {
                    xml::write_threads(&read(rank)?.1, ids, &mut *out)?;
                }
                xml::write_tail(&summary, out)
            })
        }),
        None => Outcome::of_text(destination, |directory| {
            ranks
                .iter()
                .try_for_each(|rank| files::write_text(directory, &read(rank)?.1))
        }),
    };
    // Rank 0 gave its warnings when the job started.
    if ranks.first() == Some(&0) {
        remarks
            .0
            .retain(|remark| !crate::process::SETTINGS.warnings.contains(remark));
    }
    (outcome.ranks, outcome.remarks) = (ranks.len() as u32, remarks);
    Ok(outcome)
}

/// Writes a rank's profile as a file of its own, where no later moment comes at which to fold.
pub fn leave_for_good(job: &Job, profile: &Profile) -> Option<()> {
    let name = format!("rank-{}.xml", job.rank);
    let mut is_first = false;
    let directory = save(job, &format!("tauprofile-parts-{}", job.key), |directory| {
        is_first = fs::create_dir(directory).is_ok();
        Draft::write(directory, |out| xml::write_profile(profile, out))?
            .publish(&directory.join(&name))
    })?;
    if is_first {
        let reason = profile.threads.first()?.metadata(names::INCOMPLETE);
        let (rank, reason) = (job.rank, reason.unwrap_or("it did not call MPI_Init"));
        let path = report::quoted(&directory.join(name));
        say(format!(
            "rank {rank} wrote a profile of its own, as {reason}; next: analyze view {path}"
        ));
    }
    Some(())
}

/// Runs `write` in a subdirectory of the first directory that allows it.
fn save<T>(
    job: &Job,
    subdirectory: &str,
    mut write: impl FnMut(&Path) -> io::Result<T>,
) -> Option<PathBuf> {
    let (saved, failure) = Destination::from_settings(job).try_each(|parent| {
        fs::create_dir_all(parent)?;
        let directory = parent.join(subdirectory);
        write(&directory).inspect_err(|_| drop(fs::remove_dir(&directory)))?;
        Ok(directory)
    });
    if let (None, Some(failure)) = (&saved, failure) {
        say(format!("rank {} {failure}; its profile is lost", job.rank));
    }
    saved
}
