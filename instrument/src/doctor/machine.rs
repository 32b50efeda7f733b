//! The checks of this machine and the settings.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use rankprof_counters::Plan;
use rankprof_functions::Selection;
use rankprof_settings::{Loaded, Settings};
use rustix::fs::MemfdFlags;

use super::Report;
use crate::submit::Scheduler;
use crate::{run, runtime};

/// Enough for the profile of a few thousand ranks.
const ROOM_FOR_PROFILE: u64 = 100_000_000;
/// Linux's clock sources that take a microsecond to read, or tick only every millisecond.
const POOR_CLOCKS: [&str; 4] = ["hpet", "acpi_pm", "jiffies", "refined-jiffies"];

pub fn check(report: &mut Report, loaded: &Loaded, directory: &Path) {
    match loadable_runtime() {
        Ok(library) => report.ok("runtime", library.display()),
        Err(error) => report.fault(
            "runtime",
            format!("{error:#}"),
            "Build rankprof on this machine, and install it with `instrument prefix DIR`.",
        ),
    }
    check_settings(report, loaded);
    let settings = &loaded.settings;
    check_counters(report, &settings.metrics);
    check_clock(report);
    check_memory(report);
    check_output(report, settings, directory);
    match Scheduler::detect() {
        Ok(scheduler) => report.ok("scheduler", scheduler),
        Err(_) => report.ok(
            "scheduler",
            "not detected, so `instrument submit` needs --scheduler",
        ),
    }
}

/// Loads it into a copy of this command, as the dynamic linker only complains and goes on.
fn loadable_runtime() -> Result<PathBuf> {
    let library = runtime::library()?;
    let mut trial = Command::new(runtime::command()?);
    let trial = trial.arg("--version").env_clear();
    trial.envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
    let output = trial.envs(run::preload(&library)?).output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() && complaint.is_empty(),
        "{library:?} does not load: {}",
        (complaint.lines().next()).map_or(output.status.to_string(), String::from)
    );
    Ok(library)
}

fn check_settings(report: &mut Report, loaded: &Loaded) {
    let settings = &loaded.settings;
    for warning in &loaded.warnings {
        report.warn(
            "settings",
            warning,
            "Correct or remove it. `instrument run --help` lists the settings.",
        );
    }
    if !settings.wants_profile() {
        report.fault(
            "settings",
            "profiling is turned off",
            "Remove TAU_PROFILE and TAU_PROFILE_FORMAT from the environment and tau.conf.",
        );
    } else if loaded.warnings.is_empty() {
        let names: Vec<&str> = loaded.given.keys().copied().collect();
        let file = (loaded.config_file.iter()).map(|path| format!("; {path:?} was read"));
        let given = if names.is_empty() {
            "the defaults".into()
        } else {
            names.join(", ")
        };
        report.ok("settings", given + &file.collect::<String>());
    }
    let file = &settings.select_file;
    if !file.as_os_str().is_empty() {
        match Selection::read(file) {
            Ok(selection) => (selection.warnings().iter())
                .for_each(|warning| report.warn("settings", warning, "Correct the select file.")),
            Err(error) => report.fault(
                "settings",
                format!("cannot read the select file {file:?}: {error}"),
                "Correct TAU_SELECT_FILE or --select.",
            ),
        }
    }
}

fn check_counters(report: &mut Report, metrics: &[String]) {
    let problems = Plan::new(metrics).problems();
    for problem in &problems {
        report.fault(
            "counters",
            problem,
            "Or choose among those that `instrument counters` lists.",
        );
    }
    if problems.is_empty() {
        let works = |name: &str| Plan::new(&[name.to_owned()]).problems().is_empty();
        let besides = match (works("page-faults"), works("instructions")) {
            (_, true) => "hardware events work here",
            (true, false) => "the kernel's events work here, but no hardware events",
            (false, false) => "no events work here, and `instrument counters` says why",
        };
        report.ok("counters", format!("{}; {besides}", metrics.join(", ")));
    }
}

fn check_clock(report: &mut Report) {
    const SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    match fs::read_to_string(SOURCE).as_deref().map(str::trim) {
        Ok(source) if POOR_CLOCKS.contains(&source) => report.warn(
            "clock",
            format!("the kernel keeps time with {source}, which is too slow or coarse for short calls"),
            "Time only long functions, or ask the administrator why the kernel rejects the CPU's counter.",
        ),
        Ok(source) => report.ok("clock", format!("the kernel keeps time with {source}")),
        Err(error) => report.warn(
            "clock",
            format!("cannot read {SOURCE}: {error}; each call costs more without the CPU's counter"),
            "Mount /sys in the container.",
        ),
    }
}

fn check_memory(report: &mut Report) {
    let arena = rustix::fs::memfd_create("rankprof-trial", MemfdFlags::CLOEXEC);
    let arena = arena
        .map_err(io::Error::from)
        .and_then(|it| File::from(it).write_all(b"\n"));
    match (arena, free_bytes(Path::new("/dev/shm"))) {
        (Err(error), _) => report.warn(
            "memory",
            format!("cannot share memory, so a job that is killed leaves no profile: {error}"),
            "Allow memfd_create in the container's seccomp profile, and raise `ulimit -f`.",
        ),
        (Ok(()), Err(error)) => report.warn(
            "memory",
            format!("cannot write to /dev/shm, where a node's ranks find each other: {error}"),
            "Mount it, or clear out what dead jobs have left there.",
        ),
        (Ok(()), Ok(free)) => report.ok(
            "memory",
            format!("can be shared; /dev/shm has {} free", size(free)),
        ),
    }
}

fn check_output(report: &mut Report, settings: &Settings, directory: &Path) {
    let mut outputs = vec![(
        "output",
        &settings.directory,
        ROOM_FOR_PROFILE,
        "--dir or PROFILEDIR",
    )];
    if settings.trace {
        let own = Some(&settings.trace_directory).filter(|it| !it.as_os_str().is_empty());
        let flags = "--trace-dir, or lower --trace-limit";
        outputs.push((
            "trace",
            own.unwrap_or(&settings.directory),
            settings.trace_bytes,
            flags,
        ));
    }
    for (topic, path, room, flags) in outputs {
        let path: PathBuf = directory.join(path).components().collect();
        let cure = format!("Choose another directory with {flags}.");
        // The runtime makes the rest.
        let is_absent = |path: &&Path| {
            path.symlink_metadata()
                .is_err_and(|it| it.kind() == ErrorKind::NotFound)
        };
        let existing = path.ancestors().find(|path| !is_absent(path));
        match free_bytes(existing.unwrap_or(&path)) {
            Err(error) => report.fault(
                topic,
                format!("cannot write to {path:?}: {}", error.kind()),
                cure,
            ),
            Ok(free) if free < room => report.warn(
                topic,
                format!(
                    "{path:?} has only {} free, and {} may be needed",
                    size(free),
                    size(room)
                ),
                cure,
            ),
            Ok(free) => report.ok(topic, format!("{path:?} has {} free", size(free))),
        }
    }
}

/// Writes a byte first, since a quota does not show in the free space.
fn free_bytes(directory: &Path) -> io::Result<u64> {
    tempfile::tempfile_in(directory)?.write_all(b"\n")?;
    let space = rustix::fs::statvfs(directory)?;
    Ok(space.f_bavail.saturating_mul(space.f_frsize))
}

fn size(bytes: u64) -> String {
    match bytes {
        ..10_000_000_000 => format!("{} MB", bytes / 1_000_000),
        _ => format!("{} GB", bytes / 1_000_000_000),
    }
}
