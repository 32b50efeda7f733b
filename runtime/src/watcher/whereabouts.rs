//! Where each rank is, for the user whose job hangs.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use rankprof_profile::input::{Input, Wanted, parts};
use rankprof_profile::{names, statistics::RunCollector};
use rustix::process::Pid;

use crate::arena::Arena;
use crate::arena::records::{Node, ThreadRecord};
use crate::output::{Job, quoted};

/// How long the other nodes have to answer.
const PATIENCE: Duration = Duration::from_secs(5);
/// A launcher's signal reaches the nodes within this of each other, and files' times are this fine.
const SKEW: Duration = Duration::from_secs(1);

/// Such as `in MPI_Barrier under solve`. Other threads count only while they are in MPI.
pub fn of(arena: &Arena) -> Option<String> {
    let threads = arena.list(&arena.header()?.threads);
    let mut places = threads.iter().map(|(_, thread)| of_thread(arena, thread));
    let main = places
        .next()?
        .map_or("outside any timer".to_owned(), |(place, _)| place);
    let in_mpi = places
        .flatten()
        .filter_map(|(place, is_mpi)| is_mpi.then_some(place));
    let others = in_mpi.collect::<BTreeSet<_>>().into_iter();
    Some(others.fold(main, |all, place| format!("{all}, with a thread {place}")))
}

/// With whether that is an MPI call. `None` in the thread's root.
fn of_thread(arena: &Arena, thread: &ThreadRecord) -> Option<(String, bool)> {
    let name = |node: &Node| {
        node.parent.get()?;
        let name = arena.text(&arena.read(node.timer.get()?)?.name)?;
        Some(name.split(" [{").next()?.trim_end_matches("()").to_owned())
    };
    // A call path is newer than those that it continues.
    let (_, innermost) = arena
        .list(&thread.nodes)
        .into_iter()
        .rfind(|(_, node)| node.started.get() != 0)?;
    let place = match arena.read(innermost.parent.get()?).and_then(name) {
        Some(caller) => format!("in {} under {caller}", name(innermost)?),
        None => format!("in {}", name(innermost)?),
    };
    let groups = arena.text(&arena.read(innermost.timer.get()?)?.groups)?;
    Some((
        place,
        groups.split('|').any(|group| group == names::MPI_GROUP),
    ))
}

/// Gathers the files that the nodes have written since they were `asked`, and tells the user.
pub fn report(own_file: &Path, job: &Job, asked: Instant, rank: Pid) -> Option<u8> {
    let written = |path: &Path| path.metadata().ok()?.modified().ok();
    // By the clock of the file system, which all nodes share.
    let fresh_from = written(own_file)? - asked.elapsed() - SKEW;
    let (directory, since) = (own_file.parent()?, Instant::now());
    let (mut run, mut read, mut ranks) = (RunCollector::default(), BTreeSet::new(), 0);
    while ranks < job.size.unwrap_or(1) as usize && since.elapsed() < PATIENCE {
        std::thread::sleep(since.elapsed() / 2 + SKEW / 10);
        let mut new = parts::of_nodes(directory);
        new.retain(|file| !read.contains(file) && written(file) >= Some(fresh_from));
        let mut input = Input::of_files(&new);
        while let Ok(Some(block)) = input.next_block(Wanted::WITHOUT_TIMERS) {
            ranks += block.ranks().count();
            run.add(&block);
        }
        read.extend(new);
    }
    let run = run.finish();
    let silent = match run.missing_ranks.count() {
        0 => String::new(),
        _ => format!("; no answer from {}", run.missing_ranks.named()),
    };
    let (places, next) = (run.whereabouts()?, quoted(directory.parent()?));
    let text = format!(
        "rankprof: {places}{silent}\nrankprof: the job goes on; for its profile so far: analyze view {next}\n"
    );
    write_to_error_stream(rank, &text).map(|()| 0)
}

/// The watcher holds no stream of the job's, so it opens one for a moment. A file is left alone,
/// as the program would write over the text.
fn write_to_error_stream(rank: Pid, text: &str) -> Option<()> {
    let path = format!("/proc/{rank}/fd/2");
    let kind = fs::metadata(&path).ok()?.file_type();
    (kind.is_fifo() || kind.is_char_device()).then_some(())?;
    let mut options = OpenOptions::new();
    options
        .write(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    options.open(path).ok()?.write_all(text.as_bytes()).ok()
}
