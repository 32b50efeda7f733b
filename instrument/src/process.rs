//! Hands this process over to another program.

use std::ffi::OsStr;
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
    let words = words.into_iter().map(|word| word.as_ref().to_owned());
    Ok(String::from_utf8(quoted_bytes(words)?)?)
}

/// The same for words in any encoding.
pub fn quoted_bytes(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
    // Build systems that parse such lines expect no quotes around flags like `-Wl,-rpath=DIR`.
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=,./:+@".contains(byte);
    let mut line = Vec::new();
    for word in words {
        let word = word.as_ref().as_encoded_bytes();
        let mut spelling = if word.is_empty() {
            b"''".to_vec()
        } else {
            Vec::new()
        };
        // Schedulers read scripts by the line. They would obey a word's `#PBS`, and refuse its CR LF.
        for piece in word.split_inclusive(|byte| b"\r\n".contains(byte)) {
            match piece.iter().all(is_plain) {
                true => spelling.extend(piece),
                false => spelling.extend(&*shlex::bytes::try_quote(piece)?),
            }
        }
        line.push(spelling);
    }
    Ok(line.join(&b' '))
}
