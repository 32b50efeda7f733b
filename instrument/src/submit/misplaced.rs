//! Our flags after the program, where a `--dry-run` would be the program's and the job submitted.

use std::env;
use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{Arg, Args, Command};

use super::Submit;

/// `command` is the end of our command line, from the program on.
pub fn refuse_our_flags(command: &[OsString]) -> Result<()> {
    let before = env::args_os().nth_back(command.len());
    if before.is_some_and(|word| word == "--") {
        return Ok(());
    }
    let mut ours = Submit::augment_args(Command::new("submit"));
    ours.build();
    for word in command[1..].iter().map(|word| word.to_string_lossy()) {
        if ours.get_arguments().any(|flag| spells(&word, flag)) {
            bail!(
                "{word:?} comes after the program; put it before, or if it is the program's own, \
                 put -- before the program"
            );
        }
    }
    Ok(())
}

/// `-t30` is taken for `-t`, but `-tolerance` is not.
fn spells(word: &str, flag: &Arg) -> bool {
    if let Some(long) = word.strip_prefix("--") {
        let mut names = flag.get_all_aliases().unwrap_or_default();
        names.extend(flag.get_long());
        return names.contains(&long.split_once('=').map_or(long, |(name, _)| name));
    }
    let value = (flag.get_short()).and_then(|short| word.strip_prefix('-')?.strip_prefix(short));
    value.is_some_and(|it| it.chars().next().is_none_or(|first| first.is_ascii_digit()))
}
