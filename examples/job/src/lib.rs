//! How the examples in Rust start and end.

mod memory;

use std::panic;
use std::process::ExitCode;

use clap::error::ErrorKind;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

pub use memory::ensure_memory;

/// Why a rank ends without success.
pub enum Failure {
    /// The flags ask for what cannot be done. All ranks must agree on this.
    Usage(String),
    /// A result is wrong, and the example has said so.
    WrongResult,
}

/// Runs an example between `MPI_Init` and `MPI_Finalize`. Only rank 0 prints help or complains of
/// the flags.
pub fn run<Flags: clap::Parser>(
    example: impl FnOnce(&SimpleCommunicator, Flags) -> Result<(), Failure>,
) -> ExitCode {
    let universe = mpi::initialize().expect("MPI starts only once");
    let world = universe.world();
    abort_on_panic();
    let objection = match Flags::try_parse().map(|flags| example(&world, flags)) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(Failure::WrongResult)) => return ExitCode::FAILURE,
        Ok(Err(Failure::Usage(cause))) => Flags::command().error(ErrorKind::ValueValidation, cause),
        Err(objection) => objection,
    };
    if world.rank() == 0 {
        _ = objection.print();
    }
    ExitCode::from(objection.exit_code() as u8)
}

/// Unwinding would free windows and finalize, which wait for ranks that never come.
fn abort_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |cause| {
        report(cause);
        SimpleCommunicator::world().abort(101)
    }));
}

/// The name under which the command line knows a choice.
pub fn name_of(choice: &impl clap::ValueEnum) -> String {
    let value = choice.to_possible_value().expect("no choice is hidden");
    value.get_name().to_owned()
}
