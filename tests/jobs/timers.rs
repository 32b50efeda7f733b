//! Timers by hand, through TAU's interface, and the mistakes that programs make with them.

use std::collections::BTreeMap;

use rankprof_profile::names::{NOTE, ROOT_TIMER};
use rankprof_tests::{Finished, Measured, Mpi, Sandbox, built, has, repository, test_with};

test_with!(both: known_answers, mistakes, an_exit_call_does_not_hold_up_finalize);

/// A program of `tests/programs/timers`, with only its own timers and MPI's.
struct Program<'a> {
    sandbox: &'a Sandbox,
    path: String,
    has_mpi: bool,
}

fn include_flag() -> String {
    format!("-I{}", repository("runtime/include").display())
}

fn source(name: &str) -> String {
    let path = repository("tests/programs/timers").join(name);
    path.display().to_string()
}

fn without_mpi() -> Sandbox {
    Sandbox::new(Mpi::mpich().unwrap())
}

impl<'a> Program<'a> {
    fn build(sandbox: &'a Sandbox, name: &str, has_mpi: bool) -> Self {
        let (wrapper, plain) = match name.rsplit_once('.').unwrap().1 {
            "c" => ("mpicc", "gcc"),
            "cpp" => ("mpicxx", "g++"),
            _ => ("mpif90", "gfortran"),
        };
        let (compiler, flag) = match has_mpi {
            true => (sandbox.mpi.compiler(wrapper), "-DWITH_MPI"),
            false => (plain.to_owned(), "-UWITH_MPI"),
        };
        let (path, library) = (format!("../bin/{name}.exe"), built("librankprof.so"));
        (sandbox.command(&compiler))
            .args(&[&source(name), "-o", &path, flag, &include_flag()])
            .args(&["-DPROFILING_ON", "-D_GNU_SOURCE", "-O2", "-pthread"])
            .args(&["-Wall", "-Werror"])
            .arg(format!(
                "-Wl,-rpath,{}",
                library.parent().unwrap().display()
            ))
            // Or the linker drops MPI, all of whose calls our library defines too.
            .arg("-Wl,--no-as-needed")
            .arg(library)
            .succeeds();
        Self {
            sandbox,
            path,
            has_mpi,
        }
    }

    fn run(&self, case: &str) -> (Finished, Measured) {
        let finished = match self.has_mpi {
            true => self.sandbox.launch(2, &[&self.path, case]).succeeds(),
            false => self.sandbox.command(&self.path).arg(case).succeeds(),
        };
        (finished, self.sandbox.measured())
    }
}

fn own_calls(measured: &Measured, rank: u32) -> BTreeMap<&str, u64> {
    let mut calls = measured.calls(rank);
    calls.retain(|name, _| !name.starts_with("MPI_"));
    calls
}

/// The job has said just this besides where the profile is, and each rank has noted it.
#[track_caller]
fn assert_told(finished: &Finished, measured: &Measured, words: Option<&str>) {
    let mut messages = finished.messages();
    assert!(messages.pop().unwrap().starts_with("wrote the profile"));
    assert_eq!(messages.len(), words.iter().len(), "{messages:?}");
    assert!(
        words.is_none_or(|words| messages[0].contains(words)),
        "{messages:?}"
    );
    for rank in measured.ranks() {
        let notes = [1, 2].map(|number| measured.metadata(rank, &format!("{NOTE}{number}")));
        assert_eq!(notes, [messages.first().copied(), None]);
    }
}

fn known_answers(sandbox: &Sandbox) {
    check_known_answers(sandbox, true);
}

#[test]
fn known_answers_without_mpi() {
    check_known_answers(&without_mpi(), false);
}

fn check_known_answers(sandbox: &Sandbox, has_mpi: bool) {
    for (name, numbered) in [
        ("known.c", ["numbered[1]", "numbered[2]"]),
        ("known.cpp", ["numbered [1] Grid", "numbered [2] Grid"]),
        ("known.F90", ["numbered[1]", "numbered[2]"]),
    ] {
        let (finished, measured) = Program::build(sandbox, name, has_mpi).run("");
        assert_told(
            &finished,
            &measured,
            Some("TAU_TRACK_MEMORY_HERE has no effect"),
        );
        // The node that the program sets counts only without MPI.
        assert_eq!(measured.ranks(), if has_mpi { vec![0, 1] } else { vec![7] });
        let seen = finished.records("recursion");
        let seen = seen.iter().map(|words| words[0].parse().unwrap());
        let longest_seen = seen.fold(0.0, f64::max);
        for rank in measured.ranks() {
            let calls = BTreeMap::from([
                ("solve", 1),
                ("step", 3),
                ("recurse void (int)", 4),
                ("dynamic[0]", 1),
                ("dynamic[1]", 1),
                (numbered[0], 1),
                (numbered[1], 1),
                ("global", 1),
                ("global [ <n> = <5> ]", 1),
                ("io", 2),
                ("mesh", 4),
            ]);
            assert_eq!(own_calls(&measured, rank), calls, "{name}");
            let step = format!("{ROOT_TIMER} => solve => step");
            assert_eq!(measured.row(rank, &step).calls, 3);
            if has_mpi {
                assert_eq!(
                    measured
                        .row(rank, &format!("{step} => MPI_Barrier()"))
                        .calls,
                    3
                );
                assert_eq!(measured.row(rank, "MPI_Barrier()").calls, 3);
            }
            let recursion = measured.row(rank, "recurse void (int)");
            for time in [recursion.inclusive, recursion.exclusive] {
                assert!(
                    (39_900.0..longest_seen * 1.001).contains(&time),
                    "{name}: {time}"
                );
            }
            assert!(recursion.detail.unwrap().sum >= 99_800.0);
            check_events(&measured, rank);
            assert_eq!(measured.metadata(rank, "mesh size"), Some("64 x 64"));

            let dump = sandbox.path(&format!("early.{rank}.0.0"));
            let text = std::fs::read_to_string(&dump).unwrap();
            assert!(
                text.contains("\n\"step\" 3 ") && !text.contains("recurse"),
                "{text}"
            );
            std::fs::remove_file(dump).unwrap();
        }
    }
}

fn check_events(measured: &Measured, rank: u32) {
    let event = |name| {
        let row = measured.event(rank, name).unwrap();
        [row.count, row.min, row.max, row.mean, row.sum_of_squares]
    };
    assert_eq!(event("size"), [3.0, 1.0, 3.0, 2.0, 14.0]);
    assert_eq!(event("residual"), [4.0, 0.5, 8.0, 2.75, 67.5]);
    assert_eq!(event("residual : solve => step"), [3.0, 0.5, 1.5, 1.0, 3.5]);
}

/// Runs a case of `cases.c`, which must leave just these calls besides `main` and `later`.
#[track_caller]
fn check_case(
    program: &Program,
    case: &str,
    told: Option<&str>,
    calls: &[(&str, u64)],
) -> Finished {
    let (finished, measured) = program.run(case);
    assert_told(&finished, &measured, told);
    let calls = [calls, &[("main", 1), ("later", 1)]].concat();
    for rank in measured.ranks() {
        assert_eq!(
            own_calls(&measured, rank),
            calls.iter().copied().collect(),
            "{case}"
        );
        let parent = if case == "never-stopped" {
            "main => forgotten"
        } else {
            "main"
        };
        assert_eq!(
            measured
                .row(rank, &format!("{ROOT_TIMER} => {parent} => later"))
                .calls,
            1
        );
    }
    finished
}

fn mistakes(sandbox: &Sandbox) {
    check_mistakes(&Program::build(sandbox, "cases.c", true));
}

#[test]
fn mistakes_without_mpi() {
    let sandbox = without_mpi();
    let program = Program::build(&sandbox, "cases.c", false);
    check_mistakes(&program);
    check_case(
        &program,
        "main-never-stopped",
        Some("\"main\" was never stopped"),
        &[],
    );
}

fn check_mistakes(program: &Program) {
    let check = |case, told, calls: &[_]| check_case(program, case, Some(told), calls);
    check(
        "not-running",
        "\"wrong\" was stopped when it was not running",
        &[],
    );
    check(
        "overlap",
        "\"inner\" was still running when \"outer\"",
        &[("outer", 3), ("inner", 3)],
    );
    check("never-stopped", "\"forgotten\" was", &[("forgotten", 1)]);
    check("null-name", "null or empty name", &[("(no name)", 3)]);
    check("deep", "past a depth of", &[("deep", 10_000)]);
    check(
        "forgetful-threads",
        "\"short\" was never stopped",
        &[("short", 2000)],
    );
}

#[test]
fn bytes_are_added_and_a_warm_up_is_left_out() {
    let sandbox = without_mpi();
    for name in ["bytes.c", "bytes.F90"] {
        let (finished, measured) = Program::build(&sandbox, name, false).run("");
        assert_told(&finished, &measured, Some("a negative number of bytes"));
        assert_eq!(own_calls(&measured, 0), [("copy", 3)].into(), "{name}");
        let bytes = measured.row(0, "copy").detail.unwrap().bytes;
        assert_eq!(bytes, Some(3 * 5_000_000_024), "{name}");
    }
}

#[test]
fn every_thread_is_recorded_and_purged() {
    let sandbox = without_mpi();
    let program = Program::build(&sandbox, "cases.c", false);
    check_case(&program, "threads", None, &[("short", 2000)]);
    assert_eq!(sandbox.measured().threads(0).count(), 2001);
    check_case(&program, "purge", None, &[("across", 2), ("after", 1)]);
}

#[test]
fn the_lesser_calls_work() {
    let sandbox = without_mpi();
    let program = Program::build(&sandbox, "cases.c", false);
    check_case(&program, "null-handles", None, &[]);
    check_case(
        &program,
        "perfstubs",
        None,
        &[("handle", 1), ("string", 1), ("phase[0]", 1)],
    );
    let finished = check_case(&program, "queries", None, &[("asked", 1), ("child", 2)]);
    let answers = "answer asked 1 2 1\nanswer child 2 TIME\nanswer event 2 4 2 3 20\n";
    assert_eq!(finished.stdout, answers);
    check_case(
        &program,
        "snapshots",
        None,
        &[("TAU_PROFILE_SNAPSHOT()", 1)],
    );
    for name in ["snapshot-1-time_step_4.0.0.0", "dump-1.0.0.0", "dump.0.0.0"] {
        assert!(sandbox.path(name).exists(), "{:?}", sandbox.list(""));
    }
}

#[test]
fn an_exit_call_saves_the_profile() {
    let sandbox = without_mpi();
    let program = Program::build(&sandbox, "cases.c", false);
    let finished = sandbox.command(&program.path).arg("exit").finishes();
    assert_eq!(finished.status, Some(3));
    assert_eq!(
        sandbox.measured().calls(0),
        [("main", 1), ("later", 1)].into()
    );
    check_case(&program, "exit-and-go-on", None, &[]);
}

fn an_exit_call_does_not_hold_up_finalize(sandbox: &Sandbox) {
    check_case(
        &Program::build(sandbox, "cases.c", true),
        "exit-and-go-on",
        None,
        &[],
    );
    assert_eq!(
        sandbox.list(""),
        ["dump.0.0.0", "dump.1.0.0", "tauprofile.xml"]
    );
}

#[test]
fn with_profiling_off_nothing_is_said_or_written() {
    let sandbox = without_mpi();
    for (name, case) in [("known.cpp", ""), ("known.F90", ""), ("cases.c", "queries")] {
        let mut run = sandbox.command(&Program::build(&sandbox, name, false).path);
        assert_eq!(run.arg(case).env("TAU_PROFILE", "0").succeeds().stderr, "");
        assert_eq!(sandbox.list(""), [""; 0]);
    }
}

#[test]
fn the_header_is_clean_in_every_dialect_and_never_hooked() {
    let sandbox = without_mpi();
    let standards = ["c89", "c99", "c17", "c++98", "c++11", "c++20"];
    for compiler in ["gcc", "clang"]
        .into_iter()
        .filter(|compiler| has(compiler))
    {
        for standard in standards {
            let assembly = |flags: &[&str]| {
                let language = standard.trim_end_matches(char::is_numeric);
                (sandbox.command(compiler))
                    .args(&["-x", language, &format!("-std={standard}"), &include_flag()])
                    .args(&[
                        "-Wall",
                        "-Wextra",
                        "-pedantic",
                        "-Werror",
                        "-O0",
                        "-S",
                        "-o-",
                    ])
                    .args(flags)
                    .arg(source("dialects.c"))
                    .succeeds()
                    .stdout
            };
            let off = assembly(&[]);
            assert!(!off.contains("Tau_") && !off.contains("rankprof_"), "{off}");
            let on = assembly(&["-DPROFILING_ON", "-finstrument-functions"]);
            assert_eq!(on.contains("rankprof_end_scope"), standard.contains("++"));
            // A hook would need the function's address, and so its mangled name.
            for inline in [
                "14rankprof_scope",
                "13rankprof_text",
                "18rankprof_type_name",
            ] {
                assert!(!on.contains(inline), "{compiler} {standard} has {inline}");
            }
        }
    }
}

#[test]
fn fortran_calls_have_all_four_spellings() {
    let sandbox = without_mpi();
    let mut nm = sandbox.command("nm");
    let listing = nm
        .args(&["-D", "--defined-only", "-j"])
        .arg(built("librankprof.so"))
        .succeeds();
    let names: Vec<&str> = listing.stdout.lines().collect();
    let upper: Vec<_> = names
        .iter()
        .filter(|name| name.starts_with("TAU_") || name.starts_with("RANKPROF_"))
        .collect();
    assert!(upper.contains(&&"TAU_PROFILE_START"));
    for name in upper {
        for suffix in ["", "_", "__"] {
            assert!(
                names.contains(&&*(name.to_lowercase() + suffix)),
                "{name}{suffix}"
            );
        }
    }
}

#[test]
fn timers_and_instrumented_functions_share_a_tree() {
    let sandbox = without_mpi();
    (sandbox
        .command("instrument")
        .args(&["cxx", "-O0", "-g", "-o", "known"]))
    .arg(source("known.cpp"))
    .succeeds();
    let finished = sandbox.command("./known").succeeds();
    let measured = sandbox.measured();
    assert_told(&finished, &measured, Some("has no effect"));
    let calls = measured.calls(7);
    assert_eq!((calls["recurse void (int)"], calls["step"]), (4, 3));
    assert!(
        calls.keys().any(|name| name.contains("recurse(int)")),
        "{calls:?}"
    );
    assert!(
        calls.keys().all(|name| !name.contains("rankprof")),
        "{calls:?}"
    );
}
