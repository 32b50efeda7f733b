//! The programs in `examples/`, run as their users run them.

mod bspmm;
mod halo;
mod lattice;
mod scripts;

use std::process::Command;

use rankprof_tests::{Finished, Measured, Run, Sandbox, built, repository};

/// Only with 3 does a block of halo have different ranks on its two sides.
const RANK_COUNTS: [u32; 4] = [1, 2, 3, 4];

/// A script that builds. It needs the developer's own home, for cargo, and may take long.
pub fn script(sandbox: &Sandbox, name: &str) -> Run {
    let mut run = Run(Command::new(repository("examples").join(name)));
    let ours = built("instrument").parent().unwrap().display().to_string();
    run.env("PATH", format!("{ours}:{}", std::env::var("PATH").unwrap()));
    run.env("MPICC", sandbox.mpi.compiler("mpicc"));
    run
}

/// A script that runs an example in the sandbox. The example is built first.
fn in_sandbox(sandbox: &Sandbox, name: &str, example: &str) -> Run {
    script(sandbox, "build").arg(example).succeeds();
    let mut run = sandbox.command(repository("examples").join(name).to_str().unwrap());
    run.env("MPICC", sandbox.mpi.compiler("mpicc"));
    run
}

/// `examples/run -n RANKS NAME FLAGS`, with the words apart by spaces.
fn example(sandbox: &Sandbox, ranks: u32, words: &str) -> Run {
    let words: Vec<&str> = words.split(' ').collect();
    let mut run = in_sandbox(sandbox, "run", words[0]);
    run.args(&["-n", &ranks.to_string()]).args(&words);
    run
}

/// Builds a library of `tests/programs/examples`, to be preloaded.
fn library(sandbox: &Sandbox, name: &str) -> String {
    std::fs::create_dir_all(sandbox.path("../bin/examples")).unwrap();
    sandbox.compile(&format!("examples/{name}.c"), &["-shared", "-fPIC"])
}

/// Runs an example on 2 ranks with a library between it and its MPI.
fn with_library(sandbox: &Sandbox, library: &str, words: &str) -> Run {
    let (name, flags) = words.split_once(' ').unwrap();
    let program = script(sandbox, "build").arg(name).succeeds().stdout;
    // The runtime comes first, unless the program holds it.
    let preload = match name {
        "halo" => format!("LD_PRELOAD={}:{library}", built("librankprof.so").display()),
        _ => format!("LD_PRELOAD={library}"),
    };
    let mut run = sandbox.launch(2, &["env", &preload, program.trim_end()]);
    run.0.args(flags.split(' '));
    run
}

/// Requires that an example notices each of these MPI functions going wrong.
#[track_caller]
fn assert_notices(sandbox: &Sandbox, words: &str, functions: &[&str]) -> Vec<Finished> {
    let spoil = library(sandbox, "spoil");
    let notice = |function: &&str| {
        let mut run = with_library(sandbox, &spoil, words);
        let finished = run.env("SPOIL", function).finishes();
        let Finished { stdout, stderr, .. } = &finished;
        assert_eq!(finished.status, Some(1), "{function}: {stdout}{stderr}");
        assert!(stdout.contains("WRONG"), "{function}: {stdout}");
        finished
    };
    functions.iter().map(notice).collect()
}

/// Requires status 2, and the complaint once for the whole job.
#[track_caller]
fn assert_refuses(sandbox: &Sandbox, ranks: u32, words: &str, complaint: &str) {
    let Finished { status, stderr, .. } = example(sandbox, ranks, words).finishes();
    assert_eq!(status, Some(2), "{stderr}");
    assert_eq!(stderr.matches(complaint).count(), 1, "{stderr}");
}

/// A rank's calls and bytes on the call path that lies under the root, or zeros.
fn tally(measured: &Measured, rank: u32, path: &[&str]) -> (u64, u64) {
    let path = format!(".TAU application => {}", path.join(" => "));
    let rows = measured.rows(measured.threads(rank).next().unwrap());
    rows.get(path.as_str()).map_or((0, 0), |row| {
        let bytes = row.detail.as_ref().and_then(|detail| detail.bytes);
        (row.calls, bytes.unwrap_or(0))
    })
}

/// What `analyze ARGUMENTS --format json` prints.
fn analyzed(sandbox: &Sandbox, arguments: &[&str]) -> Vec<serde_json::Value> {
    let mut analyze = sandbox.command("analyze");
    let finished = analyze
        .args(arguments)
        .args(&["--format", "json"])
        .succeeds();
    serde_json::from_str(&finished.stdout).unwrap()
}
