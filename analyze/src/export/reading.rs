//! Reads every thread's rows, and turns them into output on all cores.

use std::io;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rankprof_profile::Definitions;
use rankprof_profile::input::{Block, Input, Wanted};
use rankprof_profile::parallel::InOrder;
use rankprof_profile::statistics::{Run, RunCollector};

/// Spelled out with its names, a whole block can take a gigabyte.
const PIECE_VALUES: usize = 1 << 15;

/// A profile whose first block has been read, so that most faults come before any output.
pub struct Reading {
    input: Input,
    wanted: Wanted,
    first: Option<Block>,
}

/// What is known after the last block.
pub struct Read {
    pub run: Run,
    pub definitions: Arc<Definitions>,
}

impl Reading {
    /// Refuses a TAU summary, unless only metadata is wanted.
    pub fn start(mut input: Input, wanted: Wanted) -> Result<Self> {
        let first = input.next_block(wanted)?;
        let mut threads = first.iter().flat_map(|block| &block.threads);
        let is_bare = threads.all(|thread| thread.timers.is_empty() && thread.events.is_empty());
        if is_bare && (wanted.timers || wanted.events) {
            ensure!(
                !(input.stored_statistics()?).is_some_and(|stored| stored.run.summary_only),
                "{}: a TAU summary has no thread's rows; `analyze view` shows its statistics",
                input.path().display()
            );
        }
        Ok(Self {
            input,
            wanted,
            first,
        })
    }

    /// All metrics, and the other names so far.
    pub fn definitions(&self) -> Arc<Definitions> {
        self.input.definitions()
    }

    /// Runs `map` on a few ranks at a time on all cores, and `each` on its results in order.
    pub fn render<T: Send>(
        mut self,
        map: impl Fn(&Block) -> io::Result<T> + Sync,
        mut each: impl FnMut(T) -> io::Result<()>,
    ) -> Result<Read> {
        let (mut jobs, map) = (InOrder::on_all_cores(), &map);
        let mut run = RunCollector::default();
        rayon::in_place_scope(|scope| {
            let mut next = self.first;
            while let Some(block) = next {
                run.add(&block);
                for piece in pieces(block) {
                    jobs.start_in(scope, move || map(&piece));
                    if !jobs.has_room() {
                        jobs.take().transpose()?.map(&mut each).transpose()?;
                    }
                }
                next = self.input.next_block(self.wanted)?;
            }
            std::iter::from_fn(|| jobs.take()).try_for_each(|result| each(result?))?;
            anyhow::Ok(())
        })?;
        Ok(Read {
            run: run.finish(),
            definitions: self.input.definitions(),
        })
    }
}

/// Each has whole ranks, and enough rows to be worth a look at every name.
fn pieces(block: Block) -> impl Iterator<Item = Block> {
    let definitions = block.definitions;
    let least = PIECE_VALUES.max(definitions.timers.len() + definitions.events.len());
    let mut rest = block.threads.into_iter().peekable();
    std::iter::from_fn(move || {
        let (mut threads, mut size, mut rank) = (Vec::new(), 0, None);
        while let Some(thread) = rest.next_if(|next| size < least || Some(next.id.node) == rank) {
            size += 1 + thread.values.len() + thread.events.len() + thread.metadata.len();
            rank = Some(thread.id.node);
            threads.push(thread);
        }
        rank.map(|_| Block {
            definitions: Arc::clone(&definitions),
            threads,
        })
    })
}
