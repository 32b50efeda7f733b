//! Files that appear whole or not at all, and never replace an earlier profile.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rankprof_profile::names::MERGED_FILE;
use tempfile::TempPath;

pub const DRAFT_PREFIX: &str = ".rankprof-draft-";

/// Where a profile is, and where the one that was in its place went.
pub struct Placed {
    pub path: PathBuf,
    pub earlier: Option<PathBuf>,
}

/// A file that is being written under a hidden name. Dropping it removes it.
pub struct Draft(TempPath);

impl Draft {
    pub fn create(directory: &Path) -> io::Result<(Self, File)> {
        fs::create_dir_all(directory)?;
        let mut builder = tempfile::Builder::new();
        // The umask narrows this, as for any file of the user's.
        builder
            .prefix(DRAFT_PREFIX)
            .permissions(Permissions::from_mode(0o666));
        let (file, path) = builder.tempfile_in(directory).map_err(cause)?.into_parts();
        crate::watcher::clear_after_death(&path);
        Ok((Self(path), file))
    }

    /// Writes a whole draft.
    pub fn write(
        directory: &Path,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> io::Result<Self> {
        let (draft, file) = Self::create(directory)?;
        fill_and_close(file, fill)?;
        Ok(draft)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Puts the draft in the place of an earlier state of the same profile.
    pub fn replace(self, target: &Path) -> io::Result<()> {
        Ok(self.0.persist(target)?)
    }

    /// Makes the draft the merged profile at `target`, or beside it if that is another user's.
    pub fn publish(self, target: &Path) -> io::Result<Placed> {
        let earlier = match move_aside(target) {
            // Only its owner may rename a file in a directory such as /tmp.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let path = reserve_dated_file(self.path(), target)?;
                self.replace(&path)?;
                return Ok(Placed {
                    path,
                    earlier: None,
                });
            }
            moved => moved?,
        };
        // A profile with a prefix is meant to lie beside others.
        let directory = target.parent().filter(|_| target.ends_with(MERGED_FILE));
        let text = directory.and_then(|directory| super::text_files::move_aside(directory).ok()?);
        Ok(Placed {
            earlier: self.take_name(target)?.or(earlier).or(text),
            path: target.to_owned(),
        })
    }

    /// Tells where the file of a job that was faster went.
    fn take_name(mut self, target: &Path) -> io::Result<Option<PathBuf>> {
        let mut earlier = None;
        loop {
            match self.0.persist_noclobber(target) {
                Ok(()) => return Ok(earlier),
                Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => {
                    self.0 = failure.path
                }
                // This file system has neither hard links nor a rename that refuses to replace.
                Err(failure) => {
                    let earlier = move_aside(target)?;
                    return Ok(failure.path.persist(target).map(|()| earlier)?);
                }
            }
            earlier = move_aside(target)?.or(earlier);
        }
    }
}

/// The system's error, without the name of a temporary file that means nothing to the user.
pub fn cause(error: io::Error) -> io::Error {
    let text = error.to_string();
    let system = text.split(" at path ").next().unwrap_or_default();
    io::Error::new(error.kind(), system)
}

pub fn fill_and_close(
    file: File,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    fill(&mut out)?;
    out.flush()?;
    close(out.into_parts().0)
}

/// Network file systems report a full disk or quota only now.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is ours, and is not used again.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Renames a file after the time when it was written, unless it is gone already.
pub fn move_aside(path: &Path) -> io::Result<Option<PathBuf>> {
    let moved = reserve_dated_file(path, path).and_then(|aside| {
        fs::rename(path, &aside).inspect_err(|_| drop(fs::remove_file(&aside)))?;
        Ok(aside)
    });
    match moved {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        moved => moved.map(Some),
    }
}

/// Makes an empty file that is named after `usual` and the time of the file `beside`.
fn reserve_dated_file(beside: &Path, usual: &Path) -> io::Result<PathBuf> {
    let stem = usual.file_stem().unwrap_or_default().to_string_lossy();
    reserve_dated(beside, &stem, ".xml", |path| {
        File::create_new(path).map(drop)
    })
}

/// Makes `STEM-TIME` beside a file, with that file's time, and numbered if the name is taken.
pub fn reserve_dated(
    beside: &Path,
    stem: &str,
    ending: &str,
    create: fn(&Path) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let written = beside
        .symlink_metadata()?
        .modified()?
        .max(std::time::UNIX_EPOCH);
    let time = humantime::format_rfc3339_seconds(written)
        .to_string()
        .replace(':', "");
    let mut number = String::new();
    for attempt in 2_u32.. {
        let path = beside.with_file_name(format!("{stem}-{time}{number}{ending}"));
        match create(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                number = format!("-{attempt}")
            }
            created => return created.map(|()| path),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}
