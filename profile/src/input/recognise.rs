//! Finds the profile in a directory, and tells a file's format from its first bytes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::parts::{self, Origin};
use super::{OpenPack, Source};
use crate::error::Fault;
use crate::names::MERGED_FILE as USUAL_NAME;
use crate::text;
use crate::xml::read::XmlReader;

const EXTENSIONS: [&str; 4] = [".xml", ".xml.gz", ".parquet", ".ppk"];
const HEAD_BYTES: u64 = 4096;
const TEXT_NOT_READ: &str = "TAU's text profiles (profile.N.C.T) are not read yet; \
                             run the job with TAU_PROFILE_FORMAT=merged";

enum Content {
    Xml(Box<dyn Read + Send>),
    Parquet,
    TextProfile,
    Ppk,
    Empty,
    Unknown,
}

/// The profile file or directory of parts that `path` is, or else the one in that directory.
pub(super) fn profile_at(path: &Path) -> Result<PathBuf, Fault> {
    if !path.is_dir() || !parts::list(path).is_empty() {
        return Ok(path.to_owned());
    }
    // The latest job may have been killed before any of its parts was folded.
    let written = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let directories = parts::directories_in(path).into_iter();
    let latest = directories
        .filter_map(|directory| Some((parts::list(&directory).pop()?, directory)))
        .max_by_key(|(part, _)| written(part));
    let file = profile_file(path);
    let Some((part, directory)) = latest else {
        return file;
    };
    let is_later_job = |file: &PathBuf| {
        let origins = || Origin::of(file).zip(Origin::of(&part));
        written(&part) > written(file) && !origins().is_some_and(|(a, b)| a.is(&b))
    };
    match file {
        Ok(file) if !is_later_job(&file) => Ok(file),
        Err(cause) if entry_times(path).any(|time| time > written(&directory)) => Err(cause),
        _ => Ok(directory),
    }
}

/// When each of the files in a directory that may be a profile was written.
fn entry_times(directory: &Path) -> impl Iterator<Item = Option<SystemTime>> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let is_profile = |name: &str| has_extension(name) || text::thread_of(name).is_some();
    entries
        .filter(move |entry| entry.file_name().to_str().is_some_and(is_profile))
        .map(|entry| entry.metadata().and_then(|file| file.modified()).ok())
}

fn has_extension(name: &str) -> bool {
    EXTENSIONS.iter().any(|ending| name.ends_with(ending))
}

fn profile_file(path: &Path) -> Result<PathBuf, Fault> {
    if path.join(USUAL_NAME).is_file() {
        return Ok(path.join(USUAL_NAME));
    }
    let mut names = Vec::new();
    for entry in fs::read_dir(path)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    let any_starts = |prefix| names.iter().any(|name| name.starts_with(prefix));
    let has_text = names.iter().any(|name| text::thread_of(name).is_some());
    let profiles: Vec<&str> = (names.iter().map(String::as_str))
        .filter(|name| has_extension(name))
        // Beside text profiles, a dated file is that of an earlier run.
        .filter(|name| !(has_text && name.starts_with("tauprofile-")))
        .filter(|name| !matches!(content_of(&path.join(name)), Ok(Content::Unknown)))
        .collect();
    match profiles[..] {
        [name] => Ok(path.join(name)),
        [] if ["profile.", "dump.", "MULTI__"].into_iter().any(any_starts) => {
            Err(TEXT_NOT_READ.into())
        }
        [] if any_starts("snapshot.") => {
            Err("a directory of TAU snapshots is not read yet; name one snapshot file".into())
        }
        [] => Err(format!("the directory has no {USUAL_NAME} and no other profile").into()),
        _ => {
            let list = profiles.join(", ");
            Err(format!("the directory has several profiles; name one of {list}").into())
        }
    }
}

pub(super) fn open(path: &Path, open_pack: OpenPack) -> Result<Box<dyn Source>, Fault> {
    match content_of(path)? {
        Content::Xml(text) => Ok(Box::new(XmlReader::new(text))),
        Content::Parquet if path.is_file() => open_pack(path),
        Content::Parquet => Err("a pack cannot be read through a pipe; name its file".into()),
        Content::TextProfile => Err(TEXT_NOT_READ.into()),
        Content::Ppk => Err("ParaProf's packed profiles (.ppk) are not read yet".into()),
        Content::Empty => Err("the file is empty".into()),
        Content::Unknown => {
            Err("not a profile: it is neither merged XML (<profile_xml>) nor a pack".into())
        }
    }
}

fn content_of(path: &Path) -> Result<Content, Fault> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let bytes: Box<dyn Read + Send> = match file.fill_buf()? {
        [b'P', b'A', b'R', b'1', ..] => return Ok(Content::Parquet),
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(file)),
        _ => Box::new(file),
    };
    // Bytes that are not UTF-8, which TAU leaves between roots, become U+FFFD.
    let mut text = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(bytes);
    let mut head = Vec::new();
    let read = text.by_ref().take(HEAD_BYTES).read_to_end(&mut head);
    read.map_err(|cause| format!("the start of the file cannot be read: {cause}"))?;

    let start = String::from_utf8_lossy(&head);
    let first_line = start.lines().next().unwrap_or_default();
    Ok(if start.is_empty() {
        Content::Empty
    } else if start.starts_with("\0P\0P\0K") {
        Content::Ppk
    } else if first_line.contains(" templated_functions") && !first_line.contains('<') {
        Content::TextProfile
    } else if start.contains("<profile_xml") {
        Content::Xml(Box::new(Cursor::new(head).chain(text)))
    } else {
        Content::Unknown
    })
}
