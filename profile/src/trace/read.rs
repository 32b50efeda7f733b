//! Reads a trace file a chunk at a time, as far as it is intact.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{Call, FORMAT_VERSION, FRAME_BYTES, MAGIC, Name, Status, kind};
use crate::Error;
use crate::error::{Fault, check_version};

const HEAD_BYTES: u64 = 12;
/// Far more than any writer makes, so that a damaged length cannot take all memory.
const MAX_CHUNK_BYTES: u64 = 1 << 24;

/// An open trace file.
pub struct Trace {
    /// The last status in the file.
    pub status: Status,
    /// The last name of each timer.
    pub names: FxHashMap<u32, Name>,
    /// Whether some of what was read so far had to be skipped.
    pub is_damaged: bool,
    path: PathBuf,
    file: ChunkFile,
}

/// Some calls of one thread.
pub struct Batch {
    /// The thread's number in the profile.
    pub thread: u32,
    /// Whether the calls were still running when the trace ended.
    pub are_open: bool,
    /// The calls.
    pub calls: Vec<Call>,
}

impl Trace {
    /// Reads all but the calls.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::survey(path).map_err(|fault| Error::new(path, fault))
    }

    fn survey(path: &Path) -> Result<Self, Fault> {
        let mut file = ChunkFile::open(path)?;
        let (mut status, mut names) = (None, FxHashMap::default());
        while let Some(chunk) = file.next([kind::STATUS, kind::NAME])? {
            let decoded = match chunk[0] {
                kind::STATUS => postcard::from_bytes(&chunk[1..]).map(|new| status = Some(new)),
                _ => postcard::from_bytes(&chunk[1..])
                    .map(|name: Name| drop(names.insert(name.id, name))),
            };
            file.is_damaged |= decoded.is_err();
        }
        file.position = file.reader.seek(SeekFrom::Start(HEAD_BYTES))?;
        Ok(Self {
            status: status.ok_or("the trace is cut or damaged before its first call")?,
            names,
            is_damaged: file.is_damaged,
            path: path.to_owned(),
            file,
        })
    }

    /// The next calls, or `None` at the end.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, Error> {
        loop {
            let chunk = self.file.next([kind::CALLS, kind::OPEN_CALLS]);
            self.is_damaged |= self.file.is_damaged;
            let Some(chunk) = chunk.map_err(|cause| Error::new(&self.path, cause))? else {
                return Ok(None);
            };
            match decode_calls(&chunk) {
                None => self.is_damaged = true,
                batch => return Ok(batch),
            }
        }
    }
}

fn decode_calls(chunk: &[u8]) -> Option<Batch> {
    let number = |rest: &mut &[u8]| leb128::read::unsigned(rest).ok();
    let (&kind, mut rest) = chunk.split_first()?;
    let thread = number(&mut rest)?.try_into().ok()?;
    let (mut calls, mut ended) = (Vec::new(), 0_u64);
    while !rest.is_empty() {
        let timer = number(&mut rest)?.try_into().ok()?;
        ended = ended.wrapping_add(number(&mut rest)?);
        let started = ended.checked_sub(number(&mut rest)?)?;
        calls.push(Call {
            timer,
            started,
            ended,
        });
    }
    Some(Batch {
        thread,
        are_open: kind == kind::OPEN_CALLS,
        calls,
    })
}

struct ChunkFile {
    reader: BufReader<File>,
    position: u64,
    /// As of opening, since the rank may still be writing.
    length: u64,
    is_damaged: bool,
}

impl ChunkFile {
    fn open(path: &Path) -> Result<Self, Fault> {
        let metadata = path.metadata()?;
        if !metadata.is_file() || metadata.len() < HEAD_BYTES {
            return Err("this is not a rankprof trace, or it is cut at its start".into());
        }
        let mut reader = BufReader::new(File::open(path)?);
        if read_array(&mut reader)? != *MAGIC {
            return Err("this is not a rankprof trace".into());
        }
        let version = u32::from_le_bytes(read_array(&mut reader)?);
        check_version(&version.to_string(), FORMAT_VERSION)?;
        Ok(Self {
            reader,
            position: HEAD_BYTES,
            length: metadata.len(),
            is_damaged: false,
        })
    }

    /// The next intact chunk of one of these kinds, from its kind on.
    fn next(&mut self, kinds: [u8; 2]) -> io::Result<Option<Vec<u8>>> {
        while let Some(left @ 1..) = self.length.checked_sub(self.position + FRAME_BYTES as u64) {
            let length = u64::from(u32::from_le_bytes(read_array(&mut self.reader)?));
            let checksum = u32::from_le_bytes(read_array(&mut self.reader)?);
            if !(1..=left.min(MAX_CHUNK_BYTES)).contains(&length) {
                break;
            }
            self.position += FRAME_BYTES as u64 + length;
            match self.reader.fill_buf()?.first() {
                Some(kind @ ..=kind::OPEN_CALLS) if !kinds.contains(kind) => {
                    self.reader.seek_relative(length as i64)?
                }
                _ => {
                    let mut chunk = vec![0; length as usize];
                    self.reader.read_exact(&mut chunk)?;
                    if crc32fast::hash(&chunk) == checksum && kinds.contains(&chunk[0]) {
                        return Ok(Some(chunk));
                    }
                    self.is_damaged = true;
                }
            }
        }
        self.is_damaged |= self.position != self.length;
        self.position = self.length;
        Ok(None)
    }
}

fn read_array<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}
