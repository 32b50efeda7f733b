//! TAU's own tools read our files to the same numbers.

use std::fs;

use rankprof_profile::names::SENT_TO_NODE;
use rankprof_tests::{Sandbox, has, test_with};

test_with!([openmpi]: paraprof_reads_the_merged_file, pprof_reads_text_profiles);

fn paraprof_reads_the_merged_file(sandbox: &Sandbox) {
    if !has("paraprof") {
        return;
    }
    sandbox
        .profile(4, &[&sandbox.compile("point_to_point.c", &[])])
        .succeeds();
    let measured = sandbox.measured();
    let paraprof = |arguments: &[&str]| {
        sandbox
            .command("paraprof")
            .args(arguments)
            .arg("tauprofile.xml")
            .succeeds()
    };
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();

    paraprof(&["--text", "rows.tsv"]);
    let mut compared = 0;
    for line in read("rows.tsv")
        .lines()
        .filter(|line| line.contains("MPI") && !line.contains("Message size"))
    {
        let fields: Vec<&str> = line.split('\t').collect();
        let row = measured.row(fields[0].parse().unwrap(), fields[3]);
        let numbers: Vec<f64> = fields[4..8]
            .iter()
            .map(|field| field.parse().unwrap())
            .collect();
        assert_eq!(
            numbers,
            [
                row.calls as f64,
                row.subroutines as f64,
                row.inclusive,
                row.exclusive
            ],
            "{line}"
        );
        compared += 1;
    }
    // All but each rank's root.
    assert_eq!(
        compared,
        measured
            .0
            .threads
            .iter()
            .map(|thread| thread.timers.len() - 1)
            .sum::<usize>()
    );

    paraprof(&["--dump"]);
    let (messages, _) = measured.matrix()[&(3, 0)];
    assert!(read("profile.3.0.0").contains(&format!("\"{SENT_TO_NODE}0\" {messages}.0 ")));

    // ParaProf takes these from the file's derived entities.
    paraprof(&["--dumpsummary", "--overwrite"]);
    let times: Vec<f64> = (0..4)
        .map(|rank| measured.row(rank, "MPI_Send()").exclusive)
        .collect();
    let mean = times.iter().sum::<f64>() / 4.0;
    let deviation = (times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / 4.0).sqrt();
    let extreme = |pick: fn(f64, f64) -> f64| times.iter().copied().reduce(pick).unwrap();
    for (file, expected) in [
        ("profile.Total", 4.0 * mean),
        ("profile.Mean", mean),
        ("profile.StandardDeviation", deviation),
        ("profile.Min", extreme(f64::min)),
        ("profile.Max", extreme(f64::max)),
    ] {
        let text = read(file);
        let (_, rest) = text.split_once("\n\"MPI_Send()\" ").unwrap();
        let found: f64 = rest.split(' ').nth(2).unwrap().parse().unwrap();
        assert!(
            (found - expected).abs() <= 1e-9 * mean,
            "{file}: {found} for {expected}"
        );
    }
}

fn pprof_reads_text_profiles(sandbox: &Sandbox) {
    if !has("pprof") {
        return;
    }
    let ring = sandbox.compile("ring.c", &[]);
    sandbox
        .profile(
            3,
            &["--format=profile", &ring, &"long argument ".repeat(4000)],
        )
        .succeeds();
    let report = sandbox.command("pprof").succeeds().stdout;
    let ending_in = |name: &str| -> Vec<Vec<&str>> {
        let lines = report
            .lines()
            .filter(|line| line.trim_end().ends_with(name) && !line.contains("=>"));
        lines
            .map(|line| line.split_whitespace().collect())
            .collect()
    };
    let calls: Vec<&str> = ending_in("MPI_Send()")
        .iter()
        .map(|fields| fields[3])
        .collect();
    // Three ranks, their total and their mean.
    assert_eq!(calls, ["10", "10", "10", "30", "10"]);
    assert_eq!(
        ending_in("sent to node 0")[0][..4],
        ["10", "1536", "1536", "1536"]
    );
}
