//! Which functions an entry matches.

use rankprof_functions::{Choice, exclusions};

use crate::{C, CXX, FORTRAN, Program, list, selection};

/// Each case is an entry, and the names that it matches with `|` between them.
fn assert_matches(command: &str, cases: &[(&str, &str)]) {
    let program = Program::build(command);
    let mut failures = Vec::new();
    for (entry, expected) in cases {
        let selection = selection(list("EXCLUDE", entry));
        let unmatched = selection.unmatched(&[&program.binary]);
        let matched = program.chosen(&selection, Choice::Skip).join("|");
        if matched != *expected || unmatched.is_empty() == expected.is_empty() {
            failures.push(format!("{entry} matches {matched:?}; {unmatched:?}"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn c_functions_match_by_name() {
    let cases = [
        ("quicksort", "quicksort"),
        ("sort", ""),
        ("QUICKSORT", ""),
        ("void quicksort(int *, int, int) C", "quicksort"),
        (
            "static struct node *helper (const int n, int scale)",
            "helper",
        ),
        ("void sort_#(int *)", "sort_5elements"),
        ("void quicksort(#", "quicksort"),
        ("int select_", "select_"),
        ("\"#sort#\"", "quicksort|sort_5elements"),
        ("sort_?elements", "sort_5elements"),
        ("sort_*", ""),
        ("void #(int *)", ""),
        ("other [{/elsewhere/other.c} {6,0}] [THROTTLED]", "other"),
        ("other [{sort.c}]", ""),
    ];
    assert_matches(&format!("gcc -O2 -g1 {C}"), &cases);
}

#[test]
fn cxx_functions_match_as_pdt_and_demanglers_spell_them() {
    let [doubles, ints] = [
        "initialize(double**, int, int)",
        "initialize(int**, int, int)",
    ];
    let both = format!("{doubles}|{ints}");
    let [of_double, of_int] = ["double", "int"]
        .map(|t| format!("void compute_interchange<{t}>({t}**, {t}**, {t}**, int, int, int)"));
    let templates = format!("{of_double}|{of_int}");
    let at = "mesh::Domain::at(unsigned long)";
    let const_at = format!("{at} const");
    let [of_real, of_cell] = ["double", "mesh::Cell"]
        .map(|t| format!("mesh::volume({t} const*, mesh::Domain const&, unsigned int)"));
    let volumes = format!("{of_real}|{of_cell}");
    let string = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
    let label = format!("label({string} const&, std::vector<int, std::allocator<int> > const&)");
    let cases = [
        ("initialize", &*both),
        ("initialize(#)", &both),
        ("void initialize#", &both),
        ("void initialize(double **, int, int) C ", doubles),
        ("void initialize(int**,const int,int)", ints),
        ("void initialize(float **, int, int)", ""),
        ("void initialize(int **, int)", ""),
        ("_Z10initializePPiii", ints),
        ("compute_interchange", &templates),
        ("compute_interchange<int>", &of_int),
        (
            "void compute_interchange<#>(#**, #**, #**, int, int, int)",
            &templates,
        ),
        (
            "void compute_interchange(T **, T **, T **, int, int, int)",
            &templates,
        ),
        (
            "void compute_interchange(int **, int **, int **, int, int, int)",
            &of_int,
        ),
        (&of_double, &of_double),
        ("Real_t mesh::Domain::at(std::size_t)", at),
        (
            "Real_t mesh::Domain::at(long unsigned int) const",
            &const_at,
        ),
        ("Domain::at", ""),
        ("mesh::Domain::Domain(void)", "mesh::Domain::Domain()"),
        ("mesh::Domain::operator()", "mesh::Domain::operator()(int)"),
        (
            "int mesh::Domain::operator()(int)",
            "mesh::Domain::operator()(int)",
        ),
        (
            "bool mesh::Domain::operator<(const mesh::Domain &) const",
            "mesh::Domain::operator<(mesh::Domain const&) const",
        ),
        (
            "void mesh::volume(const double [], const mesh::Domain &, unsigned)",
            &of_real,
        ),
        (
            "void mesh::volume(const struct mesh::Cell *, const mesh::Domain &, unsigned)",
            &of_cell,
        ),
        (
            "void mesh::volume(const Real_t *, const mesh::Domain &, unsigned int)",
            &volumes,
        ),
        (
            "void mesh::volume(const double *, const mesh::Cell &, unsigned int)",
            "",
        ),
        ("\"#Cell#\"", &of_cell),
        (
            "std::string label(const std::string &, const std::vector<int, std::allocator<int>> &)",
            &label,
        ),
        ("std::vector<int> label(#)", &label),
        (
            "void <unnamed>::hidden()",
            "(anonymous namespace)::hidden()",
        ),
        ("hidden", "(anonymous namespace)::hidden()"),
        ("int main(int, char **)", "main"),
    ];
    assert_matches(&format!("g++ -O2 -g1 {CXX}"), &cases);
}

#[test]
fn fortran_matches_in_any_case_with_or_without_its_module() {
    let task = "task|task (OpenMP region 0)";
    let cases = [
        ("TASK", task),
        ("task_", task),
        ("task (OpenMP region 0)", "task (OpenMP region 0)"),
        ("MD_FORCES", "physics::md_forces"),
        ("PHYSICS::MD_FORCES", "physics::md_forces"),
        ("CHEMISTRY::MD_FORCES", ""),
        ("__physics_MOD_md_forces", "physics::md_forces"),
        ("PHYSICS::#", "physics::md_forces|physics::md_forces::inner"),
        ("TASK::INNER", "task::inner"),
        ("INNER", "physics::md_forces::inner|task::inner"),
        ("\"#SP_TRAVEL#\"", "sp_travel"),
        ("\"#MOD#\"", ""),
        ("NWCHEM", "nwchem"),
        ("void task(int)", ""),
    ];
    assert_matches(&format!("gfortran -O2 -g {FORTRAN}"), &cases);
    assert_matches(
        &format!("gfortran -O2 -g1 {FORTRAN}"),
        &[("TASK::INNER", "inner")],
    );
}

#[test]
fn a_suggested_entry_matches_its_function_alone() {
    for command in [
        format!("gcc -O2 -g1 {C}"),
        format!("g++ -O0 -g1 {CXX}"),
        format!("gfortran -O2 -g {FORTRAN}"),
    ] {
        let program = Program::build(&command);
        let timers: Vec<String> = program
            .symbols
            .iter()
            .map(|(_, it)| program.timer(it))
            .collect();
        let mut inseparable = Vec::new();
        for timer in &timers {
            let others = timers.iter().filter(|other| *other != timer);
            let others: Vec<&str> = others.map(String::as_str).collect();
            let Some(entry) = &exclusions(&[timer], &others)[0] else {
                inseparable.push(timer);
                continue;
            };
            let selection = selection(list("EXCLUDE", entry));
            for ((_, function), other) in program.symbols.iter().zip(&timers) {
                let is_skipped = selection.choose(&program.binary, function) == Choice::Skip;
                assert_eq!(is_skipped, other == timer, "{entry} and {other}");
            }
        }
        // A function's entry takes its OpenMP regions along.
        inseparable.retain(|timer| !timer.starts_with("task ["));
        assert_eq!(inseparable, [""; 0]);
    }
}
