//! Why a file could not be read or written.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A failure, with the file that it concerns.
#[derive(Debug, thiserror::Error)]
#[error("{}: {message}", path.display())]
pub struct Error {
    /// The file or directory.
    pub path: PathBuf,
    /// The place in the file, where there is one, and the cause.
    pub message: String,
}

impl Error {
    /// A failure in this file.
    pub fn new(path: &Path, message: impl Display) -> Self {
        Self {
            path: path.to_owned(),
            message: message.to_string(),
        }
    }
}

/// A failure in a reader or writer, which knows the place and the cause but not the file's name.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// Refuses a file whose format is newer than the `known` one.
pub fn check_version(found: &str, known: u32) -> Result<(), Fault> {
    match found.parse::<u32>() {
        Ok(version) if version <= known => Ok(()),
        Ok(version) => Err(format!(
            "the file has format {version}, and this rankprof reads formats up to {known}; \
             read it with a newer rankprof"
        )
        .into()),
        Err(_) => Err(format!("the format version {found:?} is not a number").into()),
    }
}
