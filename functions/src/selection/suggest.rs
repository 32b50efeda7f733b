//! Writes the entries that match given timers of a profile.

use super::Selection;
use super::routine::{Context, Subject};
use super::signature::{Signature, split_location};
use crate::mangling::{self, Language};

/// For each unwanted timer, a line for an exclude list that matches its function and none of those
/// to keep, if there is such a line. The names are rankprof's or TAU's.
pub fn exclusions(unwanted: &[&str], kept: &[&str]) -> Vec<Option<String>> {
    let kept: Vec<Profiled> = kept.iter().map(|timer| Profiled::new(timer)).collect();
    let exclusion = |timer: &&str| {
        let own = Profiled::new(timer);
        // A lambda's name has a `#`, which would be a wildcard.
        let name = own.name.replace('#', "?");
        let file = own.file.and_then(|file| file.rsplit('/').next());
        let located = file.map(|file| format!("{name} [{{{file}}}]"));
        [name].into_iter().chain(located).find(|line| {
            let mut read = Selection::default();
            read.parse(&format!("BEGIN_EXCLUDE_LIST\n{line}\nEND_EXCLUDE_LIST"));
            let [entry] = &read.exclude[..] else {
                return false;
            };
            let matches = |function: &Profiled| entry.matches(&function.subject, function);
            !line.contains(char::is_control) && matches(&own) && !kept.iter().any(matches)
        })
    };
    unwanted.iter().map(exclusion).collect()
}

/// A function of which only the timer's name is known.
struct Profiled<'a> {
    name: &'a str,
    file: Option<&'a str>,
    subject: Subject,
}

impl<'a> Profiled<'a> {
    fn new(timer: &'a str) -> Self {
        let (name, file) = split_location(timer);
        // TAU leaves the suffixes on clones, and Fortran names mangled.
        let name = match name.split_once(" [clone ") {
            Some((name, _)) => name,
            None if mangling::is_clone(name) => mangling::split(name).0,
            None => name,
        };
        let is_fortran = file.is_some_and(mangling::is_fortran_source);
        let has_types = Signature::new(name).parameters.is_some() && !name.ends_with(" C");
        let subject = match mangling::demangle(name) {
            Some((demangled, language)) => Subject::new(&demangled, language, name),
            None if is_fortran => {
                let procedure = mangling::external_procedure(name).unwrap_or(name);
                Subject::new(procedure, Language::Fortran, &name.to_lowercase())
            }
            None if has_types || name.contains("::") => Subject::new(name, Language::Mangled, ""),
            None => Subject::new(name, Language::C, name),
        };
        Self {
            name,
            file,
            subject,
        }
    }
}

impl Context for Profiled<'_> {
    fn file(&self) -> Option<String> {
        self.file.map(str::to_owned)
    }

    fn is_fortran(&self) -> bool {
        false
    }

    fn has_type(&self, _: &str) -> bool {
        true
    }
}
