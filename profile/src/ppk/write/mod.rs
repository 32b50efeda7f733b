//! Writes a `.ppk` in one pass. The file starts with all metadata and names, so the threads' rows
//! wait in a spool, compressed.

mod encoder;
mod gzip;
mod metadata;

use std::io::{self, Write};
use std::path::Path;

use indexmap::IndexSet;

use self::encoder::Encoder;
pub use self::gzip::HEADER as FIRST_BYTES;
use self::gzip::{Check, Deflated};
use super::{MAGIC, VERSION};
use crate::input::Block;
use crate::losses::{Loss, Losses};
use crate::parallel::InOrder;
use crate::spool::Spool;
use crate::{Definitions, EventRow, ThreadProfile};

/// A reader of version 1 skips the header by its length.
const OLDEST_READER: u32 = 1;

/// A block, ready to be written. Making one is most of the work, and any thread can do it.
pub struct Piece {
    threads: usize,
    rows: Deflated,
    metadata: metadata::Piece,
    losses: Losses,
}

impl Piece {
    /// Encodes and compresses a block.
    pub fn of(block: &Block) -> io::Result<Self> {
        let mut rows = Encoder::default();
        (block.threads.iter()).for_each(|thread| encode_rows(thread, &mut rows));
        Ok(Self {
            threads: block.threads.len(),
            rows: Deflated::of(&rows.bytes)?,
            metadata: metadata::Piece::of(&block.threads, &mut rows.losses)?,
            losses: rows.losses,
        })
    }
}

fn encode_rows(thread: &ThreadProfile, out: &mut Encoder) {
    out.thread(thread.id);
    out.count(thread.timers.len());
    for (row, values) in thread.rows() {
        out.integer(row.timer);
        out.floats([row.calls, row.subroutines]);
        for value in values {
            out.floats([value.exclusive, value.inclusive]);
        }
    }
    out.losses.add(Loss::CallDetail, thread.rows_with_detail());

    let fits = |row: &&EventRow| row.count >= 0.0 && f64::from(row.count as i32) == row.count;
    let events: Vec<_> = thread.events.iter().filter(fits).collect();
    (out.losses).add(Loss::EventCount, thread.events.len() - events.len());
    out.count(events.len());
    for row in events {
        out.integer(row.event);
        out.integer(row.count as u32);
        out.floats([row.min, row.max, row.mean, row.sum_of_squares]);
    }
}

fn encode_names(names: &Definitions, out: &mut Encoder) {
    out.texts(names.metrics.iter().map(String::as_str));
    let mut groups = IndexSet::new();
    let memberships: Vec<Vec<usize>> = (names.timers.iter())
        .map(|timer| {
            let own = timer.groups.split('|').map(str::trim);
            let own = own.filter(|group| !group.is_empty());
            own.map(|group| groups.insert_full(group).0).collect()
        })
        .collect();
    out.texts(groups.into_iter());
    out.count(names.timers.len());
    for (timer, groups) in names.timers.iter().zip(memberships) {
        out.text(&timer.name);
        out.count(groups.len());
        groups.into_iter().for_each(|group| out.count(group));
    }
    out.texts(names.events.iter().map(String::as_str));
}

/// Collects the pieces of a file.
pub struct Writer {
    threads: usize,
    header: metadata::Header,
    rows: Spool,
    rows_check: Check,
    losses: Losses,
}

impl Writer {
    /// The directory `scratch` needs room for the file.
    pub fn new(scratch: &Path) -> Self {
        Self {
            threads: 0,
            header: metadata::Header::new(scratch),
            rows: Spool::new(scratch),
            rows_check: Check::default(),
            losses: Losses::default(),
        }
    }

    /// Adds the next piece.
    pub fn add(&mut self, piece: Piece) -> io::Result<()> {
        self.threads += piece.threads;
        self.losses.absorb(&piece.losses);
        self.rows_check.append(&piece.rows.check);
        self.rows.add(&piece.rows.bytes)?;
        self.header.add(piece.metadata)
    }

    /// Writes the file, given the names of all blocks.
    pub fn finish(mut self, names: &Definitions, mut out: impl Write) -> io::Result<Losses> {
        out.write_all(gzip::HEADER)?;
        let (mut check, mut jobs) = (Check::default(), InOrder::on_all_cores());
        let mut write = |part: io::Result<Deflated>| part?.write(&mut check, &mut out);
        let mut compress = |plain: Vec<u8>| {
            jobs.start(move || Deflated::of(&plain));
            match jobs.has_room() {
                true => Ok(()),
                false => jobs.take().map_or(Ok(()), &mut write),
            }
        };
        compress([MAGIC, &VERSION.to_be_bytes(), &OLDEST_READER.to_be_bytes()].concat())?;
        self.header.finish(self.threads, &mut compress)?;
        let mut encoded = Encoder::default();
        encode_names(names, &mut encoded);
        encoded.count(self.threads);
        self.losses.absorb(&encoded.losses);
        (encoded.bytes.chunks(1 << 20)).try_for_each(|part| compress(part.to_vec()))?;
        std::iter::from_fn(|| jobs.take()).try_for_each(write)?;

        io::copy(&mut self.rows.read()?, &mut out)?;
        check.append(&self.rows_check);
        check.write_trailer(&mut out)?;
        Ok(self.losses)
    }
}
