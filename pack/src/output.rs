//! The file that a pack is written to: it appears whole or not at all.

use std::cell::RefCell;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use flate2::Crc;
use tempfile::NamedTempFile;

use rankprof_profile::error::Fault;

/// Written through a shared reference, since polars keeps its writer and we need the checksums.
pub(super) struct Output(RefCell<State>);

struct State {
    file: BufWriter<NamedTempFile>,
    unchecked: Range<u64>,
    crc: Crc,
}

impl Output {
    /// Starts a file that will replace `path`, which may be an earlier pack but nothing else.
    pub(super) fn create(path: &Path, input: &Path) -> Result<Self, Fault> {
        if let Ok(existing) = fs::metadata(path) {
            let input = fs::metadata(input)?;
            if (existing.dev(), existing.ino()) == (input.dev(), input.ino()) {
                return Err("this is the input; name another output with -o".into());
            }
            if !existing.is_file() || (existing.len() > 0 && !is_parquet(path)?) {
                return Err(
                    "this exists and is no Parquet file; name another output with -o".into(),
                );
            }
        }
        // The umask narrows these permissions, as it does for any new file.
        let file = tempfile::Builder::new()
            .prefix(".rankprof-pack-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(directory_of(path))
            .map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => {
                    format!("the directory {:?} does not exist", directory_of(path))
                }
                kind => format!("cannot write in its directory: {kind}"),
            })?;
        Ok(Self(RefCell::new(State {
            file: BufWriter::with_capacity(1 << 18, file),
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

    pub(super) fn commit(self, path: &Path) -> Result<(), Fault> {
        let file = self.0.into_inner().file.into_inner()?;
        super::seal::apply(file.as_file())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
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

pub(super) fn directory_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

fn is_parquet(path: &Path) -> io::Result<bool> {
    let mut magic = Vec::new();
    File::open(path)?.take(4).read_to_end(&mut magic)?;
    Ok(magic == b"PAR1")
}
