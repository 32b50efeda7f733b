//! Whole select files.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use rankprof_functions::{Choice, SELECT_SECTION, Selection};

use crate::{C, CXX, FORTRAN, Program, list, output_of, selection};

#[track_caller]
fn assert_sentences(sentences: &[String], expected: &[&str]) {
    assert_eq!(sentences.len(), expected.len(), "{sentences:#?}");
    for (sentence, part) in sentences.iter().zip(expected) {
        assert!(sentence.contains(part), "{sentence:?} lacks {part:?}");
    }
}

#[test]
fn exclusion_wins_and_both_file_and_function_must_pass() {
    let program = Program::build(&format!("gcc -O2 -g1 {C}"));
    let routines = list("INCLUDE", "quicksort\ninterchange\nother") + &list("EXCLUDE", "inter#");
    let selected = selection(routines.clone());
    assert_eq!(
        program.chosen(&selected, Choice::Keep),
        ["other", "quicksort"]
    );
    assert_eq!(program.chosen(&selected, Choice::Measure), [""; 0]);
    let selected = selection(routines + &list("FILE_EXCLUDE", "select/oth?r.*"));
    assert_eq!(program.chosen(&selected, Choice::Keep), ["quicksort"]);
    let selected = selection(list("FILE_INCLUDE", "other.c"));
    assert_eq!(
        program.chosen(&selected, Choice::Measure),
        ["helper", "other", "shared_name"]
    );
}

#[test]
fn entries_with_no_effect_are_named() {
    let text = list("EXCLUDE", "quicksort\nqiucksort")
        + &list("INCLUDE", "other\nhelper\ninlined\ngone")
        + &list("FILE_EXCLUDE", "other.c\nabsent.c");
    let program = Program::build(&format!("gcc -O2 -g1 {C}"));
    let expected = [
        "select.tau: no function matches the excluded `qiucksort`",
        "no function matches the included `gone`; to keep a function from being inlined",
        "the compiler inlined the included `inlined`; to keep",
        "no source file matches `absent.c`",
    ];
    assert_sentences(&selection(text).unmatched(&[&program.binary]), &expected);

    let (program, files) = (
        Program::build(&format!("gcc {C}")),
        selection(list("FILE_INCLUDE", "other.c")),
    );
    assert_eq!(program.chosen(&files, Choice::Skip), [""; 0]);
    assert_sentences(
        &files.unmatched(&[&program.binary]),
        &["no debug information"],
    );
}

#[test]
fn mistakes_are_named_with_their_lines() {
    for (text, expected) in [
        (
            list("INCLUDE", "#a#\n# b #\n####\n#int c#(int)\n#d#"),
            "quotes: `#a#` (line 2), `#d#` (line 6)",
        ),
        (
            "BEGIN_EXLUDE_LIST\nf".into(),
            "`BEGIN_EXLUDE_LIST` (line 1), `f` (line 2)",
        ),
        (
            "BEGIN_EXCLUDE_LIST\nf\nEND_EXLUDE_LIST".into(),
            "lacks its END_ line",
        ),
        (
            "BEGIN_EXCLUDE_LIST\nf\nEND_INCLUDE_LIST".into(),
            "`BEGIN_EXCLUDE_LIST` (line 1)",
        ),
        (
            "\nBEGIN_EXCLUDE_LIST\n".to_owned() + &list("INCLUDE", "f"),
            "`BEGIN_EXCLUDE_LIST` (line 2)",
        ),
        (
            "BEGIN_INSTRUMENT_SECTION\nio routine=\"#\"\nEND_INSTRUMENT_SECTION".into(),
            "`io routine=\"#\"` (line 2)",
        ),
        (
            list("EXCLUDE", "int #"),
            "by its return type alone: `int #` (line 2)",
        ),
        (list("EXCLUDE", &"f".repeat(9000)), "at most 8192 bytes"),
    ] {
        assert_sentences(selection(text).warnings(), &[expected]);
    }
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let clean = list("EXCLUDE", "void f(int *)\n\"#g#\"") + &list("FILE_INCLUDE", "*.c");
    let utf16 = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let saved = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \t\n\n\u{a0} "),
        clean.replace('\n', "  # why\n"),
        clean.replace("\"#g#\"", "“#g#”").replace("*.c", "\"*.c\""),
        clean.replace("BEGIN_EXCLUDE", "begin_exclude"),
        clean.trim_end().to_owned(),
    ];
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        let read = selection(&bytes);
        assert_eq!(read.embedded(), selection(&clean).embedded(), "{bytes:?}");
        assert_sentences(read.warnings(), &[]);
    }
}

#[test]
fn what_is_no_select_file_is_refused() {
    let directory = tempfile::TempDir::new().unwrap();
    let (large, binary) = (
        directory.path().join("large"),
        directory.path().join("binary"),
    );
    fs::write(&large, vec![b'\n'; Selection::MAX_BYTES as usize + 1]).unwrap();
    fs::write(&binary, b"\x7fELF\0").unwrap();
    for (path, cause) in [
        (&*large, "larger than 1 MiB"),
        (&binary, "not UTF-8 text"),
        (directory.path(), "not a regular file"),
    ] {
        assert!(
            Selection::read(path)
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
}

#[test]
fn embedded_records_add_up_when_repeated_and_padded() {
    let program = Program::build(&format!("gcc {C}"));
    assert!(Selection::embedded_in(&program.binary).is_none());
    let [first, second] = ["\"#_5#\"", "other"].map(|it| selection(list("EXCLUDE", it)).embedded());
    let Program { directory, .. } = program;
    let section = [&first[..], &[0; 7], &second, &first].concat();
    fs::write(directory.path().join("section"), section).unwrap();
    let add = format!("--add-section={SELECT_SECTION}=section");
    output_of(
        Command::new("objcopy")
            .args([&add, "a.out"])
            .current_dir(&directory),
    );
    let program = Program::open(directory);
    let embedded = Selection::embedded_in(&program.binary).unwrap();
    assert_eq!(
        program.chosen(&embedded, Choice::Skip),
        ["other", "sort_5elements"]
    );
}

#[test]
fn published_select_files_take_effect() {
    let corpus =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus/public/select-files");
    if !corpus.is_dir() {
        // Not `eprintln!`, which the test harness would hide.
        return writeln!(io::stderr(), "skipped: no corpus at {corpus:?}").unwrap();
    }
    let read = |name: &str| Selection::read(&corpus.join(name)).unwrap();
    let text = |name: &str| fs::read_to_string(corpus.join(name)).unwrap();
    let c = Program::build(&format!("gcc -O2 -g1 {C}"));
    let cxx = Program::build(&format!("g++ -O2 -g1 {CXX}"));
    let fortran = Program::build(&format!("gfortran -O2 -g {FORTRAN}"));

    let skipped = c.chosen(&read("signatures.tau"), Choice::Skip);
    assert_eq!(skipped, ["interchange", "quicksort", "sort_5elements"]);
    let kept = [
        "initialize(double**, int, int)",
        "initialize(int**, int, int)",
        "void compute_interchange<double>(double**, double**, double**, int, int, int)",
    ];
    assert_eq!(cxx.chosen(&read("cxx-templates.tau"), Choice::Keep), kept);
    assert_eq!(cxx.chosen(&read("hpcg.tau"), Choice::Measure), [""; 0]);
    let renamed = selection(text("hpcg.tau").replace("main.cpp", CXX));
    assert!(cxx.chosen(&renamed, Choice::Measure).contains(&"main"));

    assert_sentences(
        read("nwchem.tau").warnings(),
        &["`#comex_nbgets#` (line 45)"],
    );
    assert_eq!(fortran.chosen(&read("nwchem.tau"), Choice::Skip), [""; 0]);
    let quoted = selection(
        text("nwchem.tau")
            .replace("\n#", "\n\"#")
            .replace("#\n", "#\"\n"),
    );
    assert_eq!(c.chosen(&quoted, Choice::Keep), ["ga_get_"]);
    assert_eq!(fortran.chosen(&quoted, Choice::Skip), ["main"]);

    for name in [
        "loops.tau",
        "memory.tau",
        "phase-lines.tau",
        "timer-routines.tau",
    ] {
        assert_sentences(
            read(name).warnings(),
            &["directives need source instrumentation"],
        );
    }
    for name in ["signatures.tau", "cxx-templates.tau", "hpcg.tau"] {
        assert_sentences(read(name).warnings(), &[]);
    }
}
