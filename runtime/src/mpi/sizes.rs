//! Finds and records the size of a call's message.
//!
//! The rules that `functions.txt` names are unsafe for one reason: their words must be those
//! arguments of a call that has just succeeded. They read only what the standard makes significant
//! on this rank, since asking MPI about an ignored datatype could end the job.

use std::ffi::c_int;
use std::marker::PhantomData;

use super::Word;
use super::abi::{Handle, SUCCESS};
use super::api::output;
use super::binding::Binding;
use super::collectives::Cases;
use super::communicators::Shape;
use super::function::{Function, Returned};
use super::handle_cache::HandleCache;
use super::series;
use super::world::World;
use super::wrappers::OPERATIONS;
use crate::arena::records::{Node, Sizes};
use crate::process::SETTINGS;
use crate::recorder::{self, Recorder};
use crate::table::Table;
use crate::thread;

/// What a message is counted under.
#[derive(Clone, Copy)]
pub enum Subject {
    /// A world rank, or [`Sizes::NO_RANK`].
    Receiver(u32),
    /// A position in [`OPERATIONS`].
    Operation(usize),
}

/// One thread's record for a subject.
#[derive(Clone, Copy)]
pub struct Account {
    pub subject: Subject,
    sizes: &'static Sizes,
}

#[derive(Clone, Copy)]
pub struct Message {
    pub account: Account,
    pub bytes: u64,
}

/// What a thread remembers so as not to ask MPI again.
#[derive(Default)]
pub struct ThreadState {
    pub(super) accounts: Accounts,
    /// By communicator and receiver.
    receivers: HandleCache<Account>,
    shapes: HandleCache<Shape>,
    /// What starting each persistent request sends.
    pub(super) requests: HandleCache<Option<Message>>,
    /// By window, and by target and direction.
    pub(super) targets: HandleCache<Option<&'static Sizes>>,
    /// By world rank and direction.
    pub(super) one_sided: Table<&'static Sizes>,
    pub(super) transfers: Table<&'static Sizes>,
    pub(super) histograms: Table<&'static Sizes>,
    pub(super) callers: Table<&'static Sizes>,
    pub(super) cases: Cases,
}

#[derive(Default)]
pub struct Accounts(Table<&'static Sizes>);

impl Accounts {
    #[inline(always)]
    pub fn of(&mut self, subject: Subject, thread: recorder::Record) -> Option<Account> {
        let key = match subject {
            Subject::Receiver(rank) => (rank as usize, 0),
            Subject::Operation(id) => (id, 1),
        };
        let sizes = match self.0.get(key) {
            Some(&sizes) => sizes,
            None => recorder::allocating(|| {
                let sizes = match subject {
                    Subject::Receiver(rank) => thread.add_sizes(rank, None),
                    Subject::Operation(id) => {
                        thread.add_sizes(Sizes::NO_RANK, Some(OPERATIONS[id]))
                    }
                }?;
                self.0.insert(key, sizes);
                Some(sizes)
            })?,
        };
        Some(Account { subject, sizes })
    }
}

impl Returned {
    /// Runs `work` if the call succeeded and was counted, and sizes are wanted.
    #[inline(always)]
    pub(super) fn decode<B>(self, work: impl FnOnce(&mut Rules<B>, &Node) -> Option<()>) -> c_int {
        if let (SUCCESS, Some(node), Some(world)) = (self.result, self.node, World::for_decoding())
        {
            thread::with_existing_recorder(|recorder| {
                let binding = PhantomData;
                work(
                    &mut Rules {
                        world,
                        recorder,
                        function: self.function,
                        binding,
                    },
                    node,
                );
            });
        }
        self.result
    }

    /// Records the message that `rule` finds, and gives the call's result.
    #[inline(always)]
    pub fn sized<B>(self, rule: impl FnOnce(&mut Rules<B>) -> Option<Message>) -> c_int {
        self.decode(|rules, node| rule(rules).map(|message| rules.record(message, node)))
    }
}

/// Each rule gives `None` where this rank has no message in the call.
pub struct Rules<'a, B> {
    pub(super) world: &'static World,
    pub(super) recorder: &'a mut Recorder,
    pub(super) function: &'static Function,
    binding: PhantomData<B>,
}

impl<B> Rules<'_, B> {
    #[inline(always)]
    pub(super) fn record(&mut self, message: Message, node: &Node) {
        node.add_bytes(message.bytes);
        message.account.sizes.add(message.bytes);
        if self.world.wants_detail {
            std::hint::cold_path();
            series::count_size(self.recorder, self.function, false, message.bytes);
        }
    }

    /// A copy for a slow path, so that the original can stay in registers.
    #[inline(always)]
    pub(super) fn reborrow(&mut self) -> Rules<'_, B> {
        Rules {
            recorder: self.recorder,
            ..*self
        }
    }
}

#[expect(
    clippy::undocumented_unsafe_blocks,
    reason = "the module states the one reason"
)]
impl<B: Binding> Rules<'_, B> {
    #[inline(always)]
    pub fn of_operation(&mut self, id: usize, bytes: u64) -> Option<Message> {
        let thread = self.recorder.record;
        let account = self
            .recorder
            .mpi
            .accounts
            .of(Subject::Operation(id), thread)?;
        Some(Message { account, bytes })
    }

    #[inline(always)]
    pub unsafe fn send(
        &mut self,
        count: Word,
        datatype: Word,
        receiver: Word,
        comm: Word,
    ) -> Option<Message> {
        unsafe { self.send_elements(B::count(count), datatype, receiver, comm) }
    }

    pub unsafe fn send_partitions(
        &mut self,
        partitions: Word,
        count: Word,
        datatype: Word,
        receiver: Word,
        comm: Word,
    ) -> Option<Message> {
        let elements = unsafe { B::large_count(count).saturating_mul(B::int(partitions).into()) };
        unsafe { self.send_elements(elements, datatype, receiver, comm) }
    }

    #[inline(always)]
    unsafe fn send_elements(
        &mut self,
        elements: i64,
        datatype: Word,
        receiver: Word,
        comm: Word,
    ) -> Option<Message> {
        let (world, thread, state) = (self.world, self.recorder.record, &mut self.recorder.mpi);
        let receiver = unsafe { B::int(receiver) };
        // MPI_PROC_NULL is negative.
        let position = usize::try_from(receiver).ok()?;
        let comm = unsafe { B::comm(world.api, comm) };
        let account = state.receivers.get(comm, position, || {
            let rank =
                unsafe { world.rank_of(comm, receiver) }?.filter(|_| SETTINGS.settings.matrix);
            (state.accounts).of(Subject::Receiver(rank.unwrap_or(Sizes::NO_RANK)), thread)
        })?;
        let bytes = unsafe { self.bytes(elements, || B::datatype(world.api, datatype)) }?;
        Some(Message { account, bytes })
    }

    #[inline(always)]
    pub unsafe fn buffer(&self, count: Word, datatype: Word) -> Option<u64> {
        unsafe { self.bytes(B::count(count), || B::datatype(self.world.api, datatype)) }
    }

    /// Across an intercommunicator, the root's fellows take no part.
    #[inline(always)]
    pub unsafe fn broadcast(&self, count: Word, datatype: Word, root: Word) -> Option<u64> {
        unsafe {
            (B::int(root) != self.world.api.abi.proc_null).then(|| self.buffer(count, datatype))?
        }
    }

    #[inline(always)]
    pub unsafe fn one_sided(&self, count: Word, datatype: Word, target: Word) -> Option<u64> {
        unsafe { (B::int(target) >= 0).then(|| self.buffer(count, datatype))? }
    }

    pub unsafe fn one_element(&self, datatype: Word, target: Word) -> Option<u64> {
        unsafe {
            (B::int(target) >= 0)
                .then(|| self.bytes(1, || B::datatype(self.world.api, datatype)))?
        }
    }

    /// Within a group the receiving side tells the same size, and holds under `MPI_IN_PLACE` too.
    pub unsafe fn allgather(
        &mut self,
        send_count: Word,
        send_type: Word,
        count: Word,
        datatype: Word,
        comm: Word,
    ) -> Option<u64> {
        unsafe {
            match self.shape(comm)?.is_inter {
                true => self.buffer(send_count, send_type),
                false => self.buffer(count, datatype),
            }
        }
    }

    pub unsafe fn allgatherv(
        &mut self,
        send_count: Word,
        send_type: Word,
        counts: Word,
        datatype: Word,
        comm: Word,
    ) -> Option<u64> {
        unsafe {
            match self.shape(comm)?.is_inter {
                true => self.buffer(send_count, send_type),
                false => self.own_block(counts, datatype, comm),
            }
        }
    }

    pub unsafe fn own_block(&mut self, counts: Word, datatype: Word, comm: Word) -> Option<u64> {
        unsafe {
            let count = B::count_at(counts, self.shape(comm)?.rank);
            self.bytes(count, || B::datatype(self.world.api, datatype))
        }
    }

    /// A gather or scatter. The root reads its own side, which holds under `MPI_IN_PLACE` too.
    pub unsafe fn rooted(
        &mut self,
        count: Word,
        datatype: Word,
        root_count: Word,
        root_type: Word,
        root: Word,
        comm: Word,
    ) -> Option<u64> {
        unsafe {
            match self.role(root, comm)? {
                Role::Member => self.buffer(count, datatype),
                Role::Root | Role::RemoteRoot => self.buffer(root_count, root_type),
            }
        }
    }

    pub unsafe fn rootedv(
        &mut self,
        count: Word,
        datatype: Word,
        root_counts: Word,
        root_type: Word,
        root: Word,
        comm: Word,
    ) -> Option<u64> {
        unsafe {
            match self.role(root, comm)? {
                Role::Member => self.buffer(count, datatype),
                Role::Root => self.own_block(root_counts, root_type, comm),
                Role::RemoteRoot => None,
            }
        }
    }

    pub unsafe fn alltoallv(
        &mut self,
        buffer: Word,
        send_counts: Word,
        send_type: Word,
        counts: Word,
        datatype: Word,
        comm: Word,
    ) -> Option<u64> {
        unsafe {
            let blocks = self.shape(comm)?.receivers;
            match B::is_in_place(self.world.api, buffer) {
                true => self.blocks(blocks, counts, datatype),
                false => self.blocks(blocks, send_counts, send_type),
            }
        }
    }

    pub unsafe fn alltoallw(
        &mut self,
        buffer: Word,
        send_counts: Word,
        send_types: Word,
        counts: Word,
        datatypes: Word,
        comm: Word,
    ) -> Option<u64> {
        unsafe {
            let blocks = self.shape(comm)?.receivers;
            match B::is_in_place(self.world.api, buffer) {
                true => self.mixed_blocks(blocks, counts, datatypes),
                false => self.mixed_blocks(blocks, send_counts, send_types),
            }
        }
    }

    pub unsafe fn neighbor(&mut self, count: Word, datatype: Word, comm: Word) -> Option<u64> {
        unsafe { (self.shape(comm)?.out_degree > 0).then(|| self.buffer(count, datatype))? }
    }

    pub unsafe fn neighborv(&mut self, counts: Word, datatype: Word, comm: Word) -> Option<u64> {
        let blocks = unsafe { self.shape(comm) }?.out_degree;
        (blocks > 0).then(|| unsafe { self.blocks(blocks, counts, datatype) })?
    }

    pub unsafe fn neighborw(&mut self, counts: Word, datatypes: Word, comm: Word) -> Option<u64> {
        let blocks = unsafe { self.shape(comm) }?.out_degree;
        (blocks > 0).then(|| unsafe { self.mixed_blocks(blocks, counts, datatypes) })?
    }

    unsafe fn blocks(&self, blocks: usize, counts: Word, datatype: Word) -> Option<u64> {
        let counts = (0..blocks).map(|block| unsafe { B::count_at(counts, block) });
        let elements = counts.fold(0, i64::saturating_add);
        unsafe { self.bytes(elements, || B::datatype(self.world.api, datatype)) }
    }

    unsafe fn mixed_blocks(&self, blocks: usize, counts: Word, datatypes: Word) -> Option<u64> {
        (0..blocks).try_fold(0_u64, |total, block| {
            let datatype = || unsafe { B::datatype_at(self.world.api, datatypes, block) };
            Some(total.saturating_add(unsafe { self.bytes(B::count_at(counts, block), datatype) }?))
        })
    }

    /// With no elements, the datatype may be null.
    #[inline(always)]
    unsafe fn bytes(&self, elements: i64, datatype: impl FnOnce() -> Handle) -> Option<u64> {
        if elements <= 0 {
            return Some(0);
        }
        let size = output(|size| unsafe { (self.world.api.type_size)(datatype(), size) })?;
        Some((elements as u64).saturating_mul(size.try_into().ok()?))
    }

    pub(super) unsafe fn shape(&mut self, comm: Word) -> Option<Shape> {
        let world = self.world;
        let comm = unsafe { B::comm(world.api, comm) };
        (self.recorder.mpi.shapes).get(comm, 0, || unsafe { world.shape_of(comm) })
    }

    unsafe fn role(&mut self, root: Word, comm: Word) -> Option<Role> {
        let (root, shape) = unsafe { (B::int(root), self.shape(comm)?) };
        match usize::try_from(root) {
            Ok(root) if root == shape.rank && !shape.is_inter => Some(Role::Root),
            Ok(_) => Some(Role::Member),
            Err(_) => (root == self.world.api.abi.root).then_some(Role::RemoteRoot),
        }
    }
}

/// A rank's part in a collective that has a root.
enum Role {
    Member,
    Root,
    /// The root across an intercommunicator, which has no block of its own.
    RemoteRoot,
}
