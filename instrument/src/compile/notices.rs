//! What the user should know about a build, said without drowning it.

use std::time::Duration;

use super::request::{Request, Stage};
use crate::cache::Memo;

const QUIET_TIME: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Notices(Vec<String>);

impl Notices {
    pub fn add(&mut self, notice: impl Into<String>) {
        self.0.push(notice.into());
    }

    /// Says each once for all of a build's sources, and again at each link, since the first time
    /// may have been in a test whose output the build system hid.
    pub fn say(self, request: &Request) {
        if request.is_trial || request.stage == Stage::Preprocess {
            return;
        }
        for notice in self.0 {
            if Memo::about(&[&notice]).is_first_in(QUIET_TIME) || request.stage == Stage::Link {
                eprintln!("instrument: {notice}");
            }
        }
    }
}
