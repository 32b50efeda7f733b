//! Writes one profile for the job, in a number of rounds that grows with the logarithm of its size.
//!
//! Names and statistics are unified on the way up the tree. On the way down each rank learns the
//! ids of its own names only, and then renders its own rows.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use rankprof_profile::{Profile, Renumbering, Summary, xml};
use serde::{Deserialize, Serialize};

use super::directory::Destination;
use super::report::{Outcome, Remarks};
use super::shared_file::Share;
use super::{Link, files};

/// What rank 0 has decided. Its settings hold for the job.
#[derive(Serialize, Deserialize)]
enum Order {
    /// With the ids of the names in the receiver's subtree.
    Merged(Renumbering),
    /// With the directory, unless none can be written to.
    Text(Option<OsString>),
}

/// The names of this rank's subtree.
struct Unified {
    summary: Summary,
    remarks: Remarks,
    own_ids: Renumbering,
    children_ids: Vec<(u32, Renumbering)>,
}

/// Takes this rank's part in the merge. Rank 0 gets the outcome.
pub fn run(
    link: &impl Link,
    profile: &Profile,
    remarks: Remarks,
    destination: &Destination,
) -> io::Result<Option<Outcome>> {
    let mut unified = Unified::gather(link, profile, remarks)?;
    let Some(parent) = link.parent() else {
        return lead(link, profile, unified, destination).map(Some);
    };
    link.tell(
        parent,
        &(std::mem::take(&mut unified.summary), &unified.remarks),
    )?;
    match link.hear(parent)? {
        Order::Merged(ids) => {
            let rows = unified.hand_down(link, profile, |inner| inner.then(&ids), Vec::new())?;
            Share::gather(link, rows)?.follow(link, parent)?;
        }
        Order::Text(directory) => {
            let failure = write_text(
                link,
                profile,
                directory.as_deref().map(Path::new),
                destination,
            )?;
            link.tell(parent, &failure)?;
        }
    }
    Ok(None)
}

fn lead(
    link: &impl Link,
    profile: &Profile,
    unified: Unified,
    destination: &Destination,
) -> io::Result<Outcome> {
    let mut outcome = match &destination.merged_name {
        Some(name) => {
            let (mut head, mut tail) = (Vec::new(), Vec::new());
            xml::write_head(&unified.summary, &mut head)?;
            xml::write_tail(&unified.summary, &mut tail)?;
            let rows = unified.hand_down(link, profile, Renumbering::clone, head)?;
            Share::gather(link, rows)?.lead(link, tail, destination, name)?
        }
        None => {
            let mut outcome = Outcome::of(destination, |directory| {
                Ok((
                    files::clear_for_text(directory, &destination.job_key)?,
                    directory.to_owned(),
                ))
            });
            let failure = write_text(link, profile, outcome.path.as_deref(), destination)?;
            outcome.failure = outcome.failure.or(failure);
            outcome
        }
    };
    (outcome.ranks, outcome.remarks) = (link.size(), unified.remarks);
    Ok(outcome)
}

impl Unified {
    fn gather(link: &impl Link, profile: &Profile, mut remarks: Remarks) -> io::Result<Self> {
        let mut summary = Summary::default();
        let own_ids = summary.add(profile);
        let mut children_ids = Vec::new();
        for child in link.children() {
            let (names, child_remarks) = link.hear(child)?;
            children_ids.push((child, summary.absorb(names)));
            remarks.absorb(child_remarks);
        }
        Ok(Self {
            summary,
            remarks,
            own_ids,
            children_ids,
        })
    }

    /// Tells the children their ids in the file, and appends this rank's rows to `text`.
    fn hand_down(
        &self,
        link: &impl Link,
        profile: &Profile,
        in_file: impl Fn(&Renumbering) -> Renumbering,
        mut text: Vec<u8>,
    ) -> io::Result<Vec<u8>> {
        // The largest subtree has the longest way to go.
        for (child, ids) in self.children_ids.iter().rev() {
            link.tell(*child, &Order::Merged(in_file(ids)))?;
        }
        xml::write_threads(&profile.threads, &in_file(&self.own_ids), &mut text)?;
        Ok(text)
    }
}

/// Has this subtree write its text profiles, and tells of the first rank that had trouble.
fn write_text(
    link: &impl Link,
    profile: &Profile,
    directory: Option<&Path>,
    own: &Destination,
) -> io::Result<Option<String>> {
    for child in link.children().into_iter().rev() {
        link.tell(child, &Order::Text(directory.map(OsString::from)))?;
    }
    let directories = directory
        .into_iter()
        .map(Path::to_owned)
        .chain(own.directories.iter().cloned());
    let destination = Destination {
        directories: directories.collect(),
        ..own.clone()
    };
    let (used, failure) = destination
        .try_each(|directory| files::write_text(directory, profile).map(|()| directory.to_owned()));
    let mut failure = failure.map(|cause| match used {
        Some(other) => format!("rank {} {cause}; its files are in {other:?}", link.rank()),
        None => format!("rank {} {cause}; its profile is lost", link.rank()),
    });
    for child in link.children() {
        failure = failure.or(link.hear(child)?);
    }
    Ok(failure)
}

#[cfg(test)]
mod tests;
