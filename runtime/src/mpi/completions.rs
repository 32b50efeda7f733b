//! Follows receives and file accesses from their request to the wait or test that completes them.
//!
//! The public functions are unsafe for one reason: their words must be those arguments of the call.
#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "the module states the one reason"
)]

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::Word;
use super::abi::{Handle, SUCCESS, element};
use super::api::Api;
use super::binding::Binding;
use super::fortran::Entry;
use super::function::Returned;
use super::pending;
pub use super::pending::Pending;
use super::statuses::{Spare, Transfer};
use super::world::World;
use crate::overhead::{self, Step};
use crate::thread;

/// Until there is a request to follow, waits and tests pay only for reading this.
static IS_FOLLOWING: AtomicBool = AtomicBool::new(false);

/// # Safety
/// `request` must be the address of a request.
#[cold]
#[inline(never)]
unsafe fn set<B: Binding>(request: Word, pending: Option<Pending>) -> Option<()> {
    let request = unsafe { B::request_at(World::for_decoding()?.api, request, 0) };
    if pending.is_some() && !IS_FOLLOWING.load(Relaxed) {
        IS_FOLLOWING.store(true, Relaxed);
    }
    overhead::count(Step::Lock, 1);
    pending::lock()?.set(request, pending)
}

impl Returned {
    /// Notes what the call's new request stands for. Its handle may have been that of a request
    /// which ended unseen, in `PMPI_Wait`.
    #[inline(always)]
    pub unsafe fn made<B: Binding>(
        self,
        request: Word,
        source: Option<Word>,
        pending: Option<Pending>,
    ) -> Self {
        let world = pending.and_then(|pending| pending.transfer.world());
        if (world.is_some() || IS_FOLLOWING.load(Relaxed)) && self.result == SUCCESS {
            // Requests for MPI_PROC_NULL share a handle.
            let is_real = |world: &World| {
                source.is_none_or(|source| unsafe { B::int(source) } != world.api.abi.proc_null)
            };
            unsafe { set::<B>(request, pending.filter(|_| world.is_some_and(is_real))) };
        }
        self
    }
}

/// Comes before `MPI_Request_free`.
#[inline(always)]
pub unsafe fn forget<B: Binding>(request: Word) {
    #[cold]
    #[inline(never)]
    unsafe fn remove<B: Binding>(request: Word) -> Option<Pending> {
        let request = unsafe { B::request_at(World::for_decoding()?.api, request, 0) };
        overhead::count(Step::Lock, 1);
        pending::lock()?.find(request, pending::version(), true)
    }
    if IS_FOLLOWING.load(Relaxed) && request != 0 {
        unsafe { remove::<B>(request) };
    }
}

/// The arguments in which a call says which requests it has completed.
#[derive(Clone, Copy)]
pub enum Completed {
    All,
    AllIf(Word),
    Any(Word),
    /// Their number and their indices.
    Several(Word, Word),
}

/// Makes a wait or test, to which `call` passes the statuses. Without a count it has one request.
/// `entry` is the Fortran procedure, if it is one.
#[inline(always)]
pub unsafe fn complete<B: Binding>(
    count: Option<Word>,
    requests: Word,
    statuses: Word,
    completed: Completed,
    entry: Option<&Entry>,
    call: impl Fn(Word) -> Returned,
) -> Returned {
    if !IS_FOLLOWING.load(Relaxed) {
        return call(statuses);
    }
    std::hint::cold_path();
    let count = count.map_or(1, |count| unsafe { B::int(count) }.try_into().unwrap_or(0));
    unsafe { follow::<B>(count, requests, statuses, completed, entry, &{ call }) }
}

#[inline(never)]
unsafe fn follow<B: Binding>(
    count: usize,
    requests: Word,
    statuses: Word,
    completed: Completed,
    entry: Option<&Entry>,
    call: &dyn Fn(Word) -> Returned,
) -> Returned {
    // A null array is for MPI to report.
    let Some(world) = World::for_decoding().filter(|_| requests != 0) else {
        return call(statuses);
    };
    // MPI overwrites the handles of the requests that it frees.
    let mut before = SmallVec::<[Handle; 256]>::new();
    before.reserve(count);
    unsafe {
        let room = std::slice::from_raw_parts_mut(before.as_mut_ptr().cast(), count);
        copy_handles::<B>(world.api, requests, room);
        before.set_len(count);
    }
    overhead::count(Step::Poll, 1);
    overhead::count(Step::CopiedHandle, count);
    let version = pending::version();
    let mut spare = Spare::default();
    let statuses = match completed {
        Completed::Any(_) => spare.or::<B>(world, statuses, 1),
        _ => spare.or::<B>(world, statuses, count),
    };
    let returned = call(statuses);

    let int = |array, at| unsafe { element::<c_int>(array, at) };
    // MPI_UNDEFINED is negative.
    let (number, indices) = match completed {
        // A call that fails may have freed any of them.
        _ if returned.result != SUCCESS => (count, None),
        Completed::AllIf(flag) if int(flag, 0) == 0 => (0, None),
        Completed::All | Completed::AllIf(_) => (count, None),
        Completed::Any(index) => (usize::from(int(index, 0) >= 0), Some(index)),
        Completed::Several(number, indices) => (int(number, 0).max(0) as usize, Some(indices)),
    };
    if number == 0 {
        return returned;
    }
    let first = match entry.zip(indices) {
        Some((entry, _)) => thread::unmeasured(|| entry.first_index(world.api)),
        None => Some(0),
    };
    let index_of = |status| match indices {
        Some(indices) => usize::try_from(int(indices, status).checked_sub(first?)?).ok(),
        None => Some(status),
    };
    let mut moved = SmallVec::<[(u32, Transfer); 128]>::new();
    if let Some(mut all) = pending::lock() {
        moved.extend((0..number).filter_map(|status| {
            let index = index_of(status)?;
            let request = *before.get(index)?;
            let is_freed = unsafe { B::request_at(world.api, requests, index) } != request;
            let pending = all.find(request, version, is_freed)?;
            (pending.is_persistent || is_freed).then_some((status as u32, pending.transfer))
        }));
    }
    overhead::count(Step::Lock, 1);
    overhead::count(Step::Request, number);
    returned.decode::<B>(|rules, node| {
        for &(status, transfer) in &moved {
            unsafe { rules.moved(transfer, statuses, status as usize, node) };
        }
        Some(())
    });
    returned
}

/// Not inlined, so that the compiler knows that nothing overlaps and copies many at a time.
#[inline(never)]
unsafe fn copy_handles<B: Binding>(api: &Api, requests: Word, room: &mut [MaybeUninit<Handle>]) {
    for (index, handle) in room.iter_mut().enumerate() {
        handle.write(unsafe { B::request_at(api, requests, index) });
    }
}
