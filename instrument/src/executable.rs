//! What a program's file and its libraries say about it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use elf::ElfStream;
use elf::endian::AnyEndian;

use crate::{runtime, static_mpi};

/// Like Open MPI's launcher, looks in the working directory last.
pub fn find(name: &OsStr) -> Option<PathBuf> {
    let in_working_directory = Some(Path::new(".").join(name)).filter(|path| path.is_file());
    which::which(name).ok().or(in_working_directory)
}

pub fn open(path: &Path) -> Option<ElfStream<AnyEndian, File>> {
    // Opening a pipe would block.
    ElfStream::open_stream(path.is_file().then(|| File::open(path).ok())??).ok()
}

/// Whether it is a binary for another kind of machine than ours.
pub fn is_foreign(path: &Path) -> bool {
    let kind = |path| open(path).map(|it| (it.ehdr.e_machine, it.ehdr.class, it.ehdr.endianness));
    let own = runtime::command().unwrap_or_default();
    (kind(path).zip(kind(&own))).is_some_and(|(theirs, ours)| theirs != ours)
}

/// Whether our runtime could be loaded into it, or into what it starts if it is a script.
pub fn takes_preload(path: &Path) -> bool {
    !is_foreign(path) && !static_mpi::is_static(path)
}

/// The names that a binary shares with others.
#[derive(Default)]
pub struct Symbols {
    pub exports: BTreeSet<String>,
    pub imports: BTreeSet<String>,
}

impl Symbols {
    pub fn of(path: &Path) -> Self {
        let mut found = Self::default();
        if let Some(mut file) = open(path)
            && let Ok(Some((symbols, names))) = file.dynamic_symbol_table()
        {
            for symbol in symbols {
                let name = names.get(symbol.st_name as usize).unwrap_or_default();
                match symbol.is_undefined() {
                    true => found.imports.insert(name.to_owned()),
                    false => found.exports.insert(name.to_owned()),
                };
            }
        }
        found
    }
}

pub struct Library {
    pub path: PathBuf,
    pub symbols: Symbols,
}

impl Library {
    pub fn is_named(&self, start: &str) -> bool {
        (self.path.file_name()).is_some_and(|name| name.to_string_lossy().starts_with(start))
    }
}

/// What the dynamic linker would load with a program in this environment.
#[derive(Default)]
pub struct Libraries {
    pub found: Vec<Library>,
    pub missing: Vec<String>,
}

impl Libraries {
    pub fn of(program: &Path) -> Self {
        let listing = Command::new("ldd").arg("--").arg(program).output();
        let listing = listing.map(|output| output.stdout).unwrap_or_default();
        let mut libraries = Self::default();
        for line in String::from_utf8_lossy(&listing).lines().map(str::trim) {
            // A preloaded library has only its path.
            let (name, place) = line.split_once(" => ").unwrap_or((line, line));
            match place.rsplit_once(" (0x") {
                Some((path, _)) => libraries.found.push(Library {
                    path: path.into(),
                    symbols: Symbols::of(path.as_ref()),
                }),
                None if place == "not found" => libraries.missing.push(name.to_owned()),
                None => {}
            }
        }
        libraries
    }
}
