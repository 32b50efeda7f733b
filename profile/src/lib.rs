//! The one data model of a profile, and each file format's reader and writer.
//!
//! The runtime links this crate into users' programs, so anything heavy sits behind a feature.

mod histogram;
mod model;
pub mod names;
mod spelling;
mod summary;
pub mod text;
pub mod xml;

pub use histogram::Histogram;
pub use model::{
    CallDetail, Definitions, EventRow, Profile, ThreadId, ThreadProfile, Timer, TimerRow, Value,
};
pub use summary::{Renumbering, Summary};
