//! Names the functions of a compiled program, and selects among them with TAU's select files.
//!
//! This runs inside every rank, so it reads debug information only when a question needs it.

mod binary;
mod cxx;
mod debug_info;
mod image;
mod mangling;
mod selection;
mod symbols;

pub use binary::{Binary, Function};
pub use debug_info::Line;
pub use mangling::is_fortran_source;
pub use selection::{Choice, SELECT_SECTION, Selection, exclusions, matches_wildcards};
