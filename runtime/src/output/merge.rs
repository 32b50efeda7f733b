//! Writes one profile for the job, in a number of rounds that grows with the logarithm of its size.
//!
//! Names and statistics are unified on the way up the tree. On the way down each rank learns the
//! ids of its own names only, and then renders its own rows. If the names turn out to be too many
//! for one rank, they are scattered over all.

use std::io;

use rankprof_profile::compact::CompactProfile;
use rankprof_profile::xml::{self, SECTIONS, THREADS_SECTION};
use rankprof_profile::{Renumbering, Summary};
use serde::{Deserialize, Serialize};

use super::directory::Destination;
use super::report::{Outcome, Remarks};
use super::shared_file::Share;
use super::{Link, scatter, text_merge};

/// Few enough that the receiver hardly notices them beside its own.
const TIMERS_PER_MESSAGE: usize = 1024;
/// A rank holds twice as many names as it has itself, and so many more.
const SPARE_NAMES: usize = 2048;

/// What rank 0 has decided. Its settings hold for the job.
#[derive(Serialize, Deserialize)]
enum Order {
    /// With the ids of the names in the receiver's subtree.
    Merged(Renumbering),
    /// With the outline of the job's summary.
    Scattered(Box<Summary>),
    Text,
}

/// The names of this rank's subtree.
struct Unified {
    /// Only an outline, if they are too many.
    summary: Summary,
    are_too_many: bool,
    remarks: Remarks,
    own_ids: Renumbering,
    children_ids: Vec<(u32, Renumbering)>,
}

type Texts = [Vec<u8>; SECTIONS];

/// Takes this rank's part in the merge. Rank 0 gets the outcome.
pub fn run(
    link: &impl Link,
    profile: &CompactProfile,
    remarks: Remarks,
    destination: &Destination,
) -> io::Result<Option<Outcome>> {
    let mut unified = Unified::gather(link, profile, remarks)?;
    let Some(parent) = link.parent() else {
        return lead(link, profile, unified, destination).map(Some);
    };
    unified.hand_up(link, parent)?;
    let texts = match link.hear(parent)? {
        Order::Merged(ids) => unified.hand_down(link, profile, |inner| inner.then(&ids))?,
        Order::Scattered(job) => scatter_and_render(link, profile, &job)?,
        Order::Text => {
            link.tell_children(&Order::Text)?;
            text_merge::follow(link, parent, &profile.to_profile(), &destination.job_key)?;
            return Ok(None);
        }
    };
    Share::gather(link, texts)?.follow(link, parent)?;
    Ok(None)
}

fn lead(
    link: &impl Link,
    profile: &CompactProfile,
    unified: Unified,
    destination: &Destination,
) -> io::Result<Outcome> {
    let mut outcome = match &destination.merged_name {
        Some(name) => {
            let texts = match unified.are_too_many {
                true => scatter_and_render(link, profile, &unified.summary)?,
                false => unified.hand_down(link, profile, Renumbering::clone)?,
            };
            let outcome =
                Share::gather(link, texts)?.lead(link, &unified.summary, destination, name)?;
            Outcome {
                ranks: link.size(),
                ..outcome
            }
        }
        None => {
            link.tell_children(&Order::Text)?;
            text_merge::lead(link, &profile.to_profile(), destination)?
        }
    };
    outcome.remarks.0.extend(unified.remarks.0);
    Ok(outcome)
}

/// Renders this rank's rows, and the names that it comes to own.
fn scatter_and_render(
    link: &impl Link,
    profile: &CompactProfile,
    job: &Summary,
) -> io::Result<Texts> {
    link.tell_children(&Order::Scattered(Box::new(job.outline())))?;
    let (owned, ids) = scatter::unify(link, profile, job)?;
    let mut texts = render_rows(profile, &ids)?;
    for (section, text) in texts.iter_mut().enumerate() {
        xml::write_section(&owned.names, owned.first_ids, section, text)?;
    }
    Ok(texts)
}

fn render_rows(profile: &CompactProfile, ids: &Renumbering) -> io::Result<Texts> {
    let mut texts = Texts::default();
    let text = &mut texts[THREADS_SECTION];
    // Pages that stay unused cost nothing, while growing would hold two copies.
    let rows = profile.threads.iter().map(|thread| thread.timers.len());
    text.reserve(rows.sum::<usize>() * 256);
    xml::write_threads(&profile.threads, ids, text)?;
    Ok(texts)
}

impl Unified {
    fn gather(link: &impl Link, profile: &CompactProfile, remarks: Remarks) -> io::Result<Self> {
        let mut summary = Summary::default();
        let mut all = Self {
            own_ids: summary.add_compact(profile),
            summary,
            are_too_many: false,
            remarks,
            children_ids: Vec::new(),
        };
        let most = 2 * all.summary.counts().total() + SPARE_NAMES;
        for child in link.children() {
            let (names, are_too_many, remarks, timers): (_, bool, _, usize) = link.hear(child)?;
            let ids = all.summary.absorb(names);
            for first in (0..timers).step_by(TIMERS_PER_MESSAGE) {
                all.summary.absorb_timers(link.hear(child)?, first, &ids);
            }
            all.children_ids.push((child, ids));
            all.remarks.absorb(remarks);
            all.are_too_many |= are_too_many || all.summary.counts().total() > most;
            if all.are_too_many {
                (all.summary, all.children_ids) = (all.summary.outline(), Vec::new());
            }
        }
        Ok(all)
    }

    fn hand_up(&mut self, link: &impl Link, parent: u32) -> io::Result<()> {
        let mut summary = std::mem::take(&mut self.summary);
        let timers = summary.take_timers();
        let message = (summary, self.are_too_many, &self.remarks, timers.len());
        link.tell(parent, &message)?;
        timers
            .chunks(TIMERS_PER_MESSAGE)
            .try_for_each(|batch| link.tell(parent, &batch))
    }

    /// Tells the children their ids in the file, and renders this rank's rows.
    fn hand_down(
        &self,
        link: &impl Link,
        profile: &CompactProfile,
        in_file: impl Fn(&Renumbering) -> Renumbering,
    ) -> io::Result<Texts> {
        // The largest subtree has the longest way to go.
        for (child, ids) in self.children_ids.iter().rev() {
            link.tell(*child, &Order::Merged(in_file(ids)))?;
        }
        render_rows(profile, &in_file(&self.own_ids))
    }
}

#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
