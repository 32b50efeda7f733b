//! Names any address of code in this process.

use std::cell::OnceCell;
use std::fmt::{self, Display};

use rankprof_functions::{Binary, Line};

use crate::mpi::library::{self, Module};
use crate::mpi::linker_tables;

/// Where an instruction is in the source. It is displayed as TAU spells it: `f [{a.c} {7}]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// `UNRESOLVED` and the module's path, where there is no symbol.
    pub function: String,
    /// Absent without debug information.
    pub line: Option<Line>,
}

impl Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.line {
            Some((file, line)) => write!(out, "{} [{{{file}}} {{{line}}}]", self.function),
            None => out.write_str(&self.function),
        }
    }
}

/// The modules that are loaded now. It reads their files when asked and keeps them until it is
/// dropped, so make one for a whole profile, and never on the hot path.
pub struct Addresses(Vec<(Module, OnceCell<Option<Files>>)>);

struct Files {
    own: Binary,
    /// Only its symbols are read. Its lines are compressed, and would cost every rank far more.
    debug: Option<Binary>,
}

impl Addresses {
    pub fn of_this_process() -> Self {
        let modules = library::modules().into_iter();
        Self(modules.map(|module| (module, OnceCell::new())).collect())
    }

    /// A return address stands for the call before it, which may be on another line.
    pub fn locate(&self, address: usize, is_return_address: bool) -> Location {
        let address = address.wrapping_sub(is_return_address.into());
        let unresolved = |path: &dyn Display| Location {
            function: format!("UNRESOLVED {path}"),
            line: None,
        };
        let mut modules = self.0.iter();
        let Some((module, files)) = modules.find(|(it, _)| it.segment_at(address).is_some()) else {
            return unresolved(&"UNKNOWN");
        };
        let files = files.get_or_init(|| Files::of(module)).as_ref();
        let found = files.and_then(|files| files.locate((address - module.base) as u64));
        found.unwrap_or_else(|| {
            let path = module.file();
            unresolved(&path.canonicalize().as_deref().unwrap_or(path).display())
        })
    }
}

impl Files {
    fn of(module: &Module) -> Option<Self> {
        let own = Binary::open(module.file()).ok()?;
        // A library that was rebuilt while the job ran would give wrong names.
        // One that another thread has unloaded since cannot be compared.
        let is_loaded = library::with_modules(|all| {
            let mut same = all
                .iter()
                .filter(|it| (it.base, &it.path) == (module.base, &module.path));
            same.any(|module| own.build_id().is_none_or(|id| has_note(module, id)))
        })?;
        is_loaded.then(|| Self {
            debug: own.debug_file(),
            own,
        })
    }

    fn locate(&self, address: u64) -> Option<Location> {
        let mut binaries = std::iter::once(&self.own).chain(&self.debug);
        Some(Location {
            function: binaries.find_map(|it| it.function_at(address))?.name,
            line: self.own.line_at(address),
        })
    }
}

fn has_note(module: &Module, content: &[u8]) -> bool {
    let notes = (module.segments.iter()).filter(|segment| segment.p_type == libc::PT_NOTE);
    let mut notes = notes.filter_map(|segment| {
        let range = module.range_of(segment);
        linker_tables::bytes_from(module, range.start)?.get(..range.len())
    });
    notes.any(|note| note.windows(content.len().max(1)).any(|it| it == content))
}
