//! Many ranks write one file, each of whose sections has their text in rank order.
//!
//! Text travels up the tree until there is enough of it to be worth a write, so a small job has one
//! writer and a large one a writer for each megabyte or two. If the writers cannot reach rank 0's
//! file, as on a disk that is local to its host, they pass their text to it piece by piece.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rankprof_profile::Summary;
use rankprof_profile::xml::{self, SECTIONS, THREADS_SECTION};
use serde::{Deserialize, Serialize};

use super::Link;
use super::directory::Destination;
use super::files::{self, Draft};
use super::report::Outcome;

/// A rank with more text of threads than this writes it itself.
const MAX_HANDED_UP: usize = 1 << 20;
/// The same for each of the other sections, of which there are many.
const MAX_NAMES_HANDED_UP: usize = 1 << 17;
/// Writers pad their text to this, since two NFS clients that write to one page can undo each other.
const PAGE: usize = 1 << 16;

type Offsets = [u64; SECTIONS];

enum Piece {
    Here(Vec<u8>),
    /// So many bytes, which a child has kept.
    Below(u32, u64),
}

/// What has become of the bytes that a child's subtree has for a section.
#[derive(Serialize, Deserialize)]
enum Report {
    Attached(usize),
    Kept(u64),
}

#[derive(Serialize, Deserialize)]
enum Command {
    /// Write to this file, and answer whether that worked.
    WriteAt(OsString, Offsets),
    /// Send each piece of this section, then an empty one.
    Relay(usize),
    /// Every rank stays for this, so the profile is in place before any can end the job.
    Done,
}

/// The text of this rank's subtree.
pub struct Share([Section; SECTIONS]);

#[derive(Default)]
struct Section(Vec<Piece>);

impl Share {
    pub fn gather(link: &impl Link, own: [Vec<u8>; SECTIONS]) -> io::Result<Self> {
        let mut sections = own.map(|text| match text.is_empty() {
            true => Section::default(),
            false => Section(vec![Piece::Here(text)]),
        });
        for child in link.children() {
            let message = link.receive(child)?;
            let (reports, mut attached): (Vec<Report>, _) =
                postcard::take_from_bytes(&message).map_err(io::Error::other)?;
            for (section, report) in sections.iter_mut().zip(reports) {
                match report {
                    Report::Kept(length) => section.0.push(Piece::Below(child, length)),
                    Report::Attached(length) => {
                        let text = attached.split_off(..length);
                        section.append(text.ok_or(io::ErrorKind::UnexpectedEof)?);
                    }
                }
            }
        }
        Ok(Self(sections))
    }

    /// The part of every rank but 0.
    pub fn follow(mut self, link: &impl Link, parent: u32) -> io::Result<()> {
        link.send(parent, &self.hand_up()?)?;
        loop {
            match link.hear(parent)? {
                Command::WriteAt(path, offsets) => {
                    link.tell(parent, &self.write_at(link, Path::new(&path), offsets)?)?
                }
                Command::Relay(section) => {
                    self.0[section].relay(link, section, &mut |text| link.send(parent, text))?;
                    link.send(parent, &[])?;
                }
                Command::Done => return link.tell_children(&Command::Done),
            }
        }
    }

    /// Takes out the sections that are small, and gives the message for the parent.
    fn hand_up(&mut self) -> io::Result<Vec<u8>> {
        let (mut reports, mut attached) = (Vec::new(), Vec::new());
        for (index, section) in self.0.iter_mut().enumerate() {
            let most = match index {
                THREADS_SECTION => MAX_HANDED_UP,
                _ => MAX_NAMES_HANDED_UP,
            };
            reports.push(match section.0.as_slice() {
                [] => Report::Attached(0),
                [Piece::Here(text)] if text.len() <= most => {
                    let report = Report::Attached(text.len());
                    attached.extend_from_slice(text);
                    section.0.clear();
                    report
                }
                _ => {
                    section.pad();
                    Report::Kept(section.length())
                }
            });
        }
        let reports = postcard::to_stdvec(&reports).map_err(io::Error::other)?;
        attached.splice(..0, reports);
        Ok(attached)
    }

    /// Rank 0's part. It writes the names of `summary` itself.
    pub fn lead(
        mut self,
        link: &impl Link,
        summary: &Summary,
        destination: &Destination,
        name: &str,
    ) -> io::Result<Outcome> {
        if !self.writers().is_empty() {
            self.0.iter_mut().for_each(Section::pad);
        }
        let mut link_failure = None;
        let outcome = Outcome::of(destination, |directory| {
            if link_failure.is_none() {
                match self.write_draft(link, summary, directory) {
                    Ok(draft) => return draft?.publish(&directory.join(name)),
                    Err(error) => link_failure = Some(error),
                }
            }
            Err(io::ErrorKind::NotConnected.into())
        });
        link_failure.map_or_else(|| link.tell_children(&Command::Done), Err)?;
        Ok(outcome)
    }

    /// The outer error is the link's, and the inner one the file's.
    fn write_draft(
        &self,
        link: &impl Link,
        summary: &Summary,
        directory: &Path,
    ) -> io::Result<io::Result<Draft>> {
        let mut offsets = Offsets::default();
        if !self.writers().is_empty()
            && let Ok(draft) = Draft::write(directory, |out| {
                xml::write_around(summary, out, |section, out| {
                    offsets[section] = leave_gap(self.0[section].length(), out)?;
                    Ok(())
                })
            })
            && self.write_at(link, draft.path(), offsets)?
        {
            return Ok(Ok(draft));
        }
        let mut relayed = Ok(());
        let draft = Draft::write(directory, |out| {
            xml::write_around(summary, out, |section, out| {
                // Once asked, the writers must be heard out, whatever becomes of their text.
                let mut written = Ok(());
                relayed = self.0[section].relay(link, section, &mut |text| {
                    if written.is_ok() {
                        written = out.write_all(text);
                    }
                    Ok(())
                });
                relayed.as_ref().map_err(io::Error::kind)?;
                written
            })
        });
        relayed.map(|()| draft)
    }

    /// The children that have kept some text.
    fn writers(&self) -> BTreeSet<u32> {
        let pieces = self.0.iter().flat_map(|section| &section.0);
        let children = pieces.filter_map(|piece| match piece {
            Piece::Here(_) => None,
            Piece::Below(child, _) => Some(*child),
        });
        children.collect()
    }

    /// Whether the whole subtree could write its text.
    fn write_at(&self, link: &impl Link, path: &Path, offsets: Offsets) -> io::Result<bool> {
        let (mut own, mut below) = (Vec::new(), BTreeMap::<u32, Offsets>::new());
        for (index, (section, mut offset)) in self.0.iter().zip(offsets).enumerate() {
            for piece in &section.0 {
                match piece {
                    Piece::Here(text) => own.push((text, offset)),
                    Piece::Below(child, _) => below.entry(*child).or_default()[index] = offset,
                }
                offset += piece.length();
            }
        }
        for (&child, &offsets) in below.iter().rev() {
            link.tell(child, &Command::WriteAt(path.into(), offsets))?;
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
        for &child in below.keys() {
            is_written &= link.hear::<bool>(child)?;
        }
        Ok(is_written)
    }
}

impl Section {
    fn append(&mut self, text: &[u8]) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Piece::Here(last)) => {
                last.reserve_exact(text.len());
                last.extend_from_slice(text);
            }
            _ => self.0.push(Piece::Here(text.to_vec())),
        }
    }

    fn length(&self) -> u64 {
        self.0.iter().map(Piece::length).sum()
    }

    fn pad(&mut self) {
        for piece in &mut self.0 {
            if let Piece::Here(text) = piece {
                let length = text.len().next_multiple_of(PAGE);
                text.reserve_exact(length - text.len());
                text.resize(length, b' ');
            }
        }
    }

    fn relay(
        &self,
        link: &impl Link,
        index: usize,
        take: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        for piece in &self.0 {
            match piece {
                Piece::Here(text) => take(text)?,
                Piece::Below(child, _) => {
                    link.tell(*child, &Command::Relay(index))?;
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
}

/// Leaves room for so many bytes from the next page on, and gives its offset.
fn leave_gap(length: u64, out: &mut BufWriter<File>) -> io::Result<u64> {
    if length == 0 {
        return Ok(0);
    }
    let end = out.stream_position()?;
    let start = end.next_multiple_of(PAGE as u64);
    out.write_all(&vec![b' '; (start - end) as usize])?;
    out.seek(io::SeekFrom::Start(start + length))?;
    Ok(start)
}

impl Piece {
    fn length(&self) -> u64 {
        match self {
            Self::Here(text) => text.len() as u64,
            Self::Below(_, length) => *length,
        }
    }
}
