//! Tells the user's program from the launchers, shells and tools that inherit the preload.
//!
//! MPI calls or timers settle that. A serial program that was never rebuilt makes neither.

use std::env;
use std::ffi::c_int;
use std::sync::LazyLock;

use rankprof_settings::{LAUNCHED_PROCESS, SAMPLING};

use super::table;
use crate::arena::ARENA;
use crate::mpi::library;
use crate::process::SETTINGS;
use crate::{host, thread, watcher};

/// Shells and launchers, by the name of their file up to a dot, dash or underscore.
const WRAPPERS: &str = "sh ash bash csh dash fish ksh tcsh zsh aprun flux hydra ibrun jsrun mpiexec \
                        mpirun orted orterun prte prted prterun salloc srun ssh";
const SYSTEM_DIRECTORIES: [&str; 6] = [
    "/bin",
    "/sbin",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/libexec",
];
/// A process that has run others must have computed this much longer than they to be the program.
const LEAD_MICROSECONDS: i64 = 100_000;

/// Whether sampling starts before the first measured call. Where it is not asked for in the
/// environment, no setting is read this early.
pub static STARTS_AT_LOAD: LazyLock<bool> = LazyLock::new(|| {
    env::var_os(SAMPLING).is_some() && may_be_program() && SETTINGS.settings.sampling
});

pub fn start_at_load() {
    if host::shield(|| Some(*STARTS_AT_LOAD)) == Some(true) {
        thread::with_recorder(|_| Some(()));
    }
}

pub fn may_be_program() -> bool {
    let (is_wrapper, is_tool) = is_wrapper_or_tool();
    library::next_definition(c"PMPI_Init").is_some() || (!is_wrapper && (!is_tool || was_named()))
}

/// Whether the user asked for this very process to be measured, and not for others that it ran.
pub fn is_surely_program() -> bool {
    was_named() && is_wrapper_or_tool() == (false, false) && time_of_children() == 0
}

fn time_of_children() -> i64 {
    processor_time(libc::RUSAGE_CHILDREN) - watcher::microseconds_of_start()
}

fn is_wrapper_or_tool() -> (bool, bool) {
    let executable = env::current_exe().unwrap_or_default();
    let name = executable.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split(['.', '-', '_']).next();
    let is_wrapper = WRAPPERS.split(' ').any(|wrapper| Some(wrapper) == stem);
    let is_tool = (SYSTEM_DIRECTORIES.iter()).any(|directory| executable.starts_with(directory));
    (is_wrapper, is_tool)
}

/// Whether this is the process that `instrument run` became.
fn was_named() -> bool {
    env::var(LAUNCHED_PROCESS).is_ok_and(|id| id.parse() == Ok(std::process::id()))
}

/// Whether a process that is ending was only sampled on the chance of being the program, and is not.
pub fn is_bystander() -> bool {
    let Some(header) = ARENA.header().filter(|_| *STARTS_AT_LOAD) else {
        return false;
    };
    let mut slots = table::current(&ARENA, header).flat_map(|table| &table.slots);
    let has_samples = slots.any(|slot| slot.path.get().is_some());
    let is_wrapper = match time_of_children() {
        0 => false,
        children => processor_time(libc::RUSAGE_SELF) < children + LEAD_MICROSECONDS,
    };
    !ARENA.has_measurements() && (is_wrapper || !(has_samples || was_named()))
}

/// In microseconds.
pub fn processor_time(of: c_int) -> i64 {
    // SAFETY: zeroes are a valid usage, which the call only fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(of, &mut usage);
        usage
    };
    let times = [usage.ru_utime, usage.ru_stime];
    (times.iter().map(|it| it.tv_sec * 1_000_000 + it.tv_usec)).sum()
}
