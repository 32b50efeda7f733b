//! The checks of a program, its MPI and its launcher.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, Mode};
use rustix::process::{getgid, getuid};

use super::Report;
use crate::executable::{self, Libraries, Library, Symbols};
use crate::mpi::{self, Family, Mpi};
use crate::{runtime, static_mpi};

/// Profilers that may reach MPI without defining its functions.
const PROFILERS: [&str; 5] = [
    "libTAU",
    "libscorep",
    "libcaliper",
    "libhpcrun",
    "libdarshan",
];
/// What a module with our hooks calls in the runtime.
const HOOK_TARGETS: [&str; 2] = ["rankprof_fentry", "rankprof_enter_function"];

pub fn check(report: &mut Report, program: Option<&Path>, launcher: Option<PathBuf>) {
    let own_mpi = match program {
        Some(program) => check_program(report, program),
        None => {
            // This command has no profiler of its own, so it shows those that are preloaded.
            let libraries = Libraries::of(&runtime::command().unwrap_or_default());
            check_profilers(report, &libraries);
            None
        }
    };
    check_launcher(report, launcher, own_mpi.as_ref());
}

fn check_program(report: &mut Report, program: &Path) -> Option<Mpi> {
    if rustix::fs::access(program, Access::EXEC_OK).is_err() {
        let cure = "Name the program, or run `chmod +x` on it.";
        report.fault("program", format!("{program:?} is not executable"), cure);
        return None;
    }
    if executable::open(program).is_none() {
        let cure = "A script can be profiled. To check its MPI, name the binary that it starts.";
        report.warn(
            "program",
            format!("{program:?} is not a binary that can be read"),
            cure,
        );
        return None;
    }
    if executable::is_foreign(program) {
        let finding = format!(
            "{program:?} is not for this rankprof's architecture, {}",
            env::consts::ARCH
        );
        report.fault(
            "program",
            finding,
            "Build rankprof for the program's machine, and run the doctor there.",
        );
        return None;
    }
    if static_mpi::is_static(program) {
        let finding =
            format!("{program:?} is linked statically, so the runtime cannot be loaded into it");
        report.fault(
            "program",
            finding,
            "Link it without -static, and with the shared MPI library.",
        );
        return None;
    }

    let (symbols, libraries) = (Symbols::of(program), Libraries::of(program));
    let is_linked = libraries
        .found
        .iter()
        .any(|it| it.is_named(runtime::LIBRARY));
    if raises_privileges(program) && !is_linked {
        let finding = format!(
            "{program:?} is setuid or setgid or has capabilities, so nothing can be preloaded"
        );
        report.fault(
            "program",
            finding,
            "Profile a plain copy of it, or link it with `instrument cc`.",
        );
    } else if libraries.missing.is_empty() {
        report.ok("program", format!("{program:?} is linked dynamically"));
    }
    for name in &libraries.missing {
        let cure = match name == runtime::LIBRARY {
            true => "rankprof has moved since the link. Link again, or use `instrument run`.",
            false => "Load the modules that it was built with, or set LD_LIBRARY_PATH.",
        };
        report.fault("program", format!("its library {name} is not found"), cure);
    }
    check_hooks(report, &symbols, &libraries, is_linked);
    check_profilers(report, &libraries);
    check_mpi(report, program, &symbols, &libraries)
}

/// The dynamic linker then ignores `LD_PRELOAD`.
fn raises_privileges(program: &Path) -> bool {
    let changes_identity = program.metadata().is_ok_and(|status| {
        let mode = Mode::from_raw_mode(status.mode());
        (mode.contains(Mode::SUID) && status.uid() != getuid().as_raw())
            || (mode.contains(Mode::SGID | Mode::XGRP) && status.gid() != getgid().as_raw())
    });
    let capabilities = rustix::fs::getxattr(program, "security.capability", &mut [0_u8; 64]);
    changes_identity || (capabilities.is_ok() && !getuid().is_root())
}

fn check_hooks(report: &mut Report, own: &Symbols, libraries: &Libraries, is_linked: bool) {
    let modules = || libraries.found.iter().map(|it| &it.symbols).chain([own]);
    let calls = |name: &str| modules().any(|symbols| symbols.imports.contains(name));
    if own.imports.contains("__cyg_profile_func_enter") {
        let finding =
            "it was compiled with hooks but linked without ours, so its functions are not timed";
        report.warn(
            "hooks",
            finding,
            "Link it with `instrument cc`, `cxx` or `fc`.",
        );
    } else if HOOK_TARGETS.into_iter().any(calls) {
        report.ok("hooks", "present, so its functions are timed");
    } else if is_linked {
        report.ok(
            "hooks",
            "none, but it loads the runtime for MPI calls and manual timers",
        );
    } else {
        report.ok(
            "hooks",
            "none; `instrument run` times its MPI calls, and `instrument cc` adds its functions",
        );
    }
}

fn wraps_mpi(symbols: &Symbols) -> bool {
    symbols.exports.contains("MPI_Init") && !symbols.exports.contains("PMPI_Init")
}

fn check_profilers(report: &mut Report, libraries: &Libraries) {
    let is_profiler = |library: &&Library| {
        !library.is_named(runtime::LIBRARY)
            && (wraps_mpi(&library.symbols) || PROFILERS.iter().any(|name| library.is_named(name)))
    };
    let preloads = env::var("LD_PRELOAD").unwrap_or_default();
    let mut profilers = libraries.found.iter().filter(is_profiler).peekable();
    if profilers.peek().is_none() {
        report.ok("profilers", "no other is loaded");
    }
    for Library { path, .. } in profilers {
        let (how, cure) = match preloads
            .split([':', ' '])
            .any(|it| !it.is_empty() && path.ends_with(it))
        {
            true => (
                "preloaded",
                "Take it out of LD_PRELOAD, or unload its module.",
            ),
            false => ("linked", "Link the program without it."),
        };
        let finding =
            format!("{path:?} is {how}, and its work would count as the program's or MPI's");
        report.warn("profilers", finding, cure);
    }
}

fn check_mpi(
    report: &mut Report,
    program: &Path,
    own: &Symbols,
    libraries: &Libraries,
) -> Option<Mpi> {
    if static_mpi::holds_mpi(program) {
        let finding = "it is linked statically, so no MPI call would be recorded";
        report.fault("MPI", finding, "Link with the shared MPI library.");
        return None;
    }
    if wraps_mpi(own) {
        let finding = "the program defines MPI_Init itself, as a profiler that is linked into it does, so calls bypass rankprof";
        report.fault("profilers", finding, "Link it without that profiler.");
    }
    let found = Mpi::among(libraries);
    match &found {
        Some(Mpi { library, family }) => {
            let family = family.map(|family| format!(", of {family}"));
            report.ok("MPI", format!("{library:?}{}", family.unwrap_or_default()));
        }
        None if libraries.missing.is_empty() => report.warn(
            "MPI",
            "the program links no MPI library",
            "That is fine if it loads one later, as Python does. Otherwise use --sample or `instrument cc`.",
        ),
        None => {}
    }
    found
}

fn check_launcher(report: &mut Report, named: Option<PathBuf>, own_mpi: Option<&Mpi>) {
    let matching = own_mpi.and_then(Mpi::launcher);
    let cure = match &matching {
        Some(launcher) => format!("Start it with {launcher:?}, as `instrument submit` does."),
        None => "Load the module of the program's MPI.".to_owned(),
    };
    let machines = || {
        ["srun", "aprun"]
            .iter()
            .find_map(|name| which::which(name).ok())
    };
    let Some(launcher) = named.or_else(mpi::usual_launcher).or_else(machines) else {
        return report.fault(
            "launcher",
            "there is no mpiexec, mpirun, srun or aprun on the PATH",
            cure,
        );
    };
    let family = Family::of_launcher(&launcher);
    let is_another =
        |matching: &PathBuf| matching.canonicalize().ok() != launcher.canonicalize().ok();
    if let Some(rival) = own_mpi.and_then(|own| own.rival(&launcher)) {
        let finding = format!("{launcher:?} belongs to {rival}, so each rank would run alone");
        report.fault("launcher", finding, cure);
    } else if family.is_some() && matching.as_ref().is_some_and(is_another) {
        let finding = format!("{launcher:?} is from another installation than the program's MPI");
        report.warn("launcher", finding, cure);
    } else {
        let family = family.map(|family| format!(", of {family}"));
        report.ok(
            "launcher",
            format!("{launcher:?}{}", family.unwrap_or_default()),
        );
    }
}
