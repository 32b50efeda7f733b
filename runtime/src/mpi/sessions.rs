//! The program's open sessions, which stand in for `MPI_COMM_WORLD` until it calls `MPI_Init`.
//!
//! A process may open another session after its last, and need not do so in step with the others.
//! So there is no moment for a collective call, and such ranks merge through files when they exit.

use std::ffi::{c_char, c_int};
use std::mem::transmute;
use std::sync::Mutex;

use super::abi::{Handle, SUCCESS};
use super::api::{Api, Owned, output};
use super::binding::Binding;
use super::world::World;
use super::{Word, handle_cache, library, lifecycle};
use crate::host;

static OPEN: Mutex<Vec<Handle>> = Mutex::new(Vec::new());

/// # Safety
/// `session` must be that argument of the call.
pub unsafe fn open<B: Binding>(session: Word, call: impl FnOnce() -> c_int) -> c_int {
    let result = call();
    if result == SUCCESS {
        host::shield_fully(|| {
            let api = super::attach()?;
            // SAFETY: MPI has written a session there.
            let session = unsafe { B::session_at(api, session) };
            OPEN.lock().ok()?.push(session);
            lifecycle::start_session(api)
        });
    }
    result
}

/// # Safety
/// As for [`open`].
pub unsafe fn close<B: Binding>(session: Word, call: impl FnOnce() -> c_int) -> c_int {
    host::shield(|| {
        let api = super::attach().filter(|_| session != 0)?;
        // SAFETY: the caller vouches for the address.
        let session = unsafe { B::session_at(api, session) };
        let mut open = OPEN.lock().ok()?;
        open.retain(|&other| other != session);
        World::for_decoding().filter(|world| world.is_of_sessions && open.is_empty())?;
        World::stop_decoding();
        handle_cache::invalidate_all();
        Some(())
    });
    call()
}

/// Lends the group of all of the job's ranks. Its session cannot close meanwhile.
pub fn with_world_group<T>(api: &Api, work: impl FnOnce(Owned) -> Option<T>) -> Option<T> {
    type FromSet = unsafe extern "C" fn(Handle, *const c_char, *mut Word) -> c_int;
    let from_set = library::optional_function(c"PMPI_Group_from_session_pset")?;
    let open = OPEN.lock().ok()?;
    let session = *open.last()?;
    // SAFETY: this is the standard's signature, the session is open, and every MPI has that set.
    let group = output(|group| unsafe {
        transmute::<*const (), FromSet>(from_set)(session, c"mpi://WORLD".as_ptr(), group)
    })?;
    work(api.owned(group, api.group_free))
}
