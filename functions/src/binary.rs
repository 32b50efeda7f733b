//! An executable or shared library, and the functions in it.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use crate::debug_info::{DebugInfo, Definition, Line};
use crate::image::Image;
use crate::mangling::{self, Language};
use crate::symbols::{Names, Symbol, Symbols};

/// An executable or shared library. Its addresses are those of link time.
pub struct Binary {
    image: Image,
    symbols: OnceLock<Symbols>,
    debug_info: Mutex<Option<DebugInfo>>,
}

/// A function of the source, whichever of the compiler's copies of it was asked for.
#[derive(Clone, Debug)]
pub struct Function {
    /// The same for a function and its clones, and unique within the binary.
    pub id: u64,
    /// The demangled name.
    pub name: String,
    /// Whether the address is in a `.part` clone, which holds only some of the function.
    pub is_part: bool,
    pub(crate) language: Language,
    /// The symbol without suffixes.
    pub(crate) linkage_name: Box<str>,
}

impl Binary {
    /// Maps the file. It keeps no descriptor, and reads only the header.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            image: Image::open(path)?,
            symbols: OnceLock::new(),
            debug_info: Mutex::default(),
        })
    }

    /// The function that has this address in its code, or as its canonical PLT entry.
    pub fn function_at(&self, address: u64) -> Option<Function> {
        let names = Names::of(&self.image)?;
        let symbol = self.symbols().containing(address)?;
        let original = self.original(symbol, &names);
        // A clone of one of a constructor's aliases must get the same name as the constructor.
        let original = self.symbols().containing(original.address)?;
        let family = mangling::family(names.get(original));
        let (base, _) = mangling::split(&family);
        let (mut name, language) = mangling::demangle(base)
            .unwrap_or_else(|| self.unmangled_name(&family, original.address));
        name.extend(mangling::region_label(&family));
        Some(Function {
            id: original.address,
            name: name.trim_start().to_owned(),
            is_part: mangling::is_part(names.get(symbol)),
            language,
            linkage_name: base.into(),
        })
    }

    /// The file and line of an instruction. For inlined code they are the inlined function's.
    pub fn line_at(&self, address: u64) -> Option<Line> {
        self.with_debug_info(|info| info.line_at(&self.image, address))?
    }

    /// The identifier that the linker gave this build.
    pub fn build_id(&self) -> Option<&[u8]> {
        // It follows the note's three words and the name "GNU".
        self.image.plain_section(".note.gnu.build-id")?.get(16..)
    }

    /// The file in which a distribution keeps the symbols that it has stripped from this one.
    pub fn debug_file(&self) -> Option<Self> {
        let (first, rest) = self.build_id()?.split_first()?;
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        Self::open(format!("/usr/lib/debug/.build-id/{first:02x}/{rest}.debug").as_ref()).ok()
    }

    /// TAU's names for the timers of these functions. Frees the debug information that was read.
    pub fn timer_names(&self, functions: &[Function]) -> Vec<String> {
        let name = |function: &Function| match self.definition(function.id).and_then(|it| it.place)
        {
            Some((file, line)) => format!("{} [{{{file}}} {{{line},0}}]", function.name),
            None => function.name.clone(),
        };
        let names = functions.iter().map(name).collect();
        self.release();
        names
    }

    /// Frees what has been read and can be read again.
    pub fn release(&self) {
        if let Ok(mut debug_info) = self.debug_info.lock() {
            *debug_info = None;
        }
        self.image.release();
    }

    pub(crate) fn image(&self) -> &Image {
        &self.image
    }

    pub(crate) fn symbols(&self) -> &Symbols {
        (self.symbols).get_or_init(|| Symbols::read(&self.image).unwrap_or_default())
    }

    pub(crate) fn definition(&self, address: u64) -> Option<Definition> {
        let symbols = self.symbols();
        let is_function = |at| symbols.containing(at).is_some_and(|it| it.address == at);
        self.with_debug_info(|info| info.definition(&self.image, address, &is_function))?
    }

    /// Whether it is certain that some calls of the function were inlined.
    pub(crate) fn is_inlined(&self, function: &Function) -> bool {
        let is_specialised = |(address, symbol)| {
            mangling::is_specialised(symbol)
                && symbol.starts_with(&*function.linkage_name)
                && self
                    .function_at(address)
                    .is_some_and(|it| it.id == function.id)
        };
        self.definition(function.id).is_some_and(|it| it.is_inlined)
            && !self.symbol_names().any(is_specialised)
    }

    /// The sources and headers that the binary was compiled from.
    pub(crate) fn source_files(&self) -> Vec<Arc<str>> {
        (self.with_debug_info(|info| info.source_files(&self.image))).unwrap_or_default()
    }

    fn with_debug_info<T>(&self, ask: impl FnOnce(&mut DebugInfo) -> T) -> Option<T> {
        let mut debug_info = self.debug_info.lock().ok()?;
        Some(ask(
            debug_info.get_or_insert_with(|| DebugInfo::read(&self.image))
        ))
    }

    /// The address and the symbol of each function.
    pub(crate) fn symbol_names(&self) -> impl Iterator<Item = (u64, &str)> {
        let names = Names::of(&self.image);
        let symbols = self.symbols().all.iter();
        symbols.filter_map(move |symbol| Some((symbol.address, names.as_ref()?.get(symbol))))
    }

    /// The symbol that stands for a function and all of its clones.
    fn original<'a>(&'a self, symbol: &'a Symbol, names: &Names) -> &'a Symbol {
        if !mangling::is_clone(names.get(symbol)) {
            return symbol;
        }
        let mut namesakes = self.symbols().namesakes(symbol, names);
        namesakes.sort_by_key(|other| mangling::is_clone(names.get(other)));
        let first = namesakes.first().copied().unwrap_or(symbol);
        if namesakes.len() == 1 || mangling::is_unique(mangling::split(names.get(symbol)).0) {
            return first;
        }
        let find =
            |wanted: &dyn Fn(&Symbol) -> bool| namesakes.iter().copied().find(|it| wanted(it));
        let is_whole = |other: &Symbol| !mangling::is_clone(names.get(other));
        let is_neighbour = |other: &Symbol| other.object == symbol.object;
        if symbol.object.is_some()
            && let Some(local) = find(&|other| is_neighbour(other) && is_whole(other))
        {
            return local;
        }
        // Only debug information tells the clone of a global function from that of a static one.
        let place = |symbol: &Symbol| self.definition(symbol.address)?.place;
        match place(symbol) {
            Some(own) => find(&|other| place(other).as_ref() == Some(&own)),
            None => find(&|other| other.object.is_none() || is_neighbour(other)),
        }
        .unwrap_or(symbol)
    }

    /// Names a function of C, or one of Fortran that is in no module.
    fn unmangled_name(&self, family: &str, address: u64) -> (String, Language) {
        let (base, _) = mangling::split(family);
        if base == "MAIN__" {
            return (
                self.program_name().unwrap_or("MAIN".into()),
                Language::Fortran,
            );
        }
        let external = mangling::external_procedure(base);
        let may_be_fortran = external.is_some() || mangling::is_numbered(family);
        let is_fortran = may_be_fortran
            && (self.definition(address)).map_or(self.symbols().has_fortran, |it| it.is_fortran);
        match external {
            _ if !is_fortran => (base.to_owned(), Language::C),
            Some(name) if !mangling::is_numbered(family) => (name.to_owned(), Language::Fortran),
            _ => {
                let with_hosts = self.definition(address).and_then(|it| it.name);
                (
                    with_hosts.map_or(base.to_owned(), String::from),
                    Language::Fortran,
                )
            }
        }
    }

    fn program_name(&self) -> Option<String> {
        let mut symbols = self.symbol_names();
        let (main, _) = symbols.find(|(_, symbol)| mangling::family(symbol) == "MAIN__")?;
        let name = self.definition(main)?.name?;
        (&*name != "MAIN__").then(|| name.into())
    }
}
