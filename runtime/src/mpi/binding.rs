//! How each language binding passes its arguments.
//!
//! Every method is unsafe for one reason: the word must be an argument of that kind, from a call
//! that MPI has accepted, and an index must lie within its array.

use std::ffi::c_int;

use super::Word;
use super::abi::{Handle, element};
use super::api::Api;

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
