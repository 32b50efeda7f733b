//! The metadata of all threads, which version 2 has before any rows.

use std::io::{BufRead, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use rustc_hash::FxHashMap;
use tempfile::SpooledTempFile;

use super::fields::Fields;
use crate::ThreadId;
use crate::error::Fault;
use crate::limits::{METADATA_BYTES, METADATA_ENTRIES, THREADS};
use crate::ppk::{MAGIC, VERSION};

/// Beyond this, the threads' entries wait in a nameless file.
const MOST_IN_MEMORY: usize = 1 << 26;

type Entry = (String, String);

pub(super) struct Header {
    common: Vec<Entry>,
    entries: SpooledTempFile,
    /// Where in `entries` each thread's are.
    places: FxHashMap<ThreadId, Range<u64>>,
    threads_of_rank: FxHashMap<u32, usize>,
}

impl Header {
    pub(super) fn read(fields: &mut Fields<impl BufRead>) -> Result<Self, Fault> {
        fields.skip(MAGIC.len() as u64)?;
        let version = fields.natural("the version")?;
        let needed = fields.natural("the oldest version that can read the file")?;
        if needed > VERSION {
            return Err(format!(
                "the file needs a reader of .ppk version {needed}, and this rankprof reads \
                 versions up to {VERSION}"
            )
            .into());
        }
        let end = u64::from(fields.natural("the header's length")?) + fields.offset;
        let mut header = Self {
            common: Vec::new(),
            entries: SpooledTempFile::new(MOST_IN_MEMORY),
            places: FxHashMap::default(),
            threads_of_rank: FxHashMap::default(),
        };
        if version >= 2 {
            header.read_metadata(fields, end)?;
        }
        fields.skip(end - fields.offset)?;
        Ok(header)
    }

    fn read_metadata<R: BufRead>(&mut self, fields: &mut Fields<R>, end: u64) -> Result<(), Fault> {
        let check_within = |offset| match offset <= end {
            true => Ok(()),
            false => Err("the header is longer than it says; the file is damaged"),
        };
        let unknown = u64::from(fields.natural("a length")?);
        check_within(fields.offset + unknown)?;
        fields.skip(unknown)?;
        let (mut raw, mut stored) = (Vec::new(), 0);
        copy_entries(fields, &mut raw)?;
        self.common = decode(&raw)?;
        for _ in 0..fields.count(THREADS)? {
            let id = fields.thread_id()?;
            copy_entries(fields, &mut raw)?;
            check_within(fields.offset)?;
            let written = self.entries.write_all(&raw);
            written.map_err(|cause| format!("its metadata cannot be kept in TMPDIR: {cause}"))?;
            let start = stored;
            stored += raw.len() as u64;
            if self.places.insert(id, start..stored).is_some() {
                return Err(super::twice(id));
            }
            *self.threads_of_rank.entry(id.node).or_default() += 1;
        }
        Ok(check_within(fields.offset)?)
    }

    /// A header that lists only some of the file's threads does not tell where a rank ends.
    pub(super) fn expect_threads(&mut self, count: u32) {
        if self.places.len() != count as usize {
            self.threads_of_rank.clear();
        }
    }

    /// How many threads a rank has, if the header tells.
    pub(super) fn threads_of(&self, rank: u32) -> Option<usize> {
        self.threads_of_rank.get(&rank).copied()
    }

    /// A thread's own entries, after the common ones that they do not replace.
    pub(super) fn metadata_of(&mut self, id: ThreadId) -> Result<Vec<Entry>, Fault> {
        let place = self.places.get(&id).cloned().unwrap_or_default();
        let mut raw = vec![0; (place.end - place.start) as usize];
        self.entries.seek(SeekFrom::Start(place.start))?;
        self.entries.read_exact(&mut raw)?;
        let mut own = decode(&raw)?;
        let names: rustc_hash::FxHashSet<_> = own.iter().map(|(name, _)| name).collect();
        let common = self.common.iter().filter(|(name, _)| !names.contains(name));
        let mut all = Vec::with_capacity(self.common.len() + own.len());
        all.extend(common.cloned());
        all.append(&mut own);
        Ok(all)
    }
}

/// Replaces `raw` with the strings of a list of entries.
fn copy_entries(fields: &mut Fields<impl BufRead>, raw: &mut Vec<u8>) -> Result<(), Fault> {
    raw.clear();
    for _ in 0..2 * fields.count(METADATA_ENTRIES)? {
        fields.copy_string(raw)?;
        METADATA_BYTES.check(raw.len())?;
    }
    Ok(())
}

fn decode(raw: &[u8]) -> Result<Vec<Entry>, Fault> {
    let (mut fields, mut entries) = (Fields::new(raw), Vec::new());
    while fields.offset < raw.len() as u64 {
        entries.push((fields.string()?, fields.string()?));
    }
    Ok(entries)
}
