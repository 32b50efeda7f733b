//! Holds the body of a file until its head is known.

use std::io::{self, BufReader, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;

use crate::Error;

const MOST_IN_MEMORY: usize = 1 << 20;

/// Bytes in memory, or in a nameless file once they are many.
pub(crate) struct Spool {
    bytes: SpooledTempFile,
    directory: PathBuf,
}

impl Spool {
    pub fn new(directory: &Path) -> Self {
        Self {
            bytes: tempfile::spooled_tempfile_in(MOST_IN_MEMORY, directory),
            directory: directory.to_owned(),
        }
    }

    pub fn add(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.bytes.write_all(bytes).map_err(|cause| {
            let kind = cause.kind();
            let cause = format!("cannot write a scratch file there: {kind}");
            io::Error::new(kind, Error::new(&self.directory, cause))
        })
    }

    /// All that was added.
    pub fn read(mut self) -> io::Result<BufReader<SpooledTempFile>> {
        self.bytes.rewind()?;
        Ok(BufReader::with_capacity(1 << 18, self.bytes))
    }
}
