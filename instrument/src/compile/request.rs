//! What a compiler's arguments ask it to do.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use rankprof_functions::is_fortran_source;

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

/// A file that is compiled.
pub struct Source {
    path: PathBuf,
    pub is_fortran: bool,
}

impl Source {
    /// None for a pipe, which only the compiler may read.
    pub fn text(&self) -> Option<String> {
        let bytes = self.path.is_file().then(|| fs::read(&self.path))?.ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

#[derive(Default)]
pub struct Request {
    pub stage: Stage,
    pub inputs: Vec<Input>,
    pub sources: Vec<Source>,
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
    pub fn parse<'a>(mut words: impl Iterator<Item = &'a OsStr>) -> Self {
        let mut request = Self::default();
        let mut language = String::from("none");
        while let Some(typed) = words.next() {
            let word = typed.to_string_lossy();
            let stage = match &*word {
                "-E" | "-M" | "-MM" | "-fsyntax-only" | "--analyze" => Stage::Preprocess,
                "-c" | "-S" | "--precompile" => Stage::Compile,
                "-r" | "-Wl,-r" | "-Wl,-Ur" | "-Wl,--relocatable" => Stage::PartialLink,
                _ => Stage::Link,
            };
            request.stage = request.stage.min(stage);
            if word == "-x" {
                language = words.next().unwrap_or_default().to_string_lossy().into();
            } else if word.starts_with("-xc") || word.starts_with("-xf") || word == "-xnone" {
                // Not any `-x...`: Intel's name a processor.
                language = word[2..].to_owned();
            } else if word == "-target" {
                request.flags.push(format!(
                    "--target={}",
                    words.next().unwrap_or_default().display()
                ));
            } else if word == "-Xlinker" {
                if words.next().is_some_and(|value| value == "-r") {
                    request.stage = request.stage.min(Stage::PartialLink);
                }
            } else if TAKE_A_VALUE.contains(&&*word) {
                words.next();
            } else if word == "-" || !word.starts_with('-') {
                let file = Path::new(typed);
                let declared = Input::declared(&language);
                let kind = declared.or_else(|| Input::named(file));
                if matches!(kind, Some(Input::Source | Input::Preprocessed)) {
                    request.sources.push(Source {
                        path: file.to_owned(),
                        is_fortran: match declared {
                            Some(_) => language.starts_with('f'),
                            None => is_fortran_source(&word),
                        },
                    });
                }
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

    /// Whether the user has turned on `-fNAME` or turned it off.
    pub fn chooses(&self, name: &str) -> Option<bool> {
        self.flags.iter().rev().find_map(|flag| {
            let flag = flag.strip_prefix("-f")?;
            let negated = flag.strip_prefix("no-");
            (negated.unwrap_or(flag) == name).then_some(negated.is_none())
        })
    }
}
