//! `MPI_COMM_WORLD`, for as long as we may ask MPI about the program's handles.

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::api::{Api, output};
use super::communicators;

static CURRENT: AtomicPtr<World> = AtomicPtr::new(ptr::null_mut());

pub struct World {
    pub api: &'static Api,
    pub rank: u32,
    pub size: u32,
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
    pub unsafe fn new(api: &'static Api) -> Option<&'static Self> {
        let world = api.abi.comm_world;
        // SAFETY: the caller vouches for the state of MPI.
        let world = unsafe {
            Self {
                api,
                rank: output(|rank| (api.comm_rank)(world, rank))? as u32,
                size: output(|size| (api.comm_size)(world, size))? as u32,
                watch_key: api.attribute_key(api.comm_create_keyval, communicators::on_free)?,
                window_key: api.attribute_key(api.win_create_keyval, communicators::on_free)?,
                wants_detail: crate::process::SETTINGS.settings.mpi_detail,
            }
        };
        Some(Box::leak(Box::new(world)))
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
