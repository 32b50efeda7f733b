//! Reads Java's integers, floats and strings, and keeps the offset for errors.

use std::io::{self, BufRead, ErrorKind, Read};

use crate::ThreadId;
use crate::error::Fault;
use crate::input::check_id;
use crate::input::decode::text_of;
use crate::limits::Limit;

pub(super) struct Fields<R> {
    bytes: R,
    /// Where the next field starts.
    pub(super) offset: u64,
    /// Where the last one did.
    last: u64,
}

impl<R: BufRead> Fields<R> {
    pub(super) fn new(bytes: R) -> Self {
        Self {
            bytes,
            offset: 0,
            last: 0,
        }
    }

    /// Adds the place of the last field to a cause.
    pub(super) fn locate(&self, cause: Fault) -> Fault {
        format!("byte {} of the inflated data: {cause}", self.last).into()
    }

    #[inline]
    pub(super) fn fill(&mut self, out: &mut [u8]) -> Result<(), Fault> {
        self.last = self.offset;
        self.offset += out.len() as u64;
        self.bytes.read_exact(out).map_err(cause_of)
    }

    pub(super) fn skip(&mut self, count: u64) -> Result<(), Fault> {
        self.last = self.offset;
        self.offset += count;
        match io::copy(&mut (&mut self.bytes).take(count), &mut io::sink())? == count {
            true => Ok(()),
            false => Err(cause_of(ErrorKind::UnexpectedEof.into())),
        }
    }

    /// Also has gzip verify its checksum.
    pub(super) fn end(&mut self) -> Result<(), Fault> {
        self.last = self.offset;
        match self.bytes.fill_buf()? {
            [] => Ok(()),
            _ => Err("more data follows the last thread that the file announces".into()),
        }
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    /// An integer that cannot be negative.
    pub(super) fn natural(&mut self, what: &str) -> Result<u32, Fault> {
        let number = i32::from_be_bytes(self.array()?);
        u32::try_from(number).map_err(|_| format!("{what} is {number}; the file is damaged").into())
    }

    /// Nothing may be allocated by it: only the items show that the file backs it.
    pub(super) fn count(&mut self, limit: Limit) -> Result<u32, Fault> {
        Ok(limit.check(self.natural("a count")?)?)
    }

    pub(super) fn thread_id(&mut self) -> Result<ThreadId, Fault> {
        Ok(check_id(ThreadId {
            node: self.natural("a rank")?,
            context: self.natural("a context's number")?,
            thread: self.natural("a thread's number")?,
        })?)
    }

    /// Appends a string as it is in the file, with its length.
    pub(super) fn copy_string(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        let length = self.array()?;
        out.extend(length);
        let start = out.len();
        out.resize(start + usize::from(u16::from_be_bytes(length)), 0);
        self.fill(&mut out[start..])
    }

    pub(super) fn string(&mut self) -> Result<String, Fault> {
        let mut bytes = vec![0; u16::from_be_bytes(self.array()?).into()];
        self.fill(&mut bytes)?;
        String::from_utf8(bytes).or_else(|error| {
            let bytes = error.as_bytes();
            Ok((simd_cesu8::mutf8::decode(bytes).unwrap_or_else(|_| text_of(bytes))).into_owned())
        })
    }
}

#[cold]
fn cause_of(error: io::Error) -> Fault {
    match error.kind() {
        ErrorKind::UnexpectedEof => {
            "the file is cut short, or a count before this is too large".into()
        }
        _ => error.into(),
    }
}
