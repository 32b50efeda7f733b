//! Has every rank write its text profiles into one directory. If one cannot, all try the next.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use rankprof_profile::Profile;
use serde::{Deserialize, Serialize};

use super::Link;
use super::directory::Destination;
use super::report::Outcome;
use super::text_files::{self, Staging};

/// How a subtree fared in one directory.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    /// The ranks whose host has its own directory of that name.
    elsewhere: u32,
    failure: Option<String>,
}

/// Rank 0's part.
pub fn lead(link: &impl Link, profile: &Profile, destination: &Destination) -> io::Result<Outcome> {
    let mut tally = Ok(Tally::default());
    let mut outcome = Outcome::of(destination, |directory| {
        tally.as_ref().map_err(io::Error::kind)?;
        let staging = Staging::create(directory)?;
        tally = write(link, profile, staging.path(), &destination.job_key);
        match &tally.as_ref().map_err(io::Error::kind)?.failure {
            Some(cause) => Err(io::Error::other(cause.clone())),
            None => staging.publish(&destination.job_key),
        }
    });
    let elsewhere = tally?.elsewhere;
    tell_children(link, None)?;
    outcome.ranks = link.size() - elsewhere;
    if let (Some(path), 1..) = (&outcome.path, elsewhere) {
        let remark =
            format!("{path:?} is not shared, so ranks on other hosts have their files in it there");
        outcome.remarks.0.insert(remark);
    }
    Ok(outcome)
}

/// The part of every other rank.
pub fn follow(link: &impl Link, parent: u32, profile: &Profile, job_key: &str) -> io::Result<()> {
    while let Some(staging) = link.hear::<Option<OsString>>(parent)? {
        link.tell(parent, &write(link, profile, staging.as_ref(), job_key)?)?;
    }
    tell_children(link, None)
}

fn tell_children(link: &impl Link, staging: Option<&Path>) -> io::Result<()> {
    link.tell_children(&staging.map(OsString::from))
}

/// Has this subtree write its files.
fn write(link: &impl Link, profile: &Profile, staging: &Path, job_key: &str) -> io::Result<Tally> {
    tell_children(link, Some(staging))?;
    let is_shared = staging.is_dir();
    let written = match is_shared {
        true => text_files::write(staging, profile),
        false => Staging::create(staging.parent().unwrap_or(staging)).and_then(|own| {
            text_files::write(own.path(), profile)?;
            own.publish(job_key).map(drop)
        }),
    };
    let mut tally = Tally {
        elsewhere: u32::from(!is_shared),
        failure: written
            .err()
            .map(|cause| format!("{cause}, on rank {}", link.rank())),
    };
    for child in link.children() {
        let below: Tally = link.hear(child)?;
        tally.elsewhere += below.elsewhere;
        tally.failure = tally.failure.or(below.failure);
    }
    Ok(tally)
}
