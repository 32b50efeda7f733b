//! Seeded mutations of each format make no reader panic or allocate much. `FUZZ_ROUNDS` sets the
//! number of mutations of each sample, for a longer run.

use std::alloc::{GlobalAlloc, Layout, System};
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, io};

use clap::Parser;
use fastrand::Rng;
use rankprof_analyze::{Command, Streams};
use rankprof_profile::trace::{Alignment, Anchor, Call, Chunks, Name, Status};

use crate::support::{Scratch, job, xml_of};
use crate::tau_files::{Ppk, empty, gzipped, put, snapshots, text};

const MOST_BYTES_AT_ONCE: usize = 1 << 28;
static LARGEST_ALLOCATION: AtomicUsize = AtomicUsize::new(0);

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: each call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` had this from the system.
        unsafe { System.dealloc(pointer, layout) }
    }
}

const TOKENS: [&[u8]; 16] = [
    b"0",
    b"-1",
    b"4294967295",
    b"16777215",
    b"18446744073709551615",
    b"1E308",
    b"NaN",
    b"-INF",
    b"\x7f\xff\xff\xff",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"\x7f\xf0\0\0\0\0\0\0",
    b"\0\0\0\0",
    b"\"",
    b"\n",
    b"<",
    b" => ",
];

fn mutate(rng: &mut Rng, sample: &[u8]) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..rng.usize(1..4) {
        let (at, token) = (rng.usize(..=bytes.len()), TOKENS[rng.usize(..TOKENS.len())]);
        let span = |length| at..bytes.len().min(at + length);
        let digit = bytes[at..].iter().position(u8::is_ascii_digit);
        let (place, new) = match (rng.u8(..12), digit.map(|ahead| at + ahead)) {
            (0, _) => (at..bytes.len(), vec![]),
            (1, _) => (span(rng.usize(..60)), vec![]),
            (2, _) => (at..at, bytes[span(rng.usize(..600))].to_vec()),
            (3 | 4, _) => (span(token.len()), token.to_vec()),
            (5..9, Some(start)) => {
                let digits = bytes[start..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit());
                (start..start + digits.count(), token.to_vec())
            }
            _ => (span(1), vec![rng.u8(..)]),
        };
        bytes.splice(place, new);
    }
    bytes
}

fn succeeds(arguments: &[&str]) -> bool {
    let command = Command::parse_from(["analyze"].iter().chain(arguments));
    let streams = Streams {
        out: &mut io::sink(),
        warnings: &mut io::sink(),
        terminal_width: None,
    };
    command.run(streams).is_ok()
}

/// Puts what `make` gives into `name`, and runs `commands` on the directory.
fn fuzz(scratch: &Scratch, name: &str, make: impl Fn(&mut Rng) -> Vec<u8>, commands: &[&str]) {
    let rounds = env::var("FUZZ_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let (input, output) = (scratch.path("run"), scratch.path("out.parquet"));
    let mut successes = 0;
    for seed in 0..rounds {
        let bytes = make(&mut Rng::with_seed(seed));
        put(scratch, &format!("run/{name}"), &bytes);
        for command in commands {
            let words = command.split(' ').map(|word| match word {
                "IN" => input.to_str().unwrap(),
                "OUT" => output.to_str().unwrap(),
                word => word,
            });
            let outcome = catch_unwind(|| succeeds(&words.collect::<Vec<_>>()));
            let largest = LARGEST_ALLOCATION.swap(0, Relaxed);
            if outcome.is_err() || largest > MOST_BYTES_AT_ONCE {
                let kept = format!(
                    "{}/{seed}-{}",
                    env!("CARGO_TARGET_TMPDIR"),
                    name.replace('/', "-")
                );
                fs::write(&kept, bytes).unwrap();
                panic!("{command} fails on {kept}; its largest allocation has {largest} bytes");
            }
            successes += u64::from(outcome.unwrap());
        }
    }
    assert!(successes > 0, "no mutation got past the reader");
}

/// Mutates the content, the content inside gzip, or the gzip.
fn fuzz_profile(scratch: &Scratch, name: &str, sample: &[u8]) {
    let make = |rng: &mut Rng| match rng.u8(..8) {
        0 => mutate(rng, &gzipped(sample)),
        1 | 2 => gzipped(mutate(rng, sample)),
        _ => mutate(rng, sample),
    };
    fuzz(
        scratch,
        name,
        make,
        &["view IN", "pack IN --recover -o OUT"],
    );
}

#[test]
fn merged_xml() {
    fuzz_profile(&empty(), "tauprofile.xml", &xml_of(&job().0));
}

#[test]
fn snapshot_files() {
    let scratch = empty();
    put(&scratch, "run/snapshot.1.0.0", snapshots(1, 0, 5));
    fuzz_profile(&scratch, "snapshot.0.0.0", snapshots(0, 0, 5).as_bytes());
}

#[test]
fn text_profiles() {
    let stamps = [
        ("Starting Timestamp", "1700000000000000"),
        ("Ending Timestamp", "1700000001000000"),
    ];
    let (scratch, stamps) = (empty(), stamps.map(|(name, time)| (name, time.to_owned())));
    for (metric, rank) in [("A", 0), ("A", 1), ("TIME", 1)] {
        put(
            &scratch,
            &format!("run/MULTI__{metric}/profile.{rank}.0.0"),
            text(metric, &stamps, 5),
        );
    }
    fuzz_profile(
        &scratch,
        "MULTI__TIME/profile.0.0.0",
        text("TIME", &stamps, 5).as_bytes(),
    );
}

#[test]
fn ppk() {
    fuzz_profile(&empty(), "run.ppk", &Ppk::job(2, 2));
}

#[test]
fn pack() {
    let scratch = Scratch::of(&job());
    scratch.ok("pack .");
    fuzz_profile(&scratch, "run.parquet", &scratch.read("tauprofile.parquet"));
}

/// A chunk is mutated under a new checksum, since the old one would stop it.
#[test]
fn trace() {
    let mut chunks = Chunks::default();
    chunks.restart(true);
    let anchors = [0, 1000].map(|ticks| Anchor {
        ticks,
        nanoseconds: 5000 + ticks,
    });
    chunks.status(&Status {
        rank: 0,
        host: "host".into(),
        anchors: anchors.into(),
        alignment: Alignment::AtBothEnds(3),
        lost_calls: 1,
        cause_of_loss: Some("full".into()),
        is_final: true,
    });
    let (name, groups) = ("solve".into(), "A".into());
    chunks.name(&Name {
        id: 1,
        name,
        groups,
    });
    let call = |n: u64| Call {
        timer: 1,
        started: 100 - n,
        ended: 100 + n,
    };
    chunks.calls(0, false, (1..9).map(call));
    chunks.calls(0, true, [call(50)]);
    let make = |rng: &mut Rng| {
        let (head, mut rest) = chunks.bytes().split_at(12);
        let mut file = head.to_vec();
        while let Some((length, after)) = rest.split_first_chunk() {
            let body;
            (body, rest) = after[4..].split_at(u32::from_le_bytes(*length) as usize);
            let body = if rng.u8(..3) == 0 {
                mutate(rng, body)
            } else {
                body.to_vec()
            };
            let mut checksum = flate2::Crc::new();
            checksum.update(&body);
            file.extend(
                [body.len() as u32, checksum.sum()]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
            file.extend(body);
        }
        if rng.u8(..4) == 0 {
            mutate(rng, &file)
        } else {
            file
        }
    };
    let commands = ["export IN --format perfetto", "export IN --rows timeline"];
    fuzz(&empty(), "0-1.trace", make, &commands);
}
