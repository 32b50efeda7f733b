//! Turns bytes into text without making two names one.

use std::borrow::Cow;
use std::io::{self, Read};

/// UTF-8, with each byte that is none taken as Latin-1. U+FFFD in their place would give two
/// different timers one name.
pub(crate) fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text.into()
}

/// A trimmed name with one space for each run of them, as ParaProf shows it.
pub(crate) fn single_spaced(name: &str) -> Cow<'_, str> {
    if !name.contains("  ") {
        return name.into();
    }
    let words = name.split(' ').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").into()
}

const CHUNK_BYTES: usize = 1 << 16;

/// [`text_of`] for a stream.
pub(super) struct Utf8<R> {
    bytes: R,
    /// Starts with `held` bytes that may begin a character.
    raw: Box<[u8]>,
    held: usize,
    text: io::Cursor<Vec<u8>>,
}

impl<R: Read> Utf8<R> {
    pub(super) fn new(bytes: R) -> Self {
        Self {
            bytes,
            raw: vec![0; CHUNK_BYTES].into(),
            held: 0,
            text: io::Cursor::default(),
        }
    }

    /// False at the end.
    fn refill(&mut self) -> io::Result<bool> {
        let fresh = self.bytes.read(&mut self.raw[self.held..])?;
        let end = self.held + fresh;
        let tail = self.raw[end.saturating_sub(3)..end].utf8_chunks().last();
        let begun = tail.map_or(&[][..], |chunk| chunk.invalid());
        let is_begun = str::from_utf8(begun).is_err_and(|error| error.error_len().is_none());
        self.held = if fresh > 0 && is_begun {
            begun.len()
        } else {
            0
        };

        self.text.set_position(0);
        let text = self.text.get_mut();
        text.clear();
        text.extend(text_of(&self.raw[..end - self.held]).as_bytes());
        self.raw.copy_within(end - self.held..end, 0);
        Ok(end > 0)
    }
}

impl<R: Read> Read for Utf8<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.text.position() == self.text.get_ref().len() as u64 && self.refill()? {}
        self.text.read(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_gives_the_same_wherever_its_reads_end() {
        let bytes = ["é𝛑€".as_bytes(), b"caf\xe9 \xe8\xf0\x9d"].concat();
        assert_eq!(text_of(&bytes), "é𝛑€café èð\u{9d}");
        for at in 0..bytes.len() {
            let (first, rest) = bytes.split_at(at);
            let read = io::read_to_string(Utf8::new(first.chain(rest))).unwrap();
            assert_eq!(read, text_of(&bytes));
        }
    }
}
