//! Many ranks write one file in rank order.
//!
//! Text travels up the tree until there is enough of it to be worth a write, so a small job has one
//! writer and a large one a writer for each megabyte or two. If the writers cannot reach rank 0's
//! file, as on a disk that is local to its host, they pass their text to it piece by piece.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rankprof_profile::{Summary, xml};
use serde::{Deserialize, Serialize};

use super::Link;
use super::directory::Destination;
use super::files::{self, Draft};
use super::report::Outcome;

/// A rank with more text than this writes it itself.
const MAX_HANDED_UP: usize = 1 << 20;
/// Writers pad their text to this, since two NFS clients that write to one page can undo each other.
const PAGE: usize = 1 << 16;

enum Piece {
    Here(Vec<u8>),
    /// So many bytes, which a child has kept.
    Below(u32, u64),
}

#[derive(Serialize, Deserialize)]
enum Command {
    /// Write to this file from this offset, and answer whether that worked.
    WriteAt(OsString, u64),
    /// Send each piece of text, then an empty one.
    Relay,
    Done,
}

/// The text of this rank's subtree.
pub struct Share(Vec<Piece>);

impl Share {
    pub fn gather(link: &impl Link, own_text: Vec<u8>) -> io::Result<Self> {
        let mut share = Self(vec![Piece::Here(own_text)]);
        for child in link.children() {
            match link.hear(child)? {
                Some(kept) => share.0.push(Piece::Below(child, kept)),
                None => share.append(link.receive(child)?),
            }
        }
        Ok(share)
    }

    fn append(&mut self, text: Vec<u8>) {
        match self.0.last_mut() {
            Some(Piece::Here(last)) => last.extend(text),
            _ => self.0.push(Piece::Here(text)),
        }
    }

    /// The part of every rank but 0.
    pub fn follow(mut self, link: &impl Link, parent: u32) -> io::Result<()> {
        if let [Piece::Here(text)] = self.0.as_slice()
            && text.len() <= MAX_HANDED_UP
        {
            link.tell(parent, &None::<u64>)?;
            return link.send(parent, text);
        }
        self.pad();
        link.tell(parent, &Some(self.length()))?;
        loop {
            match link.hear(parent)? {
                Command::WriteAt(path, offset) => {
                    link.tell(parent, &self.write_at(link, Path::new(&path), offset)?)?
                }
                Command::Relay => {
                    self.relay(link, &mut |text| link.send(parent, text))?;
                    link.send(parent, &[])?;
                }
                Command::Done => return self.dismiss(link),
            }
        }
    }

    /// Rank 0's part.
    pub fn lead(
        mut self,
        link: &impl Link,
        summary: &Summary,
        destination: &Destination,
        name: &str,
    ) -> io::Result<Outcome> {
        let has_writers = self.writers().next().is_some();
        if has_writers {
            self.pad();
        }
        let mut link_failure = None;
        let outcome = Outcome::of(destination, |directory| {
            let draft = self
                .write_draft(link, summary, directory, has_writers)
                .unwrap_or_else(|error| {
                    link_failure = Some(error);
                    Err(io::ErrorKind::NotConnected.into())
                });
            draft?.publish(&directory.join(name))
        });
        self.dismiss(link)?;
        link_failure.map_or(Ok(outcome), Err)
    }

    /// The outer error is the link's, and the inner one the file's.
    fn write_draft(
        &self,
        link: &impl Link,
        summary: &Summary,
        directory: &Path,
        has_writers: bool,
    ) -> io::Result<io::Result<Draft>> {
        if has_writers
            && let Ok((draft, file)) = Draft::create(directory)
            && let Ok(start) = write_padded_head(summary, &file)
            && self.write_at(link, draft.path(), start)?
            && write_tail_at(start + self.length(), summary, file).is_ok()
        {
            return Ok(Ok(draft));
        }
        let mut relayed = Ok(());
        let draft = Draft::write(directory, |out| {
            // Once asked, the writers must be heard out, whatever becomes of their text.
            let mut written = xml::write_head(summary, &mut *out);
            relayed = self.relay(link, &mut |text| {
                written =
                    std::mem::replace(&mut written, Ok(())).and_then(|()| out.write_all(text));
                Ok(())
            });
            written.and_then(|()| xml::write_tail(summary, out))
        });
        relayed.map(|()| draft)
    }

    fn length(&self) -> u64 {
        self.0.iter().map(Piece::length).sum()
    }

    fn pad(&mut self) {
        for piece in &mut self.0 {
            if let Piece::Here(text) = piece {
                text.resize(text.len().next_multiple_of(PAGE), b' ');
            }
        }
    }

    fn writers(&self) -> impl Iterator<Item = u32> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Here(_) => None,
            Piece::Below(child, _) => Some(*child),
        })
    }

    /// Whether the whole subtree could write its text.
    fn write_at(&self, link: &impl Link, path: &Path, mut offset: u64) -> io::Result<bool> {
        let mut own = Vec::new();
        for piece in &self.0 {
            match piece {
                Piece::Here(text) => own.push((text, offset)),
                Piece::Below(child, _) => {
                    link.tell(*child, &Command::WriteAt(path.into(), offset))?
                }
            }
            offset += piece.length();
        }
        let write = |file: File| {
            (own.iter()).try_for_each(|(text, offset)| file.write_all_at(text, *offset))?;
            files::close(file)
        };
        let mut is_written = OpenOptions::new()
            .write(true)
            .open(path)
            .and_then(write)
            .is_ok();
        for child in self.writers() {
            is_written &= link.hear::<bool>(child)?;
        }
        Ok(is_written)
    }

    fn relay(
        &self,
        link: &impl Link,
        take: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        for piece in &self.0 {
            match piece {
                Piece::Here(text) if text.is_empty() => {}
                Piece::Here(text) => take(text)?,
                Piece::Below(child, _) => {
                    link.tell(*child, &Command::Relay)?;
                    while let text = link.receive(*child)?
                        && !text.is_empty()
                    {
                        take(&text)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn dismiss(&self, link: &impl Link) -> io::Result<()> {
        self.writers()
            .try_for_each(|child| link.tell(child, &Command::Done))
    }
}

/// Gives the offset at which the threads start.
fn write_padded_head(summary: &Summary, file: &File) -> io::Result<u64> {
    let mut out = BufWriter::new(file);
    xml::write_head(summary, &mut out)?;
    let length = out.stream_position()? as usize;
    out.write_all(&vec![b' '; length.next_multiple_of(PAGE) - length])?;
    out.stream_position()
}

fn write_tail_at(offset: u64, summary: &Summary, file: File) -> io::Result<()> {
    let mut out = BufWriter::new(file);
    out.seek(SeekFrom::Start(offset))?;
    xml::write_tail(summary, &mut out)?;
    files::close(out.into_inner()?)
}

impl Piece {
    fn length(&self) -> u64 {
        match self {
            Self::Here(text) => text.len() as u64,
            Self::Below(_, length) => *length,
        }
    }
}
