//! A process that has called the watcher, as the watcher knows it.

use std::fs::File;
use std::os::fd::OwnedFd;

use rustix::net::{Shutdown, shutdown};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::channel::{self, Answer, Heard, Message};
use super::ending;
use super::ticket::Ticket;
use crate::arena::Arena;
use crate::clock::Moment;

pub enum State {
    /// It has measured nothing so far.
    Idle,
    Running,
    /// It has ended early, and left this XML.
    HandedOver(File),
    Dead {
        at: Moment,
        reason: String,
    },
    /// It needs nothing written.
    Saved,
}

pub struct Rank {
    pub pid: Pid,
    /// Its end is the first sign of a death.
    pub socket: Option<OwnedFd>,
    /// A pidfd, for a rank whose socket the program has closed or a child has inherited.
    pub handle: Option<OwnedFd>,
    pub arena: Option<File>,
    pub ticket: Option<Ticket>,
    pub state: State,
    /// Whether the write that is under way has its last state.
    pub is_being_written: bool,
}

impl Rank {
    /// `None` for another user's process.
    pub fn at(socket: OwnedFd) -> Option<Self> {
        let pid = channel::own_peer(&socket)?;
        Some(Self {
            pid,
            socket: Some(socket),
            handle: pidfd_open(pid, PidfdFlags::empty()).ok(),
            arena: None,
            ticket: None,
            state: State::Idle,
            is_being_written: false,
        })
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running)
    }

    pub fn is_alive(&self) -> bool {
        matches!(self.state, State::Idle | State::Running)
    }

    pub fn has_ended_early(&self) -> bool {
        matches!(self.state, State::HandedOver(_) | State::Dead { .. })
    }

    /// Reads its messages, and looks whether it has died, which would have been by `now`.
    pub fn catch_up(&mut self, now: Moment, has_exited: bool) {
        while let Some(socket) = &self.socket {
            match channel::hear(socket) {
                Heard::Message(message, file) => self.apply(message, file),
                Heard::Nothing => break,
                Heard::End => self.hang_up(),
            }
        }
        if self.is_alive() && (self.socket.is_none() || has_exited) {
            self.hang_up();
            self.state = self.examine(now);
        }
        if !self.is_alive() {
            self.handle = None;
        }
        if matches!(self.state, State::Saved) {
            self.arena = None;
        }
    }

    fn apply(&mut self, message: Message, file: Option<File>) {
        match (message, file) {
            (Message::Ticket(ticket), arena) => {
                self.ticket = Some(ticket);
                if arena.is_some() {
                    (self.arena, self.state) = (arena, State::Running);
                }
            }
            (Message::Profile, Some(file)) if self.is_running() => {
                self.state = State::HandedOver(file)
            }
            _ => self.state = State::Saved,
        }
    }

    fn examine(&self, now: Moment) -> State {
        let (Some(arena), Some(ticket)) = (&self.arena, &self.ticket) else {
            return State::Saved;
        };
        let reason = ending::reason(self.pid, self.handle.as_ref(), ticket.has_mpi);
        let is_saved = |arena: Box<Arena>| arena.header().is_none_or(|it| it.is_saved.get() != 0);
        match reason {
            _ if Arena::open(arena).is_ok_and(is_saved) => State::Saved,
            Some(reason) => State::Dead { at: now, reason },
            None => State::Running,
        }
    }

    /// Lets it go on, if it is waiting.
    pub fn hang_up(&mut self) {
        // Closing is not enough while a child of ours has a copy.
        if let Some(socket) = self.socket.take() {
            channel::send(&socket, &Answer::None, None);
            let _ = shutdown(socket, Shutdown::Both);
        }
    }
}
