//! Finds the MPI's Fortran libraries whenever they are loaded, and redirects their procedures.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Entry, Form, IS_PREPARED, bypass, constants};
use crate::host;
use crate::mpi::function::Reach;
use crate::mpi::library::{self, Module};
use crate::mpi::linker_tables::Tables;
use crate::mpi::redirect::{self, Route, Routes};
use crate::mpi::wrappers::ENTRIES;
use crate::process::SETTINGS;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);

/// At load time.
pub fn watch_libraries() {
    IS_WATCHING.store(true, Release);
    redirect_new_libraries();
}

/// The start-up code of every shared library calls this function if it exists, once that library
/// and those that came with it are bound. Unlike a wrapper of `dlopen`, it leaves the caller's
/// search path alone. Its references are weak, so it changes no link.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    if IS_WATCHING.load(Acquire) {
        host::shield(redirect_new_libraries);
    }
}

/// How a compiler turns a procedure's name into a symbol.
#[derive(Clone, Copy)]
struct Spelling {
    is_upper: bool,
    ending: &'static str,
}

const SPELLINGS: [Spelling; 4] = [
    Spelling::new(false, "_"),
    Spelling::new(false, "__"),
    Spelling::new(false, ""),
    Spelling::new(true, ""),
];

impl Spelling {
    const fn new(is_upper: bool, ending: &'static str) -> Self {
        Self { is_upper, ending }
    }

    fn write<'a>(self, stem: &[u8], suffix: &str, symbol: &'a mut Vec<u8>) -> &'a [u8] {
        symbol.clear();
        for part in [stem, suffix.as_bytes(), self.ending.as_bytes()] {
            symbol.extend_from_slice(part);
        }
        match self.is_upper {
            true => symbol.make_ascii_uppercase(),
            false => symbol.make_ascii_lowercase(),
        }
        symbol
    }
}

impl Form {
    /// What may follow the function's name. With `ts`, buffers come as descriptors.
    fn suffixes(self) -> &'static [&'static str] {
        match self {
            Self::Classic => &[""],
            Self::Pointer => &["_cptr"],
            Self::Modern => &["_f08", "_f08ts"],
            Self::Large => &["_c_f08", "_c_f08ts", "_f08_large", "_f08ts_large"],
        }
    }

    fn is_f08(self) -> bool {
        matches!(self, Self::Modern | Self::Large)
    }
}

/// Going by the name leaves out a library of the program's that has the bindings linked in, whose
/// calls we could not all redirect.
fn mpi_libraries() -> Vec<Module> {
    library::modules_named(|path| {
        let file = path.rsplit(|&byte| byte == b'/').next();
        file.is_some_and(|file| file.starts_with(b"libmpi"))
    })
}

/// The spellings in which a library has a procedure that is not redirected.
fn spellings_of(tables: &Tables, stem: &[u8], suffix: &str) -> Vec<Spelling> {
    let mut symbol = Vec::new();
    let is_defined = |spelling: &Spelling| {
        tables
            .definition(spelling.write(stem, suffix, &mut symbol))
            .is_some()
    };
    SPELLINGS.into_iter().filter(is_defined).collect()
}

/// Only the MPI has the profiling names. Another tool's wrappers have the plain ones too.
fn has_bindings(tables: &Tables) -> bool {
    let names = [
        ("pmpi_init", ""),
        ("pmpi_init", "_f08"),
        ("pmpir_init", "_f08"),
    ];
    (names.iter()).any(|(stem, suffix)| !spellings_of(tables, stem.as_bytes(), suffix).is_empty())
}

/// It may run inside `dlopen`, so it opens and looks up nothing through the dynamic linker.
fn redirect_new_libraries() -> Option<()> {
    let libraries = mpi_libraries();
    let mut routes = Routes::default();
    for tables in libraries.iter().filter_map(Tables::of) {
        let spellings = ["", "_f08"].map(|suffix| spellings_of(&tables, b"mpi_init", suffix));
        let is_new = spellings.iter().any(|found| !found.is_empty());
        if is_new && has_bindings(&tables) && SETTINGS.settings.wants_profile() {
            redirect_library(&tables, &spellings, &libraries, &mut routes);
        }
    }
    redirect::correct_slots(&routes);
    Some(())
}

fn redirect_library<'a>(
    tables: &Tables<'a>,
    [classic, f08]: &[Vec<Spelling>; 2],
    libraries: &[Module],
    routes: &mut Routes<'a>,
) {
    let is_wanted = |entry: &&Entry| {
        let is_taken = |library: &Module| {
            library.base != tables.module.base
                && library.segment_at(entry.real.load(Relaxed)).is_some()
        };
        (entry.function().reach != Reach::OnRequest || SETTINGS.settings.mpi_queries)
            && !libraries.iter().any(is_taken)
    };
    let (mut moves, mut symbol) = (Vec::new(), Vec::new());
    routes.reserve(ENTRIES.len());
    for entry in ENTRIES.iter().filter(is_wanted) {
        let name = entry.function().symbol.to_bytes();
        let stem = name.strip_suffix(b"_c").unwrap_or(name);
        let mut first = None;
        for &spelling in if entry.form.is_f08() { f08 } else { classic } {
            for suffix in entry.form.suffixes() {
                let Some(definition) = tables.definition(spelling.write(stem, suffix, &mut symbol))
                else {
                    continue;
                };
                let real = *first.get_or_insert_with(|| {
                    entry.has_descriptors.store(suffix.contains("ts"), Relaxed);
                    entry.real.store(definition.address, Release);
                    definition.address
                });
                // One wrapper serves all spellings, which are aliases of one procedure.
                if definition.address == real {
                    let wrapper = entry.wrapper.addr();
                    moves.push(definition.moved_to(wrapper));
                    routes.insert(definition.name, Route { real, wrapper });
                }
            }
        }
    }
    if !moves.is_empty() {
        IS_PREPARED.store(false, Release);
        redirect::apply(tables.module, moves);
    }
}

/// What is left to do before the first call, because it needs the dynamic linker.
pub fn prepare() -> Option<()> {
    crate::mpi::attach();
    let libraries = mpi_libraries();
    let tables = libraries.iter().filter_map(Tables::of);
    let bindings: Vec<Tables> = tables.filter(has_bindings).collect();
    constants::IN_PLACE.locate(&bindings);
    constants::STATUS_IGNORE.locate(&bindings);
    bindings.iter().for_each(bypass::install);
    IS_PREPARED.store(true, Release);
    Some(())
}
