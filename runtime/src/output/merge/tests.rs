//! The merge, with threads for ranks.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use rankprof_profile::{
    Definitions, Profile, ThreadId, ThreadProfile, Timer, TimerRow, Value, input::Input,
};

use super::*;

type Mailbox = (Sender<Vec<u8>>, Arc<Mutex<Receiver<Vec<u8>>>>);

struct Simulated<'a> {
    rank: u32,
    size: u32,
    mailboxes: &'a Mutex<BTreeMap<(u32, u32), Mailbox>>,
    /// Whether this rank sees rank 0's files.
    shares_disk: bool,
}

impl Simulated<'_> {
    fn mailbox(&self, from: u32, to: u32) -> Mailbox {
        let mut mailboxes = self.mailboxes.lock().unwrap();
        let mailbox = mailboxes.entry((from, to)).or_insert_with(|| {
            let (sender, receiver) = channel();
            (sender, Arc::new(Mutex::new(receiver)))
        });
        mailbox.clone()
    }
}

impl Link for Simulated<'_> {
    fn rank(&self) -> u32 {
        self.rank
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn send(&self, to: u32, bytes: &[u8]) -> io::Result<()> {
        assert!(bytes.len() < 3 << 20, "a rank holds too much of the job");
        self.mailbox(self.rank, to)
            .0
            .send(bytes.to_vec())
            .map_err(io::Error::other)
    }

    fn receive(&self, from: u32) -> io::Result<Vec<u8>> {
        let mailbox = self.mailbox(from, self.rank).1;
        let limit = std::time::Duration::from_secs(120);
        let mut bytes = mailbox
            .lock()
            .unwrap()
            .recv_timeout(limit)
            .map_err(io::Error::other)?;
        // Turn the draft's name into one that does not exist.
        let draft = bytes.windows(6).position(|window| window == b"draft-");
        if let Some(at) = draft.filter(|_| !self.shares_disk) {
            bytes[at] = b'_';
        }
        Ok(bytes)
    }
}

/// Ranks have different timers, in different orders, and up to `bulk` bytes of metadata.
fn profile_of(node: u32, bulk: usize) -> Profile {
    let mut random = fastrand::Rng::with_seed(node.into());
    let mut names: Vec<u32> = (0..30).filter(|_| random.bool()).collect();
    random.shuffle(&mut names);
    let timer = |name| Timer {
        name: format!("f<{name}>"),
        groups: "TAU_USER".to_owned(),
    };
    let row = |timer| TimerRow {
        timer,
        calls: f64::from(node + 1),
        ..TimerRow::default()
    };
    let value = |&name: &u32| Value {
        exclusive: name.into(),
        inclusive: f64::from(name * node),
    };
    Profile {
        definitions: Definitions {
            metrics: vec!["TIME".to_owned()],
            timers: names.iter().map(timer).collect(),
            events: Vec::new(),
        },
        threads: vec![ThreadProfile {
            id: ThreadId {
                node,
                ..ThreadId::default()
            },
            metadata: vec![("bulk".to_owned(), "x".repeat(random.usize(1..=bulk)))],
            timers: (0..names.len() as u32).map(row).collect(),
            values: names.iter().map(value).collect(),
            events: Vec::new(),
        }],
    }
}

fn named_rows<'a>(
    names: &'a Definitions,
    thread: &ThreadProfile,
) -> BTreeMap<&'a str, (f64, Value)> {
    let name = |row: &TimerRow| names.timers[row.timer as usize].name.as_str();
    thread
        .rows()
        .map(|(row, values)| (name(row), (row.calls, values[0])))
        .collect()
}

fn simulate(size: u32, bulk: usize, shares_disk: bool, destination: &Destination) -> Outcome {
    let mailboxes = Mutex::default();
    let run_rank = |rank| {
        let link = Simulated {
            rank,
            size,
            mailboxes: &mailboxes,
            shares_disk,
        };
        run(
            &link,
            &profile_of(rank, bulk).into(),
            Remarks::default(),
            destination,
        )
        .unwrap()
    };
    std::thread::scope(|scope| {
        (1..size).for_each(|rank| drop(scope.spawn(move || run_rank(rank))));
        run_rank(0).unwrap()
    })
}

fn assert_merges(size: u32, bulk: usize, shares_disk: bool, unwritable: &[&str]) {
    let scratch = tempfile::tempdir().unwrap();
    let destination = Destination {
        job_key: String::new(),
        directories: unwritable
            .iter()
            .map(PathBuf::from)
            .chain([scratch.path().into()])
            .collect(),
        merged_name: Some("tauprofile.xml".to_owned()),
    };
    let outcome = simulate(size, bulk, shares_disk, &destination);
    assert_eq!(outcome.failure.is_some(), !unwritable.is_empty());
    assert_eq!(std::fs::read_dir(&scratch).unwrap().count(), 1);

    let merged = Input::open(&outcome.path.unwrap())
        .and_then(Input::read_whole)
        .unwrap();
    assert_eq!(merged.threads.len(), size as usize);
    for (thread, rank) in merged.threads.iter().zip(0..) {
        let own = profile_of(rank, bulk);
        assert!(thread.metadata == own.threads[0].metadata);
        assert_eq!(
            named_rows(&merged.definitions, thread),
            named_rows(&own.definitions, &own.threads[0])
        );
    }
}

#[test]
fn jobs_of_any_size_keep_every_row() {
    for size in [1, 2, 3, 7, 8, 9, 1000] {
        assert_merges(size, 10, true, &[]);
    }
}

#[test]
fn a_large_job_has_many_writers() {
    assert_merges(77, 400_000, true, &[]);
}

#[test]
fn writers_that_cannot_reach_the_file_relay_their_text() {
    assert_merges(77, 400_000, false, &[]);
}

#[test]
fn a_large_job_falls_back_to_another_directory() {
    assert_merges(20, 400_000, true, &["/proc/absent"]);
}

/// In the first directory, a path has room for `profile.9.0.0` but not for `profile.10.0.0`.
#[test]
fn text_profiles_all_follow_a_rank_that_cannot_write() {
    let scratch = tempfile::tempdir().unwrap();
    let length = libc::PATH_MAX as usize - "/.rankprof-draft-123456/profile.10.0.0".len();
    let mut cramped = scratch.path().to_owned();
    while let room @ 1.. = length - cramped.as_os_str().len() {
        cramped.push("d".repeat(if room > 200 { 100 } else { room - 1 }));
    }
    let roomy = scratch.path().join("roomy");
    let destination = Destination {
        job_key: "key".to_owned(),
        directories: vec![cramped.clone(), roomy.clone()],
        merged_name: None,
    };
    let outcome = simulate(11, 10, true, &destination);
    assert!(outcome.failure.unwrap().ends_with("on rank 10"));
    assert_eq!((outcome.path.as_ref(), outcome.ranks), (Some(&roomy), 11));
    let files = [cramped, roomy].map(|directory| std::fs::read_dir(directory).unwrap().count());
    assert_eq!(files, [0, 11]);
}
