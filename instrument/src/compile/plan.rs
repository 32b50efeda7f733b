//! Decides what to add to one call of the compiler.

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};

use super::compiler::{Family, Identity};
use super::hooks;
use super::language::Language;
use super::link::{LinkFlags, Program};
use super::notices::Notices;
use super::options::{Extent, Options};
use super::request::{Request, Stage};
use super::select::Record;
use crate::kit::Kit;

/// One call of the compiler.
pub struct Call<'a> {
    pub language: Language,
    pub options: &'a Options,
    pub request: &'a Request,
    pub compiler: &'a Identity,
    pub has_mpi: bool,
}

/// What goes around the user's arguments. Flags go before them, so that the user's prevail.
#[derive(Default)]
pub struct Additions {
    pub before: Vec<OsString>,
    pub after: Vec<OsString>,
    /// An assembler that is given a file no longer reads the compiler's pipe.
    pub forbids_pipe: bool,
}

impl Call<'_> {
    /// Each flag only where it has a use, since clang's `-Werror` refuses the others.
    pub fn additions(&self, notices: &mut Notices) -> Result<Additions> {
        let Self {
            options, request, ..
        } = self;
        let kit = Kit::find()?;
        let mut additions = Additions::default();
        if request.preprocesses() {
            additions.before = self.preprocessor_flags(&kit);
        }
        if options.extent == Extent::Nothing || request.stage == Stage::Preprocess {
            return Ok(additions);
        }
        self.check_target()?;
        let has_hooks = options.extent == Extent::Functions;
        let links = request.stage >= Stage::PartialLink;
        // Under `-flto`, gcc makes the code while it links.
        if has_hooks && (request.compiles() || links && self.compiler.family != Family::Clang) {
            let debug = hooks::debug_flag(self.compiler.family)
                .filter(|_| request.compiles() && !request.chooses_debug_level());
            let flags = hooks::flags(self.compiler, request, notices)
                .into_iter()
                .chain(debug);
            additions.before.extend(flags.map(OsString::from));
        }
        if let Some(file) = &options.select_file {
            self.embed(&Record::read(file, notices)?, &mut additions, notices)?;
        }
        // Objects made with `-flto` may bring the assembler a file of their own.
        additions.forbids_pipe |= links && self.compiler.family == Family::Gcc;
        if request.stage == Stage::Link {
            ensure!(
                !request.has_flag("-static")
                    && !request.has_flag("--static")
                    && !request.has_flag("-static-pie"),
                "a static program cannot be profiled; link without -static, or add --rankprof-off"
            );
            let has_cxx_library = self.language == Language::Cxx
                && !request.has_flag_starting("-nostdlib")
                && !request.has_flag("-nodefaultlibs");
            let flags = LinkFlags::find(
                &kit,
                Program {
                    has_call_hooks: has_hooks && !hooks::has_return_hook(self.compiler),
                    has_cxx_library,
                },
            )?;
            additions.before.extend(flags.before);
            additions.after.extend(options.link_flags.iter().cloned());
            additions.after.extend(flags.after);
        }
        Ok(additions)
    }

    pub fn preprocessor_flags(&self, kit: &Kit) -> Vec<OsString> {
        let mut include = OsString::from("-I");
        include.push(kit.headers());
        let mut flags = vec![include];
        if self.options.extent >= Extent::ManualTimers {
            let define = match (self.compiler.family, self.language) {
                (Family::IbmXl, Language::Fortran) => "-WF,-D",
                _ => "-D",
            };
            let macros = [
                ("PROFILING_ON", true),
                ("TAU_DOT_H_LESS_HEADERS", true),
                ("TAU_GNU", self.compiler.family == Family::Gcc),
                ("TAU_MPI", self.has_mpi),
            ];
            let defined = macros.iter().filter(|(_, is_defined)| *is_defined);
            flags.extend(defined.map(|(name, _)| format!("{define}{name}").into()));
        }
        flags.extend(self.options.compile_flags.iter().cloned());
        flags
    }

    fn embed(
        &self,
        record: &Record,
        additions: &mut Additions,
        notices: &mut Notices,
    ) -> Result<()> {
        if self.request.stage >= Stage::PartialLink {
            additions.before.extend(record.through_object()?);
        }
        if !self.request.compiles() {
            return Ok(());
        }
        let Self {
            request, compiler, ..
        } = self;
        // Also when it links: `-flto` wants the same assembler flags for all objects.
        let uses_assembler = compiler.family == Family::Gcc
            && !compiler.hidden_flags.iter().any(|flag| flag == "-pipe");
        if uses_assembler {
            additions.before.extend(record.through_assembler()?);
            additions.forbids_pipe = true;
        }
        if request.stage != Stage::Compile {
            return Ok(());
        }
        let takes_header = matches!(compiler.family, Family::Gcc | Family::Clang)
            && self.language != Language::Fortran
            && request.preprocesses();
        // The link drops the assembler flags if any object made with `-flto` lacks them.
        if takes_header && (!uses_assembler || request.has_flag_starting("-flto")) {
            // After the user's, since only the first `-include` may be a precompiled header.
            additions.after.extend(record.through_header()?);
        } else if !uses_assembler {
            notices.add("this object cannot carry the select file; give it when linking too");
        }
        Ok(())
    }

    fn check_target(&self) -> Result<()> {
        let chosen = self
            .request
            .last_value("--target=")
            .and_then(|triple| triple.split('-').next());
        let theirs = chosen.or(self.compiler.architecture.as_deref());
        // Triples may add the byte order to the name that Rust has for an architecture.
        let is_ours = |name: &str| {
            name.replace("ppc", "powerpc")
                .starts_with(std::env::consts::ARCH)
        };
        let mut flags = self.request.flags.iter().map(String::as_str);
        let word_size = flags.rfind(|flag| matches!(*flag, "-m32" | "-mx32" | "-m64"));
        let target = match (theirs, word_size) {
            (Some(name), _) if !is_ours(name) => name,
            (_, Some("-m32" | "-mx32")) => "32-bit programs",
            _ => return Ok(()),
        };
        bail!("there is no runtime for {target}; add --rankprof-off to build without one")
    }
}
