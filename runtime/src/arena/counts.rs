//! The records of counters. Each is an array with an element for each slot of a reading.

use super::records::Number;
use super::{Arena, Offset, Record};

/// One slot of a thread.
#[repr(C)]
pub struct ThreadCounts {
    /// 0 if its source could not be opened or was lost.
    pub is_counted: Number,
    /// Its value at the last purge.
    pub at_purge: Number,
}

/// One slot of a call path.
#[repr(C)]
pub struct NodeCounts {
    /// How much it grew in finished calls.
    pub finished: Number,
    /// Its value plus 1 when the open call began, or 0.
    started_and_one: Number,
}

impl NodeCounts {
    #[inline]
    pub fn open(&self, value: u64) {
        self.started_and_one.set(value.wrapping_add(1));
    }

    #[inline]
    pub fn close(&self) {
        self.started_and_one.set(0);
    }

    pub fn is_open(&self) -> bool {
        self.started_and_one.get() != 0
    }

    /// How much it has grown in the open call, if it now has this value.
    #[inline]
    pub fn grown_by(&self, value: u64, thread: &ThreadCounts) -> u64 {
        let started = self.started_and_one.get().checked_sub(1);
        started.map_or(0, |started| {
            value.saturating_sub(started.max(thread.at_purge.get()))
        })
    }
}

// SAFETY: its fields are atomic integers.
unsafe impl Record for ThreadCounts {}
// SAFETY: as above.
unsafe impl Record for NodeCounts {}

impl Arena {
    /// Zeroed records side by side, at least one.
    pub fn allocate_array<T: Record>(&self, length: usize) -> Option<(Offset<T>, &[T])> {
        let (offset, _) = self.allocate_with_tail(length.checked_sub(1)? * size_of::<T>())?;
        Some((offset, self.array(offset, length)?))
    }

    #[inline]
    pub fn array<T: Record>(&self, offset: Offset<T>, length: usize) -> Option<&[T]> {
        let start = self.checked_address(offset.0, length.checked_mul(size_of::<T>())?)?;
        // SAFETY: the range is mapped and aligned, and any bytes are valid records.
        Some(unsafe { std::slice::from_raw_parts(start.cast(), length) })
    }
}
