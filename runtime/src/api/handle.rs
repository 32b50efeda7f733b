//! What a program holds in place of a timer or an event.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::events::Event;
use crate::process;
use crate::timer::Timer;

const ADDRESS_BITS: u32 = 48;
/// Made while nothing is measured. It is not null, so that the program does not ask again.
const IDLE: u64 = 0xa7c0 << ADDRESS_BITS;

pub trait Tagged: 'static {
    const TAG: u64;
}

impl Tagged for Timer {
    const TAG: u64 = 0xa7c1 << ADDRESS_BITS;
}

impl Tagged for Event {
    const TAG: u64 = 0xa7c2 << ADDRESS_BITS;
}

/// An address under a tag, by which null, a handle of the other kind and the contents of an
/// uninitialised variable are all told from a real one.
#[repr(transparent)]
pub struct Handle<T>(u64, PhantomData<T>);

impl<T: Tagged> Handle<T> {
    pub fn of(target: Option<&'static T>) -> Self {
        let word = match target {
            Some(target) => ptr::from_ref(target).expose_provenance() as u64 | T::TAG,
            // A signal handler has interrupted us, and the next try will do.
            None if process::get_if_started().is_some() => 0,
            None => IDLE,
        };
        Self(word, PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        let address = self.0 ^ T::TAG;
        // SAFETY: only `of` gives out tagged words, for things that live for ever.
        (address >> ADDRESS_BITS == 0)
            .then(|| unsafe { &*ptr::with_exposed_provenance(address as usize) })
    }
}

/// A C variable that holds a handle.
#[repr(transparent)]
pub struct Variable<T>(AtomicU64, PhantomData<T>);

impl<T: Tagged> Variable<T> {
    /// Of threads that race here, one wins.
    pub fn fill(&self, make: impl FnOnce() -> Option<&'static T>) {
        if self.0.load(Acquire) == 0 {
            let _ = (self.0).compare_exchange(0, Handle::of(make()).0, Release, Acquire);
        }
    }
}

/// Fortran's `integer :: h(2)`, which is too loosely aligned for one atomic word. The half with the
/// tag is written last and read first.
#[repr(C)]
pub struct Halves<T> {
    low: AtomicU32,
    high: AtomicU32,
    target: PhantomData<T>,
}

impl<T: Tagged> Halves<T> {
    #[inline(always)]
    pub fn handle(&self) -> Handle<T> {
        let high = u64::from(self.high.load(Acquire));
        Handle(high << 32 | u64::from(self.low.load(Relaxed)), PhantomData)
    }

    pub fn set(&self, target: Option<&'static T>) {
        let Handle(word, _) = Handle::of(target);
        self.low.store(word as u32, Relaxed);
        self.high.store((word >> 32) as u32, Release);
    }

    /// Threads that race here store the same thing, as one name is one timer.
    #[inline(always)]
    pub fn fill(&self, make: impl FnOnce() -> Option<&'static T>) {
        let handle = self.handle();
        if handle.get().is_none() && handle.0 != IDLE {
            self.set(make());
        }
    }
}
