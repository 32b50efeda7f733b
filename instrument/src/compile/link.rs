//! What a final link gets.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::kit::Kit;
use crate::runtime;

// The ways to leave a function without calling its exit hook.
const CATCH: &str = "__cxa_begin_catch";
const JUMPS: &[&str] = &["longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"];

/// The C library has hooks of these names that do nothing.
const CALL_HOOKS: [&str; 2] = ["__cyg_profile_func_enter", "__cyg_profile_func_exit"];

/// What is known of a program beforehand.
#[derive(Clone, Copy, Default)]
pub struct Program {
    pub has_call_hooks: bool,
    pub has_cxx_library: bool,
}

/// The arguments that go around the user's.
#[derive(Default)]
pub struct LinkFlags {
    pub before: Vec<OsString>,
    pub after: Vec<OsString>,
}

impl LinkFlags {
    pub fn find(kit: &Kit, program: Program) -> Result<Self> {
        let library = runtime::library()?;
        let folder = library.parent().unwrap_or(&library);
        ensure!(
            !folder.as_os_str().as_encoded_bytes().contains(&b':'),
            "a program cannot load {library:?}, as its path has a colon; move it"
        );
        let mut flags = Self::for_runtime(&kit.stub_of(&library)?, folder);
        flags.add_hooks(&kit.hooks(), program);
        Ok(flags)
    }

    /// Enough for MPI calls and manual timers.
    pub fn for_runtime(stub: &Path, runtime_folder: &Path) -> Self {
        Self {
            // First, so that the runtime is ahead of the MPI wherever that is named.
            before: for_linker(&[
                "--push-state".as_ref(),
                "--no-as-needed".as_ref(),
                stub.as_ref(),
                "--pop-state".as_ref(),
            ]),
            // Last, so that the folder hides none of the user's libraries.
            after: for_linker(&["-rpath".as_ref(), runtime_folder.as_ref()]),
        }
    }

    fn add_hooks(&mut self, hooks: &Path, program: Program) {
        let wrapped = [JUMPS, &[CATCH]].concat();
        // Some references come too late to draw a member from the archive: those behind libtool's
        // `-lc`, and those of the static libraries that the compiler appends.
        let mut wanted: Vec<String> = (wrapped.iter())
            .filter(|&&name| name != CATCH || program.has_cxx_library)
            .map(|name| format!("__wrap_{name}"))
            .collect();
        if program.has_call_hooks {
            wanted.extend(CALL_HOOKS.map(str::to_owned));
        }
        self.before
            .push(format!("-Wl,--wrap={}", wrapped.join(",--wrap=")).into());
        self.before
            .push(format!("-Wl,--undefined={}", wanted.join(",--undefined=")).into());
        self.before.extend(for_linker(&[hooks.as_ref()]));
        self.after.extend(for_linker(&[hooks.as_ref()]));
    }
}

/// Passes words straight to the linker, so that an earlier `-x` does not make sources of them.
pub fn for_linker(words: &[&OsStr]) -> Vec<OsString> {
    if words
        .iter()
        .any(|word| word.as_encoded_bytes().contains(&b','))
    {
        let pairs = words.iter().map(|&word| ["-Xlinker".into(), word.into()]);
        return pairs.flatten().collect();
    }
    vec![[&["-Wl".as_ref()], words].concat().join(OsStr::new(","))]
}
