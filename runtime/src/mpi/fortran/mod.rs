//! The entry points of `mpif.h`, `use mpi` and `use mpi_f08`.
//!
//! We export none of their names: a link would then succeed without the MPI's Fortran library, or
//! drop it as not needed. They are redirected in that library when it is loaded.

mod bypass;
pub mod constants;
mod loading;

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

pub use loading::watch_libraries;

use super::Word;
use super::abi::{Family, element};
use super::api::{Api, output};
use super::function::{Function, Returned};
use super::world::World;
use super::wrappers::{ENTRIES, FUNCTIONS};
use crate::host;

/// Cleared when a Fortran library is loaded, and set by the next call.
static IS_PREPARED: AtomicBool = AtomicBool::new(false);

/// Which of a function's Fortran procedures an entry stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// That of `mpif.h` and `use mpi`.
    Classic,
    /// The same with a `TYPE(C_PTR)`.
    Pointer,
    /// That of `use mpi_f08`.
    Modern,
    /// The same with large counts.
    Large,
}

pub struct Entry {
    /// The C function whose timer it shares, as a position in [`FUNCTIONS`].
    function: u16,
    form: Form,
    pub wrapper: *const (),
    real: AtomicUsize,
    /// Whether buffers come as array descriptors.
    has_descriptors: AtomicBool,
}

// SAFETY: `wrapper` is the address of code, and the other fields are shareable.
unsafe impl Sync for Entry {}

impl Entry {
    pub const fn new(function: u16, form: Form, wrapper: *const ()) -> Self {
        Self {
            function,
            form,
            wrapper,
            real: AtomicUsize::new(0),
            has_descriptors: AtomicBool::new(false),
        }
    }

    #[inline(always)]
    pub fn function(&self) -> &'static Function {
        &FUNCTIONS[usize::from(self.function)]
    }

    /// The procedure that the program would have called without us.
    #[inline(always)]
    pub fn real(&self) -> *const () {
        if !IS_PREPARED.load(Acquire) {
            host::shield(loading::prepare);
        }
        std::ptr::with_exposed_provenance(self.real.load(Acquire))
    }

    /// Times a call, which gets an `ierror` of ours if the program has omitted its own.
    ///
    /// # Safety
    /// `ierror` must be null or the address of an `INTEGER`.
    #[inline(always)]
    pub unsafe fn timed(&self, ierror: Word, call: impl FnOnce(Word)) -> Returned {
        let mut own = 0_i64;
        let ierror = match ierror {
            0 => (&raw mut own).expose_provenance(),
            given => given,
        };
        self.function().timed(|| {
            call(ierror);
            // SAFETY: the caller vouches for the address, or it is ours.
            unsafe { element::<c_int>(ierror, 0) }
        })
    }

    /// The count of `MPI_Psend_init`, which is a plain `INTEGER` in MPICH's older bindings.
    ///
    /// # Safety
    /// The word must be that argument of this procedure.
    pub unsafe fn partition_size_as_in_c(&self, count: Word) -> Option<Word> {
        let family = World::for_decoding()?.api.abi.family;
        // SAFETY: the caller vouches for the address.
        Some(unsafe {
            match self.form == Form::Classic && family != Family::OpenMpi {
                true => element::<c_int>(count, 0) as Word,
                false => element(count, 0),
            }
        })
    }

    /// What `MPI_Waitany` and its kin call the first request. The standard says 1, but in some of
    /// MPICH's versions `mpi_f08` says 0, so we ask it about a request that is complete at once.
    pub fn first_index(&self, api: &Api) -> Option<c_int> {
        type Waitany =
            unsafe extern "C" fn(&c_int, &mut Word, &mut c_int, &mut [u64; 4], &mut c_int);
        static IN_F08: OnceLock<Option<c_int>> = OnceLock::new();
        let abi = &api.abi;
        if self.form != Form::Modern || abi.family != Family::Mpich {
            return Some(1);
        }
        *IN_F08.get_or_init(|| {
            let is_waitany = |entry: &&Entry| {
                entry.form == Form::Modern && entry.function().symbol == c"MPI_Waitany"
            };
            let waitany =
                Some(ENTRIES.iter().find(is_waitany)?.real()).filter(|real| !real.is_null())?;
            let (nowhere, mut index) = (std::ptr::null_mut(), -1);
            // SAFETY: these are the standard's signatures, and MPICH's handles are Fortran's too.
            unsafe {
                let mut request = output(|request| {
                    (api.irecv)(
                        nowhere,
                        0,
                        abi.byte,
                        abi.proc_null,
                        0,
                        abi.comm_self,
                        request,
                    )
                })?;
                let waitany = std::mem::transmute::<*const (), Waitany>(waitany);
                waitany(&1, &mut request, &mut index, &mut [0; 4], &mut 0);
            }
            (0..=1).contains(&index).then_some(index)
        })
    }

    /// What C would have passed for a buffer. `None` if we cannot tell it from `MPI_IN_PLACE`.
    ///
    /// # Safety
    /// The word must be a buffer argument of this procedure.
    pub unsafe fn buffer_as_in_c(&self, buffer: Word) -> Option<Word> {
        let address = match self.has_descriptors.load(Relaxed) {
            // SAFETY: a descriptor starts with the address of its data.
            true => unsafe { element(buffer, 0) },
            false => buffer,
        };
        match constants::IN_PLACE.is_at(address)? {
            true => Some(World::for_decoding()?.api.abi.in_place),
            false => Some(address),
        }
    }
}
