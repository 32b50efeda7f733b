//! Other programs read what `analyze` writes: ParaProf, pprof and the manual's Python.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use rankprof_profile::{Profile, ThreadId};

use crate::conversions::{many_ranks, read};
use crate::support::{Scratch, job};

/// Not `eprintln!`, which the test harness would hide.
fn skip(cause: &str) {
    let _ = writeln!(io::stderr(), "skipped: {cause}");
}

/// The standard output, or `None` if the program is not installed.
fn run(program: impl AsRef<Path>, arguments: &[&str], directory: &Path) -> Option<String> {
    let mut command = Command::new(program.as_ref());
    match command.args(arguments).current_dir(directory).output() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            skip(&format!("{:?} is not installed", program.as_ref()));
            None
        }
        output => {
            let output = output.unwrap();
            assert!(output.status.success(), "{command:?}: {output:?}");
            Some(String::from_utf8_lossy(&output.stdout).into_owned())
        }
    }
}

fn line(id: ThreadId, name: &str, numbers: &[f64]) -> String {
    // ParaProf prints other letters as its locale has them.
    let name: String = name.matches(|c: char| c.is_ascii_alphanumeric()).collect();
    format!("{id:?} {name} {numbers:?}")
}

fn our_rows(profile: &Profile) -> BTreeSet<String> {
    let (names, mut rows) = (&profile.definitions, BTreeSet::new());
    for thread in &profile.threads {
        for (row, values) in thread.rows() {
            let mut numbers = vec![row.calls, row.subroutines];
            numbers.extend(values.iter().flat_map(|it| [it.inclusive, it.exclusive]));
            rows.insert(line(
                thread.id,
                &names.timers[row.timer as usize].name,
                &numbers,
            ));
        }
        for row in &thread.events {
            let numbers = [row.count, row.min, row.max, row.mean];
            rows.insert(line(thread.id, &names.events[row.event as usize], &numbers));
        }
    }
    rows
}

/// Checks ParaProf's table of `written` against the rows of `source`, if ParaProf is installed.
fn check_paraprof(scratch: &Scratch, written: &str, source: &Profile) -> Option<()> {
    run(
        "paraprof",
        &["--text", "rows.tsv", written],
        &scratch.path(""),
    )?;
    let table = String::from_utf8_lossy(&scratch.read("rows.tsv")).into_owned();
    let rows = table
        .lines()
        .filter(|row| row.starts_with(char::is_numeric));
    let rows = rows.map(|row| {
        // The last field is the groups, or a standard deviation.
        let fields: Vec<_> = row.rsplit_once('\t').unwrap().0.split('\t').collect();
        let [node, context, thread] = [0, 1, 2].map(|at| fields[at].parse().unwrap());
        let numbers: Vec<f64> = fields[4..].iter().map(|it| it.parse().unwrap()).collect();
        line(
            ThreadId {
                node,
                context,
                thread,
            },
            fields[3],
            &numbers,
        )
    });
    let (theirs, ours) = (rows.collect(), our_rows(source));
    assert_eq!(ours.symmetric_difference(&theirs).next(), None, "{written}");
    Some(())
}

#[test]
fn paraprof_reads_the_same_numbers() {
    let mut small = job();
    (small.thread(3, 1).timer("𝛑<\"é\">", 1, 2, 3)).metadata("é", "\u{9b}𝛑\n");
    let scratch = Scratch::of(&small);
    scratch.ok("export . --format text -o text");
    scratch.ok("export . -o run.xml");
    for written in ["text", "run.xml"] {
        let Some(()) = check_paraprof(&scratch, written, &small.0) else {
            return;
        };
    }
    small.unavailable("cycles");
    for job in [small, many_ranks()] {
        let scratch = Scratch::of(&job);
        scratch.ok("pack . -o run.ppk");
        check_paraprof(&scratch, "run.ppk", &job.0);
    }
}

#[test]
fn paraprof_reads_packs_of_real_profiles() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus");
    if !corpus.is_dir() {
        return skip(&format!("no corpus at {corpus:?}"));
    }
    for set in [
        "public/fujitsu-merged",
        "generated/counters/merged",
        "generated/threads/merged",
        "generated/user-events/merged",
    ] {
        let scratch = Scratch::with("");
        std::os::unix::fs::symlink(corpus.join(set), scratch.path("set")).unwrap();
        scratch.ok("pack set -o run.ppk");
        check_paraprof(&scratch, "run.ppk", &read(&scratch, "set"));
    }
}

#[test]
fn pprof_reads_exported_text_profiles() {
    let scratch = Scratch::of(&job());
    scratch.ok("export . --format text -o text");
    if let Some(report) = run("pprof", &["-s"], &scratch.path("text")) {
        let mut rows = (report.lines()).map(|line| Vec::from_iter(line.split_whitespace()));
        let fields = rows
            .find(|fields| fields.get(6) == Some(&"solve"))
            .expect(&report);
        // The totals: whole milliseconds, exclusive and inclusive, and calls.
        assert_eq!(fields[1..4], ["1", "2", "4"], "{report}");
    }
}

#[test]
fn the_manuals_python_prints_what_the_manual_says() {
    let target = Path::new(env!("CARGO_BIN_EXE_analyze")).ancestors().nth(2);
    let python = target.unwrap().join("venv/bin/python");
    let scratch = Scratch::of(&job());
    scratch.ok("pack . -o run.parquet");
    let blocks = include_str!("../../../docs/pack.md").split("```").skip(1);
    let blocks: Vec<_> = blocks.step_by(2).collect();
    let mut checked = 0;
    for (at, block) in blocks.iter().enumerate() {
        if let Some(code) = block.strip_prefix("python\n") {
            let Some(printed) = run(&python, &["-c", code], &scratch.path("")) else {
                return;
            };
            let lines = printed.lines().map(str::trim_end);
            let documented = blocks[at + 1].strip_prefix("text\n").unwrap();
            assert!(lines.eq(documented.lines()), "{printed}");
            checked += 1;
        }
    }
    assert_eq!(checked, 2);
}
