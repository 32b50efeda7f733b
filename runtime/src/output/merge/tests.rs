//! The merge, with simulated ranks.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rankprof_profile::input::{Input, Wanted};
use rankprof_profile::{
    Definitions, EventRow, Profile, ThreadId, ThreadProfile, Timer, TimerRow, Value, names,
};

use super::simulation::{Costs, Simulated, simulate};
use super::*;

/// A made-up job. Its ranks have different timers and metrics, in different orders.
#[derive(Clone, Copy)]
struct Shape {
    ranks: u32,
    /// The most bytes of metadata on a rank.
    bulk: usize,
    /// How many timers each rank has that no other has.
    own_timers: u32,
    /// Whether other ranks see rank 0's files.
    shares_disk: bool,
}

/// A rank on a host that lacks rank 0's draft.
struct Elsewhere<'a>(&'a Simulated<'a>);

impl Link for Elsewhere<'_> {
    fn rank(&self) -> u32 {
        self.0.rank()
    }

    fn size(&self) -> u32 {
        self.0.size()
    }

    fn send(&self, to: u32, bytes: &[u8]) -> io::Result<()> {
        self.0.send(to, bytes)
    }

    fn receive(&self, from: u32) -> io::Result<Vec<u8>> {
        let mut bytes = self.0.receive(from)?;
        if let Some(at) = bytes.windows(6).position(|window| window == b"draft-") {
            bytes[at] = b'_';
        }
        Ok(bytes)
    }
}

impl Shape {
    fn of(ranks: u32) -> Self {
        Self {
            ranks,
            bulk: 10,
            own_timers: 0,
            shares_disk: true,
        }
    }

    fn profile_of(self, node: u32) -> Profile {
        let mut random = fastrand::Rng::with_seed(node.into());
        let common = (0..20).filter(|_| random.bool());
        let own = (0..self.own_timers).map(|task| format!("task {task} of {node}"));
        let mut timers: Vec<_> = (common.map(|it| format!("main => f<{it}>")).chain(own)).collect();
        random.shuffle(&mut timers);
        let metrics = [&["TIME"][..], &["CYCLES", "TIME"]][usize::from(node % 16 == 12)];
        let neighbours = [1, 32, 1024].into_iter().filter(|&step| step < self.ranks);
        let events = neighbours.map(|step| (node + step) % self.ranks);
        let events = Vec::from_iter(events.map(|to| format!("{}{to}", names::SENT_TO_NODE)));
        let mut number = || f64::from(random.u32(1..1_000_000));
        let row = |timer| TimerRow {
            timer,
            calls: number(),
            ..TimerRow::default()
        };
        let rows = (0..timers.len() as u32).map(row).collect();
        let value = |_| Value {
            exclusive: number(),
            inclusive: number(),
        };
        let values = (0..timers.len() * metrics.len()).map(value).collect();
        let event = |event| EventRow {
            event,
            count: number(),
            max: number(),
            min: number(),
            mean: number(),
            sum_of_squares: number(),
        };
        let thread = ThreadProfile {
            id: ThreadId {
                node,
                ..ThreadId::default()
            },
            timers: rows,
            values,
            events: (0..events.len() as u32).map(event).collect(),
            metadata: vec![("bulk".to_owned(), "x".repeat(random.usize(1..=self.bulk)))],
        };
        let timer = |name| Timer {
            name,
            groups: "TAU_USER".to_owned(),
        };
        Profile {
            definitions: Definitions {
                metrics: metrics.iter().map(|&name| name.to_owned()).collect(),
                timers: timers.into_iter().map(timer).collect(),
                events,
            },
            threads: vec![thread],
        }
    }

    fn merge(self, destination: Destination) -> (Outcome, Costs) {
        let (outcome, costs) = simulate(self.ranks, move |link| {
            let (profile, remarks) = (self.profile_of(link.rank()).into(), Remarks::default());
            match self.shares_disk {
                true => run(link, &profile, remarks, &destination).unwrap(),
                false => run(&Elsewhere(link), &profile, remarks, &destination).unwrap(),
            }
        });
        (outcome.unwrap(), costs)
    }

    /// Checks every number in the file, and also gives its size.
    fn assert_merges(self, unwritable: &[&str]) -> (Costs, usize) {
        let scratch = tempfile::tempdir().unwrap();
        let directories = unwritable.iter().map(PathBuf::from);
        let (outcome, costs) = self.merge(Destination {
            job_key: String::new(),
            directories: directories.chain([scratch.path().into()]).collect(),
            merged_name: Some("tauprofile.xml".to_owned()),
        });
        assert_eq!(outcome.failure.is_some(), !unwritable.is_empty());
        assert_eq!(fs::read_dir(&scratch).unwrap().count(), 1);
        let path = outcome.path.unwrap();
        self.assert_is_in(&path);
        (costs, path.metadata().unwrap().len() as usize)
    }

    fn assert_is_in(self, path: &Path) {
        let (mut input, mut ranks) = (Input::open(path).unwrap(), 0..self.ranks);
        let mut summary = Summary::default();
        while let Some(block) = input.next_block(Wanted::ALL).unwrap() {
            for thread in &block.threads {
                let own = self.profile_of(ranks.next().unwrap());
                assert!(thread.metadata == own.threads[0].metadata);
                assert_eq!(
                    named_rows(&block.definitions, thread),
                    named_rows(&own.definitions, &own.threads[0])
                );
                summary.add(&own);
            }
        }
        assert_eq!(ranks.next(), None);

        let mut by_one_writer = Vec::new();
        xml::write_around(&summary, &mut by_one_writer, |_, _| Ok(())).unwrap();
        let [found, expected] = [fs::read(path).unwrap(), by_one_writer].map(String::from_utf8);
        let [found, expected] = [&found, &expected].map(|text| derived(text.as_ref().unwrap()));
        assert!(found.keys().eq(expected.keys()) && !found.is_empty());
        for ((key, found), expected) in found.iter().zip(expected.values()) {
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-3 || a.total_cmp(b).is_eq();
            let agrees = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
            assert!(agrees, "{key:?}: {found:?} for {expected:?}");
        }
    }
}

/// By name and metric.
fn named_rows<'a>(
    names: &'a Definitions,
    thread: &ThreadProfile,
) -> BTreeMap<(&'a str, &'a str), Vec<f64>> {
    let mut rows = BTreeMap::new();
    for (row, values) in thread.rows() {
        let name = names.timers[row.timer as usize].name.as_str();
        let available = names.metrics.iter().zip(values);
        for (metric, it) in available.filter(|(_, value)| !value.exclusive.is_nan()) {
            rows.insert(
                (name, &**metric),
                vec![row.calls, it.exclusive, it.inclusive],
            );
        }
    }
    for row in &thread.events {
        let numbers = vec![row.count, row.max, row.min, row.mean, row.sum_of_squares];
        rows.insert((&names.events[row.event as usize], ""), numbers);
    }
    rows
}

/// The statistics at the end of a file, which only ParaProf reads, by entity and name.
fn derived(file: &str) -> BTreeMap<(&str, &str), Vec<f64>> {
    let (mut names, mut rows) = (BTreeMap::new(), BTreeMap::new());
    let (mut entity, mut kind) = ("", None);
    for line in file.lines().map(str::trim_start) {
        match line.split_once(r#" id=""#) {
            Some((tag @ ("<event" | "<userevent"), rest)) => {
                let (id, name) = rest.split_once('"').unwrap();
                assert!(names.insert((tag, id), name).is_none());
            }
            Some(("<derivedentity", rest)) => entity = rest,
            _ if line.starts_with("<derivedinterval_data") => kind = Some("<event"),
            _ if line.starts_with("<derivedatomic_data") => kind = Some("<userevent"),
            _ if line.starts_with('<') => kind = None,
            _ => {
                if let Some((kind, (id, numbers))) = kind.zip(line.split_once(' ')) {
                    let numbers = numbers.split(' ').map(|number| number.parse().unwrap());
                    let key = (entity, names[&(kind, id)]);
                    assert!(rows.insert(key, numbers.collect()).is_none());
                }
            }
        }
    }
    rows
}

#[test]
fn jobs_of_any_size_keep_every_row() {
    for ranks in [1, 2, 3, 7, 8, 9, 1000] {
        Shape::of(ranks).assert_merges(&[]);
    }
}

#[test]
fn jobs_of_any_size_scatter_their_many_names() {
    for ranks in [4, 5, 7, 8, 9, 100] {
        let mut shape = Shape::of(ranks);
        shape.own_timers = 3 * SPARE_NAMES as u32 / ranks;
        shape.assert_merges(&[]);
    }
}

/// It has many writers of threads and of names.
const LARGE: Shape = Shape {
    ranks: 77,
    bulk: 400_000,
    own_timers: 200,
    shares_disk: true,
};

#[test]
fn a_large_job_falls_back_to_another_directory() {
    LARGE.assert_merges(&["/proc/absent"]);
}

#[test]
fn writers_that_cannot_reach_the_file_relay_their_text() {
    for own_timers in [0, LARGE.own_timers] {
        let mut shape = LARGE;
        (shape.own_timers, shape.shares_disk) = (own_timers, false);
        shape.assert_merges(&[]);
    }
}

/// Each rank has a timer and three cells of the matrix that are its own.
fn assert_scales(sizes: &[u32]) {
    const MOST_ROUNDS_PER_DOUBLING: u32 = 14;
    const MOST_BYTES: usize = 12 << 20;
    for &ranks in sizes {
        let mut shape = Shape::of(ranks);
        (shape.bulk, shape.own_timers) = (3000, 1);
        let (Costs { rounds, peak_bytes }, file_bytes) = shape.assert_merges(&[]);
        let [peak, file] = [peak_bytes, file_bytes].map(|bytes| bytes as f64 * 1e-6);
        println!("{ranks} ranks: {rounds} rounds, {peak:.1} MB on a rank, {file:.1} MB of file");
        assert!(rounds <= MOST_ROUNDS_PER_DOUBLING * ranks.ilog2());
        assert!(peak_bytes <= MOST_BYTES);
    }
}

#[test]
fn rounds_and_memory_stay_small() {
    assert_scales(&[256, 16_384]);
}

#[test]
#[ignore = "it needs 3 GB of memory"]
fn rounds_and_memory_stay_small_at_65536_ranks() {
    assert_scales(&[256, 1024, 4096, 16_384, 65_536]);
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
    let (outcome, _) = Shape::of(11).merge(destination);
    assert!(outcome.failure.unwrap().ends_with("on rank 10"));
    assert_eq!((outcome.path.as_ref(), outcome.ranks), (Some(&roomy), 11));
    let files = [cramped, roomy].map(|directory| fs::read_dir(directory).unwrap().count());
    assert_eq!(files, [0, 11]);
}
