//! Removes unfinished outputs, and ends the job of a check, when a signal ends the command.

use std::{io, mem, ptr, thread};

use libc::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ, c_int};
use rankprof_analyze::end_job;
use rankprof_profile::whole_file::discard_drafts;
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

pub fn discard_drafts_on_signal() -> io::Result<()> {
    let ending = [SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter();
    let mut signals = Signals::new(ending.filter(|&signal| !is_ignored(signal)))?;
    thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            discard_drafts(|| end_job(|| drop(emulate_default_handler(signal))));
        }
    })?;
    Ok(())
}

/// As SIGHUP is under `nohup`.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
