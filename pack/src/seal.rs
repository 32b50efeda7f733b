//! The footer's own checksum. polars can panic on a damaged footer, so this is checked first, on
//! the bytes.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use flate2::Crc;

use crate::footer::FORMAT_KEY;
use rankprof_profile::error::{Fault, check_version};

pub(super) const KEY: &str = "rankprof.crc32";
/// The checksum's value while it is being computed.
pub(super) const UNSEALED: &str = "00000000";

/// Fills in the checksum of a finished file.
pub(super) fn apply(file: &File) -> Result<(), Fault> {
    let mut footer = RawFooter::read(file)?;
    let place = footer.value_of(KEY)?;
    let sum = footer.checksum(place.clone());
    Ok(file.write_all_at(sum.as_bytes(), footer.start + place.start as u64)?)
}

/// Accepts only a pack of a known format whose footer is as it was written.
pub(super) fn check(file: &File) -> Result<(), Fault> {
    let mut footer = RawFooter::read(file)?;
    let version = String::from_utf8_lossy(&footer.bytes[footer.value_of(FORMAT_KEY)?]);
    check_version(&version, super::FORMAT_VERSION)?;
    let place = footer.value_of(KEY)?;
    let stored = footer.bytes[place.clone()].to_vec();
    if stored != footer.checksum(place).as_bytes() {
        return Err("footer: the pack is damaged, or another program has rewritten it".into());
    }
    Ok(())
}

struct RawFooter {
    start: u64,
    bytes: Vec<u8>,
}

impl RawFooter {
    /// A Parquet file ends with its footer, the footer's length and `PAR1`.
    fn read(file: &File) -> Result<Self, Fault> {
        let lacking = "footer: there is none; the file is damaged or cut short";
        let mut tail = [[0; 4]; 2];
        let end = file.metadata()?.len().checked_sub(8).ok_or(lacking)?;
        file.read_exact_at(tail.as_flattened_mut(), end)?;
        let length = u32::from_le_bytes(tail[0]);
        let start = end.checked_sub(length.into());
        let start = start.filter(|_| &tail[1] == b"PAR1").ok_or(lacking)?;
        let mut bytes = vec![0; length as usize];
        file.read_exact_at(&mut bytes, start)?;
        Ok(Self { start, bytes })
    }

    /// In Thrift a short value follows its key after one byte for the field and one for the length.
    fn value_of(&self, key: &str) -> Result<Range<usize>, Fault> {
        let find = || {
            let start = memchr::memmem::rfind(&self.bytes, key.as_bytes())? + key.len() + 2;
            let end = start + usize::from(*self.bytes.get(start - 1)?);
            (end <= self.bytes.len()).then_some(start..end)
        };
        find().ok_or_else(|| format!("a Parquet file, but no pack: its footer has no {key}").into())
    }

    fn checksum(&mut self, place: Range<usize>) -> String {
        self.bytes[place].fill(b'0');
        let mut crc = Crc::new();
        crc.update(&self.bytes);
        format!("{:08x}", crc.sum())
    }
}
