//! `instrument cc`, `cxx` and `fc`: becomes the compiler, with our flags added.

mod arithmetic;
mod compiler;
mod hooks;
mod language;
mod link;
mod notices;
mod options;
mod plan;
mod request;
mod select;
mod words;

use std::ffi::OsString;
use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::Result;

use self::compiler::Compiler;
pub use self::language::{COMPILER_NAMES, Language};
pub use self::link::LinkFlags;
use self::link::Program;
use self::notices::Notices;
use self::options::{Options, Query};
use self::plan::{Additions, Call};
use self::request::{Input, Request};
use self::words::Arguments;
pub use self::words::after;
use crate::kit::Kit;
use crate::process;

pub const HELP: &str = "\
Usage: instrument cc|cxx|fc [COMPILER] [OPTIONS] COMPILER-ARGUMENTS...

Runs mpicc, mpicxx or mpif90, or what RANKPROF_CC, RANKPROF_CXX or RANKPROF_FC names, so that the
program times its functions and MPI calls.

Options, anywhere among the arguments or in RANKPROF_OPTIONS:
  --rankprof-select=FILE   Build a select file into the program
  --rankprof-no-functions  Time only MPI calls and manual timers
  --rankprof-link-only     Time only MPI calls
  --rankprof-off           Build a plain program
  --rankprof-verbose       Print the compiler's command
  -show                    Print it, and do not run it

TAU's -tau_options=, -tau_makefile=, -opt... and TAU_OPTIONS are accepted too.";

/// Returns only if there is nothing to compile, or the compiler cannot be started.
pub fn execute(language: Language, mut typed: Vec<OsString>) -> Result<ExitCode> {
    if typed.is_empty() {
        eprintln!("{HELP}");
        return Ok(ExitCode::FAILURE);
    }
    let compiler = Compiler::choose(language, &mut typed)?;
    let mut command = compiler.command();
    if compiler.is_nested() {
        return Ok(process::replace_with(command.args(typed)));
    }
    let mut arguments = Arguments::default();
    arguments.extend(typed)?;
    let options = Options::take_from(&mut arguments)?;
    match options.query {
        Some(Query::Help) => return print(HELP),
        Some(Query::Compiler) => return print(&process::spelled(&command)?),
        _ => {}
    }

    let identity = compiler.identify(language)?;
    let mut request = Request::parse(arguments.words());
    let hidden = Request::parse(identity.hidden_flags.iter().map(OsString::as_os_str));
    if options.query.is_some() && request.inputs.is_empty() {
        request.inputs.push(Input::Source);
    }
    request.flags.splice(..0, hidden.flags);
    let call = Call {
        language,
        options: &options,
        request: &request,
        compiler: &identity,
        has_mpi: compiler.is_mpi_wrapper(),
    };
    match options.query {
        Some(Query::Includes) => return print_flags(&call.preprocessor_flags(&Kit::find()?)),
        Some(Query::Libraries) => {
            let flags = LinkFlags::find(&Kit::find()?, Program::default())?;
            return print_flags(&[flags.before, flags.after].concat());
        }
        _ => {}
    }

    // With no input it is a question, such as `--version`, and a library would make it a link.
    let mut additions = Additions::default();
    if !request.inputs.is_empty() {
        let mut notices = Notices::default();
        for option in &options.unsupported {
            notices.add(format!("{option} is ignored: rankprof has no such option"));
        }
        additions = call.additions(&mut notices)?;
        notices.say(&request);
    }
    if additions.forbids_pipe {
        arguments.retain(|word| word != "-pipe");
    }
    command
        .args(additions.before)
        .args(arguments.to_pass())
        .args(additions.after);

    if options.query == Some(Query::Command) {
        if !compiler.is_mpi_wrapper() {
            return print(&process::spelled(&command)?);
        }
        command.arg("-show");
    } else if options.is_verbose && !request.is_trial && !request.inputs.is_empty() {
        eprintln!("{}", process::spelled(&command)?);
    }
    Ok(process::replace_with(&mut command))
}

fn print_flags(flags: &[OsString]) -> Result<ExitCode> {
    print(&process::quoted(
        flags.iter().map(|flag| flag.to_string_lossy()),
    )?)
}

fn print(text: &str) -> Result<ExitCode> {
    writeln!(stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}
