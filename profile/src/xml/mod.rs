//! Merged XML, `tauprofile.xml`.

pub(crate) mod read;
mod stream;
mod write;

pub use stream::{Piece, Writer};
pub use write::{
    Maker, SECTIONS, THREADS_SECTION, is_exported, write_around, write_profile, write_section,
    write_threads,
};

/// The version of our additions to TAU's format, kept in `<rankprof format="...">`.
pub const FORMAT_VERSION: u32 = 1;
