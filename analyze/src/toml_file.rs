//! Reads the TOML files that people write or commit.

use std::fs::File;
use std::io::{Read, read_to_string};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

/// A file that states its version under `version_key` must state this one.
pub fn read<T: DeserializeOwned>(
    path: &Path,
    most_bytes: u64,
    version_key: &str,
    version: i64,
) -> Result<T> {
    let parse = || {
        let text = read_to_string(File::open(path)?.take(most_bytes + 1))?;
        let limit = most_bytes >> 20;
        ensure!(
            text.len() as u64 <= most_bytes,
            "it is larger than {limit} MiB"
        );
        let located = |error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.map(|it| format!("line {}: ", it.matches('\n').count() + 1));
            anyhow!("{}{}", line.unwrap_or_default(), error.message().trim_end())
        };
        // A later version may have fields that would get a less helpful complaint.
        let fields: toml::Table = text.parse().map_err(located)?;
        ensure!(!fields.is_empty(), "it sets nothing");
        if let Some(stated) = fields.get(version_key) {
            ensure!(
                stated.as_integer() == Some(version),
                "{version_key} is {stated}, and this analyze reads version {version}"
            );
        }
        toml::from_str(&text).map_err(located)
    };
    parse().with_context(|| path.display().to_string())
}
