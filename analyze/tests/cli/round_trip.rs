//! Seeded random profiles come back from XML, and from a pack, as they went in.

use fastrand::Rng;
use rankprof_profile::input::{Input, Wanted};
use rankprof_profile::statistics::Quantity;
use rankprof_profile::{
    CallDetail, Definitions, EventRow, Histogram, Profile, ThreadId, ThreadProfile, Timer,
    TimerRow, Value,
};

use crate::support::{Builder, Scratch, xml_of};

fn text(rng: &mut Rng) -> String {
    let parts = [
        "f", " ", " => ", "<", "&", "]]>", "\"", "\t", "\n", "\r", "é", "𝛑", "MPI_",
    ];
    (0..rng.usize(..6))
        .map(|_| parts[rng.usize(..parts.len())])
        .collect()
}

/// Distinct, and with no space at either end, which a reader trims.
fn names(rng: &mut Rng, count: usize) -> Vec<String> {
    (0..count).map(|n| format!("{n}{}.", text(rng))).collect()
}

fn number(rng: &mut Rng) -> f64 {
    match rng.u8(..8) {
        0 => f64::NAN,
        1 => 0.0,
        2 => -rng.f64() * 1e-30,
        3 => rng.u64(..) as f64,
        _ => rng.f64() * 1e6,
    }
}

fn detail(rng: &mut Rng) -> Box<CallDetail> {
    let mut histogram = Histogram::default();
    for _ in 0..rng.usize(..5) {
        histogram.add(rng.u16(..), rng.u64(1..));
    }
    Box::new(CallDetail {
        min: rng.f64(),
        max: rng.f64() + 1.0,
        sum: rng.f64() + 2.0,
        bytes: rng.bool().then(|| rng.u64(..)),
        histogram,
    })
}

fn thread(rng: &mut Rng, id: ThreadId, definitions: &Definitions) -> ThreadProfile {
    let mut thread = ThreadProfile {
        id,
        metadata: (0..rng.usize(..3))
            .map(|_| (text(rng), text(rng)))
            .collect(),
        ..ThreadProfile::default()
    };
    let twin = detail(rng);
    for timer in 0..definitions.timers.len() as u32 {
        if rng.bool() {
            let details = [None, Some(twin.clone()), Some(detail(rng))];
            thread.timers.push(TimerRow {
                timer,
                calls: number(rng),
                subroutines: number(rng),
                detail: rng.choice(details).unwrap(),
            });
            thread
                .values
                .extend(definitions.metrics.iter().map(|_| Value {
                    exclusive: number(rng),
                    inclusive: number(rng),
                }));
        }
    }
    for event in 0..definitions.events.len() as u32 {
        let [count, max, min, mean, sum_of_squares] = [(); 5].map(|()| number(rng));
        let row = EventRow {
            event,
            count,
            max,
            min,
            mean,
            sum_of_squares,
        };
        thread.events.extend(rng.bool().then_some(row));
    }
    thread
}

pub fn profile(rng: &mut Rng) -> Profile {
    let [metrics, timers, events] = [1..4, 0..9, 0..4].map(|range| rng.usize(range));
    let timers = names(rng, timers).into_iter().map(|name| Timer {
        name,
        groups: rng.choice(["", "MPI", "A|B"]).unwrap().into(),
    });
    let definitions = Definitions {
        timers: timers.collect(),
        metrics: names(rng, metrics),
        events: names(rng, events),
    };
    let mut threads = Vec::new();
    for rank in 0..rng.u32(1..5) {
        for number in 0..rng.u32(1..3) {
            let id = ThreadId {
                node: rank * 3,
                context: rank % 2,
                thread: number,
            };
            threads.push(thread(rng, id, &definitions));
        }
    }
    Profile {
        definitions,
        threads,
    }
}

/// The XML of a profile, and its pack.
fn both_forms(scratch: &Scratch) -> impl Fn() -> [Input; 2] {
    let paths = ["tauprofile.xml", "run.parquet"].map(|name| scratch.path(name));
    rankprof_pack::write(rankprof_pack::open(&paths[0]).unwrap(), &paths[1]).unwrap();
    move || {
        paths
            .each_ref()
            .map(|path| rankprof_pack::open(path).unwrap())
    }
}

#[test]
fn nothing_is_lost() {
    for seed in 0..100 {
        let profile = profile(&mut Rng::with_seed(seed));
        let scratch = Scratch::with(xml_of(&profile));
        let open = both_forms(&scratch);
        for input in open() {
            // As text, since NaN equals nothing.
            let read = format!("{:?}", input.read_whole().unwrap());
            assert_eq!(read, format!("{profile:?}"), "seed {seed}");
        }
        let [computed, stored] = open().map(|mut input| input.statistics().unwrap());
        assert_eq!(computed, stored, "seed {seed}");
    }
}

#[test]
fn a_large_job_comes_in_blocks_of_whole_ranks() {
    let names: Vec<_> = (0..40).map(|timer| format!("f{timer}")).collect();
    let mut job = Builder::default();
    for rank in 0..2500 {
        for thread in 0..3 {
            job.thread(rank, thread);
            // A block is 8 MiB of XML.
            let padding = ("padding".to_owned(), "x".repeat(800));
            job.0.threads.last_mut().unwrap().metadata.push(padding);
            for name in &names {
                job.timer(name, 1, rank + thread, 9000);
            }
        }
    }
    let scratch = Scratch::of(&job);
    let open = both_forms(&scratch);
    for mut input in open() {
        let blocks: Vec<_> =
            std::iter::from_fn(|| input.next_block(Wanted::ALL).unwrap()).collect();
        assert_eq!(blocks.len(), 2);
        assert!(blocks.iter().all(|block| block.threads.len() % 3 == 0));
        assert!(
            blocks
                .iter()
                .flat_map(|block| &block.threads)
                .eq(&job.0.threads)
        );
    }
    for mut input in open() {
        let timer = &input.statistics().unwrap().timers[39];
        let ranks = timer.over_ranks(Quantity::Exclusive(0)).unwrap();
        assert_eq!((ranks.count, ranks.median), (2500, Some(1251.5)));
    }
    let view = |input| scratch.ok(&format!("view {input} --rank 2499"));
    assert_eq!(view("run.parquet"), view("tauprofile.xml"));
}
