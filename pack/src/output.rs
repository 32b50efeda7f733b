//! The file that a pack is written to: it appears whole or not at all.

use std::cell::RefCell;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use flate2::Crc;

use rankprof_profile::error::Fault;
use rankprof_profile::whole_file::{Kind, WholeFile};

const NOT_SEEKABLE: &str = "a pack cannot be written to a pipe or device";
const PACK: Kind = Kind {
    name: "Parquet file",
    recognises: |start| start.starts_with(b"PAR1"),
};

/// Written through a shared reference, since polars keeps its writer and we need the checksums.
pub(super) struct Output(RefCell<State>);

struct State {
    file: WholeFile,
    unchecked: Range<u64>,
    crc: Crc,
}

impl Output {
    /// Starts a file that will replace `path`, which may be an earlier pack but nothing else.
    pub(super) fn create(path: &Path, input: &Path) -> Result<Self, Fault> {
        let file = WholeFile::create(path, &[input], PACK).map_err(|error| error.message)?;
        file.seekable().ok_or(NOT_SEEKABLE)?;
        Ok(Self(RefCell::new(State {
            file,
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
        let mut file = self.0.into_inner().file;
        file.flush().map_err(unnamed)?;
        super::seal::apply(file.seekable().ok_or(NOT_SEEKABLE)?)?;
        Ok(file.commit().map_err(|error| error.message)?)
    }
}

impl Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let state = &mut *self.0.borrow_mut();
        let written = state.file.write(bytes).map_err(unnamed)?;
        state.crc.update(&bytes[..written]);
        state.unchecked.end += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.borrow_mut().file.flush().map_err(unnamed)
    }
}

/// The caller names the file.
fn unnamed(error: io::Error) -> io::Error {
    let named = error.downcast::<rankprof_profile::Error>();
    named.map_or_else(|error| error, |named| io::Error::other(named.message))
}
