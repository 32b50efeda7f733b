//! The append-only store of all measurements, in memory that another process can read at any
//! time, also after this one has died.
//!
//! Records refer to each other by offset. They are never moved or freed.

pub mod counts;
mod memory;
pub mod records;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::os::fd::OwnedFd;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};

use memory::{BLOCK, Blocks, Growth};
pub use memory::{FILE_NAME, SharedFile};
use records::{Entry, Header, Listed, Text};

/// This process's arena.
pub static ARENA: Arena = Arena::new();

/// Records start on cache lines, so that two threads never write to one.
const ALIGNMENT: usize = 64;
/// Longer text is cut.
const MAX_TEXT: usize = 1 << 16;

/// A type that can live in an arena.
///
/// # Safety
/// It must consist of atomic integers only, so that all bit patterns are valid and another
/// thread may write while it is read, and must need no more than [`ALIGNMENT`].
pub unsafe trait Record {}

/// The place of a record. 0 is none, as the header lies there.
pub struct Offset<T>(u32, PhantomData<T>);

impl<T> Clone for Offset<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Offset<T> {}

impl<T> Offset<T> {
    const NONE: Self = Self(0, PhantomData);

    #[inline(always)]
    pub fn from_id(id: u32) -> Self {
        Self(id, PhantomData)
    }

    /// Identifies the record within its arena.
    #[inline(always)]
    pub fn id(self) -> u32 {
        self.0
    }
}

/// A stored offset.
#[repr(transparent)]
pub struct Link<T>(AtomicU32, PhantomData<T>);

impl<T> Link<T> {
    #[inline(always)]
    pub fn get(&self) -> Option<Offset<T>> {
        let offset = self.0.load(Acquire);
        (offset != 0).then_some(Offset(offset, PhantomData))
    }

    /// Publishes a record, which must be filled in by now.
    pub fn set(&self, offset: Offset<T>) {
        self.0.store(offset.0, Release);
    }
}

impl<T: Listed> Link<T> {
    /// Publishes a record at the head of the list that starts here.
    pub fn push(&self, offset: Offset<T>, record: &T) {
        let _ = self.0.fetch_update(Release, Relaxed, |head| {
            record.next().0.store(head, Relaxed);
            Some(offset.0)
        });
    }
}

pub struct Arena {
    blocks: Blocks,
    growth: Mutex<Growth>,
    /// What a reader in another process takes in place of the texts at these offsets.
    pub replaced_texts: BTreeMap<u32, String>,
}

impl Arena {
    const fn new() -> Self {
        Self {
            blocks: Blocks::new(),
            growth: Mutex::new(Growth::new()),
            replaced_texts: BTreeMap::new(),
        }
    }

    /// Makes the header. It must come before any other record.
    pub fn start(&self) -> Option<&Header> {
        self.growth.lock().ok()?.share();
        self.allocate().map(|(_, header)| header)
    }

    /// Maps another process's arena, as far as it reaches now, for reading.
    pub fn open(file: &File) -> io::Result<Box<Self>> {
        let arena = Box::new(Self::new());
        arena.blocks.map_for_reading(file)?;
        Ok(arena)
    }

    /// A descriptor through which another process can open it.
    pub fn file(&self) -> Option<OwnedFd> {
        self.growth.lock().ok()?.file()?.get()?.try_clone().ok()
    }

    /// Whether it holds more than the roots of threads.
    pub fn has_measurements(&self) -> bool {
        let threads = self.header().map(|header| self.list(&header.threads));
        (threads.iter().flatten())
            .any(|(_, thread)| thread.events.get().is_some() || self.list(&thread.nodes).len() > 1)
    }

    pub fn header(&self) -> Option<&Header> {
        self.read(Offset::NONE)
    }

    /// A zeroed record, or `None` when memory has run out.
    pub fn allocate<T: Record>(&self) -> Option<(Offset<T>, &T)> {
        self.allocate_with_tail(0)
    }

    fn allocate_with_tail<T: Record>(&self, tail: usize) -> Option<(Offset<T>, &T)> {
        let size = (size_of::<T>() + tail).next_multiple_of(ALIGNMENT);
        let mut growth = self.growth.lock().ok()?;
        let offset = Offset(growth.take(size, &self.blocks)?, PhantomData);
        if growth.file().is_none() {
            self.header()?.is_partly_private.set(1);
        }
        Some((offset, self.read(offset)?))
    }

    pub fn store_text(&self, text: &str) -> Option<Offset<Text>> {
        self.store_bytes(&text.as_bytes()[..text.floor_char_boundary(MAX_TEXT)])
    }

    pub fn store_bytes(&self, text: &[u8]) -> Option<Offset<Text>> {
        let (offset, record) = self.allocate_with_tail::<Text>(text.len())?;
        record.length.store(text.len() as u32, Relaxed);
        for (stored, &byte) in self.text_bytes(offset)?.iter().zip(text) {
            stored.store(byte, Relaxed);
        }
        Some(offset)
    }

    /// Adds to a list of texts without names.
    pub fn push_text(&self, list: &Link<Entry>, text: &[u8]) -> Option<()> {
        let (offset, entry) = self.allocate::<Entry>()?;
        entry
            .value
            .set(self.store_bytes(text.get(..MAX_TEXT).unwrap_or(text))?);
        list.push(offset, entry);
        Some(())
    }

    pub fn texts(&self, list: &Link<Entry>) -> Vec<Vec<u8>> {
        let entries = self.list(list).into_iter();
        entries
            .filter_map(|(_, entry)| self.bytes(&entry.value))
            .collect()
    }

    pub fn text(&self, link: &Link<Text>) -> Option<String> {
        let replacement = self.replaced_texts.get(&link.get()?.id()).cloned();
        replacement.or_else(|| String::from_utf8(self.bytes(link)?).ok())
    }

    pub fn bytes(&self, link: &Link<Text>) -> Option<Vec<u8>> {
        let bytes = self.text_bytes(link.get()?)?.iter();
        Some(bytes.map(|byte| byte.load(Relaxed)).collect())
    }

    fn text_bytes(&self, offset: Offset<Text>) -> Option<&[AtomicU8]> {
        let length = self.read(offset)?.length.load(Relaxed) as usize;
        let start = self.checked_address(offset.0, size_of::<Text>() + length)?;
        // SAFETY: the range is mapped for as long as the arena lives, and any bytes are valid.
        Some(unsafe { &*ptr::slice_from_raw_parts(start.add(size_of::<Text>()).cast(), length) })
    }

    /// The record that a link in this process's own arena points to, unchecked.
    ///
    /// # Safety
    /// This arena must have allocated the offset.
    #[inline(always)]
    pub unsafe fn get<T: Record>(&self, offset: Offset<T>) -> &T {
        // SAFETY: allocated records are mapped, aligned and valid for as long as the arena lives.
        unsafe { &*self.blocks.address(offset.0).cast() }
    }

    /// A record, unless the offset is out of bounds, as it may be after a program has crashed.
    pub fn read<T: Record>(&self, offset: Offset<T>) -> Option<&T> {
        // SAFETY: the address is mapped and aligned, and any bytes are a valid record.
        Some(unsafe { &*self.checked_address(offset.0, size_of::<T>())?.cast() })
    }

    fn checked_address(&self, offset: u32, size: usize) -> Option<*mut u8> {
        let start = offset as usize;
        let is_whole = start % BLOCK + size <= BLOCK && start + size <= self.blocks.usable();
        (is_whole && start.is_multiple_of(ALIGNMENT)).then(|| self.blocks.address(offset))
    }

    /// The records of a list, oldest first.
    pub fn list<T: Listed>(&self, head: &Link<T>) -> Vec<(Offset<T>, &T)> {
        let visit = |link: &Link<T>| link.get().and_then(|at| Some((at, self.read(at)?)));
        let newest_first = std::iter::successors(visit(head), |(_, record)| visit(record.next()));
        // The bound ends a list that damage has made circular.
        let mut records: Vec<_> = newest_first
            .take(self.blocks.usable() / ALIGNMENT)
            .collect();
        records.reverse();
        records
    }

    /// In a forked child: replaces the parent's memory with blank pages, so that timers still
    /// open on the child's stack write nowhere that matters.
    pub fn detach(&self) {
        self.blocks.blank();
        if let Ok(mut growth) = self.growth.try_lock() {
            growth.unshare();
        }
    }
}
