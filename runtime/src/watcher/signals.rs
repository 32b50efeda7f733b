//! Signals for the watcher. Launchers send them to a rank's process group, where the relay picks
//! them up, so no rank needs a handler. Both processes keep all signals blocked, and read them.

use std::ffi::c_int;
use std::mem;
use std::os::fd::{FromRawFd, OwnedFd};

use super::channel;

/// They ask where the ranks are. Programs ignore the first, which Open MPI and Slurm pass on.
/// MPICH's launcher passes on only the second, which its library catches.
pub const REQUESTS: [c_int; 2] = [libc::SIGURG, libc::SIGUSR1];
/// They come before a job is killed. Open MPI and Slurm send SIGCONT first.
pub const WARNINGS: [c_int; 5] = [
    libc::SIGCONT,
    libc::SIGTERM,
    libc::SIGINT,
    libc::SIGUSR2,
    libc::SIGXCPU,
];

/// The signals that have come for this process.
pub struct Inbox(pub OwnedFd);

impl Inbox {
    pub fn new() -> Option<Self> {
        let set = set_of(REQUESTS.into_iter().chain(WARNINGS).chain([libc::SIGCHLD]));
        // SAFETY: the set is initialised, and the new descriptor has no other owner.
        unsafe {
            let descriptor = libc::signalfd(-1, &set, libc::SFD_NONBLOCK);
            (descriptor >= 0).then(|| Self(OwnedFd::from_raw_fd(descriptor)))
        }
    }

    pub fn take(&self) -> Option<c_int> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        rustix::io::read(&self.0, &mut record).ok()?;
        Some(c_int::from_ne_bytes(*record.first_chunk()?))
    }
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: a zeroed set is empty, and the calls only write to it.
    unsafe {
        let mut set = mem::zeroed();
        signals
            .into_iter()
            .for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

/// Passes signals on until the watcher has ended.
pub fn relay(watcher: &OwnedFd) -> Option<u8> {
    let inbox = Inbox::new()?;
    while !channel::readable(&[Some(watcher), Some(&inbox.0)], None)[0] {
        while let Some(signal) = inbox.take() {
            channel::send(watcher, &signal, None);
        }
    }
    Some(0)
}

/// So that none of the program's handlers ever runs in a copy of it.
pub fn reset_handlers() {
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: the default action involves no code of ours.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

/// Ends this process after so many seconds, or with 0 calls that off.
pub fn die_after(seconds: u32) {
    let change = if seconds > 0 {
        libc::SIG_UNBLOCK
    } else {
        libc::SIG_BLOCK
    };
    // SAFETY: the set is initialised.
    unsafe {
        libc::alarm(seconds);
        libc::sigprocmask(change, &set_of([libc::SIGALRM]), std::ptr::null_mut());
    }
}

pub fn name(signal: c_int) -> String {
    macro_rules! one_of {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => stringify!($name).to_owned(),)*
                _ => format!("signal {signal}"),
            }
        };
    }
    one_of!(SIGABRT SIGALRM SIGBUS SIGFPE SIGHUP SIGILL SIGINT SIGKILL SIGPIPE SIGQUIT SIGSEGV SIGSYS
        SIGTERM SIGTRAP SIGUSR1 SIGUSR2 SIGXCPU SIGXFSZ)
}
