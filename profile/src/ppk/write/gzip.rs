//! One gzip stream, put together from pieces that were compressed apart.
//!
//! Several gzip members would be simpler, but Java takes the end of one for the end of the file
//! whenever its source does not say that more bytes are ready.

use std::io::{self, Write};

use crc32fast::Hasher;
use flate2::Compression;
use flate2::write::DeflateEncoder;

const LEVEL: Compression = Compression::new(2);

/// Deflate, no time, Unix, and a comment by which we know our own files.
pub const HEADER: &[u8] = b"\x1f\x8b\x08\x10\0\0\0\0\0\x03rankprof\0";
/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];

/// The checksum and length of uncompressed bytes.
#[derive(Default)]
pub(super) struct Check {
    crc: Hasher,
    length: u32,
}

impl Check {
    pub fn append(&mut self, next: &Self) {
        self.crc.combine(&next.crc);
        self.length = self.length.wrapping_add(next.length);
    }

    /// Ends the stream.
    pub fn write_trailer(self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&LAST_BLOCK)?;
        out.write_all(&self.crc.finalize().to_le_bytes())?;
        out.write_all(&self.length.to_le_bytes())
    }
}

/// Deflate blocks that refer to nothing before them, and end at a whole byte.
pub(super) struct Deflated {
    pub bytes: Vec<u8>,
    pub check: Check,
}

impl Deflated {
    pub fn of(plain: &[u8]) -> io::Result<Self> {
        let mut encoder = DeflateEncoder::new(Vec::with_capacity(plain.len() / 2), LEVEL);
        encoder.write_all(plain)?;
        let mut crc = Hasher::new();
        crc.update(plain);
        Ok(Self {
            bytes: encoder.flush_finish()?,
            check: Check {
                crc,
                // gzip keeps the length modulo 2^32.
                length: plain.len() as u32,
            },
        })
    }

    pub fn write(&self, so_far: &mut Check, out: &mut impl Write) -> io::Result<()> {
        so_far.append(&self.check);
        out.write_all(&self.bytes)
    }
}
