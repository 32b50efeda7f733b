//! Describes the machine and the run. Of the environment it keeps only our own settings.

use std::ffi::CStr;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use rankprof_profile::names;

use crate::clock::Clock;
use crate::process::{SETTINGS, START};

/// Entries under TAU's names where TAU has them.
pub fn of_process(clock: Clock) -> Vec<(String, String)> {
    let system = rustix::system::uname();
    let text = |field: &CStr| Some(field.to_string_lossy().into_owned());
    let path = |path: &std::path::Path| path.to_string_lossy().into_owned();
    let since_1970 = START.time.duration_since(UNIX_EPOCH).ok();
    // SAFETY: sysconf only reads.
    let cpus = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
    let known = [
        ("Hostname", Some(host_name())),
        ("pid", Some(std::process::id().to_string())),
        ("Executable", env::current_exe().ok().as_deref().map(path)),
        ("Command Line", command_line()),
        (
            names::START_TIME,
            since_1970.map(|time| time.as_micros().to_string()),
        ),
        (
            "UTC Time",
            Some(humantime::format_rfc3339_seconds(START.time).to_string()),
        ),
        ("CPU Type", cpu_model()),
        ("CPU Cores", Some(cpus.to_string())),
        (
            "CPUs Allowed List",
            field_of("/proc/self/status", &["Cpus_allowed_list"]),
        ),
        ("OS Name", text(system.sysname())),
        ("OS Release", text(system.release())),
        ("OS Machine", text(system.machine())),
        (
            "rankprof Version",
            Some(env!("CARGO_PKG_VERSION").to_owned()),
        ),
        ("rankprof Clock", Some(format!("{clock:?}").to_lowercase())),
        ("TAU_CONF", SETTINGS.config_file.as_deref().map(path)),
    ];
    let given = (SETTINGS.given.iter()).map(|(&name, value)| (name, Some(value.clone())));
    (known.into_iter().chain(given))
        .filter_map(|(name, value)| Some((name.to_owned(), value?)))
        .chain(SETTINGS.settings.metadata.iter().cloned())
        .collect()
}

pub fn host_name() -> String {
    let system = rustix::system::uname();
    system.nodename().to_string_lossy().into_owned()
}

/// A process's arguments. `process` is a number or `self`.
pub fn arguments_of(process: &str) -> Option<Vec<String>> {
    let bytes = fs::read(format!("/proc/{process}/cmdline")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.split_terminator('\0').map(String::from).collect())
}

fn command_line() -> Option<String> {
    shlex::try_join(arguments_of("self")?.iter().map(String::as_str)).ok()
}

/// Not from `/proc/cpuinfo`, where opening it interrupts every core to ask for its frequency.
#[cfg(target_arch = "x86_64")]
fn cpu_model() -> Option<String> {
    let brand = raw_cpuid::CpuId::new().get_processor_brand_string()?;
    Some(brand.as_str().to_owned())
}

#[cfg(not(target_arch = "x86_64"))]
fn cpu_model() -> Option<String> {
    field_of(
        "/proc/cpuinfo",
        &["model name", "cpu", "CPU part", "vendor_id"],
    )
}

/// The value of the first `name: value` line that has one of these names.
pub fn field_of(file: &str, names: &[&str]) -> Option<String> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|(name, _)| names.contains(&name.trim()))?;
    Some(value.trim().to_owned())
}
