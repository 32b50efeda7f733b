//! The rank's file. It is written by bare system calls, at which no thread can be cancelled.

use std::os::fd::OwnedFd;
use std::path::{self, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use rankprof_profile::trace::{DIRECTORY_PREFIX, EXTENSION};
use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;

use crate::arena::SharedFile;
use crate::output::Job;
use crate::process::{SETTINGS, START};

const FLAGS: OFlags = OFlags::WRONLY.union(OFlags::CLOEXEC);

pub struct TraceFile {
    /// Absolute, since the program may change its directory.
    pub path: PathBuf,
    /// The bytes that were free on the file system at first, where it says.
    pub room: Option<u64>,
    file: SharedFile,
}

/// As of the present working directory.
fn directory_of(job: &Job) -> io::Result<PathBuf> {
    let settings = &SETTINGS.settings;
    let parent = match &settings.trace_directory {
        unset if unset.as_os_str().is_empty() => &settings.directory,
        chosen => chosen,
    };
    path::absolute(parent.join(format!("{DIRECTORY_PREFIX}{}", job.key)))
}

impl TraceFile {
    /// Each job has a directory of its own, and no file is ever replaced.
    pub fn create(job: &Job) -> io::Result<Self> {
        let directory = directory_of(job)?;
        let started = START.time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let name = format!("{}-{:x}.{EXTENSION}", job.rank, started.as_nanos());
        let path = directory.join(name);
        let flags = FLAGS | OFlags::CREATE | OFlags::EXCL;
        let open = || {
            fs::create_dir_all(&directory)?;
            io::Result::Ok(rustix::fs::open(&path, flags, Mode::from_raw_mode(0o666))?)
        };
        // A rank that moves its file away may remove the directory between the two steps.
        let file = open().or_else(|_| open())?;
        let disk = rustix::fs::fstatvfs(&file).ok();
        Ok(Self {
            path,
            room: (disk.filter(|disk| disk.f_blocks > 0))
                .map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize)),
            file: SharedFile::keep(file)?,
        })
    }

    /// Moves the finished file to where it would be made now, as the profile's directory follows the
    /// working directory. It stays where a rename cannot do that.
    pub fn settle(&mut self, job: &Job) -> Option<()> {
        let (old, new) = (self.path.parent()?, directory_of(job).ok()?);
        (old != new).then_some(())?;
        let path = new.join(self.path.file_name()?);
        let moved = fs::create_dir_all(&new).and_then(|()| fs::rename(&self.path, &path));
        // This succeeds only for the last rank to leave.
        let _ = fs::remove_dir(if moved.is_ok() { old } else { &new });
        moved.ok().map(|()| self.path = path)
    }

    fn descriptor(&mut self) -> io::Result<&OwnedFd> {
        if self.file.get().is_none() {
            let reopened = rustix::fs::open(&self.path, FLAGS, Mode::empty())?;
            // The new descriptor may have the old one's number, which dropping that would close.
            std::mem::forget(std::mem::replace(
                &mut self.file,
                SharedFile::keep(reopened)?,
            ));
        }
        self.file.get().ok_or(io::ErrorKind::NotFound.into())
    }

    pub fn write_at(&mut self, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        let file = self.descriptor()?;
        while !bytes.is_empty() {
            match retry_on_intr(|| rustix::io::pwrite(file, bytes, offset))? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => (offset, bytes) = (offset + written as u64, &bytes[written..]),
            }
        }
        Ok(())
    }

    pub fn end_at(&mut self, length: u64) -> io::Result<()> {
        Ok(rustix::fs::ftruncate(self.descriptor()?, length)?)
    }
}
