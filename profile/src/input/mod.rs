//! Opens a profile of any format and hands it over in blocks of ranks.

pub mod parts;
mod recognise;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::Fault;
use crate::statistics::{Collector, Statistics};
use crate::{Definitions, Error, Profile, ThreadProfile};

/// Whole ranks, few enough to hold in memory.
#[derive(Clone, Debug)]
pub struct Block {
    /// The names so far. A later block may add timers and user events, but no metric.
    pub definitions: Arc<Definitions>,
    /// In ascending order, each with its rows in the order of the definitions.
    pub threads: Vec<ThreadProfile>,
}

impl Block {
    /// The threads of each rank in turn.
    pub fn ranks(&self) -> impl Iterator<Item = &[ThreadProfile]> {
        self.threads.chunk_by(|a, b| a.id.node == b.id.node)
    }
}

/// The part of a profile that a caller needs, so that a reader can skip the rest.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// Only this rank's threads are handed over.
    pub rank: Option<u32>,
    /// If false, timer rows may be left out.
    pub timers: bool,
}

impl Wanted {
    /// The whole profile.
    pub const ALL: Self = Self {
        rank: None,
        timers: true,
    };
    /// Every thread's metadata and user events.
    pub const WITHOUT_TIMERS: Self = Self {
        rank: None,
        timers: false,
    };
}

/// What each format's reader does.
pub trait Source: Send {
    /// See [`Input::next_block`].
    fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault>;
    /// See [`Input::definitions`].
    fn definitions(&self) -> Arc<Definitions>;
    /// See [`Input::stored_statistics`].
    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault>;
}

/// Opens a Parquet file.
pub type OpenPack = fn(&Path) -> Result<Box<dyn Source>, Fault>;

fn refuse_pack(_: &Path) -> Result<Box<dyn Source>, Fault> {
    Err("a pack is read by rankprof_pack::open".into())
}

/// An open profile.
pub struct Input {
    path: PathBuf,
    source: Box<dyn Source>,
}

impl Input {
    /// Opens a profile file, or the one in a directory. The content tells the format. Parts that
    /// the job left beside its profile are read with it.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_with(path, refuse_pack)
    }

    /// The same, for a caller that can read packs too.
    pub fn open_with(path: &Path, open_pack: OpenPack) -> Result<Self, Error> {
        let path = recognise::profile_at(path).map_err(|fault| Error::new(path, fault))?;
        if path.is_dir() {
            let source = Box::new(parts::Joined::new(&parts::list(&path)));
            return Ok(Self { path, source });
        }
        let left = parts::left_beside(&path);
        if !left.is_empty() {
            return Ok(Self::of_files(&[vec![path], left].concat()));
        }
        let source = recognise::open(&path, open_pack).map_err(|fault| Error::new(&path, fault))?;
        Ok(Self { path, source })
    }

    /// Just these XML files, as one profile. A rank that is in two of them is taken from the first.
    pub fn of_files(files: &[PathBuf]) -> Self {
        Self {
            path: files.first().cloned().unwrap_or_default(),
            source: Box::new(parts::Joined::new(files)),
        }
    }

    /// The file, or directory of parts, that is being read.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The next block, or `None` once the file has been found to end as it should.
    pub fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Error> {
        let block = self.source.next_block(wanted);
        let mut block = block.map_err(|fault| Error::new(&self.path, fault))?;
        if let (Some(block), Some(rank)) = (&mut block, wanted.rank) {
            block.threads.retain(|thread| thread.id.node == rank);
        }
        Ok(block)
    }

    /// The names read so far: all of them after the last block.
    pub fn definitions(&self) -> Arc<Definitions> {
        self.source.definitions()
    }

    /// Statistics that need no rows. A pack has them at once. A TAU summary, which has nothing
    /// else, has them after the last block.
    pub fn stored_statistics(&self) -> Result<Option<Statistics>, Error> {
        let stored = self.source.stored_statistics();
        stored.map_err(|fault| Error::new(&self.path, fault))
    }

    /// The statistics of the whole profile. Call this in place of [`Self::next_block`].
    pub fn statistics(&mut self) -> Result<Statistics, Error> {
        if let Some(stored) = self.stored_statistics()? {
            return Ok(stored);
        }
        let mut collector = Collector::default();
        while let Some(block) = self.next_block(Wanted::ALL)? {
            collector.add(&block)?;
        }
        self.stored_statistics()?
            .map_or_else(|| collector.finish(), Ok)
    }

    /// Reads a profile that is known to be small, with its threads in ascending order.
    pub fn read_whole(mut self) -> Result<Profile, Error> {
        let mut threads = Vec::new();
        while let Some(block) = self.next_block(Wanted::ALL)? {
            threads.extend(block.threads);
        }
        threads.sort_by_key(|thread| thread.id);
        Ok(Profile {
            definitions: Definitions::clone(&self.definitions()),
            threads,
        })
    }
}
