//! Reads on past damage, and marks the result as partial.

use std::path::Path;
use std::sync::Arc;

use super::{Block, Source, Wanted, stream};
use crate::error::Fault;
use crate::statistics::Statistics;
use crate::{Definitions, names};

const UNTRUSTED: &str = "nothing can be recovered, as any number may be wrong";

pub(super) struct Recovering {
    source: Box<dyn Source>,
    /// The mark goes into the last block, so each is held back until another has been read.
    held: Option<Block>,
    first_damage: Option<Fault>,
    last_damage: String,
    damaged_places: usize,
    ended: bool,
    /// Then its checksum is lost, and any other fault shows that it is corrupt too.
    is_gzip_cut: bool,
}

impl Recovering {
    pub(super) fn new(source: Box<dyn Source>, path: &Path) -> Result<Self, Fault> {
        let is_gzip_cut = path.is_file().then(|| stream::check_gzip(path)).transpose();
        let is_gzip_cut = is_gzip_cut.map_err(|cause| format!("{UNTRUSTED}: {cause}"))?;
        Ok(Self {
            is_gzip_cut: is_gzip_cut == Some(true),
            source,
            held: None,
            first_damage: None,
            last_damage: String::new(),
            damaged_places: 0,
            ended: false,
        })
    }

    fn note(&mut self, damage: Fault) {
        // A reader that reports one place twice is stuck there.
        self.ended = damage.to_string() == self.last_damage;
        self.damaged_places += usize::from(!self.ended);
        self.last_damage = damage.to_string();
        self.first_damage.get_or_insert(damage);
    }

    fn last_block(&mut self) -> Result<Option<Block>, Fault> {
        let Some(damage) = self.first_damage.take() else {
            return Ok(self.held.take());
        };
        let Some(mut block) = self.held.take() else {
            return Err(format!("no whole rank can be recovered: {damage}").into());
        };
        let is_the_cut = self.damaged_places == 1 && self.last_damage.contains("cut short");
        if self.is_gzip_cut && !is_the_cut {
            return Err(format!("{UNTRUSTED}: {damage}, and its gzip stream is cut short").into());
        }
        let mark = match self.damaged_places {
            1 => damage.to_string(),
            places => format!("{damage} (the first of {places} faults)"),
        };
        let metadata = &mut block.threads[0].metadata;
        metadata.push((names::PARTIAL.to_owned(), mark));
        Ok(Some(block))
    }
}

impl Source for Recovering {
    fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault> {
        while !self.ended {
            match self.source.next_block(wanted) {
                Ok(Some(mut block)) => {
                    block.keep_wanted(wanted);
                    if !block.threads.is_empty()
                        && let Some(earlier) = self.held.replace(block)
                    {
                        return Ok(Some(earlier));
                    }
                }
                Ok(None) => self.ended = true,
                Err(damage) => self.note(damage),
            }
        }
        self.last_block()
    }

    fn definitions(&self) -> Arc<Definitions> {
        self.source.definitions()
    }

    /// Stored statistics would count the ranks that are lost. A TAU summary has nothing else.
    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault> {
        let stored = self.source.stored_statistics()?;
        Ok(stored.filter(|stored| stored.run.summary_only))
    }

    fn progress(&self) -> f64 {
        self.source.progress()
    }
}
