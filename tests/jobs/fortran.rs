//! Each call from Fortran is counted once, with its size, and does what it would have done.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rankprof_tests::{Family, Sandbox, built, repository, skip, test_with};

use crate::counts::assert_as_expected;
use crate::interface::does_no_work;

test_with!([openmpi, mpich, openmpi5, mpich5]: mpif_h, use_mpi, use_mpi_f08, every_procedure_is_wrapped);
test_with!([openmpi, mpich, openmpi5, mpich5]: arities_match_the_module);
test_with!(both: privately_loaded, linked_before_mpi, queries_on_request);

/// Flags that choose a compiler which can read the MPI's modules, if there is one.
fn compiler_flags(sandbox: &Sandbox) -> Option<Vec<String>> {
    let (Family::Mpich, Some(prefix)) = (sandbox.mpi.family, &sandbox.mpi.prefix) else {
        return Some(Vec::new());
    };
    let compiler = prefix.with_file_name("gfortran15").join("bin/gfortran");
    if !compiler.exists() {
        skip("gfortran 15 is not installed; see scripts/install-newer-mpis");
        return None;
    }
    Some(vec![format!("-fc={}", compiler.display())])
}

/// Builds a Fortran program, unless the test must be skipped.
pub fn compile(sandbox: &Sandbox, source: &str, flags: &[&str]) -> Option<String> {
    let choice = compiler_flags(sandbox)?;
    // mpif.h declares no interfaces, so the compiler objects to every choice buffer.
    let mut flags = [&["-w", "-fallow-argument-mismatch"], flags].concat();
    flags.extend(choice.iter().map(String::as_str));
    Some(sandbox.compile(source, &flags))
}

fn bindings(sandbox: &Sandbox, flags: &[&str]) -> Option<String> {
    let in_c = sandbox.compile("bindings_in_c.c", &["-c", "-fPIC"]);
    let abilities: &[&str] = match (sandbox.mpi.family, &sandbox.mpi.prefix) {
        (Family::Mpich, _) => &["-DMPI4", "-DMPICH"],
        (Family::OpenMpi, Some(_)) => &["-DMPI4"],
        (Family::OpenMpi, None) => &[],
    };
    compile(
        sandbox,
        "bindings.F90",
        &[&[in_c.as_str()], abilities, flags].concat(),
    )
}

fn counts_exactly(sandbox: &Sandbox, flags: &[&str]) {
    let Some(program) = bindings(sandbox, flags) else {
        return;
    };
    sandbox.profile(2, &[&program]).succeeds();
    assert_as_expected(sandbox, 2);
    let nested = ".TAU application => MPI_Comm_free() => MPI_Barrier()";
    assert_eq!(sandbox.measured().row(0, nested).calls, 2);
}

fn mpif_h(sandbox: &Sandbox) {
    counts_exactly(sandbox, &["-no-pie"]);
}

fn use_mpi(sandbox: &Sandbox) {
    counts_exactly(sandbox, &["-DMODULE", "-Wl,-z,now"]);
}

fn use_mpi_f08(sandbox: &Sandbox) {
    counts_exactly(sandbox, &["-DF08"]);
}

fn privately_loaded(sandbox: &Sandbox) {
    let plugin = bindings(sandbox, &["-DF08", "-shared", "-fPIC"]).unwrap();
    let mut build_host = sandbox.command("cc");
    build_host.arg(repository("tests/programs/plugin_host.c"));
    build_host.args(&["-o", "host", "-ldl"]).succeeds();
    sandbox.profile(2, &["./host", &plugin]).succeeds();
    assert_as_expected(sandbox, 2);
}

fn linked_before_mpi(sandbox: &Sandbox) {
    let library = built("librankprof.so");
    let search = format!("-Wl,-rpath,{}", library.parent().unwrap().display());
    let library = library.to_str().unwrap();
    let flags = [
        "-DF08",
        &search,
        "-Wl,--no-as-needed",
        library,
        "-Wl,--as-needed",
    ];
    sandbox
        .launch(2, &[&bindings(sandbox, &flags).unwrap()])
        .succeeds();
    assert_as_expected(sandbox, 2);
}

/// The bindings ask for sizes and ranks themselves, which must not show.
fn queries_on_request(sandbox: &Sandbox) {
    for interface in ["-DMODULE", "-DF08"] {
        let program = bindings(sandbox, &[interface]).unwrap();
        sandbox.profile(2, &["--mpi-queries", &program]).succeeds();
        for rank in 0..2 {
            let name = format!("expected.{rank}");
            let queries = [
                "Comm_rank",
                "Get_address",
                "Info_get",
                "Cart_get",
                "Wtime",
                "Wtime",
            ];
            let queries = queries
                .map(|query| format!("call MPI_{query} -\n"))
                .concat();
            sandbox.write(
                &name,
                fs::read_to_string(sandbox.path(&name)).unwrap() + &queries,
            );
        }
        assert_as_expected(sandbox, 2);
    }
}

/// A procedure's C name, without `_c`, for any of its lower-case symbols.
fn c_name(symbol: &str) -> String {
    let name = symbol.trim_end_matches('_').split("_f08").next().unwrap();
    let name = name.trim_end_matches("_cptr").trim_end_matches("_c");
    format!("MPI_{}{}", name[4..5].to_uppercase(), &name[5..])
}

fn every_procedure_is_wrapped(sandbox: &Sandbox) {
    let libraries: &[&str] = match (sandbox.mpi.family, &sandbox.mpi.prefix) {
        (Family::OpenMpi, _) => &["-lmpi_usempif08", "-lmpi_mpifh"],
        (Family::Mpich, None) => &["-lmpichfort"],
        (Family::Mpich, Some(_)) => &["-lmpifort"],
    };
    let program = sandbox.compile(
        "redirected.c",
        &[&["-Wl,--no-as-needed"], libraries].concat(),
    );
    let mut symbols = BTreeSet::new();
    let found = sandbox
        .command(&program)
        .args(&["mpi_init_", "mpi_init_f08_"])
        .succeeds();
    for record in found.records("in") {
        let listing = sandbox
            .command("nm")
            .args(&["-D", "--defined-only", "-j", record[1]])
            .succeeds();
        let is_procedure = |name: &&str| {
            name.starts_with("mpi_")
                || name.starts_with("MPI_") && !name.contains(char::is_lowercase)
        };
        symbols.extend(
            listing
                .stdout
                .lines()
                .filter(is_procedure)
                .map(String::from),
        );
    }
    // Variables, predefined callbacks, what only Fortran has, and MPICH 4.0's extensions.
    let others = [
        "mpi_delete_error_",
        "mpi_fortran_",
        "mpi_f08_",
        "mpi_f_",
        "mpi_sizeof",
        "_fn",
        "mpi_status_f",
    ];
    symbols.retain(|symbol| {
        let symbol = symbol.to_lowercase();
        !others.iter().any(|other| symbol.contains(other)) && !does_no_work(&c_name(&symbol))
    });
    assert!(symbols.len() > 700, "only {} were found", symbols.len());

    let mut run = sandbox.command("instrument");
    run.args(&["run", "--mpi-queries", &program]);
    let finished = run
        .args(&Vec::from_iter(symbols.iter().map(String::as_str)))
        .succeeds();
    for record in finished.records("in") {
        if record[1].ends_with("librankprof.so") {
            symbols.remove(record[0]);
        }
    }
    assert!(symbols.is_empty(), "not wrapped: {symbols:?}");
}

/// How many arguments the table gives each Fortran procedure.
fn table() -> BTreeMap<String, usize> {
    let text = fs::read_to_string(repository("runtime/src/mpi/functions.txt")).unwrap();
    let rows = text
        .lines()
        .filter(|line| !line.starts_with('#') && !line.ends_with(" control"));
    let rows = rows.filter_map(|line| {
        let (name, rest) = line.split_once('(')?;
        let (parameters, marks) = rest.split_once(')')?;
        let parameters = parameters
            .trim_start_matches("argc, argv")
            .trim_start_matches(", ");
        let ierror = usize::from(!marks.contains("double"));
        let arity = parameters.split_terminator(',').count() + ierror;
        Some((format!("MPI_{name}"), arity))
    });
    rows.collect()
}

/// gfortran prints every interface that a program can see.
fn arities_match_the_module(sandbox: &Sandbox) {
    let Some(choice) = compiler_flags(sandbox) else {
        return;
    };
    let mut compiler = sandbox.command(&sandbox.mpi.compiler("mpif90"));
    compiler.0.args(choice);
    sandbox.write("all.f90", "use mpi_f08\nend\n");
    let dump = compiler
        .args(&["-c", "-fdump-fortran-original", "all.f90"])
        .succeeds()
        .stdout;
    let table = table();
    let mut compared = 0;
    for symbol in dump.split("|| symbol: '").skip(1) {
        let name = symbol.split('\'').next().unwrap();
        let Some((_, arguments)) = symbol.split_once("Formal arglist:") else {
            continue;
        };
        if !name.starts_with("mpi_") || !name.contains("_f08") {
            continue;
        }
        let is_large = name.ends_with("_large") || name.contains("_c_f08");
        let large = table.get(&(c_name(name) + "_c")).filter(|_| is_large);
        let Some(&expected) = large.or(table.get(&c_name(name))) else {
            continue;
        };
        let arity = arguments.lines().next().unwrap().split_whitespace().count();
        // Open MPI 5.0 leaves out the info argument of these two, so that they never work.
        let is_broken = sandbox.mpi.family == Family::OpenMpi
            && ["mpi_psend_init_f08", "mpi_precv_init_f08"].contains(&name);
        assert!(
            arity == expected || is_broken,
            "{name} has {arity}, not {expected}"
        );
        compared += 1;
    }
    assert!(compared > 300, "only {compared} interfaces were found");
}
