//! What the `rankprof` crate is built on. That crate documents it.
#![allow(missing_docs)]

use super::session;
pub use super::session::{begin_warm_up, end_warm_up};
pub use super::timers::add_bytes;
pub use crate::control::{dump, purge, set_enabled};
use crate::manual::{self, USER_GROUP};
pub use crate::timer::Timer;
use crate::{events, host};

pub fn timer(name: &str) -> Option<&'static Timer> {
    manual::timer(name.as_bytes(), USER_GROUP)
}

pub fn start(timer: &'static Timer) {
    manual::start(timer);
}

pub fn start_named(name: &str) -> Option<&'static Timer> {
    manual::start_named(name.as_bytes(), USER_GROUP)
}

pub fn end_scope(timer: &'static Timer) {
    manual::end_scope(timer);
}

pub fn event(name: &str, value: f64) {
    events::record_named(name.as_bytes(), value, false);
}

pub fn metadata(name: &str, value: &str) {
    host::shield(|| session::set_metadata(name.as_bytes(), value.as_bytes()));
}
