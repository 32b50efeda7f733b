//! Finds where functions are defined, reading DWARF one compilation unit at a time.

mod unit;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use gimli::{DebugInfoOffset, NativeEndian, SectionId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::image::Image;
use unit::UnitReader;

type Reader<'a> = gimli::EndianSlice<'a, NativeEndian>;
type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;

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

/// A source file and a line in it.
pub type Line = (Arc<str>, u64);

/// What the compiler recorded about a function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    /// Its file and line.
    pub place: Option<(Arc<str>, u64)>,
    /// The file that was compiled, which differs for a function in a header.
    pub compiled_file: Option<Arc<str>>,
    pub is_fortran: bool,
    /// Whether it was inlined somewhere or, with gcc, cloned.
    pub is_inlined: bool,
    /// For Fortran, its name after those of the module and the procedure that contain it.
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
    /// The line tables of the units that have been read.
    lines: FxHashMap<DebugInfoOffset, Vec<(Range<u64>, Line)>>,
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
        let offset = covering(&self.code, address)?;
        let definitions = self.definitions.entry(*offset).or_insert_with(|| {
            let dwarf = load(image, &self.decompressed);
            let mut reader = UnitReader::new(&dwarf, &self.units);
            let mut found = FxHashMap::default();
            reader.read_entries(*offset, &mut found);
            reader.read_lines(*offset, is_function, &mut found);
            found
        });
        definitions.get(&address).cloned()
    }

    /// The line that an instruction was compiled from.
    pub fn line_at(&mut self, image: &Image, address: u64) -> Option<Line> {
        let offset = covering(&self.code, address)?;
        let lines = self.lines.entry(*offset).or_insert_with(|| {
            let dwarf = load(image, &self.decompressed);
            (UnitReader::new(&dwarf, &self.units).line_table(*offset)).unwrap_or_default()
        });
        covering(lines, address).cloned()
    }

    /// The files that the units name, each once.
    pub fn source_files(&self, image: &Image) -> Vec<Arc<str>> {
        let dwarf = load(image, &self.decompressed);
        let mut files = FxHashSet::default();
        for &start in &self.units {
            files.extend(UnitReader::new(&dwarf, &self.units).all_files(start));
        }
        files.into_iter().collect()
    }
}

/// What belongs to an address, in a list of ranges by their starts.
fn covering<T>(ranges: &[(Range<u64>, T)], address: u64) -> Option<&T> {
    let after = ranges.partition_point(|(range, _)| range.start <= address);
    let (range, found) = ranges.get(after.checked_sub(1)?)?;
    range.contains(&address).then_some(found)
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
