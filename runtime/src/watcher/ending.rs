//! Whether and how a process has ended, as far as one that is not its parent can tell.

use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Pid;

use super::{channel, signals};

/// Fields of `/proc/PID/stat`, numbered as in proc(5).
const FLAGS: usize = 9;
const EXIT_CODE: usize = 52;
/// The kernel's `PF_EXITING`.
const IS_EXITING: u64 = 4;

/// Why the process no longer measures, or `None` if it still does.
pub fn reason(pid: Pid, handle: Option<&OwnedFd>, has_mpi: bool) -> Option<String> {
    let status = match statistics(pid, [FLAGS, EXIT_CODE]) {
        Some([flags, code]) if flags & IS_EXITING != 0 => Some(code as i32),
        Some(_) if !channel::readable(&[handle], Some(Default::default()))[0] => {
            return has_replaced_itself(pid).then(|| "it ran another program with exec".to_owned());
        }
        _ => handle.and_then(status_of_reaped),
    };
    let status = status.map(ExitStatus::from_raw);
    let (signal, code) = (
        status.and_then(|it| it.signal()),
        status.and_then(|it| it.code()),
    );
    Some(match (signal, code) {
        (Some(signal), _) => format!("it was killed by {}", signals::name(signal)),
        (_, Some(code)) if has_mpi => {
            format!("it ended with status {code} before MPI_Finalize was over")
        }
        (_, Some(code)) => format!("it ended with status {code} and ran no exit handlers"),
        _ => "it crashed or was killed".to_owned(),
    })
}

pub fn statistics<const N: usize>(pid: Pid, fields: [usize; N]) -> Option<[u64; N]> {
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let line = String::from_utf8_lossy(&line);
    // The second field is the program's name, which may hold anything.
    let from_third: Vec<&str> = line.rsplit_once(')')?.1.split_whitespace().collect();
    let numbers = fields
        .iter()
        .map(|field| from_third.get(field - 3)?.parse().ok());
    numbers.collect::<Option<Vec<u64>>>()?.try_into().ok()
}

/// A process that has begun to exit has no mappings at all.
fn has_replaced_itself(pid: Pid) -> bool {
    let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    maps.contains("[stack]") && !maps.contains(crate::arena::FILE_NAME)
}

/// Linux keeps it for the holders of a pidfd since 6.15.
fn status_of_reaped(handle: &OwnedFd) -> Option<i32> {
    let wanted = u64::from(libc::PIDFD_INFO_EXIT);
    // SAFETY: zeroes are a valid record, of the type that the request fills in.
    let info = unsafe {
        let mut info: libc::pidfd_info = std::mem::zeroed();
        info.mask = wanted;
        (libc::ioctl(handle.as_raw_fd(), libc::PIDFD_GET_INFO as _, &mut info) == 0)
            .then_some(info)?
    };
    (info.mask & wanted != 0).then_some(info.exit_code)
}
