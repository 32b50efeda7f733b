//! Finds where functions are defined, reading DWARF one compilation unit at a time.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, NativeEndian, SectionId, UnitOffset};
use rustc_hash::FxHashMap;

use crate::image::Image;

type Reader<'a> = gimli::EndianSlice<'a, NativeEndian>;
type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;
type Unit<'a> = gimli::Unit<Reader<'a>>;

const SECTIONS: &[SectionId] = &[
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

/// A clone refers to its function, and that to its declaration. Longer chains are damage.
const MAX_REFERENCES: usize = 8;

/// What the compiler recorded about a function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    /// Its file and line.
    pub place: Option<(Arc<str>, u64)>,
    /// The file that was compiled, which differs for a function in a header.
    pub compiled_file: Option<Arc<str>>,
    pub is_fortran: bool,
    /// Its name in the source, kept for Fortran only.
    pub name: Option<Box<str>>,
}

#[derive(Default)]
pub struct DebugInfo {
    decompressed: FxHashMap<SectionId, Vec<u8>>,
    /// Where each unit starts, in order.
    units: Vec<DebugInfoOffset>,
    /// The code of each unit, by address.
    code: Vec<(Range<u64>, DebugInfoOffset)>,
    /// The functions of the units that have been read, by the address that they start at.
    definitions: FxHashMap<DebugInfoOffset, FxHashMap<u64, Definition>>,
}

impl DebugInfo {
    pub fn read(image: &Image) -> Self {
        let mut info = Self::default();
        for &id in SECTIONS {
            if let Some(Cow::Owned(bytes)) = image.section(id.name()) {
                info.decompressed.insert(id, bytes);
            }
        }
        let dwarf = load(image, &info.decompressed);
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            let offset = header.offset().as_debug_info_offset();
            info.units.extend(offset);
            let ranges = (dwarf.unit(header)).and_then(|unit| dwarf.unit_ranges(&unit));
            let ranges = ranges.into_iter().flat_map(live_ranges);
            info.code
                .extend(ranges.filter_map(|range| Some((range, offset?))));
        }
        info.code.sort_by_key(|(range, _)| range.start);
        // Every unit that used an inline function may claim the one copy that the linker kept.
        info.code.dedup_by_key(|(range, _)| range.start);
        let mut end = 0;
        info.code.retain(|(range, _)| {
            let is_new = range.end > end;
            end = end.max(range.end);
            is_new
        });
        info
    }

    /// The function that starts at an address. `is_function` tells where others start.
    pub fn definition(
        &mut self,
        image: &Image,
        address: u64,
        is_function: &dyn Fn(u64) -> bool,
    ) -> Option<Definition> {
        let after = self
            .code
            .partition_point(|(range, _)| range.start <= address);
        let (range, offset) = self.code.get(after.checked_sub(1)?)?;
        range.contains(&address).then_some(())?;
        let definitions = self.definitions.entry(*offset).or_insert_with(|| {
            let mut reader = UnitReader {
                dwarf: &load(image, &self.decompressed),
                starts: &self.units,
                open: FxHashMap::default(),
                files: FxHashMap::default(),
            };
            let mut found = FxHashMap::default();
            reader.read_entries(*offset, &mut found);
            reader.read_lines(*offset, is_function, &mut found);
            found
        });
        definitions.get(&address).cloned()
    }
}

fn load<'a>(image: &'a Image, decompressed: &'a FxHashMap<SectionId, Vec<u8>>) -> Dwarf<'a> {
    let bytes = |id: SectionId| match decompressed.get(&id) {
        Some(bytes) => Some(bytes.as_slice()),
        None => image.plain_section(id.name()),
    };
    let section = |id| Ok::<_, ()>(Reader::new(bytes(id).unwrap_or_default(), NativeEndian));
    Dwarf::load(section).unwrap_or_default()
}

/// Leaves out the code that the linker discarded, which it moves to address 0.
fn live_ranges(mut ranges: gimli::RangeIter<Reader>) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || ranges.next().ok()?)
        .map(|range| range.begin..range.end)
        .filter(|range| range.start != 0 && !range.is_empty())
}

struct OpenUnit<'a> {
    unit: Unit<'a>,
    /// What all of its functions have in common.
    common: Definition,
}

/// Reads one unit, and those that it refers to, as a unit from link-time optimisation does.
struct UnitReader<'a, 'd> {
    dwarf: &'d Dwarf<'a>,
    starts: &'d [DebugInfoOffset],
    open: FxHashMap<DebugInfoOffset, Arc<OpenUnit<'a>>>,
    files: FxHashMap<(DebugInfoOffset, u64), Option<Arc<str>>>,
}

impl<'a> UnitReader<'a, '_> {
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
        let open = Arc::new(OpenUnit { unit, common });
        self.open.insert(start, open.clone());
        Some(open)
    }

    fn read_entries(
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
            let has_code = (attributes.iter())
                .any(|spec| matches!(spec.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges));
            if abbreviation.tag() == gimli::DW_TAG_subprogram && has_code {
                let ranges = self.dwarf.die_ranges(unit, &unit.entry(offset).ok()?);
                for range in ranges.into_iter().flat_map(live_ranges) {
                    found.extend(self.describe(start, offset).map(|it| (range.start, it)));
                }
            }
        }
        Some(())
    }

    /// Gathers a function's attributes from its entry and from those that the entry completes.
    fn describe(&mut self, mut start: DebugInfoOffset, mut at: UnitOffset) -> Option<Definition> {
        let (mut file, mut line, mut name) = (None, None, None);
        for _ in 0..MAX_REFERENCES {
            let open = self.unit(start)?;
            let entry = open.unit.entry(at).ok()?;
            let value = |name| entry.attr_value(name).ok().flatten();
            if let (None, Some(AttributeValue::FileIndex(index))) =
                (&file, value(gimli::DW_AT_decl_file))
            {
                file = self.file(start, index);
            }
            line = line.or_else(|| value(gimli::DW_AT_decl_line)?.udata_value());
            if open.common.is_fortran && name.is_none() {
                name = value(gimli::DW_AT_name)
                    .and_then(|name| self.dwarf.attr_string(&open.unit, name).ok());
            }
            match value(gimli::DW_AT_abstract_origin).or(value(gimli::DW_AT_specification)) {
                Some(AttributeValue::UnitRef(next)) => at = next,
                Some(AttributeValue::DebugInfoRef(next)) => {
                    let after = self.starts.partition_point(|&start| start <= next);
                    start = *self.starts.get(after.checked_sub(1)?)?;
                    at = UnitOffset(next.0 - start.0);
                }
                _ => {
                    return Some(Definition {
                        place: file.zip(line),
                        name: name.map(|name| name.to_string_lossy().into()),
                        ..open.common.clone()
                    });
                }
            }
        }
        None
    }

    /// Places the functions that have no entry, as with clang's `-g1`, by their first line.
    fn read_lines(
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
