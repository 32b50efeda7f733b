//! Unifies the names of a job that has too many for one rank, as when each rank has its own
//! neighbours in the communication matrix.
//!
//! A name's hash says which rank owns it. It travels there one bit of that rank's number at a time,
//! joining its namesakes on the way, and its id comes back by the same route.

use std::io;

use rankprof_profile::compact::CompactProfile;
use rankprof_profile::{NameCounts, Renumbering, Summary};

use super::Link;

/// The names that this rank writes to the file.
pub struct Owned {
    /// With their statistics over the whole job.
    pub names: Summary,
    pub first_ids: NameCounts,
}

/// Also gives the ids in the file of the profile's own names. `job` has the job's metrics.
pub fn unify(
    link: &impl Link,
    profile: &CompactProfile,
    job: &Summary,
) -> io::Result<(Owned, Renumbering)> {
    let mut names = job.outline();
    let own_ids = names.add_compact(profile);
    // Ranks past the last power of two own nothing, and are done after the first step.
    let (rank, bits) = (link.rank(), link.size().ilog2());
    let lowest = if rank >> bits == 0 { 0 } else { bits };
    let steps = (lowest..=bits).rev().map(|bit| 1 << bit);
    let mut route = Vec::new();
    for step in steps.filter(|step| rank ^ step < link.size()) {
        let owner = |hash| hash as u32 % (1 << bits);
        let ([kept, given], parting) = names.split(|hash| (owner(hash) ^ rank) & step != 0);
        names = kept;
        let taken = names.absorb(link.swap(rank ^ step, &given)?);
        route.push((rank ^ step, parting, taken));
    }
    names.belong_to(job);

    let first_ids = count_before(link, names.counts())?;
    let mut ids = names.ids_after(first_ids);
    for (partner, parting, taken) in route.into_iter().rev() {
        let given = link.swap(partner, &taken.then(&ids))?;
        ids = parting.rejoin([ids, given]);
    }
    Ok((Owned { names, first_ids }, own_ids.then(&ids)))
}

/// How many names all lower ranks own.
fn count_before(link: &impl Link, own: NameCounts) -> io::Result<NameCounts> {
    let (mut so_far, mut starts) = (own, Vec::new());
    for child in link.children() {
        starts.push((child, so_far));
        so_far += link.hear(child)?;
    }
    let before = match link.parent() {
        Some(parent) => link
            .tell(parent, &so_far)
            .and_then(|()| link.hear(parent))?,
        None => NameCounts::default(),
    };
    for (child, mut start) in starts.into_iter().rev() {
        start += before;
        link.tell(child, &start)?;
    }
    Ok(before)
}
