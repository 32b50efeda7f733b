//! The one file in which a node keeps the ranks that have not written their own profile.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use rankprof_profile::input::{Input, parts};
use rankprof_profile::{Summary, compact::CompactProfile, names, xml};
use rustix::net::SocketAddrUnix;
use tempfile::TempPath;

use super::naming::Names;
use super::rank::{Rank, State};
use super::ticket::Ticket;
use super::{channel, whereabouts};
use crate::arena::Arena;
use crate::clock::Moment;
use crate::output::{Part, fill_and_close};
use crate::snapshot::{self, Timescale};

/// Added to a writer's exit status, which is a directory's position, if no file is left there.
const IS_GONE: u8 = 64;

pub struct NodeFile {
    pub is_for_spawned: bool,
    /// Its place under each directory that it may go to.
    paths: Vec<PathBuf>,
    present: Option<usize>,
    /// The part of the first directory's path that was there before us.
    existing: Option<PathBuf>,
    /// Tells readers on this host that a file may be about to come.
    _sign: Option<OwnedFd>,
}

impl NodeFile {
    pub fn new(ticket: &Ticket) -> Self {
        let directories = ticket.destination().directories;
        let (host, id) = (crate::metadata::host_name(), std::process::id());
        let path = |directory: &PathBuf| parts::node_path(directory, &ticket.job.key, &host, id);
        let sign = || {
            let name = format!("{}{id}", parts::sign_of_watcher(directories.first()?));
            let (socket, address) = (
                channel::socket()?,
                SocketAddrUnix::new_abstract_name(name.as_bytes()).ok()?,
            );
            rustix::net::bind(&socket, &address).ok().map(|()| socket)
        };
        let existing = directories
            .first()
            .and_then(|path| path.ancestors().find(|it| it.exists()));
        Self {
            paths: directories.iter().map(path).collect(),
            is_for_spawned: ticket.job.is_spawned,
            present: None,
            existing: existing.map(Path::to_owned),
            _sign: sign(),
        }
    }

    pub fn exists(&self) -> bool {
        self.present.is_some()
    }

    pub fn path(&self) -> Option<PathBuf> {
        self.paths.get(self.present?).cloned()
    }

    /// Takes the exit status of a writer, and gives the profile's directory if it has succeeded.
    pub fn learn(&mut self, status: i32) -> Option<PathBuf> {
        let position = (status as u8 & !IS_GONE).into();
        let path: &PathBuf = self.paths.get(position)?;
        self.present = (status as u8 & IS_GONE == 0).then_some(position);
        path.ancestors().nth(2).map(Path::to_owned)
    }

    /// A writer's work: makes the file say what is known of these ranks now.
    pub fn update(&self, ranks: &[&Rank], is_last: bool) -> Option<u8> {
        let needed: Vec<&Rank> = ranks
            .iter()
            .copied()
            .filter(|rank| has_unsaved_data(rank))
            .collect();
        let is_written = |path: &PathBuf| {
            // A full disk may have had room for the directory, which goes again if it is empty.
            let written = write(path, &needed);
            written
                .inspect_err(|_| _ = path.parent().map(fs::remove_dir))
                .is_ok()
        };
        let position = match needed.is_empty() {
            true => None,
            false => Some(self.paths.iter().position(is_written)?),
        };
        if self.present != position {
            self.remove();
        }
        if is_last {
            ranks.iter().for_each(|rank| _ = clear_litter(rank));
        }
        let Some(position) = position else {
            return Some(IS_GONE);
        };
        let (path, ticket) = (&self.paths[position], needed[0].ticket.as_ref()?);
        let size = ticket.job.size.unwrap_or(1);
        // Folding the files of many nodes would take longer than schedulers leave us.
        if is_last && (size as usize <= ranks.len() || ticket.job.ranks_on_host == Some(size)) {
            Part::fold_last(
                path,
                ticket.job.clone(),
                ticket.destination(),
                ticket.started,
            );
        }
        Some(position as u8 | if path.exists() { 0 } else { IS_GONE })
    }

    /// With the directories that were made for it, if they are empty.
    fn remove(&self) -> Option<()> {
        let path = self.path()?;
        fs::remove_file(&path).ok()?;
        fs::remove_dir(path.parent()?).ok()?;
        let existing = self.existing.as_ref().filter(|_| self.present == Some(0))?;
        let mut made = path.ancestors().skip(2).take_while(|it| it != existing);
        made.try_for_each(fs::remove_dir).ok()
    }
}

/// A process that was only sampled on the chance of being the program has none.
fn has_unsaved_data(rank: &Rank) -> bool {
    let arena = rank.arena.as_ref().and_then(|file| Arena::open(file).ok());
    matches!(rank.state, State::HandedOver(_)) || arena.is_some_and(|it| it.has_measurements())
}

/// Removes what a rank was working on when it died.
fn clear_litter(rank: &Rank) -> Option<()> {
    let arena = Arena::open(rank.arena.as_ref()?).ok()?;
    for path in arena.texts(&arena.header()?.litter) {
        let path = OsStr::from_bytes(&path);
        let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    }
    Some(())
}

/// For a rank whose job has written its profile, and whose watcher has died before that.
pub fn remove_orphaned(ticket: &Ticket) -> Option<()> {
    let parent = ticket.destination().directories.into_iter().next()?;
    let example = parts::node_path(&parent, &ticket.job.key, &crate::metadata::host_name(), 0);
    let node_of = |path: &Path| Some(path.to_string_lossy().rsplit_once('-')?.0.to_owned());
    let files = fs::read_dir(example.parent()?)
        .ok()?
        .flatten()
        .map(|entry| entry.path());
    for file in files.filter(|file| node_of(file) == node_of(&example)) {
        let _ = fs::remove_file(file);
    }
    fs::remove_dir(example.parent()?).ok()
}

fn write(path: &Path, ranks: &[&Rank]) -> io::Result<()> {
    // The draft comes first, as it makes readers wait.
    let draft = TempPath::try_from_path(path.with_extension("draft"))?;
    let create =
        || fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| File::create(&draft));
    // Another node may just have found the directory empty, and removed it.
    let file = create().or_else(|_| create())?;
    let (mut summary, mut rows, mut names) = (Summary::default(), Vec::new(), Names::default());
    for rank in ranks {
        // A program that crashed may have written over its arena, which must not cost the others.
        if let Ok(Some(profile)) = catch_unwind(AssertUnwindSafe(|| profile_of(rank, &mut names))) {
            xml::write_threads(&profile.threads, &summary.add_compact(&profile), &mut rows)?;
        }
    }
    if rows.is_empty() {
        return Err(ErrorKind::InvalidData.into());
    }
    fill_and_close(file, |out| {
        xml::write_around(&summary, out, |section, out| match section {
            xml::THREADS_SECTION => out.write_all(&rows),
            _ => Ok(()),
        })?;
        out.flush()?;
        // The node may be lost with its cache.
        out.get_ref().sync_data()
    })?;
    Ok(draft.persist(path)?)
}

fn profile_of(rank: &Rank, names: &mut Names) -> Option<CompactProfile> {
    let (file, ticket) = (rank.arena.as_ref()?, rank.ticket.as_ref()?);
    match &rank.state {
        State::HandedOver(xml) => {
            let path = format!("/proc/self/fd/{}", xml.as_raw_fd());
            let mut profile = Input::of_files(&[path.into()]).read_whole().ok()?;
            let place = whereabouts::of(&*Arena::open(file).ok()?);
            (profile.threads.first_mut()?.metadata)
                .extend(place.map(|it| (names::PLACE.to_owned(), it)));
            Some(profile.into())
        }
        State::Dead { at, reason } => snapshot_of(file, ticket, names, Some(*at), reason),
        _ => (0..10).find_map(|_| {
            // Lists start at their newest record, so one beyond what is mapped would hide the rest.
            let size = || file.metadata().ok().map(|it| it.len());
            let (before, reason) = (size(), "it was still running when this was written");
            snapshot_of(file, ticket, names, None, reason).filter(|_| size() == before)
        }),
    }
}

fn snapshot_of(
    file: &File,
    ticket: &Ticket,
    names: &mut Names,
    ended: Option<Moment>,
    reason: &str,
) -> Option<CompactProfile> {
    let mut arena = Arena::open(file).ok()?;
    names.complete(&mut arena);
    let header = arena
        .header()
        .filter(|it| it.is_partly_private.get() == 0)?;
    let job = &ticket.job;
    let timescale = Timescale::at(header, ended.unwrap_or_else(Moment::now));
    let mut profile = snapshot::take_at(&arena, &ticket.settings(), timescale)?;
    if job.has_launcher {
        profile
            .threads
            .iter_mut()
            .for_each(|thread| thread.id.node = job.rank);
    }
    let known = [
        (names::JOB, Some(job.key.clone())),
        (names::WORLD_SIZE, job.size.map(|size| size.to_string())),
        (names::INCOMPLETE, Some(reason.to_owned())),
        (names::PLACE, whereabouts::of(&arena)),
        (
            names::WORK_TIME,
            timescale.work_time(header).map(|time| time.to_string()),
        ),
    ];
    let notes = arena
        .texts(&header.notes)
        .into_iter()
        .filter_map(|note| String::from_utf8(note).ok());
    let lost = "the samples are lost, as only the rank itself could have named them";
    let notes = notes.chain(ticket.is_sampled.then(|| lost.to_owned()));
    let metadata = &mut profile.threads.first_mut()?.metadata;
    for (name, value) in known {
        metadata.retain(|(old, _)| old != name);
        metadata.extend(value.map(|value| (name.to_owned(), value)));
    }
    metadata.extend(
        (1..)
            .map(|number| format!("{}{number}", names::NOTE))
            .zip(notes),
    );
    Some(profile)
}
