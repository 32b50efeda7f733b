//! Routes calls to the wrappers whose names we do not export.
//!
//! Programs and `configure` scripts test whether a function such as `MPI_Send_c` exists, so
//! exporting one that the MPI lacks would break them. Where the MPI has it, we point its entry in
//! the MPI's symbol table at our wrapper, which covers all later binding, and correct the slots
//! that the dynamic linker has filled already. No code is changed.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Release;
use std::{io, ptr, slice};

use elf::abi::{
    DT_GNU_HASH, DT_HASH, DT_JMPREL, DT_PLTRELSZ, DT_RELA, DT_RELACOUNT, DT_RELASZ, DT_STRTAB,
    DT_SYMTAB,
};
use elf::dynamic::DynamicTable;
use elf::endian::NativeEndian;
use elf::file::Class::ELF64;
use elf::hash::{GnuHashTable, SysVHashTable};
use elf::relocation::RelaIterator;
use elf::string_table::StringTable;
use elf::symbol::SymbolTable;
use rustc_hash::FxHashMap;
use rustix::mm::{MprotectFlags, mprotect};

use super::function::{Function, Reach};
use super::library::{self, Module};
use super::wrappers::FUNCTIONS;
use crate::host;

pub fn install(include_queries: bool) {
    if library::function(c"PMPI_Init").is_none() {
        return;
    }
    let is_wanted = |function: &&Function| match function.reach {
        Reach::Exported => false,
        Reach::Redirected => true,
        Reach::OnRequest => include_queries,
    };
    let present: ByName = (FUNCTIONS.iter().filter(is_wanted))
        .filter_map(|function| {
            function.set_real(library::optional_function(function.symbol)?);
            Some((function.symbol.to_bytes(), function))
        })
        .collect();
    for module in library::modules() {
        let Some(tables) = Tables::of(&module) else {
            continue;
        };
        let mut changes = tables.definitions_to_change(&present);
        changes.extend(tables.slots_to_change(&present));
        if let Err(error) = write_words(&module, changes) {
            let path = module.path.to_string_lossy();
            host::say(format!("cannot time MPI 4 calls through {path:?}: {error}"));
        }
    }
}

type ByName = FxHashMap<&'static [u8], &'static Function>;

/// A word's address and its new value.
type Change = (usize, usize);

/// What the dynamic linker reads of a module.
struct Tables<'a> {
    module: &'a Module,
    dynamic: DynamicTable<'a, NativeEndian>,
    symbols_at: usize,
    symbols: SymbolTable<'a, NativeEndian>,
    strings: StringTable<'a>,
}

impl<'a> Tables<'a> {
    fn of(module: &'a Module) -> Option<Self> {
        let segment =
            (module.segments.iter()).find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
        let range = module.range_of(segment);
        let dynamic = bytes_from(module, range.start)?.get(..range.len())?;
        let dynamic = DynamicTable::new(NativeEndian, ELF64, dynamic);
        let symbols = table(module, &dynamic, DT_SYMTAB)?;
        Some(Self {
            module,
            symbols_at: symbols.as_ptr().addr(),
            symbols: SymbolTable::new(NativeEndian, ELF64, symbols),
            strings: StringTable::new(table(module, &dynamic, DT_STRTAB)?),
            dynamic,
        })
    }

    fn definitions_to_change(&self, functions: &ByName) -> Vec<Change> {
        let hash_table = |tag| table(self.module, &self.dynamic, tag);
        let gnu = hash_table(DT_GNU_HASH)
            .and_then(|data| GnuHashTable::new(NativeEndian, ELF64, data).ok());
        let old =
            hash_table(DT_HASH).and_then(|data| SysVHashTable::new(NativeEndian, ELF64, data).ok());
        let change = |function: &&Function| {
            self.module.segment_at(function.real().addr())?;
            let name = function.symbol.to_bytes();
            let found = match &gnu {
                Some(gnu) => gnu.find(name, &self.symbols, &self.strings),
                None => old.as_ref()?.find(name, &self.symbols, &self.strings),
            };
            let (index, symbol) = found.ok()??;
            let entry = self.symbols_at + index * size_of::<libc::Elf64_Sym>();
            let value = entry + std::mem::offset_of!(libc::Elf64_Sym, st_value);
            let is_plain = self.module.base + symbol.st_value as usize == function.real().addr();
            is_plain.then(|| {
                (
                    value,
                    function.wrapper.addr().wrapping_sub(self.module.base),
                )
            })
        };
        functions.values().filter_map(change).collect()
    }

    fn slots_to_change(&self, functions: &ByName) -> Vec<Change> {
        let relocations = |tag, size_tag, skipped: usize| {
            let all = table(self.module, &self.dynamic, tag)?;
            let skipped = skipped * size_of::<libc::Elf64_Rela>();
            let data = all.get(skipped..value(&self.dynamic, size_tag)?)?;
            Some(RelaIterator::new(NativeEndian, ELF64, data))
        };
        // Relative relocations come first, name no symbol, and are nearly all of them.
        let relative = value(&self.dynamic, DT_RELACOUNT).unwrap_or(0);
        let data = relocations(DT_RELA, DT_RELASZ, relative);
        let calls = relocations(DT_JMPREL, DT_PLTRELSZ, 0);
        let change = |relocation: elf::relocation::Rela| {
            let symbol = self.symbols.get(relocation.r_sym as usize).ok();
            let symbol = symbol.filter(|symbol| symbol.is_undefined())?;
            let name = self.strings.get_raw(symbol.st_name as usize).ok()?;
            let function = functions.get(name)?;
            let slot = self.module.base + relocation.r_offset as usize;
            // A slot with another value is not bound yet, or is bound to the program's own wrapper.
            let bound_to = bytes_from(self.module, slot)?.first_chunk()?;
            let is_bound = usize::from_ne_bytes(*bound_to) == function.real().addr();
            is_bound.then_some((slot, function.wrapper.addr()))
        };
        [data, calls]
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(change)
            .collect()
    }
}

fn value(dynamic: &DynamicTable<NativeEndian>, tag: i64) -> Option<usize> {
    let entry = dynamic.iter().find(|entry| entry.d_tag == tag)?;
    Some(entry.d_val() as usize)
}

/// A table and all that follows it in its segment, since most have no stated length.
fn table<'a>(
    module: &'a Module,
    dynamic: &DynamicTable<NativeEndian>,
    tag: i64,
) -> Option<&'a [u8]> {
    // glibc has added the base to these addresses where it could write to them.
    let address = value(dynamic, tag)?;
    bytes_from(module, address).or_else(|| bytes_from(module, address.wrapping_add(module.base)))
}

fn bytes_from(module: &Module, address: usize) -> Option<&[u8]> {
    let segment = module
        .segment_at(address)
        .filter(|segment| segment.p_flags & libc::PF_R != 0)?;
    let length = module.range_of(segment).end - address;
    // SAFETY: the range is readable while the module is loaded, and we run at load time or in the
    // program's first MPI call. Of it we read only the linker's tables, which nobody else changes.
    Some(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), length) })
}

fn write_words(module: &Module, mut changes: Vec<Change>) -> io::Result<()> {
    let page_size = rustix::param::page_size();
    let page_of = |address: usize| address / page_size * page_size;
    changes.retain(|(address, _)| address.is_multiple_of(align_of::<usize>()));
    changes.sort_unstable();
    for changes in changes.chunk_by(|a, b| page_of(a.0) == page_of(b.0)) {
        let page = page_of(changes[0].0);
        let flags = module
            .segment_at(changes[0].0)
            .map_or(0, |segment| segment.p_flags);
        let is_sealed = module.segments.iter().any(|segment| {
            let range = module.range_of(segment);
            segment.p_type == libc::PT_GNU_RELRO
                && (page_of(range.start)..page_of(range.end)).contains(&page)
        });
        let mut protection = MprotectFlags::READ;
        protection.set(MprotectFlags::WRITE, flags & libc::PF_W != 0 && !is_sealed);
        protection.set(MprotectFlags::EXEC, flags & libc::PF_X != 0);
        // SAFETY: the page keeps every right that it had. Each word is aligned, and whoever reads
        // it meanwhile gets the real function or a wrapper that is ready to call it.
        unsafe {
            let page = ptr::with_exposed_provenance_mut(page);
            mprotect(page, page_size, protection | MprotectFlags::WRITE)?;
            for &(address, word) in changes {
                AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(address))
                    .store(word, Release);
            }
            mprotect(page, page_size, protection)?;
        }
    }
    Ok(())
}
