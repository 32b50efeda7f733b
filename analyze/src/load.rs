//! Reads the part of a profile that a view is about.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rankprof_profile::Definitions;
use rankprof_profile::input::{Block, Input, Wanted};
use rankprof_profile::statistics::{Collector, Columns, RankSet, Run, RunCollector, Statistics};

use crate::open::{Damage, open};
use crate::subtree::Subtree;

/// Which threads and calls a view covers.
#[derive(Debug, Default, clap::Args)]
pub struct Selection {
    /// Only this rank
    #[arg(long, value_name = "N")]
    pub rank: Option<u32>,
    /// Only this thread of each rank; 0 is the main thread
    #[arg(long, value_name = "N")]
    pub thread: Option<u32>,
    /// Only this timer and what ran under it
    #[arg(long, value_name = "TIMER")]
    pub under: Option<String>,
    #[command(flatten)]
    pub damage: Damage,
}

impl Selection {
    fn is_whole(&self) -> bool {
        self.rank.is_none() && self.thread.is_none() && self.under.is_none()
    }

    fn cut(&self, mut block: Block, subtree: Option<&mut Subtree>) -> Result<Block> {
        if let Some(number) = self.thread {
            block.threads.retain(|thread| thread.id.thread == number);
        }
        match subtree {
            Some(subtree) => subtree.cut(block),
            None => Ok(block),
        }
    }

    /// Such as `thread 1 of rank 3`, or nothing when all threads are selected.
    pub fn threads(&self) -> Option<String> {
        match (self.thread, self.rank) {
            (Some(thread), Some(rank)) => Some(format!("thread {thread} of rank {rank}")),
            (Some(thread), None) => Some(format!("thread {thread}")),
            (None, rank) => rank.map(|rank| format!("rank {rank}")),
        }
    }
}

/// A view's own look at the rows, for what the statistics do not hold.
pub trait Visitor {
    /// Which rows it needs in addition to these statistics, if any.
    fn wanted(&self, stored: &Statistics) -> Option<Wanted>;
    fn visit(&mut self, block: &Block) -> Result<()>;
}

impl Visitor for () {
    fn wanted(&self, _: &Statistics) -> Option<Wanted> {
        None
    }

    fn visit(&mut self, _: &Block) -> Result<()> {
        Ok(())
    }
}

pub struct Loaded {
    pub definitions: Arc<Definitions>,
    pub statistics: Statistics,
    /// The run before `--thread` or `--under` cut its ranks down, if they did.
    pub uncut: Option<Run>,
}

/// Takes the statistics from the file where it has those asked for, and else from one pass over
/// the rows. A timer and its throttled twin are one timer.
pub fn load(path: &Path, selection: &Selection, visitor: &mut dyn Visitor) -> Result<Loaded> {
    let mut loaded = load_as_recorded(path, selection, visitor)?;
    loaded.statistics.join_twins(&mut loaded.definitions);
    Ok(loaded)
}

/// The same, with the twins apart in the statistics, as ParaProf has them.
pub fn load_as_recorded(
    path: &Path,
    selection: &Selection,
    visitor: &mut dyn Visitor,
) -> Result<Loaded> {
    let mut input = open(path, selection.damage)?;
    if selection.is_whole()
        && let Some(statistics) = input.stored_statistics()?
    {
        if let Some(wanted) = visitor.wanted(&statistics) {
            while let Some(mut block) = input.next_block(wanted)? {
                block.join_twins();
                visitor.visit(&block)?;
            }
        }
        return Ok(Loaded {
            definitions: input.definitions(),
            statistics,
            uncut: None,
        });
    }
    load_rows(input, selection, visitor)
}

fn load_rows(mut input: Input, selection: &Selection, visitor: &mut dyn Visitor) -> Result<Loaded> {
    let file = input.path().display().to_string();
    let mut collector = Collector::default();
    let digester = collector.digester();
    let digest = |block: &mut Block| digester.digest(block, &Columns::of(block));
    let walked = walk(
        &mut input,
        selection,
        Wanted::ALL,
        digest,
        |mut block, digest| {
            collector.add_digested(&block, digest?);
            block.join_twins();
            visitor.visit(&block)
        },
    )?;

    let mut statistics = collector.finish()?;
    // A summary has no rows, so any other profile need not have its stored statistics decoded.
    if statistics.timers.is_empty()
        && let Some(stored) = input.stored_statistics()?
        && stored.run.summary_only
    {
        let cause = "a TAU summary has no thread's rows, which --rank, --thread and --under need";
        ensure!(selection.is_whole(), "{file}: {cause}");
        statistics = stored;
    }
    if let Some(threads) = selection.threads() {
        let is_present = statistics.run.threads > 0;
        ensure!(is_present, "{file}: the profile has no {threads}");
        statistics.run.missing_ranks = RankSet::default();
        // The mark is on one rank only.
        let stored = input
            .stored_statistics()?
            .and_then(|stored| stored.run.partial);
        statistics.run.partial = statistics.run.partial.or(stored);
    }
    let definitions = match walked.subtree {
        Some(subtree) => subtree.finish().context(file)?,
        None => input.definitions(),
    };
    Ok(Loaded {
        definitions,
        statistics,
        uncut: walked.uncut,
    })
}

/// Reads the selected rows again, without statistics. `fold` gets each block in turn, with what
/// `map` made of it.
pub fn scan<T: Send>(
    path: &Path,
    selection: &Selection,
    wanted: Wanted,
    map: impl Fn(&Block) -> T + Sync,
    mut fold: impl FnMut(&Block, T) -> Result<()>,
) -> Result<()> {
    let map = |block: &mut Block| {
        block.join_twins();
        map(block)
    };
    let mut input = open(path, selection.damage)?;
    walk(&mut input, selection, wanted, map, |block, made| {
        fold(&block, made)
    })
    .map(drop)
}

/// What `--thread` and `--under` leave behind.
#[derive(Default)]
struct Walked {
    subtree: Option<Subtree>,
    uncut: Option<Run>,
}

fn walk<T: Send>(
    input: &mut Input,
    selection: &Selection,
    wanted: Wanted,
    map: impl Fn(&mut Block) -> T + Sync,
    mut fold: impl FnMut(Block, T) -> Result<()>,
) -> Result<Walked> {
    let wanted = Wanted {
        rank: selection.rank,
        ..wanted
    };
    if selection.thread.is_none() && selection.under.is_none() {
        let map = |mut block| (map(&mut block), block);
        input.map_blocks(wanted, map, |(made, block)| fold(block, made))?;
        return Ok(Walked::default());
    }
    let mut subtree = selection.under.as_deref().map(Subtree::new);
    let mut uncut = RunCollector::default();
    while let Some(block) = input.next_block(wanted)? {
        uncut.add(&block);
        let cut = selection.cut(block, subtree.as_mut());
        let mut block = cut.with_context(|| input.path().display().to_string())?;
        let made = map(&mut block);
        fold(block, made)?;
    }
    let uncut = Some(uncut.finish());
    Ok(Walked { subtree, uncut })
}
