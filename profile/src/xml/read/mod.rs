//! Streams merged XML: ours, and TAU's, which is a run of roots with stray bytes between them.

mod cursor;
mod ids;
mod rows;

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::cursor::{Cursor, Tag};
use self::ids::{Ids, Names};
use self::rows::Scope;
use crate::error::{Fault, check_version};
use crate::input::{Block, Source, Wanted};
use crate::statistics::{self, Statistics};
use crate::{Definitions, ThreadId, ThreadProfile};

/// A block ends with the rank that brings it to this many rows. Blocks become a pack's row groups.
const BLOCK_ROWS: usize = 1 << 18;

/// A thread of the block in progress, to which later elements may still add.
struct OpenThread {
    profile: ThreadProfile,
    ids: Ids,
    has_rows: bool,
}

pub(crate) struct XmlReader {
    cursor: Cursor,
    names: Names,
    shared_ids: Ids,
    /// By the file's own key for each.
    open: BTreeMap<String, OpenThread>,
    open_ranks: FxHashSet<u32>,
    open_rows: usize,
    closed_ranks: FxHashSet<u32>,
    /// Kept only while no thread has rows: then they are all that the file has.
    derived: HashMap<String, ThreadProfile>,
    summary: Option<Statistics>,
    is_ours: bool,
    is_unified: bool,
    has_rows: bool,
    ended: bool,
}

impl XmlReader {
    pub(crate) fn new(text: Box<dyn Read + Send>) -> Self {
        Self {
            cursor: Cursor::new(text),
            names: Names::default(),
            shared_ids: Ids::default(),
            open: BTreeMap::new(),
            open_ranks: FxHashSet::default(),
            open_rows: 0,
            closed_ranks: FxHashSet::default(),
            derived: HashMap::new(),
            summary: None,
            is_ours: false,
            is_unified: false,
            has_rows: false,
            ended: false,
        }
    }

    /// Reads one child of a root. A thread of a new rank may complete a block.
    fn element(&mut self, tag: &Tag) -> Result<Option<Block>, Fault> {
        match tag.name() {
            "profile_xml" => {}
            "rankprof" => {
                let version: String = self.cursor.attribute(tag, "format")?;
                check_version(&version, super::FORMAT_VERSION)?;
                self.is_ours = true;
                self.cursor.skip()?;
            }
            "definitions" => self.read_definitions(tag)?,
            "thread" => return self.read_thread(tag),
            "profile" => self.read_profile(tag)?,
            name if name.ends_with("derivedprofile") && !self.has_rows => self.read_derived(tag)?,
            _ => self.cursor.skip()?,
        }
        Ok(None)
    }

    fn read_definitions(&mut self, tag: &Tag) -> Result<(), Fault> {
        let key: String = self.cursor.attribute(tag, "thread")?;
        let ids = if key != "*" {
            &mut declared(&mut self.open, &key, &self.cursor)?.ids
        } else if self.is_unified && self.has_rows {
            return Err(self.cursor.fault("a second profile starts in the file"));
        } else {
            self.is_unified = true;
            &mut self.shared_ids
        };
        self.names.read(&mut self.cursor, ids)
    }

    fn read_thread(&mut self, tag: &Tag) -> Result<Option<Block>, Fault> {
        let key: String = self.cursor.attribute(tag, "id")?;
        let id = ThreadId {
            node: self.cursor.attribute(tag, "node")?,
            context: self.cursor.attribute(tag, "context")?,
            thread: self.cursor.attribute(tag, "thread")?,
        };
        if self.closed_ranks.contains(&id.node) {
            let cause = format!("rank {} appears again after other ranks", id.node);
            return Err(self.cursor.fault(cause));
        }
        let is_complete = self.open_rows >= BLOCK_ROWS && !self.open_ranks.contains(&id.node);
        let complete = is_complete.then(|| self.close_block()).transpose()?;

        let mut metadata = read_metadata(&mut self.cursor)?;
        self.open_rows += 1 + metadata.len();
        self.open_ranks.insert(id.node);
        let thread = self.open.entry(key).or_insert_with(|| OpenThread {
            profile: ThreadProfile {
                id,
                ..ThreadProfile::default()
            },
            ids: Ids::default(),
            has_rows: false,
        });
        if thread.profile.id != id {
            return Err(self.cursor.fault("two threads have the same id"));
        }
        // TAU declares rank 0 a second time, to add a few entries to its metadata.
        metadata.retain(|entry| !thread.profile.metadata.contains(entry));
        thread.profile.metadata.append(&mut metadata);
        Ok(complete)
    }

    /// A thread's later profile replaces the earlier one, as snapshots are cumulative.
    fn read_profile(&mut self, tag: &Tag) -> Result<(), Fault> {
        let key: String = self.cursor.attribute(tag, "thread")?;
        let thread = declared(&mut self.open, &key, &self.cursor)?;
        let scope = Scope {
            own: &thread.ids,
            shared: &self.shared_ids,
            metrics: self.names.definitions.metrics.len(),
        };
        rows::read(&mut self.cursor, scope, &mut thread.profile)?;
        self.open_rows += thread.profile.timers.len() + thread.profile.events.len();
        (thread.has_rows, self.has_rows) = (true, true);
        self.names.metrics_fixed = true;
        Ok(())
    }

    fn read_derived(&mut self, tag: &Tag) -> Result<(), Fault> {
        let entity = self.cursor.attribute(tag, "derivedentity")?;
        let scope = Scope {
            own: &self.shared_ids,
            shared: &self.shared_ids,
            metrics: self.names.definitions.metrics.len(),
        };
        self.names.metrics_fixed = true;
        let entity = self.derived.entry(entity).or_default();
        rows::read(&mut self.cursor, scope, entity)
    }

    fn close_block(&mut self) -> Result<Block, Fault> {
        self.closed_ranks.extend(self.open_ranks.drain());
        self.open_rows = 0;
        self.names.metrics_fixed = true;
        if self.names.definitions.metrics.is_empty() {
            return Err(self.cursor.fault("the file defines no metric"));
        }
        let mut threads = Vec::with_capacity(self.open.len());
        for (key, thread) in mem::take(&mut self.open) {
            if self.has_rows && !thread.has_rows {
                return Err(self.cursor.fault(format!("thread {key} has no <profile>")));
            }
            threads.push(thread.profile);
        }
        threads.sort_by_key(|thread| thread.id);
        if let Some([twice, _]) = threads.array_windows().find(|[a, b]| a.id == b.id) {
            let (rank, thread) = (twice.id.node, twice.id.thread);
            let cause =
                format!("thread {thread} of rank {rank} appears twice, as if from two runs");
            return Err(self.cursor.fault(cause));
        }
        let definitions = self.definitions();
        Ok(Block {
            definitions,
            threads,
        })
    }

    fn close_file(&mut self) -> Result<Block, Fault> {
        self.ended = true;
        let block = self.close_block()?;
        // With many roots, a cut between two of them leaves no other trace.
        if self.is_unified && !self.is_ours && !self.closed_ranks.contains(&0) {
            let cause = "the file is cut short: rank 0, which TAU writes last, is missing";
            return Err(self.cursor.fault(cause));
        }
        if !self.has_rows {
            let summary = statistics::from_derived(&block, &self.derived);
            self.summary = Some(summary.map_err(|cause| self.cursor.fault(cause))?);
        }
        Ok(block)
    }
}

impl Source for XmlReader {
    fn next_block(&mut self, _: Wanted) -> Result<Option<Block>, Fault> {
        while !self.ended {
            let was_outside_roots = self.cursor.is_outside_roots();
            let block = match self.cursor.child()? {
                Some(tag) => self.element(&tag)?,
                None if was_outside_roots => Some(self.close_file()?),
                None => None,
            };
            if block.is_some() {
                return Ok(block);
            }
        }
        Ok(None)
    }

    fn definitions(&self) -> Arc<Definitions> {
        Arc::clone(&self.names.definitions)
    }

    fn stored_statistics(&self) -> Result<Option<Statistics>, Fault> {
        Ok(self.summary.clone())
    }
}

fn declared<'a>(
    open: &'a mut BTreeMap<String, OpenThread>,
    key: &str,
    cursor: &Cursor,
) -> Result<&'a mut OpenThread, Fault> {
    let undeclared = || cursor.fault(format!("no <thread> with the id {key} comes before this"));
    open.get_mut(key).ok_or_else(undeclared)
}

/// Reads the content of `<thread>`.
fn read_metadata(cursor: &mut Cursor) -> Result<Vec<(String, String)>, Fault> {
    let mut metadata = Vec::new();
    while let Some(tag) = cursor.child()? {
        if tag.name() != "metadata" {
            cursor.skip()?;
            continue;
        }
        while cursor.child()?.is_some() {
            let (mut name, mut value, mut context) = <(String, String, String)>::default();
            while let Some(field) = cursor.child()? {
                match field.name() {
                    "name" => name = cursor.text()?,
                    "value" => value = cursor.text()?,
                    "timer_context" => context = cursor.text()?,
                    _ => cursor.skip()?,
                }
            }
            if !context.is_empty() {
                name = format!("{name} : {context}");
            }
            metadata.push((name, value));
        }
    }
    Ok(metadata)
}
