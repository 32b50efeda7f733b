//! Select files, from the compiler wrapper or the launcher to the profile.

use rankprof_profile::names;
use rankprof_tests::{Finished, Sandbox, repository, test_with};

test_with!(both: a_file_means_the_same_at_build_time_and_at_run_time);
test_with!([mpich]:
    the_file_of_a_run_replaces_that_of_the_build,
    a_library_follows_the_executable_unless_it_has_its_own,
    entries_with_no_effect_are_named_once,
    standard_types_match_as_people_spell_them,
    other_parameters_and_inlined_calls_are_each_named,
    the_body_of_fortran_entries_goes_with_its_procedure,
    an_included_function_is_not_throttled_and_a_suggestion_excludes_it,
);

const C: &[&str] = &["sort.c", "other.c"];

fn list(section: &str, entries: &str) -> String {
    format!("BEGIN_{section}_LIST\n{entries}\nEND_{section}_LIST\n")
}

/// Builds `a.out` from files of `tests/programs/select`.
fn build(sandbox: &Sandbox, wrapper: &str, sources: &[&str], flags: &[&str]) -> Finished {
    let mut run = sandbox.command("instrument");
    for (variable, compiler) in [("CC", "mpicc"), ("CXX", "mpicxx"), ("FC", "mpif90")] {
        run.env(
            &format!("RANKPROF_{variable}"),
            sandbox.mpi.compiler(compiler),
        );
    }
    run.args(&[wrapper, "-O2"]);
    for source in sources {
        run.arg(repository("tests/programs/select").join(source));
    }
    run.args(flags).succeeds()
}

/// The timers that ran, without their places.
fn timers(sandbox: &Sandbox) -> Vec<String> {
    let measured = sandbox.measured();
    let names = measured.calls(0).into_keys();
    names
        .map(|name| name.split(" [{").next().unwrap().to_owned())
        .collect()
}

fn run(sandbox: &Sandbox, select: &str) -> Vec<String> {
    sandbox
        .command("./a.out")
        .env("TAU_SELECT_FILE", select)
        .succeeds();
    timers(sandbox)
}

fn a_file_means_the_same_at_build_time_and_at_run_time(sandbox: &Sandbox) {
    let cases: [(_, &[_], _, &[_]); 3] = [
        (
            "cc",
            C,
            list("INCLUDE", "\"#sort#\"\nhelper")
                + &list("EXCLUDE", "void sort_#(int *) C")
                + &list("FILE_EXCLUDE", "oth*.c"),
            &["helper", "quicksort"],
        ),
        (
            "cxx",
            &["matmult_t.cpp"],
            list(
                "INCLUDE",
                "void initialize(int **, int, int)\nReal_t mesh::Domain::at(size_t) const",
            ),
            &[
                "initialize(int**, int, int)",
                "mesh::Domain::at(unsigned long) const",
            ],
        ),
        (
            "fc",
            &["nwchem.f90"],
            list("INCLUDE", "NWCHEM\nPHYSICS::MD_FORCES\nTASK"),
            &[
                "nwchem",
                "physics::md_forces",
                "task (OpenMP region 0)",
                "task",
            ],
        ),
    ];
    for (wrapper, sources, text, expected) in cases {
        sandbox.write("select.tau", text);
        let flags = ["-fopenmp", "-fno-inline", "-optTauSelectFile=select.tau"];
        build(sandbox, wrapper, sources, &flags);
        assert_eq!(run(sandbox, ""), expected);
        build(sandbox, wrapper, sources, &flags[..2]);
        assert!(run(sandbox, "").len() > expected.len());
        assert_eq!(run(sandbox, "select.tau"), expected);
    }
}

fn the_file_of_a_run_replaces_that_of_the_build(sandbox: &Sandbox) {
    sandbox.write("build.tau", list("INCLUDE", "quicksort"));
    sandbox.write("run.tau", list("INCLUDE", "other"));
    build(sandbox, "cc", C, &["-flto", "-optTauSelectFile=build.tau"]);
    assert_eq!(run(sandbox, "run.tau"), ["other"]);
    let finished = sandbox
        .command("instrument")
        .args(&["run", "--select", "absent.tau", "./a.out"])
        .succeeds();
    assert!(
        finished
            .stderr
            .contains("\"absent.tau\" is not used: No such file"),
        "{}",
        finished.stderr
    );
    assert_eq!(timers(sandbox), ["quicksort"]);
}

fn a_library_follows_the_executable_unless_it_has_its_own(sandbox: &Sandbox) {
    sandbox.write("program.tau", list("INCLUDE", "quicksort\nother"));
    sandbox.write("library.tau", list("INCLUDE", "shared_name"));
    let library = [
        "-shared",
        "-fPIC",
        "-olibother.so",
        "-optTauSelectFile=library.tau",
    ];
    build(sandbox, "cc", &["other.c"], &library[..3]);
    build(
        sandbox,
        "cc",
        &["sort.c"],
        &["./libother.so", "-optTauSelectFile=program.tau"],
    );
    assert_eq!(run(sandbox, ""), ["other", "quicksort"]);
    build(sandbox, "cc", &["other.c"], &library);
    assert_eq!(run(sandbox, ""), ["quicksort", "shared_name"]);
}

fn entries_with_no_effect_are_named_once(sandbox: &Sandbox) {
    sandbox.write(
        "select.tau",
        list("INCLUDE", "#tiny#\nmain\ntwice\nonly_on_rank_1\nabsent"),
    );
    let built = build(sandbox, "cc", &["hot.c"], &["-optTauSelectFile=select.tau"]);
    assert!(
        built.stderr.contains("`#tiny#` (line 2)"),
        "{}",
        built.stderr
    );
    let finished = sandbox
        .profile(2, &["--select", "select.tau", "./a.out"])
        .succeeds();
    let mut messages = finished.messages();
    messages.retain(|message| message.contains("select.tau"));
    let expected = [
        "`#tiny#` (line 2)",
        "included `absent`; to keep",
        "inlined the included `twice`; to keep",
    ];
    assert_eq!(messages.len(), expected.len(), "{messages:#?}");
    for (message, part) in messages.iter().zip(expected) {
        assert!(message.contains(part), "{message}");
    }
    assert!(
        sandbox
            .measured()
            .metadata(0, &format!("{}3", names::NOTE))
            .is_some()
    );
    assert_eq!(timers(sandbox), ["MPI_Finalize()", "MPI_Init()", "main"]);
}

fn standard_types_match_as_people_spell_them(sandbox: &Sandbox) {
    build(sandbox, "cxx", &["standard.cpp"], &[]);
    for size in ["3", "3ul", "3UL"] {
        let entries = format!(
            "void list(const std::vector<double> &)
            void table(const std::map<int, int> &)
            void owner(const std::unique_ptr<int> &)
            void point(const std::array<double, {size}> &)
            nested(const std::unordered_map<std::string, std::vector<int> > &)
            any(const std::vector<T, Allocator> &)"
        );
        sandbox.write("select.tau", list("INCLUDE", &entries));
        let timers = run(sandbox, "select.tau");
        let names: Vec<_> = timers
            .iter()
            .filter_map(|it| it.split('(').next())
            .collect();
        assert_eq!(names, ["any", "list", "nested", "owner", "point", "table"]);
        assert!(
            timers[4].contains('3') && timers[5].contains("less"),
            "{timers:?}"
        );
    }
}

fn other_parameters_and_inlined_calls_are_each_named(sandbox: &Sandbox) {
    build(sandbox, "cxx", &["standard.cpp"], &[]);
    sandbox.write(
        "select.tau",
        list("INCLUDE", "list(const std::vector<float> &)\nsmall\nowner"),
    );
    let finished = sandbox
        .profile(1, &["--select", "select.tau", "./a.out"])
        .succeeds();
    let mut messages = finished.messages();
    messages.retain(|message| message.contains("select.tau"));
    let [inlined, other] = &messages[..] else {
        panic!("{messages:#?}");
    };
    assert!(
        inlined.contains("inlined some calls of the included `small()`;"),
        "{inlined}"
    );
    assert!(
        other.contains("parameters do not in `list(")
            && other.contains("has `list(std::vector<double"),
        "{other}"
    );
}

fn the_body_of_fortran_entries_goes_with_its_procedure(sandbox: &Sandbox) {
    build(sandbox, "fc", &["entry.f90"], &["-fno-inline"]);
    let body = "first (ENTRY body)";
    for (entry, expected) in [("FIRST", &[body, "first"][..]), (body, &[body])] {
        sandbox.write("select.tau", list("INCLUDE", entry));
        assert_eq!(run(sandbox, "select.tau"), expected);
    }
}

fn an_included_function_is_not_throttled_and_a_suggestion_excludes_it(sandbox: &Sandbox) {
    let calls_of_tiny = |flags: &[&str]| {
        sandbox
            .profile(1, &[flags, &["./a.out"]].concat())
            .succeeds();
        let measured = sandbox.measured();
        let mut calls = measured.calls(0).into_iter();
        calls
            .find(|(name, _)| name.starts_with("tiny"))
            .map(|(name, calls)| (name.ends_with("[THROTTLED]"), calls))
    };
    build(sandbox, "cc", &["hot.c"], &[]);
    sandbox.write("keep.tau", list("INCLUDE", "tiny"));
    assert_eq!(
        calls_of_tiny(&["--select", "keep.tau"]),
        Some((false, 500_000))
    );
    assert!(calls_of_tiny(&[]).unwrap().0);
    sandbox
        .command("analyze")
        .args(&["select", ".", "-o", "suggested.tau"])
        .succeeds();
    assert_eq!(calls_of_tiny(&["--select", "suggested.tau"]), None);
    assert_eq!(timers(sandbox), ["MPI_Finalize()", "MPI_Init()", "main"]);
}
