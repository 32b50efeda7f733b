//! Reads `tau.conf`: `KEY=value` lines with `#` comments.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Far above any real file, and low enough that a wrong path costs a job nothing.
pub const MAX_TEXT_BYTES: u64 = 1 << 20;

/// A line that is neither blank nor a comment.
pub struct Line {
    pub number: usize,
    /// The key in upper case and the value, if the line has that form.
    pub assignment: Option<(String, String)>,
}

/// A small file that a user wrote, with `\n` between its lines.
pub fn read_text(path: &Path) -> io::Result<String> {
    // Opening a pipe could block the job for good.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    (File::open(path)?.take(MAX_TEXT_BYTES + 1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn read(path: &Path) -> io::Result<Vec<Line>> {
    let text = read_text(path)?;
    let lines = text.lines().map(str::trim).zip(1..);
    Ok(lines
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
        .map(|(line, number)| Line {
            number,
            assignment: assignment(line),
        })
        .collect())
}

/// Also takes what people paste from a job script: `export`, quotes and a trailing comment.
fn assignment(line: &str) -> Option<(String, String)> {
    let (key, value) = line.split_once('=')?;
    let key = key.strip_prefix("export ").unwrap_or(key).trim();
    let quoted = ['"', '\''].into_iter().find_map(|quote| {
        let (inside, _) = value.trim_start().strip_prefix(quote)?.split_once(quote)?;
        Some(inside)
    });
    let comment = (value.match_indices('#').map(|(at, _)| at))
        .find(|&at| value[..at].ends_with(char::is_whitespace));
    let value = quoted.unwrap_or(value[..comment.unwrap_or(value.len())].trim());
    Some((key.to_ascii_uppercase(), value.to_owned()))
}
