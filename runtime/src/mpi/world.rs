//! `MPI_COMM_WORLD`, for as long as we may ask MPI about the program's handles.

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::api::{Api, Query, output};
use super::communicators;

static CURRENT: AtomicPtr<World> = AtomicPtr::new(ptr::null_mut());

pub struct World {
    pub api: &'static Api,
    /// Whether the program has only sessions, so that there is no such communicator.
    pub is_of_sessions: bool,
    /// The key of the attribute that tells us when a communicator is freed.
    pub watch_key: c_int,
    /// The same for a window.
    pub window_key: c_int,
    /// The setting, where wrappers can read it in one step.
    pub wants_detail: bool,
}

impl World {
    /// # Safety
    /// MPI must be initialised, and stay so until [`World::stop_decoding`].
    pub unsafe fn new(api: &'static Api, is_of_sessions: bool) -> Option<&'static Self> {
        // SAFETY: the caller vouches for the state of MPI.
        let world = unsafe {
            Self {
                api,
                is_of_sessions,
                watch_key: api.attribute_key(api.comm_create_keyval, communicators::on_free)?,
                window_key: api.attribute_key(api.win_create_keyval, communicators::on_free)?,
                wants_detail: crate::process::SETTINGS.settings.mpi_detail,
            }
        };
        Some(Box::leak(Box::new(world)))
    }

    /// This process's rank, and the number of ranks.
    pub fn place(&self) -> Option<(u32, u32)> {
        let world = (!self.is_of_sessions).then_some(self.api.abi.comm_world)?;
        // SAFETY: a world exists only once MPI is initialised.
        let ask = |query: Query| output(|answer| unsafe { query(world, answer) });
        Some((
            ask(self.api.comm_rank)? as u32,
            ask(self.api.comm_size)? as u32,
        ))
    }

    /// Lets wrappers find the sizes of messages from now on.
    pub fn start_decoding(&'static self) {
        CURRENT.store(ptr::from_ref(self).cast_mut(), Release);
    }

    pub fn stop_decoding() {
        CURRENT.store(ptr::null_mut(), Release);
    }

    #[inline(always)]
    pub fn for_decoding() -> Option<&'static Self> {
        // SAFETY: the pointer is null or comes from a static reference.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }
}
