//! The most that a reader accepts, so that a damaged file cannot take all memory or time.
//! `docs/analyze.md` states these.

use std::fmt::Display;

/// The most that there may be of something.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The largest amount that is accepted.
    pub most: usize,
    /// What is counted, in the plural.
    pub of: &'static str,
}

impl Limit {
    const fn new(most: usize, of: &'static str) -> Self {
        Self { most, of }
    }

    /// Gives the amount back, or else the cause for refusing it.
    pub fn check<T: TryInto<usize> + Copy>(self, amount: T) -> Result<T, String> {
        match amount.try_into() {
            Ok(size) if size <= self.most => Ok(amount),
            _ => Err(self.to_string()),
        }
    }
}

/// The cause for refusing more.
impl Display for Limit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            "more than {} {}, which is the limit",
            self.most, self.of
        )
    }
}

/// A call path of C++ templates is the longest name.
pub const NAME_BYTES: Limit = Limit::new(1 << 20, "bytes in a name");
/// A line of a text profile holds a name or all of a thread's metadata.
pub const LINE_BYTES: Limit = Limit::new(1 << 24, "bytes in a line");
/// An element of XML holds all of a thread's rows.
pub const ELEMENT_BYTES: Limit = Limit::new(1 << 28, "bytes in an element");
/// The XML of a rank is held whole, as is all that comes before the first rank.
pub const XML_RANK_BYTES: Limit = Limit::new(1 << 30, "bytes of XML for one rank");
/// Every row has a value for each.
pub const METRICS: Limit = Limit::new(256, "metrics");
/// Timers with call paths, user events and groups, each on their own.
pub const NAMES: Limit = Limit::new(1 << 24, "names of one kind");
/// All different names together, which stay in memory.
pub const ALL_NAME_BYTES: Limit = Limit::new(1 << 30, "bytes in all names");
/// One thread's metadata.
pub const METADATA_ENTRIES: Limit = Limit::new(1 << 16, "metadata entries in a thread");
/// The largest number of a rank, a context or a thread.
pub const RANK: Limit = Limit::new((1 << 24) - 1, "as the number of a rank or thread");
/// A rank is held in memory whole.
pub const RANK_ROWS: Limit = Limit::new(1 << 26, "rows in one rank");
/// Real profiles shrink less than 100-fold, and deflate can reach 1032.
pub const INFLATION: Limit = Limit::new(500, "bytes from each byte of gzip");
/// [`INFLATION`] holds once this many bytes have been inflated.
pub const FREE_INFLATED_BYTES: u64 = 1 << 24;
/// A `.ppk` is one layer, and may have been gzipped again.
pub const GZIP_LAYERS: Limit = Limit::new(3, "layers of gzip");
/// A timer is in a few groups.
pub const GROUP_BYTES: Limit = Limit::new(1 << 12, "bytes in a timer's groups");
/// The same as a line of a text profile holds.
pub const METADATA_BYTES: Limit = Limit::new(LINE_BYTES.most, "bytes of metadata in a thread");
/// A `.ppk` lists them all before any rows.
pub const THREADS: Limit = Limit::new(1 << 26, "threads");
