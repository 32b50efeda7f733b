//! Writes one profile for the job, in a number of rounds that grows with the logarithm of its size.
//!
//! Names and statistics are unified on the way up the tree. On the way down each rank learns the
//! ids of its own names only, and then renders its own rows.

use std::io;

use rankprof_profile::compact::CompactProfile;
use rankprof_profile::{Renumbering, Summary, xml};
use serde::{Deserialize, Serialize};

use super::directory::Destination;
use super::report::{Outcome, Remarks};
use super::shared_file::Share;
use super::{Link, text_merge};

/// Few enough that the receiver hardly notices them beside its own.
const TIMERS_PER_MESSAGE: usize = 1024;

/// What rank 0 has decided. Its settings hold for the job.
#[derive(Serialize, Deserialize)]
enum Order {
    /// With the ids of the names in the receiver's subtree.
    Merged(Renumbering),
    Text,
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
    profile: &CompactProfile,
    remarks: Remarks,
    destination: &Destination,
) -> io::Result<Option<Outcome>> {
    let mut unified = Unified::gather(link, profile, remarks)?;
    let Some(parent) = link.parent() else {
        return lead(link, profile, unified, destination).map(Some);
    };
    unified.hand_up(link, parent)?;
    match link.hear(parent)? {
        Order::Merged(ids) => {
            let rows = unified.hand_down(link, profile, |inner| inner.then(&ids))?;
            Share::gather(link, rows)?.follow(link, parent)?;
        }
        Order::Text => {
            order_text(link)?;
            text_merge::follow(link, parent, &profile.to_profile(), &destination.job_key)?;
        }
    }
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
            let rows = unified.hand_down(link, profile, Renumbering::clone)?;
            let outcome =
                Share::gather(link, rows)?.lead(link, &unified.summary, destination, name)?;
            Outcome {
                ranks: link.size(),
                ..outcome
            }
        }
        None => {
            order_text(link)?;
            text_merge::lead(link, &profile.to_profile(), destination)?
        }
    };
    outcome.remarks.0.extend(unified.remarks.0);
    Ok(outcome)
}

fn order_text(link: &impl Link) -> io::Result<()> {
    let mut children = link.children().into_iter().rev();
    children.try_for_each(|child| link.tell(child, &Order::Text))
}

impl Unified {
    fn gather(
        link: &impl Link,
        profile: &CompactProfile,
        mut remarks: Remarks,
    ) -> io::Result<Self> {
        let mut summary = Summary::default();
        let own_ids = summary.add_compact(profile);
        let mut children_ids = Vec::new();
        for child in link.children() {
            let (names, child_remarks, timers): (_, _, usize) = link.hear(child)?;
            let ids = summary.absorb(names);
            for first in (0..timers).step_by(TIMERS_PER_MESSAGE) {
                summary.absorb_timers(link.hear(child)?, first, &ids);
            }
            children_ids.push((child, ids));
            remarks.absorb(child_remarks);
        }
        Ok(Self {
            summary,
            remarks,
            own_ids,
            children_ids,
        })
    }

    fn hand_up(&mut self, link: &impl Link, parent: u32) -> io::Result<()> {
        let mut summary = std::mem::take(&mut self.summary);
        let timers = summary.take_timers();
        link.tell(parent, &(summary, &self.remarks, timers.len()))?;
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
    ) -> io::Result<Vec<u8>> {
        // The largest subtree has the longest way to go.
        for (child, ids) in self.children_ids.iter().rev() {
            link.tell(*child, &Order::Merged(in_file(ids)))?;
        }
        // Pages that stay unused cost nothing, while growing would hold two copies.
        let rows: usize = profile
            .threads
            .iter()
            .map(|thread| thread.timers.len())
            .sum();
        let mut text = Vec::with_capacity(rows * 256);
        xml::write_threads(&profile.threads, &in_file(&self.own_ids), &mut text)?;
        Ok(text)
    }
}

#[cfg(test)]
mod tests;
