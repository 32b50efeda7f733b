//! The line of a job script that starts a program's ranks.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::Access;

use super::variables::Variables;
use super::{Job, Scheduler};
use crate::executable::{self, Libraries};
use crate::mpi::{self, Family, Mpi};
use crate::{launcher, process, runtime};

/// Refuses what would be started once for each rank by mistake.
pub fn check_program(program: &Path) -> Result<()> {
    let name = program.file_prefix().unwrap_or_default();
    ensure!(
        !["mpirun", "mpiexec", "srun", "aprun"]
            .iter()
            .any(|&it| name == it),
        "name only the program, and give its launcher with --launcher"
    );
    let text = rankprof_settings::read_text(program).unwrap_or_default();
    let is_directive = |line: &str| {
        let schedulers = [Scheduler::Slurm, Scheduler::Pbs, Scheduler::Cobalt];
        (schedulers.iter()).any(|it| line.starts_with(&format!("{} ", it.directive())))
    };
    ensure!(
        !text.lines().any(is_directive),
        "{program:?} is a job script, so put --script before it"
    );
    rustix::fs::access(program, Access::EXEC_OK)
        .ok()
        .with_context(|| {
            format!("{program:?} is not executable; if it is a job script, put --script before it")
        })
}

/// May add to the variables, through which Open MPI can be told which ones to pass on.
pub fn line(job: &Job, variables: &mut Variables) -> Result<Vec<u8>> {
    let (launcher, own_flags) = choose(job)?;
    let has = |flags: &[&str]| {
        let mut names = own_flags.iter().filter_map(|word| word.split('=').next());
        names.any(|name| flags.contains(&name))
    };
    ensure!(
        !job.arguments().iter().any(|argument| argument == ":"),
        "a launcher cannot carry the argument \":\": it takes it for the start of another program; \
         start the program from a script"
    );

    let mut words: Vec<OsString> = own_flags.iter().map(OsString::from).collect();
    if !has(&["-n", "-np", "--n", "--np"]) {
        words.extend(placement(job, &launcher).into_iter().map(OsString::from));
    }
    let mut hosts = String::new();
    if launcher::is_open_mpi(&launcher) {
        let names: Vec<String> = variables.0.keys().cloned().collect();
        let mut lists = Vec::new();
        // It adds flags only where it finds a command.
        words.push(OsString::new());
        launcher::forward(&names, &mut words, &mut lists);
        words.pop();
        (variables.0).extend(lists.into_iter().map(|(name, list)| (name.into(), list)));
        // Unlike MPICH, it finds the hosts only if it was built for the scheduler.
        if let Some(file) = job.scheduler.host_file()
            && !has(&[
                "-H",
                "-host",
                "--host",
                "-hostfile",
                "--hostfile",
                "-machinefile",
                "--machinefile",
            ])
        {
            hosts = format!(" --hostfile \"${file}\"");
        }
    }
    if executable::takes_preload(&job.program) {
        runtime::library()?;
        words.extend([runtime::command()?.into(), "run".into()]);
    } else {
        eprintln!(
            "instrument: {:?} is static or for another architecture, so it is profiled only if it is linked with a profiler",
            job.program
        );
    }
    words.push(job.program.clone().into());
    words.extend_from_slice(job.arguments());
    let (launcher, words) = (
        process::quoted_bytes([launcher])?,
        process::quoted_bytes(words)?,
    );
    Ok([b"exec ", &launcher[..], hosts.as_bytes(), b" ", &words].concat())
}

/// The launcher, and the user's flags for it.
fn choose(job: &Job) -> Result<(PathBuf, &[String])> {
    let own_mpi = Mpi::among(&Libraries::of(&job.program));
    let (launcher, flags) = match &job.asked.launcher {
        Some(words) => {
            let (name, flags) = words.0.split_first().context("--launcher is empty")?;
            // It may exist only where jobs run.
            (
                which::which(name).map_or(Ok(name.into()), path::absolute)?,
                flags,
            )
        }
        None => (default(job, own_mpi.as_ref()), &[][..]),
    };
    if let Some(own) = own_mpi
        && let Some(rival) = own.rival(&launcher)
    {
        bail!(
            "{launcher:?} belongs to {rival}, but the program uses {:?}, so each rank would run alone; name that MPI's launcher with --launcher",
            own.library
        );
    }
    Ok((launcher, flags))
}

/// An MPI's own launcher comes first: `srun` needs a plugin that suits the MPI, and without one
/// starts jobs of one rank each.
fn default(job: &Job, own_mpi: Option<&Mpi>) -> PathBuf {
    let own = own_mpi.map_or_else(mpi::usual_launcher, Mpi::launcher);
    let machines = || match job.scheduler {
        Scheduler::Slurm => Some("srun".into()),
        _ => which::which("aprun").ok().or_else(mpi::usual_launcher),
    };
    own.or_else(machines).unwrap_or("mpiexec".into())
}

/// `srun` knows the job's shape already, and other launchers get only the user's flags.
fn placement(job: &Job, launcher: &Path) -> Vec<String> {
    let [nodes, per_node] = [job.asked.nodes, job.ranks_per_node()]
        .map(|count| count.map_or(1, |count| u64::from(count.get())));
    let name = launcher.file_prefix().unwrap_or_default().to_str();
    let per_node_flag = match (Family::of_launcher(launcher), name) {
        (Some(Family::OpenMpi), _) | (_, Some("aprun")) => "-N",
        (Some(Family::Mpich), _) | (_, Some("mpiexec" | "mpirun")) => "-ppn",
        _ => return Vec::new(),
    };
    let total = nodes * per_node;
    vec![
        "-n".into(),
        total.to_string(),
        per_node_flag.into(),
        per_node.to_string(),
    ]
}
