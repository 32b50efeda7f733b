//! The Trace Event JSON that Perfetto opens. A rank is a process in it.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::{self, Write};

use rankprof_profile::trace::Status;
use serde_json::json;

use super::Span;
use crate::printable;

pub const HEAD: &str = r#"{"displayTimeUnit":"ns","#;

pub struct Perfetto<'a> {
    out: &'a mut dyn Write,
    to_terminal: bool,
    separator: &'static str,
    /// By rank. Perfetto takes ids for Linux's: 0 is the idle task, and no two tasks share one.
    processes: HashMap<u32, usize>,
    /// By rank and thread.
    threads: HashMap<(u32, u32), usize>,
}

struct Microseconds(u64);

impl Display for Microseconds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

impl<'a> Perfetto<'a> {
    pub fn new(out: &'a mut dyn Write, to_terminal: bool) -> io::Result<Self> {
        write!(out, r#"{HEAD}"traceEvents":["#)?;
        Ok(Self {
            out,
            to_terminal,
            separator: "\n",
            processes: HashMap::new(),
            threads: HashMap::new(),
        })
    }

    fn event(&mut self, text: impl Display) -> io::Result<()> {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        write!(self.out, "{separator}{text}")
    }

    fn text(&mut self, key: &str, text: &str) -> io::Result<()> {
        write!(self.out, r#","{key}":"#)?;
        let shown = match self.to_terminal {
            true => printable(text),
            false => text.into(),
        };
        Ok(serde_json::to_writer(&mut *self.out, &shown)?)
    }

    /// The ids of a thread's process and its own, which are named when they are new.
    fn ids(&mut self, status: &Status, thread: u32) -> io::Result<(usize, usize)> {
        let rank = status.rank;
        let unused = self.processes.len() + self.threads.len() + 1;
        let pid = *self.processes.entry(rank).or_insert(unused);
        if pid == unused {
            let clock = match status.alignment.error() {
                Some(error) => format!("clock within {} us", Microseconds(error)),
                None => "wall clock".to_owned(),
            };
            let name = format!("rank {rank} ({}, {clock})", printable(&status.host));
            self.event(
                json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}),
            )?;
        }
        let tid = *self
            .threads
            .entry((rank, thread))
            .or_insert(unused + usize::from(pid == unused));
        if tid >= unused {
            let args = json!({"name": format!("thread {thread}")});
            self.event(
                json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args}),
            )?;
        }
        Ok((pid, tid))
    }

    pub fn write(&mut self, status: &Status, span: &Span) -> io::Result<()> {
        let (pid, tid) = self.ids(status, span.thread)?;
        let [start, duration] = [span.start, span.end.saturating_sub(span.start)].map(Microseconds);
        self.event(format_args!(
            r#"{{"ph":"X","pid":{pid},"tid":{tid},"ts":{start},"dur":{duration}"#
        ))?;
        self.text("name", span.name)?;
        self.text("cat", span.groups)?;
        if span.is_open {
            self.out.write_all(br#","args":{"open":true}"#)?;
        }
        self.out.write_all(b"}")
    }

    /// Warnings become marks at the start, so that they stay with the file.
    pub fn finish(mut self, warnings: &[String]) -> io::Result<()> {
        for warning in warnings {
            let name = format!("warning: {}", printable(warning));
            self.event(json!({"ph": "i", "s": "g", "ts": 0, "name": name}))?;
        }
        self.out.write_all(b"\n]}\n")
    }
}
