//! What is timed: a name, and how it comes to be started.

use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::arena::{ARENA, Offset, records};
use crate::hooks::Usage;

/// TAU's group masks. A timer runs while one of its bits is enabled.
pub const DEFAULT_MASK: u64 = 0xffff_ffff;
pub const MESSAGE_MASK: u64 = 0x1;

pub enum Kind {
    /// A thread's life.
    Root,
    Mpi,
    /// Started and stopped by the program's own calls.
    Manual,
    /// Started and stopped by the compiler's hooks. Without usage it is never throttled.
    Function(Option<Usage>),
}

/// Timers live for ever. Two may have one name, and are then one in the profile.
pub struct Timer {
    pub(crate) record: Offset<records::Timer>,
    pub(crate) name: Box<str>,
    /// Joined by `|`.
    pub(crate) groups: Box<str>,
    pub(crate) mask: u64,
    pub(crate) kind: Kind,
    /// Whether the user has been told of a mistake with it.
    pub(crate) is_noted: AtomicBool,
    /// What the timeline knows it by, or 0 before it has asked.
    pub(crate) trace_id: AtomicU32,
}

impl Timer {
    pub(crate) fn new(name: &str, groups: &str, mask: u64, kind: Kind) -> Option<&'static Self> {
        let (offset, record) = ARENA.allocate::<records::Timer>()?;
        record.name.set(ARENA.store_text(name)?);
        record.groups.set(ARENA.store_text(groups)?);
        Some(Box::leak(Box::new(Self {
            record: offset,
            name: name.into(),
            groups: groups.into(),
            mask,
            kind,
            is_noted: AtomicBool::new(false),
            trace_id: AtomicU32::new(0),
        })))
    }

    /// Identifies the timer among the keys of a recorder.
    #[inline(always)]
    pub(crate) fn key(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(crate) fn is_manual(&self) -> bool {
        matches!(self.kind, Kind::Manual)
    }

    /// Changes the groups that the profile lists it in.
    pub(crate) fn regroup(&self, groups: &str) -> Option<()> {
        ARENA
            .read(self.record)?
            .groups
            .set(ARENA.store_text(groups)?);
        Some(())
    }

    /// Changes what the profile calls it.
    pub(crate) fn rename(&self, name: &str) -> Option<()> {
        ARENA.read(self.record)?.name.set(ARENA.store_text(name)?);
        Some(())
    }
}
