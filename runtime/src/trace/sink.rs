//! What the threads of a rank share: the timers' ids, the file, and the count of what it lacks.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::{io, iter, ptr};

use rankprof_functions::matches_wildcards;
use rankprof_profile::trace::{Call, Chunks, FILE_ENTRY, LOST_ENTRY, Name, Status};
use rustc_hash::FxHashMap;

use super::alignment::{self, Reading};
use super::buffer::{Buffer, UNWANTED};
use super::file::TraceFile;
use crate::arena::records::{Listed, Node, ThreadRecord, Timer};
use crate::arena::{ARENA, Link, Offset};
use crate::output::Job;
use crate::process::{self, SETTINGS};
use crate::{host, metadata};

/// So many threads at a time have a large buffer, and all others a small one.
const LARGE_BUFFERS: usize = 64;
const CALLS_IN_LARGE: usize = 4096;
const CALLS_IN_SMALL: usize = 256;
/// On a full disk, up to so many of the last writes give way to the names and the clocks.
const UNDOABLE_WRITES: usize = 256;

/// By thread.
pub type OpenCalls = Vec<(u32, Vec<Call>)>;

#[derive(Default)]
pub struct Sink {
    pub job: Option<Job>,
    pub readings: Vec<Reading>,
    host: String,
    /// By the address of the thread's record.
    thread_numbers: FxHashMap<usize, u32>,
    /// Each running thread's buffer, and how many of its calls have been taken.
    buffers: BTreeMap<u32, (Arc<Buffer>, usize)>,
    /// By the offset of the timer's record.
    ids: FxHashMap<u32, u32>,
    /// The timers with the ids from 1 on, and how many of their names are in the file.
    timers: Vec<Offset<Timer>>,
    named: usize,
    chunks: Chunks,
    file: Option<TraceFile>,
    length: u64,
    /// Where each began, and the number of its calls.
    last_writes: VecDeque<(u64, u64)>,
    lost_calls: u64,
    /// Once there is one, later calls are only counted.
    cause_of_loss: Option<String>,
    is_stopped: bool,
}

impl Sink {
    pub fn new() -> Self {
        Self {
            host: metadata::host_name(),
            ..Self::default()
        }
    }

    pub fn add_thread(&mut self, record: &ThreadRecord) -> Option<Arc<Buffer>> {
        let thread = self.number_of(record)?;
        let calls = match self.buffers.len() {
            ..LARGE_BUFFERS => CALLS_IN_LARGE,
            _ => CALLS_IN_SMALL,
        };
        let buffer = Arc::new(Buffer::new(thread, calls));
        self.buffers.insert(thread, (buffer.clone(), 0));
        Some(buffer)
    }

    /// The profile numbers threads by their place in the arena's list, which starts at the newest.
    fn number_of(&mut self, record: &ThreadRecord) -> Option<u32> {
        let follow = |link: &Link<ThreadRecord>| ARENA.read(link.get()?);
        let address = |record: &ThreadRecord| ptr::from_ref(record).addr();
        let newest = follow(&ARENA.header()?.threads);
        let all = iter::successors(newest, |record| follow(record.next())).map(address);
        let numbers = &mut self.thread_numbers;
        let new: Vec<usize> = all.take_while(|key| !numbers.contains_key(key)).collect();
        numbers.extend(new.into_iter().rev().zip(numbers.len() as u32..));
        numbers.get(&address(record)).copied()
    }

    pub fn remove_thread(&mut self, thread: u32) -> Option<()> {
        self.drain(thread);
        self.buffers.remove(&thread).map(drop)
    }

    /// The timer's id in the file, or [`UNWANTED`].
    pub fn id_of(&mut self, timer: Offset<Timer>) -> u32 {
        *self.ids.entry(timer.id()).or_insert_with(|| {
            if !name_of(timer, 0).is_some_and(|name| is_chosen(&name.name)) {
                return UNWANTED;
            }
            self.timers.push(timer);
            self.timers.len() as u32
        })
    }

    /// Takes the calls of a buffer whose thread is about to fill it anew.
    pub fn empty(&mut self, thread: u32) -> Option<()> {
        self.drain(thread);
        self.buffers.get_mut(&thread).map(|(_, taken)| *taken = 0)
    }

    pub fn drain_all(&mut self) -> Option<()> {
        for thread in Vec::from_iter(self.buffers.keys().copied()) {
            self.drain(thread);
        }
        Some(())
    }

    fn drain(&mut self, thread: u32) -> Option<()> {
        let filled = self.buffers.get(&thread)?.0.filled();
        self.drain_to(thread, filled)
    }

    fn drain_to(&mut self, thread: u32, filled: usize) -> Option<()> {
        let (buffer, taken) = self.buffers.get_mut(&thread)?;
        let (buffer, range) = (buffer.clone(), std::mem::replace(taken, filled)..filled);
        let count = range.len() as u64;
        if count == 0 || self.is_stopped {
            return None;
        }
        if self.cause_of_loss.is_none() {
            self.cause_of_loss = self.append(thread, buffer.calls(range)).err();
        }
        if self.cause_of_loss.is_some() {
            self.lost_calls += count;
        }
        Some(())
    }

    /// Each write has what a reader needs if it turns out to be the last.
    fn append(
        &mut self,
        thread: u32,
        calls: impl ExactSizeIterator<Item = Call>,
    ) -> Result<(), String> {
        let write = (self.length, calls.len() as u64);
        self.start_chunks();
        self.add_status(false);
        self.chunks.calls(thread, false, calls);
        let length = self.length + self.chunks.bytes().len() as u64;
        let ranks = u64::from(self.job().size.unwrap_or(1).max(1));
        let room = self.file().map_err(cannot_write)?.room;
        if length > SETTINGS.settings.trace_bytes / ranks {
            return Err("it reached its limit; raise RANKPROF_TRACE_LIMIT, or choose timers with RANKPROF_TRACE_TIMERS".into());
        }
        if room.is_some_and(|room| length > room / 2 / ranks) {
            return Err("it may take only half of the free disk space; set TRACEDIR".into());
        }
        self.write().map_err(cannot_write)?;
        (self.length, self.named) = (length, self.timers.len());
        if self.last_writes.len() == UNDOABLE_WRITES {
            self.last_writes.pop_front();
        }
        self.last_writes.push_back(write);
        Ok(())
    }

    fn job(&mut self) -> &Job {
        self.job.get_or_insert_with(Job::from_launcher)
    }

    fn file(&mut self) -> io::Result<&mut TraceFile> {
        let file = match self.file.take() {
            Some(file) => file,
            None => TraceFile::create(self.job())?,
        };
        Ok(self.file.insert(file))
    }

    fn write(&mut self) -> io::Result<()> {
        let (chunks, offset) = (std::mem::take(&mut self.chunks), self.length);
        let written = (self.file()).and_then(|file| file.write_at(offset, chunks.bytes()));
        self.chunks = chunks;
        written
    }

    fn start_chunks(&mut self) {
        self.chunks.restart(self.length == 0);
        let unnamed = self.timers[self.named..]
            .iter()
            .zip(self.named as u32 + 1..);
        for name in unnamed.filter_map(|(&timer, id)| name_of(timer, id)) {
            self.chunks.name(&name);
        }
    }

    fn add_status(&mut self, is_final: bool) -> Option<()> {
        let process = process::get_if_started()?;
        let (anchors, alignment) = alignment::anchors(&self.readings, process.clock);
        let is_placed = self.job().has_launcher;
        let rank = match is_placed {
            true => self.job().rank,
            false => process.header.rank.get() as u32,
        };
        self.chunks.status(&Status {
            rank,
            host: self.host.clone(),
            anchors,
            alignment,
            lost_calls: self.lost_calls,
            cause_of_loss: self.cause_of_loss.clone(),
            is_final,
        });
        Some(())
    }

    /// Takes the last finished calls of every thread, and gives those that are still open.
    pub fn stop(&mut self) -> Option<OpenCalls> {
        let process = process::get_if_started().filter(|_| !self.is_stopped)?;
        let mut open_calls = Vec::new();
        for ((_, record), thread) in ARENA.list(&process.header.threads).into_iter().zip(0..) {
            // The thread may be running. It buffers a call before it closes the node, so in this
            // order a call that ends meanwhile is seen twice, and never not at all.
            let nodes = ARENA.list(&record.nodes).into_iter();
            let mut open: Vec<Call> = nodes.filter_map(|(_, node)| self.open_call(node)).collect();
            if let Some((buffer, _)) = self.buffers.get(&thread) {
                let filled = buffer.filled();
                for finished in buffer.calls(0..filled) {
                    open.retain(|call| {
                        (call.timer, call.started) != (finished.timer, finished.started)
                    });
                }
                self.drain_to(thread, filled);
            }
            open_calls.extend(Some((thread, open)).filter(|(_, open)| !open.is_empty()));
        }
        self.is_stopped = true;
        let now = process.clock.now();
        (open_calls.iter_mut().flat_map(|(_, open)| open)).for_each(|call| call.ended = now);
        Some(open_calls)
    }

    pub fn discard(&mut self) -> Option<()> {
        self.is_stopped = true;
        let path = self.file.take()?.path;
        std::fs::remove_file(&path).ok()?;
        std::fs::remove_dir(path.parent()?).ok()
    }

    fn open_call(&mut self, node: &Node) -> Option<Call> {
        let started = Some(node.started.get()).filter(|&tick| tick != 0)?;
        let timer = self.id_of(node.timer.get()?);
        (timer != UNWANTED).then_some(Call {
            timer,
            started,
            ended: started,
        })
    }

    /// Writes the end of the file, and tells the profile where it is and what it lacks.
    pub fn close(&mut self, open_calls: &OpenCalls) -> Option<()> {
        while let Err(error) = self.write_end(open_calls) {
            self.cause_of_loss.get_or_insert(cannot_write(error));
            let Some((start, calls)) = self.last_writes.pop_back() else {
                let open = open_calls.iter().map(|(_, calls)| calls.len() as u64);
                self.lost_calls += open.sum::<u64>();
                break;
            };
            (self.length, self.lost_calls) = (start, self.lost_calls + calls);
        }
        let process = process::get_if_started()?;
        if let Some(cause) = &self.cause_of_loss {
            process::note(&format!("the trace lacks calls, as {cause}"));
            process.set_metadata(LOST_ENTRY, &self.lost_calls.to_string());
        }
        if self.timers.is_empty() && !SETTINGS.settings.trace_timers.is_empty() {
            process::note(
                "a rank's trace is empty, as RANKPROF_TRACE_TIMERS matches none of its timers",
            );
        }
        let mut file = self.file.take()?;
        file.settle(self.job());
        let path = file.path;
        if process.rank() == 0 {
            host::say(format!(
                "the trace is in {:?}; `analyze export --format perfetto` converts it",
                path.parent()?
            ));
        }
        process.set_metadata(FILE_ENTRY, &path.to_string_lossy())
    }

    fn write_end(&mut self, open_calls: &OpenCalls) -> io::Result<()> {
        // Functions have their files and lines by now.
        self.named = 0;
        self.start_chunks();
        for (thread, calls) in open_calls {
            self.chunks.calls(*thread, true, calls.iter().copied());
        }
        self.add_status(true);
        self.write()?;
        let length = self.length + self.chunks.bytes().len() as u64;
        self.file()?.end_at(length)
    }
}

fn cannot_write(error: io::Error) -> String {
    format!("its file cannot be written: {error}; set TRACEDIR")
}

fn name_of(timer: Offset<Timer>, id: u32) -> Option<Name> {
    let record = ARENA.read(timer)?;
    Some(Name {
        id,
        name: ARENA.text(&record.name)?,
        groups: ARENA.text(&record.groups)?,
    })
}

/// A pattern need not spell out a function's parameters or place.
fn is_chosen(name: &str) -> bool {
    let patterns = &SETTINGS.settings.trace_timers;
    let stem = |end| name.split(end).next().unwrap_or(name).trim_end();
    let matches = |text| (patterns.iter()).any(|pattern| matches_wildcards(pattern, '*', text));
    patterns.is_empty() || [name, stem("("), stem(" [{")].into_iter().any(matches)
}
