//! A prefix under CMake, autotools, make and TAU's build scripts.

use rankprof_tests::{Run, Sandbox, test_with};

use crate::compilers::{copy_project, shell, steps};

test_with!([openmpi]: cmake_takes_taus_scripts_as_compilers, the_packages_link_the_runtime);
test_with!([mpich]:
    cmake_takes_the_wrappers_as_launchers,
    autotools_builds_a_shared_library,
    taus_options_are_taken_from_every_place,
    tau_exec_runs_a_plain_program,
    a_prefix_replaces_only_its_own_commands,
);

/// The project, and a prefix that has been moved since it was written.
fn prepare(sandbox: &Sandbox, prefix: &str) {
    copy_project(sandbox);
    let line = "instrument prefix first; first/bin/instrument prefix first; mv first \"$0\"";
    shell(sandbox, line).arg(prefix).succeeds();
}

fn with_prefix(sandbox: &Sandbox, line: &str) -> Run {
    shell(sandbox, &format!("PATH=$PWD/tools/bin:$PATH\n{line}"))
}

#[track_caller]
fn steps_of_job(sandbox: &Sandbox, program: &str) -> [u64; 3] {
    sandbox.launch(2, &[program]).succeeds();
    let measured = sandbox.measured();
    assert_eq!(measured.calls(1)["MPI_Allreduce()"], 1);
    steps(&measured)
}

fn cmake_takes_taus_scripts_as_compilers(sandbox: &Sandbox) {
    prepare(sandbox, "tools");
    sandbox.write(
        "tau.cmake",
        "set(CMAKE_C_COMPILER tau_cc.sh)\nset(CMAKE_CXX_COMPILER tau_cxx.sh)\nset(CMAKE_Fortran_COMPILER tau_f90.sh)\n",
    );
    sandbox.write(
        "some.tau",
        "BEGIN_EXCLUDE_LIST\ncxx_step\nEND_EXCLUDE_LIST\n",
    );
    let line = r#"flags="-O2 -optKeepFiles -tau_options='-optTauSelectFile=$PWD/some.tau'"
        cmake -G Ninja -B build --toolchain tau.cmake -DCMAKE_BUILD_TYPE=Release \
            "-DCMAKE_C_FLAGS_RELEASE=$flags" "-DCMAKE_CXX_FLAGS_RELEASE=$flags" \
            "-DCMAKE_Fortran_FLAGS_RELEASE=$flags" -DCMAKE_NINJA_FORCE_RESPONSE_FILE=ON
        ninja -C build; ninja -C build | grep 'no work to do'"#;
    with_prefix(sandbox, line).succeeds();
    assert_eq!(steps_of_job(sandbox, "build/app"), [3, 0, 3]);
}

/// FindMPI names the MPI's libraries, and `mpicc` names them again.
fn cmake_takes_the_wrappers_as_launchers(sandbox: &Sandbox) {
    prepare(sandbox, "tools");
    let line = "CC=gcc CXX=clang++ FC=gfortran cmake -B build -DMPI_EXECUTABLE_SUFFIX=.mpich \
            '-DCMAKE_C_COMPILER_LAUNCHER=instrument;cc' '-DCMAKE_C_LINKER_LAUNCHER=instrument;cc' \
            -DCMAKE_CXX_COMPILER_LAUNCHER=rankprof-cxx -DCMAKE_CXX_LINKER_LAUNCHER=rankprof-cxx \
            -DCMAKE_Fortran_COMPILER_LAUNCHER=rankprof-fc
        RANKPROF_OPTIONS=--rankprof-select=$PWD/some.tau make -j2 -C build
        cd build; instrument cc $(cut -d ' ' -f 4- CMakeFiles/app.dir/link.txt) -o twice";
    sandbox.write("some.tau", "BEGIN_EXCLUDE_LIST\nc_step\nEND_EXCLUDE_LIST\n");
    with_prefix(sandbox, line).succeeds();
    for program in ["build/app", "build/twice"] {
        assert_eq!(steps_of_job(sandbox, program), [0, 3, 3]);
    }
}

fn the_packages_link_the_runtime(sandbox: &Sandbox) {
    prepare(sandbox, "my tools");
    let line = r#"cmake -G Ninja -B build -DUSE_PACKAGE=ON "-DCMAKE_PREFIX_PATH=$PWD/my tools" \
            -DMPI_EXECUTABLE_SUFFIX=.openmpi
        ninja -C build
        "my tools/bin/instrument" prefix tools
        $RANKPROF_CC $(PKG_CONFIG_PATH=$PWD/tools/lib/pkgconfig pkg-config --cflags --libs rankprof) \
            main.c c_part.c cxx_part.cpp fortran_part.f90 -lstdc++ -o app"#;
    shell(sandbox, line).succeeds();
    for program in ["build/app", "./app"] {
        sandbox.launch(2, &[program]).succeeds();
        assert_eq!(sandbox.measured().calls(1)["MPI_Allreduce()"], 1);
        std::fs::remove_file(sandbox.path("tauprofile.xml")).unwrap();
    }
}

fn autotools_builds_a_shared_library(sandbox: &Sandbox) {
    prepare(sandbox, "tools");
    let line = "autoreconf -i; export CC=rankprof-cc CXX=rankprof-cxx FC=rankprof-fc
        RANKPROF_CC=gcc ./configure 2>&1 | grep 'MPI is missing'
        MPICH_CXX=clang++ sh -ec './configure --prefix=$PWD/installed; make -j2 install'";
    with_prefix(sandbox, line).succeeds();
    assert_eq!(steps_of_job(sandbox, "installed/bin/app"), [3, 3, 3]);
}

fn taus_options_are_taken_from_every_place(sandbox: &Sandbox) {
    prepare(sandbox, "tools");
    sandbox.write("my steps.tau", crate::compilers::WITHOUT_STEPS);
    // Whether the object has hooks, and whether it has the select file.
    for (call, expected) in [
        (
            "tau_cc.sh -tau_makefile=/gone/Makefile.tau-mpi -optCompInst -optRevert",
            [true, false],
        ),
        (
            "TAU_MAKEFILE=/gone TAU_OPTIONS='-optQuiet -optLinkOnly' taucc",
            [false, false],
        ),
        (
            "TAU_OPTIONS=-optLinkOnly tau_cc.sh -tau_options=-optPDTInst",
            [true, false],
        ),
        (
            r#"tau_cc.sh -tau_options='-optPreProcess -optTauSelectFile="my steps.tau"'"#,
            [true, true],
        ),
        (
            r#"F="-tau_options='-optShared -optTauSelectFile=steps.tau'"; tau_cc.sh $F"#,
            [true, true],
        ),
        (
            "tau_cc.sh -tau:makefile gone -tau:options -optTauSelectFile=steps.tau",
            [true, true],
        ),
        (
            "tau_cc.sh -optDisable -optTauSelectFile=steps.tau",
            [false, false],
        ),
    ] {
        let line = format!("{call} -c c_part.c -optimum.o; readelf -SsW ptimum.o");
        let ran = with_prefix(sandbox, &line).succeeds();
        assert_eq!(ran.stderr, "", "{call}");
        let found = ["__return__", ".rankprof.select"].map(|name| ran.stdout.contains(name));
        assert_eq!(found, expected, "{call}");
    }
    let verbose = with_prefix(sandbox, "tau_f77.sh -optVerbose -c fortran_part.f90").succeeds();
    let headers = sandbox.path("tools/include");
    assert!(
        verbose
            .stderr
            .starts_with(&format!("mpif90.mpich -I{}", headers.display()))
    );
}

fn tau_exec_runs_a_plain_program(sandbox: &Sandbox) {
    prepare(sandbox, "tools");
    let ring = sandbox.compile("ring.c", &[]);
    let dry = with_prefix(sandbox, "tau_exec -s -T serial touch made").succeeds();
    assert!(dry.stdout.ends_with("run -- touch made\n") && !sandbox.path("made").exists());

    let ran = (sandbox.launch(
        2,
        &["tools/bin/tau_exec", "-T", "mpi,papi", "-io", "--", &ring],
    ))
    .succeeds();
    assert_eq!(
        ran.stderr.matches("ignoring -io").count(),
        1,
        "{}",
        ran.stderr
    );
    crate::assert_ring(&sandbox.measured(), &[0, 1], 2);
}

fn a_prefix_replaces_only_its_own_commands(sandbox: &Sandbox) {
    let line = "mkdir -p tau/bin; echo theirs > tau/bin/tau_exec; instrument prefix tau";
    let refused = shell(sandbox, line).finishes();
    assert!(
        refused.stderr.contains("is not rankprof's"),
        "{}",
        refused.stderr
    );
    assert_eq!(sandbox.list("tau"), ["bin"]);
}
