//! Names, opens and reads the counters of `TAU_METRICS` through perf_event.
//!
//! A *source* is a group of events or a thread's CPU clock. A *reading* is a row of slots that only
//! grow: for each source, how long it was enabled, how long it was counting, and its counts.

mod cpu;
mod descriptor;
mod event;
mod layout;
mod names;
pub mod pfm;
mod plan;
pub mod presets;
mod source;
mod user_page;

pub use cpu::Cpu;
pub use event::Event;
pub use layout::{Formula, Layout, Metric};
pub use names::known_names;
pub use plan::Plan;
pub use source::Source;
