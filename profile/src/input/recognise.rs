//! Tells a file's format from its first bytes, and starts its reader.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem;
use tempfile::NamedTempFile;

use super::series;
use super::stream::{Bytes, Meter, ReadAhead, Stream, peek};
use super::{Block, OpenPack, Source, Wanted};
use crate::error::Fault;
use crate::ppk::{self, read::PpkReader};
use crate::statistics::Statistics;
use crate::xml::read::XmlReader;
use crate::{Definitions, text};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Xml,
    Text,
    Ppk,
    Pack,
}

/// A file whose first bytes have been looked at. `None` if it is no profile.
pub(super) fn sniff(path: &Path) -> Result<Option<(Format, Stream)>, Fault> {
    let mut stream = Stream::open(path)?;
    if stream.head.starts_with(b"PAR1") {
        return Ok(Some((Format::Pack, stream)));
    } else if stream.head.starts_with(ppk::MAGIC) {
        return Ok(Some((Format::Ppk, stream)));
    }
    let mut decoder = DecodeReaderBytesBuilder::new();
    let decoder = decoder.utf8_passthru(true).strip_bom(true);
    (stream.head, stream.bytes) = peek(decoder.build(stream.bytes))?;
    Ok(if stream.head.is_empty() {
        return Err("the file is empty".into());
    } else if text::read::is_start(&stream.head) {
        Some((Format::Text, stream))
    } else {
        memmem::find(&stream.head, b"<profile_xml").map(|_| (Format::Xml, stream))
    })
}

fn recognise(path: &Path) -> Result<(Format, Stream), Fault> {
    let unknown = "not a profile: it starts like none of merged XML (<profile_xml>), \
                   a text profile (N templated_functions), a .ppk and a pack";
    Ok(sniff(path)?.ok_or(unknown)?)
}

/// Opens a file of any format.
pub(super) fn open(path: &Path, open_pack: OpenPack) -> Result<Box<dyn Source>, Fault> {
    let (format, stream) = recognise(path)?;
    let inflated_aside = |bytes: Bytes| match stream.is_gzipped {
        true => ReadAhead::start(bytes).map(|ahead| Box::new(ahead) as Bytes),
        false => Ok(bytes),
    };
    match format {
        Format::Xml => {
            let text = inflated_aside(stream.bytes)?;
            Ok(metered(XmlReader::new(text), stream.meter))
        }
        Format::Ppk => {
            let reader = PpkReader::open(inflated_aside(stream.bytes)?)?;
            Ok(metered(reader, stream.meter))
        }
        Format::Text => series::single(path, stream.bytes),
        Format::Pack if stream.is_gzipped => {
            let copy = spool(stream.bytes)?;
            open_pack(copy.path())
        }
        Format::Pack if path.is_file() => open_pack(path),
        Format::Pack => Err("a pack cannot be read through a pipe; name its file".into()),
    }
}

/// Starts no thread, so the runtime may call it.
pub(super) fn open_xml(path: &Path) -> Result<Box<dyn Source>, Fault> {
    match recognise(path)? {
        (Format::Xml, stream) => Ok(xml_reader(stream)),
        _ => Err("it is not merged XML".into()),
    }
}

/// Starts no thread.
pub(super) fn xml_reader(stream: Stream) -> Box<dyn Source> {
    metered(XmlReader::new(stream.bytes), stream.meter)
}

/// A pack is read from its end, so it must be in a file.
fn spool(mut bytes: Bytes) -> Result<NamedTempFile, Fault> {
    let in_copy = |cause| format!("it cannot be inflated into TMPDIR: {cause}");
    let mut copy = io::BufWriter::with_capacity(1 << 18, NamedTempFile::new().map_err(in_copy)?);
    let copied = io::copy(&mut bytes, &mut copy).and(copy.flush());
    let (copy, _) = copy.into_parts();
    if let Err(cause) = copied {
        let length = copy.as_file().metadata()?.len();
        return Err(format!("byte {length}: {}", in_copy(cause)).into());
    }
    Ok(copy)
}

fn metered(source: impl Source + 'static, meter: Meter) -> Box<dyn Source> {
    Box::new(Metered { source, meter })
}

/// A reader of a stream, whose progress is that of the file under any gzip.
struct Metered<S> {
    source: S,
    meter: Meter,
}

impl<S: Source> Source for Metered<S> {
    fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault> {
        self.source.next_block(wanted)
    }

    fn definitions(&self) -> Arc<Definitions> {
        self.source.definitions()
    }

    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault> {
        self.source.stored_statistics()
    }

    fn progress(&self) -> f64 {
        self.meter.fraction()
    }

    fn use_all_cores(&mut self) {
        self.source.use_all_cores();
    }
}
