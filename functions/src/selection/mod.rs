//! TAU's select files, which say what functions to measure.

mod glob;
mod parse;
mod routine;
mod signature;
mod standard;
mod suggest;
mod unmatched;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Binary, Function};
pub use glob::matches as matches_wildcards;
use parse::Section;
use routine::{Context, Routine, Subject};
pub use suggest::exclusions;

/// The section in which a binary carries the select file that it was built with.
pub const SELECT_SECTION: &str = ".rankprof.select";

/// A warning names at most this many entries.
const MAX_LISTED: usize = 100;

/// What to do with a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Measure it, unless it turns out to be short and hot.
    Measure,
    /// An include list names it, so it is never throttled.
    Keep,
    /// Leave its time to its caller.
    Skip,
}

/// The lists of a select file.
#[derive(Debug, Default)]
pub struct Selection {
    /// The file's name, for messages.
    origin: String,
    exclude: Vec<Routine>,
    include: Vec<Routine>,
    exclude_files: Vec<String>,
    include_files: Vec<String>,
    warnings: Vec<String>,
    met_unknown_file: AtomicBool,
    /// The included functions that ran, each with the address of its `Binary`.
    kept: Mutex<Vec<(usize, Function)>>,
}

impl Selection {
    /// The size of the largest select file.
    pub const MAX_BYTES: u64 = rankprof_settings::MAX_TEXT_BYTES;

    /// Reads a select file.
    pub fn read(path: &Path) -> io::Result<Self> {
        let text = rankprof_settings::read_text(path)?;
        if text.contains('\0') {
            return Err(io::Error::other("it is not UTF-8 text"));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut selection = Self {
            origin: name.replace(char::is_control, " "),
            ..Self::default()
        };
        selection.parse(&text);
        Ok(selection)
    }

    /// One sentence for each kind of line that has no effect, or not the one that was meant.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The record to put in [`SELECT_SECTION`]: the file's name on a line, its lists, and a NUL.
    pub fn embedded(&self) -> Vec<u8> {
        fn list<'a>(section: Section, entries: impl Iterator<Item = &'a String>) -> String {
            let entries: String = entries.map(|entry| format!("\"{entry}\"\n")).collect();
            format!("BEGIN_{0}\n{entries}END_{0}\n", section.name())
        }
        let lists = [
            list(Section::Exclude, self.exclude.iter().map(|it| &it.text)),
            list(Section::Include, self.include.iter().map(|it| &it.text)),
            list(Section::FileExclude, self.exclude_files.iter()),
            list(Section::FileInclude, self.include_files.iter()),
        ];
        format!("{}\n{}\0", self.origin, lists.concat()).into_bytes()
    }

    /// The lists that a binary was built with. Those of different select files add up.
    pub fn embedded_in(binary: &Binary) -> Option<Self> {
        let section = binary.image().section(SELECT_SECTION)?;
        let records: BTreeSet<&[u8]> = section.split(|&byte| byte == 0).collect();
        let records = records.into_iter().map(String::from_utf8_lossy);
        let mut selection = Self::default();
        let mut origins = BTreeSet::new();
        for record in records {
            if let Some((origin, lists)) = record.split_once('\n') {
                origins.insert(origin.to_owned());
                selection.parse(lists);
            }
        }
        origins.first()?;
        selection.origin = Vec::from_iter(origins).join(" and ");
        Some(selection)
    }

    /// Decides about a function that runs.
    pub fn choose(&self, binary: &Binary, function: &Function) -> Choice {
        let (subject, context) = (function.subject(), InBinary { binary, function });
        let is_in = |list: &[Routine]| {
            let matching = list.iter().filter(|it| it.matches(&subject, &context));
            let marked = matching.inspect(|it| it.has_run.store(true, Relaxed));
            marked.count() > 0
        };
        let (is_excluded, is_included) = (is_in(&self.exclude), is_in(&self.include));
        let is_left_out = !is_included && !self.include.is_empty();
        if is_excluded || is_left_out || !self.admits_file(binary, function) {
            Choice::Skip
        } else if is_included {
            if let Ok(mut kept) = self.kept.lock() {
                kept.push((ptr::from_ref(binary).addr(), function.clone()));
            }
            Choice::Keep
        } else {
            Choice::Measure
        }
    }

    /// As in TAU's source instrumentation, a source file's headers are not included with it, but
    /// nothing that was compiled with an excluded file is measured.
    fn admits_file(&self, binary: &Binary, function: &Function) -> bool {
        if self.exclude_files.is_empty() && self.include_files.is_empty() {
            return true;
        }
        let definition = binary.definition(function.id).unwrap_or_default();
        let Some((file, _)) = definition.place else {
            self.met_unknown_file.store(true, Relaxed);
            return true;
        };
        let is_in =
            |list: &[String], file: &str| list.iter().any(|it| glob::matches_file(it, file));
        let mut files = definition.compiled_file.iter().chain([&file]);
        !files.any(|file| is_in(&self.exclude_files, file))
            && (self.include_files.is_empty() || is_in(&self.include_files, &file))
    }
}

impl Function {
    fn subject(&self) -> Subject {
        Subject::new(&self.name, self.language, &self.linkage_name)
    }
}

struct InBinary<'a> {
    binary: &'a Binary,
    function: &'a Function,
}

impl Context for InBinary<'_> {
    fn file(&self) -> Option<String> {
        Some(
            self.binary
                .definition(self.function.id)?
                .place?
                .0
                .to_string(),
        )
    }

    fn is_fortran(&self) -> bool {
        self.binary
            .definition(self.function.id)
            .is_some_and(|it| it.is_fortran)
    }

    fn has_type(&self, name: &str) -> bool {
        let mangled = format!("{}{name}", name.len());
        (self.binary.symbol_names()).any(|(_, symbol)| symbol.contains(&mangled))
    }
}

fn listed(items: &[String]) -> String {
    let (shown, rest) = items.split_at(items.len().min(MAX_LISTED));
    match rest.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
