//! Profiles with a file for each thread: text profiles, dumps and snapshots.

mod rank;
mod read;
mod runs;
mod stamp;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

pub(super) use self::read::single;
pub(super) use self::stamp::Stamp;
use super::Source;
use crate::ThreadId;
use crate::error::Fault;
use crate::text::{METRIC_PREFIX, split_name};

/// The files `PREFIX.N.C.T` of a directory, or of its metrics' directories.
pub(super) struct Series {
    root: PathBuf,
    prefix: String,
    /// In ascending order, and never empty.
    members: Vec<Member>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    id: ThreadId,
    /// The metric's directory, or nothing.
    directory: PathBuf,
    name: String,
}

impl Member {
    /// Within the series' root.
    fn path(&self) -> PathBuf {
        self.directory.join(&self.name)
    }
}

impl Series {
    pub(super) fn all_in(root: &Path) -> Result<Vec<Self>, Fault> {
        let mut found = BTreeMap::<_, Vec<Member>>::new();
        let mut directories = vec![PathBuf::new()];
        while let Some(directory) = directories.pop() {
            let is_root = directory.as_os_str().is_empty();
            let entries = fs::read_dir(root.join(&directory));
            for entry in entries.map_err(|cause| match is_root {
                true => cause.to_string(),
                false => format!("in {}: {cause}", directory.display()),
            })? {
                let entry = entry?;
                let name = entry.file_name().into_string().unwrap_or_default();
                if let Some(inner) = metric_directory(&entry).filter(|_| is_root) {
                    directories.push(inner);
                } else if let Some((prefix, id)) = split_name(&name) {
                    let members = found.entry((prefix.to_owned(), is_root)).or_default();
                    members.push(Member {
                        id,
                        directory: directory.clone(),
                        name,
                    });
                }
            }
        }
        let series = found.into_iter().map(|((prefix, _), mut members)| {
            members.sort();
            // A file comes before its gzipped copy.
            members.dedup_by(|a, b| (a.id, &a.directory) == (b.id, &b.directory));
            Self {
                root: root.to_owned(),
                prefix,
                members,
            }
        });
        Ok(series.collect())
    }

    /// The series whose [`Self::pattern`] ends this path.
    pub(super) fn matching(path: &Path) -> Option<Self> {
        path.file_name()?.to_str()?.strip_suffix(".*")?;
        let mut root = path.parent()?;
        if root.ends_with(format!("{METRIC_PREFIX}*")) {
            root = root.parent()?;
        }
        let all = Self::all_in(&Path::new(".").join(root)).ok()?;
        let mut series = (all.into_iter()).find(|series| root.join(series.pattern()) == path)?;
        if !root.as_os_str().is_empty() {
            series.root = root.to_owned();
        }
        Some(series)
    }

    /// Such as `profile.*` or `MULTI__*/dump.*`.
    pub(super) fn pattern(&self) -> String {
        match self.members[0].directory.as_os_str().is_empty() {
            true => format!("{}.*", self.prefix),
            false => format!("{METRIC_PREFIX}*/{}.*", self.prefix),
        }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn first_file(&self) -> PathBuf {
        self.root.join(self.members[0].path())
    }

    /// That of the `wanted` thread if it is here, or else of the first.
    pub(super) fn stamp(&self, wanted: Option<ThreadId>) -> Option<(ThreadId, Stamp)> {
        let has = |id: &ThreadId| self.members.iter().any(|member| member.id == *id);
        let id = wanted.filter(has).unwrap_or(self.members[0].id);
        let files = self.members.iter().filter(|member| member.id == id);
        let stamps = files.map(|member| Stamp::of_file(&self.root.join(member.path())));
        Some((id, stamps.max_by_key(|stamp| stamp.started)?))
    }

    pub(super) fn open(self) -> Result<Box<dyn Source>, Fault> {
        Ok(Box::new(read::SeriesReader::open(self)?))
    }
}

fn metric_directory(entry: &fs::DirEntry) -> Option<PathBuf> {
    let name = entry.file_name();
    let is_named_so = name
        .as_encoded_bytes()
        .starts_with(METRIC_PREFIX.as_bytes());
    (is_named_so && entry.path().is_dir()).then(|| name.into())
}

fn is_same_rank(a: &Member, b: &Member) -> bool {
    a.id.node == b.id.node
}
