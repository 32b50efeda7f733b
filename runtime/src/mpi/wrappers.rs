//! The wrappers, which the build script derives from `functions.txt`.
//!
//! Each is sound for the same reason: its caller keeps the contract of the MPI function that it
//! stands for, it hands that function the same words, and it reads arguments only as the standard
//! defines them, once the call has succeeded.
#![allow(non_snake_case)]
#![allow(clippy::missing_transmute_annotations, clippy::too_many_arguments)]
#![allow(clippy::undocumented_unsafe_blocks)]

use std::ffi::c_int;
use std::mem::transmute;

use super::binding::{Binding, C, Fortran, LargeC, LargeFortran};
use super::callers::entry_point;
use super::completions::{self, Completed, Pending};
use super::fortran::{Entry, Form};
use super::function::{Function, Reach};
use super::statuses::{self, Transfer};
use super::{Word, lifecycle, requests, sessions};

include!(concat!(env!("OUT_DIR"), "/wrappers.rs"));
include!(concat!(env!("OUT_DIR"), "/fortran.rs"));
