//! The one data model of a profile, and each file format's reader and writer.
//!
//! The runtime links this crate into users' programs, so anything heavy sits behind a feature.

#[cfg(feature = "read")]
mod error;
mod histogram;
#[cfg(feature = "read")]
pub mod input;
#[cfg(feature = "read")]
pub mod kind;
mod model;
pub mod names;
#[cfg(feature = "pack")]
pub mod pack;
mod spelling;
#[cfg(feature = "read")]
pub mod statistics;
mod summary;
pub mod text;
pub mod xml;

#[cfg(feature = "read")]
pub use error::Error;
pub use histogram::Histogram;
pub use model::{
    CallDetail, Definitions, EventRow, Profile, ThreadId, ThreadProfile, Timer, TimerRow, Value,
};
pub use summary::{Renumbering, Summary};
