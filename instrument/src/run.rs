//! `instrument run`: becomes the program, with the runtime preloaded.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use rankprof_settings::SAMPLING;

use crate::setting_flags::SettingFlags;
use crate::{executable, launcher, process, runtime};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    settings: SettingFlags,
    /// The program and its arguments, or a whole mpirun command
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    /// Returns only if the program cannot be started.
    pub fn execute(self) -> Result<ExitCode> {
        let mut arguments = self.command;
        let name = arguments.remove(0);
        let program = executable::find(&name);

        let is_hopeless = program.as_ref().is_some_and(|program| {
            let flag = self.settings.0.iter().find(|(name, _)| *name == SAMPLING);
            let value = flag
                .map(|(_, value)| value.clone())
                .or_else(|| env::var_os(SAMPLING));
            let is_sampled =
                value.is_some_and(|value| rankprof_settings::switch(&value) == Ok(true));
            crate::static_mpi::warn(program, &arguments, is_sampled)
        });

        let mut variables = self.settings.0;
        let entries = preload(&runtime::library()?)?.into_iter();
        variables.extend(entries.map(|(name, entry)| prepended(name, &entry)));
        if program.as_deref().is_some_and(launcher::is_open_mpi) {
            let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            let mut names: Vec<String> = inherited
                .filter(|name| rankprof_settings::is_ours(name))
                .collect();
            names.extend(variables.iter().map(|&(name, _)| name.to_owned()));
            names.sort_unstable();
            names.dedup();
            launcher::forward(&names, &mut arguments, &mut variables);
        }

        // The runtime would otherwise give a second reason for the lack of a profile.
        if !is_hopeless {
            let id = std::process::id().to_string();
            variables.push((rankprof_settings::LAUNCHED_PROCESS, id.into()));
        }

        let mut command = Command::new(program.as_deref().unwrap_or(name.as_ref()));
        command.arg0(&name).args(arguments).envs(variables);
        Ok(process::replace_with(&mut command))
    }
}

/// What goes at the front of each list in the environment, to load the runtime into a program.
pub fn preload(library: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let holds = |character| library.as_os_str().as_encoded_bytes().contains(&character);
    ensure!(
        !holds(b':'),
        "the dynamic linker cannot load {library:?}, as its path has a colon; move it"
    );
    // AddressSanitizer otherwise refuses to run behind a preloaded library.
    let mut variables = vec![("ASAN_OPTIONS", "verify_asan_link_order=0".into())];
    if holds(b' ') {
        // A space ends an entry of LD_PRELOAD, but not one of the search path.
        variables.push((
            "LD_LIBRARY_PATH",
            library.parent().unwrap_or(library).into(),
        ));
        variables.push(("LD_PRELOAD", runtime::LIBRARY.into()));
    } else {
        variables.push(("LD_PRELOAD", library.into()));
    }
    Ok(variables)
}

fn prepended(name: &'static str, entry: &OsStr) -> (&'static str, OsString) {
    let rest = env::var_os(name).filter(|rest| !rest.is_empty());
    let entries: Vec<&OsStr> = [Some(entry), rest.as_deref()]
        .into_iter()
        .flatten()
        .collect();
    (name, entries.join(OsStr::new(":")))
}
