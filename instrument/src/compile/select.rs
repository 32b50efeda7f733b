//! Gets a select file into the binary, where the runtime reads it.
//!
//! The record is a mergeable string, so a linker keeps one copy however many objects carry it,
//! and keeps it for as long as any of those objects' code.

use std::ffi::OsString;
use std::path::{self, Path};

use anyhow::{Context, Result};
use object::write::{Object, Symbol, SymbolSection};
use object::{BinaryFormat, Endianness, Object as _, SectionFlags, SectionKind, elf};
use object::{SymbolFlags, SymbolKind, SymbolScope};
use rankprof_functions::{SELECT_SECTION, Selection};

use super::link::for_linker;
use super::notices::Notices;
use crate::{cache, runtime};

/// Holds the record against `--gc-sections` in an object that has no code.
const ANCHOR: &str = "__rankprof_select";

pub struct Record(Vec<u8>);

impl Record {
    pub fn read(file: &Path, notices: &mut Notices) -> Result<Self> {
        // Build systems change directory, so say where a relative name led.
        let file = path::absolute(file)?;
        let selection = Selection::read(&file)
            .with_context(|| format!("cannot read the select file {file:?}"))?;
        selection
            .warnings()
            .iter()
            .for_each(|warning| notices.add(warning));
        Ok(Self(selection.embedded()))
    }

    fn assembly(&self) -> Vec<String> {
        let mut lines = vec![format!(".pushsection {SELECT_SECTION},\"MS\",%progbits,1")];
        for bytes in self.0.chunks(64) {
            let numbers: Vec<String> = bytes.iter().map(u8::to_string).collect();
            lines.push(format!(".byte {}", numbers.join(",")));
        }
        lines.push(".popsection".to_owned());
        lines
    }

    /// For gcc, as a further input of the assembler. Under `-flto` the flag is kept for the link.
    pub fn through_assembler(&self) -> Result<Vec<OsString>> {
        let file = cache::store("select.s", (self.assembly().join("\n") + "\n").as_bytes())?;
        Ok(vec!["-Xassembler".into(), file.into()])
    }

    /// For C and C++, also with clang, which has no separate assembler.
    pub fn through_header(&self) -> Result<Vec<OsString>> {
        let statements: String = (self.assembly().iter())
            .map(|line| format!("{:?}\n", format!("{line}\n")))
            .collect();
        let header = format!(
            "#if !defined __ASSEMBLER__ && !defined __NVPTX__ && !defined __AMDGCN__ && !defined __SPIR__\n\
             #pragma GCC system_header\n__asm__(\n{statements});\n#endif\n"
        );
        let file = cache::store("select.h", header.as_bytes())?;
        Ok(vec!["-include".into(), file.into()])
    }

    /// For a link, by any compiler.
    pub fn through_object(&self) -> Result<Vec<OsString>> {
        let runtime = std::fs::read(runtime::library()?)?;
        let runtime = object::File::parse(&*runtime)?;
        let order: Endianness = runtime.endianness();
        let mut object = Object::new(BinaryFormat::Elf, runtime.architecture(), order);
        object.flags = runtime.flags();
        // Without this, the program's stack would become executable.
        object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
        let section =
            object.add_section(Vec::new(), SELECT_SECTION.into(), SectionKind::OtherString);
        object.section_mut(section).flags = SectionFlags::Elf {
            sh_flags: (elf::SHF_MERGE | elf::SHF_STRINGS).into(),
        };
        object.append_section_data(section, &self.0, 1);
        object.add_symbol(Symbol {
            name: ANCHOR.into(),
            value: 0,
            size: 0,
            kind: SymbolKind::Data,
            scope: SymbolScope::Linkage,
            weak: true,
            section: SymbolSection::Section(section),
            flags: SymbolFlags::None,
        });
        let file = cache::store("select.o", &object.write()?)?;
        Ok(for_linker(&["-u".as_ref(), ANCHOR.as_ref(), file.as_ref()]))
    }
}
