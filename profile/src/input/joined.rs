//! Reads several XML files as one profile.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::catalogue::{self, Catalogue};
use super::parts::{self, Origin};
use super::{Block, Source, Wanted, recognise};
use crate::error::Fault;
use crate::statistics::Statistics;
use crate::{Definitions, Renumbering, ThreadProfile, Value};

/// Files are parsed side by side, and held in memory, until they add up to this.
const BYTES_AHEAD: u64 = 16 << 20;

type Blocks = Box<dyn FnMut(Wanted) -> Result<Option<Block>, Fault> + Send>;

/// Several XML files as one. A rank that is in two of them is taken from the first.
#[derive(Default)]
pub(super) struct Joined {
    unread: VecDeque<PathBuf>,
    /// The readers of the first few of those.
    open: VecDeque<Blocks>,
    uses_all_cores: bool,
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

    /// The parts of one job, for a reader that may start threads. Where an earlier job with the
    /// same key has left parts too, those are passed over.
    pub(super) fn of_latest_job(files: &[PathBuf]) -> Self {
        Self {
            uses_all_cores: true,
            ..Self::new(files)
        }
    }

    fn next_of_first_file(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault> {
        // Each file numbers its timers in its own way.
        let wanted = Wanted {
            timer: None,
            ..wanted
        };
        if self.open.is_empty() {
            self.open_more(wanted);
        }
        let Some(Block {
            definitions,
            mut threads,
        }) = self.open[0](wanted)?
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

    fn open_more(&mut self, wanted: Wanted) {
        let mut bytes = 0;
        let fits = |path: &&PathBuf| {
            bytes += path.metadata().map_or(0, |file| file.len());
            self.uses_all_cores && bytes <= BYTES_AHEAD
        };
        let small: Vec<&PathBuf> = self.unread.iter().take_while(fits).collect();
        if small.is_empty() {
            return self.open.push_back(blocks_of(&self.unread[0]));
        }
        let parse = |path: &PathBuf| -> Blocks {
            let mut next = blocks_of(path);
            let blocks = std::iter::from_fn(|| next(wanted).transpose());
            let mut blocks = Vec::from_iter(blocks).into_iter();
            Box::new(move |_| blocks.next().transpose())
        };
        self.open = small.into_par_iter().map(parse).collect();
    }

    /// Ranks may differ in their metrics, and the first block must name them all. A file that
    /// cannot be read is reported in its turn.
    fn survey(&mut self) -> Result<(), Fault> {
        let of_file = |path: &PathBuf| {
            let block = blocks_of(path)(Wanted::WITHOUT_TIMERS).ok().flatten();
            let metrics = block.as_ref().map(|it| it.definitions.metrics.clone());
            let origin = block.as_ref().and_then(Origin::of_block);
            (path.clone(), metrics.unwrap_or_default(), origin)
        };
        let all: Vec<_> = match self.uses_all_cores {
            true => self.unread.par_iter().map(of_file).collect(),
            false => self.unread.iter().map(of_file).collect(),
        };
        let known = all
            .iter()
            .filter_map(|(path, _, origin)| Some((path, origin.as_ref()?)));
        let latest = known.max_by_key(|(path, _)| parts::written(path));
        let latest = latest
            .filter(|_| self.uses_all_cores)
            .map(|(_, origin)| origin);
        let kept = all.iter().filter(|(_, _, origin)| {
            origin
                .as_ref()
                .zip(latest)
                .is_none_or(|(origin, latest)| origin.is(latest))
        });
        self.unread = kept.clone().map(|(path, ..)| path.clone()).collect();
        self.files = self.unread.len();
        let metrics: IndexSet<&String> = kept.flat_map(|(_, metrics, _)| metrics).collect();
        (metrics.iter()).try_for_each(|metric| self.catalogue.add_metric(metric))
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

/// A file that cannot be opened gives that fault, and then ends.
fn blocks_of(path: &Path) -> Blocks {
    match recognise::open_xml(path) {
        Ok(mut source) => Box::new(move |wanted| source.next_block(wanted)),
        Err(cause) => {
            let mut cause = Some(cause);
            Box::new(move |_| cause.take().map_or(Ok(None), Err))
        }
    }
}

pub(crate) fn renumber(thread: &mut ThreadProfile, ids: &Renumbering, metrics: usize) {
    if ids.metrics.iter().copied().eq(0..metrics as u32) {
        let (timer, event) = (|id| ids.timers[id as usize], |id| ids.events[id as usize]);
        return catalogue::renumber(thread, timer, event);
    }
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
        if !self.has_answered && self.unread.len() > 1 {
            self.has_answered = true;
            self.survey()?;
        }
        while !self.unread.is_empty() {
            let next = self.next_of_first_file(wanted);
            self.has_answered |= !matches!(next, Ok(None));
            match next {
                Ok(Some(block)) if block.threads.is_empty() => {}
                Ok(Some(block)) => return Ok(Some(block)),
                Ok(None) => {
                    self.open.pop_front();
                    self.unread.pop_front();
                }
                Err(cause) => {
                    return Err(format!("in {}: {cause}", self.unread[0].display()).into());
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
        (self.files - self.unread.len()) as f64 / self.files.max(1) as f64
    }
}
