use std::collections::BTreeSet;

use rankprof_tests::{Sandbox, test_with};

use super::{RANK_COUNTS, assert_notices, assert_refuses, example, tally};

test_with!(both: calls_and_bytes_follow_from_the_sizes, partitions_keep_to_themselves);
test_with!([openmpi]: a_wrong_field_or_sum_fails, sizes_that_do_not_fit_are_refused);

/// Four ranks get 1, 2, 2 and 2 planes.
const FLAGS: &str = "lattice --size 7 --steps 5 --warm-up 1 --mode separate,coalesced,compensated";
const STEPS: u64 = 5;
const PLANE_BYTES: u64 = 7 * 7 * 8;

fn calls_and_bytes_follow_from_the_sizes(sandbox: &Sandbox) {
    let mut compensated_moments = BTreeSet::new();
    for ranks in RANK_COUNTS {
        let stdout = example(sandbox, ranks, FLAGS).succeeds().stdout;
        assert_eq!(stdout.matches(": correct\n").count(), 3, "{stdout}");
        compensated_moments.insert(stdout.lines().last().unwrap().to_owned());

        let measured = sandbox.measured();
        // Each step sums three scalars, and the end two.
        for (mode, [each_step, at_end], scalar_bytes) in [
            ("separate", [3, 2], 8),
            ("coalesced", [1, 1], 8),
            ("compensated", [1, 1], 16),
        ] {
            let planes = 2 * STEPS;
            let expected = [
                (
                    ["start send", "MPI_Isend()"],
                    (planes, planes * PLANE_BYTES),
                ),
                (["wait send", "MPI_Wait()"], (planes, 0)),
                (["post receive", "MPI_Irecv()"], (planes, 0)),
                (["wait receive", "MPI_Wait()"], (planes, 0)),
                (
                    ["reduction", "MPI_Allreduce()"],
                    (STEPS * each_step, STEPS * 3 * scalar_bytes),
                ),
                (["reduction", "MPI_Reduce()"], (at_end, 2 * scalar_bytes)),
                (["broadcast", "MPI_Bcast()"], (1, 4 * 8)),
                (["synchronize", "MPI_Barrier()"], (1, 0)),
            ];
            for rank in 0..ranks {
                for ([timer, call], expected) in expected {
                    let found = tally(&measured, rank, &[mode, timer, call]);
                    assert_eq!(found, expected, "{mode}, {timer}, rank {rank} of {ranks}");
                }
                for phase in ["interior stencil", "boundary stencil", "drift", "measure"] {
                    assert_eq!(tally(&measured, rank, &[mode, phase]).0, STEPS);
                }
            }
        }
        assert_eq!(measured.calls(0)["MPI_Isend()"], 3 * 2 * STEPS);
    }
    // To the last digit, whatever the number of ranks.
    assert_eq!(compensated_moments.len(), 1, "{compensated_moments:#?}");
}

fn partitions_keep_to_themselves(sandbox: &Sandbox) {
    let words = format!("{FLAGS} --partitions 3");
    let stdout = example(sandbox, 4, &words).succeeds().stdout;
    assert_eq!(stdout.matches(": correct\n").count(), 9, "{stdout}");
    let measured = sandbox.measured();
    let partitions = [0, 1, 2, 3].map(|rank| measured.metadata(rank, "partition").unwrap());
    assert_eq!(partitions, ["0", "0", "1", "2"]);
    let planes = 3 * 2 * STEPS;
    let pairs = [(0, 1), (1, 0), (2, 2), (3, 3)];
    let matrix = pairs.map(|pair| (pair, (planes, planes * PLANE_BYTES)));
    assert_eq!(measured.matrix(), matrix.into());
}

fn a_wrong_field_or_sum_fails(sandbox: &Sandbox) {
    let words = "lattice --size 7 --steps 5 --mode coalesced";
    let runs = assert_notices(sandbox, words, &["Isend", "Allreduce"]);
    let has_wrong_sites = |run: usize| !runs[run].stdout.contains("and 0 wrong sites");
    assert!(has_wrong_sites(0) && !has_wrong_sites(1));
}

fn sizes_that_do_not_fit_are_refused(sandbox: &Sandbox) {
    assert_refuses(
        sandbox,
        2,
        "lattice --size 4096 --partitions 2",
        "the memory of a host",
    );
    assert_refuses(
        sandbox,
        4,
        "lattice --size 3",
        "too few planes for a partition of 4 ranks",
    );
    assert_refuses(sandbox, 2, "lattice --partitions 3", "the job has 2");
}
