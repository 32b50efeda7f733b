//! Finds the runtime library.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub const LIBRARY: &str = "librankprof.so";

/// This command's own file, whatever link it was called through.
pub fn command() -> Result<PathBuf> {
    env::current_exe().context("cannot tell where this command is")
}

/// The library beside this command, as in a build directory, or in `../lib`, as when installed.
pub fn library() -> Result<PathBuf> {
    let command = command()?;
    let bin = command.parent().unwrap_or(&command);
    let candidates = [bin.join(LIBRARY), bin.with_file_name("lib").join(LIBRARY)];
    candidates.into_iter().find(|path| path.is_file()).with_context(|| {
        format!("{LIBRARY} is neither in {bin:?} nor in ../lib; copy it there from the build directory")
    })
}
