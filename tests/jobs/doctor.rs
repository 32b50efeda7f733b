//! `instrument doctor`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};

use rankprof_tests::{Family, Run, Sandbox, built, repository, skip, test_with};

use crate::submitting::{write_foreign_program, write_program};

test_with!(all: launchers_are_matched);
test_with!([mpich]: hooks_are_found, programs_that_cannot_be_profiled, other_profilers);
test_with!([mpich]: settings_and_output, a_broken_installation, a_poor_machine);
test_with!([openmpi5]: a_launcher_from_another_installation);

fn doctor(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let mut run = sandbox.command("instrument");
    run.args(&["doctor", "--launcher", &sandbox.mpi.launcher()]);
    run.args(arguments);
    run
}

/// Requires findings, each as its verdict, topic and some words. Nothing else may be a fault.
#[track_caller]
fn assert_finds(doctor: &mut Run, expected: &[(&str, &str, &str)]) -> String {
    let finished = doctor.finishes();
    let (report, errors) = (finished.stdout, finished.stderr);
    let lines: Vec<&str> = report.lines().collect();
    for (verdict, topic, words) in expected {
        let start = format!("{verdict:8}{topic:11}");
        let at = (lines.iter()).position(|line| line.starts_with(&start) && line.contains(words));
        let at = at.unwrap_or_else(|| panic!("no {start}{words} in\n{report}{errors}"));
        assert_eq!(lines[at + 1].contains(" -> "), *verdict != "ok", "{report}");
    }
    let faults = expected.iter().filter(|it| it.0 == "FAULT").count();
    assert_eq!(report.matches("FAULT").count(), faults, "{report}");
    assert_eq!(finished.status, Some((faults > 0).into()));
    report
}

fn gcc(sandbox: &Sandbox, source: &str, flags: &str) {
    sandbox.write("source.c", source);
    let mut gcc = sandbox.command("gcc");
    gcc.arg("source.c").0.args(flags.split(' '));
    gcc.succeeds();
}

fn launchers_are_matched(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    let (family, rival) = match sandbox.mpi.family {
        Family::OpenMpi => ("Open MPI", "mpiexec.mpich"),
        Family::Mpich => ("MPICH", "mpiexec.openmpi"),
    };
    let healthy = [
        ("ok", "runtime", "librankprof.so"),
        ("ok", "hooks", "none"),
        ("ok", "profilers", "no other"),
        ("ok", "MPI", family),
        ("ok", "launcher", family),
    ];
    assert_finds(&mut doctor(sandbox, &[&ring]), &healthy);
    assert!(sandbox.list("").is_empty());

    let mut mismatched = sandbox.command("instrument");
    mismatched.args(&["doctor", "--launcher", rival, &ring]);
    let report = assert_finds(
        &mut mismatched,
        &[("FAULT", "launcher", "each rank would run alone")],
    );
    let cure = report.split("Start it with \"").nth(1).unwrap();
    let real = |name| which::which(name).unwrap().canonicalize().unwrap();
    assert_eq!(
        real(cure.split('"').next().unwrap()),
        real(&sandbox.mpi.launcher())
    );
}

fn a_launcher_from_another_installation(sandbox: &Sandbox) {
    let mut run = sandbox.command("instrument");
    run.args(&[
        "doctor",
        "--launcher=mpiexec.openmpi",
        &sandbox.compile("ring.c", &[]),
    ]);
    assert_finds(&mut run, &[("warning", "launcher", "another installation")]);
}

fn hooks_are_found(sandbox: &Sandbox) {
    for (flag, words) in [
        ("-s", "present"),
        ("-finstrument-functions", "present"),
        ("--rankprof-no-functions", "loads the runtime"),
    ] {
        let mut build = sandbox.command("instrument");
        build.args(&["cc", "mpicc.mpich", flag]);
        build.arg(repository("tests/programs/ring.c")).succeeds();
        assert_finds(
            &mut doctor(sandbox, &["a.out"]),
            &[("ok", "hooks", words), ("ok", "profilers", "no other")],
        );
    }
    let unlinked = sandbox.compile("ring.c", &["-finstrument-functions"]);
    assert_finds(
        &mut doctor(sandbox, &[&unlinked]),
        &[("warning", "hooks", "linked without ours")],
    );
}

fn programs_that_cannot_be_profiled(sandbox: &Sandbox) {
    const MAIN: &str = "int main(void) { return 0; }";
    gcc(sandbox, MAIN, "-static -o static");
    gcc(sandbox, MAIN, "-o serial");
    gcc(
        sandbox,
        "void PMPI_Init(void) {} int main(void) { return 0; }",
        "-o holder",
    );
    gcc(sandbox, "void f(void) {}", "-shared -o libgone.so");
    gcc(sandbox, MAIN, "-Wl,--no-as-needed -L. -lgone -o needy");
    write_foreign_program(sandbox, "foreign");
    write_program(sandbox, "script", "#!/bin/sh\n");
    for (program, finding) in [
        ("./static", ("FAULT", "program", "linked statically")),
        ("./holder", ("FAULT", "MPI", "linked statically")),
        ("./needy", ("FAULT", "program", "libgone.so is not found")),
        ("./foreign", ("FAULT", "program", "architecture")),
        ("./source.c", ("FAULT", "program", "not executable")),
        ("./script", ("warning", "program", "not a binary")),
        ("./serial", ("warning", "MPI", "links no MPI")),
    ] {
        assert_finds(&mut doctor(sandbox, &[program]), &[finding]);
    }
    assert_eq!(doctor(sandbox, &["./absent"]).finishes().status, Some(2));

    if chown(sandbox.path("serial"), Some(65534), None).is_err() {
        return skip("giving a file to another user needs root");
    }
    fs::set_permissions(sandbox.path("serial"), Permissions::from_mode(0o4755)).unwrap();
    assert_finds(
        &mut doctor(sandbox, &["./serial"]),
        &[("FAULT", "program", "setuid")],
    );
}

fn other_profilers(sandbox: &Sandbox) {
    gcc(
        sandbox,
        "int MPI_Init(void) { return 0; }",
        "-shared -fPIC -o libtool.so",
    );
    let library = sandbox.path("libtool.so");
    let mut preloaded = doctor(sandbox, &[]);
    assert_finds(
        preloaded.env("LD_PRELOAD", &library),
        &[("warning", "profilers", "is preloaded")],
    );

    let linked = sandbox.compile("ring.c", &[library.to_str().unwrap()]);
    assert_finds(
        &mut doctor(sandbox, &[&linked]),
        &[("warning", "profilers", "is linked")],
    );
    let built_in = sandbox.compile("ring.c", &["source.c"]);
    assert_finds(
        &mut doctor(sandbox, &[&built_in]),
        &[("FAULT", "profilers", "defines MPI_Init")],
    );
}

fn settings_and_output(sandbox: &Sandbox) {
    sandbox.write("tau.conf", "TAU_METRIC=TIME\nPROFILEDIR=tau.conf/below\n");
    let mut run = doctor(sandbox, &["--metrics=NO_SUCH", "--select=absent"]);
    let findings = [
        ("warning", "settings", "did you mean TAU_METRICS"),
        ("FAULT", "settings", "turned off"),
        ("FAULT", "settings", "cannot read the select file"),
        ("FAULT", "counters", "cannot count NO_SUCH"),
        ("FAULT", "output", "not a directory"),
    ];
    assert_finds(run.env("TAU_PROFILE", "0"), &findings);

    let flags = [
        "--dir=new/deep",
        "--metrics=CPU_TIME",
        "--trace",
        "--trace-limit=1e12",
    ];
    let findings = [
        ("ok", "output", "new/deep"),
        ("ok", "counters", "CPU_TIME"),
        ("warning", "trace", "may be needed"),
    ];
    assert_finds(&mut doctor(sandbox, &flags), &findings);
    assert_eq!(sandbox.list(""), ["tau.conf"]);
}

fn a_broken_installation(sandbox: &Sandbox) {
    fs::copy(built("instrument"), sandbox.path("instrument")).unwrap();
    let check = |words| {
        let mut run = sandbox.command("env");
        run.args(&["PATH=/nowhere", "./instrument", "doctor"]);
        assert_finds(
            &mut run,
            &[
                ("FAULT", "runtime", words),
                ("FAULT", "launcher", "there is no mpiexec"),
            ],
        );
    };
    check("is neither in");
    sandbox.write("librankprof.so", "cut short");
    check("does not load");
}

fn a_poor_machine(sandbox: &Sandbox) {
    if sandbox
        .command("unshare")
        .args(&["--mount", "true"])
        .finishes()
        .status
        != Some(0)
    {
        return skip("making namespaces needs root");
    }
    let machine =
        "set -e; mkdir full; mount -t tmpfs -o size=4k none full; head -c 4096 /dev/zero >full/file
        mount -t tmpfs -o ro none /dev/shm
        mount -t tmpfs none /sys/devices; mkdir -p /sys/devices/system/clocksource/clocksource0
        echo hpet >/sys/devices/system/clocksource/clocksource0/current_clocksource
        instrument doctor --dir full";
    let findings = [
        ("warning", "clock", "hpet"),
        ("warning", "memory", "/dev/shm"),
        ("FAULT", "output", "no storage space"),
    ];
    assert_finds(
        sandbox
            .command("unshare")
            .args(&["--mount", "sh", "-c", machine]),
        &findings,
    );
}
