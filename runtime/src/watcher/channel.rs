//! The socket between ranks and their watcher. Its name is abstract, so it leaves no file behind.

use std::ffi::OsString;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustc_hash::FxBuildHasher;
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType,
};
use rustix::process::{Pid, geteuid};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::ticket::Ticket;
use crate::arena::records::MAGIC;

const LONGEST_MESSAGE: usize = 1 << 15;
/// A name is bound and not listened on only while a watcher starts or ends.
const LONGEST_HANDOVER: Duration = Duration::from_millis(250);

/// From a rank.
#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The first comes with the arena.
    Ticket(Ticket),
    /// It comes with the XML of a rank that is ending early.
    Profile,
    /// The rank has seen to its profile itself.
    Saved,
}

/// From the watcher, when a rank may go.
pub type Answer = Option<Receipt>;

/// Says that a rank's profile is on disk.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub directory: OsString,
    pub is_first: bool,
}

pub enum Heard<T> {
    Message(T, Option<File>),
    Nothing,
    End,
}

pub fn socket() -> Option<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None).ok()
}

/// Reaches the job's watcher on this host. If there is none, it also gives the socket on which the
/// caller must start one; the kernel lets only one rank have that.
pub fn connect(
    job_key: &str,
    may_start: impl FnOnce() -> bool,
) -> Option<(OwnedFd, Option<OwnedFd>)> {
    let scope = (
        crate::metadata::host_name(),
        MAGIC,
        env!("CARGO_PKG_VERSION"),
    );
    let (user, scope) = (geteuid().as_raw(), FxBuildHasher.hash_one(scope));
    let name = format!("rankprof-watcher-{user}-{scope:x}-{job_key}");
    let address = SocketAddrUnix::new_abstract_name(name.as_bytes()).ok()?;
    let (line, since) = (socket()?, Instant::now());
    let (mut listener, mut may_start) = (None, Some(may_start));
    while let Err(error) = net::connect(&line, &address) {
        if since.elapsed() > LONGEST_HANDOVER || may_start.take().is_some_and(|ask| !ask()) {
            return None;
        }
        let new = socket()?;
        if error == Errno::CONNREFUSED && net::bind(&new, &address).is_ok() {
            net::listen(&new, i32::MAX).ok()?;
            net::connect(&line, &address).ok()?;
            listener = Some(new);
            break;
        }
        std::thread::sleep(since.elapsed().min(LONGEST_HANDOVER) / 4);
    }
    own_peer(&line).map(|_| (line, listener))
}

/// The process at the other end, unless it is another user's. Anyone can use an abstract name.
pub fn own_peer(socket: &OwnedFd) -> Option<Pid> {
    // Not through rustix, whose type has no room for the 0 of a peer in another PID namespace.
    let mut peer = libc::ucred {
        pid: 0,
        uid: !0,
        gid: !0,
    };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    let (level, option) = (libc::SOL_SOCKET, libc::SO_PEERCRED);
    // SAFETY: the buffer has the option's type and the stated length.
    unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            level,
            option,
            (&raw mut peer).cast(),
            &mut length,
        )
    };
    Pid::from_raw(peer.pid).filter(|_| peer.uid == geteuid().as_raw())
}

/// Never blocks, and raises no SIGPIPE.
pub fn send(socket: &OwnedFd, message: &impl Serialize, file: Option<BorrowedFd>) -> Option<()> {
    let bytes = postcard::to_stdvec(message).ok()?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if file.is_some() {
        control.push(SendAncillaryMessage::ScmRights(file.as_slice()));
    }
    let flags = SendFlags::NOSIGNAL | SendFlags::DONTWAIT;
    let sent = net::sendmsg(socket, &[IoSlice::new(&bytes)], &mut control, flags);
    sent.ok().map(drop)
}

/// Never blocks.
pub fn hear<T: DeserializeOwned>(socket: &OwnedFd) -> Heard<T> {
    let mut bytes = vec![0; LONGEST_MESSAGE];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    let length = match net::recvmsg(
        socket,
        &mut [IoSliceMut::new(&mut bytes)],
        &mut control,
        flags,
    ) {
        Err(Errno::AGAIN | Errno::INTR) => return Heard::Nothing,
        Ok(received) if received.bytes > 0 => received.bytes,
        _ => return Heard::End,
    };
    let file = control.drain().find_map(|item| match item {
        RecvAncillaryMessage::ScmRights(mut files) => files.next().map(File::from),
        _ => None,
    });
    postcard::from_bytes(&bytes[..length])
        .map_or(Heard::End, |message| Heard::Message(message, file))
}

/// `None` if the watcher has died, or takes too long.
pub fn await_answer(socket: &OwnedFd, patience: Duration) -> Option<Answer> {
    let since = Instant::now();
    loop {
        readable(
            &[Some(socket)],
            Some(patience.checked_sub(since.elapsed())?),
        );
        match hear(socket) {
            Heard::Message(answer, _) => return Some(answer),
            Heard::Nothing => {}
            Heard::End => return None,
        }
    }
}

/// Waits until one of these has something to read or has ended, and tells which.
pub fn readable(sources: &[Option<&OwnedFd>], longest: Option<Duration>) -> Vec<bool> {
    let entry = |source: &Option<&OwnedFd>| libc::pollfd {
        fd: source.map_or(-1, AsRawFd::as_raw_fd),
        events: libc::POLLIN,
        revents: 0,
    };
    let mut entries: Vec<_> = sources.iter().map(entry).collect();
    let milliseconds = longest.map_or(-1, |time| {
        i32::try_from(time.as_micros().div_ceil(1000)).unwrap_or(i32::MAX)
    });
    // SAFETY: the list has the stated length.
    unsafe {
        libc::poll(
            entries.as_mut_ptr(),
            entries.len() as libc::nfds_t,
            milliseconds,
        )
    };
    entries.iter().map(|entry| entry.revents != 0).collect()
}
