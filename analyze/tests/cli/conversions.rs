//! Seeded random profiles keep, through any chain of formats, all that each format can hold.

use std::collections::BTreeMap;

use fastrand::Rng;
use rankprof_profile::{EventRow, Profile, ThreadId};

use crate::round_trip;
use crate::support::{Builder, Scratch, job, xml_of};

#[derive(Clone, Copy, Debug)]
enum Format {
    Xml,
    Text,
    Ppk,
    Pack,
}

impl Format {
    const ALL: [Self; 4] = [Self::Xml, Self::Text, Self::Ppk, Self::Pack];

    /// Gives the output's name.
    fn convert(self, scratch: &Scratch, input: &str, step: usize) -> String {
        let (command, ending): (&[&str], _) = match self {
            Self::Xml => (&["export", "--format=xml"], "xml"),
            Self::Text => (&["export", "--format=text"], "d"),
            Self::Ppk => (&["pack"], "ppk"),
            Self::Pack => (&["pack"], "parquet"),
        };
        let output = format!("{step}.{ending}");
        let arguments = [scratch.path(input), "-o".into(), scratch.path(&output)];
        rankprof_analyze::run(command.iter().map(Into::into).chain(arguments)).unwrap();
        output
    }

    /// Takes out what `docs/formats.md` says that this format cannot hold.
    fn reduce(self, profile: &mut Profile) {
        let names = &mut profile.definitions;
        if let Self::Text = self {
            let timers = names.timers.iter_mut().map(|timer| &mut timer.name);
            for name in timers.chain(&mut names.metrics).chain(&mut names.events) {
                *name = name.replace(['\n', '\r'], " ");
            }
        }
        if let Self::Ppk = self {
            for name in &mut names.events {
                *name = Vec::from_iter(name.split(' ').filter(|word| !word.is_empty())).join(" ");
            }
        }
        for thread in &mut profile.threads {
            if let Self::Text | Self::Ppk = self {
                thread.timers.iter_mut().for_each(|row| row.detail = None);
            }
            if let Self::Ppk = self {
                let fits =
                    |count: f64| count.fract() == 0.0 && (0.0..2147483648.0).contains(&count);
                thread.events.retain(|row| fits(row.count));
            }
        }
    }
}

/// Every fact of a profile under its names, in no order of the file's. As text, since NaN equals
/// nothing.
fn facts(profile: &Profile) -> BTreeMap<(ThreadId, String), String> {
    let (names, mut facts) = (&profile.definitions, BTreeMap::new());
    for thread in &profile.threads {
        let mut add = |key, fact| assert_eq!(facts.insert((thread.id, key), fact), None);
        let mut metadata = thread.metadata.clone();
        metadata.sort();
        add("metadata".to_owned(), format!("{metadata:?}"));
        for (row, values) in thread.rows() {
            let timer = &names.timers[row.timer as usize];
            let values = BTreeMap::from_iter(names.metrics.iter().zip(values));
            let fact = (
                &timer.groups,
                row.calls,
                row.subroutines,
                values,
                &row.detail,
            );
            add(format!("timer {}", timer.name), format!("{fact:?}"));
        }
        for row in &thread.events {
            let (name, fact) = (
                &names.events[row.event as usize],
                EventRow { event: 0, ..*row },
            );
            add(format!("event {name}"), format!("{fact:?}"));
        }
    }
    facts
}

fn awkward_profile(rng: &mut Rng) -> Profile {
    let mut profile = round_trip::profile(rng);
    let endings = [
        "",
        "\" 1 2 3 4 0 GROUP=\"",
        "\u{9b}\u{202e};",
        "\\",
        "<![CDATA[",
    ];
    for timer in &mut profile.definitions.timers {
        timer.name += rng.choice(endings).unwrap();
    }
    for thread in &mut profile.threads {
        for (number, (name, _)) in thread.metadata.iter_mut().enumerate() {
            *name = format!("{number}{name}.");
        }
        thread.metadata.push(("all".into(), "the same".into()));
        thread
            .metadata
            .push(("some".into(), rng.u8(..2).to_string()));
        for row in &mut thread.events {
            let counts = [row.count, 0.0, 7.0, 2147483646.0, 2147483648.0];
            row.count = rng.choice(counts).unwrap();
        }
        for value in &mut thread.values {
            let extremes = [value.inclusive, f64::MAX, 5e-324, -0.0, 1e15, f64::INFINITY];
            value.inclusive = rng.choice(extremes).unwrap();
        }
    }
    profile
}

pub fn read(scratch: &Scratch, name: &str) -> Profile {
    let input = rankprof_pack::open(&scratch.path(name)).unwrap();
    input.read_whole().unwrap()
}

#[test]
fn every_chain_of_formats_keeps_what_they_hold() {
    for seed in 0..128 {
        let rng = &mut Rng::with_seed(seed as u64);
        let mut expected = awkward_profile(rng);
        let scratch = Scratch::with(xml_of(&expected));
        let chain = [seed, seed / 4, seed / 16].map(|digit| Format::ALL[digit % 4]);
        let mut file = "tauprofile.xml".to_owned();
        for (step, format) in chain.into_iter().enumerate() {
            file = format.convert(&scratch, &file, step);
            format.reduce(&mut expected);
            let found = facts(&read(&scratch, &file));
            assert_eq!(
                found,
                facts(&expected),
                "seed {seed}, step {step} of {chain:?}"
            );
        }
    }
}

/// Enough rows for several pieces and a spool on disk. Only the last rank has a `Latecomer`.
pub fn many_ranks() -> Builder {
    let (mut job, mut rng) = (Builder::default(), Rng::with_seed(1));
    let names: Vec<_> = (0..40).map(|timer| format!("f{timer}")).collect();
    for rank in 0..2000 {
        job.thread(rank, 0)
            .metadata("Command Line", "./solver")
            .metadata("Latecomer", rank == 1999)
            .event("cells", 2, rank);
        for name in &names {
            job.timer(name, rng.u32(1..), rng.u32(..), rng.u32(..));
        }
    }
    job
}

#[test]
fn a_job_of_many_pieces_comes_back_whole() {
    let job = many_ranks();
    let (scratch, expected) = (Scratch::of(&job), facts(&job.0));
    for format in [Format::Xml, Format::Text, Format::Ppk] {
        let file = format.convert(&scratch, "tauprofile.xml", 0);
        assert!(facts(&read(&scratch, &file)) == expected, "{format:?}");
    }
    let json = scratch.ok("export tauprofile.xml --format json --rows events");
    let rows: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
    assert!(
        rows.iter()
            .map(|row| row["node"].as_u64().unwrap())
            .eq(0..2000)
    );
}

#[test]
fn exported_xml_is_the_jobs_own_but_for_a_mark() {
    let scratch = Scratch::of(&job());
    let exported = scratch.ok("export . --format xml");
    let unmarked = exported.replacen(r#" exported="true""#, "", 1);
    assert_ne!(unmarked, exported);
    assert_eq!(unmarked.as_bytes(), scratch.read("tauprofile.xml"));
}

#[test]
fn what_a_format_cannot_hold_is_said() {
    let long = |middle| format!("{0}{middle}{0}", "𝛑".repeat(9000));
    let mut job = job();
    job.timer(&long("a => b"), 1, 2, 3)
        .timer(&long("c"), 4, 5, 6)
        .timer(&long("d"), 7, 8, 9)
        .timer("two\nlines", 1, 1, 1)
        .event("bytes", u32::MAX, 1);
    let scratch = Scratch::of(&job);
    let ppk = scratch.warnings("pack tauprofile.xml -o run.ppk");
    let text = scratch.warnings("export tauprofile.xml --format text -o text");
    for (warnings, said) in [
        (&ppk, "written without them (4 in all)"),
        (&ppk, "are left out (1 in all)"),
        (&ppk, "lose their middle (3 in all)"),
        (&text, "written without them (4 in all)"),
        (&text, "line breaks"),
    ] {
        assert!(warnings.contains(said), "{warnings}");
    }
    let mut rows = scratch.csv("export run.ppk");
    rows.retain(|row| row["event"].starts_with('𝛑'));
    let kept = crate::support::columns(&rows, "calls,kind");
    assert_eq!(kept, ["1,callpath", "4,timer", "7,timer"]);
    assert_eq!(scratch.warnings("export run.ppk --format xml"), "");
}

#[test]
fn the_metric_of_an_earlier_text_file_names_no_other() {
    let mut job = job();
    job.metadata("Metric Name", "TIME").unavailable("cycles");
    let scratch = Scratch::of(&job);
    scratch.ok("export . --format text -o text");
    let file = String::from_utf8(scratch.read("text/MULTI__cycles/profile.3.0.0")).unwrap();
    assert!(!file.contains("TIME"), "{file}");
}
