//! `tau_exec`: `instrument run` with TAU's flags.

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::{process, runtime};

pub const NAME: &str = "tau_exec";

const USAGE: &str = "\
Usage: tau_exec [-T TAGS] [-v] [-vv] [-s] [-loadlib=FILE]
                [-ebs] [-ebs_period=MICROSECONDS] [-ebs_resolution=line|function|file] [--] PROGRAM [ARGUMENTS]

The same as instrument run. -v prints that command, -s only prints it, and -vv also sets TAU_VERBOSE.";

/// Where launchers tell a process its rank.
const RANK_VARIABLES: &[&str] = &[
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "SLURM_PROCID",
];

pub fn execute(arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut command = Command::new(runtime::command()?);
    command.arg("run");
    let (mut is_verbose, mut is_dry_run, mut ignored) = (false, false, Vec::new());
    let mut preloads: Vec<OsString> = env::var_os("LD_PRELOAD").into_iter().collect();
    let mut arguments = arguments.into_iter().peekable();
    while let Some(flag) = arguments.next_if(|word| word.as_encoded_bytes().starts_with(b"-")) {
        match &*flag.to_string_lossy() {
            "--" => break,
            "-h" | "-help" | "--help" => {
                println!("{USAGE}");
                return Ok(ExitCode::SUCCESS);
            }
            // These pick one of TAU's builds, and there is only one of ours.
            "-T" => drop(arguments.next().context("-T needs a list of tags")?),
            flag if flag.starts_with("-XrunTAU") => {}
            "-v" => is_verbose = true,
            "-vv" => {
                is_verbose = true;
                command.arg("--verbose");
            }
            "-s" => is_dry_run = true,
            "-ebs" => _ = command.arg("--sample"),
            "-ebs_source=itimer" => {}
            flag if flag.starts_with("-ebs_period=") || flag.starts_with("-ebs_resolution=") => {
                command.arg(flag.replacen("-ebs_", "--sample-", 1));
            }
            text => match crate::compile::after(&flag, "-loadlib=") {
                Some(library) => preloads.push(library.to_owned()),
                None => ignored.push(text.to_owned()),
            },
        }
    }
    ensure!(arguments.peek().is_some(), "no program is named\n{USAGE}");
    command.arg("--").args(arguments);
    if !preloads.is_empty() {
        command.env("LD_PRELOAD", preloads.join(std::ffi::OsStr::new(":")));
    }

    let rank = RANK_VARIABLES.iter().find_map(env::var_os);
    if rank.is_none_or(|rank| rank == "0") {
        if !ignored.is_empty() {
            eprintln!(
                "instrument: ignoring {}: rankprof does not measure that",
                ignored.join(" ")
            );
        }
        if is_dry_run {
            println!("{}", process::spelled(&command)?);
        } else if is_verbose {
            eprintln!("{}", process::spelled(&command)?);
        }
    }
    Ok(if is_dry_run {
        ExitCode::SUCCESS
    } else {
        process::replace_with(&mut command)
    })
}
