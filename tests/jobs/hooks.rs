//! Compiler instrumentation keeps the call tree right, and the program's results as they were.

use std::collections::BTreeMap;

use rankprof_profile::names::{PATH_SEPARATOR, ROOT_TIMER};
use rankprof_tests::{Measured, Mpi, Row, Sandbox, repository, test_with};

test_with!(both: shapes_of_functions, shapes_with_link_time_optimisation);

/// Makes a test for gcc and one for clang.
macro_rules! test_with_compilers {
    ($($test:ident),+) => {$(
        mod $test {
            #[test]
            fn gcc() {
                super::$test(&super::serial(), ["gcc", "g++"]);
            }

            #[test]
            fn clang() {
                super::$test(&super::serial(), ["clang", "clang++"]);
            }
        }
    )+};
}
test_with_compilers!(
    jumps_and_signals,
    exceptions_and_openmp,
    throttling_and_depth,
    libraries,
    after_a_purge,
    timers_that_outlive_their_function
);

fn serial() -> Sandbox {
    Sandbox::new(Mpi::openmpi().unwrap())
}

/// Runs `instrument cc`, `cxx` or `fc`. An argument with a source file's ending is one of ours.
fn build(sandbox: &Sandbox, wrapper: &str, compiler: &str, arguments: &str) {
    let mut command = sandbox.command("instrument");
    command
        .args(&[wrapper, "-O2", "-g", "-pthread"])
        .env(&format!("RANKPROF_{}", wrapper.to_uppercase()), compiler);
    for argument in arguments.split(' ') {
        match argument.rsplit_once('.') {
            Some((_, "c" | "cpp" | "f90")) => {
                command.arg(repository("tests/programs/hooks").join(argument))
            }
            _ => command.arg(argument),
        };
    }
    command.succeeds();
}

/// A thread's rows without source locations. Call paths are `a/b/c`, and start at the root's `/`.
fn rows(measured: &Measured, thread: usize) -> BTreeMap<String, Row> {
    let short = |name: &str| match name.split_once(" [{") {
        Some((function, rest)) => function.to_owned() + rest.split_once("}]").unwrap().1,
        None => name.replace(ROOT_TIMER, ""),
    };
    let rows = measured.rows(&measured.0.threads[thread]).into_iter();
    rows.map(|(name, row)| {
        (
            name.split(PATH_SEPARATOR)
                .map(short)
                .collect::<Vec<_>>()
                .join("/"),
            row,
        )
    })
    .collect()
}

#[track_caller]
fn assert_calls(rows: &BTreeMap<String, Row>, expected: &[(&str, u64)]) {
    for &(path, calls) in expected {
        let found = rows.get(path).map_or(0, |row| row.calls);
        let all: BTreeMap<_, _> = rows
            .iter()
            .filter(|(path, _)| path.len() < 70)
            .map(|(path, row)| (path, row.calls))
            .collect();
        assert_eq!(found, calls, "{path} among {all:#?}");
    }
}

/// Every tick is in exactly one timer's exclusive time.
#[track_caller]
fn assert_times_add_up(rows: &BTreeMap<String, Row>) {
    let flat = rows.iter().filter(|(path, _)| !path.contains('/'));
    let (sum, whole) = (
        flat.map(|(_, row)| row.exclusive).sum::<f64>(),
        rows[""].inclusive,
    );
    assert!((sum - whole).abs() < 1.0, "{sum} of {whole}");
}

fn shapes_of_functions(sandbox: &Sandbox) {
    shapes(sandbox, "-O3");
}

fn shapes_with_link_time_optimisation(sandbox: &Sandbox) {
    shapes(sandbox, "-flto -no-pie -fcf-protection -Wl,-z,now");
}

fn shapes(sandbox: &Sandbox, flags: &str) {
    build(
        sandbox,
        "cc",
        &sandbox.mpi.compiler("mpicc"),
        &format!("{flags} shapes.c other_file.c -o app"),
    );
    let finished = sandbox.launch(2, &["./app"]).succeeds();
    assert_eq!(finished.records("passed")[0].join(" "), "1 2 3 4 5 6 7 0.5");
    let measured = sandbox.measured();
    let rows = rows(&measured, 1);
    assert_calls(
        &rows,
        &[
            ("/main/MPI_Init()", 1),
            ("/main/same_name/leaf", 3),
            ("/main/other_file/same_name", 6),
            ("/main/cloned", 9),
            ("/main/ends_in_a_chain/ends_in_a_call/leaf", 3),
            ("/main/ends_in_a_pointer/leaf", 3),
            ("/main/ends_in_libc", 3),
            ("/main/leaf", 3),
            ("/main/ends_in_mpi/MPI_Barrier()", 3),
            ("/main/descend/descend/descend/descend", 1),
            ("/main/even/odd/even", 1),
            ("/main/MPI_Finalize()", 1),
            ("leaf", 12),
            ("descend", 4),
            ("even", 50),
            ("odd", 50),
        ],
    );
    assert!(rows["ends_in_libc"].exclusive >= 15e3);
    // Recursion adds only its outermost call.
    assert_eq!(rows["descend"].inclusive, rows["/main/descend"].inclusive);
    assert!(rows["/main/descend/descend/descend/descend"].exclusive >= 20e3);

    let located = |file: &str, line| {
        format!(
            "same_name [{{{}}} {{{line},0}}]",
            repository("tests/programs/hooks").join(file).display()
        )
    };
    for rank in 0..2 {
        assert_eq!(measured.row(rank, &located("shapes.c", 7)).calls, 3);
        assert_eq!(measured.row(rank, &located("other_file.c", 3)).calls, 6);
    }
}

fn jumps_and_signals(sandbox: &Sandbox, [cc, _]: [&str; 2]) {
    build(sandbox, "cc", cc, "jumps.c -o app");
    sandbox.command("./app").env("TAU_THROTTLE", "0").succeeds();
    let measured = sandbox.measured();
    let main = rows(&measured, 0);
    assert_calls(
        &main,
        &[
            ("/main/recovers/middle/jumps", 1),
            ("/main/recovers/many_arguments", 1),
            ("main", 1),
            ("leaf", 3),
            ("yields", 1),
        ],
    );
    assert!(main["recovers"].exclusive >= 100e3);
    assert_times_add_up(&main);
    for thread in 1..3 {
        assert_calls(
            &rows(&measured, thread),
            &[
                ("/allocates_under_signals/many_arguments", 50_000),
                ("allocates_under_signals", 1),
            ],
        );
    }
}

fn exceptions_and_openmp(sandbox: &Sandbox, [_, cxx]: [&str; 2]) {
    build(sandbox, "cxx", cxx, "-fopenmp exceptions.cpp -o app");
    assert_eq!(sandbox.command("./app").succeeds().messages().len(), 1);
    let measured = sandbox.measured();
    let main = rows(&measured, 0);
    assert_calls(
        &main,
        &[
            (
                "/main/solver::recover()/solver::attempt()/void solver::fail<int>(int)",
                1,
            ),
            ("/main/solver::recover()/solver::leaf(int)", 1),
            ("solver::Guard::~Guard()", 1),
            ("solver::leaf(int)", 11),
        ],
    );
    let in_region = |path: &&String| {
        path.starts_with("/main/solver::ends_in_a_region()/") && path.ends_with("leaf(int)")
    };
    assert_eq!(
        main.keys().filter(in_region).count(),
        1,
        "{:#?}",
        main.keys()
    );
    assert!(main["solver::recover()"].exclusive >= 100e3);
    assert_times_add_up(&main);
    for thread in 1..3 {
        assert_calls(&rows(&measured, thread), &[("solver::leaf(int)", 10)]);
    }
}

fn throttling_and_depth(sandbox: &Sandbox, [cc, _]: [&str; 2]) {
    build(sandbox, "cc", cc, "hot.c -o app");
    let finished = sandbox
        .command("./app")
        .env("TAU_THROTTLE_PERCALL", "15")
        .succeeds();
    assert!(matches!(finished.messages()[..], [note, _] if note.contains("past a depth of 256")));
    let found = rows(&sandbox.measured(), 0);
    assert!((100_000..103_000).contains(&found["tiny [THROTTLED]"].calls));
    assert_calls(
        &found,
        &[
            ("tiny", 0),
            ("/main/kernel", 101),
            ("plunge", 10_000),
            ("bottom", 1),
        ],
    );
    assert!(found["bottom"].exclusive >= 30e3 && found["plunge"].inclusive >= 30e3);
    assert_times_add_up(&found);

    sandbox
        .command("./app")
        .env("TAU_THROTTLE", "off")
        .succeeds();
    assert_calls(
        &rows(&sandbox.measured(), 0),
        &[("/main/kernel/tiny", 303_000)],
    );
}

fn libraries(sandbox: &Sandbox, [cc, _]: [&str; 2]) {
    for name in ["first", "second"] {
        build(
            sandbox,
            "cc",
            cc,
            &format!("-shared -fPIC -DNAME={name} plugin.c -o {name}.so"),
        );
    }
    build(
        sandbox,
        "cc",
        cc,
        "-shared -fPIC other_file.c -o libother.so",
    );
    build(
        sandbox,
        "cc",
        cc,
        "loader.c -L. -lother -Wl,-rpath,$ORIGIN -o app",
    );
    sandbox.command("./app").succeeds();
    let expected = [
        ("/main/other_file/same_name", 2),
        ("/main/run/first", 3),
        ("/main/run/second", 2),
        ("run", 5),
    ];
    assert_calls(&rows(&sandbox.measured(), 0), &expected);
}

fn after_a_purge(sandbox: &Sandbox, [cc, _]: [&str; 2]) {
    build(sandbox, "cc", cc, "purged.c -o app");
    sandbox.command("./app").succeeds();
    let rows = rows(&sandbox.measured(), 0);
    assert_calls(&rows, &[("tiny", 5), ("forgotten", 1)]);
    assert!(rows["forgotten"].detail.as_ref().unwrap().min >= 50e3);
}

fn timers_that_outlive_their_function(sandbox: &Sandbox, [cc, _]: [&str; 2]) {
    build(sandbox, "cc", cc, "helpers.c -o app");
    let finished = sandbox.command("./app").succeeds();
    assert!(
        matches!(finished.messages()[..], [note, _] if note.contains("\"forgotten\" was never stopped"))
    );
    let rows = rows(&sandbox.measured(), 0);
    assert_calls(
        &rows,
        &[
            ("region", 3),
            ("/main/timed_well/region/work", 3),
            ("begin", 1003),
            ("end", 4),
            ("forgotten", 1000),
            ("/main/work", 1),
        ],
    );
    assert!(rows["region"].detail.as_ref().unwrap().min >= 10e3);
    assert_times_add_up(&rows);
}

#[test]
fn fortran_procedures() {
    let sandbox = serial();
    let source = repository("tests/programs/hooks/procedures.f90");
    sandbox
        .command("gfortran")
        .args(&["-O2", "-o", "plain"])
        .arg(source)
        .succeeds();
    build(
        &sandbox,
        "fc",
        "gfortran",
        "-fno-inline procedures.f90 -o app",
    );
    assert_eq!(
        sandbox.command("./app").succeeds().stdout,
        sandbox.command("./plain").succeeds().stdout
    );
    let rows = rows(&sandbox.measured(), 0);
    let calls_ending_in = |end: &str| {
        rows.iter()
            .find(|(path, _)| path.ends_with(end))
            .map(|(_, row)| row.calls)
    };
    assert_eq!(
        calls_ending_in("/physics::advance/report"),
        Some(2),
        "{:#?}",
        rows.keys()
    );
    assert_eq!(calls_ending_in("accumulate"), Some(30));
    assert_times_add_up(&rows);

    sandbox.write("select", "BEGIN_EXCLUDE_LIST\nREPORT\nEND_EXCLUDE_LIST\n");
    sandbox
        .command("./app")
        .env("TAU_SELECT_FILE", "select")
        .succeeds();
    assert_calls(
        &self::rows(&sandbox.measured(), 0),
        &[("report", 0), ("physics::advance", 2)],
    );
}

/// With no such compilers at hand, the program calls their hooks itself.
#[test]
fn hooks_of_other_compilers() {
    let sandbox = serial();
    build(
        &sandbox,
        "cc",
        "gcc",
        "--rankprof-no-functions other_compilers.c -o app",
    );
    sandbox.command("./app").succeeds();
    assert_calls(
        &rows(&sandbox.measured(), 0),
        &[("/as_cray", 1), ("/as_cray/as_xl", 2)],
    );
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_hooks_keep_every_register() {
    let sandbox = serial();
    build(&sandbox, "cc", "gcc", "registers.c -o app");
    sandbox
        .command("./app")
        .env("TAU_THROTTLE_NUMCALLS", "2000")
        .succeeds();
    let rows = rows(&sandbox.measured(), 0);
    assert!(
        rows.keys()
            .any(|name| name.starts_with("probe_") && name.ends_with("[THROTTLED]"))
    );
}
