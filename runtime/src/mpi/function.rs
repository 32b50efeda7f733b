//! One wrapped function: where the real one is, and how a call to it is timed.

use std::ffi::{CStr, c_int};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use rankprof_profile::names::MPI_GROUP;

use super::library;
use crate::arena::Link;
use crate::arena::records::{Node, Timer};
use crate::recorder::TimerId;
use crate::{host, process, thread};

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
    timer: Link<Timer>,
}

// SAFETY: `wrapper` is the address of code, and the other fields are shareable.
unsafe impl Sync for Function {}

/// A call that has returned.
pub struct Returned<R = c_int> {
    pub result: R,
    /// Where it was counted, if it was.
    pub node: Option<&'static Node>,
}

impl Function {
    pub const fn new(symbol: &'static CStr, reach: Reach, wrapper: *const ()) -> Self {
        Self {
            symbol,
            reach,
            wrapper,
            real: AtomicPtr::new(ptr::null_mut()),
            timer: Link::none(),
        }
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
            let name = self.symbol.to_string_lossy();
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
    pub fn timed<R>(&self, call: impl FnOnce() -> R) -> Returned<R> {
        /// An error handler may throw a C++ exception through us.
        struct Open(Option<&'static Node>);
        impl Drop for Open {
            #[inline(always)]
            fn drop(&mut self) {
                if let Some(node) = self.0 {
                    leave(node);
                }
            }
        }
        let open = Open(self.enter());
        Returned {
            result: call(),
            node: open.0,
        }
    }

    #[inline(never)]
    fn enter(&self) -> Option<&'static Node> {
        thread::with_recorder(|recorder| {
            let timer = self.timer.get().or_else(|| self.define_timer())?;
            recorder.enter(timer, thread::stack_address())
        })
    }

    #[cold]
    fn define_timer(&self) -> Option<TimerId> {
        host::shield(|| {
            let name = format!("{}()", self.symbol.to_string_lossy());
            let timer = process::get()?.timer(&name, MPI_GROUP)?;
            self.timer.set(timer);
            Some(timer)
        })
    }
}

#[inline(never)]
fn leave(node: &'static Node) {
    thread::with_existing_recorder(|recorder| {
        recorder.leave(node);
        Some(())
    });
}
