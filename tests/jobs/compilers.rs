//! `instrument cc`, `cxx` and `fc` as compilers.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use rankprof_tests::{Finished, Measured, Run, Sandbox, repository, skip, test_with};

test_with!(both: plain_mpirun_and_instrument_run_give_the_same_counts);
test_with!([mpich]:
    every_linker_and_way_of_linking_keeps_the_hooks,
    a_select_file_given_for_one_object_reaches_the_program,
    a_select_file_given_for_the_link_reaches_the_program,
    every_kind_of_call_passes_with_warnings_as_errors,
    inlining_is_left_alone_where_it_changes_rounding,
    every_call_is_counted_once_under_its_own_name,
    only_fortran_loses_its_tail_calls,
    failures_and_signals_are_the_compilers_own,
    what_cannot_work_is_refused,
    a_notice_is_given_once_for_many_sources,
    a_wrapper_inside_a_wrapper_adds_nothing,
    other_compilers_get_their_own_flag_or_a_notice,
);

pub const WITHOUT_STEPS: &str =
    "BEGIN_EXCLUDE_LIST\nc_step\ncxx_step\nfortran_step\nEND_EXCLUDE_LIST\n";
const GCC: [&str; 2] = ["gcc", "g++"];
const CLANG: [&str; 2] = ["clang", "clang++"];

pub fn copy_project(sandbox: &Sandbox) {
    for entry in fs::read_dir(repository("tests/programs/project")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), sandbox.path("").join(entry.file_name())).unwrap();
    }
    sandbox.write("steps.tau", WITHOUT_STEPS);
}

/// A shell line, with the sandbox's MPI behind the wrappers.
pub fn shell(sandbox: &Sandbox, line: &str) -> Run {
    let mut run = sandbox.command("sh");
    for (variable, name) in [
        ("RANKPROF_CC", "mpicc"),
        ("RANKPROF_CXX", "mpicxx"),
        ("RANKPROF_FC", "mpif90"),
    ] {
        run.env(variable, sandbox.mpi.compiler(name));
    }
    run.env("XDG_CACHE_HOME", "").args(&["-ec", line]);
    run
}

/// The calls of the project's steps, which tell whether each language has hooks and is selected.
pub fn steps(measured: &Measured) -> [u64; 3] {
    let calls = calls_by_bare_name(measured);
    assert_eq!(calls.get("main"), Some(&1), "{calls:?}");
    ["c_step", "cxx_step", "fortran_step"].map(|name| calls.get(name).copied().unwrap_or(0))
}

fn calls_by_bare_name(measured: &Measured) -> BTreeMap<String, u64> {
    let bare = |name: &str| name.split([' ', '(']).next().unwrap().to_lowercase();
    let calls = measured.calls(0).into_iter();
    calls.map(|(name, calls)| (bare(name), calls)).collect()
}

/// Builds the project with no MPI and no messages, and runs it. `extra` has flags for the C, C++
/// and Fortran parts and for the link.
#[track_caller]
fn serial_steps(
    sandbox: &Sandbox,
    [cc, cxx]: [&str; 2],
    flags: &str,
    extra: [&str; 4],
) -> [u64; 3] {
    let [c, cpp, fortran, link] = extra;
    // Only gcc's linker plug-in reads gfortran's intermediate code.
    let fortran_flags = if cc == "gcc" { flags } else { "-O2" };
    let line = format!(
        "export RANKPROF_CC={cc} RANKPROF_CXX={cxx} RANKPROF_FC=gfortran; rm -f parts.a tauprofile.xml
         instrument cc {flags} -DSERIAL -c main.c
         instrument cc {flags} {c} -c c_part.c
         instrument cxx {flags} {cpp} -c cxx_part.cpp
         instrument fc {fortran_flags} {fortran} -c fortran_part.f90
         ar rcs parts.a c_part.o cxx_part.o fortran_part.o
         instrument cxx {flags} main.o parts.a {link} -o app"
    );
    assert_eq!(shell(sandbox, &line).succeeds().stderr, "", "{line}");
    sandbox.command("./app").succeeds();
    steps(&sandbox.measured())
}

fn plain_mpirun_and_instrument_run_give_the_same_counts(sandbox: &Sandbox) {
    copy_project(sandbox);
    let line = "$RANKPROF_CC -O2 main.c c_part.c cxx_part.cpp fortran_part.f90 -lstdc++ -o plain
        instrument cc -O2 -c main.c c_part.c
        instrument cxx -O2 -shared -fPIC cxx_part.cpp -o libpart.so
        instrument fc -O2 fortran_part.f90 main.o c_part.o -Wl,--as-needed ./libpart.so -o app";
    assert_eq!(shell(sandbox, line).succeeds().stderr, "");
    let plain = sandbox.launch(2, &["./plain"]).succeeds().stdout;
    for mut job in [
        sandbox.launch(2, &["./app"]),
        sandbox.profile(2, &["./app"]),
    ] {
        assert_eq!(job.succeeds().stdout, plain);
        let measured = sandbox.measured();
        assert_eq!(steps(&measured), [3, 3, 3]);
        let calls = measured.calls(1);
        assert_eq!(calls["MPI_Allreduce()"], 1);
        assert!(
            calls.keys().any(|name| name.contains("c_part.c} {5,")),
            "{calls:?}"
        );
        fs::remove_file(sandbox.path("tauprofile.xml")).unwrap();
    }
    assert!(!sandbox.path("gmon.out").exists());
}

fn every_linker_and_way_of_linking_keeps_the_hooks(sandbox: &Sandbox) {
    copy_project(sandbox);
    for (compilers, flags, link) in [
        (
            GCC,
            "-O2 -D_FORTIFY_SOURCE=2",
            "-static-libstdc++ -static-libgcc -no-pie",
        ),
        (GCC, "-O2", "-fuse-ld=lld -static-libstdc++"),
        (GCC, "-O2 -flto", "-fuse-ld=gold -lc"),
        (GCC, "-O2 -flto", "-static-libstdc++ -lc"),
        (CLANG, "-O2 -flto", "-fuse-ld=lld -lc"),
        (CLANG, "-O2 -flto=thin", "-lc"),
    ] {
        let found = serial_steps(sandbox, compilers, flags, ["", "", "", link]);
        assert_eq!(found, [3, 3, 3], "{compilers:?} {flags} {link}");
    }
}

fn a_select_file_given_for_one_object_reaches_the_program(sandbox: &Sandbox) {
    copy_project(sandbox);
    let select = "-optTauSelectFile=steps.tau";
    let collect = "-Wl,--gc-sections";
    for (compilers, flags, extra) in [
        (
            GCC,
            "-O2 -pipe -ffunction-sections",
            [select, "", "", collect],
        ),
        (
            GCC,
            "-O2",
            [
                "",
                "",
                select,
                "-fuse-ld=gold -Wl,--gc-sections,--strip-debug",
            ],
        ),
        (
            GCC,
            "-O2 -flto",
            ["", select, "", "-Wl,--gc-sections 2>warnings"],
        ),
        (
            CLANG,
            "-O2 -Wall -pedantic -Werror",
            ["", select, "", collect],
        ),
        (
            CLANG,
            "-O2 -flto",
            [select, "", "", "-fuse-ld=lld -Wl,--gc-sections"],
        ),
    ] {
        let found = serial_steps(sandbox, compilers, flags, extra);
        assert_eq!(found, [0, 0, 0], "{compilers:?} {flags} {extra:?}");
    }

    // gfortran's -flto keeps it only if all the objects that were made with -flto have it.
    let fortran = format!("-flto {select}");
    let found = serial_steps(
        sandbox,
        GCC,
        "-O2 -pipe",
        ["", "", &fortran, "-flto -Wl,--gc-sections"],
    );
    assert_eq!(found, [0, 0, 0]);
}

fn a_select_file_given_for_the_link_reaches_the_program(sandbox: &Sandbox) {
    copy_project(sandbox);
    for (compilers, flags, linker) in [
        (GCC, "-O2 -flto", "bfd"),
        (CLANG, "-O2", "lld"),
        (GCC, "-O2 --rankprof-select=steps.tau", "gold"),
    ] {
        let link = format!("--rankprof-select=steps.tau -fuse-ld={linker} -Wl,--gc-sections");
        let found = serial_steps(sandbox, compilers, flags, ["", "", "", &link]);
        assert_eq!(found, [0, 0, 0], "{compilers:?} {flags} {linker}");
        let dump = shell(sandbox, "readelf -lW -p .rankprof.select app")
            .succeeds()
            .stdout;
        assert_eq!(dump.matches("cxx_step").count(), 1, "{dump}");
        assert!(!dump.contains("RWE"), "{dump}");
    }
}

fn every_kind_of_call_passes_with_warnings_as_errors(sandbox: &Sandbox) {
    copy_project(sandbox);
    sandbox.write(
        "on.c",
        "#include <TAU.h>\n#ifdef PROFILING_ON\nint is_on;\n#endif\n",
    );
    sandbox.write("empty.S", "");
    sandbox.write("outer.rsp", "-O2 '@inner one.rsp'\r\n");
    sandbox.write("inner one.rsp", "-c -optKeepFiles c_part.c -o \"c part.o\"");
    let line = r#"cc="instrument cc -Wall -Wextra -Werror --rankprof-select=steps.tau"
        $cc -E on.c | grep -q is_on
        test "$($cc -optLinkOnly -E on.c | grep -c is_on)" = 0
        $cc -M on.c | grep -q TAU.h
        $cc -fsyntax-only on.c
        $cc -MD -MF on.d -c on.c; grep -q TAU.h on.d
        $cc -E on.c -o on.i; $cc -optTauSelectFile= -c on.i
        $cc -c empty.S
        $cc -x c-header on.c -o on.pch
        $cc -S c_part.c; grep -qE '__fentry__|__cyg_profile' c_part.s; $cc -c c_part.s
        $cc @outer.rsp
        instrument cxx "$RANKPROF_CC" -c cxx_part.cpp; instrument fc -c fortran_part.f90
        $cc -r "c part.o" cxx_part.o fortran_part.o -o parts.o
        nm -u parts.o | grep -qE '__return__|__cyg_profile'
        $cc -DSERIAL parts.o -lstdc++ -o app -x c - < main.c
        test "$($cc --version)" = "$($RANKPROF_CC --version)"
        test "$(instrument cc -v 2>&1)" = "$($RANKPROF_CC -v 2>&1)"
        eval "$($cc -show -DSERIAL -c main.c)"; nm main.o | grep -qE '__return__|__cyg_profile'"#;
    for compiler in ["gcc", "clang"] {
        let built = shell(sandbox, line).env("RANKPROF_CC", compiler).succeeds();
        assert_eq!(built.stderr, "");
        sandbox.command("./app").succeeds();
        assert_eq!(steps(&sandbox.measured()), [0, 0, 0]);
    }
}

fn inlining_is_left_alone_where_it_changes_rounding(sandbox: &Sandbox) {
    if !fs::read_to_string("/proc/cpuinfo")
        .unwrap()
        .contains(" fma ")
    {
        return skip("this processor is not an x86-64 with FMA");
    }
    let result = |compiler: &str| {
        let line = format!("{compiler} -O2 \"$0\"; ./a.out");
        shell(sandbox, &line)
            .arg(repository("tests/programs/called_once.c"))
            .succeeds()
    };
    let is_timed = || calls_by_bare_name(&sandbox.measured()).contains_key("product");
    let plain = result("gcc -mfma").stdout;
    assert_ne!(
        result("gcc -mfma -fno-inline-functions-called-once").stdout,
        plain
    );

    let wrapped = result("instrument cc gcc -mfma");
    assert_eq!(wrapped.stdout, plain);
    assert!(wrapped.stderr.contains("can change rounding") && !is_timed());
    assert_eq!(result("instrument cc gcc").stdout, result("gcc").stdout);
    assert!(is_timed());

    let text = fs::read_to_string(repository("tests/programs/called_once.c")).unwrap();
    let attribute = "__attribute__((target(\"fma\")))";
    let marked = (text.replace("static", &format!("{attribute} static")))
        .replace("int main", &format!("{attribute} int main"));
    let pragma = format!("#pragma GCC target(\"fma\")\n{text}");
    for (source, flags, risk) in [
        (&pragma, "", "-fno-inline-functions-called-once"),
        (&pragma, "-flto", "-fno-inline-functions-called-once"),
        (&marked, "", "-fno-inline-functions-called-once"),
        (&text, "-mfpmath=387", "-fno-inline-functions-called-once"),
        (&text, "-mfma -DTWINS", "-fno-ipa-icf"),
    ] {
        sandbox.write("loose.c", source);
        let result = |cc: &str| {
            let line = format!("{cc} -O2 {flags} -c loose.c; {cc} -O2 {flags} loose.o; ./a.out");
            shell(sandbox, &line).succeeds().stdout
        };
        let plain = result("gcc");
        assert_ne!(result(&format!("gcc {risk}")), plain, "{flags} {risk}");
        assert_eq!(result("instrument cc gcc"), plain, "{flags} {source}");
    }
}

fn every_call_is_counted_once_under_its_own_name(sandbox: &Sandbox) {
    let build = |compiler: &str| {
        let line = format!("rm -f tauprofile.xml; instrument cc {compiler} -O2 \"$0\"; ./a.out");
        shell(sandbox, &line)
            .arg(repository("tests/programs/twins.c"))
            .succeeds()
    };
    for compiler in [
        "gcc",
        "gcc -flto",
        "gcc -finstrument-functions",
        "clang -finstrument-functions",
    ] {
        build(compiler);
        let calls = calls_by_bare_name(&sandbox.measured());
        assert_eq!(
            ["main", "flux_x", "flux_y"].map(|name| calls[name]),
            [1, 1, 2],
            "{compiler}"
        );
    }
    assert!(
        build("gcc -masm=intel")
            .stderr
            .contains("-masm=intel are not timed")
    );
}

fn only_fortran_loses_its_tail_calls(sandbox: &Sandbox) {
    sandbox.write("last.f90", "subroutine last\ncall library\nend\n");
    sandbox.write(
        "last.c",
        "void library(void); void last(void) { library(); }\n",
    );
    for (arguments, jumps) in [
        ("last.f90", false),
        ("-ffree-form -x f95 - < last.f90", false),
        ("-foptimize-sibling-calls last.f90", true),
        ("last.c", true),
    ] {
        let line = format!("instrument fc gfortran -O2 -S -o - {arguments}");
        let assembly = shell(sandbox, &line).succeeds().stdout;
        assert_eq!(assembly.contains("jmp\tlibrary"), jumps, "{arguments}");
    }
}

fn script(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write(name, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

fn failures_and_signals_are_the_compilers_own(sandbox: &Sandbox) {
    sandbox.write("bad.c", "int broken(");
    let plain = shell(sandbox, "gcc -c bad.c").finishes();
    let wrapped = shell(sandbox, "instrument cc gcc -c bad.c").finishes();
    assert_eq!((wrapped.status, wrapped.stderr), (Some(1), plain.stderr));

    script(sandbox, "dies", "kill -TERM $$");
    let mut run = shell(sandbox, "exec instrument cc ./dies -c bad.c");
    assert_eq!(run.0.output().unwrap().status.signal(), Some(15));
}

fn what_cannot_work_is_refused(sandbox: &Sandbox) {
    copy_project(sandbox);
    sandbox.write("loop.rsp", "@loop.rsp");
    for (line, cause) in [
        ("instrument cc -static main.c", "link without -static"),
        ("instrument cc -m32 -c main.c", "no runtime for 32-bit"),
        (
            "instrument cc 'clang' --target=s390x-linux-gnu -c c_part.c",
            "no runtime for s390x",
        ),
        (
            "instrument cc -optTauSelectFile=gone.tau -c main.c",
            "work/gone.tau",
        ),
        (
            "instrument cc --rankprof-selec=x -c main.c",
            "--rankprof-selec is not an option",
        ),
        ("instrument cc @loop.rsp", "includes itself"),
        (
            "RANKPROF_FC=absent instrument fc -c fortran_part.f90",
            "name one in RANKPROF_FC",
        ),
        (
            "RANKPROF_CC='instrument cc' instrument cc -c main.c",
            "calls rankprof again",
        ),
        (
            "instrument cc -c main.c; $RANKPROF_CC main.o",
            "undefined reference to `__return__'",
        ),
    ] {
        let Finished { status, stderr, .. } = shell(sandbox, line).finishes();
        assert!(
            status != Some(0) && stderr.contains(cause),
            "{line}: {stderr}"
        );
    }
}

fn a_notice_is_given_once_for_many_sources(sandbox: &Sandbox) {
    sandbox.write(
        "loops.tau",
        "BEGIN_INSTRUMENT_SECTION\nloops routine=\"f\"\nEND_INSTRUMENT_SECTION\n",
    );
    let line = "for n in $(seq 12); do echo \"int f$n(void) { return 0; }\" > f$n.c; done
        make -s -j12 CC='instrument cc gcc -fPIC' $(seq -f f%g.o 12)";
    let options = "-optTauSelectFile=loops.tau -optTrackIO";
    let compiled = shell(sandbox, line).env("TAU_OPTIONS", options).succeeds();
    let mut link = shell(sandbox, "instrument cc gcc -shared f*.o");
    for said in [
        compiled.stderr,
        link.env("TAU_OPTIONS", options).succeeds().stderr,
    ] {
        assert_eq!(said.lines().count(), 2, "{said}");
        assert!(
            said.contains("loops.tau") && said.contains("-optTrackIO"),
            "{said}"
        );
    }
}

fn a_wrapper_inside_a_wrapper_adds_nothing(sandbox: &Sandbox) {
    copy_project(sandbox);
    script(sandbox, "logs", "echo \"$@\" > log; exec gcc \"$@\"");
    let mut run = shell(sandbox, "instrument cc -c c_part.c");
    run.env("MPICH_CC", "instrument cc ./logs").succeeds();
    let log = fs::read_to_string(sandbox.path("log")).unwrap();
    assert_eq!(log.matches("-DPROFILING_ON").count(), 1, "{log}");
}

/// None of these compilers is at hand, so this checks only the command that each would get.
fn other_compilers_get_their_own_flag_or_a_notice(sandbox: &Sandbox) {
    for (name, version, flag) in [
        (
            "icx",
            "Intel(R) oneAPI DPC++/C++ Compiler 2024.0.0",
            Some("-finstrument-functions-after-inlining"),
        ),
        (
            "ifx",
            "ifx (IFX) 2024.0.0\nCopyright (C) 1985-2023 Intel Corporation.",
            Some("-finstrument-functions"),
        ),
        (
            "nvc",
            "\nnvc 24.3-0\nNVIDIA Compilers and Tools",
            Some("-Minstrument=functions"),
        ),
        ("ftn", "Cray Fortran : Version 17.0.0", Some("-hfunc_trace")),
        (
            "xlc",
            "IBM XL C/C++ for Linux, V16.1.1",
            Some("-qfunctrace"),
        ),
        ("nagfor", "NAG Fortran Compiler Release 7.1", None),
    ] {
        script(
            sandbox,
            name,
            &format!("test $1 = --version && echo '{version}' || echo \"$@\""),
        );
        let ran = shell(sandbox, &format!("instrument cc ./{name} -c a.c")).succeeds();
        assert_eq!(
            ran.stdout
                .split(' ')
                .find(|word| word.contains("instrument") || word.ends_with("trace")),
            flag
        );
        assert_eq!(
            ran.stderr.contains("only MPI calls and manual timers"),
            flag.is_none()
        );
    }
}
