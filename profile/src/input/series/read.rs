//! Reads a series in blocks, with many ranks side by side.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::rank::{self, Column, Rank};
use super::{Member, Series, is_same_rank, runs};
use crate::error::Fault;
use crate::input::catalogue::{Catalogue, Lookup};
use crate::input::stream::Bytes;
use crate::input::{BLOCK_ROWS, Block, Source, Wanted, add_note, check_id, weight};
use crate::kind::is_wall_clock;
use crate::statistics::Statistics;
use crate::{Definitions, names, text};

/// Ranks may grow along a job, so a batch is at most this many times the one before.
const BATCH_GROWTH: usize = 8;

#[derive(Default)]
pub(super) struct SeriesReader {
    root: PathBuf,
    columns: Vec<Column>,
    members: Vec<Member>,
    /// The first of `members` that has not been read.
    next: usize,
    /// The number of ranks to read next.
    batch: usize,
    ready: VecDeque<Result<Rank, Fault>>,
    catalogue: Catalogue,
    doubt: Option<(String, BTreeSet<u32>)>,
}

/// One text profile, which may come through a pipe.
pub(in crate::input) fn single(path: &Path, bytes: Bytes) -> Result<Box<dyn Source>, Fault> {
    let mut reader = SeriesReader::default();
    let mut names = Lookup::new(&reader.catalogue);
    let (metric, mut thread) = text::read::read(bytes, &mut names, &mut String::new())?;
    thread.id = check_id(rank::id_in_name(path))?;
    let (threads, additions) = (vec![thread], names.additions);
    reader.catalogue.add_metric(&metric)?;
    reader.ready.push_back(Ok(Rank { threads, additions }));
    Ok(Box::new(reader))
}

impl SeriesReader {
    pub(super) fn open(series: Series) -> Result<Self, Fault> {
        let survey = runs::survey(&series.root, &series.members);
        let columns = columns_of(&series.root, &survey.kept);
        let mut catalogue = Catalogue::default();
        for column in &columns {
            for metric in &column.metrics {
                let in_directory = |cause| format!("in {}: {cause}", column.directory.display());
                catalogue.add_metric(metric).map_err(in_directory)?;
            }
        }
        let refusal = survey.refusal.map(|refusal| Err(refusal.into()));
        Ok(Self {
            root: series.root,
            columns,
            members: survey.kept,
            next: 0,
            batch: 1,
            ready: refusal.into_iter().collect(),
            catalogue,
            doubt: survey.doubt,
        })
    }

    fn read_batch(&mut self, wanted: Wanted) {
        let mut batch = Vec::new();
        for files in self.members[self.next..].chunk_by(is_same_rank) {
            if batch.len() == self.batch {
                break;
            }
            self.next += files.len();
            batch.extend(
                wanted
                    .rank
                    .is_none_or(|rank| rank == files[0].id.node)
                    .then_some(files),
            );
        }
        let read = |files| rank::read(&self.root, files, &self.columns, &self.catalogue);
        let ranks: Vec<_> = batch.into_par_iter().map(read).collect();
        let rows_of = |rank: &Rank| rank.threads.iter().map(weight).sum();
        let largest = ranks.iter().flatten().map(rows_of).max().unwrap_or(1_usize);
        let fitting = (BLOCK_ROWS / largest).max(rayon::current_num_threads());
        self.batch = fitting.min(self.batch * BATCH_GROWTH);
        self.ready.extend(ranks);
    }
}

/// With wall-clock time first. A directory's first readable file tells its metrics.
fn columns_of(root: &Path, members: &[Member]) -> Vec<Column> {
    let directories: BTreeSet<_> = members.iter().map(|member| &member.directory).collect();
    let column_of = |directory: &PathBuf| {
        let (known, unseen) = (Catalogue::default(), String::new);
        let read = |member: &Member| {
            rank::read_file(
                &root.join(member.path()),
                &mut Lookup::new(&known),
                &mut unseen(),
            )
            .ok()
        };
        let mut files = members
            .iter()
            .filter(|member| member.directory == *directory);
        Column {
            directory: directory.clone(),
            metrics: files.find_map(read).unwrap_or_default().0,
        }
    };
    let mut columns: Vec<_> = directories.into_iter().map(column_of).collect();
    columns.sort_by_key(|column| {
        let metric = column.metrics.first().map_or("", String::as_str);
        (
            !metric.eq_ignore_ascii_case(names::TIME_METRIC),
            !is_wall_clock(metric),
        )
    });
    columns
}

impl Source for SeriesReader {
    fn next_block(&mut self, wanted: Wanted) -> Result<Option<Block>, Fault> {
        let (mut threads, mut rows) = (Vec::new(), 0);
        while rows < BLOCK_ROWS {
            if self.ready.is_empty() && self.next < self.members.len() {
                self.read_batch(wanted);
                continue;
            }
            let adopted = self.ready.pop_front().map(|rank| {
                let mut rank = rank?;
                self.catalogue.adopt(rank.additions, &mut rank.threads)?;
                Ok(rank.threads)
            });
            let mut rank = match adopted {
                None => break,
                Some(Ok(rank)) => rank,
                Some(Err(cause)) if threads.is_empty() => return Err(cause),
                Some(Err(cause)) => {
                    self.ready.push_front(Err(cause));
                    break;
                }
            };
            if let Some((note, ranks)) = &self.doubt
                && ranks.contains(&rank[0].id.node)
            {
                add_note(&mut rank[0], note);
            }
            rows += rank.iter().map(weight).sum::<usize>();
            threads.append(&mut rank);
        }
        Ok((!threads.is_empty()).then(|| Block {
            definitions: self.definitions(),
            threads,
        }))
    }

    fn definitions(&self) -> Arc<Definitions> {
        self.catalogue.definitions()
    }

    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault> {
        Ok(None)
    }

    fn progress(&self) -> f64 {
        self.next as f64 / self.members.len().max(1) as f64
    }
}
