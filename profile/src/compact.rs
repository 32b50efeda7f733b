//! Timer names as a trie. Spelled out, the names of deep call paths are most of a rank's profile.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::names::PATH_SEPARATOR;
use crate::{Definitions, Profile, ThreadProfile, Timer};

/// A profile that takes little memory beside the program that it is of.
#[derive(Debug, Default)]
pub struct CompactProfile {
    /// As in [`Definitions`].
    pub metrics: Vec<String>,
    /// As in [`Definitions`].
    pub timers: TimerNames,
    /// As in [`Definitions`].
    pub events: Vec<String>,
    /// As in [`Profile`].
    pub threads: Vec<ThreadProfile>,
}

impl From<Profile> for CompactProfile {
    fn from(profile: Profile) -> Self {
        let Profile {
            definitions,
            mut threads,
        } = profile;
        let mut timers = TimerNames::default();
        let ids: Vec<u32> = definitions
            .timers
            .iter()
            .map(|timer| timers.define_named(timer))
            .collect();
        let rows = threads.iter_mut().flat_map(|thread| &mut thread.timers);
        rows.for_each(|row| row.timer = ids[row.timer as usize]);
        Self {
            metrics: definitions.metrics,
            timers,
            events: definitions.events,
            threads,
        }
    }
}

impl CompactProfile {
    /// The same with its names spelled out.
    pub fn to_profile(&self) -> Profile {
        let timers = self.timers.iter().map(|(name, groups)| Timer {
            name,
            groups: groups.to_owned(),
        });
        let definitions = Definitions {
            metrics: self.metrics.clone(),
            timers: timers.collect(),
            events: self.events.clone(),
        };
        Profile {
            definitions,
            threads: self.threads.clone(),
        }
    }
}

/// One timer of a call path, or a list of groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Word(u32);

/// A sequence of timers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Path(u32);

/// The names and groups of timers, numbered in the order of their definition.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TimerNames {
    words: IndexSet<Box<str>, FxBuildHasher>,
    /// Each is an earlier path, or none, and one more word.
    paths: IndexSet<(Option<Path>, Word), FxBuildHasher>,
    /// With their groups.
    timers: IndexMap<Path, Word, FxBuildHasher>,
}

impl TimerNames {
    /// Stores a text once.
    pub fn word(&mut self, text: &str) -> Word {
        let known = self.words.get_index_of(text);
        Word(known.unwrap_or_else(|| self.words.insert_full(text.into()).0) as u32)
    }

    /// A path with one more timer.
    pub fn step(&mut self, from: Option<Path>, timer: Word) -> Path {
        Path(self.paths.insert_full((from, timer)).0 as u32)
    }

    /// The number of the timer that a path names. The groups of its first definition stick.
    pub fn define(&mut self, path: Path, groups: Word) -> u32 {
        let entry = self.timers.entry(path);
        let id = entry.index() as u32;
        entry.or_insert(groups);
        id
    }

    pub(crate) fn define_named(&mut self, timer: &Timer) -> u32 {
        let mut words = timer.name.split(PATH_SEPARATOR);
        let first = self.word(words.next().unwrap_or_default());
        let mut path = self.step(None, first);
        for word in words {
            let word = self.word(word);
            path = self.step(Some(path), word);
        }
        let groups = self.word(&timer.groups);
        self.define(path, groups)
    }

    /// Defines all of another's timers, and gives their numbers here.
    pub(crate) fn absorb(&mut self, other: &Self) -> Vec<u32> {
        if self.words.is_empty() {
            self.clone_from(other);
            return (0..other.len() as u32).collect();
        }
        let words: Vec<Word> = other.words.iter().map(|text| self.word(text)).collect();
        let mut paths: Vec<Path> = Vec::with_capacity(other.paths.len());
        for (from, word) in &other.paths {
            paths.push(self.step(
                from.map(|from| paths[from.0 as usize]),
                words[word.0 as usize],
            ));
        }
        let timers = other.timers.iter();
        timers
            .map(|(path, groups)| self.define(paths[path.0 as usize], words[groups.0 as usize]))
            .collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.timers.len()
    }

    /// Each timer's name and groups.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (String, &str)> {
        let text = |word: Word| &*self.words[word.0 as usize];
        self.timers.iter().map(move |(&path, &groups)| {
            let steps = std::iter::successors(Some(self.paths[path.0 as usize]), |(from, _)| {
                Some(self.paths[(*from)?.0 as usize])
            });
            let mut words: Vec<&str> = steps.map(|(_, word)| text(word)).collect();
            words.reverse();
            (words.join(PATH_SEPARATOR), text(groups))
        })
    }
}
