//! The parts that single ranks leave, and how they are read as one profile with those folded already.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::catalogue::Catalogue;
use super::{Block, Input, Source, Wanted, recognise};
use crate::error::Fault;
use crate::statistics::Statistics;
use crate::{Definitions, Renumbering, ThreadProfile, Value, names};

const DIRECTORY_PREFIX: &str = "tauprofile-parts-";
/// Launchers reuse their ids in time, and the clocks of a job's hosts differ a little.
const MOST_BETWEEN_STARTS: Duration = Duration::from_secs(600);
/// Nobody is folding in a directory that has not changed for this long.
const QUIET: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// Where a rank of the job with this key leaves its part.
pub fn path(parent: &Path, job_key: &str, rank: u32) -> PathBuf {
    parent.join(format!("{DIRECTORY_PREFIX}{job_key}/rank-{rank}.xml"))
}

/// The parts in a directory, in the order of their ranks.
pub fn list(directory: &Path) -> Vec<PathBuf> {
    let rank_of = |name: &str| {
        name.strip_prefix("rank-")?
            .strip_suffix(".xml")?
            .parse::<u32>()
            .ok()
    };
    sorted_entries(directory, rank_of)
}

/// The directories of parts in a directory, once they have stopped changing. MPICH's launcher
/// returns from an abort while ranks are still folding.
pub(super) fn directories_in(parent: &Path) -> Vec<PathBuf> {
    let is_changing = |directory: &PathBuf| {
        let changed = directory
            .metadata()
            .and_then(|directory| directory.modified());
        changed.map_or(true, |time| time.elapsed().is_ok_and(|age| age < QUIET))
    };
    let since = Instant::now();
    loop {
        let all = sorted_entries(parent, |name| {
            name.starts_with(DIRECTORY_PREFIX).then_some(0)
        });
        if since.elapsed() > LONGEST_WAIT || !all.iter().any(is_changing) {
            return all;
        }
        std::thread::sleep(QUIET / 10);
    }
}

fn sorted_entries(directory: &Path, key: fn(&str) -> Option<u32>) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let keyed = entries.filter_map(|entry| Some((key(entry.file_name().to_str()?)?, entry.path())));
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort();
    keyed.into_iter().map(|(_, path)| path).collect()
}

/// The job that an XML file came from.
pub struct Origin {
    /// The metadata entry [`names::JOB`].
    pub key: String,
    /// When one of its ranks started.
    pub started: SystemTime,
}

impl Origin {
    /// `None` unless the file is one of the runtime's.
    pub fn of(file: &Path) -> Option<Self> {
        let mut input = Input::of_files(&[file.to_owned()]);
        let block = input.next_block(Wanted::WITHOUT_TIMERS).ok()??;
        let thread = block.threads.first()?;
        Some(Self {
            key: thread.metadata(names::JOB)?.to_owned(),
            started: SystemTime::UNIX_EPOCH + Duration::from_micros(thread.start_time()?),
        })
    }

    /// Whether both are the same job.
    pub fn is(&self, other: &Self) -> bool {
        let apart = self.started.duration_since(other.started);
        self.key == other.key
            && apart.unwrap_or_else(|error| error.duration()) < MOST_BETWEEN_STARTS
    }
}

/// The parts that the job of this profile left beside it.
pub(super) fn left_beside(profile: &Path) -> Vec<PathBuf> {
    let find = || {
        // A pipe can be read only once.
        let real = profile.canonicalize().ok().filter(|real| real.is_file())?;
        let directories = Some(directories_in(real.parent()?)).filter(|all| !all.is_empty())?;
        let job = Origin::of(profile)?;
        let is_of_job = |part: &PathBuf| Origin::of(part).is_some_and(|origin| origin.is(&job));
        let mut lists = directories.iter().map(|directory| list(directory));
        lists.find(|parts| parts.first().is_some_and(is_of_job))
    };
    find().unwrap_or_default()
}

/// Several XML files as one. A rank that is in two of them is taken from the first.
#[derive(Default)]
pub(super) struct Joined {
    unread: VecDeque<PathBuf>,
    reading: Option<Box<dyn Source>>,
    ranks: FxHashSet<u32>,
    catalogue: Catalogue,
    files: usize,
    /// Whether a block or a fault has been handed over.
    has_answered: bool,
}

impl Joined {
    pub(super) fn new(files: &[PathBuf]) -> Self {
        Self {
            unread: files.iter().cloned().collect(),
            files: files.len(),
            ..Self::default()
        }
    }

    fn next_of_first_file(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault> {
        if !self.has_answered && self.catalogue.metrics().is_empty() {
            self.learn_metrics()?;
        }
        let source = match &mut self.reading {
            Some(source) => source,
            none => none.insert(recognise::open_xml(&self.unread[0])?),
        };
        let Some(Block {
            definitions,
            mut threads,
        }) = source.next_block(wanted)?
        else {
            return Ok(None);
        };
        let ids = self.learn(&definitions)?;
        threads.retain(|thread| !self.ranks.contains(&thread.id.node));
        self.ranks
            .extend(threads.iter().map(|thread| thread.id.node));
        let metrics = self.catalogue.metrics().len();
        threads
            .iter_mut()
            .for_each(|thread| renumber(thread, &ids, metrics));
        Ok(Some(Block {
            definitions: self.definitions(),
            threads,
        }))
    }

    /// Ranks may differ in their metrics, and the first block must name them all. A file that
    /// cannot be read is reported in its turn.
    fn learn_metrics(&mut self) -> Result<(), Fault> {
        let of_file = |path: &PathBuf| {
            let mut source = recognise::open_xml(path).ok()?;
            let block = source.next_block(Wanted::WITHOUT_TIMERS).ok()??;
            Some(block.definitions.metrics.clone())
        };
        if self.unread.len() > 1 {
            let all: IndexSet<String> = self.unread.iter().filter_map(of_file).flatten().collect();
            (all.iter()).try_for_each(|metric| self.catalogue.add_metric(metric))?;
        }
        Ok(())
    }

    fn learn(&mut self, definitions: &Definitions) -> Result<Renumbering, Fault> {
        if self.catalogue.metrics().is_empty() {
            (definitions.metrics.iter())
                .try_for_each(|metric| self.catalogue.add_metric(metric))?;
        }
        let mut ids = self.catalogue.learn(definitions)?;
        for name in &definitions.metrics {
            let id = self
                .catalogue
                .metrics()
                .iter()
                .position(|known| known == name);
            ids.metrics
                .push(id.ok_or("it changed while it was being read")? as u32);
        }
        Ok(ids)
    }
}

pub(crate) fn renumber(thread: &mut ThreadProfile, ids: &Renumbering, metrics: usize) {
    let mut rows: Vec<_> = thread
        .rows()
        .map(|(row, values)| (row.clone(), values))
        .collect();
    for (row, _) in &mut rows {
        row.timer = ids.timers[row.timer as usize];
    }
    rows.sort_by_key(|(row, _)| row.timer);
    let (timers, values): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let mut widened = vec![Value::UNAVAILABLE; timers.len() * metrics];
    for (row, values) in values.into_iter().enumerate() {
        for (&value, &metric) in values.iter().zip(&ids.metrics) {
            widened[row * metrics + metric as usize] = value;
        }
    }
    (thread.timers, thread.values) = (timers, widened);
    for row in &mut thread.events {
        row.event = ids.events[row.event as usize];
    }
    thread.events.sort_by_key(|row| row.event);
}

impl Source for Joined {
    fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault> {
        while !self.unread.is_empty() {
            let next = self.next_of_first_file(wanted);
            self.has_answered |= !matches!(next, Ok(None));
            match next {
                Ok(Some(block)) if block.threads.is_empty() => {}
                Ok(Some(block)) => return Ok(Some(block)),
                Ok(None) => {
                    self.reading = None;
                    self.unread.pop_front();
                }
                Err(cause) => {
                    let fault = format!("in {}: {cause}", self.unread[0].display());
                    if self.reading.is_none() {
                        self.unread.pop_front();
                    }
                    return Err(fault.into());
                }
            }
        }
        if self.files == 0 && !std::mem::replace(&mut self.has_answered, true) {
            return Err("no rank's part is there".into());
        }
        Ok(None)
    }

    fn definitions(&self) -> Arc<Definitions> {
        self.catalogue.definitions()
    }

    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault> {
        Ok(None)
    }

    fn progress(&self) -> f64 {
        let current = self.reading.as_ref().map_or(0.0, |file| file.progress());
        ((self.files - self.unread.len()) as f64 + current) / self.files.max(1) as f64
    }
}
