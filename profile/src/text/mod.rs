//! TAU's text profiles: one `profile.N.C.T` file for each thread and metric.

mod write;

pub use write::write_thread;

use crate::ThreadId;

/// The version of what we add to TAU's format, kept in the metadata entry [`FORMAT_KEY`].
pub const FORMAT_VERSION: u32 = 1;
/// The metadata entry that holds [`FORMAT_VERSION`].
pub const FORMAT_KEY: &str = "rankprof Format";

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
    let numbers = file_name.strip_prefix("profile.")?.split('.');
    let numbers: Option<Vec<u32>> = numbers.map(|number| number.parse().ok()).collect();
    let [node, context, thread] = numbers?.try_into().ok()?;
    Some(ThreadId {
        node,
        context,
        thread,
    })
}
