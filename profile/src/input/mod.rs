//! Opens a profile of any format and hands it over in blocks of ranks.

pub(crate) mod catalogue;
mod choose;
pub(crate) mod decode;
pub(crate) mod joined;
pub mod parts;
mod recognise;
mod recover;
mod series;
mod stream;
mod threads;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::choose::Choice;
use self::joined::Joined;
pub(crate) use self::threads::{BLOCK_ROWS, add_note, add_up_repeats, check_id, weight};
use crate::error::Fault;
use crate::parallel::InOrder;
use crate::statistics::{Collector, Columns, Statistics};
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

    fn keep_wanted(&mut self, wanted: Wanted) {
        if let Some(rank) = wanted.rank {
            self.threads.retain(|thread| thread.id.node == rank);
        }
    }
}

/// The part of a profile that a caller needs, so that a reader can skip the rest.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// Only this rank's threads are handed over.
    pub rank: Option<u32>,
    /// If false, timer rows may be left out.
    pub timers: bool,
    /// Rows may be left out unless they are of this timer or of its throttled twin.
    pub timer: Option<u32>,
    /// If false, metadata may be left out, except for what threads need to be sorted into lanes.
    pub metadata: bool,
    /// If false, user events may be left out.
    pub events: bool,
}

impl Wanted {
    /// The whole profile.
    pub const ALL: Self = Self {
        rank: None,
        timers: true,
        timer: None,
        metadata: true,
        events: true,
    };
    /// Every thread's metadata and user events.
    pub const WITHOUT_TIMERS: Self = Self {
        timers: false,
        ..Self::ALL
    };
}

/// What each format's reader does.
pub trait Source: Send {
    /// See [`Input::next_block`]. Damage is reported after the whole ranks that precede it. A call
    /// after that goes on with the next whole rank, or gives `None`.
    fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault>;
    /// See [`Input::definitions`].
    fn definitions(&self) -> Arc<Definitions>;
    /// See [`Input::stored_statistics`].
    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault>;
    /// The fraction that has been read.
    fn progress(&self) -> f64 {
        0.0
    }
    /// Lets the reader start threads, which one that runs inside a user's program must not.
    fn use_all_cores(&mut self) {}
}

/// Opens a Parquet file.
pub type OpenPack = fn(&Path) -> Result<Box<dyn Source>, Fault>;

fn refuse_pack(_: &Path) -> Result<Box<dyn Source>, Fault> {
    Err("a pack is read by rankprof_pack::open".into())
}

const RECOVERY: &str = "To keep the ranks that are whole, run `analyze pack` with --recover";

/// An open profile.
pub struct Input {
    path: PathBuf,
    source: Box<dyn Source>,
    on_progress: Option<Box<dyn FnMut(f64) + Send>>,
    has_whole_ranks: bool,
    recovers: bool,
}

impl Input {
    fn new(path: PathBuf, source: Box<dyn Source>) -> Self {
        Self {
            path,
            source,
            on_progress: None,
            has_whole_ranks: false,
            recovers: false,
        }
    }

    /// Opens a profile file, or the one in a directory. The content tells the format. Parts that
    /// the job left beside its profile are read with it.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_with(path, refuse_pack)
    }

    /// The same, for a caller that can read packs too.
    pub fn open_with(path: &Path, open_pack: OpenPack) -> Result<Self, Error> {
        parts::await_watchers(path);
        let path = match choose::profile_at(path).map_err(|fault| Error::new(path, fault))? {
            Choice::File(path) => path,
            Choice::Parts(path) => {
                let source = Box::new(Joined::of_latest_job(&parts::list(&path)));
                return Ok(Self::new(path, source));
            }
            Choice::Series(series) => {
                let path = series.root().to_owned();
                let source = series.open().map_err(|fault| Error::new(&path, fault))?;
                return Ok(Self::new(path, source));
            }
        };
        let left = parts::left_beside(&path);
        if !left.is_empty() {
            let source = Joined::of_latest_job(&[vec![path.clone()], left].concat());
            return Ok(Self::new(path, Box::new(source)));
        }
        let source = recognise::open(&path, open_pack);
        let mut source = source.map_err(|fault| Error::new(&path, fault))?;
        source.use_all_cores();
        Ok(Self::new(path, source))
    }

    /// Just these XML files, as one profile. A rank that is in two of them is taken from the first.
    pub fn of_files(files: &[PathBuf]) -> Self {
        let path = files.first().cloned().unwrap_or_default();
        Self::new(path, Box::new(Joined::new(files)))
    }

    /// The same profile without its damaged ranks. If there are any, it is marked as partial.
    pub fn recovering(self) -> Result<Self, Error> {
        let source = recover::Recovering::new(self.source, &self.path);
        let source = Box::new(source.map_err(|fault| Error::new(&self.path, fault))?);
        Ok(Self {
            source,
            recovers: true,
            ..self
        })
    }

    /// Calls a function after each block, with the fraction that has been read.
    pub fn watch_progress(&mut self, on_progress: impl FnMut(f64) + Send + 'static) {
        self.on_progress = Some(Box::new(on_progress));
    }

    /// The file or directory that is being read.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The next block, or `None` once the file has been found to end as it should.
    pub fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Error> {
        let block = self.source.next_block(wanted);
        let mut block = block.map_err(|fault| match self.has_whole_ranks && !self.recovers {
            true => Error::new(&self.path, format!("{fault}. {RECOVERY}")),
            false => Error::new(&self.path, fault),
        })?;
        if let Some(block) = &mut block {
            self.has_whole_ranks |= !block.threads.is_empty();
            block.keep_wanted(wanted);
        }
        if let Some(on_progress) = &mut self.on_progress {
            on_progress(self.source.progress());
        }
        Ok(block)
    }

    /// Runs `map` on the remaining blocks on all cores, and `each` on its results in order.
    pub fn map_blocks<T: Send, E: From<Error>>(
        &mut self,
        wanted: Wanted,
        map: impl Fn(Block) -> T + Sync,
        mut each: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut results, map) = (InOrder::on_all_cores(), &map);
        rayon::in_place_scope(|scope| {
            while let Some(block) = self.next_block(wanted)? {
                results.start_in(scope, move || map(block));
                if !results.has_room() {
                    results.take().map_or(Ok(()), &mut each)?;
                }
            }
            std::iter::from_fn(|| results.take()).try_for_each(each)
        })
    }

    /// The names read so far: all of them after the last block.
    pub fn definitions(&self) -> Arc<Definitions> {
        self.source.definitions()
    }

    /// Statistics that need no rows. A pack has them at once. A TAU summary, which has nothing
    /// else, has them after the last block.
    pub fn stored_statistics(&self) -> Result<Option<Statistics>, Error> {
        let stored = self.source.stored_statistics();
        let stored = stored.map(|stored| stored.filter(Statistics::is_complete));
        stored.map_err(|fault| Error::new(&self.path, fault))
    }

    /// The statistics of the whole profile. Call this in place of [`Self::next_block`].
    pub fn statistics(&mut self) -> Result<Statistics, Error> {
        if let Some(stored) = self.stored_statistics()? {
            return Ok(stored);
        }
        let mut collector = Collector::default();
        let digester = collector.digester();
        let digest = |block: Block| (digester.digest(&block, &Columns::of(&block)), block);
        self.map_blocks(Wanted::ALL, digest, |(digest, block)| {
            collector.add_digested(&block, digest?);
            Ok::<_, Error>(())
        })?;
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
