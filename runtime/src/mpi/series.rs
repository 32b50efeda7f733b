//! The user events that we record about MPI calls under names of our own.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use rankprof_profile::names;

use super::function::Function;
use crate::arena::records::Sizes;
use crate::overhead::{self, Step};
use crate::recorder::{self, Record, Recorder};
use crate::table::{Key, Table};

/// Makes a thread's record for an event. `kind` is [`Sizes::BYTES`] or [`Sizes::TICKS`].
pub fn add(thread: Record, name: &str, kind: u32) -> Option<&'static Sizes> {
    let series = thread.add_sizes(Sizes::NO_RANK, Some(name))?;
    series.kind.store(kind, Relaxed);
    Some(series)
}

/// The value of a key, which `make` gives the first time.
#[inline(always)]
pub fn cached<V: Copy>(
    table: &mut Table<V>,
    key: Key,
    make: impl FnOnce() -> Option<V>,
) -> Option<V> {
    table.get(key).copied().or_else(|| {
        recorder::allocating(|| {
            let value = make()?;
            table.insert(key, value);
            Some(value)
        })
    })
}

/// The numbers from a power of two up to the next, or 0 alone.
#[derive(Clone, Copy)]
pub struct Class(pub u32);

impl Class {
    #[inline(always)]
    pub fn of(number: u64) -> Self {
        Self(u64::BITS - number.leading_zeros())
    }
}

impl std::fmt::Display for Class {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.0 {
            0 | 1 => write!(out, "{}", self.0),
            bits => write!(out, "{}-{}", 1_u64 << (bits - 1), u64::MAX >> (64 - bits)),
        }
    }
}

/// Adds a message to its function's histogram.
#[inline(never)]
pub fn count_size(recorder: &mut Recorder, function: &Function, is_received: bool, bytes: u64) {
    overhead::count(Step::Series, 1);
    let (class, thread) = (Class::of(bytes), recorder.record);
    let bin = (class.0 as usize) << 1 | usize::from(is_received);
    let key = (ptr::from_ref(function).addr(), bin);
    let series = cached(&mut recorder.mpi.histograms, key, || {
        let side = if is_received { " received=yes" } else { "" };
        let fields = format!("function={} bytes={class}{side}", function.name());
        add(
            thread,
            &format!("{} [{fields}]", names::SIZE_CLASS),
            Sizes::BYTES,
        )
    });
    if let Some(series) = series {
        series.add(bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_name_their_bounds() {
        let names = [0, 1, 2, 1023, 1024, u64::MAX].map(|number| Class::of(number).to_string());
        let last = "9223372036854775808-18446744073709551615";
        assert_eq!(names, ["0", "1", "2-3", "512-1023", "1024-2047", last]);
    }
}
