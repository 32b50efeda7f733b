//! ParaProf's packed profiles, `.ppk`.

pub(crate) mod read;
pub mod write;

/// `PPK` in 16-bit characters, with which the inflated file starts.
pub(crate) const MAGIC: &[u8] = b"\0P\0P\0K";
/// The newest version of the format.
pub(crate) const VERSION: u32 = 2;
