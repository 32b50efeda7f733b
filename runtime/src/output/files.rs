//! Files that appear whole or not at all, and never replace an earlier profile.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rankprof_profile::{Profile, text};
use tempfile::TempPath;

/// A file that is being written under a hidden name. Dropping it removes it.
pub struct Draft(TempPath);

impl Draft {
    pub fn create(directory: &Path) -> io::Result<(Self, File)> {
        fs::create_dir_all(directory)?;
        let mut builder = tempfile::Builder::new();
        // The umask narrows this, as for any file of the user's.
        builder
            .prefix(".rankprof-draft-")
            .permissions(Permissions::from_mode(0o666));
        let (file, path) = builder.tempfile_in(directory).map_err(cause)?.into_parts();
        Ok((Self(path), file))
    }

    /// Writes a whole draft.
    pub fn write(
        directory: &Path,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> io::Result<Self> {
        let (draft, file) = Self::create(directory)?;
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out)?;
        out.flush()?;
        close(out.into_parts().0)?;
        Ok(draft)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Puts the draft in the place of an earlier state of the same profile.
    pub fn replace(self, target: &Path) -> io::Result<()> {
        Ok(self.0.persist(target)?)
    }

    /// Gives the draft its name. Tells where an earlier file of that name went.
    pub fn publish(mut self, target: &Path) -> io::Result<Option<PathBuf>> {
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

/// Network file systems report a full disk or quota only now.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is ours, and is not used again.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Renames a file after the time when it was written, unless it is gone already.
fn move_aside(path: &Path) -> io::Result<Option<PathBuf>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, ending) = name
        .strip_suffix(".xml")
        .map_or((&*name, ""), |stem| (stem, ".xml"));
    let moved = reserve_dated(path, stem, ending, |aside| {
        File::create_new(aside).map(drop)
    })
    .and_then(|aside| {
        fs::rename(path, &aside).inspect_err(|_| drop(fs::remove_file(&aside)))?;
        Ok(aside)
    });
    match moved {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        moved => moved.map(Some),
    }
}

/// Makes `STEM-TIME` beside a file, with that file's time, and numbered if the name is taken.
fn reserve_dated(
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

/// Readies a directory for text profiles. Those of an earlier run, which readers would mix with
/// ours, move to a directory that it names.
pub fn clear_for_text(directory: &Path, job_key: &str) -> io::Result<Option<PathBuf>> {
    fs::create_dir_all(directory)?;
    super::directory::probe(directory)?;
    let names = fs::read_dir(directory)?
        .flatten()
        .map(|entry| entry.file_name());
    let earlier: Vec<_> = names
        .filter(|name| name.to_str().and_then(text::thread_of).is_some())
        .collect();
    let is_ours = |name: &std::ffi::OsStr| {
        fs::read_to_string(directory.join(name)).is_ok_and(|text| text.contains(job_key))
    };
    let Some(first) = earlier.first().filter(|name| !is_ours(name)) else {
        return Ok(None);
    };
    let aside = reserve_dated(&directory.join(first), "profiles", "", |path| {
        fs::create_dir(path)
    })?;
    for name in &earlier {
        fs::rename(directory.join(name), aside.join(name))?;
    }
    Ok(Some(aside))
}

/// Writes one rank's text profiles.
pub fn write_text(directory: &Path, profile: &Profile) -> io::Result<()> {
    for thread in &profile.threads {
        let draft = Draft::write(directory, |out| {
            text::write_thread(&profile.definitions, thread, 0, out)
        })?;
        draft.publish(&directory.join(text::file_name(thread.id)))?;
    }
    Ok(())
}
