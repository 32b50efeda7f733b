//! Runs one command, and does not let it outlive a check that a signal ends.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use libc::pid_t;

/// A job writes its profile as it ends, which would bring its directory back.
const TIME_TO_END: Duration = Duration::from_secs(3);

struct Job {
    shell: pid_t,
    scratch: Option<PathBuf>,
}

fn running() -> MutexGuard<'static, Option<Job>> {
    static RUNNING: Mutex<Option<Job>> = Mutex::new(None);
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `scratch` is a directory that a signal must not leave behind.
pub fn run(command: &mut Command, scratch: Option<&Path>) -> io::Result<ExitStatus> {
    let mut child = {
        let mut running = running();
        let child = command.spawn()?;
        *running = Some(Job {
            shell: child.id() as pid_t,
            scratch: scratch.map(Path::to_owned),
        });
        child
    };
    let status = child.wait();
    *running() = None;
    status
}

/// A process and all under it. Its group would not do, since `timeout` and launchers leave that.
fn family(process: pid_t) -> Vec<pid_t> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children")));
    let children = String::from_iter(lists);
    let others = children
        .split_whitespace()
        .flat_map(str::parse)
        .flat_map(family);
    [process].into_iter().chain(others).collect()
}

/// Ends the command that is running, if any, and then calls `end`, which should end the process.
pub fn end_job(end: impl FnOnce()) {
    let running = running();
    if let Some(Job { shell, scratch }) = &*running {
        // SAFETY: the call takes no pointer.
        let send = |process, signal| unsafe { libc::kill(process, signal) } == 0;
        let (mut alive, started) = (family(*shell), Instant::now());
        alive.retain(|&it| send(it, libc::SIGTERM));
        while !alive.is_empty() && started.elapsed() < TIME_TO_END {
            thread::sleep(Duration::from_millis(20));
            alive.retain(|&it| send(it, 0));
        }
        let _ = scratch.as_ref().map(fs::remove_dir_all);
    }
    end();
}
