//! Names that carry meaning in a profile, shared by those who write them and those who read them.

/// Joins the timers of a call path, root first.
pub const PATH_SEPARATOR: &str = " => ";
/// The timer that spans a thread's life.
pub const ROOT_TIMER: &str = ".TAU application";
/// The wall-clock metric.
pub const TIME_METRIC: &str = "TIME";

/// With a place in the code appended, the row of the samples that fell there.
pub const SAMPLE: &str = "[SAMPLE] ";
/// With a timer appended, the row of all samples that fell while it was the innermost.
pub const CONTEXT: &str = "[CONTEXT] ";

/// The usual name of a merged profile.
pub const MERGED_FILE: &str = "tauprofile.xml";

/// The group of MPI calls.
pub const MPI_GROUP: &str = "MPI";
/// The group that every call-path row has besides its last timer's.
pub const CALLPATH_GROUP: &str = "TAU_CALLPATH";

/// The user event for the sizes of all point-to-point messages that a thread sent.
pub const SENT_TO_ALL: &str = "Message size sent to all nodes";
/// With a world rank appended, the user event for the messages sent to that rank.
pub const SENT_TO_NODE: &str = "Message size sent to node ";
/// With an operation appended, such as `all-reduce`, the user event for its sizes.
pub const SIZE_FOR: &str = "Message size for ";
/// The user event for the sizes of all point-to-point messages that a thread received.
pub const RECEIVED_FROM_ALL: &str = "Message size received from all nodes";
/// With a world rank appended, the user event for the data that one-sided calls took to that rank.
pub const PUT_TO_NODE: &str = "One-sided bytes put to node ";
/// The same for the data that they fetched from it.
pub const GOT_FROM_NODE: &str = "One-sided bytes got from node ";
/// The user event for the sizes of reads from files.
pub const FILE_READ: &str = "MPI-IO Bytes Read";
/// The user event for the sizes of writes to files.
pub const FILE_WRITTEN: &str = "MPI-IO Bytes Written";
/// With ` [key=value ...]` appended, the user event for one bin of a function's size histogram.
pub const SIZE_CLASS: &str = "MPI size class";
/// With ` [key=value ...]` appended, the user event for the microseconds of one case of a collective.
pub const COLLECTIVE_TIME: &str = "MPI collective time";
/// The same for its sizes.
pub const COLLECTIVE_SIZE: &str = "MPI collective size";
/// With `FUNCTION() from PLACE` appended, the user event for the microseconds of those calls.
pub const CALL_SITE: &str = "MPI call time of ";
/// The user event for the most memory that a rank had resident, in KiB.
pub const PEAK_MEMORY: &str = "Peak Memory Usage Resident Set Size (VmHWM) (KB)";

/// Metadata: when the process started, in microseconds since 1970.
pub const START_TIME: &str = "Starting Timestamp";
/// Metadata of a worker thread: microseconds from the start of the process to its first measured call.
pub const THREAD_START: &str = "rankprof Thread Start";
/// Metadata of a worker thread: the same to its end, or to the taking of the profile.
pub const THREAD_END: &str = "rankprof Thread End";
/// Metadata: a key that the ranks of one job share.
pub const JOB: &str = "rankprof Job";
/// Metadata: the size of `MPI_COMM_WORLD`, which tells whether ranks are missing.
pub const WORLD_SIZE: &str = "MPI World Size";
/// Metadata: how the MPI library describes itself.
pub const MPI_LIBRARY: &str = "MPI Library Version";
/// Metadata: microseconds from the return of `MPI_Init` to the call of `MPI_Finalize`.
pub const WORK_TIME: &str = "rankprof Work Time";
/// Metadata: the outermost manual timer, if it was running when the profile was taken.
pub const RUNNING_TIMER: &str = "rankprof Running Timer";
/// Metadata: an estimate of the microseconds that measuring has added to a rank's slowest thread.
pub const OVERHEAD: &str = "rankprof Overhead";
/// Metadata: the microseconds for which a rank's main thread was ready to run and had no core,
/// from `MPI_Init` on.
pub const CORE_WAIT: &str = "rankprof Core Wait";
/// Metadata, with a metric appended: the part of the thread's time in which it was counted, if below 1.
pub const COVERAGE: &str = "rankprof Coverage ";
/// Metadata: why a rank's profile was taken before `MPI_Finalize`.
pub const INCOMPLETE: &str = "rankprof Incomplete";
/// Metadata: where such a rank was, as in `in MPI_Barrier under solve`.
pub const PLACE: &str = "rankprof Place";
/// Metadata: the damage in the file from which the profile was recovered.
pub const PARTIAL: &str = "rankprof Partial";
/// Metadata, with a number appended: something that a reader of the numbers should know.
pub const NOTE: &str = "rankprof Note ";
