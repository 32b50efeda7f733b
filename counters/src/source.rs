//! Opens and reads one source of one thread.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;

use perf_event_open_sys::ioctls;
use rustix::time::{ClockId, clock_gettime};

use crate::Event;
use crate::descriptor::Descriptor;
use crate::user_page::UserPage;

/// More than any CPU counts at once.
pub(crate) const MAX_GROUP: usize = 24;
/// The slots before a source's counts: the time enabled and the time counting.
pub(crate) const TIMES: usize = 2;

/// A group of events that are counted together, or a CPU clock.
pub struct Source(Kind);

enum Kind {
    CpuClock(libc::clockid_t),
    Group {
        /// The leader first.
        members: Vec<Descriptor>,
        /// One for each member, or none.
        pages: Vec<UserPage>,
    },
}

impl Source {
    pub(crate) fn cpu_clock() -> io::Result<Self> {
        let mut clock = 0;
        // SAFETY: the calling thread is alive.
        match unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) } {
            0 => Ok(Self(Kind::CpuClock(clock))),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }

    pub(crate) fn group(events: &[Event]) -> io::Result<Self> {
        let mut members: Vec<Descriptor> = Vec::new();
        let leader = |members: &[Descriptor]| Some(members.first()?.get()?.as_raw_fd());
        for event in events {
            members.push(Descriptor::new(event.open(leader(&members))?)?);
        }
        let mapped = events
            .iter()
            .zip(&members)
            .map(|(event, member)| UserPage::map(member.get().filter(|_| event.is_hardware())?));
        let pages = mapped.collect::<Option<_>>().unwrap_or_default();
        // SAFETY: this only starts our own events.
        if unsafe { ioctls::ENABLE(leader(&members).unwrap_or(-1), 0) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self(Kind::Group { members, pages }))
    }

    /// Gives `take` each slot's position and value, or fails if the program has closed the source.
    /// Only the thread that opened it may call this. It calls nothing in libc.
    #[inline]
    pub fn read_own(&self, mut take: impl FnMut(usize, u64)) -> Option<()> {
        match &self.0 {
            Kind::CpuClock(_) => {
                let now = clock_gettime(ClockId::ThreadCPUTime);
                take(TIMES, nanoseconds(now.tv_sec as u64, now.tv_nsec as u64));
                Some(())
            }
            Kind::Group { members, pages } => {
                read_pages(pages, &mut take).or_else(|| read_group(members, take))
            }
        }
    }

    /// The same from any thread of the process.
    pub fn read(&self, mut take: impl FnMut(usize, u64)) -> Option<()> {
        match &self.0 {
            Kind::CpuClock(clock) => {
                let mut now = libc::timespec::default();
                // SAFETY: it fills in `now`, or fails if the thread is gone.
                let is_read = unsafe { libc::clock_gettime(*clock, &mut now) } == 0;
                is_read.then(|| take(TIMES, nanoseconds(now.tv_sec as u64, now.tv_nsec as u64)))
            }
            Kind::Group { members, .. } => read_group(members, take),
        }
    }
}

#[inline]
fn nanoseconds(seconds: u64, rest: u64) -> u64 {
    seconds * 1_000_000_000 + rest
}

/// Gives all of the slots or none.
#[inline]
fn read_pages(pages: &[UserPage], take: &mut impl FnMut(usize, u64)) -> Option<()> {
    let (leader, others) = pages.split_first()?;
    let mut counts = [MaybeUninit::<u64>::uninit(); MAX_GROUP];
    let first = leader.read()?;
    for (count, page) in counts.iter_mut().zip(others) {
        count.write(page.read()?[TIMES]);
    }
    (0..=TIMES).for_each(|slot| take(slot, first[slot]));
    for (member, count) in counts.iter().take(others.len()).enumerate() {
        // SAFETY: the loop above has written it.
        take(TIMES + 1 + member, unsafe { count.assume_init() });
    }
    Some(())
}

#[inline]
fn read_group(members: &[Descriptor], mut take: impl FnMut(usize, u64)) -> Option<()> {
    let mut buffer = [MaybeUninit::<u8>::uninit(); 8 * (1 + TIMES + MAX_GROUP)];
    let (bytes, _) = rustix::io::read(members.first()?.get()?, &mut buffer).ok()?;
    // The first word is the number of members, which falls if the program closes one.
    let (_, slots) = bytes.as_chunks::<8>().0.split_first()?;
    (slots.len() == TIMES + members.len()).then(|| {
        for (slot, word) in slots.iter().enumerate() {
            take(slot, u64::from_ne_bytes(*word));
        }
    })
}
