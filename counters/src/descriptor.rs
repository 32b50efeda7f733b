//! An event's file descriptor, in a program that knows nothing of it.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};

use rustix::ioctl::{Getter, Opcode, ioctl, opcode};
use rustix::process::{Resource, getrlimit};

const GET_ID: Opcode = opcode::read::<*mut u64>(b'$', 7);

/// The program may close it and use its number for a file, which we must neither read nor close.
pub struct Descriptor {
    number: RawFd,
    id: u64,
}

impl Descriptor {
    /// Moves it past the numbers that `select` can take, or as high as the limit allows. Counters
    /// get at most a quarter of the program's descriptors.
    pub fn new(opened: OwnedFd) -> io::Result<Self> {
        let limit = getrlimit(Resource::Nofile).current;
        let limit = limit.and_then(|limit| limit.try_into().ok());
        let limit: RawFd = limit.unwrap_or(RawFd::MAX);
        let lowest = (limit - limit / 4).min(libc::FD_SETSIZE as RawFd);
        let moved = rustix::io::fcntl_dupfd_cloexec(opened, lowest)?;
        if moved.as_raw_fd() >= lowest + limit / 4 {
            return Err(io::Error::from_raw_os_error(libc::EMFILE));
        }
        Ok(Self {
            id: id_of(moved.as_fd())?,
            number: moved.into_raw_fd(),
        })
    }

    /// `None` once the program has closed it.
    #[inline]
    pub fn get(&self) -> Option<BorrowedFd<'_>> {
        // SAFETY: until it has proved to be ours it is only asked for an id, which other files refuse.
        let borrowed = unsafe { BorrowedFd::borrow_raw(self.number) };
        (id_of(borrowed) == Ok(self.id)).then_some(borrowed)
    }
}

#[inline]
fn id_of(descriptor: BorrowedFd) -> rustix::io::Result<u64> {
    // SAFETY: this request writes one u64.
    unsafe { ioctl(descriptor, Getter::<GET_ID, u64>::new()) }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: it is still ours, and is not used again.
            unsafe { rustix::io::close(self.number) };
        }
    }
}
