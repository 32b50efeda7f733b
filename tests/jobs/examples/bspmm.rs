use rankprof_tests::{Sandbox, test_with};

use super::{RANK_COUNTS, analyzed, assert_notices, assert_refuses, example, tally};

test_with!(both: calls_and_bytes_follow_from_the_sizes);
test_with!([openmpi]: edge_cases, a_wrong_product_fails);

const TILES: usize = 7;
const TILE_BYTES: u64 = 3 * 3 * 8;
const REPEATS: u64 = 2;
const FLAGS: &str = "bspmm --tiles 7 --tile-size 3 --density 40 --seed 5 --repeat 2 --buffers 3 --mode plain,prefetch";

/// The pairs of tiles that are not zero and meet, counted from the seed.
fn products() -> u64 {
    let mut random = fastrand::Rng::with_seed(5);
    let mut matrix = || [(); TILES].map(|_| [(); TILES].map(|_| u64::from(random.u8(..100) < 40)));
    let (a, b) = (matrix(), matrix());
    let through = |k: usize| a.iter().map(|row| row[k]).sum::<u64>() * b[k].iter().sum::<u64>();
    (0..TILES).map(through).sum()
}

fn calls_and_bytes_follow_from_the_sizes(sandbox: &Sandbox) {
    assert!(products() > 20);
    for ranks in RANK_COUNTS {
        let mut run = example(sandbox, ranks, FLAGS);
        let stdout = run.env("TAU_TRACE", "1").succeeds().stdout;
        assert_eq!(
            stdout.matches("tiles of C: correct\n").count(),
            2,
            "{stdout}"
        );
        let (measured, mut all_gets) = (sandbox.measured(), 0);
        for mode in ["plain", "prefetch"] {
            let mut all_units = 0;
            for rank in 0..ranks {
                let of =
                    |path: &[&str]| tally(&measured, rank, &[&[mode, "multiply"], path].concat());
                let flushes = |timer| of(&[timer, "MPI_Win_flush_local()"]).0;
                let (units, gets) = (of(&["compute"]).0, of(&["get"]).0);
                let (copies, asked) = (2 * units - gets, units + REPEATS);
                assert_eq!(of(&["get", "MPI_Get()"]), (gets, gets * TILE_BYTES));
                assert_eq!(of(&["local get"]), (copies, copies * TILE_BYTES));
                assert_eq!(
                    of(&["accumulate", "MPI_Accumulate()"]),
                    (units, units * TILE_BYTES)
                );
                assert_eq!(
                    of(&["fetch-and-op", "MPI_Fetch_and_op()"]),
                    (asked, asked * 8)
                );
                assert_eq!(flushes("flush get"), gets);
                assert_eq!(flushes("flush accumulate"), units);
                assert_eq!(flushes("flush fetch-and-op"), asked);
                assert_eq!(of(&["flush all", "MPI_Win_flush_all()"]).0, REPEATS);
                all_units += units;
                all_gets += gets;
            }
            assert_eq!(all_units, REPEATS * products(), "{mode} on {ranks}");
        }
        assert_eq!(all_gets == 0, ranks == 1);

        // The warm-up is in neither the flat timers nor the timeline.
        let computed = (0..ranks).filter_map(|rank| measured.calls(rank).remove("compute"));
        assert_eq!(computed.sum::<u64>(), 2 * REPEATS * products());
        let timeline = analyzed(sandbox, &["export", ".", "--rows", "timeline"]);
        let gets = timeline.iter().filter(|call| call["event"] == "get");
        assert_eq!(gets.count() as u64, all_gets);

        let view = ["view", ".", "--under", "prefetch", "--timer", "compute"];
        let rows = analyzed(sandbox, &view);
        let units = rows.iter().filter_map(|row| row["calls"].as_f64());
        assert_eq!(units.sum::<f64>(), (REPEATS * products()) as f64);
    }
}

fn edge_cases(sandbox: &Sandbox) {
    for (flags, expected) in [
        ("--density 0 --tiles 2", "0 products into 0 tiles"),
        (
            "--density 100 --tiles 1 --tile-size 1",
            "1 products into 1 tiles",
        ),
        (
            "--density 100 --tiles 4 --tile-size 5 --buffers 1",
            "64 products into 16 tiles",
        ),
    ] {
        let words = format!("bspmm --mode prefetch --repeat 1 {flags}");
        let stdout = example(sandbox, 3, &words).succeeds().stdout;
        assert_eq!(stdout, format!("prefetch: {expected} of C: correct\n"));
    }
    assert_refuses(
        sandbox,
        2,
        "bspmm --tiles 500 --tile-size 4096",
        "the memory of a host",
    );
    assert_refuses(
        sandbox,
        2,
        "bspmm --tile-size 0",
        "'0' for '--tile-size <N>'",
    );
}

fn a_wrong_product_fails(sandbox: &Sandbox) {
    let words = "bspmm --tiles 4 --tile-size 3 --density 100 --warm-up 0 --repeat 1";
    assert_notices(sandbox, words, &["Accumulate", "Get"]);
}
