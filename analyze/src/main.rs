//! The `analyze` command.

mod interrupt;
mod terminal;

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use clap::Parser;
use rankprof_analyze::{Command, NotPassed, Streams, printable};

/// Blocks of ranks come and go by the gigabyte, and the C library would ask the kernel for each.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The status of any failure. 1 and 3 are kept for the verdicts of `check`.
const FAILURE: u8 = 2;

fn main() -> ExitCode {
    let command = Command::parse();
    // Without it, a signal may leave a hidden draft behind, which is no reason to stop.
    let _ = interrupt::discard_drafts_on_signal();
    let mut out: Box<dyn Write> = match io::stdout().lock() {
        out if out.is_terminal() => Box::new(terminal::Tamed::new(out)),
        out => Box::new(BufWriter::with_capacity(1 << 16, out)),
    };
    let streams = Streams {
        out: &mut out,
        warnings: &mut io::stderr(),
        terminal_width: terminal_size::terminal_size_of(io::stdout()).map(|(w, _)| w.0.into()),
    };
    let Err(error) = command.run(streams).and_then(|()| Ok(out.flush()?)) else {
        return ExitCode::SUCCESS;
    };
    let kind = error.downcast_ref().map(io::Error::kind);
    if kind == Some(ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    // With standard error closed too, the status is all that is left to give.
    let _ = writeln!(
        io::stderr(),
        "analyze: {}",
        printable(&format!("{error:#}"))
    );
    ExitCode::from(error.downcast_ref().map_or(FAILURE, NotPassed::status))
}
