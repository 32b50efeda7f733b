//! The bytes that a receive or a file access really moved, which only its status tells.

use rankprof_profile::names;
use smallvec::SmallVec;

use super::Word;
use super::abi::element;
use super::api::output;
use super::binding::Binding;
use super::function::Returned;
use super::series;
use super::sizes::Rules;
use super::world::World;
use crate::arena::records::{Node, Sizes};
use crate::overhead::{self, Step};

/// Room for a status of any MPI.
type Status = [u64; 4];

/// What a status tells the size of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Receive,
    Read,
    Write,
}

impl Transfer {
    /// The world, if such transfers are measured.
    #[inline(always)]
    pub fn world(self) -> Option<&'static World> {
        World::for_decoding().filter(|world| self != Self::Receive || world.wants_detail)
    }

    fn event(self) -> &'static str {
        match self {
            Self::Receive => names::RECEIVED_FROM_ALL,
            Self::Read => names::FILE_READ,
            Self::Write => names::FILE_WRITTEN,
        }
    }
}

/// Statuses of ours, for a call whose program ignores them.
#[derive(Default)]
pub struct Spare(SmallVec<[Status; 8]>);

impl Spare {
    /// What to pass for this many statuses, in place of the program's argument.
    #[inline(always)]
    pub fn or<B: Binding>(&mut self, world: &World, given: Word, count: usize) -> Word {
        if B::ignores_status(world.api, given) != Some(true) {
            return given;
        }
        // Only those that MPI fills in are read, and a poll should not pay for clearing the rest.
        self.0.reserve(count);
        self.0.as_mut_ptr().expose_provenance()
    }
}

/// Makes a call that fills in a status, and records what it moved.
///
/// # Safety
/// The word must be the call's status, which `call` passes on.
#[inline(always)]
pub unsafe fn blocking<B: Binding>(
    transfer: Transfer,
    status: Word,
    call: impl Fn(Word) -> Returned,
) -> Returned {
    #[inline(never)]
    unsafe fn measured<B: Binding>(
        world: &World,
        transfer: Transfer,
        status: Word,
        call: &dyn Fn(Word) -> Returned,
    ) -> Returned {
        let mut spare = Spare::default();
        let status = spare.or::<B>(world, status, 1);
        let returned = call(status);
        // SAFETY: the call has succeeded, so it has filled in the status.
        returned.decode::<B>(|rules, node| unsafe { rules.moved(transfer, status, 0, node) });
        returned
    }
    match transfer.world() {
        None => call(status),
        // SAFETY: the caller vouches for the word.
        Some(world) => unsafe { measured::<B>(world, transfer, status, &{ call }) },
    }
}

impl<B: Binding> Rules<'_, B> {
    /// Records the transfer that one of a call's statuses describes.
    ///
    /// # Safety
    /// The call must have filled in that status, unless it was told to ignore them.
    pub(super) unsafe fn moved(
        &mut self,
        transfer: Transfer,
        statuses: Word,
        index: usize,
        node: &Node,
    ) -> Option<()> {
        let (api, layout) = (self.world.api, self.world.api.abi.status);
        // MPICH learns Fortran's constants only in its first call from Fortran.
        (B::ignores_status(api, statuses) == Some(false)).then_some(())?;
        overhead::count(Step::Status, 1);
        // Fortran's status has the layout of C's, but not its alignment.
        let mut copy = Status::default();
        let status = copy.as_mut_ptr().expose_provenance();
        // SAFETY: the caller vouches for the status, and the copy has room for it.
        let bytes = unsafe {
            let given = std::ptr::with_exposed_provenance::<u8>(statuses + index * layout.size);
            given.copy_to_nonoverlapping(copy.as_mut_ptr().cast(), layout.size);
            // The source is negative for MPI_PROC_NULL, and for a request that was not active.
            if transfer == Transfer::Receive
                && (element::<i32>(status + layout.source, 0) < 0
                    || output(|flag| (api.test_cancelled)(status, flag))? != 0)
            {
                return None;
            }
            output(|bytes| (api.get_elements)(status, api.abi.byte, bytes))?
        };
        let (bytes, thread) = (u64::try_from(bytes).ok()?, self.recorder.record);
        let make = || series::add(thread, transfer.event(), Sizes::BYTES);
        series::cached(
            &mut self.recorder.mpi.transfers,
            (transfer as usize, 0),
            make,
        )?
        .add(bytes);
        node.add_bytes(bytes);
        if self.world.wants_detail {
            series::count_size(
                self.recorder,
                self.function,
                transfer == Transfer::Receive,
                bytes,
            );
        }
        Some(())
    }
}
