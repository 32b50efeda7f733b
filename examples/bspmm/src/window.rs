//! Safe one-sided windows, which the `mpi` crate does not have.
//!
//! A window spends its life in one passive-target epoch to all ranks. Its type admits only accesses
//! that MPI lets overlap: gets and loads, or else sums. An operation owns its buffer until it is
//! flushed. Loads and stores are fenced off by `MPI_Win_sync` and a barrier, so all of this holds in
//! the separate memory model too. MPI's errors are fatal, so no return code needs a look.

use std::ffi::c_int;
use std::mem::{self, MaybeUninit};
use std::{ptr, slice};

use mpi::collective::SystemOperation;
use mpi::datatype::SystemDatatype;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use mpi::{Rank, ffi};

/// A type that MPI can add.
pub trait Number: Equivalence<Out = SystemDatatype> + Copy + Default {}
impl Number for f64 {}
impl Number for u64 {}

/// An element of some rank's part of a window.
#[derive(Clone, Copy)]
pub struct Place {
    pub rank: Rank,
    pub offset: usize,
}

/// What both kinds of window are made of. Making and dropping one are collective.
struct Window<'c, T> {
    ranks: &'c SimpleCommunicator,
    handle: ffi::MPI_Win,
    base: *mut T,
    /// In elements, the same on every rank.
    length: usize,
}

impl<'c, T: Number> Window<'c, T> {
    /// Some MPICHs misplace a rank's part unless the parts' sizes are multiples of 16 bytes.
    const GRANULE: usize = 64;

    /// Each rank gets the most elements that any asks for, all zero.
    fn allocate(ranks: &'c SimpleCommunicator, wanted: usize) -> Self {
        let mut length = 0;
        ranks.all_reduce_into(&wanted, &mut length, SystemOperation::max());
        let bytes = size_of::<T>().strict_mul(length.max(1));
        let bytes = bytes.next_multiple_of(Self::GRANULE);
        let (mut base, mut handle) = (ptr::null_mut::<T>(), MaybeUninit::uninit());
        // SAFETY: MPI fills in both, and gives room for `length` numbers that no rank uses yet.
        let handle = unsafe {
            ffi::MPI_Win_allocate(
                bytes.try_into().expect("a window fits in memory"),
                size_of::<T>() as c_int,
                ffi::RSMPI_INFO_NULL,
                ranks.as_raw(),
                (&raw mut base).cast(),
                handle.as_mut_ptr(),
            );
            // All locks are shared, so none can conflict.
            ffi::MPI_Win_lock_all(ffi::MPI_MODE_NOCHECK as c_int, handle.assume_init());
            assert!(base.is_aligned());
            base.write_bytes(0, length);
            handle.assume_init()
        };
        let window = Self {
            ranks,
            handle,
            base,
            length,
        };
        window.publish();
        window
    }

    fn flush_all(&self) {
        // SAFETY: the epoch is open.
        unsafe { ffi::MPI_Win_flush_all(self.handle) };
    }

    fn sync(&self) {
        // SAFETY: the epoch is open.
        unsafe { ffi::MPI_Win_sync(self.handle) };
    }

    /// Collective: after it, every rank's stores are visible to all.
    fn publish(&self) {
        self.sync();
        self.ranks.barrier();
    }

    /// Collective: lends each rank its own part, while no operation is under way.
    fn with_own<R>(&mut self, work: impl FnOnce(&mut [T]) -> R) -> R {
        self.flush_all();
        self.ranks.barrier();
        self.sync();
        // SAFETY: every rank has completed its operations, and starts none before the next barrier.
        let result = work(unsafe { slice::from_raw_parts_mut(self.base, self.length) });
        self.publish();
        result
    }

    /// The count and displacement of so many elements at a place, which must be in the window.
    fn extent(&self, place: Place, count: usize) -> (c_int, ffi::MPI_Aint) {
        assert!((0..self.ranks.size()).contains(&place.rank));
        assert!(place.offset.strict_add(count) <= self.length);
        let count = count.try_into().expect("a count fits in an int");
        (count, place.offset as ffi::MPI_Aint)
    }

    fn pending(&self, target: Rank, buffer: Vec<T>) -> Pending<'_, T> {
        Pending {
            window: &self.handle,
            target,
            buffer,
        }
    }
}

impl<T> Drop for Window<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the epoch is open, and nothing borrows the window any more.
        unsafe {
            ffi::MPI_Win_unlock_all(self.handle);
            ffi::MPI_Win_free(&mut self.handle);
        }
    }
}

/// An operation that may still be using its buffer.
#[must_use = "dropping it waits for the operation"]
pub struct Pending<'w, T> {
    window: &'w ffi::MPI_Win,
    target: Rank,
    buffer: Vec<T>,
}

impl<T> Pending<'_, T> {
    /// Completes the operation at this rank, and gives the buffer back.
    pub fn flush(mut self) -> Vec<T> {
        let buffer = mem::take(&mut self.buffer);
        drop(self);
        buffer
    }
}

impl<T> Drop for Pending<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the window is borrowed, so its epoch is open.
        unsafe { ffi::MPI_Win_flush_local(self.target, *self.window) };
    }
}

/// Numbers that any rank may read, and none can change.
pub struct Constants<'c, T>(Window<'c, T>);

impl<'c, T: Number> Constants<'c, T> {
    /// Collective: each rank fills its own part.
    pub fn new(ranks: &'c SimpleCommunicator, length: usize, fill: impl FnOnce(&mut [T])) -> Self {
        let mut window = Window::allocate(ranks, length);
        window.with_own(fill);
        Self(window)
    }

    pub fn own(&self) -> &[T] {
        // SAFETY: nothing writes to it after `new`.
        unsafe { slice::from_raw_parts(self.0.base, self.0.length) }
    }

    /// Starts to fill a buffer.
    pub fn get(&self, from: Place, mut buffer: Vec<T>) -> Pending<'_, T> {
        let (count, offset) = self.0.extent(from, buffer.len());
        let (origin, datatype) = (buffer.as_mut_ptr(), T::equivalent_datatype().as_raw());
        // SAFETY: both ends are in bounds, and the buffer is out of reach until it is flushed.
        unsafe {
            ffi::MPI_Get(
                origin.cast(),
                count,
                datatype,
                from.rank,
                offset,
                count,
                datatype,
                self.0.handle,
            )
        };
        self.0.pending(from.rank, buffer)
    }
}

/// Numbers to which any rank may add, each atomically.
pub struct Sums<'c, T>(Window<'c, T>);

impl<'c, T: Number> Sums<'c, T> {
    /// Collective: they start at zero.
    pub fn new(ranks: &'c SimpleCommunicator, length: usize) -> Self {
        Self(Window::allocate(ranks, length))
    }

    /// Starts to add a buffer.
    pub fn accumulate(&self, to: Place, buffer: Vec<T>) -> Pending<'_, T> {
        let (count, offset) = self.0.extent(to, buffer.len());
        let (datatype, sum) = (
            T::equivalent_datatype().as_raw(),
            SystemOperation::sum().as_raw(),
        );
        // SAFETY: both ends are in bounds, and the buffer is out of reach until it is flushed.
        unsafe {
            ffi::MPI_Accumulate(
                buffer.as_ptr().cast(),
                count,
                datatype,
                to.rank,
                offset,
                count,
                datatype,
                sum,
                self.0.handle,
            )
        };
        self.0.pending(to.rank, buffer)
    }

    /// Starts to add one number. The buffer will hold the earlier sum, and then that number.
    pub fn fetch_and_add(&self, to: Place, term: T) -> Pending<'_, T> {
        let (_, offset) = self.0.extent(to, 1);
        let (datatype, sum) = (
            T::equivalent_datatype().as_raw(),
            SystemOperation::sum().as_raw(),
        );
        let mut buffer = vec![T::default(), term];
        let earlier = buffer.as_mut_ptr();
        // SAFETY: both ends are in bounds, and the buffer is out of reach until it is flushed.
        unsafe {
            ffi::MPI_Fetch_and_op(
                earlier.add(1).cast(),
                earlier.cast(),
                datatype,
                to.rank,
                offset,
                sum,
                self.0.handle,
            )
        };
        self.0.pending(to.rank, buffer)
    }

    /// Completes this rank's operations at their targets.
    pub fn flush_all(&self) {
        self.0.flush_all();
    }

    /// Collective: lends each rank its own sums, with all that any rank has added.
    pub fn with_own<R>(&mut self, work: impl FnOnce(&mut [T]) -> R) -> R {
        self.0.with_own(work)
    }
}
