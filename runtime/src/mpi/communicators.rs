//! Asks MPI about the program's communicators. Callers cache the answers until one is freed.

use std::ffi::c_int;

use super::Word;
use super::abi::{Handle, SUCCESS};
use super::api::{Owned, Query, output};
use super::world::World;
use super::{handle_cache, sessions};

/// What the size of a collective depends on.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rank: usize,
    pub is_inter: bool,
    /// How many ranks can be sent to.
    pub receivers: usize,
    /// How many neighbours the topology sends to.
    pub out_degree: usize,
}

/// An attribute's callback sees every free, also by Fortran or through `PMPI_Comm_free`.
pub extern "C" fn on_free(comm: Word, _key: c_int, _value: Word, _state: Word) -> c_int {
    if let Some(world) = World::for_decoding() {
        handle_cache::invalidate(world.api.abi.handle(comm));
    }
    SUCCESS
}

impl World {
    /// # Safety
    /// The communicator must be valid.
    unsafe fn watch(&self, comm: Handle) -> Option<()> {
        let (api, key, mut value) = (self.api, self.watch_key, 0);
        if comm == api.abi.comm_world || comm == api.abi.comm_self {
            return Some(());
        }
        // SAFETY: the caller vouches for the communicator, and the key is ours.
        unsafe {
            let is_watched =
                output(|found| (api.comm_get_attr)(comm, key, &mut value, found))? != 0;
            (is_watched || (api.comm_set_attr)(comm, key, 0) == SUCCESS).then_some(())
        }
    }

    /// The world rank of a receiver, or `None` within for one that another job started.
    ///
    /// One rank is translated at a time, because Open MPI takes quadratic time for a whole group.
    ///
    /// # Safety
    /// The communicator must be valid, and have that receiver.
    pub unsafe fn rank_of(&self, comm: Handle, receiver: c_int) -> Option<Option<u32>> {
        // SAFETY: the caller vouches for both.
        unsafe {
            self.watch(comm)?;
            self.translate(&self.api.receivers_of(comm)?, receiver)
        }
    }

    /// The same for a member of a group.
    ///
    /// # Safety
    /// The group must have that member.
    pub unsafe fn translate(&self, from: &Owned, receiver: c_int) -> Option<Option<u32>> {
        let api = self.api;
        let into = |to: Owned| match (from.handle(), to.handle()) {
            (from, to) if from == to => Some(receiver),
            (from, to) => {
                // SAFETY: the caller vouches for the member.
                output(|rank| unsafe { (api.group_translate_ranks)(from, 1, &receiver, to, rank) })
            }
        };
        let rank = match self.is_of_sessions {
            true => sessions::with_world_group(api, into)?,
            // SAFETY: MPI is initialised.
            false => into(unsafe { api.receivers_of(api.abi.comm_world) }?)?,
        };
        // MPI_UNDEFINED is negative.
        Some(rank.try_into().ok())
    }

    /// # Safety
    /// The communicator must be valid.
    pub unsafe fn shape_of(&self, comm: Handle) -> Option<Shape> {
        let api = self.api;
        // SAFETY: the caller vouches for the communicator, and each query suits its kind.
        unsafe {
            self.watch(comm)?;
            let ask = |query: Query| output(|answer| query(comm, answer));
            let rank = ask(api.comm_rank)?;
            let is_inter = ask(api.comm_test_inter)? != 0;
            let receivers = ask(if is_inter {
                api.comm_remote_size
            } else {
                api.comm_size
            })?;
            let out_degree = match ask(api.topo_test)? {
                kind if kind == api.abi.cart => 2 * ask(api.cartdim_get)?,
                kind if kind == api.abi.graph => {
                    output(|count| (api.graph_neighbors_count)(comm, rank, count))?
                }
                kind if kind == api.abi.dist_graph => {
                    output(|out| (api.dist_graph_neighbors_count)(comm, &mut 0, out, &mut 0))?
                }
                _ => 0,
            };
            Some(Shape {
                rank: rank as usize,
                is_inter,
                receivers: receivers as usize,
                out_degree: out_degree as usize,
            })
        }
    }
}
