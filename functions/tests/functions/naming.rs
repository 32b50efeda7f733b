//! From addresses to timer names.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use rankprof_functions::Binary;

use crate::{C, CXX, FORTRAN, Program, list, output_of, selection};

#[track_caller]
fn assert_timers(command: &str, expected: &[&str]) -> Program {
    let program = Program::build(command);
    let timers = program.timers();
    for &name in expected {
        assert!(timers.contains(name), "{command}: no {name} in {timers:#?}");
    }
    program
}

#[test]
fn c_functions_have_one_id_and_one_place_whatever_the_build() {
    for compiler in [
        "gcc -O2 -g1",
        "gcc -O3 -g -gdwarf-4 -gz",
        "gcc -O3 -gdwarf-5 -no-pie -Wl,--compress-debug-sections=zstd",
        "gcc -O3 -g1 -flto",
        "gcc -O3 -g -flto -flto-partition=max",
        "gcc -O3 -g -gsplit-dwarf",
        "gcc -O3 -g -shared -fPIC -fvisibility=hidden",
        "clang -O2 -g1",
        "clang -O2 -g -gdwarf-4 -ffunction-sections",
    ] {
        let expected = [
            "helper [{other.c} {4,0}]",
            "helper [{sort.c} {16,0}]",
            "shared_name [{other.c} {5,0}]",
            "shared_name [{sort.c} {17,0}]",
            "select_ [{sort.c} {13,0}]",
        ];
        let program = assert_timers(&format!("{compiler} {C}"), &expected);
        let ids: BTreeSet<_> = program.symbols.iter().map(|(_, it)| it.id).collect();
        assert_eq!(ids.len(), program.timers().len(), "{compiler}");
    }
}

#[test]
fn clones_are_their_function_even_with_no_debug_information() {
    let program = Program::build(&format!("gcc -O2 -fipa-cp-clone {C}"));
    let family = |start: &'static str| {
        program
            .symbols
            .iter()
            .filter(move |it| it.0.starts_with(start))
    };
    let parts: BTreeSet<_> = family("guarded")
        .map(|(_, it)| (it.id, it.is_part))
        .collect();
    let id = parts.first().unwrap().0;
    assert_eq!(parts, [(id, false), (id, true)].into());
    let helpers: BTreeSet<_> = family("helper.").map(|(_, it)| it.id).collect();
    assert_eq!(helpers.len(), 2);
    assert!(program.timers().iter().all(|name| !name.contains('.')));
}

#[test]
fn cxx_is_demangled() {
    for compiler in ["g++ -O2 -g1", "g++ -O2 -g", "clang++ -O2 -g1"] {
        let expected = [
            "initialize(int**, int, int) [{matmult_t.cpp} {12,0}]",
            "void compute_interchange<int>(int**, int**, int**, int, int, int) [{matmult_t.cpp} {13,0}]",
            "mesh::Domain::Domain() [{matmult_t.cpp} {20,0}]",
            "mesh::Domain::at(unsigned long) const [{matmult_t.cpp} {22,0}]",
            "(anonymous namespace)::hidden() [{matmult_t.cpp} {32,0}]",
        ];
        assert_timers(&format!("{compiler} {CXX}"), &expected);
    }
}

#[test]
fn fortran_is_named_as_in_the_source() {
    for flags in ["-O2 -g", "-O0 -g", "-O2 -g -flto"] {
        let expected = [
            "physics::md_forces [{nwchem.f90} {6,0}]",
            "physics::md_forces::inner [{nwchem.f90} {10,0}]",
            "task [{nwchem.f90} {16,0}]",
            "task (OpenMP region 0) [{nwchem.f90} {20,0}]",
            "task::inner [{nwchem.f90} {26,0}]",
            "nwchem [{nwchem.f90} {36,0}]",
        ];
        assert_timers(&format!("gfortran {flags} {FORTRAN}"), &expected);
    }
    let expected = [
        "inner [{nwchem.f90} {26,0}]",
        "nwchem [{nwchem.f90} {36,0}]",
    ];
    assert_timers(&format!("gfortran -O2 -g1 {FORTRAN}"), &expected);
    let expected = [
        "MAIN",
        "inner",
        "physics::md_forces",
        "task (OpenMP region 0)",
    ];
    assert_timers(&format!("gfortran {FORTRAN}"), &expected);
}

#[test]
fn a_stripped_library_has_its_exported_names() {
    let program = Program::build(&format!("gcc -shared -fPIC {C}"));
    let stripped = program.directory.path().join("stripped");
    output_of(
        Command::new("strip")
            .arg(program.path())
            .arg("-o")
            .arg(&stripped),
    );
    let binary = Binary::open(&stripped).unwrap();
    for (symbol, expected) in [("quicksort", Some("quicksort")), ("helper", None)] {
        let (_, function) = program.symbols.iter().find(|it| it.0 == symbol).unwrap();
        assert_eq!(
            binary.function_at(function.id).map(|it| it.name).as_deref(),
            expected
        );
    }
}

#[test]
fn a_canonical_plt_entry_has_the_name_of_its_function() {
    let program = Program::build(&format!("gcc -fno-pic -no-pie {C}"));
    let mut symbols = Command::new("readelf");
    let table = output_of(symbols.args(["-W", "--dyn-syms"]).arg(program.path()));
    let line = table.lines().find(|line| line.contains(" puts@")).unwrap();
    let address = u64::from_str_radix(line.split_whitespace().nth(1).unwrap(), 16).unwrap();
    assert_eq!(program.binary.function_at(address).unwrap().name, "puts");
}

#[test]
fn a_damaged_file_causes_no_panic() {
    let program = Program::build(&format!("gfortran -O2 -g {FORTRAN}"));
    let (whole, path) = (
        fs::read(program.path()).unwrap(),
        program.path().with_extension("bad"),
    );
    let selection = selection(list("INCLUDE", "absent") + &list("FILE_INCLUDE", "*.f90"));
    let mut named = 0;
    for at in (0..whole.len()).step_by(7) {
        let mut bytes = whole.clone();
        match at % 10 {
            0 => bytes.truncate(at),
            _ => bytes[at] = !bytes[at],
        }
        fs::write(&path, bytes).unwrap();
        let Ok(binary) = Binary::open(&path) else {
            continue;
        };
        let functions = program
            .symbols
            .iter()
            .filter_map(|(_, it)| binary.function_at(it.id));
        named += binary.timer_names(&functions.collect::<Vec<_>>()).len();
        selection.unmatched(&[&binary]);
    }
    assert!(named > 0);
}
