//! Carries the merge's messages over a communicator of our own.

use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::time::{Duration, Instant};

use super::Word;
use super::abi::SUCCESS;
use super::api::{Api, Owned, output};
use super::world::World;
use crate::output::Link;

/// Keeps each message's length within an `int`.
const MAX_PIECE: usize = 1 << 30;
const TAG: c_int = 0;

/// What comes before each message.
type Length = [u8; 8];
/// In its place, says that the sender has given up, and sends nothing more.
static FAREWELL: Length = [u8::MAX; 8];

pub struct MpiLink {
    api: &'static Api,
    rank: u32,
    size: u32,
    comm: Owned<'static>,
    /// The rank whose farewell has come in place of a message.
    quitter: Cell<Option<u32>>,
}

impl MpiLink {
    /// # Safety
    /// Every rank must call this, and drop the link before MPI is finalised.
    pub unsafe fn new(world: &'static World) -> Option<Self> {
        // SAFETY: a world exists only once MPI is initialised, and the caller vouches for the rest.
        let comm = unsafe { world.api.private_world() }?;
        let (rank, size) = world.place()?;
        Some(Self {
            api: world.api,
            rank,
            size,
            comm,
            quitter: Cell::default(),
        })
    }

    /// Ends a merge that this rank cannot go on with. Its neighbours learn of that when they next
    /// listen to it, and do the same. Until they have, it hears them out, so nobody is left waiting.
    pub fn give_up(&self) -> io::Result<()> {
        let neighbours = (0..u32::BITS).map(|bit| self.rank ^ 1 << bit);
        let (mut farewells, mut talking) = (Vec::new(), Vec::new());
        for rank in neighbours.filter(|&rank| rank < self.size) {
            // SAFETY: the buffer is static.
            farewells.push(unsafe { self.start_sending(&FAREWELL, rank) }?);
            if self.quitter.get() != Some(rank) {
                let length: &Cell<Length> = Box::leak(Box::default());
                // SAFETY: the buffer is never freed.
                talking.push((rank, length, unsafe { self.start_receiving(length, rank) }?));
            }
        }
        wait_until(|| {
            for at in (0..talking.len()).rev() {
                let (rank, length, request) = &mut talking[at];
                if !self.is_done(request)? {
                    continue;
                }
                if length.get() == FAREWELL {
                    talking.remove(at);
                } else {
                    self.receive_body(length.get(), *rank)?;
                    // SAFETY: as above.
                    *request = unsafe { self.start_receiving(length, *rank) }?;
                }
            }
            Ok(talking.is_empty())
        })?;
        (farewells.iter_mut()).try_for_each(|request| wait_until(|| self.is_done(request)))
    }

    /// It is synchronous, so the receiver is ready for what follows.
    ///
    /// # Safety
    /// The buffer must outlive the request.
    unsafe fn start_sending(&self, length: &Length, to: u32) -> io::Result<Word> {
        let (api, comm, buffer) = (self.api, self.comm.handle(), length.as_ptr().cast());
        // SAFETY: the caller vouches for the buffer.
        let start = |request| unsafe {
            (api.issend)(buffer, 8, api.abi.byte, to as c_int, TAG, comm, request)
        };
        output(start).ok_or_else(failure)
    }

    /// # Safety
    /// The buffer must outlive the request.
    unsafe fn start_receiving(&self, length: &Cell<Length>, from: u32) -> io::Result<Word> {
        let (api, comm, buffer) = (self.api, self.comm.handle(), length.as_ptr().cast());
        // SAFETY: the caller vouches for the buffer.
        let start = |request| unsafe {
            (api.irecv)(buffer, 8, api.abi.byte, from as c_int, TAG, comm, request)
        };
        output(start).ok_or_else(failure)
    }

    fn is_done(&self, request: &mut Word) -> io::Result<bool> {
        // SAFETY: the request is active until a test says that it is done.
        let test = |done| unsafe { (self.api.test)(request, done, self.api.abi.status_ignore) };
        Ok(output(test).ok_or_else(failure)? != 0)
    }

    fn receive_body(&self, length: Length, from: u32) -> io::Result<Vec<u8>> {
        let (api, comm, from) = (self.api, self.comm.handle(), from as c_int);
        let mut bytes = vec![0; u64::from_le_bytes(length) as usize];
        for piece in bytes.chunks_mut(MAX_PIECE) {
            let (buffer, length) = (piece.as_mut_ptr().cast(), piece.len() as c_int);
            let (byte, no_status) = (api.abi.byte, api.abi.status_ignore);
            // SAFETY: the buffer has that length.
            checked(unsafe { (api.recv)(buffer, length, byte, from, TAG, comm, no_status) })?;
        }
        Ok(bytes)
    }
}

impl Link for MpiLink {
    fn rank(&self) -> u32 {
        self.rank
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn send(&self, to: u32, bytes: &[u8]) -> io::Result<()> {
        let (api, comm) = (self.api, self.comm.handle());
        let length = (bytes.len() as u64).to_le_bytes();
        // SAFETY: the request is waited for at once.
        let mut request = unsafe { self.start_sending(&length, to) }?;
        wait_until(|| self.is_done(&mut request))?;
        bytes.chunks(MAX_PIECE).try_for_each(|piece| {
            let (buffer, length) = (piece.as_ptr().cast(), piece.len() as c_int);
            // SAFETY: the buffer has that length.
            checked(unsafe { (api.send)(buffer, length, api.abi.byte, to as c_int, TAG, comm) })
        })
    }

    fn receive(&self, from: u32) -> io::Result<Vec<u8>> {
        let length = Cell::default();
        // SAFETY: the request is waited for at once.
        let mut request = unsafe { self.start_receiving(&length, from) }?;
        wait_until(|| self.is_done(&mut request))?;
        if length.get() == FAREWELL {
            self.quitter.set(Some(from));
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        self.receive_body(length.get(), from)
    }
}

/// There is no deadline. The other rank may be hours from finishing, and may need this core, so a
/// long wait sleeps where MPI's own would spin.
fn wait_until(mut is_done: impl FnMut() -> io::Result<bool>) -> io::Result<()> {
    let since = Instant::now();
    while !is_done()? {
        match since.elapsed() {
            waited if waited < Duration::from_micros(500) => std::thread::yield_now(),
            waited => std::thread::sleep((waited / 16).min(Duration::from_millis(1))),
        }
    }
    Ok(())
}

fn checked(code: c_int) -> io::Result<()> {
    (code == SUCCESS).then_some(()).ok_or_else(failure)
}

fn failure() -> io::Error {
    io::Error::other("an MPI call failed")
}
