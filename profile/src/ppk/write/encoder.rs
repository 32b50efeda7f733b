//! Numbers and texts as Java's `DataInputStream` reads them.

use crate::ThreadId;
use crate::losses::{Loss, Losses};
use crate::names::PATH_SEPARATOR;

/// Of each end of a text that is too long. Java's encoding at most doubles its size.
const KEPT_BYTES: usize = 16_000;

#[derive(Default)]
pub(super) struct Encoder {
    pub bytes: Vec<u8>,
    pub losses: Losses,
}

impl Encoder {
    pub fn integer(&mut self, number: u32) {
        self.bytes.extend_from_slice(&number.to_be_bytes());
    }

    /// The readers' limits keep every list far below 2^31 items.
    pub fn count(&mut self, items: usize) {
        self.integer(items as u32);
    }

    pub fn floats<const N: usize>(&mut self, numbers: [f64; N]) {
        (self.bytes).extend_from_slice(numbers.map(f64::to_be_bytes).as_flattened());
    }

    pub fn thread(&mut self, id: ThreadId) {
        for number in [id.node, id.context, id.thread] {
            self.integer(number);
        }
    }

    pub fn text(&mut self, text: &str) {
        let encoded = simd_cesu8::mutf8::encode(text);
        let Ok(length) = u16::try_from(encoded.len()) else {
            self.losses.add(Loss::LongText, 1);
            return self.text(&shortened(text));
        };
        self.bytes.extend_from_slice(&length.to_be_bytes());
        self.bytes.extend_from_slice(&encoded);
    }

    pub fn texts<'a>(&mut self, texts: impl ExactSizeIterator<Item = &'a str>) {
        self.count(texts.len());
        texts.for_each(|text| self.text(text));
    }
}

/// The checksum keeps names apart, and a call path stays one.
fn shortened(text: &str) -> String {
    let head = &text[..text.floor_char_boundary(KEPT_BYTES)];
    let tail = &text[text.ceil_char_boundary(text.len() - KEPT_BYTES)..];
    let is_path = text.contains(PATH_SEPARATOR);
    let joint = if is_path { PATH_SEPARATOR } else { "" };
    let checksum = crc32fast::hash(text.as_bytes());
    format!("{head}[...{checksum:08x}]{joint}[...]{tail}")
}
