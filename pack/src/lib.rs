//! The pack: a whole profile as one plain Parquet file. `docs/pack.md` describes the layout.

mod columns;
mod footer;
mod frame;
mod group;
mod output;
mod pages;
mod read;
mod seal;
mod streams;
mod tables;
mod write;

use std::path::Path;

use rankprof_profile::{Error, input::Input};
pub use write::write;

/// The version of the layout, kept in the footer.
pub const FORMAT_VERSION: u32 = 1;

/// Opens a profile of any format, a pack included.
pub fn open(path: &Path) -> Result<Input, Error> {
    Input::open_with(path, |path| Ok(Box::new(read::PackReader::open(path)?)))
}
