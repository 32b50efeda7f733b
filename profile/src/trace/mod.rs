//! The trace of one rank: when each call started and ended. `docs/formats.md` describes the file.

mod read;
mod write;

pub use read::{Batch, Trace};
use serde::{Deserialize, Serialize};
pub use write::Chunks;

/// The version of the layout.
pub const FORMAT_VERSION: u32 = 1;
/// The extension of a trace file.
pub const EXTENSION: &str = "trace";
/// With the job's key appended, the directory of its trace files.
pub const DIRECTORY_PREFIX: &str = "rankprof-trace-";
/// Metadata of a profile: the path of the rank's trace file.
pub const FILE_ENTRY: &str = "rankprof Trace";
/// Metadata of a profile: how many of the rank's calls its trace lacks, if any.
pub const LOST_ENTRY: &str = "rankprof Trace Lost Calls";

const MAGIC: &[u8; 8] = b"rankptrc";
/// A chunk's length and checksum.
const FRAME_BYTES: usize = 8;

/// The first byte of a chunk.
mod kind {
    pub const STATUS: u8 = 0;
    pub const NAME: u8 = 1;
    pub const CALLS: u8 = 2;
    pub const OPEN_CALLS: u8 = 3;
}

/// One call, in its rank's ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// The id of its [`Name`].
    pub timer: u32,
    /// When it started.
    pub started: u64,
    /// When it ended, or when the trace did.
    pub ended: u64,
}

/// What a timer is called. It replaces earlier names of its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name {
    /// Unique within the file.
    pub id: u32,
    /// As in the profile.
    pub name: String,
    /// Joined by `|`.
    pub groups: String,
}

/// A moment on both the rank's clock and the job's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    /// The rank's clock.
    pub ticks: u64,
    /// The job's clock, since 1970.
    pub nanoseconds: u64,
}

/// How a rank has learnt the job's clock, which is rank 0's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Alignment {
    /// It took its own host's wall clock for that.
    WallClock,
    /// By messages in `MPI_Init`, to within these nanoseconds. Later drift is unknown.
    AtStart(u64),
    /// By messages in `MPI_Init` and in `MPI_Finalize`, to within these nanoseconds.
    AtBothEnds(u64),
}

impl Alignment {
    /// The most nanoseconds by which the clock was off when it was compared.
    pub fn error(self) -> Option<u64> {
        match self {
            Self::WallClock => None,
            Self::AtStart(error) | Self::AtBothEnds(error) => Some(error),
        }
    }
}

/// What a rank knows of its trace so far. It replaces the earlier status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// The rank in `MPI_COMM_WORLD`.
    pub rank: u32,
    /// Where it runs.
    pub host: String,
    /// In the order of time, from the start of the process.
    pub anchors: Vec<Anchor>,
    /// How far the anchors can be trusted.
    pub alignment: Alignment,
    /// Calls that were to be in the file and are not.
    pub lost_calls: u64,
    /// Why they are not.
    pub cause_of_loss: Option<String>,
    /// Whether the rank has ended its trace.
    pub is_final: bool,
}

impl Status {
    /// Nanoseconds since 1970 on the job's clock, on the line through the nearest two anchors.
    pub fn time_of(&self, ticks: u64) -> u64 {
        let mut spans = self.anchors.array_windows();
        let span = spans.clone().find(|[_, to]| ticks <= to.ticks);
        let Some([from, to]) = span.or(spans.next_back()) else {
            return 0;
        };
        let passed = u128::from(ticks.saturating_sub(from.ticks))
            * u128::from(to.nanoseconds.saturating_sub(from.nanoseconds))
            / u128::from(to.ticks.saturating_sub(from.ticks).max(1));
        (from.nanoseconds).saturating_add(passed.try_into().unwrap_or(u64::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status() -> Status {
        let anchors = [(100, 1000), (200, 1050), (400, 1450)];
        Status {
            rank: 3,
            host: "node".to_owned(),
            anchors: (anchors.map(|(ticks, nanoseconds)| Anchor { ticks, nanoseconds })).into(),
            alignment: Alignment::AtBothEnds(5),
            lost_calls: 0,
            cause_of_loss: None,
            is_final: true,
        }
    }

    #[test]
    fn drift_is_spread_between_the_anchors() {
        let times = [100, 150, 200, 300, 500].map(|ticks| status().time_of(ticks));
        assert_eq!(times, [1000, 1025, 1050, 1250, 1650]);
    }

    /// The calls in a file, and whether it is said to be whole.
    fn read(bytes: &[u8]) -> Option<(Vec<Call>, bool)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let mut trace = Trace::open(file.path()).ok()?;
        let mut calls = Vec::new();
        while let Some(batch) = trace.next_batch().ok()? {
            calls.extend(batch.calls);
        }
        Some((calls, trace.status.is_final && !trace.is_damaged))
    }

    #[test]
    fn no_cut_or_changed_byte_goes_unnoticed() {
        let calls = [(120, 300), (110, 299), (0, u64::MAX)].map(|(started, ended)| Call {
            timer: 7,
            started,
            ended,
        });
        let mut chunks = Chunks::default();
        chunks.restart(true);
        chunks.status(&Status {
            is_final: false,
            ..status()
        });
        chunks.calls(0, false, calls);
        chunks.status(&status());
        let whole = chunks.bytes();
        assert_eq!(read(whole), Some((calls.into(), true)));
        for at in 0..whole.len() {
            let mut changed = whole.to_vec();
            changed[at] ^= 0x42;
            for (found, is_whole) in [&whole[..at], &changed].into_iter().filter_map(read) {
                assert!(!is_whole && calls.starts_with(&found), "byte {at}");
            }
        }
    }
}
