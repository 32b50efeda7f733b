//! What the runtime assumes of each MPI is what its header and library say.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rankprof_tests::{Sandbox, built, repository, test_with};

test_with!(all: constants_and_functions_match);

/// The number of parameters of each C name in the runtime's table.
fn table() -> BTreeMap<String, usize> {
    let text = fs::read_to_string(repository("runtime/src/mpi/functions.txt")).unwrap();
    let mut arities = BTreeMap::new();
    for line in text
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (name, rest) = line.split_once('(').unwrap();
        let (parameters, marks) = rest.split_once(')').unwrap();
        let arity = parameters.split_terminator(',').count();
        arities.insert(format!("MPI_{name}"), arity);
        if marks.contains(" large") {
            arities.insert(format!("MPI_{name}_c"), arity);
        }
    }
    arities
}

fn functions_in(sandbox: &Sandbox, library: &str) -> BTreeSet<String> {
    let listing = sandbox
        .command("nm")
        .args(&["-D", "--defined-only", library])
        .succeeds();
    let names = listing
        .stdout
        .lines()
        .filter_map(|line| line.split_whitespace().nth(2));
    let is_c_name = |name: &&str| name.starts_with("MPI_") && name.contains(char::is_lowercase);
    names.filter(is_c_name).map(String::from).collect()
}

/// The tool interface, handle conversions and address arithmetic.
pub fn does_no_work(name: &str) -> bool {
    let starts = ["MPI_T_", "MPI_Abi_", "MPI_Aint_"];
    let ends = ["2c", "2f", "2f08", "_toint", "_fromint"];
    starts.iter().any(|start| name.starts_with(start)) || ends.iter().any(|end| name.ends_with(end))
}

/// Thousands of ranks load it at once, and its symbols come before the program's libraries'.
#[test]
fn the_library_is_small_and_exports_only_its_interfaces() {
    let library = built("librankprof.so");
    assert!(library.metadata().unwrap().len() < 8 << 20);
    let listing = std::process::Command::new("nm")
        .args(["-D", "--defined-only", "-j"])
        .arg(library)
        .output();
    let names = String::from_utf8(listing.unwrap().stdout).unwrap();
    let is_foreign = |name: &&str| {
        ![
            "MPI_",
            "rankprof_",
            "RANKPROF_",
            "ps_tool_",
            "Tau_",
            "tau_",
            "TAU_",
            "__gmon_start__",
            "pthread_create",
            "sigaltstack",
        ]
        .iter()
        .any(|start| name.starts_with(start))
    };
    assert!(names.contains("MPI_Send"));
    assert_eq!(
        names.lines().filter(is_foreign).collect::<Vec<_>>(),
        [""; 0]
    );
}

fn constants_and_functions_match(sandbox: &Sandbox) {
    let program = sandbox.compile("constants.c", &[]);
    let finished = sandbox.profile(1, &[&program]).succeeds();
    assert_eq!(finished.records("constant").len(), 17);
    for constant in finished.records("constant") {
        assert_eq!(constant[1], constant[2], "{}", constant[0]);
    }

    let table = table();
    let theirs = functions_in(sandbox, finished.records("library")[0][0]);
    let unwrapped: Vec<_> = theirs
        .iter()
        .filter(|name| !table.contains_key(*name) && !does_no_work(name))
        .collect();
    assert!(unwrapped.is_empty(), "not in the table: {unwrapped:?}");
    let ours = functions_in(sandbox, built("librankprof.so").to_str().unwrap());
    assert!(
        ours.is_subset(&theirs),
        "only we export {:?}",
        ours.difference(&theirs)
    );

    sandbox.write("header.c", "#include <mpi.h>\n");
    let header = sandbox
        .command(&sandbox.mpi.compiler("mpicc"))
        .args(&["-E", "-P", "header.c"])
        .succeeds();
    let mut compared = 0;
    for (name, &arity) in &table {
        let Some((_, rest)) = header.stdout.split_once(&format!(" P{name}(")) else {
            continue;
        };
        let (parameters, _) = rest.split_once(')').unwrap();
        let declared = parameters
            .split(',')
            .filter(|parameter| parameter.trim() != "void")
            .count();
        assert_eq!(declared, arity, "{name}({parameters})");
        compared += 1;
    }
    assert!(compared > 300, "only {compared} prototypes were found");
}
