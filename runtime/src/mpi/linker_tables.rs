//! Reads and changes the tables by which the dynamic linker binds a loaded module's names.

use std::ops::RangeBounds;
use std::sync::Mutex;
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
use rustix::mm::{MprotectFlags, mprotect};

use super::library::Module;

/// A word's address and its new value.
pub type Change = (usize, usize);

/// What the dynamic linker reads of a module.
pub struct Tables<'a> {
    pub module: &'a Module,
    dynamic: DynamicTable<'a, NativeEndian>,
    symbols_at: usize,
    symbols: SymbolTable<'a, NativeEndian>,
    strings: StringTable<'a>,
    gnu_hash: Option<GnuHashTable<'a, NativeEndian>>,
    old_hash: Option<SysVHashTable<'a, NativeEndian>>,
}

/// A name that a module offers to others.
pub struct Definition<'a> {
    pub name: &'a [u8],
    pub address: usize,
    /// Where the symbol table keeps that address, less the module's base.
    value_at: usize,
    base: usize,
}

impl Definition<'_> {
    /// Makes all later binding of the name lead to `target`.
    pub fn moved_to(&self, target: usize) -> Change {
        (self.value_at, target.wrapping_sub(self.base))
    }
}

/// A word into which the dynamic linker puts the address of a name.
pub struct Slot<'a> {
    pub name: &'a [u8],
    pub address: usize,
    pub content: usize,
    /// Whether the module itself lacks the name.
    pub is_imported: bool,
    pub is_weak: bool,
}

impl<'a> Tables<'a> {
    pub fn of(module: &'a Module) -> Option<Self> {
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
            gnu_hash: table(module, &dynamic, DT_GNU_HASH)
                .and_then(|data| GnuHashTable::new(NativeEndian, ELF64, data).ok()),
            old_hash: table(module, &dynamic, DT_HASH)
                .and_then(|data| SysVHashTable::new(NativeEndian, ELF64, data).ok()),
            dynamic,
        })
    }

    /// The module's own definition of a name, unless that has been moved out of it.
    pub fn definition(&self, name: &[u8]) -> Option<Definition<'a>> {
        let found = match &self.gnu_hash {
            Some(gnu) => gnu.find(name, &self.symbols, &self.strings),
            None => self
                .old_hash
                .as_ref()?
                .find(name, &self.symbols, &self.strings),
        };
        let (index, symbol) = found.ok()?.filter(|(_, symbol)| !symbol.is_undefined())?;
        let address = self.module.base.wrapping_add(symbol.st_value as usize);
        self.module.segment_at(address)?;
        let entry = self.symbols_at + index * size_of::<libc::Elf64_Sym>();
        Some(Definition {
            name: self.strings.get_raw(symbol.st_name as usize).ok()?,
            address,
            value_at: entry + std::mem::offset_of!(libc::Elf64_Sym, st_value),
            base: self.module.base,
        })
    }

    /// The slots whose content lies in a range. That is far cheaper to test than their names.
    pub fn slots(&self, contents: impl RangeBounds<usize>) -> impl Iterator<Item = Slot<'a>> {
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
        let all = [data, calls].into_iter().flatten().flatten();
        all.filter_map(move |relocation| {
            let address = self.module.base + relocation.r_offset as usize;
            let content = usize::from_ne_bytes(*bytes_from(self.module, address)?.first_chunk()?);
            if !contents.contains(&content) {
                return None;
            }
            let symbol = self.symbols.get(relocation.r_sym as usize).ok()?;
            Some(Slot {
                name: self.strings.get_raw(symbol.st_name as usize).ok()?,
                address,
                content,
                is_imported: symbol.is_undefined(),
                is_weak: symbol.st_bind() == elf::abi::STB_WEAK,
            })
        })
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

pub fn bytes_from(module: &Module, address: usize) -> Option<&[u8]> {
    let segment = module
        .segment_at(address)
        .filter(|segment| segment.p_flags & libc::PF_R != 0)?;
    let length = module.range_of(segment).end - address;
    // SAFETY: the range is readable while the module is loaded, and we run when one is loaded or in
    // a first MPI call. Of it we read only the linker's tables, which nobody else changes.
    Some(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), length) })
}

pub fn write_words(module: &Module, mut changes: Vec<Change>) -> io::Result<()> {
    /// Keeps one thread from sealing a page that another is writing to.
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = WRITING.lock();
    let page_size = rustix::param::page_size();
    let page_of = |address: usize| address & !(page_size - 1);
    let protection_of = |address: usize| {
        let flags = module
            .segment_at(address)
            .map_or(0, |segment| segment.p_flags);
        let is_sealed = module.segments.iter().any(|segment| {
            let range = module.range_of(segment);
            segment.p_type == libc::PT_GNU_RELRO
                && (page_of(range.start)..page_of(range.end)).contains(&address)
        });
        let mut protection = MprotectFlags::READ;
        protection.set(MprotectFlags::WRITE, flags & libc::PF_W != 0 && !is_sealed);
        protection.set(MprotectFlags::EXEC, flags & libc::PF_X != 0);
        protection
    };
    changes.retain(|(address, _)| address.is_multiple_of(align_of::<usize>()));
    changes.sort_unstable();
    let are_alike = |a: &Change, b: &Change| match page_of(b.0) - page_of(a.0) {
        0 => true,
        gap => gap == page_size && protection_of(a.0) == protection_of(b.0),
    };
    for changes in changes.chunk_by(are_alike) {
        let (first, last) = (changes[0].0, changes[changes.len() - 1].0);
        let length = page_of(last) + page_size - page_of(first);
        let protection = protection_of(first);
        // SAFETY: the pages keep every right that they had. Each word is aligned, and whoever reads
        // it meanwhile gets the real function or a wrapper that is ready to call it.
        unsafe {
            let pages = ptr::with_exposed_provenance_mut(page_of(first));
            mprotect(pages, length, protection | MprotectFlags::WRITE)?;
            for &(address, word) in changes {
                AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(address))
                    .store(word, Release);
            }
            mprotect(pages, length, protection)?;
        }
    }
    Ok(())
}
