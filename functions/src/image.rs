//! The sections of a mapped ELF file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use elf::ElfBytes;
use elf::endian::NativeEndian;
use memmap2::Mmap;

/// `ELFCOMPRESS_ZSTD`.
const ZSTD: u32 = 2;

pub struct Image(Mmap);

impl Image {
    pub fn open(path: &Path) -> io::Result<Self> {
        // SAFETY: the loader maps this same file, so rewriting it would already break the program.
        let map = unsafe { Mmap::map(&File::open(path)?) }?;
        ElfBytes::<NativeEndian>::minimal_parse(&map).map_err(io::Error::other)?;
        Ok(Self(map))
    }

    pub fn elf(&self) -> Option<ElfBytes<'_, NativeEndian>> {
        ElfBytes::minimal_parse(&self.0).ok()
    }

    /// A section's bytes as stored, and how they are compressed.
    fn stored(&self, name: &str) -> Option<(&[u8], Option<elf::compression::CompressionHeader>)> {
        let elf = self.elf()?;
        elf.section_data(&elf.section_header_by_name(name).ok()??)
            .ok()
    }

    /// A section's bytes, if it is not compressed.
    pub fn plain_section(&self, name: &str) -> Option<&[u8]> {
        let (stored, compression) = self.stored(name)?;
        compression.is_none().then_some(stored)
    }

    /// A section's bytes, which are borrowed unless they had to be decompressed.
    pub fn section(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        let (stored, compression) = self.stored(name)?;
        let Some(compression) = compression else {
            return Some(Cow::Borrowed(stored));
        };
        let decoder: Box<dyn Read> = match compression.ch_type {
            elf::abi::ELFCOMPRESS_ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(stored)),
            ZSTD => Box::new(ruzstd::decoding::StreamingDecoder::new(stored).ok()?),
            _ => return None,
        };
        let mut bytes = Vec::new();
        (bytes.try_reserve_exact(compression.ch_size.try_into().ok()?)).ok()?;
        (decoder.take(compression.ch_size).read_to_end(&mut bytes)).ok()?;
        Some(Cow::Owned(bytes))
    }

    /// Takes the pages that were read out of the process's resident memory.
    pub fn release(&self) {
        // SAFETY: the mapping is a read-only view of a file, so its pages come back unchanged.
        let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}
