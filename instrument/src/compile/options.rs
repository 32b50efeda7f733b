//! The options that are meant for the wrapper, TAU's among them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::words::{self, Arguments, after};

/// What is already so here, or steers TAU's source rewriters. Each stands for all that start so.
const WITHOUT_EFFECT: &[&str] = &[
    "-optCPP",
    "-optCompInst",
    "-optContinueBeforeOMP",
    "-optDefaultParser",
    "-optDisableHeaderInst",
    "-optFPP",
    "-optFixHashIf",
    "-optHeaderInst",
    "-optKeepFiles",
    "-optLLVMPluginInst",
    "-optLinkPreserveLib",
    "-optMpi",
    "-optNo",
    "-optOpari",
    "-optPDBFile",
    "-optPDT",
    "-optPdt",
    "-optPreProcess",
    "-optReuseFiles",
    "-optRevert",
    "-optSalt",
    "-optShared",
    "-optTau=",
    "-optTauInstr",
    "-optTrackGOMP",
    "-optTrackPthread",
    "-optUseReturnFix",
    "-tau:compinst",
    "-tau:headerinst",
    "-tau:keepfiles",
    "-tau:pdtinst",
];

/// How much of rankprof a build gets.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Nothing,
    LinkOnly,
    ManualTimers,
    #[default]
    Functions,
}

/// A question that is answered in place of compiling.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Query {
    Command,
    Compiler,
    Includes,
    Libraries,
    Help,
}

#[derive(Default)]
pub struct Options {
    pub extent: Extent,
    pub query: Option<Query>,
    pub select_file: Option<PathBuf>,
    pub is_verbose: bool,
    pub compile_flags: Vec<OsString>,
    pub link_flags: Vec<OsString>,
    /// Options that ask for something that rankprof does not do.
    pub unsupported: Vec<String>,
}

impl Options {
    /// Takes ours out of the arguments. Those of the environment come first, so that they yield.
    pub fn take_from(arguments: &mut Arguments) -> Result<Self> {
        let (mut listed, mut bare) = (None::<Vec<OsString>>, Vec::new());
        let mut expecting: Option<OsString> = None;
        arguments.retain(|word| {
            let flag = expecting.take();
            if let Some(list) = after(word, "-tau_options=")
                .or(Some(word).filter(|_| flag.as_ref().is_some_and(|flag| flag == "-tau:options")))
            {
                listed.get_or_insert_default().extend(split_list(list));
            } else if flag.is_some() || after(word, "-tau_makefile=").is_some() {
                // A makefile picks one of TAU's builds, and there is only one of ours.
            } else if word == "-tau:options" || word == "-tau:makefile" {
                expecting = Some(word.to_owned());
            } else if is_ours(word) {
                bare.push(unquoted(word).to_owned());
            } else {
                return true;
            }
            false
        });
        if let Some(flag) = expecting {
            bail!("{} needs a value", flag.display());
        }

        let from = |variable| split_list(&env::var_os(variable).unwrap_or_default());
        let mut options = Self::default();
        let listed = listed.unwrap_or_else(|| from("TAU_OPTIONS"));
        for option in [listed, from("RANKPROF_OPTIONS"), bare].concat() {
            options.apply(&option)?;
        }
        Ok(options)
    }

    fn apply(&mut self, option: &OsStr) -> Result<()> {
        let mut parts = option.as_bytes().splitn(2, |&byte| byte == b'=');
        let name = String::from_utf8_lossy(parts.next().unwrap_or_default());
        let value = unquoted(OsStr::from_bytes(parts.next().unwrap_or_default()));
        match &*name {
            "--rankprof-select" | "-optTauSelectFile" => {
                if !option.as_bytes().contains(&b'=') {
                    bail!("{name} needs a file, as in {name}=FILE");
                }
                self.select_file = Some(value.into()).filter(|_| !value.is_empty());
            }
            "--rankprof-no-functions" => self.extent = self.extent.min(Extent::ManualTimers),
            "--rankprof-link-only" | "-optLinkOnly" => {
                self.extent = self.extent.min(Extent::LinkOnly);
            }
            "--rankprof-off" | "-optDisable" => self.extent = Extent::Nothing,
            "--rankprof-verbose" | "-optVerbose" | "-tau:verbose" => self.is_verbose = true,
            "-optQuiet" => self.is_verbose = false,
            "-optCompile" => self.compile_flags.extend(words::split(value.as_bytes())),
            "-optLinking" => self.link_flags.extend(words::split(value.as_bytes())),
            "-show" | "-tau:show" => self.query = Some(Query::Command),
            "-tau:showcompiler" => self.query = Some(Query::Compiler),
            "-tau:showincludes" => self.query = Some(Query::Includes),
            "-tau:showlibs" | "-tau:showsharedlibs" => self.query = Some(Query::Libraries),
            "--rankprof-help" | "-tau:help" => self.query = Some(Query::Help),
            _ if name.starts_with("--rankprof-") => {
                bail!("{name} is not an option; --rankprof-help lists them")
            }
            _ if (WITHOUT_EFFECT.iter()).any(|start| after(option, start).is_some()) => {}
            _ => self.unsupported.push(name.into_owned()),
        }
        Ok(())
    }
}

fn is_ours(word: &OsStr) -> bool {
    // `-optimum` names an output, and Intel has `-opt-report`.
    let after_opt = after(word, "-opt").and_then(|rest| rest.as_bytes().first());
    after_opt.is_some_and(u8::is_ascii_uppercase)
        || word == "-show"
        || after(word, "-tau:").is_some()
        || after(word, "--rankprof-").is_some()
}

fn split_list(list: &OsStr) -> Vec<OsString> {
    let is_quoted = matches!(list.as_bytes().first(), Some(b'\'' | b'"'));
    words::split(if is_quoted { unquoted(list) } else { list }.as_bytes())
}

/// Quotes survive where a script expands `$CFLAGS` without `eval`, each on a word of its own.
fn unquoted(word: &OsStr) -> &OsStr {
    let mut bytes = word.as_bytes();
    if let [b'\'' | b'"', rest @ ..] = bytes {
        bytes = rest;
    }
    if let [rest @ .., b'\'' | b'"'] = bytes {
        bytes = rest;
    }
    OsStr::from_bytes(bytes)
}
