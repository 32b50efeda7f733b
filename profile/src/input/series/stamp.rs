//! What a file's metadata says about the process that wrote it.

use std::io::{BufRead, BufReader, Read};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use memchr::memmem::{self, Finder};

use crate::input::decode::text_of;
use crate::input::recognise::{self, Format};
use crate::limits::LINE_BYTES;
use crate::{ThreadProfile, names};

pub(super) const SECOND: u64 = 1_000_000;
/// A process whose end is unknown is taken to have lived this long.
const ASSUMED_LIFE: u64 = 600 * SECOND;
/// The year 3000. Anything later is damage.
const LATEST: u64 = 32_503_680_000 * SECOND;

/// TAU drops `Starting Timestamp` from a rank where it equals rank 0's. `Timestamp` follows it closely.
const KEYS: [&str; 7] = [
    names::JOB,
    "Hostname",
    "pid",
    names::START_TIME,
    "Timestamp",
    "Ending Timestamp",
    "Executable",
];

/// Times are microseconds since 1970, by the clock of the process's host.
#[derive(Clone, Default)]
pub(crate) struct Stamp {
    pub(super) job: Option<String>,
    pub(super) host: Option<String>,
    pub(super) program: Option<String>,
    pub(super) pid: Option<u64>,
    pub(crate) started: Option<u64>,
    pub(super) ended: Option<u64>,
    /// For a file that states no end: no less than the time from start to end.
    pub(super) longest_life: Option<u64>,
    /// The file's own time, by the clock of the file system.
    pub(super) written: Option<u64>,
}

impl Stamp {
    fn of_values([job, host, pid, start, early, end, program]: [Option<String>; 7]) -> Self {
        let number = |text: Option<String>| text?.trim().parse().ok();
        let time = |text| number(text).filter(|time| (1..LATEST).contains(time));
        let started = time(start).or(time(early));
        Self {
            job,
            host,
            program,
            pid: number(pid),
            started,
            ended: time(end).filter(|&ended| Some(ended) >= started),
            ..Self::default()
        }
    }

    pub(crate) fn of_thread(thread: &ThreadProfile) -> Self {
        Self::of_values(KEYS.map(|key| thread.metadata(key).map(str::to_owned)))
    }

    /// Looks only for its few keys, as every file is surveyed before any is read. A file that
    /// cannot be read says nothing here, and is reported in its turn.
    pub(super) fn of_file(path: &Path) -> Self {
        static FINDERS: LazyLock<[Finder; 7]> = LazyLock::new(|| {
            KEYS.map(|key| Finder::new(&format!("<name>{key}</name>")).into_owned())
        });
        let Some(head) = metadata_part(path) else {
            return Self::default();
        };
        let value = |key: &Finder| {
            let rest = head[key.find(&head)? + key.needle().len()..].trim_ascii_start();
            let rest = rest.strip_prefix(b"<value>")?;
            Some(text_of(&rest[..memmem::find(rest, b"</value>")?]).into_owned())
        };
        let written = path.metadata().and_then(|file| file.modified()).ok();
        let written = written.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self {
            written: written.map(|time| time.as_micros() as u64),
            ..Self::of_values(FINDERS.each_ref().map(value))
        }
    }

    /// From the start to the end, as far as they are known.
    pub(super) fn life(&self) -> Option<RangeInclusive<u64>> {
        let start = self.started.or(self.ended)?;
        let assumed = start.saturating_add(self.longest_life.unwrap_or(ASSUMED_LIFE));
        Some(start..=self.ended.unwrap_or(assumed))
    }

    /// Such as `the run of 2019-06-21T09:16:49Z`.
    pub(crate) fn run(&self) -> String {
        let Some(time) = self.started.or(self.ended) else {
            return "a run of unknown date".to_owned();
        };
        let time = UNIX_EPOCH + Duration::from_micros(time);
        format!("the run of {}", humantime::format_rfc3339_seconds(time))
    }
}

fn metadata_part(path: &Path) -> Option<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    let (format, stream) = recognise::sniff(path.is_file().then_some(path)?).ok()??;
    let mut lines = BufReader::new(stream.bytes.take(LINE_BYTES.most as u64));
    let mut head = Vec::with_capacity(1 << 13);
    loop {
        let start = head.len();
        let is_over = lines.read_until(b'\n', &mut head).ok()? == 0;
        let is_complete = match format {
            Format::Xml => memmem::find(&head[start..], b"</thread>").is_some(),
            _ => head[start..].starts_with(b"#"),
        };
        if is_over || is_complete {
            return Some(head);
        }
    }
}
