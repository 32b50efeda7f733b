//! The `instrument` command.

mod cache;
mod compile;
mod counters;
mod doctor;
mod executable;
mod kit;
mod launcher;
mod mpi;
mod prefix;
mod process;
mod run;
mod runtime;
mod setting_flags;
mod static_mpi;
mod submit;
mod tau_exec;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::compile::{COMPILER_NAMES, Language};

/// Profile MPI programs with rankprof.
#[derive(Parser)]
#[command(name = "instrument", version)]
enum Command {
    /// Run a program as it is, and time its MPI calls
    #[command(
        after_help = "Examples:\n  mpirun -n 4 instrument run ./app ARGS\n  instrument run -- mpirun -n 4 ./app ARGS"
    )]
    Run(run::Run),
    /// Compile and link C, so that the program also times its functions
    Cc(CompilerArguments),
    /// The same for C++
    Cxx(CompilerArguments),
    /// The same for Fortran
    Fc(CompilerArguments),
    /// Write the compilers, TAU's commands, headers and libraries into a directory
    Prefix(prefix::Prefix),
    /// List the metrics that TAU_METRICS can count on this machine
    Counters(counters::Counters),
    /// Hand a profiled job to Slurm, PBS or Cobalt
    #[command(after_help = submit::EXAMPLES)]
    Submit(Box<submit::Submit>),
    /// Check this machine and a program, and say what to do about each fault
    #[command(
        after_help = "The exit status is 1 if there is a fault, and 0 if there are only warnings."
    )]
    Doctor(doctor::Doctor),
}

#[derive(clap::Args)]
#[command(disable_help_flag = true, override_help = compile::HELP)]
struct CompilerArguments {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

fn main() -> ExitCode {
    dispatch().unwrap_or_else(|error| {
        eprintln!("instrument: {error:#}");
        ExitCode::from(2)
    })
}

fn dispatch() -> Result<ExitCode> {
    let mut arguments = env::args_os();
    let called_as = PathBuf::from(arguments.next().unwrap_or_default());
    if let Some(&(_, language)) = COMPILER_NAMES
        .iter()
        .find(|(name, _)| called_as.ends_with(name))
    {
        return compile::execute(language, arguments.collect());
    }
    if called_as.ends_with(tau_exec::NAME) {
        return tau_exec::execute(arguments.collect());
    }
    match Command::parse() {
        Command::Run(run) => run.execute(),
        Command::Cc(arguments) => compile::execute(Language::C, arguments.words),
        Command::Cxx(arguments) => compile::execute(Language::Cxx, arguments.words),
        Command::Fc(arguments) => compile::execute(Language::Fortran, arguments.words),
        Command::Prefix(prefix) => prefix.execute(),
        Command::Counters(counters) => counters.execute(),
        Command::Submit(submit) => submit.execute(),
        Command::Doctor(doctor) => doctor.execute(),
    }
}
