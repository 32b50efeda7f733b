//! Message sizes, from the user events' statistics.

use std::collections::{BTreeMap, HashMap};

use rankprof_profile::kind::fields_of;
use rankprof_profile::names;

use super::Subject;

const MESSAGE_SIZE: &str = "Message size ";
/// Joins a user event's name to the call stack under which TAU records it a second time.
const CONTEXT_SEPARATOR: &str = " : ";

/// The operation, such as `all-reduce`, if a user event has the sizes of one.
pub fn operation_of(event: &str) -> Option<&str> {
    if event.starts_with(names::SENT_TO_NODE) || event.contains(CONTEXT_SEPARATOR) {
        return None;
    }
    if [names::FILE_READ, names::FILE_WRITTEN].contains(&event) {
        return Some(event);
    }
    (event.strip_prefix(names::SIZE_FOR)).or_else(|| event.strip_prefix(MESSAGE_SIZE))
}

/// The smallest and largest size, from the fields of a size class.
pub fn bounds_of(fields: &HashMap<&str, &str>) -> Option<(u64, u64)> {
    let class = *fields.get("bytes")?;
    let (from, to) = class.split_once('-').unwrap_or((class, class));
    Some((from.parse().ok()?, to.parse().ok()?))
}

/// The messages of all functions whose size is in one range.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct SizeClass {
    pub from: u64,
    pub to: u64,
    pub messages: f64,
    pub bytes: f64,
}

/// Ascending, and only from a run with `--mpi-detail`. Receives would count each message again.
pub fn size_classes(subject: &Subject) -> Vec<SizeClass> {
    let mut classes: BTreeMap<_, SizeClass> = BTreeMap::new();
    for of in &subject.loaded.statistics.events {
        let name = &subject.loaded.definitions.events[of.event as usize];
        if let Some(fields) = fields_of(name, names::SIZE_CLASS)
            && !fields.contains_key("received")
            && let Some((from, to)) = bounds_of(&fields)
        {
            let class = classes.entry((from, to)).or_default();
            (class.from, class.to) = (from, to);
            class.messages += of.count.unwrap_or(0.0);
            class.bytes += of.total.unwrap_or(0.0).round();
        }
    }
    classes.into_values().collect()
}
