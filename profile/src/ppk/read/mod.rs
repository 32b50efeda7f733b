//! Streams a `.ppk` of version 1 or 2, once it has been inflated.

mod fields;
mod header;

use std::io::{BufReader, Read};
use std::mem;
use std::sync::Arc;

use byteorder::{BigEndian, ByteOrder};
use rustc_hash::FxHashSet;

use self::fields::Fields;
use self::header::Header;
use crate::error::Fault;
use crate::input::catalogue::Catalogue;
use crate::input::decode::single_spaced;
use crate::input::{BLOCK_ROWS, Block, Source, Wanted, add_note, add_up_repeats, weight};
use crate::limits::{ALL_NAME_BYTES, GROUP_BYTES, METRICS, NAMES, RANK_ROWS, THREADS};
use crate::statistics::Statistics;
use crate::{Definitions, EventRow, ThreadId, ThreadProfile, TimerRow, Value};

const COUNT_CAPPED: &str = "a user event has 2147483647 values, the most that a .ppk can state; \
                            there may have been more";

type Stream = Fields<BufReader<Box<dyn Read + Send>>>;

/// The file's lists of names. A name may be in one twice.
#[derive(Default)]
struct Names {
    catalogue: Catalogue,
    /// For each index in the file, the position in the catalogue.
    timers: Vec<u32>,
    events: Vec<u32>,
}

pub(crate) struct PpkReader {
    fields: Stream,
    header: Header,
    names: Names,
    /// How many threads are still to come, or `None` once nothing is.
    unread: Option<u32>,
    /// The rank of the last id that was read, with the ids and the wanted threads read so far.
    rank: Rank,
    /// The whole ranks of the block in progress.
    whole: Vec<ThreadProfile>,
    whole_rows: usize,
    ended_ranks: FxHashSet<u32>,
    /// Reported once the ranks before it have been handed over.
    damage: Option<Fault>,
}

#[derive(Default)]
struct Rank {
    number: Option<u32>,
    ids: FxHashSet<ThreadId>,
    threads: Vec<ThreadProfile>,
    rows: usize,
}

impl PpkReader {
    pub(crate) fn open(bytes: Box<dyn Read + Send>) -> Result<Self, Fault> {
        let mut fields = Fields::new(BufReader::with_capacity(1 << 16, bytes));
        let mut start = || {
            let (header, names) = (Header::read(&mut fields)?, read_names(&mut fields)?);
            match fields.count(THREADS)? {
                0 => Err("the file has no thread".into()),
                threads => Ok((header, names, threads)),
            }
        };
        let (mut header, names, threads) = start().map_err(|cause| fields.locate(cause))?;
        header.expect_threads(threads);
        Ok(Self {
            fields,
            header,
            names,
            unread: Some(threads),
            rank: Rank::default(),
            whole: Vec::new(),
            whole_rows: 0,
            ended_ranks: FxHashSet::default(),
            damage: None,
        })
    }

    /// Reads a thread, or the end of the file.
    fn step(&mut self, unread: u32, wanted: Wanted) -> Result<(), Fault> {
        self.unread = unread.checked_sub(1);
        if unread == 0 {
            self.end_rank()?;
            return self.fields.end();
        }
        let id = self.fields.thread_id()?;
        if self.rank.number != Some(id.node) {
            self.end_rank()?;
            self.rank.number = Some(id.node);
        }
        if self.ended_ranks.contains(&id.node) {
            return Err(format!("rank {} appears again after its last thread", id.node).into());
        } else if !self.rank.ids.insert(id) {
            return Err(twice(id));
        }
        let is_wanted = wanted.rank.is_none_or(|rank| rank == id.node);
        let mut thread = ThreadProfile {
            id,
            ..ThreadProfile::default()
        };
        if is_wanted {
            thread.metadata = self.header.metadata_of(id)?;
        }
        self.read_timers((is_wanted && wanted.timers).then_some(&mut thread))?;
        self.read_events(&mut thread)?;
        if is_wanted {
            add_up_repeats(&mut thread);
            self.rank.rows = RANK_ROWS.check(self.rank.rows + weight(&thread))?;
            self.rank.threads.push(thread);
        }
        // Without a header, only the next rank shows that this one is whole.
        if self.header.threads_of(id.node) == Some(self.rank.ids.len()) {
            self.end_rank()?;
        }
        Ok(())
    }

    fn end_rank(&mut self) -> Result<(), Fault> {
        let mut rank = mem::take(&mut self.rank);
        let Some(number) = rank.number else {
            return Ok(());
        };
        let found = rank.ids.len();
        if let Some(listed) = self
            .header
            .threads_of(number)
            .filter(|&listed| listed > found)
        {
            return Err(format!("rank {number} ends after {found} of its {listed} threads").into());
        }
        self.ended_ranks.insert(number);
        self.whole.append(&mut rank.threads);
        self.whole_rows += rank.rows;
        Ok(())
    }

    fn read_timers(&mut self, thread: Option<&mut ThreadProfile>) -> Result<(), Fault> {
        let count = row_count(&mut self.fields, &self.names.timers, "timers")?;
        let metrics = self.names.catalogue.metrics().len();
        let mut row = vec![0; 20 + 16 * metrics];
        let Some(thread) = thread else {
            return self.fields.skip(count as u64 * row.len() as u64);
        };
        RANK_ROWS.check(count * metrics / 4)?;
        // A thread of many rows grows as they come, so that a false count allocates little.
        thread.timers.reserve_exact(count.min(1 << 12));
        thread.values.reserve_exact(count.min(1 << 12) * metrics);
        for _ in 0..count {
            self.fields.fill(&mut row)?;
            thread.timers.push(TimerRow {
                timer: position(&row, &self.names.timers, "timer")?,
                calls: BigEndian::read_f64(&row[4..]),
                subroutines: BigEndian::read_f64(&row[12..]),
                detail: None,
            });
            let values = row[20..].chunks_exact(16).map(|pair| Value {
                exclusive: BigEndian::read_f64(pair),
                inclusive: BigEndian::read_f64(&pair[8..]),
            });
            thread.values.extend(values);
        }
        Ok(())
    }

    fn read_events(&mut self, thread: &mut ThreadProfile) -> Result<(), Fault> {
        for _ in 0..row_count(&mut self.fields, &self.names.events, "user events")? {
            let row: [u8; 40] = self.fields.array()?;
            let count = BigEndian::read_i32(&row[4..]);
            let [min, max, mean, sum_of_squares] =
                [8, 16, 24, 32].map(|at| BigEndian::read_f64(&row[at..]));
            thread.events.push(EventRow {
                event: position(&row, &self.names.events, "user event")?,
                count: count.into(),
                max,
                min,
                mean,
                sum_of_squares,
            });
            if count == i32::MAX {
                add_note(thread, COUNT_CAPPED);
            }
        }
        Ok(())
    }
}

fn read_names(fields: &mut Stream) -> Result<Names, Fault> {
    let mut names = Names::default();
    for _ in 0..fields.count(METRICS)? {
        names.catalogue.add_metric(fields.string()?.trim_ascii())?;
    }
    if names.catalogue.metrics().is_empty() {
        return Err("the file defines no metric".into());
    }
    let (mut groups, start) = (Vec::new(), fields.offset);
    for _ in 0..fields.count(NAMES)? {
        groups.push(fields.string()?);
        ALL_NAME_BYTES.check(fields.offset - start)?;
    }
    for _ in 0..fields.count(NAMES)? {
        let (name, mut own) = (fields.string()?, String::new());
        for _ in 0..fields.natural("a count")? {
            let index = fields.natural("a group's index")?;
            let group = groups.get(index as usize);
            own.extend([
                group.ok_or_else(|| format!("group {index} is not defined"))?,
                "|",
            ]);
            GROUP_BYTES.check(own.len() - 1)?;
        }
        names
            .timers
            .push(names.catalogue.timer(name.trim_ascii(), &own)?);
    }
    for _ in 0..fields.count(NAMES)? {
        let name = fields.string()?;
        let position = names.catalogue.event(&single_spaced(name.trim_ascii()))?;
        names.events.push(position);
    }
    Ok(names)
}

fn row_count(fields: &mut Stream, positions: &[u32], noun: &str) -> Result<usize, Fault> {
    let (count, defined) = (fields.natural("a count")? as usize, positions.len());
    if count > defined {
        return Err(format!("a thread has {count} {noun}, and the file defines {defined}").into());
    }
    Ok(count)
}

/// Of the name whose index starts the row.
#[inline]
fn position(row: &[u8], positions: &[u32], noun: &str) -> Result<u32, Fault> {
    let index = BigEndian::read_i32(row);
    let found = usize::try_from(index).ok().and_then(|at| positions.get(at));
    (found.copied()).ok_or_else(|| format!("{noun} {index} is not defined").into())
}

fn twice(id: ThreadId) -> Fault {
    format!("thread {} of rank {} appears twice", id.thread, id.node).into()
}

impl Source for PpkReader {
    fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault> {
        while self.whole_rows < BLOCK_ROWS
            && let Some(unread) = self.unread
        {
            // Nothing marks the start of a thread, so damage ends the file.
            if let Err(cause) = self.step(unread, wanted) {
                (self.damage, self.unread) = (Some(self.fields.locate(cause)), None);
            }
        }
        self.whole_rows = 0;
        let mut threads = mem::take(&mut self.whole);
        if threads.is_empty() {
            return self.damage.take().map_or(Ok(None), Err);
        }
        threads.sort_by_key(|thread| thread.id);
        let definitions = self.definitions();
        Ok(Some(Block {
            definitions,
            threads,
        }))
    }

    fn definitions(&self) -> Arc<Definitions> {
        self.names.catalogue.definitions()
    }

    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault> {
        Ok(None)
    }
}
