//! The watcher's loop. Children do the writing, so it notes each death when it happens, whatever
//! the file system does.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::net::{self, Shutdown, SocketFlags};
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::channel::{self, Heard, Receipt};
use super::node_file::NodeFile;
use super::rank::{Rank, State};
use super::schedule::Schedule;
use super::signals::{self, Inbox};
use super::{detach, whereabouts};
use crate::clock::Moment;

/// Between two writes that nobody waits for, as when ranks die one by one.
const PAUSE: Duration = Duration::from_millis(200);
/// How often a rank is looked at whose socket the program has closed.
const TICK: Duration = Duration::from_millis(500);
/// After this a writer gives up on the file system.
const SECONDS_TO_WRITE: u32 = 600;

#[derive(Default)]
struct Node {
    ranks: Vec<Rank>,
    /// Known from the first rank that measures.
    file: Option<NodeFile>,
    schedule: Option<Schedule>,
    /// Whether the file is to be brought up to date.
    is_stale: bool,
    paused_until: Option<Instant>,
    has_given_receipt: bool,
    /// When the user asked where the ranks are.
    request: Option<Instant>,
    /// With the request that its file answers.
    writer: Option<(Pid, Option<Instant>)>,
    reporter: Option<Pid>,
}

/// Returns when every rank has ended, and all is written.
pub fn serve(listener: OwnedFd, relay: OwnedFd) -> Option<u8> {
    let (inbox, mut node) = (Inbox::new()?, Node::default());
    let (mut listener, mut relay) = (Some(listener), Some(relay));
    loop {
        let own = [listener.as_ref(), relay.as_ref(), Some(&inbox.0)];
        let of_ranks = node
            .ranks
            .iter()
            .flat_map(|rank| [rank.socket.as_ref(), rank.handle.as_ref()]);
        let ready = channel::readable(
            &Vec::from_iter(own.into_iter().chain(of_ranks)),
            node.longest_sleep(),
        );
        node.catch_up(&ready[3..]);
        listener.iter().for_each(|socket| node.accept(socket));
        while let Some(signal) = inbox.take().or_else(|| relayed(&mut relay)) {
            node.heed(signal);
        }
        node.reap();
        node.write_if_due();
        node.let_go();
        // A rank that comes from now on starts another watcher. One may have come just before.
        if let Some(socket) = listener.take_if(|_| node.is_over()) {
            let _ = net::shutdown(&socket, Shutdown::Read);
            node.accept(&socket);
        }
        if node.is_over() {
            node.stop_reporter();
            return Some(0);
        }
    }
}

fn relayed(relay: &mut Option<OwnedFd>) -> Option<c_int> {
    match channel::hear(relay.as_ref()?) {
        Heard::Message(signal, _) => return Some(signal),
        Heard::Nothing => {}
        Heard::End => *relay = None,
    }
    None
}

impl Node {
    fn accept(&mut self, listener: &OwnedFd) {
        while let Ok(socket) = net::accept_with(listener, SocketFlags::NONBLOCK) {
            self.ranks.extend(Rank::at(socket));
        }
    }

    fn is_over(&self) -> bool {
        self.writer.is_none() && !self.is_stale && !self.ranks.iter().any(Rank::is_alive)
    }

    fn has_running_rank(&self) -> bool {
        self.ranks.iter().any(Rank::is_running)
    }

    fn longest_sleep(&self) -> Option<Duration> {
        let is_unseen = |rank: &Rank| rank.is_running() && rank.socket.is_none();
        let times = [
            self.schedule.as_ref().map(Schedule::next),
            self.paused_until
                .filter(|_| self.is_stale && self.writer.is_none()),
            self.ranks
                .iter()
                .any(is_unseen)
                .then(|| Instant::now() + TICK),
        ];
        let first = times.into_iter().flatten().min()?;
        Some(first.saturating_duration_since(Instant::now()))
    }

    /// `ready` says of each rank whether its socket and its handle have news.
    fn catch_up(&mut self, ready: &[bool]) {
        let (now, was_running) = (Moment::now(), self.has_running_rank());
        for (rank, ready) in self.ranks.iter_mut().zip(ready.chunks(2)) {
            if ready[0] || ready[1] || rank.socket.is_none() {
                let was_alive = rank.is_alive();
                rank.catch_up(now, ready[1]);
                self.is_stale |= was_alive && rank.has_ended_early();
            }
        }
        let tickets = self.ranks.iter().filter_map(|rank| rank.ticket.as_ref());
        // Only MPI_Init tells that a job was spawned, and so has a directory of its own.
        if let Some(ticket) = tickets.min_by_key(|ticket| !ticket.job.is_spawned)
            && self.writer.is_none()
            && self
                .file
                .as_ref()
                .is_none_or(|file| !file.exists() && !file.is_for_spawned && ticket.job.is_spawned)
        {
            self.file = Some(NodeFile::new(ticket));
            self.schedule = Schedule::of_this_node(ticket.interval);
        }
        if was_running && !self.has_running_rank() {
            self.is_stale |=
                self.writer.is_some() || self.file.as_ref().is_some_and(NodeFile::exists);
        }
    }

    fn heed(&mut self, signal: c_int) {
        let is_request = signals::REQUESTS.contains(&signal);
        if self.has_running_rank() && (is_request || signals::WARNINGS.contains(&signal)) {
            self.is_stale = true;
            self.request = self.request.or(is_request.then(Instant::now));
        }
    }

    /// The process that stands for each rank: one that uses MPI if there is any, and the latest.
    fn chosen(&self) -> Vec<&Rank> {
        let mut by_number = BTreeMap::new();
        for has_mpi in [false, true] {
            let numbered = self.ranks.iter().filter_map(|rank| {
                let ticket = rank.ticket.as_ref().filter(|it| it.has_mpi == has_mpi)?;
                Some((ticket.job.rank, rank))
            });
            by_number.extend(numbered);
        }
        by_number.into_values().collect()
    }

    fn write_if_due(&mut self) {
        let (now, is_running) = (Instant::now(), self.has_running_rank());
        self.is_stale |= self.schedule.as_mut().is_some_and(|it| it.take(now)) && is_running;
        let is_awaited = |rank: &Rank| rank.has_ended_early() && rank.socket.is_some();
        let is_urgent = !is_running || self.ranks.iter().any(is_awaited);
        let is_paused = self.paused_until.is_some_and(|end| now < end) && !is_urgent;
        if !self.is_stale || is_paused || self.writer.is_some() {
            return;
        }
        self.is_stale = false;
        self.ranks
            .iter_mut()
            .for_each(|rank| rank.is_being_written = !rank.is_alive());
        let writer = detach::spawn(libc::SIGCHLD, || {
            signals::die_after(SECONDS_TO_WRITE);
            self.file.as_ref()?.update(&self.chosen(), !is_running)
        });
        self.writer = writer.map(|writer| (writer, self.request.take()));
    }

    fn reap(&mut self) {
        while let Ok(Some((child, status))) = process::wait(WaitOptions::NOHANG) {
            self.reporter.take_if(|reporter| *reporter == child);
            if let Some((_, request)) = self.writer.take_if(|(writer, _)| *writer == child) {
                self.paused_until = Some(Instant::now() + PAUSE);
                self.give_receipts(status.exit_status());
                if let Some(asked) = request {
                    self.report(asked);
                }
            }
        }
    }

    /// A rank that gets none writes its profile itself.
    fn give_receipts(&mut self, status: Option<i32>) {
        let directory = self.file.as_mut().and_then(|file| file.learn(status?));
        for rank in self.ranks.iter_mut().filter(|rank| rank.is_being_written) {
            if let (State::HandedOver(_), Some(socket), Some(directory)) =
                (&rank.state, &rank.socket, &directory)
            {
                let receipt = Receipt {
                    directory: directory.into(),
                    is_first: !std::mem::replace(&mut self.has_given_receipt, true),
                };
                channel::send(socket, &Some(receipt), None);
            }
            rank.hang_up();
        }
    }

    /// The node of rank 0 speaks for the job.
    fn report(&mut self, asked: Instant) -> Option<()> {
        self.stop_reporter();
        let first = *self.chosen().first()?;
        let job = &first.ticket.as_ref()?.job;
        let own_file = self
            .file
            .as_ref()?
            .path()
            .filter(|_| job.rank == 0 && first.is_running())?;
        self.reporter = detach::spawn(libc::SIGCHLD, || {
            whereabouts::report(&own_file, job, asked, first.pid)
        });
        Some(())
    }

    fn stop_reporter(&mut self) {
        if let Some(reporter) = self.reporter.take() {
            let _ = process::kill_process(reporter, Signal::KILL);
        }
    }

    /// Releases the ranks that wait for nothing, and forgets the processes that no longer matter.
    fn let_go(&mut self) {
        let is_idle = self.writer.is_none() && !self.is_stale;
        let is_running = self.has_running_rank();
        for rank in self.ranks.iter_mut().filter(|rank| !rank.is_alive()) {
            if is_idle || (is_running && !rank.has_ended_early()) {
                rank.hang_up();
            }
        }
        let chosen: Vec<Pid> = self.chosen().iter().map(|rank| rank.pid).collect();
        self.ranks
            .retain(|rank| rank.is_alive() || rank.socket.is_some() || chosen.contains(&rank.pid));
    }
}
