//! The one data model of a profile, and each file format's reader and writer.
//!
//! The runtime links this crate into users' programs, so the pack, which needs polars, is a crate
//! of its own.

pub mod activity;
pub mod compact;
pub mod error;
mod histogram;
pub mod input;
pub mod kind;
pub mod limits;
pub mod losses;
mod model;
pub mod names;
pub mod parallel;
pub mod ppk;
mod spelling;
mod spool;
pub mod statistics;
mod summary;
pub mod text;
pub mod trace;
pub mod whole_file;
pub mod xml;

pub use error::Error;
pub use histogram::Histogram;
pub use model::{
    CallDetail, Definitions, EventRow, Profile, ThreadId, ThreadProfile, Timer, TimerRow, Value,
};
pub use spelling::steers_terminal;
pub use summary::{NameCounts, Parting, Renumbering, Summary, TimerSummary};
