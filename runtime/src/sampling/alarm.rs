//! The timer and the signal that take a sample, chosen so that the program cannot notice either.
//!
//! The clock is the thread's time in user mode. It stands still in a system call, so the signal
//! never ends one with `EINTR`.
//!
//! The signal is the one that glibc keeps for `setuid`. glibc lets no program block, catch, reset or
//! wait for it, and its own handler ignores a timer's. We pass on all that are not a timer's.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_ulong, c_void};
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::{io, mem, ptr};

use rustc_hash::FxBuildHasher;

use super::signal_stack;
use super::table::SampleTable;

/// glibc's `SIGSETXID`.
const SIGNAL: c_int = 33;
/// The kernel's `MAKE_THREAD_CPUCLOCK(0, CPUCLOCK_VIRT)`.
const OWN_USER_TIME: libc::clockid_t = !0 << 3 | 4 | 1;
/// Its `CPUCLOCK_PROF`: user and system time, both counted in ticks.
const OWN_TICKS: libc::clockid_t = !0 << 3 | 4;

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// glibc's handler, once it has one.
static DISPLACED: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);
static PERIOD: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The id of this thread's alarm.
    static OWN: Cell<Option<c_int>> = const { Cell::new(None) };
}

/// The kernel's timer for one thread. It is neither inherited by `fork` nor kept by `exec`.
pub struct Alarm(c_int);

impl Alarm {
    pub fn start(table: &'static SampleTable, nanoseconds: u64) -> io::Result<Self> {
        claim_signal()?;
        PERIOD.store(nanoseconds, Relaxed);
        table.clocks.iter().for_each(|clock| clock.set(0));
        // SAFETY: zeroes are a valid event.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_notify_thread_id = rustix::thread::gettid().as_raw_nonzero().get();
        event.sigev_signo = SIGNAL;
        event.sigev_value.sival_ptr = ptr::from_ref(table).cast_mut().cast();
        let mut id: c_int = 0;
        // SAFETY: the kernel reads the event and writes the id.
        checked(unsafe { libc::syscall(libc::SYS_timer_create, OWN_USER_TIME, &event, &mut id) })?;
        let alarm = Self(id);
        OWN.set(Some(id));
        // A first period of random length gives threads that are shorter than a period their share.
        let random = FxBuildHasher.hash_one(event.sigev_notify_thread_id);
        if signal_stack::has_room() {
            set(id, 1 + random % nanoseconds)?;
        }
        Ok(alarm)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        OWN.set(OWN.get().filter(|&id| id != self.0));
        // SAFETY: the timer is ours.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.0) };
    }
}

/// Stops this thread's alarm, if it has one, and gives the nanoseconds that it had left.
pub fn suspend() -> Option<u64> {
    set(OWN.get()?, 0).ok()
}

/// Lets it go on, unless the thread's signal stack is now too small.
pub fn resume(left: u64) -> Option<()> {
    let id = OWN.get().filter(|_| signal_stack::has_room())?;
    let left = if left == 0 {
        PERIOD.load(Relaxed)
    } else {
        left
    };
    set(id, left).ok().map(drop)
}

/// Exchanges the nanoseconds until the next sample, of which 0 means never.
fn set(id: c_int, first: u64) -> io::Result<u64> {
    let time = |nanoseconds: u64| libc::timespec {
        tv_sec: (nanoseconds / 1_000_000_000) as _,
        tv_nsec: (nanoseconds % 1_000_000_000) as _,
    };
    let new = libc::itimerspec {
        it_interval: time(PERIOD.load(Relaxed)),
        it_value: time(first),
    };
    let mut old = new;
    // SAFETY: the kernel reads the new times and writes the old ones.
    checked(unsafe { libc::syscall(libc::SYS_timer_settime, id, 0, &new, &mut old) })?;
    Ok(old.it_value.tv_sec as u64 * 1_000_000_000 + old.it_value.tv_nsec as u64)
}

fn checked(result: c_long) -> io::Result<()> {
    match result {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The kernel's `struct sigaction`, as glibc's function refuses this signal.
#[repr(C)]
#[derive(Default)]
struct Action {
    handler: usize,
    flags: c_ulong,
    restorer: usize,
    mask: u64,
}

fn exchange_action(new: Option<&Action>) -> io::Result<Action> {
    let (new, mut old) = (new.map_or(ptr::null(), ptr::from_ref), Action::default());
    // SAFETY: both have the kernel's layout, and a new handler stays loaded.
    checked(unsafe {
        libc::syscall(
            libc::SYS_rt_sigaction,
            SIGNAL,
            new,
            &mut old,
            size_of::<u64>(),
        )
    })?;
    Ok(old)
}

/// Puts our handler in front, and tells whether it was there. glibc installs its own once, when the
/// first thread is started.
pub fn claim_signal() -> io::Result<bool> {
    let (flags, restorer) = machine::way_back().ok_or(io::ErrorKind::Unsupported)?;
    let ours = Action {
        handler: on_signal as Handler as usize,
        flags: flags | (libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK) as c_ulong,
        restorer,
        // No handler of the program's is to run inside ours, or jump out of it.
        mask: u64::MAX,
    };
    let remember = |old: Action| {
        if old.handler != ours.handler && old.handler > libc::SIG_IGN {
            DISPLACED.store(old.handler, Release);
        }
        old.handler == ours.handler
    };
    // glibc's must be known before ours can run, and may be installed between the two calls.
    let was_ours = remember(exchange_action(None)?);
    if !was_ours {
        remember(exchange_action(Some(&ours))?);
    }
    Ok(was_ours)
}

unsafe extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel describes the signal and the interrupted code. Only our timers send this
    // signal, each with a table that is never freed. A displaced handler is glibc's, of this type.
    unsafe {
        if (*info).si_code == libc::SI_TIMER {
            let table = &*(*info).si_value().sival_ptr.cast::<SampleTable>();
            // A timer's overrun lies where a sender's user id does.
            let periods = 1 + u64::from((*info).si_uid());
            let nanoseconds = real_time(table, periods * PERIOD.load(Relaxed));
            super::count(table, machine::instruction(&*context.cast()), nanoseconds);
        } else if let Some(glibc) =
            mem::transmute::<usize, Option<Handler>>(DISPLACED.load(Acquire))
        {
            glibc(signal, info, context);
        }
    }
}

/// Corrects a time that was counted in ticks. A thread that shares its core may run between ticks,
/// and then gets fewer than its due.
fn real_time(table: &SampleTable, by_ticks: u64) -> u64 {
    let is_first = table.clocks[0].get() == 0;
    let [exact, ticked] = [(libc::CLOCK_THREAD_CPUTIME_ID, 0), (OWN_TICKS, 1)].map(|(id, at)| {
        let mut now = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: the call only fills in the time, and is safe in a signal handler.
        unsafe { libc::clock_gettime(id, &mut now) };
        let now = now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64;
        let elapsed = now.saturating_sub(table.clocks[at].get());
        table.clocks[at].set(now);
        u128::from(elapsed)
    });
    let scaled = (u128::from(by_ticks) * exact).checked_div(ticked);
    scaled
        .filter(|_| !is_first)
        .map_or(by_ticks, |it| it as u64)
}

#[cfg(target_arch = "x86_64")]
mod machine {
    const SA_RESTORER: libc::c_ulong = 0x0400_0000;

    // Unwinders know a signal's frame by these very bytes, if no function seems to end before them.
    std::arch::global_asm!(
        ".pushsection .text",
        "nop",
        ".globl rankprof_return_from_signal",
        ".hidden rankprof_return_from_signal",
        "rankprof_return_from_signal:",
        "mov rax, {call}",
        "syscall",
        ".popsection",
        call = const libc::SYS_rt_sigreturn,
    );
    unsafe extern "C" {
        fn rankprof_return_from_signal();
    }

    /// The flags and the code by which a handler returns.
    pub fn way_back() -> Option<(libc::c_ulong, usize)> {
        Some((
            SA_RESTORER,
            rankprof_return_from_signal as *const () as usize,
        ))
    }

    pub fn instruction(context: &libc::ucontext_t) -> usize {
        context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
    }
}

#[cfg(target_arch = "aarch64")]
mod machine {
    /// The kernel has its own.
    pub fn way_back() -> Option<(libc::c_ulong, usize)> {
        Some((0, 0))
    }

    pub fn instruction(context: &libc::ucontext_t) -> usize {
        context.uc_mcontext.pc as usize
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod machine {
    pub fn way_back() -> Option<(libc::c_ulong, usize)> {
        None
    }

    pub fn instruction(_context: &libc::c_void) -> usize {
        0
    }
}
