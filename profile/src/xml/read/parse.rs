//! Reads the elements in a span of the file.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::cursor::{CUT_SHORT, Cursor, ROOT, Tag, fault_at};
use super::ids::{Ids, Names};
use super::pieces::{Span, newlines};
use super::rows::{self, Remarks, Scope};
use crate::error::{Fault, check_version};
use crate::input::decode::text_of;
use crate::{ThreadId, ThreadProfile, limits, names};

/// What the head of the file says about all that follows.
#[derive(Clone, Default)]
pub(super) struct Head {
    pub(super) names: Names,
    shared_ids: Arc<Ids>,
    pub(super) is_ours: bool,
    pub(super) is_unified: bool,
}

/// A thread to which later elements may still add.
struct OpenThread {
    profile: ThreadProfile,
    ids: Ids,
    /// Present once it has rows.
    remarks: Option<Remarks>,
}

impl OpenThread {
    fn close(mut self) -> ThreadProfile {
        let Some(remarks) = self.remarks else {
            return self.profile;
        };
        let metadata = &mut self.profile.metadata;
        if let Some(name) = remarks.name.filter(|name| name != "final") {
            let reason = format!("the file ends with the snapshot {name:?}, before the final one");
            metadata.push((names::INCOMPLETE.to_owned(), reason));
        }
        if remarks.has_dropped_rows {
            let note =
                "the file has two rows for some names; as in ParaProf, only the later counts";
            metadata.push((format!("{}of rows", names::NOTE), note.to_owned()));
        }
        self.profile
    }
}

pub(super) struct Parsed {
    /// With the names that the span has added.
    pub(super) head: Head,
    /// In ascending order.
    pub(super) threads: Vec<ThreadProfile>,
    /// Present if no thread has rows: then these are all that the file has.
    pub(super) derived: Option<HashMap<String, ThreadProfile>>,
    /// Damage that lies after the last thread.
    pub(super) damaged_tail: Option<Fault>,
    pub(super) first_line: usize,
    /// Present at the end of the file.
    pub(super) last_line: Option<usize>,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    head: Head,
    /// By the file's own key for each.
    open: BTreeMap<String, OpenThread>,
    derived: HashMap<String, ThreadProfile>,
    values: usize,
    has_rows: bool,
    is_past_threads: bool,
}

/// Without a head, the span is the head.
pub(super) fn parse(span: &Span, head: Option<&Head>) -> Result<Parsed, Fault> {
    let text = text_of(span.bytes);
    let mut parser = Parser {
        cursor: Cursor::new(&text, span.first_line, head.is_some()),
        head: head.cloned().unwrap_or_default(),
        open: BTreeMap::new(),
        derived: HashMap::new(),
        values: 0,
        has_rows: false,
        is_past_threads: false,
    };
    let mut damage = parser.read_all(span.is_last).err();
    let last_line = || span.first_line + newlines(span.bytes);
    if let Some(failure) = span.failure {
        damage = Some(fault_at(last_line(), failure));
    }
    let damaged_tail = match damage {
        Some(damage) if !(parser.is_past_threads && parser.has_rows) => return Err(damage),
        tail => tail,
    };
    Ok(Parsed {
        threads: parser.close_threads()?,
        head: parser.head,
        derived: (!parser.has_rows).then_some(parser.derived),
        damaged_tail,
        first_line: span.first_line,
        last_line: span.is_last.then(last_line),
    })
}

impl Parser<'_> {
    fn read_all(&mut self, is_last: bool) -> Result<(), Fault> {
        while !self.cursor.has_ended() {
            let was_in_root = self.cursor.is_in_root();
            match self.cursor.child()? {
                Some(tag) if was_in_root != (tag.name() == ROOT) => self.element(&tag)?,
                Some(_) if was_in_root => return Err(self.cursor.fault(CUT_SHORT)),
                Some(_) => return Err(self.cursor.fault(OUTSIDE_ROOT)),
                None => {}
            }
        }
        match (self.cursor.is_in_root(), is_last) {
            (true, true) => Err(self.cursor.fault(CUT_SHORT)),
            (false, false) => Err(self.cursor.fault(OUTSIDE_ROOT)),
            _ => Ok(()),
        }
    }

    /// Enters a root, or reads one of its children.
    fn element(&mut self, tag: &Tag) -> Result<(), Fault> {
        match tag.name() {
            ROOT => Ok(()),
            "rankprof" => {
                let version: String = self.cursor.attribute(tag, "format")?;
                check_version(&version, crate::xml::FORMAT_VERSION)?;
                self.head.is_ours = true;
                self.cursor.skip()
            }
            "definitions" => self.read_definitions(tag),
            "thread" => self.read_thread(tag),
            "profile" => self.read_profile(tag),
            name if name.ends_with("derivedprofile") && !self.has_rows => self.read_derived(tag),
            name => {
                self.is_past_threads |= name == "derivedentity";
                self.cursor.skip()
            }
        }
    }

    fn read_definitions(&mut self, tag: &Tag) -> Result<(), Fault> {
        let key: String = self.cursor.attribute(tag, "thread")?;
        let ids = if key != "*" {
            &mut declared(&mut self.open, &key, &self.cursor)?.ids
        } else if self.head.is_unified && self.has_rows {
            return Err(self.cursor.fault("a second profile starts in the file"));
        } else {
            self.head.is_unified = true;
            Arc::make_mut(&mut self.head.shared_ids)
        };
        self.head
            .names
            .read(&mut self.cursor, ids, self.head.is_ours)
    }

    fn read_thread(&mut self, tag: &Tag) -> Result<(), Fault> {
        self.is_past_threads = false;
        let key: String = self.cursor.attribute(tag, "id")?;
        let number = |name| {
            let number = limits::RANK.check(self.cursor.attribute::<u32>(tag, name)?);
            number.map_err(|cause| self.cursor.fault(cause))
        };
        let id = ThreadId {
            node: number("node")?,
            context: number("context")?,
            thread: number("thread")?,
        };
        let mut metadata = read_metadata(&mut self.cursor)?;
        let thread = self.open.entry(key).or_insert_with(|| OpenThread {
            profile: ThreadProfile {
                id,
                ..ThreadProfile::default()
            },
            ids: Ids::default(),
            remarks: None,
        });
        if thread.profile.id != id {
            return Err(self.cursor.fault("two threads have the same id"));
        }
        // TAU declares rank 0 a second time, to add a few entries to its metadata.
        let known = &mut thread.profile.metadata;
        let earlier: rustc_hash::FxHashSet<_> = known.iter().collect();
        metadata.retain(|entry| !earlier.contains(entry));
        known.append(&mut metadata);
        let entries = limits::METADATA_ENTRIES.check(known.len());
        entries.map(drop).map_err(|cause| self.cursor.fault(cause))
    }

    /// A thread's later profile replaces the earlier one, as snapshots are cumulative.
    fn read_profile(&mut self, tag: &Tag) -> Result<(), Fault> {
        self.is_past_threads = false;
        let key: String = self.cursor.attribute(tag, "thread")?;
        let thread = declared(&mut self.open, &key, &self.cursor)?;
        let scope = Scope {
            own: &thread.ids,
            shared: &self.head.shared_ids,
            definitions: &self.head.names.definitions(),
        };
        let replaced = thread.profile.values.len();
        thread.remarks = Some(rows::read(&mut self.cursor, scope, &mut thread.profile)?);
        // A row without values takes few bytes here, and room for every metric in memory.
        self.values = self.values - replaced + thread.profile.values.len();
        limits::RANK_ROWS
            .check(self.values)
            .map_err(|cause| self.cursor.fault(cause))?;
        self.has_rows = true;
        self.head.names.metrics_fixed = true;
        Ok(())
    }

    fn read_derived(&mut self, tag: &Tag) -> Result<(), Fault> {
        let entity = self.cursor.attribute(tag, "derivedentity")?;
        let scope = Scope {
            own: &self.head.shared_ids,
            shared: &self.head.shared_ids,
            definitions: &self.head.names.definitions(),
        };
        let entity = self.derived.entry(entity).or_default();
        rows::read(&mut self.cursor, scope, entity)?;
        self.head.names.metrics_fixed = true;
        Ok(())
    }

    fn close_threads(&mut self) -> Result<Vec<ThreadProfile>, Fault> {
        let mut threads = Vec::with_capacity(self.open.len());
        for (key, thread) in std::mem::take(&mut self.open) {
            if self.has_rows && thread.remarks.is_none() {
                return Err(self.cursor.fault(format!("thread {key} has no <profile>")));
            }
            threads.push(thread.close());
        }
        threads.sort_by_key(|thread| thread.id);
        if let Some([twice, _]) = threads.array_windows().find(|[a, b]| a.id == b.id) {
            let (rank, thread) = (twice.id.node, twice.id.thread);
            let cause =
                format!("thread {thread} of rank {rank} appears twice, as if from two runs");
            return Err(self.cursor.fault(cause));
        }
        Ok(threads)
    }
}

const OUTSIDE_ROOT: &str = "the file is damaged: an element stands outside <profile_xml>";

fn declared<'a>(
    open: &'a mut BTreeMap<String, OpenThread>,
    key: &str,
    cursor: &Cursor,
) -> Result<&'a mut OpenThread, Fault> {
    let undeclared = || {
        cursor.fault(format!(
            "no <thread> with the id {key:.40} comes before this"
        ))
    };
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
                    "name" => name = cursor.text()?.into(),
                    "value" => value = cursor.text()?.into(),
                    "timer_context" => context = cursor.text()?.into(),
                    _ => cursor.skip()?,
                }
            }
            if !context.is_empty() {
                name = format!("{name} : {context}");
            }
            metadata.push((name, value));
            let entries = limits::METADATA_ENTRIES.check(metadata.len());
            entries.map_err(|cause| cursor.fault(cause))?;
        }
    }
    Ok(metadata)
}
