//! What a compiler's arguments ask it to do.

use std::ffi::OsStr;
use std::path::Path;

/// Flags whose value is the next word, which must not be taken for an input or a flag.
#[rustfmt::skip]
const TAKE_A_VALUE: &[&str] = &[
    "--param", "--sysroot", "-A", "-B", "-D", "-F", "-I", "-J", "-L", "-MF", "-MJ", "-MQ", "-MT",
    "-T", "-U", "-Xassembler", "-Xclang", "-Xpreprocessor", "-arch", "-aux-info", "-dumpbase",
    "-dumpbase-ext", "-dumpdir", "-e", "-fintrinsic-modules-path", "-idirafter", "-imacros",
    "-imultilib", "-include", "-include-pch", "-iprefix", "-iquote", "-isysroot", "-isystem",
    "-iwithprefix", "-iwithprefixbefore", "-mllvm", "-module", "-module-dir", "-o", "-specs",
    "-u", "-wrapper", "-z",
];

/// The last step that the compiler takes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Also checking the syntax, and listing dependencies.
    Preprocess,
    Compile,
    PartialLink,
    #[default]
    Link,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Source,
    Header,
    Preprocessed,
    AssemblyWithMacros,
    Assembly,
    ForLinker,
}

#[derive(Default)]
pub struct Request {
    pub stage: Stage,
    pub inputs: Vec<Input>,
    pub flags: Vec<String>,
    /// Build systems try the compiler out, and some take any message for a failure.
    pub is_trial: bool,
}

impl Input {
    /// The kind of a file, where its name tells.
    pub fn named(file: &Path) -> Option<Self> {
        let end = file.extension()?.to_str()?;
        Some(match (end, &*end.to_ascii_lowercase()) {
            ("S" | "sx", _) => Self::AssemblyWithMacros,
            ("s", _) => Self::Assembly,
            ("i" | "ii", _) => Self::Preprocessed,
            (_, "h" | "hh" | "hp" | "hpp" | "hxx" | "h++" | "tcc") => Self::Header,
            (_, "c" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "cppm" | "ixx" | "cu" | "hip")
            | (_, "f" | "for" | "ftn" | "fpp" | "f77" | "f90" | "f95" | "f03" | "f08" | "cuf") => {
                Self::Source
            }
            (_, "o" | "obj" | "a" | "so") => Self::ForLinker,
            _ if file.file_name()?.to_string_lossy().contains(".so.") => Self::ForLinker,
            _ => return None,
        })
    }

    /// The kind that `-x` gives to the files after it.
    fn declared(language: &str) -> Option<Self> {
        Some(match language {
            "none" => return None,
            "assembler" => Self::Assembly,
            "assembler-with-cpp" => Self::AssemblyWithMacros,
            _ if language.ends_with("cpp-output") => Self::Preprocessed,
            _ if language.ends_with("-header") => Self::Header,
            _ => Self::Source,
        })
    }
}

impl Request {
    pub fn parse<'a>(words: impl Iterator<Item = &'a OsStr>) -> Self {
        let mut request = Self::default();
        let mut declared = None;
        let mut words = words.map(OsStr::to_string_lossy);
        while let Some(word) = words.next() {
            let stage = match &*word {
                "-E" | "-M" | "-MM" | "-fsyntax-only" | "--analyze" => Stage::Preprocess,
                "-c" | "-S" | "--precompile" => Stage::Compile,
                "-r" | "-Wl,-r" | "-Wl,-Ur" | "-Wl,--relocatable" => Stage::PartialLink,
                _ => Stage::Link,
            };
            request.stage = request.stage.min(stage);
            if word == "-x" {
                declared = Input::declared(&words.next().unwrap_or_default());
            } else if word.starts_with("-xc") || word.starts_with("-xf") || word == "-xnone" {
                // Not any `-x...`: Intel's name a processor.
                declared = Input::declared(&word[2..]);
            } else if word == "-target" {
                request
                    .flags
                    .push(format!("--target={}", words.next().unwrap_or_default()));
            } else if word == "-Xlinker" {
                if words.next().is_some_and(|value| value == "-r") {
                    request.stage = request.stage.min(Stage::PartialLink);
                }
            } else if TAKE_A_VALUE.contains(&&*word) {
                words.next();
            } else if word == "-" || !word.starts_with('-') {
                let file = Path::new(&*word);
                let kind = declared.or_else(|| Input::named(file));
                request.inputs.push(kind.unwrap_or(Input::ForLinker));
                request.is_trial |= file.file_stem().is_some_and(|stem| stem == "conftest");
            } else {
                request.flags.push(word.into_owned());
            }
        }
        if request.inputs.is_empty() && request.has_flag_starting("-l") {
            // Even `main` may come from a library.
            request.inputs.push(Input::ForLinker);
        }
        if !request.inputs.is_empty() && request.inputs.iter().all(|&it| it == Input::Header) {
            request.stage = request.stage.min(Stage::Compile);
        }
        request
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    pub fn has_flag_starting(&self, start: &str) -> bool {
        self.flags.iter().any(|given| given.starts_with(start))
    }

    pub fn last_value(&self, start: &str) -> Option<&str> {
        (self.flags.iter().rev()).find_map(|flag| flag.strip_prefix(start))
    }

    fn has_input(&self, kinds: &[Input]) -> bool {
        self.inputs.iter().any(|input| kinds.contains(input))
    }

    pub fn preprocesses(&self) -> bool {
        self.has_input(&[Input::Source, Input::Header, Input::AssemblyWithMacros])
            // Whatever its name, a file that is not linked is read as a source.
            || self.stage == Stage::Preprocess && self.has_input(&[Input::ForLinker])
    }

    pub fn compiles(&self) -> bool {
        self.stage >= Stage::Compile
            && self.has_input(&[Input::Source, Input::Header, Input::Preprocessed])
    }

    pub fn chooses_debug_level(&self) -> bool {
        let mut levels = self.flags.iter().filter_map(|flag| flag.strip_prefix("-g"));
        levels.any(|level| {
            matches!(level, "" | "0" | "1" | "2" | "3")
                || ["gdb", "dwarf", "line-"]
                    .iter()
                    .any(|start| level.starts_with(start))
        })
    }

    /// Whether gcc on x86-64 may fuse or reorder arithmetic, so that results depend on inlining.
    pub fn has_loose_arithmetic(&self) -> bool {
        #[rustfmt::skip]
        const WITHOUT_FMA: &[&str] = &[
            "x86-64", "x86-64-v2", "k8", "nocona", "core2", "corei7", "nehalem", "westmere",
            "sandybridge", "ivybridge",
        ];
        let has_fma = self
            .last_value("-march=")
            .is_some_and(|cpu| !WITHOUT_FMA.contains(&cpu))
            || self.has_flag_starting("-mfma")
            || self.has_flag_starting("-mavx512");
        let may_fuse = self
            .last_value("-ffp-contract=")
            .is_none_or(|mode| mode == "fast");
        let reorders = [
            "-Ofast",
            "-ffast-math",
            "-funsafe-math-optimizations",
            "-fassociative-math",
        ];
        has_fma && may_fuse || reorders.iter().any(|flag| self.has_flag(flag))
    }
}
