use std::fs;

use rankprof_tests::{Sandbox, test_with};

use super::{
    RANK_COUNTS, analyzed, assert_notices, assert_refuses, example, in_sandbox, library, tally,
    with_library,
};

test_with!(both: calls_and_bytes_follow_from_the_sizes, bandwidth_agrees_with_mpi_wtime);
test_with!([openmpi]: a_wrong_halo_fails, bad_flags_are_refused, the_sweep_plots_its_profiles);
test_with!([openmpi]: the_sweep_outlives_a_failed_mode, a_sweep_that_runs_nothing_leaves_nothing);

/// Each mode's timer, the call that moves its data, and the one that ends its exchange.
fn modes() -> Vec<(String, &'static str, &'static str)> {
    let mut modes = Vec::new();
    for layout in ["contiguous", "strided"] {
        modes.push((format!("send, {layout}"), "MPI_Isend()", "MPI_Waitall()"));
        for (sync, end) in [
            ("pscw", "MPI_Win_wait()"),
            ("fence", "MPI_Win_fence()"),
            ("lock", "MPI_Barrier()"),
        ] {
            for (transfer, call) in [("put", "MPI_Put()"), ("get", "MPI_Get()")] {
                for window in ["mpi", "user"] {
                    modes.push((
                        format!("{sync} {transfer}, {layout}, {window} window"),
                        call,
                        end,
                    ));
                }
            }
        }
    }
    modes
}

/// The sides of each rank's block of a 7 x 7 x 7 array.
fn blocks(ranks: u32) -> &'static [[u64; 3]] {
    match ranks {
        1 => &[[7, 7, 7]],
        2 => &[[3, 7, 7], [4, 7, 7]],
        3 => &[[2, 7, 7], [2, 7, 7], [3, 7, 7]],
        _ => &[[3, 3, 7], [3, 4, 7], [4, 3, 7], [4, 4, 7]],
    }
}

/// The sum over a block's six faces of something of their two sides.
fn over_faces([x, y, z]: [u64; 3], amount: impl Fn(u64, u64) -> u64) -> u64 {
    2 * (amount(x, y) + amount(y, z) + amount(z, x))
}

fn calls_and_bytes_follow_from_the_sizes(sandbox: &Sandbox) {
    for ranks in RANK_COUNTS {
        let words = "halo --size 7 --width 2 --piece 4 --steps 1 --warm-up 1";
        let finished = example(sandbox, ranks, words).succeeds();
        let mut lines: Vec<_> = modes()
            .iter()
            .map(|mode| format!("{}: correct", mode.0))
            .collect();
        lines.sort();
        assert_eq!(finished.sorted_lines(), lines);

        let measured = sandbox.measured();
        for (rank, &block) in (0..).zip(blocks(ranks)) {
            let pieces = over_faces(block, |a, b| a.div_ceil(4) * b.div_ceil(4));
            let bytes = over_faces(block, |a, b| a * b * 2 * 8);
            for (mode, call, end) in modes() {
                let of =
                    |path: &[&str]| tally(&measured, rank, &[&[&mode, "exchange"], path].concat());
                let case = format!("{mode} on rank {rank} of {ranks}");
                assert_eq!(of(&[]), (1, bytes), "{case}");
                assert_eq!(of(&[call]), (pieces, bytes), "{case}");
                let ends = if mode.starts_with(['f', 'l']) { 2 } else { 1 };
                assert_eq!(of(&[end]).0, ends, "{case}");
                assert_eq!(
                    of(&["pack"]).0,
                    u64::from(mode.contains("contiguous")),
                    "{case}"
                );
            }
            assert_eq!(measured.calls(rank)["exchange"], 26);
        }
    }
}

/// Both clocks time the same exchanges, so a busy machine slows them alike.
fn bandwidth_agrees_with_mpi_wtime(sandbox: &Sandbox) {
    const STEPS: usize = 60;
    const WARM_UP: usize = 10;
    let words = format!(
        "halo --size 96 --width 8 --steps {STEPS} --warm-up {WARM_UP} \
         --sync fence --transfer put --layout strided --window mpi"
    );
    with_library(sandbox, &library(sandbox, "stopwatch"), &words).succeeds();

    let mut seconds = 0.0;
    for rank in 0..2 {
        let epochs = fs::read_to_string(sandbox.path(&format!("seconds.{rank}"))).unwrap();
        assert_eq!(epochs.lines().count(), WARM_UP + STEPS);
        let measured = epochs.lines().skip(WARM_UP);
        seconds += measured
            .map(|line| line.parse::<f64>().unwrap())
            .sum::<f64>();
    }
    let bytes = 2 * STEPS as u64 * over_faces([48, 96, 96], |a, b| a * b * 8 * 8);
    let by_wtime = bytes as f64 / seconds;

    let rows = analyzed(sandbox, &["view", ".", "--show", "bandwidth"]);
    assert_eq!(rows.len(), 1, "{rows:?}");
    assert_eq!(rows[0]["bytes"], bytes);
    let by_profile = rows[0]["bandwidth"].as_f64().unwrap();
    println!("bandwidth: {by_profile} by the profile, {by_wtime} by MPI_Wtime");
    assert!((by_profile / by_wtime - 1.0).abs() < 0.05);
}

fn a_wrong_halo_fails(sandbox: &Sandbox) {
    let words = "halo --size 6 --steps 1 --sync send,fence --layout contiguous --window mpi";
    let runs = assert_notices(sandbox, words, &["Isend", "Put", "Get"]);
    for (run, method) in runs.iter().zip(["send", "fence put", "fence get"]) {
        for line in run.stdout.lines() {
            // One cell of each face of two ranks, in three steps with the warm-up.
            let verdict = if line.starts_with(method) {
                "WRONG in 36 cells"
            } else {
                "correct"
            };
            assert!(line.ends_with(verdict), "{line}");
        }
    }
}

fn the_sweep_plots_its_profiles(sandbox: &Sandbox) {
    let flags = "--size 8 --steps 2 --sync send,lock --transfer get --window mpi";
    let mut sweep = in_sandbox(sandbox, "halo/sweep", "halo");
    sweep.args(&Vec::from_iter(flags.split(' '))).succeeds();
    let directory = &sandbox.list("")[0];
    let runs = [
        "send-contiguous",
        "send-strided",
        "lock-contiguous-get-mpi",
        "lock-strided-get-mpi",
    ];
    let runs = runs.map(|run| format!("{directory}/{run}"));
    for (chart, column) in [("time", "mean"), ("bandwidth", "bandwidth")] {
        let svg = fs::read_to_string(sandbox.path(&format!("{directory}/{chart}.svg"))).unwrap();
        assert!(svg.contains("lock get") && svg.contains("strided, mpi window"));
        // The bars come last, from the bottom row up, and are as long as the views' numbers.
        let widths = svg.split("<rect ").skip(1).map(|rectangle| {
            let (_, rest) = rectangle.split_once("width=\"").unwrap();
            rest.split('"').next().unwrap().parse::<f64>().unwrap()
        });
        let widths = Vec::from_iter(widths);
        let bars = &widths[widths.len() - 4..];
        let values = [2, 3, 0, 1].map(|run| {
            let rows = analyzed(sandbox, &["view", &runs[run], "--show", "bandwidth"]);
            rows[0][column].as_f64().unwrap()
        });
        let largest = |numbers: &[f64]| numbers.iter().copied().fold(0.0, f64::max);
        for (bar, value) in bars.iter().zip(values) {
            let error = bar / largest(bars) - value / largest(&values);
            assert!(error.abs() < 0.01, "{chart}: {bars:?} for {values:?}");
        }
    }

    for (flags, complaint) in [
        (
            "--timer exchange --by colour",
            "the metadata have no \"colour\"",
        ),
        (
            "--timer update --by method --chart bandwidth",
            "added no bytes",
        ),
        ("--chart time", "needs --by and --timer"),
    ] {
        let mut plot = sandbox.command("analyze");
        plot.args(&["plot", &runs[0], &runs[1]]);
        let finished = plot.args(&Vec::from_iter(flags.split(' '))).finishes();
        assert_eq!(finished.status, Some(2));
        assert!(finished.stderr.contains(complaint), "{}", finished.stderr);
    }
}

fn the_sweep_outlives_a_failed_mode(sandbox: &Sandbox) {
    let launcher = "../bin/launcher";
    let script = r#"case $* in *"--layout contiguous") exit 9 ;; esac; exec mpiexec.openmpi "$@""#;
    fs::write(sandbox.path(launcher), script).unwrap();
    let mut sweep = in_sandbox(sandbox, "halo/sweep", "halo");
    sweep.env("MPIEXEC", format!("sh {launcher}"));
    sweep.args(&["--size", "8", "--steps", "1", "--sync", "send"]);
    let finished = sweep.finishes();
    assert_eq!(finished.status, Some(1), "{}", finished.stderr);
    assert!(finished.stderr.ends_with("in no plot: send-contiguous\n"));
    let plot = format!("{}/time.svg", sandbox.list("")[0]);
    let svg = fs::read_to_string(sandbox.path(&plot)).unwrap();
    assert!(svg.contains("strided") && !svg.contains("contiguous"));
}

fn a_sweep_that_runs_nothing_leaves_nothing(sandbox: &Sandbox) {
    let sweep = |flags: &[&str]| {
        let mut sweep = in_sandbox(sandbox, "halo/sweep", "halo");
        sweep.args(flags).finishes()
    };
    let listed = sweep(&["--list"]);
    assert_eq!(
        (listed.status, listed.stdout.lines().count()),
        (Some(0), 26)
    );
    let refused = sweep(&["--size", "3"]);
    assert_eq!(refused.status, Some(2));
    assert_eq!(refused.stderr.matches("too small").count(), 1);
    assert_eq!(sandbox.list(""), [""; 0]);
}

fn bad_flags_are_refused(sandbox: &Sandbox) {
    assert_refuses(
        sandbox,
        2,
        "halo --size 2048 --width 400",
        "the memory of a host",
    );
    assert_refuses(
        sandbox,
        2,
        "halo --size 5 --width 3",
        "it must be at least 6",
    );
    assert_refuses(
        sandbox,
        1,
        "halo --steps 1e3",
        "--steps takes a whole number",
    );
    assert_refuses(
        sandbox,
        1,
        "halo --sync fence,",
        "any of send, pscw, fence, lock, not ''",
    );
}
