//! Hands this process over to another program.

use std::io::ErrorKind;
use std::iter;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;

/// Becomes the program, so that its streams, exit status and signals are ours. Returns only if it
/// cannot be started, with the status that a shell would give.
pub fn replace_with(command: &mut Command) -> ExitCode {
    let error = command.exec();
    eprintln!(
        "instrument: cannot run {:?}: {error}",
        command.get_program()
    );
    ExitCode::from(if error.kind() == ErrorKind::NotFound {
        127
    } else {
        126
    })
}

/// The command as one would type it.
pub fn spelled(command: &Command) -> Result<String> {
    let words = iter::once(command.get_program()).chain(command.get_args());
    quoted(words.map(|word| word.to_string_lossy()))
}

/// Words as a line for a shell.
pub fn quoted(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<String> {
    // Build systems that parse such lines expect no quotes around flags like `-Wl,-rpath=DIR`.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_=,./:+@".contains(c);
    let mut line = Vec::new();
    for word in words {
        line.push(match word.as_ref() {
            word if !word.is_empty() && word.chars().all(is_plain) => word.to_owned(),
            word => shlex::try_quote(word)?.into_owned(),
        });
    }
    Ok(line.join(" "))
}
