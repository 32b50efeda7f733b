//! Carries the merge's messages over a communicator of our own.

use std::ffi::c_int;
use std::io;
use std::time::{Duration, Instant};

use super::Word;
use super::abi::SUCCESS;
use super::api::{Owned, output};
use super::world::World;
use crate::output::Link;

/// Keeps each message's length within an `int`.
const MAX_PIECE: usize = 1 << 30;
const TAG: c_int = 0;

pub struct MpiLink {
    world: &'static World,
    comm: Owned<'static>,
}

impl MpiLink {
    /// # Safety
    /// Every rank must call this, and drop the link before MPI is finalised.
    pub unsafe fn new(world: &'static World) -> Option<Self> {
        // SAFETY: a world exists only once MPI is initialised, and the caller vouches for the rest.
        let comm = unsafe { world.api.private_world() }?;
        Some(Self { world, comm })
    }

    /// Starts a request and waits for it. The other rank may be minutes from finishing, and may
    /// need this core, so a long wait sleeps where MPI's own would spin.
    fn complete(&self, start: impl FnOnce(*mut Word) -> c_int) -> io::Result<()> {
        let api = self.world.api;
        let mut request = output(start).ok_or_else(failure)?;
        let since = Instant::now();
        // SAFETY: the request is active until a test says that it is done.
        while output(|done| unsafe { (api.test)(&mut request, done, api.abi.status_ignore) })
            .ok_or_else(failure)?
            == 0
        {
            match since.elapsed() {
                waited if waited < Duration::from_micros(500) => std::thread::yield_now(),
                waited => std::thread::sleep((waited / 16).min(Duration::from_millis(1))),
            }
        }
        Ok(())
    }
}

impl Link for MpiLink {
    fn rank(&self) -> u32 {
        self.world.rank
    }

    fn size(&self) -> u32 {
        self.world.size
    }

    fn send(&self, to: u32, bytes: &[u8]) -> io::Result<()> {
        let (api, comm, to) = (self.world.api, self.comm.handle(), to as c_int);
        let length = (bytes.len() as u64).to_le_bytes();
        // The length is sent synchronously, so the receiver is ready for what follows.
        // SAFETY: the buffer outlives the request, which `complete` waits for.
        self.complete(|request| unsafe {
            (api.issend)(
                length.as_ptr().cast(),
                8,
                api.abi.byte,
                to,
                TAG,
                comm,
                request,
            )
        })?;
        bytes.chunks(MAX_PIECE).try_for_each(|piece| {
            // SAFETY: the buffer has that length.
            checked(unsafe {
                (api.send)(
                    piece.as_ptr().cast(),
                    piece.len() as c_int,
                    api.abi.byte,
                    to,
                    TAG,
                    comm,
                )
            })
        })
    }

    fn receive(&self, from: u32) -> io::Result<Vec<u8>> {
        let (api, comm, from) = (self.world.api, self.comm.handle(), from as c_int);
        let mut length = [0_u8; 8];
        let buffer = length.as_mut_ptr().cast();
        // SAFETY: the buffer outlives the request, which `complete` waits for.
        self.complete(|request| unsafe {
            (api.irecv)(buffer, 8, api.abi.byte, from, TAG, comm, request)
        })?;
        let mut bytes = vec![0; u64::from_le_bytes(length) as usize];
        for piece in bytes.chunks_mut(MAX_PIECE) {
            let (buffer, length) = (piece.as_mut_ptr().cast(), piece.len() as c_int);
            // SAFETY: the buffer has that length.
            checked(unsafe {
                (api.recv)(
                    buffer,
                    length,
                    api.abi.byte,
                    from,
                    TAG,
                    comm,
                    api.abi.status_ignore,
                )
            })?;
        }
        Ok(bytes)
    }
}

fn checked(code: c_int) -> io::Result<()> {
    (code == SUCCESS).then_some(()).ok_or_else(failure)
}

fn failure() -> io::Error {
    io::Error::other("an MPI call failed")
}
