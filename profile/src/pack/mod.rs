//! The pack: a whole profile as one plain Parquet file. `docs/pack.md` describes the layout.

mod columns;
mod footer;
mod output;
mod read;
mod seal;
mod write;

pub(crate) use read::PackReader;
pub use write::write;

/// The version of the layout, kept in the footer.
pub const FORMAT_VERSION: u32 = 1;
