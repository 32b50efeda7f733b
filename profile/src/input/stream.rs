//! A file's bytes, with any gzip taken off.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};

use flate2::read::MultiGzDecoder;

use crate::error::Fault;
use crate::limits::{FREE_INFLATED_BYTES, GZIP_LAYERS, INFLATION};

const HEAD_BYTES: usize = 4096;
const CHUNK_BYTES: usize = 1 << 18;
/// About two blocks, so that inflating goes on while the caller works on one.
const CHUNKS_AHEAD: usize = 128;

pub(crate) type Bytes = Box<dyn Read + Send>;

/// How far a file has been read.
#[derive(Clone)]
pub(crate) struct Meter {
    read: Arc<AtomicU64>,
    length: u64,
}

impl Meter {
    /// 0 for a pipe, whose length is unknown.
    pub(crate) fn fraction(&self) -> f64 {
        match self.length {
            0 => 0.0,
            length => self.read.load(Relaxed).min(length) as f64 / length as f64,
        }
    }
}

pub(super) struct Stream {
    /// A copy of the start of `bytes`.
    pub(super) head: Vec<u8>,
    pub(super) bytes: Bytes,
    pub(super) meter: Meter,
    pub(super) is_gzipped: bool,
}

impl Stream {
    pub(super) fn open(path: &Path) -> Result<Self, Fault> {
        let file = File::open(path)?;
        let meter = Meter {
            read: Arc::default(),
            length: file.metadata()?.len(),
        };
        let (mut head, mut bytes) = peek(Counted(file, meter.clone()))?;
        let mut layers = 0;
        while head.starts_with(&[0x1f, 0x8b]) {
            layers = GZIP_LAYERS.check(layers + 1)?;
            (head, bytes) = peek(Inflated {
                decoder: MultiGzDecoder::new(bytes),
                given: 0,
                meter: meter.clone(),
            })?;
        }
        Ok(Self {
            head,
            bytes,
            meter,
            is_gzipped: layers > 0,
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the gzip stream is cut short")]
struct CutShort;

/// Whether a file's gzip, if it has any, is cut short. It is an error if it is damaged otherwise:
/// it then inflates to plausible numbers that are wrong, and only its last bytes tell.
pub(super) fn check_gzip(path: &Path) -> Result<bool, Fault> {
    let mut stream = Stream::open(path)?;
    match stream
        .is_gzipped
        .then(|| io::copy(&mut stream.bytes, &mut io::sink()))
    {
        Some(Err(cause)) if cause.get_ref().is_some_and(|it| it.is::<CutShort>()) => Ok(true),
        Some(Err(cause)) => Err(cause.into()),
        _ => Ok(false),
    }
}

/// The first bytes, and a stream that still has them.
pub(super) fn peek(mut bytes: impl Read + Send + 'static) -> Result<(Vec<u8>, Bytes), Fault> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    let read = (&mut bytes).take(HEAD_BYTES as u64).read_to_end(&mut head);
    read.map_err(|cause| format!("byte {}: {cause}", head.len()))?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

struct Counted(File, Meter);

impl Read for Counted {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(out)?;
        self.1.read.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}

struct Inflated {
    decoder: MultiGzDecoder<Bytes>,
    given: u64,
    meter: Meter,
}

impl Read for Inflated {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(out).map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => io::Error::other(CutShort),
            ErrorKind::InvalidInput => io::Error::other(format!(
                "{cause}; the gzip stream is damaged, and numbers before this place may be wrong too"
            )),
            _ => cause,
        })?;
        self.given += count as u64;
        if self.given > FREE_INFLATED_BYTES {
            let ratio = self.given / self.meter.read.load(Relaxed).max(1);
            INFLATION.check(ratio).map_err(io::Error::other)?;
        }
        Ok(count)
    }
}

/// Reads a stream on a thread of its own, which ends when this is dropped.
pub(super) struct ReadAhead {
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl ReadAhead {
    pub(super) fn start(mut bytes: Bytes) -> io::Result<Self> {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        let work = move || {
            loop {
                let mut chunk = Vec::with_capacity(CHUNK_BYTES);
                let read = (&mut bytes)
                    .take(CHUNK_BYTES as u64)
                    .read_to_end(&mut chunk);
                sender.send(Ok(chunk)).ok()?;
                match read {
                    Ok(CHUNK_BYTES) => {}
                    Ok(_) => return Some(()),
                    Err(cause) => return sender.send(Err(cause)).ok(),
                }
            }
        };
        std::thread::Builder::new()
            .name("inflate".into())
            .spawn(work)?;
        let current = Cursor::default();
        Ok(Self { chunks, current })
    }
}

impl Read for ReadAhead {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64
            && let Ok(chunk) = self.chunks.recv()
        {
            self.current = Cursor::new(chunk?);
        }
        self.current.read(out)
    }
}
