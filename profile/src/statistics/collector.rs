//! Computes statistics from blocks of ranks.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, io};

use rayon::prelude::*;

use super::run::RunCollector;
use super::shelf::{Shelf, Stored};
use super::values::{Owner, TimerValues};
use super::{
    Columns, EventStatistics, PartlyThrottled, RankSet, Run, Statistics, TimerStatistics, Twins,
    finite, lanes,
};
use crate::histogram::Pool;
use crate::input::Block;
use crate::{CallDetail, Definitions, Error, EventRow};

/// Timers are taken from the shelf until they have this many rows together.
const BATCH_ROWS: usize = 1 << 15;

/// Takes blocks and gives their [`Statistics`], in bounded memory.
pub struct Collector {
    digester: Digester,
    definitions: Arc<Definitions>,
    run: RunCollector,
    stored: Vec<Stored>,
    /// For each timer, how many threads ran it.
    rows: Vec<usize>,
    details: Vec<Option<CallDetail>>,
    events: BTreeMap<u32, EventStatistics>,
}

/// Does the part of a [`Collector`]'s work that any thread can do, on blocks in any order.
#[derive(Clone)]
pub struct Digester(Arc<Shelf>);

/// What a [`Digester`] makes of a block.
pub struct Digest {
    stored: Stored,
    /// Each timer that has rows, how many, and their single calls together.
    timers: Vec<(u32, usize, Option<Box<CallDetail>>)>,
}

impl Digester {
    /// Takes a block and its columns.
    pub fn digest(&self, block: &Block, columns: &Columns) -> Result<Digest, Error> {
        let stored = self.0.store(columns, owners_of(block));
        let stored = stored.map_err(|cause| self.error(&cause))?;
        let mut rows = block.threads.iter().flat_map(|thread| &thread.timers);
        let mut pool = rows.any(|row| row.detail.is_some()).then(Pool::default);
        let timers = columns.runs().map(|(timer, rows)| {
            let details = columns.origins[rows.clone()].iter();
            let details = details.filter_map(|origin| origin.row_in(block).detail.as_deref());
            let pooled = (pool.as_mut()).and_then(|pool| CallDetail::pooled(details, pool));
            (timer, rows.len(), pooled.map(Box::new))
        });
        let timers = timers.collect();
        Ok(Digest { stored, timers })
    }

    fn error(&self, cause: &io::Error) -> Error {
        Error::new(
            &self.0.directory,
            format!("cannot keep temporary data: {cause}"),
        )
    }
}

fn owners_of(block: &Block) -> Vec<Owner> {
    let mut owners = Vec::with_capacity(block.threads.len());
    for threads in block.ranks() {
        let (first, rank) = (owners.len(), threads[0].id.node);
        owners.resize(first + threads.len(), Owner { rank, lane: 0 });
        for (members, lane) in lanes::of(threads).into_iter().zip(0..) {
            for member in members {
                let place = threads.partition_point(|thread| thread.id < member.id);
                owners[first + place].lane = lane;
            }
        }
    }
    owners
}

impl Default for Collector {
    fn default() -> Self {
        Self::with_scratch(env::temp_dir())
    }
}

impl Collector {
    /// A collector that keeps the values of a large job in a nameless file in this directory.
    pub fn with_scratch(scratch: PathBuf) -> Self {
        Self {
            digester: Digester(Arc::new(Shelf::new(scratch))),
            definitions: Arc::default(),
            run: RunCollector::default(),
            stored: Vec::new(),
            rows: Vec::new(),
            details: Vec::new(),
            events: BTreeMap::new(),
        }
    }

    /// What prepares blocks for [`Self::add_digested`].
    pub fn digester(&self) -> Digester {
        self.digester.clone()
    }

    /// Adds ranks that no earlier block had.
    pub fn add(&mut self, block: &Block) -> Result<(), Error> {
        let digest = self.digester.digest(block, &Columns::of(block))?;
        self.add_digested(block, digest);
        Ok(())
    }

    /// The same, with most of the work done already.
    pub fn add_digested(&mut self, block: &Block, digest: Digest) {
        self.run.add(block);
        self.definitions = Arc::clone(&block.definitions);
        self.rows.resize(self.definitions.timers.len(), 0);
        self.details.resize(self.definitions.timers.len(), None);
        self.stored.push(digest.stored);
        for (timer, rows, detail) in digest.timers {
            self.rows[timer as usize] += rows;
            merge_detail(&mut self.details[timer as usize], detail.as_deref());
        }
        for thread in &block.threads {
            for row in thread.events.iter().filter(|row| row.count > 0.0) {
                self.add_event(row);
            }
        }
    }

    fn add_event(&mut self, row: &EventRow) {
        let pooled = self.events.entry(row.event).or_insert(EventStatistics {
            event: row.event,
            count: Some(0.0),
            total: Some(0.0),
            min: Some(row.min),
            max: Some(row.max),
            sum_of_squares: Some(0.0),
        });
        let fold = |all: &mut Option<f64>, value: f64, combine: fn(f64, f64) -> f64| {
            *all = all.and_then(|all| finite(combine(all, finite(value)?)));
        };
        let add = |a, b| a + b;
        fold(&mut pooled.count, row.count, add);
        fold(&mut pooled.total, row.count * row.mean, add);
        fold(&mut pooled.min, row.min, f64::min);
        fold(&mut pooled.max, row.max, f64::max);
        fold(&mut pooled.sum_of_squares, row.sum_of_squares, add);
    }

    /// The statistics of all blocks.
    pub fn finish(mut self) -> Result<Statistics, Error> {
        let run = std::mem::take(&mut self.run).finish();
        let of_batch = |timers: Range<usize>| {
            let values = self.values_of(timers.clone())?;
            let ran = timers
                .zip(values)
                .filter(|(_, values)| !values.owners.is_empty());
            Ok(ran
                .map(|(timer, values)| self.statistics_of(timer, &values, &run))
                .collect())
        };
        let batches = self.batches();
        // Starting threads would take longer than a small profile does.
        let timers: Result<Vec<Vec<_>>, Error> = match batches.len() {
            ..=1 => batches.into_iter().map(of_batch).collect(),
            _ => batches.into_par_iter().map(of_batch).collect(),
        };
        let mut pairs = Twins::among(&self.definitions.timers);
        pairs.retain(|twins| {
            [twins.plain, twins.throttled]
                .iter()
                .all(|&at| self.rows[at as usize] > 0)
        });
        let joined = pairs.into_iter().map(|twins| self.joined(twins, &run));
        Ok(Statistics {
            partly_throttled: joined.collect::<Result<_, _>>()?,
            timers: timers?.into_iter().flatten().collect(),
            events: self.events.into_values().collect(),
            run,
        })
    }

    fn batches(&self) -> Vec<Range<usize>> {
        let (mut batches, mut start, mut rows) = (Vec::new(), 0, 0);
        for (timer, own_rows) in self.rows.iter().enumerate() {
            rows += own_rows;
            if rows >= BATCH_ROWS || timer + 1 == self.rows.len() {
                batches.push(start..timer + 1);
                (start, rows) = (timer + 1, 0);
            }
        }
        batches
    }

    fn values_of(&self, timers: Range<usize>) -> Result<Vec<TimerValues>, Error> {
        let quantities = 2 + 2 * self.definitions.metrics.len();
        let empty = |&rows| TimerValues::with_room(rows, quantities);
        let mut values: Vec<_> = self.rows[timers.clone()].iter().map(empty).collect();
        for block in &self.stored {
            let read = block.read_into(timers.start as u32, &mut values);
            read.map_err(|cause| self.digester.error(&cause))?;
        }
        Ok(values)
    }

    /// This runs on all cores, and sees all of a timer's values.
    fn statistics_of(&self, timer: usize, values: &TimerValues, run: &Run) -> TimerStatistics {
        TimerStatistics {
            detail: self.details[timer].clone(),
            ..values.statistics(timer as u32, run)
        }
    }

    fn joined(&self, twins: Twins, run: &Run) -> Result<PartlyThrottled, Error> {
        let [plain, throttled] = [twins.plain, twins.throttled].map(|timer| timer as usize);
        let values_of = |timer| Ok(self.values_of(timer..timer + 1)?.remove(0));
        let cut_short: TimerValues = values_of(throttled)?;
        let ranks = RankSet::of(cut_short.owners.iter().map(|owner| owner.rank).collect());
        let mut joined = self.statistics_of(plain, &values_of(plain)?.joined(cut_short), run);
        merge_detail(&mut joined.detail, self.details[throttled].as_ref());
        Ok(PartlyThrottled {
            twins,
            ranks,
            joined,
        })
    }
}

fn merge_detail(all: &mut Option<CallDetail>, more: Option<&CallDetail>) {
    match (all, more) {
        (Some(all), Some(more)) => all.merge(more),
        (first @ None, more) => *first = more.cloned(),
        (Some(_), None) => {}
    }
}
