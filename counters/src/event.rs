//! One event as the kernel knows it, and why the kernel may refuse it.

use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::{fs, io};

use perf_event_open_sys::bindings::{self as perf, perf_event_attr};

/// What to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// The `type` of `perf_event_attr`.
    pub kind: u32,
    /// Its `config`, `config1` and `config2`.
    pub config: [u64; 3],
    pub(crate) in_user: bool,
    pub(crate) in_kernel: bool,
}

impl Event {
    /// Counted in user mode, as by PAPI, unless it happens only in the kernel and would read 0.
    pub(crate) fn new(kind: u32, config: u64) -> Self {
        let of_scheduler = [
            perf::PERF_COUNT_SW_CONTEXT_SWITCHES,
            perf::PERF_COUNT_SW_CPU_MIGRATIONS,
            perf::PERF_COUNT_SW_CGROUP_SWITCHES,
        ];
        let in_kernel = match kind {
            perf::PERF_TYPE_SOFTWARE => of_scheduler.map(u64::from).contains(&config),
            _ => kind == perf::PERF_TYPE_TRACEPOINT,
        };
        Self {
            kind,
            config: [config, 0, 0],
            in_user: true,
            in_kernel,
        }
    }

    pub(crate) fn is_hardware(self) -> bool {
        !matches!(
            self.kind,
            perf::PERF_TYPE_SOFTWARE | perf::PERF_TYPE_TRACEPOINT
        )
    }

    /// Opens it for the calling thread. A leader starts out disabled.
    pub(crate) fn open(self, leader: Option<RawFd>) -> io::Result<OwnedFd> {
        let format = perf::PERF_FORMAT_GROUP
            | perf::PERF_FORMAT_TOTAL_TIME_ENABLED
            | perf::PERF_FORMAT_TOTAL_TIME_RUNNING;
        let mut attr = perf_event_attr {
            type_: self.kind,
            size: perf::PERF_ATTR_SIZE_VER1,
            config: self.config[0],
            read_format: format.into(),
            ..Default::default()
        };
        attr.__bindgen_anon_3.config1 = self.config[1];
        attr.__bindgen_anon_4.config2 = self.config[2];
        attr.set_disabled(leader.is_none().into());
        attr.set_exclude_user((!self.in_user).into());
        attr.set_exclude_kernel((!self.in_kernel).into());
        attr.set_exclude_hv(1);
        let (leader, flags) = (leader.unwrap_or(-1), perf::PERF_FLAG_FD_CLOEXEC.into());
        // SAFETY: the attributes are whole, and a descriptor that comes back is new and ours.
        unsafe {
            match perf_event_open_sys::perf_event_open(&mut attr, 0, -1, leader, flags) {
                ..0 => Err(io::Error::last_os_error()),
                descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
            }
        }
    }

    /// The cause of a refusal, and its cure.
    pub(crate) fn explain(self, error: &io::Error) -> String {
        let paranoia = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
        let paranoia = paranoia.ok().and_then(|level| level.trim().parse().ok());
        let cycles = Self::new(
            perf::PERF_TYPE_HARDWARE,
            perf::PERF_COUNT_HW_CPU_CYCLES.into(),
        );
        self.explain_on(error, paranoia, cycles.open(None).is_ok())
    }

    fn explain_on(self, error: &io::Error, paranoia: Option<i32>, has_hardware: bool) -> String {
        let allowed = if self.in_kernel { 1 } else { 2 };
        match (error.raw_os_error().unwrap_or(0), paranoia) {
            (libc::EACCES | libc::EPERM, Some(level)) if level > allowed => format!(
                "kernel.perf_event_paranoid is {level}; ask an administrator for \
                 `sysctl kernel.perf_event_paranoid={allowed}`"
            ),
            (libc::EACCES | libc::EPERM | libc::ENOSYS, _) => {
                "perf_event_open is blocked, as in many containers; allow it in the seccomp \
                 profile, or use CPU_TIME"
                    .into()
            }
            (libc::EMFILE | libc::ENFILE, _) => {
                "there are too few file descriptors; raise `ulimit -n`".into()
            }
            (libc::EBUSY, _) => "another program holds the counters; stop it".into(),
            _ if self.is_hardware() && !has_hardware => {
                "this machine offers no hardware counters, like many virtual ones; enable its \
                 virtual PMU, or choose from `instrument counters`"
                    .into()
            }
            _ => format!(
                "the kernel cannot count that for a thread on this CPU ({error}); choose from \
                 `instrument counters`"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_has_its_cure() {
        let (cycles, switches) = (Event::new(0, 0), Event::new(1, 3));
        for (event, code, paranoia, has_hardware, cure) in [
            (cycles, libc::EACCES, 4, false, "paranoid=2"),
            (switches, libc::EACCES, 2, true, "paranoid=1"),
            (cycles, libc::EPERM, 2, false, "seccomp"),
            (cycles, libc::ENOENT, 2, false, "virtual PMU"),
            (cycles, libc::EINVAL, 2, true, "on this CPU"),
            (cycles, libc::EMFILE, 2, true, "ulimit -n"),
        ] {
            let error = io::Error::from_raw_os_error(code);
            let text = event.explain_on(&error, Some(paranoia), has_hardware);
            assert!(text.contains(cure), "{text}");
        }
    }
}
