//! `instrument prefix`: writes all that a build needs into one directory, which may then be moved.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::cache::write_whole;
use crate::compile::{COMPILER_NAMES, LinkFlags};
use crate::kit::Kit;
use crate::{runtime, tau_exec};

const COMMAND: &str = "instrument";

#[derive(clap::Args)]
pub struct Prefix {
    /// Where to write bin/, include/ and lib/. It is created
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Prefix {
    pub fn execute(self) -> Result<ExitCode> {
        let root = &self.directory;
        let bin = root.join("bin");
        let names = COMPILER_NAMES
            .iter()
            .map(|&(name, _)| name)
            .chain([tau_exec::NAME]);
        let links: Vec<PathBuf> = names.map(|name| bin.join(name)).collect();
        for link in &links {
            ensure!(
                link.symlink_metadata().is_err()
                    || link.read_link().is_ok_and(|to| to == Path::new(COMMAND)),
                "{link:?} exists and is not rankprof's; choose another directory"
            );
        }

        let read = |path: PathBuf| fs::read(&path).with_context(|| format!("cannot read {path:?}"));
        let library = read(runtime::library()?)?;
        write_whole(&root.join("lib").join(runtime::LIBRARY), &library, 0o755)?;
        Kit::install(root, &library)?;
        write_whole(&bin.join(COMMAND), &read(runtime::command()?)?, 0o755)?;
        for link in links.iter().filter(|link| !link.exists()) {
            symlink(COMMAND, link).with_context(|| format!("cannot write {link:?}"))?;
        }
        for (name, template, root_variable) in PACKAGE_FILES {
            let text = (template.replace("@VERSION@", env!("CARGO_PKG_VERSION")))
                .replace("@LINK_FLAGS@", &link_flags(root_variable));
            write_whole(&root.join(name), text.as_bytes(), 0o644)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Each with its template, and how it spells the prefix.
const PACKAGE_FILES: [(&str, &str, &str); 4] = [
    (
        "lib/pkgconfig/rankprof.pc",
        include_str!("../package/rankprof.pc"),
        "${prefix}",
    ),
    (
        "lib/cmake/rankprof/rankprofConfig.cmake",
        include_str!("../package/rankprofConfig.cmake"),
        "${rankprof_PREFIX}",
    ),
    (
        "lib/cmake/rankprof/rankprofCheck.cmake",
        include_str!("../package/rankprofCheck.cmake"),
        "",
    ),
    (
        "lib/cmake/rankprof/rankprofConfigVersion.cmake",
        include_str!("../package/rankprofConfigVersion.cmake"),
        "",
    ),
];

/// The flags that link the runtime, as quoted words.
fn link_flags(root: &str) -> String {
    let stub = Kit::at(root).installed_stub();
    let flags = LinkFlags::for_runtime(&stub, &Path::new(root).join("lib"));
    let words = flags.before.iter().chain(&flags.after);
    let quoted: Vec<String> = words
        .map(|word| format!("\"{}\"", word.display()))
        .collect();
    quoted.join(" ")
}
