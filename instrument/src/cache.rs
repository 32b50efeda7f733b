//! The user's cache: files named for their content, and answers worth keeping for a short while.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, sync::OnceLock};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::Xxh3;

/// A name that stands for these pieces.
pub fn digest<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = Xxh3::new();
    for piece in pieces {
        hasher.update(&piece.len().to_le_bytes());
        hasher.update(piece);
    }
    format!("{:016x}", hasher.digest())
}

/// The first of the usual places that belongs to this user.
pub fn directory() -> Result<&'static Path> {
    static DIRECTORY: OnceLock<Option<PathBuf>> = OnceLock::new();
    let find = || {
        let user = rustix::process::geteuid().as_raw();
        let under = |variable, name| Some(Path::new(&env::var_os(variable)?).join(name));
        let candidates = [
            under("XDG_CACHE_HOME", "rankprof"),
            under("HOME", ".cache/rankprof"),
            Some(env::temp_dir().join(format!("rankprof-cache-{user}"))),
        ];
        // What lies there is linked into programs, so nobody else may have put it there.
        let is_ours = |path: &PathBuf| {
            let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
            made.and_then(|()| path.symlink_metadata())
                .is_ok_and(|found| found.uid() == user)
                && rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
        };
        let absolute = candidates
            .into_iter()
            .flatten()
            .filter(|path| path.is_absolute());
        absolute.into_iter().find(is_ours)
    };
    (DIRECTORY.get_or_init(find).as_deref())
        .context("there is no place for a cache; set XDG_CACHE_HOME to a directory of your own")
}

/// The path of a file with this content.
pub fn store(name: &str, content: &[u8]) -> Result<PathBuf> {
    let path = directory()?.join(digest([content])).join(name);
    if !path.exists() {
        write_whole(&path, content, 0o644)?;
    }
    Ok(path)
}

/// Writes a file so that no parallel job sees a part of it.
pub fn write_whole(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        file.write_all(content)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {path:?}"))
}

/// An answer that is kept for about as long as a build takes.
pub struct Memo(Option<PathBuf>);

impl Memo {
    pub fn about(question: &[impl AsRef<OsStr>]) -> Self {
        let name = digest(question.iter().map(|part| part.as_ref().as_encoded_bytes()));
        Self(
            directory()
                .ok()
                .map(|cache| cache.join("recent").join(name)),
        )
    }

    pub fn recall(&self, within: Duration) -> Option<String> {
        let path = self.0.as_ref()?;
        let written = path.metadata().ok()?.modified().ok()?;
        // A file server's clock may be ahead of ours.
        let age = written.elapsed().unwrap_or_else(|ahead| ahead.duration());
        (age < within).then(|| fs::read_to_string(path).ok())?
    }

    /// True for just one of the processes that ask within that time.
    pub fn is_first_in(&self, time: Duration) -> bool {
        let Some(path) = &self.0 else { return true };
        if self.recall(time).is_some() {
            return false;
        }
        if path.exists() && self.recall(time).is_none() {
            self.keep("");
            return true;
        }
        let made = fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| fs::File::create_new(path));
        !made.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    }

    pub fn keep(&self, answer: &str) {
        if let Some(path) = &self.0 {
            // The only cost of a failure is that the question is asked again.
            let _ = write_whole(path, answer.as_bytes(), 0o644);
        }
    }
}
