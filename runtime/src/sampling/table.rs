//! The record in which one thread at a time counts its samples.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;

use crate::arena::records::{Header, Listed, Node, Number};
use crate::arena::{Arena, Link, Offset, Record};

pub const SLOTS: usize = 1 << 14;
/// Bounds the time that a sample takes in a table that is nearly full.
const MAX_PROBES: usize = 256;

/// A hash table of fixed size, as a signal handler cannot allocate.
#[repr(C)]
pub struct SampleTable {
    next: Link<Self>,
    pub open_path: Link<Node>,
    /// Behind the header's until a sample has emptied the table after a purge.
    purged_at: Number,
    /// The samples that found no slot.
    pub lost: Number,
    /// The thread's processor time at its last sample, exactly and by ticks, or zeroes.
    pub clocks: [Number; 2],
    pub slots: [Slot; SLOTS],
}

/// The samples of one instruction under one call path.
#[repr(C)]
pub struct Slot {
    /// None in a free slot.
    pub path: Link<Node>,
    pub samples: AtomicU32,
    pub address: Number,
    /// The processor time that the samples stand for.
    pub nanoseconds: Number,
}

// SAFETY: every field is an atomic integer of at most 8 bytes, or an array of them.
unsafe impl Record for SampleTable {}

impl Listed for SampleTable {
    fn next(&self) -> &Link<Self> {
        &self.next
    }
}

impl SampleTable {
    pub fn add(&self, address: usize, nanoseconds: u64, purged_at: u64) {
        if self.purged_at.get() != purged_at {
            (self.slots.iter()).for_each(|slot| slot.path.set(Offset::from_id(0)));
            self.lost.set(0);
            self.purged_at.set(purged_at);
        }
        match (self.open_path.get()).and_then(|path| self.slot(path, address as u64)) {
            Some(slot) => {
                slot.nanoseconds.add(nanoseconds);
                (slot.samples).store(slot.samples.load(Relaxed).saturating_add(1), Relaxed);
            }
            None => self.lost.add(1),
        }
    }

    fn slot(&self, path: Offset<Node>, address: u64) -> Option<&Slot> {
        let first = FxBuildHasher.hash_one((path.id(), address)) as usize % SLOTS;
        let mut slots = (first..first + MAX_PROBES).map(|at| &self.slots[at % SLOTS]);
        slots.find(|slot| match slot.path.get() {
            Some(own) => (own.id(), slot.address.get()) == (path.id(), address),
            None => {
                slot.address.set(address);
                slot.samples.store(0, Relaxed);
                slot.nanoseconds.set(0);
                slot.path.set(path);
                true
            }
        })
    }
}

/// The tables whose samples have not been purged.
pub fn current<'a>(arena: &'a Arena, header: &'a Header) -> impl Iterator<Item = &'a SampleTable> {
    let tables = arena.list(&header.samples).into_iter().map(|(_, it)| it);
    tables.filter(|table| table.purged_at.get() == header.purged_at.get())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_counts_what_it_loses_until_a_purge() {
        // SAFETY: zeroes are a valid record.
        let table = unsafe { Box::<SampleTable>::new_zeroed().assume_init() };
        table.open_path.set(Offset::from_id(64));
        let kept = || {
            let used = table.slots.iter().filter(|slot| slot.path.get().is_some());
            used.map(|slot| slot.nanoseconds.get()).sum::<u64>()
        };
        (0..2 * SLOTS).for_each(|place| table.add(0x40_0000 + 3 * place, 1, 0));
        assert!(kept() > SLOTS as u64 * 9 / 10);
        assert_eq!(kept() + table.lost.get(), 2 * SLOTS as u64);
        table.add(0x40_0000, 4, 1);
        assert_eq!((kept(), table.lost.get()), (4, 0));
    }
}
