//! Parsers for the kinds of value. An error says what kind was expected.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

/// What is written at the end of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One `tauprofile.xml`.
    Merged,
    /// One `profile.N.C.T` for each thread.
    Text,
    /// Nothing.
    None,
}

/// What a row of samples stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// A line of a function.
    Line,
    /// A function.
    Function,
    /// A source file.
    File,
}

type Parsed<T> = Result<T, &'static str>;

fn word(value: &OsStr) -> String {
    value.to_string_lossy().trim().to_ascii_lowercase()
}

/// Reads on or off, in any of their spellings.
pub fn switch(value: &OsStr) -> Parsed<bool> {
    match word(value).as_str() {
        "1" | "on" | "yes" | "true" => Ok(true),
        "0" | "off" | "no" | "false" => Ok(false),
        _ => Err("on or off"),
    }
}

pub fn format(value: &OsStr) -> Parsed<Format> {
    match word(value).as_str() {
        "merged" => Ok(Format::Merged),
        "profile" => Ok(Format::Text),
        "none" => Ok(Format::None),
        _ => Err("merged, profile or none"),
    }
}

pub fn resolution(value: &OsStr) -> Parsed<Resolution> {
    match word(value).as_str() {
        "line" => Ok(Resolution::Line),
        "function" => Ok(Resolution::Function),
        "file" => Ok(Resolution::File),
        _ => Err("line, function or file"),
    }
}

pub fn path(value: &OsStr) -> Parsed<PathBuf> {
    Ok(value.into())
}

pub fn file_prefix(value: &OsStr) -> Parsed<String> {
    let prefix = value.to_string_lossy();
    if prefix.contains('/') || prefix.len() > 128 {
        return Err("a name of at most 128 bytes with no /");
    }
    Ok(prefix.into_owned())
}

pub fn depth(value: &OsStr) -> Parsed<usize> {
    match word(value).as_str() {
        "all" => Ok(usize::MAX),
        digits => match digits.parse::<usize>() {
            Ok(depth) => Ok(depth.max(2)),
            Err(_) => Err("a whole number or all"),
        },
    }
}

/// A number of at least 0, which may be spelled as a float, in these units.
fn scaled(value: &OsStr, units: f64) -> Parsed<u64> {
    match word(value).parse::<f64>() {
        Ok(number) if number >= 0.0 => Ok((number * units) as u64),
        _ => Err("a number of at least 0"),
    }
}

pub fn count(value: &OsStr) -> Parsed<u64> {
    scaled(value, 1.0)
}

/// Gives bytes.
pub fn megabytes(value: &OsStr) -> Parsed<u64> {
    scaled(value, 1e6)
}

pub fn patterns(value: &OsStr) -> Parsed<Vec<String>> {
    let text = value.to_string_lossy();
    let given = text.split(',').map(str::trim);
    Ok((given
        .filter(|pattern| !pattern.is_empty())
        .map(String::from))
    .collect())
}

/// Gives nanoseconds.
pub fn microseconds(value: &OsStr) -> Parsed<u64> {
    scaled(value, 1e3)
}

/// As many as TAU takes.
pub const MAX_METRICS: usize = 25;

/// Reads TAU's list, which `,` and `|` separate if it has any, and else `:`. A backslash protects
/// the next character. The `::` of a native name needs none, nor does the `:` of perf's modifiers.
pub fn metrics(value: &OsStr) -> Parsed<Vec<String>> {
    let text = value.to_string_lossy();
    let separators = if text.contains([',', '|']) { ",|" } else { ":" };
    let (mut pieces, mut piece) = (Vec::new(), String::new());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => piece.extend(letters.next()),
            ':' if piece.contains("NATIVE_") && letters.next_if_eq(&':').is_some() => piece += "::",
            ':' if !piece.trim().is_empty() && starts_with_modifiers(letters.clone()) => {
                piece.push(':')
            }
            _ if separators.contains(letter) => pieces.push(std::mem::take(&mut piece)),
            _ => piece.push(letter),
        }
    }
    let mut names: Vec<String> = Vec::new();
    for name in pieces.iter().chain([&piece]).map(|piece| piece.trim()) {
        if !name.is_empty() && !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
        if names.len() > MAX_METRICS || name.len() > 240 {
            return Err("at most 25 names of at most 240 bytes");
        }
    }
    Ok(names)
}

/// Whether all up to the next colon is like the `uk` of `page-faults:uk`. No metric has such a name.
fn starts_with_modifiers(rest: impl Iterator<Item = char>) -> bool {
    let word: String = rest.take_while(|&letter| letter != ':').take(16).collect();
    let word = word.trim_end();
    !word.is_empty() && word.chars().all(|letter| "ukhpPGHID".contains(letter))
}

/// Gives nanoseconds.
pub fn period(value: &OsStr) -> Parsed<u64> {
    let period = microseconds(value).ok();
    (period.filter(|period| (1_000..=60_000_000_000).contains(period)))
        .ok_or("a number of microseconds from 1 to 60000000")
}

pub fn interval(value: &OsStr) -> Parsed<Duration> {
    let is_allowed = |seconds: &f64| *seconds == 0.0 || (0.1..=1e6).contains(seconds);
    let seconds = word(value).parse().ok().filter(is_allowed);
    (seconds.map(Duration::from_secs_f64)).ok_or("0, or a number of seconds from 0.1 to 1000000")
}

/// Reads TAU's `<k1=v1:k2=v2>`. A colon that no `key=` follows belongs to the value.
pub fn pairs(value: &OsStr) -> Parsed<Vec<(String, String)>> {
    let text = value.to_string_lossy();
    let text = text.trim();
    let bracketed = text
        .strip_prefix('<')
        .and_then(|rest| rest.strip_suffix('>'));
    let mut pairs: Vec<(String, String)> = Vec::new();
    for piece in bracketed.unwrap_or(text).split_terminator(':') {
        match (piece.split_once('='), pairs.last_mut()) {
            (Some((key, value)), _) => pairs.push((key.trim().to_owned(), value.to_owned())),
            (None, Some((_, value))) => value.extend([":", piece]),
            (None, None) => return Err("KEY=VALUE pairs joined by :"),
        }
    }
    Ok(pairs)
}
