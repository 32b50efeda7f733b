//! The pages behind an arena.
//!
//! They belong to a `memfd`: it has no name to leave behind, and only its owner reaches it, through
//! `/proc/PID/fd`. They are mapped a block at a time, as schedulers limit address space too.

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::OwnedFd;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use rustix::fs::{FallocateFlags, MemfdFlags, Mode};
use rustix::io::{fcntl_dupfd_cloexec, retry_on_intr};
use rustix::mm::{MapFlags, ProtFlags, mmap, mmap_anonymous, munmap};

use crate::host;

/// The unit of mapping. No record spans two blocks.
pub const BLOCK: usize = 1 << 20;
/// As many as 32-bit offsets reach.
const BLOCKS: usize = 4096;
/// The unit of reserving pages, a multiple of every page size.
const STEP: usize = 1 << 16;
/// Keeps the descriptor clear of the numbers that the program would have got.
const LOWEST_DESCRIPTOR: i32 = 900;

/// What `/proc` calls the file.
pub const FILE_NAME: &str = "rankprof-arena";

const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// Where each block is mapped.
pub struct Blocks {
    addresses: [AtomicPtr<u8>; BLOCKS],
    /// Offsets below this have a page behind them.
    usable: AtomicUsize,
}

impl Blocks {
    pub const fn new() -> Self {
        Self {
            addresses: [const { AtomicPtr::new(ptr::null_mut()) }; BLOCKS],
            usable: AtomicUsize::new(0),
        }
    }

    #[inline(always)]
    pub fn address(&self, offset: u32) -> *mut u8 {
        let block = self.addresses[offset as usize / BLOCK].load(Relaxed);
        block.wrapping_add(offset as usize % BLOCK)
    }

    pub fn usable(&self) -> usize {
        self.usable.load(Acquire)
    }

    fn mapped(&self) -> impl Iterator<Item = *mut u8> {
        let addresses = self.addresses.iter().map(|address| address.load(Relaxed));
        addresses.take_while(|address| !address.is_null())
    }

    pub fn map_for_reading(&self, file: &File) -> io::Result<()> {
        let size = file.metadata()?.len().min((BLOCK * BLOCKS) as u64) as usize;
        for (address, start) in self.addresses.iter().zip((0..size).step_by(BLOCK)) {
            let (read, shared) = (ProtFlags::READ, MapFlags::SHARED);
            // SAFETY: the kernel picks a free address.
            let block = unsafe { mmap(ptr::null_mut(), BLOCK, read, shared, file, start as u64) }?;
            address.store(block.cast(), Relaxed);
        }
        self.usable.store(size, Release);
        Ok(())
    }

    pub fn blank(&self) {
        for block in self.mapped() {
            let flags = MapFlags::PRIVATE | MapFlags::FIXED;
            // SAFETY: the block is ours, and zeroes are valid records.
            let _ = unsafe { mmap_anonymous(block.cast(), BLOCK, READ_WRITE, flags) };
        }
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        for block in self.mapped() {
            // SAFETY: the block is ours, and no record outlives its arena.
            let _ = unsafe { munmap(block.cast(), BLOCK) };
        }
    }
}

/// Hands out offsets, and puts pages behind them first.
pub struct Growth {
    next: usize,
    /// `None` once we measure in private memory.
    file: Option<SharedFile>,
}

impl Growth {
    pub const fn new() -> Self {
        Self {
            next: 0,
            file: None,
        }
    }

    pub fn share(&mut self) {
        self.file = SharedFile::create().ok();
    }

    pub fn unshare(&mut self) {
        self.file = None;
    }

    pub fn file(&self) -> Option<&SharedFile> {
        self.file.as_ref()
    }

    pub fn take(&mut self, size: usize, blocks: &Blocks) -> Option<u32> {
        let spans_blocks = self.next % BLOCK + size > BLOCK;
        let start = if spans_blocks {
            self.next.next_multiple_of(BLOCK)
        } else {
            self.next
        };
        while blocks.usable() < start + size {
            self.reserve_step(blocks)?;
        }
        self.next = start + size;
        Some(start as u32)
    }

    fn reserve_step(&mut self, blocks: &Blocks) -> Option<()> {
        let start = blocks.usable();
        let slot = blocks.addresses.get(start / BLOCK)?;
        if slot.load(Relaxed).is_null() {
            // SAFETY: the kernel picks a free address.
            let block =
                unsafe { mmap_anonymous(ptr::null_mut(), BLOCK, READ_WRITE, MapFlags::PRIVATE) };
            slot.store(block.ok()?.cast(), Relaxed);
        }
        let address = blocks.address(start as u32);
        // SAFETY: the step lies in our block, past every record.
        let shared = (self.file.as_ref()).map(|file| unsafe { file.back(address, start) });
        if let Some(Err(_)) = shared {
            self.unshare();
        }
        blocks.usable.store(start + STEP, Release);
        Some(())
    }
}

/// A descriptor of ours in the table that we share with the program.
pub struct SharedFile {
    descriptor: ManuallyDrop<OwnedFd>,
    /// Device and inode. A program may close all descriptors and reuse our number for its data.
    identity: (u64, u64),
}

impl SharedFile {
    fn create() -> io::Result<Self> {
        let low = rustix::fs::memfd_create(FILE_NAME, MemfdFlags::CLOEXEC)?;
        rustix::fs::fchmod(&low, Mode::RUSR | Mode::WUSR)?;
        Self::keep(low)
    }

    pub fn keep(low: OwnedFd) -> io::Result<Self> {
        let descriptor = fcntl_dupfd_cloexec(&low, LOWEST_DESCRIPTOR).unwrap_or(low);
        Ok(Self {
            identity: identity(&descriptor)?,
            descriptor: ManuallyDrop::new(descriptor),
        })
    }

    /// `None` once the program has closed it.
    pub fn get(&self) -> Option<&OwnedFd> {
        self.is_still_ours().then_some(&self.descriptor)
    }

    fn is_still_ours(&self) -> bool {
        identity(&self.descriptor).is_ok_and(|identity| identity == self.identity)
    }

    /// Replaces one step of private memory with the file's pages. They are reserved first, since a
    /// shared page that cannot be had when it is touched raises SIGBUS.
    ///
    /// # Safety
    /// The step at `address` must be ours and unused.
    unsafe fn back(&self, address: *mut u8, offset: usize) -> io::Result<()> {
        if !self.is_still_ours() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (file, offset) = (&*self.descriptor, offset as u64);
        let reserve = || rustix::fs::fallocate(file, FallocateFlags::empty(), offset, STEP as u64);
        host::without_io_signals(|| retry_on_intr(reserve))?;
        let flags = MapFlags::SHARED | MapFlags::FIXED;
        // SAFETY: the caller vouches for the range.
        unsafe { mmap(address.cast(), STEP, READ_WRITE, flags, file, offset) }?;
        Ok(())
    }
}

impl Drop for SharedFile {
    fn drop(&mut self) {
        if self.is_still_ours() {
            // SAFETY: the descriptor is not used again.
            unsafe { ManuallyDrop::drop(&mut self.descriptor) };
        }
    }
}

fn identity(descriptor: &OwnedFd) -> io::Result<(u64, u64)> {
    let status = rustix::fs::fstat(descriptor)?;
    Ok((status.st_dev, status.st_ino))
}
