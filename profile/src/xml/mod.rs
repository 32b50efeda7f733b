//! Merged XML, `tauprofile.xml`.

pub(crate) mod read;
mod write;

pub use write::{write_head, write_profile, write_tail, write_threads};

/// The version of our additions to TAU's format, kept in `<rankprof format="...">`.
pub const FORMAT_VERSION: u32 = 1;
