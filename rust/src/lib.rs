//! Timers for Rust programs. A program that uses this crate also has its MPI calls timed, and writes
//! `tauprofile.xml` when it ends. Without the feature `enabled` it all compiles to nothing.
//!
//! ```no_run
//! #[rankprof::timed]
//! fn solve(steps: u32) {
//!     for _ in 0..steps {
//!         let _timer = rankprof::scope!("step");
//!         rankprof::event("residual", 0.5);
//!     }
//! }
//!
//! rankprof::warm_up(|| solve(1));
//! solve(100);
//! ```

use std::marker::PhantomData;

pub use rankprof_macros::timed;
#[cfg(feature = "enabled")]
use rankprof_runtime::for_rust as runtime;

/// Starts a timer, and gives the [`Scope`] that stops it. With no name it is named after the
/// enclosing function. For a name that changes, use [`Scope::named`].
#[macro_export]
macro_rules! scope {
    () => {{
        fn here() {}
        $crate::scope!(@ || ::std::any::type_name_of_val(&here).trim_end_matches("::here"))
    }};
    (@ $name:expr) => {{
        static SITE: $crate::Site = $crate::Site::new();
        SITE.start($name)
    }};
    ($name:literal) => {
        $crate::scope!(@ || $name)
    };
}

/// A running timer, which stops when this is dropped. It belongs to the thread that started it.
#[must_use = "the timer stops when this is dropped, so bind it to a name"]
pub struct Scope {
    #[cfg(feature = "enabled")]
    timer: Option<&'static runtime::Timer>,
    thread: PhantomData<*const ()>,
}

impl Scope {
    /// Starts the timer of this name. It costs a little more than [`scope!`].
    #[inline]
    #[cfg_attr(not(feature = "enabled"), allow(unused_variables))]
    pub fn named(name: &str) -> Self {
        Self {
            #[cfg(feature = "enabled")]
            timer: runtime::start_named(name),
            thread: PhantomData,
        }
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        #[cfg(feature = "enabled")]
        if let Some(timer) = self.timer {
            runtime::end_scope(timer);
        }
    }
}

/// Where [`scope!`] keeps its timer.
#[doc(hidden)]
#[derive(Default)]
pub struct Site {
    #[cfg(feature = "enabled")]
    timer: std::sync::OnceLock<Option<&'static runtime::Timer>>,
}

impl Site {
    pub const fn new() -> Self {
        Self {
            #[cfg(feature = "enabled")]
            timer: std::sync::OnceLock::new(),
        }
    }

    #[inline]
    #[cfg_attr(not(feature = "enabled"), allow(unused_variables))]
    pub fn start(&self, name: impl FnOnce() -> &'static str) -> Scope {
        Scope {
            #[cfg(feature = "enabled")]
            timer: (self.timer.get_or_init(|| runtime::timer(name())))
                .inspect(|timer| runtime::start(timer)),
            thread: PhantomData,
        }
    }
}

/// Runs `work` with no timer starting, then forgets all that this rank has measured and turns timers
/// on. The work is in neither the profile nor the timeline.
pub fn warm_up<T>(work: impl FnOnce() -> T) -> T {
    /// Ends the warm-up, also in a panic.
    struct WarmUp;
    impl Drop for WarmUp {
        fn drop(&mut self) {
            #[cfg(feature = "enabled")]
            runtime::end_warm_up();
        }
    }
    #[cfg(feature = "enabled")]
    runtime::begin_warm_up();
    let _warm_up = WarmUp;
    work()
}

macro_rules! forwarded {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        $(#[$doc])*
        #[inline]
        #[cfg_attr(not(feature = "enabled"), allow(unused_variables))]
        pub fn $name($($parameter: $type),*) {
            #[cfg(feature = "enabled")]
            runtime::$name($($parameter),*);
        }
    )*};
}

forwarded! {
    /// Adds a value to a user event's count, min, max, mean and standard deviation.
    fn event(name: &str, value: f64);
    /// Adds to the bytes that the innermost running timer has moved, which gives it a bandwidth.
    fn add_bytes(bytes: u64);
    /// Sets an entry of this rank's metadata.
    fn metadata(name: &str, value: &str);
    /// While this is off no timer starts, and its time goes to the timers that are running.
    fn set_enabled(is_enabled: bool);
    /// Forgets all that this rank has measured. Running timers go on from now.
    fn purge();
    /// Writes this rank's profile so far as text files `PREFIX.N.C.T`.
    fn dump(prefix: &str);
}
