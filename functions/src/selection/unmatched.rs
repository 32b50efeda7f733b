//! Finds the entries of a select file that had no effect, or less than was meant.
//!
//! It goes by the symbols and not by what ran, since another rank may run other functions.

use std::collections::BTreeSet;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::routine::Routine;
use super::{InBinary, MAX_LISTED, Selection, glob, listed};
use crate::Binary;

const HOW_TO_KEEP: &str = "to keep a function from being inlined, mark it \
    __attribute__((noinline)), or compile the files that call it with -fno-inline";

#[derive(PartialEq)]
enum Presence {
    Absent,
    /// This function has its name, but other parameters.
    Overloaded(String),
    /// It has code of its own, but callers use a copy.
    Inlined,
    Present,
}

impl Selection {
    /// Sentences about the entries that apply to no function of these binaries.
    pub fn unmatched(&self, binaries: &[&Binary]) -> Vec<String> {
        let excluded = presences(&self.exclude, binaries);
        let included = presences(&self.include, binaries);
        let with = |list: &[(&Routine, Presence)], wanted| -> Vec<String> {
            let routines = list.iter().filter(|(_, presence)| *presence == wanted);
            routines.map(|(routine, _)| routine.text.clone()).collect()
        };
        let advice = format!("; {HOW_TO_KEEP}");
        let findings = [
            (
                "no function matches the excluded",
                with(&excluded, Presence::Absent),
                "",
            ),
            (
                "no function matches the included",
                with(&included, Presence::Absent),
                &advice,
            ),
            (
                "the compiler inlined the included",
                with(&included, Presence::Inlined),
                &advice,
            ),
            (
                "the counts are too low, as the compiler inlined some calls of the included",
                self.partly_inlined(binaries),
                &advice,
            ),
            ("no source file matches", self.unmatched_files(binaries), ""),
        ];
        let mut sentences = Vec::new();
        for (finding, entries, advice) in findings.iter().filter(|it| !it.1.is_empty()) {
            let quoted: Vec<_> = entries.iter().map(|entry| format!("`{entry}`")).collect();
            sentences.push(format!(
                "{}: {finding} {}{advice}",
                self.origin,
                listed(&quoted)
            ));
        }
        let overloads: Vec<_> = (excluded.iter().chain(&included))
            .filter_map(|(routine, presence)| match presence {
                Presence::Overloaded(name) => {
                    Some(format!("`{}` (the program has `{name}`)", routine.text))
                }
                _ => None,
            })
            .collect();
        if !overloads.is_empty() {
            sentences.push(format!(
                "{}: the name matches but the parameters do not in {}; correct them, or leave them out to match all overloads",
                self.origin,
                listed(&overloads)
            ));
        }
        if self.met_unknown_file.load(Relaxed) {
            sentences.push(format!(
                "{}: the file lists were not applied to functions that have no debug \
                information; compile with -g1 or -g, and do not strip",
                self.origin
            ));
        }
        sentences
    }

    /// The included functions that ran, and that some callers have a copy of.
    fn partly_inlined(&self, binaries: &[&Binary]) -> Vec<String> {
        let kept = self.kept.lock().map(|it| it.clone()).unwrap_or_default();
        let inlined = kept.into_iter().filter(|(owner, function)| {
            let binary = binaries
                .iter()
                .find(|&&it| ptr::from_ref(it).addr() == *owner);
            binary.is_some_and(|binary| binary.is_inlined(function))
        });
        let names = inlined.map(|(_, function)| function.name).take(MAX_LISTED);
        Vec::from_iter(names.collect::<BTreeSet<_>>())
    }

    fn unmatched_files(&self, binaries: &[&Binary]) -> Vec<String> {
        let mut patterns = [&self.exclude_files[..], &self.include_files].concat();
        if patterns.is_empty() || self.met_unknown_file.load(Relaxed) {
            return Vec::new();
        }
        let files: BTreeSet<_> = binaries.iter().flat_map(|it| it.source_files()).collect();
        patterns.retain(|pattern| !files.iter().any(|file| glob::matches_file(pattern, file)));
        patterns
    }
}

/// What became of the functions of each entry that matched none that ran.
fn presences<'a>(list: &'a [Routine], binaries: &[&Binary]) -> Vec<(&'a Routine, Presence)> {
    let idle = list.iter().filter(|routine| !routine.has_run.load(Relaxed));
    let mut found: Vec<_> = idle.map(|routine| (routine, Presence::Absent)).collect();
    let hints: Vec<String> = found.iter().map(|(routine, _)| routine.hint()).collect();
    for &binary in binaries.iter().filter(|_| !hints.is_empty()) {
        for (address, symbol) in binary.symbol_names() {
            let symbol = symbol.to_ascii_lowercase();
            // The symbol of a Fortran program does not have its name.
            let may_match = |hint: &str| symbol.contains(hint) || symbol == "main__";
            let mut open = (found.iter_mut().zip(&hints))
                .filter(|((_, presence), hint)| {
                    matches!(presence, Presence::Absent | Presence::Overloaded(_))
                        && may_match(hint)
                })
                .peekable();
            let Some(function) = &open.peek().and_then(|_| binary.function_at(address)) else {
                continue;
            };
            let subject = function.subject();
            for ((routine, presence), _) in open {
                let context = InBinary { binary, function };
                if routine.matches(&subject, &context) {
                    *presence = match binary.is_inlined(function) {
                        true => Presence::Inlined,
                        false => Presence::Present,
                    };
                } else if *presence == Presence::Absent
                    && routine.is_overload_of(&subject, &context)
                {
                    *presence = Presence::Overloaded(function.name.clone());
                }
            }
        }
    }
    found
}
