//! Follows receives and file accesses from their request to the wait or test that completes them.
//!
//! The public functions are unsafe for one reason: their words must be those arguments of the call.
#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "the module states the one reason"
)]

use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Word;
use super::abi::{Handle, SUCCESS, element};
use super::binding::Binding;
use super::fortran::Entry;
use super::function::Returned;
use super::statuses::{Spare, Transfer};
use super::world::World;

#[derive(Clone, Copy)]
pub struct Pending {
    pub transfer: Transfer,
    pub is_persistent: bool,
}

/// Shared, since any thread may complete a request.
static PENDING: Mutex<FxHashMap<Handle, Pending>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// Until there is a request to follow, waits and tests pay only for reading this.
static IS_FOLLOWING: AtomicBool = AtomicBool::new(false);

/// # Safety
/// `request` must be the address of a request.
#[cold]
#[inline(never)]
unsafe fn set<B: Binding>(request: Word, pending: Option<Pending>) -> Option<()> {
    let request = unsafe { B::request_at(World::for_decoding()?.api, request, 0) };
    let mut all = PENDING.lock().ok()?;
    match pending {
        Some(pending) => {
            all.try_reserve(1).ok()?;
            if !IS_FOLLOWING.load(Relaxed) {
                IS_FOLLOWING.store(true, Relaxed);
            }
            all.insert(request, pending)
        }
        None => all.remove(&request),
    };
    Some(())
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
    if IS_FOLLOWING.load(Relaxed) && request != 0 {
        unsafe { set::<B>(request, None) };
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
    let request_at = |index| unsafe { B::request_at(world.api, requests, index) };
    // Taken out for the time of the call, after which another thread may get the same handles.
    let mut ours = SmallVec::<[(usize, Handle, Pending); 8]>::new();
    if let Ok(mut all) = PENDING.lock() {
        for index in 0..count {
            let request = request_at(index);
            if let Some(pending) = all.remove(&request) {
                ours.push((index, request, pending));
            }
        }
    }
    if ours.is_empty() {
        return call(statuses);
    }
    let mut spare = Spare::default();
    let statuses = spare.or::<B>(world, statuses, count);
    let returned = call(statuses);
    let lives = |index, request| request_at(index) == request;
    returned.decode::<B>(|rules, node| {
        let int = |array, at| unsafe { element::<c_int>(array, at) };
        let mut record = |index: usize, status| {
            let (_, request, pending) =
                ours[ours.binary_search_by_key(&index, |own| own.0).ok()?];
            (pending.is_persistent || !lives(index, request))
                .then(|| unsafe { rules.moved(pending.transfer, statuses, status, node) })?
        };
        let (number, indices) = match completed {
            Completed::AllIf(flag) if int(flag, 0) == 0 => return None,
            Completed::All | Completed::AllIf(_) => {
                ours.iter().for_each(|own| _ = record(own.0, own.0));
                return None;
            }
            Completed::Any(index) => (1, index),
            Completed::Several(number, indices) => (int(number, 0), indices),
        };
        let first = entry.map_or(Some(0), |entry| entry.first_index(world.api))?;
        // MPI_UNDEFINED is negative.
        for status in 0..usize::try_from(number).ok()? {
            let index = int(indices, status).checked_sub(first)?;
            record(index.try_into().ok()?, status);
        }
        Some(())
    });
    ours.retain(|&mut (index, request, _)| lives(index, request));
    if !ours.is_empty()
        && let Ok(mut all) = PENDING.lock()
    {
        all.extend(ours.iter().map(|&(_, request, pending)| (request, pending)));
    }
    returned
}
