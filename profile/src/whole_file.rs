//! Outputs that appear whole or not at all, and replace nothing but an earlier output of their kind.
//!
//! ```no_run
//! # use std::{io::Write, path::Path};
//! use rankprof_profile::whole_file::{Kind, WholeFile};
//!
//! const PAGE: Kind = Kind {
//!     name: "earlier page",
//!     recognises: |start| start.starts_with(b"<!doctype html><!-- rankprof -->"),
//! };
//! let mut page = WholeFile::create(Path::new("run.html"), &[Path::new("run.xml")], PAGE)?;
//! page.write_all(b"<!doctype html><!-- rankprof -->")?;
//! page.commit()?;
//! # Ok::<(), rankprof_profile::error::Fault>(())
//! ```

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

use crate::Error;
use crate::error::Fault;

const DRAFT_PREFIX: &str = ".rankprof-draft-";
/// How much of an existing file tells its kind.
const START_BYTES: u64 = 4096;
const WRITE_BACK_BYTES: u64 = 8 << 20;
const OPEN_FILES: &str = "/proc/self/fd";

/// The files that an output may replace, besides empty ones.
#[derive(Clone, Copy)]
pub struct Kind {
    /// Ends the refusal "this exists and is no ...".
    pub name: &'static str,
    /// Whether a file that starts with these bytes, up to 4096 of them, is one.
    pub recognises: fn(&[u8]) -> bool,
}

/// A buffered file that nobody sees before [`Self::commit`]. Its errors name it.
pub struct WholeFile {
    out: BufWriter<File>,
    /// What the kernel has not been asked to write to the disk.
    unsent: Range<u64>,
    state: State,
    /// As the user gave it.
    shown: PathBuf,
    /// With links followed, so that they stay links.
    target: PathBuf,
    kind: Kind,
}

enum State {
    /// The kernel removes it, however the process ends.
    Nameless,
    /// On file systems that have no nameless files, such as NFS.
    Hidden(Draft),
    /// A pipe or a device, which takes the bytes as they come.
    Stream,
}

impl WholeFile {
    /// Starts a file, unless it would replace one of `inputs` or a file of another kind.
    pub fn create(path: &Path, inputs: &[&Path], kind: Kind) -> Result<Self, Error> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let (file, state) = open(path, &target, inputs, kind).map_err(|f| Error::new(path, f))?;
        Ok(Self {
            out: BufWriter::with_capacity(1 << 16, file),
            unsent: 0..0,
            state,
            shown: path.to_owned(),
            target,
            kind,
        })
    }

    /// The file under the buffer, for a writer that must read or seek. A pipe or device has none.
    pub fn seekable(&self) -> Option<&File> {
        (!matches!(self.state, State::Stream)).then(|| self.out.get_ref())
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<(), Error> {
        let shown = self.shown.clone();
        self.place().map_err(|fault| Error::new(&shown, fault))
    }

    fn place(mut self) -> Result<(), Fault> {
        self.out.flush()?;
        let Some(file) = self.seekable() else {
            return Ok(());
        };
        // Network file systems report a full disk only now.
        file.sync_all()?;
        // A job may have written its profile there in the meantime.
        if let Ok(earlier) = fs::metadata(&self.target) {
            check_kind(&self.target, self.kind)?;
            // Some file systems have no permissions to keep.
            let _ = file.set_permissions(earlier.permissions());
        }
        let open = Path::new(OPEN_FILES).join(file.as_raw_fd().to_string());
        let link = |to: &Path| {
            Ok(rustix::fs::linkat(
                CWD,
                &open,
                CWD,
                to,
                AtFlags::SYMLINK_FOLLOW,
            )?)
        };
        let draft = match self.state {
            State::Hidden(draft) => draft,
            _ if link(&self.target).is_ok() => return Ok(()),
            // A link replaces nothing, so that takes a second step.
            _ => Draft::create(directory_of(&self.target), link)?.0,
        };
        Ok(draft.finish(|draft| fs::rename(draft, &self.target))?)
    }

    fn named(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), Error::new(&self.shown, cause))
    }
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes).map_err(|cause| self.named(cause))?;
        self.unsent.end += written as u64;
        let length = self.unsent.end - self.unsent.start;
        if length >= WRITE_BACK_BYTES {
            let (file, start) = (self.out.get_ref().as_raw_fd(), self.unsent.start);
            // SAFETY: the call takes no pointer. It only starts the disk, so that the commit waits
            // less, and that reports any failure.
            unsafe {
                libc::sync_file_range(file, start as _, length as _, libc::SYNC_FILE_RANGE_WRITE)
            };
            self.unsent.start = self.unsent.end;
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().map_err(|cause| self.named(cause))
    }
}

fn open(path: &Path, target: &Path, inputs: &[&Path], kind: Kind) -> Result<(File, State), Fault> {
    let identity = |file: &Metadata| (file.dev(), file.ino());
    match fs::metadata(path) {
        Ok(existing) if existing.is_dir() => return Err(refusal("this is a directory")),
        Ok(existing) => {
            let mut inputs = inputs.iter().flat_map(fs::metadata);
            if inputs.any(|input| identity(&input) == identity(&existing)) {
                return Err(refusal("this is the input"));
            }
            if !existing.is_file() {
                return Ok((File::options().write(true).open(path)?, State::Stream));
            }
            check_kind(path, kind)?;
        }
        Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause.into()),
        Err(_) if path.is_symlink() => return Err(refusal("this is a link to nothing")),
        Err(_) if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            return Err(refusal("this names a directory"));
        }
        Err(_) => {}
    }
    // The umask narrows the permissions, as it does for any new file.
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    if Path::new(OPEN_FILES).is_dir()
        && let Ok(file) = rustix::fs::open(directory_of(target), flags, Mode::from(0o666))
    {
        return Ok((file.into(), State::Nameless));
    }
    let (draft, file) = Draft::create(directory_of(target), |path| File::create_new(path))?;
    Ok((file, State::Hidden(draft)))
}

fn check_kind(path: &Path, kind: Kind) -> Result<(), Fault> {
    let mut start = Vec::new();
    File::open(path)?
        .take(START_BYTES)
        .read_to_end(&mut start)?;
    match start.is_empty() || (kind.recognises)(&start) {
        true => Ok(()),
        false => Err(refusal(&format!("this exists and is no {}", kind.name))),
    }
}

fn refusal(cause: &str) -> Fault {
    format!("{cause}; name another output").into()
}

/// A directory of files that nobody sees before [`Self::commit`]. It must be new or empty.
pub struct WholeDirectory {
    draft: Draft,
    target: PathBuf,
    /// Then it stays, since it may be a mount point or a shell's working directory.
    exists: bool,
}

impl WholeDirectory {
    /// Starts a directory.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let failed = |fault| Error::new(path, fault);
        let exists = path.symlink_metadata().is_ok();
        if exists && !fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(failed(refusal("this exists and is no empty directory")));
        }
        let parent = if exists { path } else { directory_of(path) };
        let (draft, ()) = Draft::create(parent, |path| fs::create_dir(path)).map_err(failed)?;
        Ok(Self {
            draft,
            target: path.to_owned(),
            exists,
        })
    }

    /// Where to write the files.
    pub fn draft(&self) -> &Path {
        &self.draft.0
    }

    /// Puts the files in their place.
    pub fn commit(self) -> Result<(), Error> {
        let placed = self.draft.finish(|draft| match self.exists {
            true => move_entries(draft, &self.target),
            false => fs::rename(draft, &self.target),
        });
        placed.map_err(|cause| Error::new(&self.target, cause))
    }
}

/// Moves all that `draft` holds up into `parent`, or else nothing.
fn move_entries(draft: &Path, parent: &Path) -> io::Result<()> {
    if fs::read_dir(parent)?.count() > 1 {
        return Err(ErrorKind::DirectoryNotEmpty.into());
    }
    let names = fs::read_dir(draft)?.map(|entry| Ok(entry?.file_name()));
    let names = names.collect::<io::Result<Vec<_>>>()?;
    for (moved, name) in names.iter().enumerate() {
        fs::rename(draft.join(name), parent.join(name))
            .inspect_err(|_| (names[..moved].iter()).for_each(|name| remove(&parent.join(name))))?;
    }
    Ok(())
}

/// The directory that holds a file.
pub fn directory_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

/// Removes every unfinished output that has a name, then calls `end`, which should end the process.
/// Until it returns, no output is started, finished or given up.
pub fn discard_drafts(end: impl FnOnce()) {
    let drafts = drafts();
    for draft in drafts.iter() {
        // Under another name, a directory gets no more files from the threads that are writing.
        let aside = draft.with_added_extension("discarded");
        remove(fs::rename(draft, &aside).map_or(draft, |()| &aside));
    }
    end();
}

fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// A file or directory under a hidden name. Dropping it removes it.
struct Draft(PathBuf);

impl Draft {
    fn create<T>(
        directory: &Path,
        make: impl Fn(&Path) -> io::Result<T>,
    ) -> Result<(Self, T), Fault> {
        let mut drafts = drafts();
        let mut builder = tempfile::Builder::new();
        builder.prefix(DRAFT_PREFIX).disable_cleanup(true);
        let made = builder.make_in(directory, make);
        let (made, path) = made
            .map_err(|cause| match cause.kind() {
                ErrorKind::NotFound => format!("the directory {directory:?} does not exist"),
                kind => format!("cannot write in the directory {directory:?}: {kind}"),
            })?
            .into_parts();
        drafts.push(path.to_path_buf());
        Ok((Self(path.to_path_buf()), made))
    }

    /// A signal waits for `place`.
    fn finish(self, place: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let _drafts = drafts();
        place(&self.0)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let mut drafts = drafts();
        remove(&self.0);
        drafts.retain(|draft| *draft != self.0);
    }
}
