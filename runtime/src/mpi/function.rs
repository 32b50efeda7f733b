//! One wrapped function: where the real one is, and how a call to it is timed.

use std::ffi::{CStr, c_int};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rankprof_profile::names::MPI_GROUP;

use super::{callers, library};
use crate::arena::records::Node;
use crate::timer::{Kind, MESSAGE_MASK, Timer};
use crate::{host, thread};

/// How the program's calls come to a wrapper.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// We export its name.
    Exported,
    /// It is redirected, where the MPI has the function.
    Redirected,
    /// It is redirected only where the user asks, and otherwise costs nothing.
    OnRequest,
}

pub struct Function {
    pub symbol: &'static CStr,
    pub reach: Reach,
    pub wrapper: *const (),
    real: AtomicPtr<()>,
    timer: OnceLock<Option<&'static Timer>>,
}

// SAFETY: `wrapper` is the address of code, and the other fields are shareable.
unsafe impl Sync for Function {}

/// A call that has returned.
#[derive(Clone, Copy)]
pub struct Returned<R = c_int> {
    pub result: R,
    /// Where it was counted, if it was.
    pub node: Option<&'static Node>,
    pub function: &'static Function,
    /// The node's ticks before the call.
    earlier_ticks: u64,
}

impl<R> Returned<R> {
    /// How long the call took.
    #[inline(always)]
    pub fn ticks(&self) -> u64 {
        let total = self.node.map_or(0, |node| node.calls.sum.get());
        total.saturating_sub(self.earlier_ticks)
    }
}

impl Function {
    pub const fn new(symbol: &'static CStr, reach: Reach, wrapper: *const ()) -> Self {
        Self {
            symbol,
            reach,
            wrapper,
            real: AtomicPtr::new(ptr::null_mut()),
            timer: OnceLock::new(),
        }
    }

    pub fn name(&self) -> std::borrow::Cow<'static, str> {
        self.symbol.to_string_lossy()
    }

    /// The function that the program would have called without us.
    #[inline(always)]
    pub fn real(&self) -> *const () {
        let real = self.real.load(Acquire);
        if real.is_null() {
            self.find_real()
        } else {
            real
        }
    }

    /// The same, if it has been looked for and exists.
    pub fn known_real(&self) -> Option<*const ()> {
        Some(self.real.load(Acquire).cast_const()).filter(|real| !real.is_null())
    }

    pub fn set_real(&self, real: *const ()) {
        self.real.store(real.cast_mut(), Release);
    }

    #[cold]
    fn find_real(&self) -> *const () {
        let found = host::shield(|| {
            super::attach();
            library::function(self.symbol)
        });
        let Some(real) = found else {
            // This is how the dynamic linker would have ended the program.
            let name = self.name();
            host::say(format!(
                "the program called {name}, which no loaded library defines"
            ));
            // SAFETY: it only ends the process.
            unsafe { libc::_exit(127) }
        };
        self.set_real(real);
        real
    }

    #[inline(always)]
    pub fn timed<R>(&'static self, call: impl FnOnce() -> R) -> Returned<R> {
        /// An error handler may throw a C++ exception through us.
        struct Open(Option<&'static Timer>);
        impl Drop for Open {
            #[inline(always)]
            fn drop(&mut self) {
                if let Some(timer) = self.0 {
                    leave(timer);
                }
            }
        }
        let slot = callers::return_slot();
        let (timer, node) = self.enter(slot);
        let open = Open(timer);
        let returned = Returned {
            earlier_ticks: node.map_or(0, |node| node.calls.sum.get()),
            result: call(),
            node,
            function: self,
        };
        drop(open);
        if callers::IS_WANTED.load(Relaxed) && node.is_some() {
            std::hint::cold_path();
            // SAFETY: only wrappers time calls.
            unsafe { callers::record(self, slot, returned.ticks()) };
        }
        returned
    }

    /// Gives the timer if it was started, and its node if that counts.
    #[inline(never)]
    fn enter(&self, slot: usize) -> (Option<&'static Timer>, Option<&'static Node>) {
        let entered = thread::with_recorder(
            #[inline(always)]
            move |recorder| {
                // The same for all calls from one function, whatever the size of their wrappers'
                // frames, so that each ends one that a `longjmp` has left. It is below the
                // slot, which a function that has jumped here shares.
                let stack = match cfg!(target_arch = "x86_64") {
                    true => slot - 16,
                    false => thread::stack_address(),
                };
                let key = ptr::from_ref(self).addr();
                let node = recorder.enter_call(key, [stack, stack, 0], |_| self.define_timer())?;
                Some((
                    Some(recorder.innermost()),
                    recorder.counts(node).then_some(node),
                ))
            },
        );
        entered.unwrap_or_default()
    }

    fn define_timer(&self) -> Option<&'static Timer> {
        *self.timer.get_or_init(|| {
            let name = format!("{}()", self.name());
            Timer::new(&name, MPI_GROUP, MESSAGE_MASK, Kind::Mpi)
        })
    }
}

#[inline(never)]
fn leave(timer: &'static Timer) {
    thread::with_existing_recorder(
        #[inline(always)]
        move |recorder| recorder.leave_mpi(timer),
    );
}
