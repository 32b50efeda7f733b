//! Encodes the chunks of a trace file.

use serde::Serialize;

use super::{Call, FORMAT_VERSION, FRAME_BYTES, MAGIC, Name, Status, kind};

/// The next bytes of a file.
#[derive(Default)]
pub struct Chunks(Vec<u8>);

impl Chunks {
    /// Forgets the chunks so far, and keeps their memory.
    pub fn restart(&mut self, is_start_of_file: bool) {
        self.0.clear();
        if is_start_of_file {
            self.0.extend(MAGIC);
            self.0.extend(FORMAT_VERSION.to_le_bytes());
        }
    }

    /// What is to be written.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Adds the rank's status.
    pub fn status(&mut self, status: &Status) {
        self.serialized(kind::STATUS, status);
    }

    /// Adds a timer's name.
    pub fn name(&mut self, name: &Name) {
        self.serialized(kind::NAME, name);
    }

    /// Adds calls of one thread. They are smallest in the order of their ends.
    pub fn calls(&mut self, thread: u32, are_open: bool, calls: impl IntoIterator<Item = Call>) {
        let kind = if are_open {
            kind::OPEN_CALLS
        } else {
            kind::CALLS
        };
        self.chunk(kind, |out| {
            push_number(out, thread.into());
            let mut last_end = 0;
            for call in calls {
                push_number(out, call.timer.into());
                push_number(out, call.ended.wrapping_sub(last_end));
                push_number(out, call.ended.saturating_sub(call.started));
                last_end = call.ended;
            }
        });
    }

    fn serialized(&mut self, kind: u8, value: &impl Serialize) {
        self.chunk(kind, |out| {
            postcard::to_io(value, out).expect("a Vec takes any bytes");
        });
    }

    fn chunk(&mut self, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) {
        let start = self.0.len();
        self.0.extend([0; FRAME_BYTES]);
        self.0.push(kind);
        fill(&mut self.0);
        let (frame, body) = self.0[start..].split_at_mut(FRAME_BYTES);
        frame[..4].copy_from_slice(&(body.len() as u32).to_le_bytes());
        frame[4..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    }
}

#[inline(always)]
fn push_number(out: &mut Vec<u8>, number: u64) {
    leb128::write::unsigned(out, number).expect("a Vec takes any bytes");
}
