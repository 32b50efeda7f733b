//! The header: the metadata that all threads share, then the rest of each thread's.
//!
//! What is shared is known only after the last thread, so every entry waits in a spool.

use std::io::{self, BufRead, Read};
use std::path::Path;

use byteorder::{NativeEndian, ReadBytesExt};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::encoder::Encoder;
use crate::losses::Losses;
use crate::spool::Spool;
use crate::{ThreadId, ThreadProfile};

/// A name and a value, as the file has them.
type Entry<'a> = &'a [u8];
type Threads<'a> = Vec<(ThreadId, Vec<Entry<'a>>)>;

/// A thread's id and its number of entries.
const THREAD_BYTES: usize = 16;

/// The metadata of some threads.
pub(super) struct Piece {
    /// [`Threads`], in postcard's encoding.
    threads: Vec<u8>,
    common: Vec<Vec<u8>>,
    entry_bytes: usize,
}

impl Piece {
    pub fn of(threads: &[ThreadProfile], losses: &mut Losses) -> io::Result<Self> {
        let (mut encoder, mut ends) = (Encoder::default(), vec![0]);
        for (name, value) in threads.iter().flat_map(|thread| &thread.metadata) {
            encoder.text(name);
            encoder.text(value);
            ends.push(encoder.bytes.len());
        }
        losses.absorb(&encoder.losses);
        let mut entries = (ends.array_windows()).map(|&[start, end]| &encoder.bytes[start..end]);
        let threads: Threads = (threads.iter())
            .map(|thread| {
                (
                    thread.id,
                    entries.by_ref().take(thread.metadata.len()).collect(),
                )
            })
            .collect();
        Ok(Self {
            common: common_to(threads.iter().map(|(_, entries)| entries)),
            threads: postcard::to_stdvec(&threads).map_err(io::Error::other)?,
            entry_bytes: encoder.bytes.len(),
        })
    }
}

fn name_of(entry: Entry<'_>) -> &[u8] {
    &entry[2..][..u16::from_be_bytes([entry[0], entry[1]]).into()]
}

/// The entries that each list has, and no other under the same name.
fn common_to<'a, E: AsRef<[u8]> + 'a>(lists: impl Iterator<Item = &'a Vec<E>>) -> Vec<Vec<u8>> {
    // With each, the number of lists so far if they all have it.
    let mut candidates = IndexMap::<_, (Entry, Option<usize>), FxBuildHasher>::default();
    let mut seen = 0;
    for list in lists {
        for entry in list.iter().map(E::as_ref) {
            if seen == 0 {
                candidates.entry(name_of(entry)).or_insert((entry, Some(0)));
            }
            if let Some((first, lists)) = candidates.get_mut(name_of(entry)) {
                *lists = (*lists == Some(seen) && *first == entry).then_some(seen + 1);
            }
        }
        seen += 1;
    }
    let common = (candidates.into_values()).filter(|&(_, lists)| lists == Some(seen));
    common.map(|(entry, _)| entry.to_vec()).collect()
}

pub(super) struct Header {
    pieces: Spool,
    common: Option<Vec<Vec<u8>>>,
    entry_bytes: usize,
}

impl Header {
    pub fn new(scratch: &Path) -> Self {
        Self {
            pieces: Spool::new(scratch),
            common: None,
            entry_bytes: 0,
        }
    }

    pub fn add(&mut self, piece: Piece) -> io::Result<()> {
        self.common = Some(common_to(self.common.iter().chain([&piece.common])));
        self.entry_bytes += piece.entry_bytes;
        self.pieces
            .add(&(piece.threads.len() as u64).to_ne_bytes())?;
        self.pieces.add(&piece.threads)
    }

    /// Hands the header to `take` in parts, starting with its length.
    pub fn finish(
        self,
        threads: usize,
        mut take: impl FnMut(Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        let common = self.common.unwrap_or_default();
        let mut start = Encoder::default();
        // The size of a section that the format reserves.
        start.count(0);
        start.count(common.len());
        let shared = common.concat();
        start.bytes.extend(&shared);
        start.count(threads);
        let own = self.entry_bytes + threads * THREAD_BYTES - threads * shared.len();
        let too_much = "a .ppk holds at most 2 GiB of metadata; name a .parquet file";
        let length = i32::try_from(start.bytes.len() + own).or(Err(io::Error::other(too_much)))?;
        take([&length.to_be_bytes(), &start.bytes[..]].concat())?;

        let common: FxHashSet<Entry> = common.iter().map(Vec::as_slice).collect();
        let mut pieces = self.pieces.read()?;
        while !pieces.fill_buf()?.is_empty() {
            let mut piece = vec![0; pieces.read_u64::<NativeEndian>()? as usize];
            pieces.read_exact(&mut piece)?;
            let threads: Threads = postcard::from_bytes(&piece).map_err(io::Error::other)?;
            let mut part = Encoder::default();
            for (id, mut entries) in threads {
                entries.retain(|entry| !common.contains(entry));
                part.thread(id);
                part.count(entries.len());
                entries.iter().for_each(|&entry| part.bytes.extend(entry));
            }
            take(part.bytes)?;
        }
        Ok(())
    }
}
