//! `analyze check` on real jobs, by itself and under CTest.

use std::fs;

use rankprof_tests::{Finished, Sandbox, repository, test_with};

use crate::compilers::shell;

test_with!(both: counts_of_real_jobs_are_gated);
test_with!([mpich]: a_real_regression_is_blamed_and_real_inlining_is_not, ctest_runs_a_check);

const COUNTS: &str = "[[gate]]\ntimer = 'MPI_*'\nmetric = 'bytes'\ntolerance = '0%'\n";

fn check(sandbox: &Sandbox, [baseline, candidate]: [&str; 2], options: &str) -> Finished {
    let job = |program| format!("{} -n 2 {program}", sandbox.mpi.launcher());
    let mut run = sandbox.command("analyze");
    run.args(&["check", "--baseline-command", &job(baseline)]);
    run.args(&["--candidate-command", &job(candidate)]);
    run.args(&Vec::from_iter(options.split(' '))).finishes()
}

#[track_caller]
fn expect(finished: &Finished, status: i32, text: &str) {
    let said = [&*finished.stdout, &finished.stderr].concat();
    assert!(
        finished.status == Some(status) && said.contains(text),
        "{said}"
    );
}

fn counts_of_real_jobs_are_gated(sandbox: &Sandbox) {
    let program = sandbox.compile("gate.c", &[]);
    let [few, more] = [3, 4].map(|reductions| format!("instrument run {program} 100 {reductions}"));
    sandbox.write("counts.toml", COUNTS);
    let options = "--rules counts.toml --max-runs 1";
    expect(&check(sandbox, [&few, &few], options), 0, "Pass");
    expect(
        &check(sandbox, [&few, &more], options),
        1,
        "bytes went from 12 B to 16 B",
    );
    let unprofiled = format!("{program} 100 3");
    expect(
        &check(sandbox, [&unprofiled, &few], options),
        2,
        "left no profile",
    );
    assert_eq!(sandbox.list(""), ["counts.toml"]);
}

/// The candidate is built elsewhere, from shifted lines, and `dot` is inlined in it. The tolerance
/// is wide enough for any load.
fn a_real_regression_is_blamed_and_real_inlining_is_not(sandbox: &Sandbox) {
    let line = "mkdir old new; cp \"$0\" old/gate.c; (echo; cat \"$0\") >new/gate.c
        instrument cc -O2 -g $PWD/old/gate.c -o old/gate
        instrument cc -O2 -g -DINLINE $PWD/new/gate.c -o new/gate";
    shell(sandbox, line)
        .arg(repository("tests/programs/gate.c"))
        .succeeds();
    let programs = ["old/gate 100 1", "new/gate 50000 1"];
    let finished = check(
        sandbox,
        programs,
        "--tolerance 400% --floor 10% --max-runs 14",
    );
    expect(&finished, 1, "Regression in smooth.");
    expect(&finished, 1, "Rank 1 is");
    expect(
        &finished,
        1,
        "dot has vanished, as if inlined or renamed, and is judged as part of solve",
    );
}

fn ctest_runs_a_check(sandbox: &Sandbox) {
    const WORD: &str = "it's $(touch ran) `touch ran` \"a;b\" *";
    let lists = format!(
        r#"cmake_minimum_required(VERSION 3.20)
        project(gate C)
        enable_testing()
        find_package(MPI REQUIRED)
        find_package(rankprof REQUIRED)
        add_executable(gate "{source}")
        target_link_libraries(gate MPI::MPI_C rankprof::rankprof)
        set(job {launcher} -n 2 gate 100)
        set(once OPTIONS --max-runs 1)
        rankprof_add_check(NAME saved COMMAND ${{job}} ${{REDUCTIONS}} BASELINE saved.toml RULES counts.toml ${{once}})
        rankprof_add_check(NAME pair COMMAND ${{job}} 3 [=[{WORD}]=] BASELINE_COMMAND ${{job}} 3 RULES counts.toml ${{once}})
        rankprof_add_check(NAME unsure COMMAND ${{job}} 3 BASELINE saved.toml ${{once}})
        rankprof_add_check(NAME skipped COMMAND ${{job}} 3 BASELINE saved.toml ${{once}} SKIP_INCONCLUSIVE)"#,
        source = repository("tests/programs/gate.c").display(),
        launcher = sandbox.mpi.launcher(),
    );
    sandbox.write("CMakeLists.txt", lists);
    sandbox.write("counts.toml", COUNTS);
    let line = r#"instrument prefix tools
        cmake -B "my build" -DCMAKE_PREFIX_PATH=$PWD/tools -DMPI_EXECUTABLE_SUFFIX=.mpich -DREDUCTIONS=3
        cmake --build "my build" --target saved-baseline
        ctest --test-dir "my build" -L performance --output-on-failure"#;
    let first = shell(sandbox, line).finishes();
    let result = |finished: &Finished, test: &str| {
        let mut lines = finished.stdout.lines();
        let line = lines.find(|it| it.contains("Test #") && it.contains(&format!(": {test} ")));
        let words = ["Passed", "Failed", "Skipped"];
        words
            .into_iter()
            .find(|word| line.is_some_and(|it| it.contains(word)))
    };
    let results = ["saved", "pair", "unsure", "skipped"].map(|test| result(&first, test));
    let expected = ["Passed", "Passed", "Failed", "Skipped"].map(Some);
    assert_eq!(results, expected, "{}{}", first.stdout, first.stderr);
    assert_eq!(
        fs::read_to_string(sandbox.path("my build/words"))
            .unwrap()
            .trim_end(),
        WORD
    );
    assert!(
        sandbox.path("my build/pair.junit.xml").exists() && !sandbox.path("my build/ran").exists()
    );

    let line = r#"cmake -B "my build" -DREDUCTIONS=4; ctest --test-dir "my build" -R saved --output-on-failure"#;
    let second = shell(sandbox, line).finishes();
    assert_eq!(result(&second, "saved"), Some("Failed"));
    assert!(
        second.stdout.contains("Regression in MPI_Allreduce()."),
        "{}",
        second.stdout
    );
}
