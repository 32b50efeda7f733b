//! The timeline: each thread buffers its finished calls, and all flush into the rank's one file.

mod alignment;
mod buffer;
mod file;
mod sink;

use std::sync::{LazyLock, Mutex};

pub use buffer::Tracer;
use sink::Sink;

use crate::host;
use crate::output::{Job, Link};
use crate::process::{self, SETTINGS};

static SINK: LazyLock<Mutex<Sink>> = LazyLock::new(|| Mutex::new(Sink::new()));

/// Does nothing unless this process traces. A forked child does not.
fn with_sink<T>(work: impl FnOnce(&mut Sink) -> Option<T>) -> Option<T> {
    host::shield(|| {
        process::get_if_started().filter(|_| SETTINGS.settings.trace)?;
        host::without_io_signals(|| {
            // A signal handler that calls `exit` would wait for ever for a lock that its own thread holds.
            let _signals = host::HeldSignals::new();
            work(&mut *SINK.lock().ok()?)
        })
    })
}

/// The ranks next to this one in the tree whose clocks a trace depends on.
pub struct Peers(Option<Vec<u32>>);

impl Peers {
    /// In `MPI_Init`. Every rank that has a link must call this, whether it traces or not.
    pub fn meet(job: &Job, link: Option<&impl Link>) -> Self {
        with_sink(|sink| Some(sink.job.replace(job.clone())));
        Self(link.and_then(|link| align(link, link.children())))
    }

    /// The same in `MPI_Finalize`, where it costs nothing unless some rank traces.
    pub fn part(self, link: Option<&impl Link>) {
        if let Some((link, children)) = link.zip(self.0) {
            align(link, children);
        }
    }
}

fn align(link: &impl Link, children: Vec<u32>) -> Option<Vec<u32>> {
    let (reading, children) =
        alignment::exchange(link, SETTINGS.settings.trace, children).ok()??;
    with_sink(|sink| {
        sink.readings.push(reading);
        Some(())
    });
    Some(children)
}

/// Writes what all threads have buffered, for a program that may be about to die.
pub fn save() {
    with_sink(Sink::drain_all);
}

/// Leaves no file, for a process whose calls are not the job's.
pub fn discard() {
    with_sink(Sink::discard);
}

/// Ends the trace. It comes before the last snapshot, which then says where the trace is.
pub fn finish() {
    if let Some(open_calls) = with_sink(Sink::stop) {
        host::shield(|| {
            crate::hooks::name_functions();
            with_sink(|sink| sink.close(&open_calls))
        });
    }
}
