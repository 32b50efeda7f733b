//! Reads the functions of one compilation unit.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, UnitOffset};
use rustc_hash::FxHashMap;

use super::{Definition, Dwarf, Line, Reader, live_ranges};
use crate::mangling::demangle;

type Unit<'a> = gimli::Unit<Reader<'a>>;

/// A clone refers to its function, and that to its declaration. Longer chains are damage.
const MAX_REFERENCES: usize = 8;

struct OpenUnit<'a> {
    unit: Unit<'a>,
    /// What all of its functions have in common.
    common: Definition,
    /// For Fortran, the module or procedure that contains each procedure.
    hosts: FxHashMap<UnitOffset, UnitOffset>,
}

/// Where an entry is: its unit, and its place in that.
type Entry = (DebugInfoOffset, UnitOffset);

/// Reads one unit, and those that it refers to, as a unit from link-time optimisation does.
pub struct UnitReader<'a, 'd> {
    dwarf: &'d Dwarf<'a>,
    starts: &'d [DebugInfoOffset],
    open: FxHashMap<DebugInfoOffset, Arc<OpenUnit<'a>>>,
    files: FxHashMap<(DebugInfoOffset, u64), Option<Arc<str>>>,
}

impl<'a, 'd> UnitReader<'a, 'd> {
    pub fn new(dwarf: &'d Dwarf<'a>, starts: &'d [DebugInfoOffset]) -> Self {
        Self {
            dwarf,
            starts,
            open: FxHashMap::default(),
            files: FxHashMap::default(),
        }
    }

    fn unit(&mut self, start: DebugInfoOffset) -> Option<Arc<OpenUnit<'a>>> {
        if let Some(open) = self.open.get(&start) {
            return Some(open.clone());
        }
        let header = self.dwarf.debug_info.header_from_offset(start).ok()?;
        let unit = self.dwarf.unit(header).ok()?;
        let mut entries = unit.entries();
        let language = entries
            .next_dfs()
            .ok()??
            .1
            .attr_value(gimli::DW_AT_language);
        let is_fortran = matches!(language, Ok(Some(AttributeValue::Language(language)))
            if language.static_string().is_some_and(|name| name.contains("Fortran")));
        let common = Definition {
            compiled_file: unit.name.map(|name| join([unit.comp_dir, Some(name)])),
            is_fortran,
            ..Definition::default()
        };
        let open = Arc::new(OpenUnit {
            hosts: match is_fortran {
                true => hosts(&unit),
                false => FxHashMap::default(),
            },
            unit,
            common,
        });
        self.open.insert(start, open.clone());
        Some(open)
    }

    pub fn read_entries(
        &mut self,
        start: DebugInfoOffset,
        found: &mut FxHashMap<u64, Definition>,
    ) -> Option<()> {
        let unit = &self.unit(start)?.unit;
        let mut entries = unit.entries_raw(None).ok()?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation().ok()? else {
                continue;
            };
            let attributes = abbreviation.attributes();
            entries.skip_attributes(attributes).ok()?;
            let is_code = |name| matches!(name, gimli::DW_AT_low_pc | gimli::DW_AT_ranges);
            if abbreviation.tag() == gimli::DW_TAG_subprogram
                && attributes.iter().any(|it| is_code(it.name()))
            {
                let ranges = self.dwarf.die_ranges(unit, &unit.entry(offset).ok()?);
                for range in ranges.into_iter().flat_map(live_ranges) {
                    found.extend(self.describe((start, offset)).map(|it| (range.start, it)));
                }
            }
        }
        Some(())
    }

    /// The entry that this one is an instance or the definition of.
    fn origin(
        &self,
        start: DebugInfoOffset,
        entry: &gimli::DebuggingInformationEntry<Reader>,
    ) -> Option<Entry> {
        let value = |name| entry.attr_value(name).ok().flatten();
        match value(gimli::DW_AT_abstract_origin).or_else(|| value(gimli::DW_AT_specification))? {
            AttributeValue::UnitRef(at) => Some((start, at)),
            AttributeValue::DebugInfoRef(at) => {
                let after = self.starts.partition_point(|&start| start <= at);
                let start = *self.starts.get(after.checked_sub(1)?)?;
                Some((start, UnitOffset(at.0 - start.0)))
            }
            _ => None,
        }
    }

    /// Gathers a function's attributes from its entry and from those that the entry completes.
    fn describe(&mut self, (mut start, mut at): Entry) -> Option<Definition> {
        let (mut file, mut line, mut is_inlined) = (None, None, false);
        for _ in 0..MAX_REFERENCES {
            let open = self.unit(start)?;
            let entry = open.unit.entry(at).ok()?;
            let value = |name| entry.attr_value(name).ok().flatten();
            if file.is_none()
                && let Some(AttributeValue::FileIndex(index)) = value(gimli::DW_AT_decl_file)
            {
                file = self.file(start, index);
            }
            line = line.or_else(|| value(gimli::DW_AT_decl_line)?.udata_value());
            is_inlined |= matches!(
                value(gimli::DW_AT_inline),
                Some(AttributeValue::Inline(
                    gimli::DW_INL_inlined | gimli::DW_INL_declared_inlined
                ))
            );
            let Some(origin) = self.origin(start, &entry) else {
                return Some(Definition {
                    place: file.zip(line),
                    is_inlined,
                    name: self.fortran_name(&open, at),
                    ..open.common.clone()
                });
            };
            (start, at) = origin;
        }
        None
    }

    fn fortran_name(&self, open: &OpenUnit<'a>, at: UnitOffset) -> Option<Box<str>> {
        open.common.is_fortran.then_some(())?;
        let mut names = Vec::new();
        for at in std::iter::successors(Some(at), |at| open.hosts.get(at).copied()) {
            let entry = open.unit.entry(at).ok()?;
            let text = |name| {
                let text = self
                    .dwarf
                    .attr_string(&open.unit, entry.attr_value(name).ok()??);
                Some(text.ok()?.to_string_lossy().into_owned())
            };
            // With `-g1` a module has no entry, and only the symbols of its procedures name it.
            if let Some((name, _)) = text(gimli::DW_AT_linkage_name).and_then(|it| demangle(&it)) {
                names.insert(0, name);
                break;
            }
            names.insert(0, text(gimli::DW_AT_name)?);
        }
        Some(names.join("::").into())
    }

    pub fn all_files(&mut self, start: DebugInfoOffset) -> Vec<Arc<str>> {
        let Some(open) = self.unit(start) else {
            return Vec::new();
        };
        let program = open.unit.line_program.as_ref();
        let count = program.map_or(0, |program| program.header().file_names().len());
        let files = (0..=count as u64).filter_map(|index| self.file(start, index));
        files.chain(open.common.compiled_file.clone()).collect()
    }

    /// Places the functions that have no entry, as with clang's `-g1`, by their first line.
    pub fn read_lines(
        &mut self,
        start: DebugInfoOffset,
        is_function: &dyn Fn(u64) -> bool,
        found: &mut FxHashMap<u64, Definition>,
    ) -> Option<()> {
        let open = self.unit(start)?;
        let mut rows = open.unit.line_program.clone()?.rows();
        while let Some((_, row)) = rows.next_row().ok()? {
            if let Some(line) = row.line()
                && !row.end_sequence()
                && is_function(row.address())
            {
                let definition =
                    (found.entry(row.address())).or_insert_with(|| open.common.clone());
                if definition.place.is_none() {
                    definition.place = self.file(start, row.file_index()).zip(Some(line.get()));
                }
            }
        }
        Some(())
    }

    /// The code of each line, by address.
    pub fn line_table(&mut self, start: DebugInfoOffset) -> Option<Vec<(Range<u64>, Line)>> {
        let mut rows = self.unit(start)?.unit.line_program.clone()?.rows();
        let (mut table, mut previous, mut is_live) = (Vec::new(), None::<gimli::LineRow>, false);
        while let Some((_, &row)) = rows.next_row().ok()? {
            match previous {
                // The linker moves the code that it discards to address 0.
                None => is_live = row.address() != 0,
                Some(from) if is_live && from.address() < row.address() => {
                    let file = self.file(start, from.file_index());
                    let line = file.zip(from.line().map(u64::from));
                    table.extend(line.map(|line| (from.address()..row.address(), line)));
                }
                Some(_) => {}
            }
            previous = Some(row).filter(|row| !row.end_sequence());
        }
        table.sort_by_key(|(range, _)| range.start);
        Some(table)
    }

    fn file(&mut self, start: DebugInfoOffset, index: u64) -> Option<Arc<str>> {
        let unit = &self.unit(start)?.unit;
        let text = |value| self.dwarf.attr_string(unit, value).ok();
        let path = || {
            let header = unit.line_program.as_ref()?.header();
            let file = header.file(index)?;
            // Directory 0 is that of the compilation, which must not be joined to itself.
            let directory = file
                .directory(header)
                .filter(|_| file.directory_index() != 0);
            Some(join([
                unit.comp_dir,
                directory.and_then(text),
                text(file.path_name()),
            ]))
        };
        self.files
            .entry((start, index))
            .or_insert_with(path)
            .clone()
    }
}

/// Joins the parts of a path and resolves `..`, so that a header has one name in all units.
fn join<const N: usize>(parts: [Option<Reader>; N]) -> Arc<str> {
    let mut path = PathBuf::new();
    for part in parts.iter().flatten() {
        for component in Path::new(&*part.to_string_lossy()).components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir if path.file_name().is_some() => _ = path.pop(),
                _ => path.push(component),
            }
        }
    }
    path.to_string_lossy().into()
}

fn hosts(unit: &Unit) -> FxHashMap<UnitOffset, UnitOffset> {
    let (mut hosts, mut scopes, mut depth) = (FxHashMap::default(), Vec::new(), 0);
    let mut entries = unit.entries();
    while let Ok(Some((step, entry))) = entries.next_dfs() {
        depth += step;
        if matches!(entry.tag(), gimli::DW_TAG_subprogram | gimli::DW_TAG_module) {
            scopes.retain(|&(outer, _)| outer < depth);
            hosts.extend(scopes.last().map(|&(_, host)| (entry.offset(), host)));
            scopes.push((depth, entry.offset()));
        }
    }
    hosts
}
