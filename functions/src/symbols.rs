//! The function symbols of a binary, by address.

use std::hash::BuildHasher;

use elf::abi::{STB_LOCAL, STT_FILE, STT_FUNC};
use elf::string_table::StringTable;
use rustc_hash::FxBuildHasher;

use crate::image::Image;
use crate::mangling;

#[derive(Clone, Copy)]
pub struct Symbol {
    pub address: u64,
    size: u32,
    name: u32,
    /// The hash of its name without clone suffixes.
    family: u32,
    /// For a local symbol, the position in the table of the object file that it came from.
    pub object: Option<std::num::NonZeroU32>,
}

#[derive(Default)]
pub struct Symbols {
    /// By address, with the best of several names for one address last.
    pub all: Vec<Symbol>,
    /// Whether any of the binary was compiled from Fortran.
    pub has_fortran: bool,
}

/// The text that symbols point into.
pub struct Names<'a>(StringTable<'a>);

impl<'a> Names<'a> {
    pub fn of(image: &'a Image) -> Option<Self> {
        Some(Self(tables(image)?.1))
    }

    /// A symbol's name, without its version.
    pub fn get(&self, symbol: &Symbol) -> &'a str {
        self.at(symbol.name)
    }

    fn at(&self, offset: u32) -> &'a str {
        let name = self.0.get(offset as usize).unwrap_or_default();
        name.split_once('@').map_or(name, |(name, _)| name)
    }
}

type Table<'a> = elf::symbol::SymbolTable<'a, elf::endian::NativeEndian>;

fn tables(image: &Image) -> Option<(Table<'_>, StringTable<'_>)> {
    let elf = image.elf()?;
    (elf.symbol_table().ok().flatten()).or_else(|| elf.dynamic_symbol_table().ok()?)
}

impl Symbols {
    pub fn read(image: &Image) -> Option<Self> {
        let (table, names) = tables(image)?;
        let names = Names(names);
        let mut symbols = Self::default();
        let mut object = None;
        for (symbol, position) in table.iter().zip(1..) {
            let name = names.at(symbol.st_name);
            symbols.has_fortran |= name.starts_with("_gfortran_");
            if symbol.st_symtype() == STT_FILE {
                symbols.has_fortran |= mangling::is_fortran_source(name);
                // Link-time optimisation mixes the functions of many sources in one object.
                let is_mixed = ["", "<artificial>", "ld-temp.o"].contains(&name);
                object = std::num::NonZeroU32::new(position).filter(|_| !is_mixed);
            } else if symbol.st_symtype() == STT_FUNC && symbol.st_value != 0 && !name.is_empty() {
                // An undefined function that has an address is a canonical PLT entry.
                let size = if symbol.is_undefined() {
                    0
                } else {
                    symbol.st_size
                };
                symbols.all.push(Symbol {
                    address: symbol.st_value,
                    size: size.try_into().unwrap_or(u32::MAX),
                    name: symbol.st_name,
                    family: FxBuildHasher.hash_one(mangling::family(name)) as u32,
                    object: object.filter(|_| symbol.st_bind() == STB_LOCAL),
                });
            }
        }
        symbols.all.shrink_to_fit();
        let plainness = |symbol: &Symbol| {
            let name = names.get(symbol);
            std::cmp::Reverse((name.contains('.'), name.starts_with("__"), name))
        };
        (symbols.all).sort_unstable_by(|a, b| {
            (a.address.cmp(&b.address)).then_with(|| plainness(a).cmp(&plainness(b)))
        });
        Some(symbols)
    }

    pub fn containing(&self, address: u64) -> Option<&Symbol> {
        let after = self.all.partition_point(|symbol| symbol.address <= address);
        let symbol = self.all.get(after.checked_sub(1)?)?;
        (address - symbol.address < u64::from(symbol.size.max(1))).then_some(symbol)
    }

    /// The symbols that differ from this one in their suffixes at most, itself included.
    pub fn namesakes(&self, symbol: &Symbol, names: &Names) -> Vec<&Symbol> {
        let family = mangling::family(names.get(symbol));
        (self.all.iter())
            .filter(|other| other.family == symbol.family)
            .filter(|other| mangling::family(names.get(other)) == family)
            .collect()
    }
}
