//! A profile, in the terms in which tests state what they expect.

use std::collections::BTreeMap;
use std::path::Path;

use rankprof_profile::{CallDetail, EventRow, Profile, ThreadProfile, input::Input, names};

/// A whole profile.
pub struct Measured(pub Profile);

/// One timer on one thread.
#[derive(Clone, Debug)]
pub struct Row {
    /// How often it ran.
    pub calls: u64,
    /// How often it started another timer.
    pub subroutines: u64,
    /// Microseconds.
    pub exclusive: f64,
    /// Microseconds.
    pub inclusive: f64,
    /// Its single calls.
    pub detail: Option<CallDetail>,
}

impl Measured {
    /// Reads a profile.
    #[track_caller]
    pub fn read(path: &Path) -> Self {
        Self(Input::open(path).and_then(Input::read_whole).unwrap())
    }

    /// The ranks that are in it.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks: Vec<u32> = self.0.threads.iter().map(|thread| thread.id.node).collect();
        ranks.dedup();
        ranks
    }

    /// A rank's threads.
    pub fn threads(&self, rank: u32) -> impl Iterator<Item = &ThreadProfile> {
        self.0
            .threads
            .iter()
            .filter(move |thread| thread.id.node == rank)
    }

    /// A thread's flat and call-path rows by name.
    pub fn rows(&self, thread: &ThreadProfile) -> BTreeMap<&str, Row> {
        let named = thread.rows().map(|(row, values)| {
            let name = self.0.definitions.timers[row.timer as usize].name.as_str();
            let row = Row {
                calls: row.calls as u64,
                subroutines: row.subroutines as u64,
                exclusive: values[0].exclusive,
                inclusive: values[0].inclusive,
                detail: row.detail.as_deref().cloned(),
            };
            (name, row)
        });
        named.collect()
    }

    /// A row of a rank's main thread.
    #[track_caller]
    pub fn row(&self, rank: u32, name: &str) -> Row {
        let mut rows = self.rows(self.threads(rank).next().unwrap());
        let row = rows.remove(name);
        row.unwrap_or_else(|| panic!("rank {rank} has no {name}, only {:#?}", rows.keys()))
    }

    /// The calls of each flat timer but the root, over all threads of a rank.
    pub fn calls(&self, rank: u32) -> BTreeMap<&str, u64> {
        let mut calls = BTreeMap::new();
        for (name, row) in self.threads(rank).flat_map(|thread| self.rows(thread)) {
            if name != names::ROOT_TIMER && !name.contains(names::PATH_SEPARATOR) {
                *calls.entry(name).or_default() += row.calls;
            }
        }
        calls
    }

    /// A user event of a rank's main thread.
    pub fn event(&self, rank: u32, name: &str) -> Option<EventRow> {
        let mut rows = self.threads(rank).next()?.events.iter();
        rows.find(|row| self.0.definitions.events[row.event as usize] == name)
            .copied()
    }

    /// Messages and bytes by sender and receiver.
    pub fn matrix(&self) -> BTreeMap<(u32, u32), (u64, u64)> {
        let mut matrix: BTreeMap<_, (u64, u64)> = BTreeMap::new();
        for thread in &self.0.threads {
            for row in &thread.events {
                let name = &self.0.definitions.events[row.event as usize];
                // TAU also has each of these for every call path.
                if let Some(Ok(receiver)) = name.strip_prefix(names::SENT_TO_NODE).map(str::parse) {
                    let cell = matrix.entry((thread.id.node, receiver)).or_default();
                    cell.0 += row.count as u64;
                    cell.1 += (row.count * row.mean).round() as u64;
                }
            }
        }
        matrix
    }

    /// A piece of a rank's metadata.
    pub fn metadata(&self, rank: u32, name: &str) -> Option<&str> {
        self.threads(rank).next()?.metadata(name)
    }
}
