//! Merged XML, `tauprofile.xml`.

/// The version of our additions to TAU's format, kept in `<rankprof format="...">`.
pub const FORMAT_VERSION: u32 = 1;
