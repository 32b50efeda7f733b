//! TAU's text profiles: one `profile.N.C.T` file for each thread and metric.

pub(crate) mod read;
mod write;

pub use write::{losses_in_names, losses_in_rows, write_thread};

use crate::ThreadId;

/// The version of what we add to TAU's format, kept in the metadata entry [`FORMAT_KEY`].
pub const FORMAT_VERSION: u32 = 1;
/// The metadata entry that holds [`FORMAT_VERSION`].
pub const FORMAT_KEY: &str = "rankprof Format";

/// The metadata entry that names a file's metric.
const METRIC_KEY: &str = "Metric Name";

/// Starts the name of a metric's directory.
pub const METRIC_PREFIX: &str = "MULTI__";

/// The directory of each metric's files. A single metric has none.
pub fn directories(metrics: &[String]) -> Vec<String> {
    if metrics.len() == 1 {
        return vec![String::new()];
    }
    let mut directories = Vec::new();
    for metric in metrics {
        let is_special = |letter| "/\\?%*:|\"<>= ".contains(letter);
        let mut name = format!("{METRIC_PREFIX}{}", metric.replace(is_special, "_"));
        while directories.contains(&name) {
            name.push('_');
        }
        directories.push(name);
    }
    directories
}

/// The name of a thread's file.
pub fn file_name(id: ThreadId) -> String {
    format!("profile.{}.{}.{}", id.node, id.context, id.thread)
}

/// The thread that a file of this name holds, if it is such a name.
pub fn thread_of(file_name: &str) -> Option<ThreadId> {
    let (_, id) = split_name(file_name)?;
    (self::file_name(id) == file_name).then_some(id)
}

/// The parts of `PREFIX.N.C.T` or `PREFIX.N.C.T.gz`. A number that is too large becomes the largest.
pub(crate) fn split_name(file_name: &str) -> Option<(&str, ThreadId)> {
    let mut parts = file_name
        .strip_suffix(".gz")
        .unwrap_or(file_name)
        .rsplitn(4, '.');
    let mut number = || {
        let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
        Some(parts.next().filter(is_number)?.parse().unwrap_or(u32::MAX))
    };
    let (thread, context, node) = (number()?, number()?, number()?);
    let id = ThreadId {
        node,
        context,
        thread,
    };
    Some((parts.next()?, id))
}
