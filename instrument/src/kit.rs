//! The headers and libraries that a build needs, in a prefix or else in the user's cache.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use object::build::elf::Builder;

use crate::{cache, runtime};

const HEADERS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));
const HOOKS: (&str, &[u8]) = (
    "lib/librankprof_hooks.a",
    include_bytes!(concat!(env!("OUT_DIR"), "/libhooks.a")),
);
const STUB: &str = "librankprof_stub.so";
/// Holds the digest of the embedded files that a prefix was made from.
const STAMP: &str = "lib/rankprof.id";

pub struct Kit {
    root: PathBuf,
}

fn embedded() -> impl Iterator<Item = &'static (&'static str, &'static [u8])> {
    HEADERS.iter().chain([&HOOKS])
}

fn identity() -> String {
    cache::digest(embedded().flat_map(|(name, content)| [name.as_bytes(), content]))
}

impl Kit {
    /// That of the prefix that this command runs from, or else a copy in the cache.
    pub fn find() -> Result<Self> {
        let identity = identity();
        let prefix = runtime::command()?.ancestors().nth(2).map(Path::to_owned);
        let is_current =
            |root: &PathBuf| fs::read(root.join(STAMP)).is_ok_and(|id| id == identity.as_bytes());
        if let Some(root) = prefix.filter(is_current) {
            return Ok(Self { root });
        }
        let root = cache::directory()?.join(identity);
        for (name, content) in embedded() {
            // File by file, since clean-up jobs remove the ones that have not been read lately.
            if !root.join(name).exists() {
                cache::write_whole(&root.join(name), content, 0o644)?;
            }
        }
        Ok(Self { root })
    }

    /// Writes it into a prefix, whose runtime is `library`.
    pub fn install(root: &Path, library: &[u8]) -> Result<()> {
        for (name, content) in embedded() {
            cache::write_whole(&root.join(name), content, 0o644)?;
        }
        cache::write_whole(&root.join("lib").join(STUB), &without_mpi(library)?, 0o644)?;
        cache::write_whole(&root.join(STAMP), identity().as_bytes(), 0o644)
    }

    /// The kit under a root that may be spelled with a build system's variable.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn headers(&self) -> PathBuf {
        self.root.join("include")
    }

    pub fn hooks(&self) -> PathBuf {
        self.root.join(HOOKS.0)
    }

    /// Where a prefix has its stub.
    pub fn installed_stub(&self) -> PathBuf {
        self.root.join("lib").join(STUB)
    }

    /// What the linker sees in place of the runtime: the same soname, but no MPI functions.
    /// With those, `--as-needed` would drop the MPI itself, and tests for MPI would always pass.
    pub fn stub_of(&self, library: &Path) -> Result<PathBuf> {
        if self.installed_stub().exists() {
            return Ok(self.installed_stub());
        }
        let library = fs::read(library).with_context(|| format!("cannot read {library:?}"))?;
        let stub = self.root.join(cache::digest([&library[..]])).join(STUB);
        if !stub.exists() {
            cache::write_whole(&stub, &without_mpi(&library)?, 0o644)?;
        }
        Ok(stub)
    }
}

fn without_mpi(library: &[u8]) -> Result<Vec<u8>> {
    let damaged = || format!("{} is damaged", runtime::LIBRARY);
    let mut elf = Builder::read(library).with_context(damaged)?;
    for symbol in &mut elf.dynamic_symbols {
        let name = symbol.name.to_ascii_lowercase();
        symbol.delete = name.starts_with(b"mpi") || name.starts_with(b"pmpi");
    }
    elf.delete_orphan_relocations();
    elf.set_section_sizes();
    let mut stub = Vec::new();
    elf.write(&mut stub).with_context(damaged)?;
    Ok(stub)
}
