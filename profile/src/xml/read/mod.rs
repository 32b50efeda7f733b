//! Streams merged XML: ours, and TAU's, which is a run of roots with stray bytes between them.

mod cursor;
mod ids;
mod parse;
mod pieces;
mod rows;
#[cfg(test)]
mod tests;
mod words;

use std::collections::VecDeque;
use std::io::Read;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::cursor::fault_at;
use self::ids::Names;
use self::parse::{Head, Parsed, parse};
use self::pieces::{Piece, Pieces};
use crate::error::Fault;
use crate::input::{Block, Source, Wanted};
use crate::parallel::InOrder;
use crate::statistics::{self, Statistics};
use crate::{Definitions, ThreadProfile};

type Outcome = Result<Parsed, Fault>;

pub(crate) struct XmlReader {
    pieces: Pieces,
    head: Option<Arc<Head>>,
    parsing: InOrder<Vec<Outcome>>,
    parsed: VecDeque<Outcome>,
    /// The head's names, and those that ranks have added.
    names: Names,
    ranks: FxHashSet<u32>,
    summary: Option<Statistics>,
    is_damaged: bool,
}

impl XmlReader {
    pub(crate) fn new(text: Box<dyn Read + Send>) -> Self {
        Self {
            pieces: Pieces::new(text),
            head: None,
            parsing: InOrder::default(),
            parsed: VecDeque::new(),
            names: Names::default(),
            ranks: FxHashSet::default(),
            summary: None,
            is_damaged: false,
        }
    }

    fn read_head(&mut self) -> Result<(), Fault> {
        let Some(piece) = self.pieces.head() else {
            return Ok(());
        };
        let parsed = parse(&piece.whole(), None)?;
        self.names = parsed.head.names.clone();
        self.head = Some(Arc::new(parsed.head.clone()));
        if piece.whole().is_last || !parsed.threads.is_empty() {
            self.parsed.push_back(Ok(parsed));
        }
        Ok(())
    }

    fn next_outcome(&mut self) -> Option<Outcome> {
        while self.parsed.is_empty() {
            let head = self.head.as_ref()?;
            while self.parsing.has_room()
                && let Some(piece) = self.pieces.ranks()
            {
                let head = Arc::clone(head);
                self.parsing.start(move || parse_ranks(&piece, &head));
            }
            self.parsed.extend(self.parsing.take()?);
        }
        self.parsed.pop_front()
    }

    /// Joins a span's ranks to those before it.
    fn accept(&mut self, mut parsed: Parsed) -> Result<Block, Fault> {
        let at_start = |cause| fault_at(parsed.first_line, cause);
        if parsed.head.names.definitions().metrics.is_empty() {
            return Err(at_start("the file defines no metric".to_owned()));
        }
        if let Some(thread) = parsed
            .threads
            .iter()
            .find(|it| self.ranks.contains(&it.id.node))
        {
            let cause = format!("rank {} appears again after other ranks", thread.id.node);
            return Err(at_start(cause));
        }
        let is_whole_file = self.ranks.is_empty() && !self.is_damaged && parsed.last_line.is_some();
        if parsed.derived.is_some() && !is_whole_file {
            return Err(at_start("a thread has no <profile>".to_owned()));
        }
        if self.is_damaged {
            keep_whole_ranks(&mut parsed.threads);
        }
        let adopted = self.names.adopt(&parsed.head.names, &mut parsed.threads);
        adopted.map_err(|cause| at_start(cause.to_string()))?;
        self.ranks
            .extend(parsed.threads.iter().map(|it| it.id.node));
        let block = Block {
            definitions: self.definitions(),
            threads: parsed.threads,
        };

        if let Some(last_line) = parsed.last_line {
            let at_end = |cause| fault_at(last_line, cause);
            if let Some(derived) = &parsed.derived {
                self.summary = Some(statistics::from_derived(&block, derived).map_err(at_end)?);
            }
            // With many roots, a cut between two of them leaves no other trace.
            if parsed.head.is_unified && !parsed.head.is_ours && !self.ranks.contains(&0) {
                let cause = "the file is cut short: rank 0, which TAU writes last, is missing, and the last rank may lack threads";
                parsed.damaged_tail.get_or_insert(at_end(cause.into()));
            }
        }
        if let Some(damage) = parsed.damaged_tail {
            self.parsed.push_front(Err(damage));
        }
        Ok(block)
    }
}

/// Damage can hide the start of a rank, whose later threads then look like one.
fn keep_whole_ranks(threads: &mut Vec<ThreadProfile>) {
    let main_threads = threads.iter().filter(|it| it.id.thread == 0);
    let whole: FxHashSet<u32> = main_threads.map(|it| it.id.node).collect();
    threads.retain(|thread| whole.contains(&thread.id.node));
}

/// The runs of whole ranks in a piece, and what is wrong with each of the others.
fn parse_ranks(piece: &Piece, head: &Head) -> Vec<Outcome> {
    let parse_some = |ranks| parse(&piece.span(ranks), Some(head));
    let damage = match parse_some(0..piece.ranks()) {
        Ok(parsed) => return vec![Ok(parsed)],
        Err(damage) => damage,
    };
    let (mut outcomes, mut first_whole) = (Vec::new(), 0);
    for rank in 0..piece.ranks() {
        if let Err(damage) = parse_some(rank..rank + 1) {
            outcomes.extend((first_whole < rank).then(|| parse_some(first_whole..rank)));
            outcomes.push(Err(damage));
            first_whole = rank + 1;
        }
    }
    if outcomes.is_empty() {
        return vec![Err(damage)];
    }
    outcomes.extend((first_whole < piece.ranks()).then(|| parse_some(first_whole..piece.ranks())));
    outcomes
}

impl Source for XmlReader {
    fn next_block(&mut self, _: Wanted) -> Result<Option<Block>, Fault> {
        if self.head.is_none() && !self.is_damaged {
            self.read_head().inspect_err(|_| self.is_damaged = true)?;
        }
        let block = self.next_outcome().map(|parsed| self.accept(parsed?));
        block.transpose().inspect_err(|_| self.is_damaged = true)
    }

    fn definitions(&self) -> Arc<Definitions> {
        self.names.definitions()
    }

    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault> {
        Ok(self.summary.clone())
    }

    fn use_all_cores(&mut self) {
        self.parsing = InOrder::on_all_cores();
    }
}
