//! Applies select files to compiler-instrumented functions.

use std::path::Path;
use std::ptr;
use std::sync::{Arc, LazyLock, Mutex};

pub use rankprof_functions::Choice;
use rankprof_functions::{Binary, Function, Selection};

use crate::process::{SETTINGS, START, note};

/// The select file of this run, which replaces those of the build.
static GIVEN: LazyLock<Option<Arc<Selection>>> = LazyLock::new(|| {
    let path = &SETTINGS.settings.select_file;
    if path.as_os_str().is_empty() {
        return None;
    }
    let selection = Selection::read(&START.directory.join(path))
        .inspect_err(|error| note(&format!("the select file {path:?} is not used: {error}")))
        .ok()?;
    selection.warnings().iter().for_each(|text| note(text));
    Some(Arc::new(selection))
});

/// The select file that the executable was built with. It covers the libraries that have none.
static OF_EXECUTABLE: LazyLock<Option<Arc<Selection>>> = LazyLock::new(|| {
    let executable = Binary::open(Path::new("/proc/self/exe")).ok()?;
    Selection::embedded_in(&executable).map(Arc::new)
});

type Applied = (&'static Binary, Option<Arc<Selection>>);

static OF_BINARIES: Mutex<Vec<Applied>> = Mutex::new(Vec::new());

fn selection_of(binary: &'static Binary) -> Option<Arc<Selection>> {
    if GIVEN.is_some() {
        return GIVEN.clone();
    }
    let mut known = OF_BINARIES.lock().ok()?;
    if let Some((_, selection)) = known.iter().find(|(other, _)| ptr::eq(*other, binary)) {
        return selection.clone();
    }
    let selection = match Selection::embedded_in(binary) {
        None => OF_EXECUTABLE.clone(),
        // Binaries that were built with one file share it, and so its record of what has matched.
        Some(own) => {
            let others = known.iter().filter_map(|(_, other)| other.as_ref());
            let mut others = OF_EXECUTABLE.iter().chain(others);
            let same = others.find(|other| other.embedded() == own.embedded());
            Some(same.cloned().unwrap_or_else(|| Arc::new(own)))
        }
    };
    known.push((binary, selection.clone()));
    selection
}

/// Decides about a function, at its first call.
pub fn choose(binary: &'static Binary, function: &Function) -> Choice {
    selection_of(binary).map_or(Choice::Measure, |it| it.choose(binary, function))
}

/// Notes the entries that apply to no function of these, the instrumented binaries.
pub fn report_unmatched(binaries: &[&'static Binary]) {
    if binaries.is_empty() && GIVEN.is_some() {
        note(
            "the select file has no effect: it applies to functions that `instrument cc`, `cxx` or `fc` compiled, and none ran",
        );
    }
    let mut selections: Vec<_> = binaries.iter().filter_map(|it| selection_of(it)).collect();
    selections.sort_by_key(Arc::as_ptr);
    selections.dedup_by_key(|selection| Arc::as_ptr(selection));
    for selection in selections {
        selection
            .unmatched(binaries)
            .iter()
            .for_each(|text| note(text));
    }
    binaries.iter().for_each(|binary| binary.release());
}
