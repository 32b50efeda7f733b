//! The file that a pack is written to: it appears whole or not at all.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use flate2::Crc;

use rankprof_profile::error::Fault;
pub(super) use rankprof_profile::whole_file::directory_of;
use rankprof_profile::whole_file::{Kind, WholeFile};

const PACK: Kind = Kind {
    name: "Parquet file",
    recognises: |start| start.starts_with(b"PAR1"),
};

/// Written through a shared reference, since polars keeps its writer and we need the checksums.
pub(super) struct Output(RefCell<State>);

struct State {
    whole: WholeFile,
    file: BufWriter<File>,
    unchecked: Range<u64>,
    crc: Crc,
}

impl Output {
    /// Starts a file that will replace `path`, which may be an earlier pack but nothing else.
    pub(super) fn create(path: &Path, input: &Path) -> Result<Self, Fault> {
        let whole = WholeFile::create(path, &[input], PACK).map_err(|error| error.message)?;
        let file = (whole.seekable()).ok_or("a pack cannot be written to a pipe or device")?;
        Ok(Self(RefCell::new(State {
            file: BufWriter::with_capacity(1 << 18, file.try_clone()?),
            whole,
            unchecked: 0..0,
            crc: Crc::new(),
        })))
    }

    /// The bytes written since the last call, and their CRC-32.
    pub(super) fn take_checksum(&self) -> (Range<u64>, u32) {
        let state = &mut *self.0.borrow_mut();
        let checked = (state.unchecked.clone(), state.crc.sum());
        state.unchecked.start = state.unchecked.end;
        state.crc.reset();
        checked
    }

    pub(super) fn commit(self) -> Result<(), Fault> {
        let State { whole, file, .. } = self.0.into_inner();
        super::seal::apply(&file.into_inner()?)?;
        Ok(whole.commit().map_err(|error| error.message)?)
    }
}

impl Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let state = &mut *self.0.borrow_mut();
        let written = state.file.write(bytes)?;
        state.crc.update(&bytes[..written]);
        state.unchecked.end += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.borrow_mut().file.flush()
    }
}
