//! TAU's select files, which say what functions to measure.

use std::io;
use std::path::Path;

/// The section in which a binary carries the select file that it was built with.
pub const SELECT_SECTION: &str = ".rankprof.select";

/// The lists of a select file.
#[derive(Debug, Default)]
pub struct Selection {
    text: String,
    warnings: Vec<String>,
}

impl Selection {
    /// Reads a select file.
    pub fn read(path: &Path) -> io::Result<Self> {
        let text = rankprof_settings::read_text(path)?;
        Ok(Self {
            text,
            warnings: Vec::new(),
        })
    }

    /// One sentence for each line that has no effect.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The record to put in [`SELECT_SECTION`].
    pub fn embedded(&self) -> Vec<u8> {
        format!("{}\0", self.text).into_bytes()
    }
}
