//! Cuts XML between ranks, so that the pieces can be parsed on all cores.

use std::io::Read;
use std::mem;
use std::ops::Range;

use memchr::memmem;
use quick_xml::events::BytesStart;

use crate::limits;

/// A piece becomes a block, and so a pack's row groups.
const PIECE_BYTES: usize = 8 << 20;
/// Little enough to be searched while it is in the CPU's cache.
const READ_BYTES: usize = 256 << 10;
const THREAD_TAG: &str = "<thread ";
const LONGEST_THREAD_TAG: usize = 512;

/// Where the head of the file starts, or a rank.
#[derive(Clone, Copy)]
struct Start {
    offset: usize,
    line: usize,
}

/// The head of the file, or whole ranks.
pub(super) struct Piece {
    bytes: Vec<u8>,
    starts: Vec<Start>,
    is_last: bool,
    /// Why the file ends here, if it should not.
    failure: Option<String>,
}

/// Some of a piece's ranks.
pub(super) struct Span<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) first_line: usize,
    pub(super) is_last: bool,
    pub(super) failure: Option<&'a str>,
}

impl Piece {
    pub(super) fn ranks(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn span(&self, ranks: Range<usize>) -> Span<'_> {
        let (start, next) = (self.starts[ranks.start], self.starts.get(ranks.end));
        let is_last = self.is_last && next.is_none();
        Span {
            bytes: &self.bytes[start.offset..next.map_or(self.bytes.len(), |next| next.offset)],
            first_line: start.line,
            is_last,
            failure: self.failure.as_deref().filter(|_| is_last),
        }
    }

    pub(super) fn whole(&self) -> Span<'_> {
        self.span(0..self.ranks())
    }
}

pub(super) struct Pieces {
    file: Box<dyn Read + Send>,
    bytes: Vec<u8>,
    /// Empty once the last piece has been given.
    starts: Vec<Start>,
    /// How far `bytes` has been searched for ranks.
    searched: Start,
    rank: Option<String>,
    bytes_since_markup: usize,
    is_read: bool,
    failure: Option<String>,
    piece_bytes: usize,
}

impl Pieces {
    pub(super) fn new(file: Box<dyn Read + Send>) -> Self {
        let start = Start { offset: 0, line: 1 };
        Self {
            file,
            bytes: Vec::new(),
            starts: vec![start],
            searched: start,
            rank: None,
            bytes_since_markup: 0,
            is_read: false,
            failure: None,
            piece_bytes: PIECE_BYTES,
        }
    }

    #[cfg(test)]
    pub(super) fn cut_every(&mut self, bytes: usize) {
        self.piece_bytes = bytes;
    }

    /// All that comes before the first rank.
    pub(super) fn head(&mut self) -> Option<Piece> {
        self.at_least(0)
    }

    pub(super) fn ranks(&mut self) -> Option<Piece> {
        self.at_least(self.piece_bytes)
    }

    fn at_least(&mut self, bytes: usize) -> Option<Piece> {
        self.starts.first()?;
        loop {
            let next = self.starts.partition_point(|start| start.offset < bytes);
            if next.max(1) < self.starts.len() {
                return Some(self.cut_before(next.max(1)));
            }
            if self.is_read {
                return Some(Piece {
                    bytes: mem::take(&mut self.bytes),
                    starts: mem::take(&mut self.starts),
                    is_last: true,
                    failure: self.failure.take(),
                });
            }
            self.read();
            self.search();
        }
    }

    fn cut_before(&mut self, rank: usize) -> Piece {
        let cut = self.starts[rank].offset;
        let mut rest = Vec::with_capacity(self.bytes.len() + 2 * READ_BYTES);
        rest.extend_from_slice(&self.bytes[cut..]);
        self.bytes.truncate(cut);
        let mut later = self.starts.split_off(rank);
        for start in later.iter_mut().chain([&mut self.searched]) {
            start.offset -= cut;
        }
        Piece {
            bytes: mem::replace(&mut self.bytes, rest),
            starts: mem::replace(&mut self.starts, later),
            is_last: false,
            failure: None,
        }
    }

    fn read(&mut self) {
        let before = self.bytes.len();
        self.bytes.reserve(READ_BYTES);
        let read = (self.file.by_ref().take(READ_BYTES as u64)).read_to_end(&mut self.bytes);
        let new = &self.bytes[before..];
        self.bytes_since_markup = match memchr::memrchr(b'<', new) {
            Some(markup) => new.len() - markup,
            None => self.bytes_since_markup + new.len(),
        };
        let rank_bytes = self.bytes.len() - self.starts.last().map_or(0, |start| start.offset);
        self.failure = (read.map_err(|cause| format!("the file is damaged or cut short: {cause}")))
            .and(limits::ELEMENT_BYTES.check(self.bytes_since_markup))
            .and(limits::XML_RANK_BYTES.check(rank_bytes))
            .err();
        self.is_read = self.failure.is_some() || new.len() < READ_BYTES;
    }

    /// A tag near the end of what has been read may not be whole yet.
    fn search(&mut self) {
        let from = self.searched.offset;
        let unsure = if self.is_read { 0 } else { LONGEST_THREAD_TAG };
        let end = self.bytes.len().saturating_sub(unsure).max(from);
        let tags = memmem::find_iter(&self.bytes[from..], THREAD_TAG).map(|at| from + at);
        for offset in tags.take_while(|&offset| offset < end) {
            let rank = rank_of(&self.bytes[offset..]);
            if rank.is_some() && rank != self.rank {
                self.rank = rank;
                self.searched = self.searched.moved_to(offset, &self.bytes);
                self.starts.push(self.searched);
            }
        }
        self.searched = self.searched.moved_to(end, &self.bytes);
    }
}

impl Start {
    fn moved_to(self, offset: usize, bytes: &[u8]) -> Self {
        let line = self.line + newlines(&bytes[self.offset..offset]);
        Self { offset, line }
    }
}

/// `None` for what only looks like a tag, such as a C++ name in CDATA.
fn rank_of(tag: &[u8]) -> Option<String> {
    let end = memchr::memchr(b'>', &tag[..tag.len().min(LONGEST_THREAD_TAG)])?;
    let content = str::from_utf8(&tag[1..end]).ok()?;
    let tag = BytesStart::from_content(content, "thread".len());
    Some(tag.try_get_attribute("node").ok()??.value.into_owned())
}

pub(super) fn newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
