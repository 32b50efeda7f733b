//! The `instrument` command.

mod launcher;
mod run;
mod runtime;
mod setting_flags;

use std::process::ExitCode;

use clap::Parser;

/// Profile MPI programs with rankprof.
#[derive(Parser)]
#[command(name = "instrument", version)]
enum Command {
    /// Run a program as it is, and time its MPI calls
    #[command(
        after_help = "Examples:\n  mpirun -n 4 instrument run ./app ARGS\n  instrument run -- mpirun -n 4 ./app ARGS"
    )]
    Run(run::Run),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run(run) => run.execute(),
    };
    result.unwrap_or_else(|error| {
        eprintln!("instrument: {error:#}");
        ExitCode::from(2)
    })
}
