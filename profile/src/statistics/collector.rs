//! Computes statistics from blocks of ranks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, io};

use super::run::RunCollector;
use super::spill::SpillingLists;
use super::spread::Point;
use super::{EventStatistics, Run, Spread, Statistics, TimerStatistics, finite, lanes};
use crate::input::Block;
use crate::{CallDetail, Error, EventRow, ThreadProfile};

/// Takes blocks and gives their [`Statistics`], in bounded memory.
pub struct Collector {
    run: RunCollector,
    /// For each timer, a record for each thread: the rank, the lane, then every quantity.
    records: SpillingLists,
    record_length: usize,
    details: Vec<Option<CallDetail>>,
    events: BTreeMap<u32, EventStatistics>,
    scratch: PathBuf,
}

impl Default for Collector {
    fn default() -> Self {
        Self::with_scratch(env::temp_dir())
    }
}

impl Collector {
    /// A collector that keeps the values of a large job in nameless files in this directory.
    pub fn with_scratch(scratch: PathBuf) -> Self {
        Self {
            run: RunCollector::default(),
            records: SpillingLists::default(),
            record_length: 0,
            details: Vec::new(),
            events: BTreeMap::new(),
            scratch,
        }
    }

    /// Adds ranks that no earlier block had.
    pub fn add(&mut self, block: &Block) -> Result<(), Error> {
        self.run.add(block);
        self.record_length = 4 + 2 * block.definitions.metrics.len();
        self.details.resize(block.definitions.timers.len(), None);
        for threads in block.ranks() {
            for (threads, lane) in lanes::of(threads).into_iter().zip(0..) {
                threads
                    .iter()
                    .for_each(|thread| self.add_timers(thread, lane));
            }
        }
        for thread in &block.threads {
            for row in thread.events.iter().filter(|row| row.count > 0.0) {
                self.add_event(row);
            }
        }
        let spilled = self.records.spill_if_full(&self.scratch);
        spilled.map_err(|cause| scratch_error(&self.scratch, &cause))
    }

    fn add_timers(&mut self, thread: &ThreadProfile, lane: u32) {
        let mut record = Vec::with_capacity(self.record_length);
        for (row, values) in thread.rows() {
            record.clear();
            record.extend([
                thread.id.node.into(),
                lane.into(),
                row.calls,
                row.subroutines,
            ]);
            record.extend(values.iter().flat_map(|v| [v.exclusive, v.inclusive]));
            self.records.append(row.timer as usize, &record);
            match (&mut self.details[row.timer as usize], row.detail.as_deref()) {
                (Some(all), Some(detail)) => all.merge(detail),
                (first @ None, detail) => *first = detail.cloned(),
                (Some(_), None) => {}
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
    pub fn finish(self) -> Result<Statistics, Error> {
        let run = self.run.finish();
        let mut timers = Vec::new();
        for ((timer, records), detail) in (0..).zip(self.records.into_lists()).zip(self.details) {
            let records = records.map_err(|cause| scratch_error(&self.scratch, &cause))?;
            if !records.is_empty() {
                timers.push(TimerStatistics {
                    timer,
                    detail,
                    ..spreads_of(&records, self.record_length, &run)
                });
            }
        }
        Ok(Statistics {
            run,
            timers,
            events: self.events.into_values().collect(),
        })
    }
}

fn spreads_of(records: &[f64], record_length: usize, run: &Run) -> TimerStatistics {
    let records: Vec<&[f64]> = records.chunks(record_length).collect();
    let absent_threads = run.threads - records.len() as u64;
    let absent_ranks = run.ranks - records.chunk_by(|a, b| a[0] == b[0]).count() as u64;
    let mut statistics = TimerStatistics {
        ranks: run.is_threaded().then(Vec::new),
        ..TimerStatistics::default()
    };
    let mut points = Vec::with_capacity(records.len());
    for quantity in 2..record_length {
        points.clear();
        points.extend(records.iter().filter_map(|record| {
            let (rank, value) = (record[0] as u32, finite(record[quantity])?);
            Some(Point { rank, value })
        }));
        let over_threads = Spread::over_threads(&points, absent_threads);
        statistics.threads.push(over_threads);
        if let Some(ranks) = &mut statistics.ranks {
            points.clear();
            let lanes = records.chunk_by(|a, b| a[..2] == b[..2]);
            points.extend(lanes.filter_map(|lane| {
                let values = lane.iter().filter_map(|record| finite(record[quantity]));
                let (rank, value) = (lane[0][0] as u32, values.reduce(|a, b| a + b)?);
                Some(Point { rank, value })
            }));
            ranks.push(Spread::over_ranks(&points, absent_ranks));
        }
    }
    statistics
}

fn scratch_error(directory: &Path, cause: &io::Error) -> Error {
    Error::new(directory, format!("cannot keep temporary data: {cause}"))
}
