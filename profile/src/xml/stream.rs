//! Writes merged XML from blocks, in one pass. The file starts with all names, so the threads'
//! elements wait in a spool.

use std::io::{self, Write};
use std::path::Path;

use super::write::{Maker, THREADS_SECTION, write_around_by, write_threads};
use crate::input::Block;
use crate::losses::{Loss, Losses};
use crate::spelling::{fits_xml, misfit_metadata};
use crate::spool::Spool;
use crate::summary::Tally;
use crate::{Definitions, Renumbering};

/// A block, ready to be written. Making one is most of the work, and any thread can do it.
pub struct Piece {
    text: Vec<u8>,
    tally: Tally,
    losses: Losses,
}

impl Piece {
    /// Spells out a block.
    pub fn of(block: &Block) -> io::Result<Self> {
        let (mut text, mut losses) = (Vec::new(), Losses::default());
        let ids = Renumbering::identity(&block.definitions);
        write_threads(&block.threads, &ids, &mut text)?;
        losses.add(Loss::ControlCharacters, misfit_metadata(&block.threads));
        Ok(Self {
            text,
            tally: Tally::of(&block.threads, &ids),
            losses,
        })
    }
}

/// Collects the pieces of a file. It starts no thread.
pub struct Writer {
    maker: Maker,
    threads: Spool,
    tally: Tally,
    losses: Losses,
}

impl Writer {
    /// The directory `scratch` needs room for the file.
    pub fn new(maker: Maker, scratch: &Path) -> Self {
        Self {
            maker,
            threads: Spool::new(scratch),
            tally: Tally::default(),
            losses: Losses::default(),
        }
    }

    /// Adds the next piece.
    pub fn add(&mut self, piece: Piece) -> io::Result<()> {
        self.tally.absorb(piece.tally);
        self.losses.absorb(&piece.losses);
        self.threads.add(&piece.text)
    }

    /// Writes the file, given the names of all blocks.
    pub fn finish(mut self, names: &Definitions, mut out: impl Write) -> io::Result<Losses> {
        let summary = self.tally.named(names);
        let summary = summary.ok_or_else(|| io::Error::other("a name is defined twice"))?;
        let mut threads = self.threads.read()?;
        write_around_by(
            self.maker,
            &summary,
            &mut out,
            |section, out| match section {
                THREADS_SECTION => io::copy(&mut threads, out).map(drop),
                _ => Ok(()),
            },
        )?;

        let timers = (names.timers.iter()).flat_map(|timer| [&timer.name, &timer.groups]);
        let texts = timers.chain(&names.metrics).chain(&names.events);
        let misfits = texts.filter(|text| !fits_xml(text)).count();
        self.losses.add(Loss::ControlCharacters, misfits);
        Ok(self.losses)
    }
}
