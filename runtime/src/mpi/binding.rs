//! How each language binding passes its arguments.
//!
//! Every method is unsafe for one reason: the word must be an argument of that kind, from a call
//! that MPI has accepted, and an index must lie within its array.

use std::ffi::c_int;
use std::marker::PhantomData;

use super::Word;
use super::abi::{Handle, element};
use super::api::Api;
use super::fortran::constants::STATUS_IGNORE;

/// The provided methods are those of the C binding.
pub trait Binding {
    /// A rank, or any other `int`.
    #[inline(always)]
    unsafe fn int(word: Word) -> c_int {
        word as c_int
    }

    /// A number of elements.
    #[inline(always)]
    unsafe fn count(word: Word) -> i64 {
        // SAFETY: see the module.
        unsafe { Self::int(word) }.into()
    }

    /// A count that is an `MPI_Count` in every form of its function.
    #[inline(always)]
    unsafe fn large_count(word: Word) -> i64 {
        word as i64
    }

    #[inline(always)]
    unsafe fn count_at(array: Word, index: usize) -> i64 {
        // SAFETY: see the module.
        unsafe { element::<c_int>(array, index) }.into()
    }

    #[inline(always)]
    unsafe fn comm(api: &Api, word: Word) -> Handle {
        api.abi.handle(word)
    }

    #[inline(always)]
    unsafe fn datatype(api: &Api, word: Word) -> Handle {
        api.abi.handle(word)
    }

    #[inline(always)]
    unsafe fn datatype_at(api: &Api, array: Word, index: usize) -> Handle {
        // SAFETY: see the module.
        unsafe { api.abi.handle_at(array, index) }
    }

    #[inline(always)]
    unsafe fn request_at(api: &Api, array: Word, index: usize) -> Handle {
        // SAFETY: see the module.
        unsafe { api.abi.handle_at(array, index) }
    }

    #[inline(always)]
    unsafe fn is_in_place(api: &Api, buffer: Word) -> bool {
        buffer == api.abi.in_place
    }

    #[inline(always)]
    unsafe fn op(api: &Api, word: Word) -> Handle {
        api.abi.handle(word)
    }

    #[inline(always)]
    unsafe fn window(api: &Api, word: Word) -> Handle {
        api.abi.handle(word)
    }

    unsafe fn session_at(api: &Api, address: Word) -> Handle {
        // SAFETY: see the module.
        unsafe { api.abi.handle_at(address, 0) }
    }

    /// `None` if we cannot tell.
    #[inline(always)]
    fn ignores_status(api: &Api, status: Word) -> Option<bool> {
        Some(status == api.abi.status_ignore)
    }
}

pub struct C;

impl Binding for C {}

/// The functions whose names end in `_c`.
pub struct LargeC;

impl Binding for LargeC {
    #[inline(always)]
    unsafe fn count(word: Word) -> i64 {
        word as i64
    }

    #[inline(always)]
    unsafe fn count_at(array: Word, index: usize) -> i64 {
        // SAFETY: see the module.
        unsafe { element(array, index) }
    }
}

/// Everything comes by address. A handle is an `INTEGER`, or in `mpi_f08` a type that holds one.
pub struct ByAddress<Count>(PhantomData<Count>);

pub type Fortran = ByAddress<c_int>;
pub type LargeFortran = ByAddress<i64>;

#[expect(
    clippy::undocumented_unsafe_blocks,
    reason = "the module states the one reason"
)]
impl<Count: Copy + Into<i64>> Binding for ByAddress<Count> {
    #[inline(always)]
    unsafe fn int(word: Word) -> c_int {
        unsafe { element(word, 0) }
    }

    #[inline(always)]
    unsafe fn count(word: Word) -> i64 {
        unsafe { Self::count_at(word, 0) }
    }

    #[inline(always)]
    unsafe fn count_at(array: Word, index: usize) -> i64 {
        unsafe { element::<Count>(array, index) }.into()
    }

    #[inline(always)]
    unsafe fn comm(api: &Api, word: Word) -> Handle {
        unsafe { (api.from_fortran.comm)(element(word, 0)) }
    }

    #[inline(always)]
    unsafe fn datatype(api: &Api, word: Word) -> Handle {
        unsafe { Self::datatype_at(api, word, 0) }
    }

    #[inline(always)]
    unsafe fn datatype_at(api: &Api, array: Word, index: usize) -> Handle {
        unsafe { (api.from_fortran.datatype)(element(array, index)) }
    }

    #[inline(always)]
    unsafe fn request_at(api: &Api, array: Word, index: usize) -> Handle {
        unsafe { (api.from_fortran.request)(element(array, index)) }
    }

    #[inline(always)]
    unsafe fn op(api: &Api, word: Word) -> Handle {
        unsafe { (api.from_fortran.op)(element(word, 0)) }
    }

    #[inline(always)]
    unsafe fn window(api: &Api, word: Word) -> Handle {
        unsafe { (api.from_fortran.window)(element(word, 0)) }
    }

    unsafe fn session_at(api: &Api, address: Word) -> Handle {
        unsafe { (api.from_fortran.session)(element(address, 0)) }
    }

    fn ignores_status(_: &Api, status: Word) -> Option<bool> {
        STATUS_IGNORE.is_at(status)
    }
}
