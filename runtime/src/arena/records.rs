//! The layout of an arena. One thread writes each number; any thread or process may read it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::counts::{NodeCounts, ThreadCounts};
use super::{Link, Record};

/// Marks an arena with this layout. Arenas last only for a run, so no other layout is read.
pub const MAGIC: u64 = u64::from_be_bytes(*b"rankpr01");

/// A number with one writer, which therefore needs no locked instruction.
#[repr(transparent)]
pub struct Number(AtomicU64);

impl Number {
    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }
}

/// The count, sum and range of a series of values.
#[repr(C)]
pub struct Tally {
    pub count: Number,
    pub sum: Number,
    /// Stored with its bits flipped, so that a zeroed tally is empty.
    inverted_min: Number,
    pub max: Number,
}

impl Tally {
    #[inline(always)]
    pub fn add(&self, value: u64) {
        self.add_rest(value, value);
    }

    /// Adds a value of which only `rest` is not in a sum yet, and gives the count.
    #[inline(always)]
    pub fn add_rest(&self, rest: u64, value: u64) -> u64 {
        let count = self.count.get().wrapping_add(1);
        self.count.set(count);
        self.sum.add(rest);
        self.inverted_min.set(self.inverted_min.get().max(!value));
        self.max.set(self.max.get().max(value));
        count
    }

    fn clear(&self) {
        for number in [&self.count, &self.sum, &self.inverted_min, &self.max] {
            number.set(0);
        }
    }

    pub fn min(&self) -> u64 {
        !self.inverted_min.get()
    }
}

#[repr(C)]
pub struct Header {
    pub magic: Number,
    /// 1 where ticks are the CPU's counter, 0 where they are nanoseconds.
    pub uses_counter: Number,
    pub start_counter: Number,
    pub start_nanoseconds: Number,
    pub rank: Number,
    /// The tick at which the program last threw its measurements away, or 0.
    pub purged_at: Number,
    pub threads: Link<ThreadRecord>,
    pub metadata: Link<Entry>,
    /// The serialised layout of the counts, unless only `TIME` is measured.
    pub metrics: Link<Text>,
    pub samples: Link<crate::sampling::table::SampleTable>,
    /// Copies of the process's notes.
    pub notes: Link<Entry>,
    /// Paths to remove if the process dies.
    pub litter: Link<Entry>,
    /// The measured ticks since `MPI_Init` plus 1, or 0 before that.
    pub work_ticks_and_one: Number,
    /// The tick from which more of them are adding up, or 0.
    pub working_since: Number,
    /// Not 0 once records lie in memory that no other process can read.
    pub is_partly_private: Number,
    /// Not 0 once the process has written all that it will.
    pub is_saved: Number,
}

/// A length, which that many bytes follow.
#[repr(C)]
pub struct Text {
    pub length: AtomicU32,
}

/// A piece of metadata. It replaces earlier ones of its name.
#[repr(C)]
pub struct Entry {
    next: Link<Self>,
    pub name: Link<Text>,
    pub value: Link<Text>,
}

#[repr(C)]
pub struct Timer {
    pub name: Link<Text>,
    pub groups: Link<Text>,
    /// Not 0 once it is no longer measured, for being short and hot.
    pub is_throttled: Number,
    /// For a function, where its file and line can be looked up, and its id there.
    pub binary: Link<BinaryRecord>,
    pub function: Number,
}

/// An instrumented executable or library.
#[repr(C)]
pub struct BinaryRecord {
    pub path: Link<Text>,
    pub version: [Number; 3],
}

impl BinaryRecord {
    /// What tells a file from its next build.
    pub fn version_of(path: &Path) -> Option<[u64; 3]> {
        let file = path.metadata().ok()?;
        Some([file.ino(), file.mtime() as u64, file.mtime_nsec() as u64])
    }
}

#[repr(C)]
pub struct ThreadRecord {
    next: Link<Self>,
    /// The call tree. A parent is older than its children.
    pub nodes: Link<Node>,
    pub sizes: Link<Sizes>,
    pub events: Link<Event>,
    pub moves: Link<Move>,
    pub costs: crate::overhead::Costs,
    pub counts: Link<ThreadCounts>,
    /// The tick at which its root began.
    pub started: Number,
    /// Behind the header's until the thread has applied a purge to its own records.
    pub purged_at: Number,
}

/// One call path of one thread. It is open at most once at a time, as recursion makes a new path.
#[repr(C)]
pub struct Node {
    pub parent: Link<Self>,
    pub timer: Link<Timer>,
    /// The tick at which the open call began, or 0.
    pub started: Number,
    /// Finished calls, in ticks.
    pub calls: Tally,
    /// The total message size plus 1, or 0 where calls have no size.
    bytes_and_one: Number,
    /// The histogram of finished calls. Octaves are made on first use.
    pub octaves: [Link<Octave>; OCTAVES],
    pub carries: Link<Carry>,
    pub counts: Link<NodeCounts>,
    next: Link<Self>,
}

impl Node {
    #[inline(always)]
    pub fn add_bytes(&self, bytes: u64) {
        let total = self.bytes_and_one.get().max(1).saturating_add(bytes);
        self.bytes_and_one.set(total);
    }

    /// Forgets all that was measured before this tick.
    pub fn purge(&self, tick: u64) {
        self.calls.clear();
        crate::counters::purge_node(self);
        self.bytes_and_one.set(0);
        let octaves = self
            .octaves
            .iter()
            .filter_map(|link| super::ARENA.read(link.get()?));
        octaves
            .flat_map(|octave| &octave.0)
            .for_each(|calls| calls.store(0, Relaxed));
        self.carries.set(super::Offset::from_id(0));
        if self.started.get() != 0 {
            self.started.set(self.started.get().max(tick));
        }
    }

    pub fn bytes(&self) -> Option<u64> {
        self.bytes_and_one.get().checked_sub(1)
    }
}

/// The last call that went on in a node after it had begun in another.
#[repr(C)]
pub struct Move {
    pub node: Link<Node>,
    next: Link<Self>,
    /// That call is still open if the node's start is this.
    pub resumed: Number,
    pub earlier_ticks: Number,
}

/// They reach 2^50 ticks, some four days. Longer calls share the last bucket.
pub const OCTAVES: usize = 47;
/// The middle of a bucket is within 3.2% of all that it holds.
const BUCKETS: usize = 16;

/// Octave 0 counts the values 0 to 15 exactly; octave `n` divides 2^(n+3) to 2^(n+4) evenly.
#[repr(C)]
pub struct Octave(pub [AtomicU32; BUCKETS]);

/// 2^32 calls of one duration, for which a bucket has no room. Narrow buckets halve the arena.
#[repr(C)]
pub struct Carry {
    pub ticks: Number,
    next: Link<Self>,
}

impl Octave {
    /// The octave and bucket of a duration.
    #[inline(always)]
    pub fn locate(ticks: u64) -> (usize, usize) {
        // The next read of the clock waits for this, so it is a branch and the rest a short chain.
        if ticks >> (OCTAVES + 3) != 0 {
            std::hint::cold_path();
            return (OCTAVES - 1, BUCKETS - 1);
        }
        let (octave, shift) = ((ticks | 8).ilog2() - 3, (ticks | 16).ilog2() - 4);
        (octave as usize, (ticks >> shift) as usize % BUCKETS)
    }

    /// The duration in the middle of a bucket.
    pub fn middle(octave: usize, bucket: usize) -> f64 {
        let Some(shift) = octave.checked_sub(1) else {
            return bucket as f64;
        };
        let (lowest, width) = (((BUCKETS + bucket) as u64) << shift, 1_u64 << shift);
        lowest as f64 + (width - 1) as f64 / 2.0
    }
}

/// The sizes of one thread's messages to one rank or in one operation, or the times of its calls.
#[repr(C)]
pub struct Sizes {
    pub bytes: Tally,
    /// The low and high half of a 128-bit sum. Floats would raise the program's exception flags.
    squares: [Number; 2],
    /// The operation's name, or none for point-to-point messages.
    pub operation: Link<Text>,
    /// The receiver's world rank, or [`Self::NO_RANK`].
    pub receiver: AtomicU32,
    /// If it is not 0, `operation` is the whole name of a user event, and this says its unit.
    pub kind: AtomicU32,
    next: Link<Self>,
}

impl Sizes {
    pub const NO_RANK: u32 = u32::MAX;
    pub const BYTES: u32 = 1;
    pub const TICKS: u32 = 2;

    #[inline(always)]
    pub fn add(&self, bytes: u64) {
        self.bytes.add(bytes);
        let square = u128::from(bytes) * u128::from(bytes);
        let sum = self.sum_of_squares().wrapping_add(square);
        self.squares[0].set(sum as u64);
        self.squares[1].set((sum >> 64) as u64);
    }

    pub fn purge(&self) {
        self.bytes.clear();
        self.squares.iter().for_each(|half| half.set(0));
    }

    #[inline(always)]
    pub fn sum_of_squares(&self) -> u128 {
        u128::from(self.squares[1].get()) << 64 | u128::from(self.squares[0].get())
    }
}

/// One thread's values of a user event.
#[repr(C)]
pub struct Event {
    pub count: Number,
    /// The bits of four floats: max, min, sum and sum of squares.
    floats: [Number; 4],
    pub name: Link<Text>,
    /// For a context event, the call path that these values were recorded in.
    pub context: Link<Node>,
    next: Link<Self>,
}

impl Event {
    #[inline(always)]
    pub fn add(&self, value: f64) {
        let [max, min, sum, squares] = match self.count.get() {
            0 => [value, value, 0.0, 0.0],
            _ => self.floats(),
        };
        let floats = [
            max.max(value),
            min.min(value),
            sum + value,
            squares + value * value,
        ];
        for (stored, float) in self.floats.iter().zip(floats) {
            stored.set(float.to_bits());
        }
        self.count.add(1);
    }

    #[inline(always)]
    pub fn floats(&self) -> [f64; 4] {
        self.floats
            .each_ref()
            .map(|bits| f64::from_bits(bits.get()))
    }
}

/// A record that is part of a list.
pub trait Listed: Record + Sized {
    fn next(&self) -> &Link<Self>;
}

macro_rules! records {
    ($($single:ty),*; $($listed:ty),*) => {
        // SAFETY: every field above is an atomic integer of at most 8 bytes, or an array of them.
        $(unsafe impl Record for $single {})*
        // SAFETY: as above.
        $(unsafe impl Record for $listed {})*
        $(impl Listed for $listed {
            fn next(&self) -> &Link<Self> {
                &self.next
            }
        })*
    };
}
records!(Header, Text, Timer, BinaryRecord, Octave; Entry, ThreadRecord, Node, Sizes, Event, Carry, Move);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_fill_whole_cache_lines() {
        assert!(size_of::<Node>() <= 256 && size_of::<Octave>() == 64);
        assert!(size_of::<Sizes>() <= 64);
    }

    #[test]
    fn a_bucket_stands_for_its_values_within_3_2_percent() {
        let mut random = fastrand::Rng::with_seed(2);
        let sampled = (0..100_000).map(|_| random.u64(..1 << 50) >> random.u32(..50));
        for ticks in (0..5_000).chain(sampled) {
            let (octave, bucket) = Octave::locate(ticks);
            let error = (Octave::middle(octave, bucket) - ticks as f64).abs();
            assert!(error <= 0.032 * ticks as f64, "{ticks} is off by {error}");
        }
        assert_eq!(Octave::locate(u64::MAX), (OCTAVES - 1, BUCKETS - 1));
    }
}
