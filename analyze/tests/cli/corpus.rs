//! Real TAU files, and their packs, give the rows and statistics that ParaProf reads from them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use tempfile::TempDir;

use crate::support::{Row, parse_csv};

const LISTED_IN_PART: [&str; 5] = [
    "callpath-256-merged",
    "gromacs-32",
    "mpas-papi",
    "wrf-callpath",
    "xgc-sampling",
];

/// The directories that have expected values.
fn find_sets(directory: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(directory).unwrap() {
        let entry = entry.unwrap();
        if entry.path().is_dir() {
            find_sets(&entry.path(), found);
        } else if entry
            .file_name()
            .to_str()
            .unwrap()
            .starts_with("expected-stats.tsv")
        {
            found.push(directory.to_owned());
        }
    }
}

/// No rows if the set has no such table.
fn expected(set: &Path, name: &str) -> Vec<Row> {
    let text = match fs::File::open(set.join(format!("{name}.tsv.gz"))) {
        Ok(file) => io::read_to_string(GzDecoder::new(file)).unwrap(),
        Err(_) => fs::read_to_string(set.join(format!("{name}.tsv"))).unwrap_or_default(),
    };
    let unescaped = |field: &str| {
        let parts = field
            .split(r"\\")
            .map(|part| part.replace(r"\t", "\t").replace(r"\n", "\n"));
        parts.collect::<Vec<_>>().join(r"\")
    };
    let mut lines = text.lines().map(|line| line.split('\t').map(unescaped));
    let heading: Vec<String> = lines.next().into_iter().flatten().collect();
    lines
        .map(|fields| heading.iter().cloned().zip(fields).collect())
        .collect()
}

fn ours(command: &str, input: &Path, options: &[&str]) -> Vec<Row> {
    let arguments = [command, input.to_str().unwrap(), "--format", "csv"];
    parse_csv(&rankprof_analyze::run(arguments.iter().chain(options)).unwrap())
}

fn by_key<'a>(rows: &'a [Row], key: &[&str]) -> BTreeMap<Vec<&'a str>, &'a Row> {
    let key_of = |row: &'a Row| key.iter().map(|&column| row[column].as_str()).collect();
    let keyed: BTreeMap<_, _> = rows.iter().map(|row| (key_of(row), row)).collect();
    assert_eq!(keyed.len(), rows.len(), "a row is repeated");
    keyed
}

/// `values` pairs a column of ours with one of theirs.
fn compare(input: &Path, ours: &[Row], theirs: &[Row], key: &[&str], values: &[(&str, &str)]) {
    let (ours, theirs) = (by_key(ours, key), by_key(theirs, key));
    assert!(ours.keys().eq(theirs.keys()), "{input:?}: other rows");
    for ((key, ours), theirs) in ours.iter().zip(theirs.values()) {
        let number = |text: &str| text.parse::<f64>().unwrap();
        for &(our, their) in values {
            if ours.get("count").is_some_and(|count| count == "0") && ours[our].is_empty() {
                continue;
            }
            let (got, mut wanted) = (number(&ours[our]), number(&theirs[their]));
            // A summary stores -1 as the minimum when no value is positive.
            if theirs.contains_key("quantity") && wanted == -1.0 {
                wanted = 0.0;
            }
            let tolerance = match our {
                "stddev" => 1e-6 * number(&theirs["max"]),
                _ => 1e-12 * wanted.abs(),
            };
            let is_close = (got - wanted).abs() <= tolerance;
            assert!(is_close, "{input:?} {key:?} {our}: {got}, not {wanted}");
        }
    }
}

fn check_rows(set: &Path, input: &Path) {
    let timers = expected(set, "expected");
    if timers.is_empty() {
        return;
    }
    // Large sets list only their first threads.
    let thread_of = |row: &Row| ["node", "thread"].map(|key| row[key].parse::<u32>().unwrap());
    let last = timers.iter().map(thread_of).max();
    let is_cut = LISTED_IN_PART.iter().any(|name| set.ends_with(name));
    let listed = |kind| {
        let mut rows = ours("export", input, &["--rows", kind]);
        rows.retain(|row| !is_cut || Some(thread_of(row)) <= last);
        rows
    };
    let key = ["node", "context", "thread", "event", "metric"];
    let values = ["calls", "subroutines", "exclusive", "inclusive"].map(|name| (name, name));
    compare(input, &listed("timers"), &timers, &key, &values);
    let values = ["count", "max", "min", "mean", "sumsqr"].map(|name| (name, name));
    let events = expected(set, "expected-atomic");
    compare(input, &listed("events"), &events, &key[..4], &values);
}

fn check_statistics(set: &Path, input: &Path) {
    let (theirs, key) = (
        expected(set, "expected-stats"),
        ["metric", "event", "quantity"],
    );
    let skipped = [
        ("total", "total"),
        ("min", "min"),
        ("max", "max"),
        ("mean", "mean_no_null"),
        ("stddev", "stddev_no_null"),
    ];
    compare(input, &ours("view", input, &[]), &theirs, &key, &skipped);
    let zeroed = ours("view", input, &["--absent", "zero"]);
    let values = [("mean", "mean_all"), ("stddev", "stddev_all")];
    compare(input, &zeroed, &theirs, &key, &values);
}

#[test]
fn every_set_gives_paraprofs_numbers() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus");
    if !corpus.is_dir() {
        // Not `eprintln!`, which the test harness would hide.
        return writeln!(io::stderr(), "skipped: no corpus at {corpus:?}").unwrap();
    }
    let mut sets = Vec::new();
    find_sets(&corpus, &mut sets);
    assert!(!sets.is_empty());
    sets.sort();
    let scratch = TempDir::new().unwrap();
    for (number, set) in sets.iter().enumerate() {
        let pack = scratch.path().join(format!("{number}.parquet"));
        rankprof_analyze::run([Path::new("pack"), set, Path::new("-o"), &pack]).unwrap();
        for input in [set, &pack] {
            check_rows(set, input);
            check_statistics(set, input);
        }
        check_notes(set, &pack);
    }
}

/// One set really has the worker threads of three earlier runs, and two repeat user events. No
/// other raises an alarm.
fn check_notes(set: &Path, pack: &Path) {
    let run = rankprof_pack::open(pack).unwrap().statistics().unwrap().run;
    let notes: Vec<_> = run.notes.iter().map(|note| &note.text).collect();
    if set.ends_with("dbscan-threads") {
        assert!(notes[0].contains("another run may have left 7 files of rank 0"));
    } else if set.ends_with("callpath-256-merged") || set.ends_with("spawned-snapshots") {
        assert!(notes[0].contains("two rows for some names"));
    } else {
        assert!(notes.is_empty(), "{set:?}: {notes:?}");
    }
    assert_eq!(run.missing_ranks.count(), 0, "{set:?}");
}
