//! Calls, bytes and the matrix are exact.

use std::collections::BTreeMap;
use std::fs;

use rankprof_profile::names::{PATH_SEPARATOR, PEAK_MEMORY, ROOT_TIMER, SENT_TO_ALL};
use rankprof_tests::{Measured, Sandbox, repository, test_with};

test_with!(all: point_to_point, collectives, threads, privately_loaded_mpi);
test_with!(both: eagerly_bound_program, size_events, queries_on_request);

/// Compares the profile with what the program has written through `expect.h`.
#[track_caller]
pub fn assert_as_expected(sandbox: &Sandbox, ranks: u32) {
    let measured = sandbox.measured();
    let mut matrix: BTreeMap<_, (u64, u64)> = BTreeMap::new();
    for rank in 0..ranks {
        let mut calls: BTreeMap<String, (u64, Option<u64>)> = BTreeMap::new();
        let expected = fs::read_to_string(sandbox.path(&format!("expected.{rank}"))).unwrap();
        for line in expected
            .lines()
            .chain(["call MPI_Init -", "call MPI_Finalize -"])
        {
            let [kind, subject, bytes] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                panic!("malformed: {line}");
            };
            if kind == "sent" {
                let cell = matrix.entry((rank, subject.parse().unwrap())).or_default();
                *cell = (cell.0 + 1, cell.1 + bytes.parse::<u64>().unwrap());
                continue;
            }
            let (count, total) = calls.entry(format!("{subject}()")).or_default();
            *count += 1;
            if let Ok(bytes) = bytes.parse::<u64>() {
                *total.get_or_insert(0) += bytes;
            }
        }
        let found = calls_and_bytes(&measured, rank);
        let differing = |name: &&String| calls.get(*name) != found.get(*name);
        let differences: Vec<_> = (calls.keys().chain(found.keys()).filter(differing))
            .map(|name| {
                format!(
                    "{name}: expected {:?}, found {:?}",
                    calls.get(name),
                    found.get(name)
                )
            })
            .collect();
        assert!(differences.is_empty(), "rank {rank}: {differences:#?}");
    }
    assert_eq!(measured.matrix(), matrix);
}

fn calls_and_bytes(measured: &Measured, rank: u32) -> BTreeMap<String, (u64, Option<u64>)> {
    let rows = measured
        .rows(measured.threads(rank).next().unwrap())
        .into_iter();
    rows.filter(|(name, _)| *name != ROOT_TIMER && !name.contains(PATH_SEPARATOR))
        .map(|(name, row)| (name.to_owned(), (row.calls, row.detail.unwrap().bytes)))
        .collect()
}

fn point_to_point(sandbox: &Sandbox) {
    let program = sandbox.compile("point_to_point.c", &[]);
    sandbox.profile(4, &[&program]).succeeds();
    assert_as_expected(sandbox, 4);
}

fn collectives(sandbox: &Sandbox) {
    let program = sandbox.compile("collectives.c", &[]);
    sandbox.profile(3, &[&program]).succeeds();
    assert_as_expected(sandbox, 3);
}

/// Its slots are filled and sealed before we run, and its copy of `MPI_COMM_WORLD` is its own.
fn eagerly_bound_program(sandbox: &Sandbox) {
    let program = sandbox.compile(
        "collectives.c",
        &["-no-pie", "-fno-plt", "-Wl,-z,now,-z,relro"],
    );
    sandbox.profile(3, &[&program]).succeeds();
    assert_as_expected(sandbox, 3);
}

fn privately_loaded_mpi(sandbox: &Sandbox) {
    let plugin = sandbox.compile("point_to_point.c", &["-shared", "-fPIC"]);
    let mut build_host = sandbox.command("cc");
    build_host.arg(repository("tests/programs/plugin_host.c"));
    build_host.args(&["-o", "host", "-ldl"]).succeeds();
    sandbox.profile(4, &["./host", &plugin]).succeeds();
    assert_as_expected(sandbox, 4);
}

fn threads(sandbox: &Sandbox) {
    let program = sandbox.compile("threads.c", &[]);
    sandbox.profile(2, &[&program]).succeeds();
    let measured = sandbox.measured();
    let to_self = (4 * 5000 + 300, (1 + 2 + 3 + 4) * 5000 + 300);
    assert_eq!(
        measured.matrix(),
        [((0, 0), to_self), ((1, 1), to_self)].into()
    );
    for rank in 0..2 {
        let workers: Vec<_> = measured
            .threads(rank)
            .skip(1)
            .map(|thread| measured.rows(thread))
            .collect();
        let sends: Vec<u64> = workers
            .iter()
            .map(|rows| rows["MPI_Sendrecv()"].calls)
            .collect();
        assert_eq!(sends, [vec![5000; 4], vec![1; 300]].concat());
        // A thread's root ends with the thread, and the main thread sleeps after that.
        let whole_run = measured.row(rank, ROOT_TIMER).inclusive;
        let since_init = whole_run - measured.row(rank, "MPI_Init_thread()").inclusive;
        assert!(
            workers
                .iter()
                .all(|rows| rows[ROOT_TIMER].inclusive < since_init - 200e3)
        );
    }
}

fn size_events(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    sandbox.profile(2, &[&ring]).succeeds();
    let measured = sandbox.measured();
    let fields = |name| {
        let row = measured.event(1, name).unwrap();
        [row.count, row.min, row.max, row.mean, row.sum_of_squares]
    };
    assert_eq!(
        fields(SENT_TO_ALL),
        [10.0, 1024.0, 1024.0, 1024.0, 10_485_760.0]
    );
    assert_eq!(
        fields("Message size for all-reduce"),
        [1.0, 4.0, 4.0, 4.0, 16.0]
    );

    sandbox.profile(2, &["--matrix=off", &ring]).succeeds();
    assert!(sandbox.measured().matrix().is_empty());
    assert_eq!(
        sandbox.measured().event(1, SENT_TO_ALL).unwrap().count,
        10.0
    );
    sandbox
        .profile(2, &[&ring])
        .env("TAU_TRACK_MESSAGE", "0")
        .succeeds();
    assert_eq!(sandbox.measured().0.definitions.events, [PEAK_MEMORY]);
}

fn queries_on_request(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    sandbox.profile(2, &["--mpi-queries", &ring]).succeeds();
    let measured = sandbox.measured();
    assert_eq!(measured.calls(1)["MPI_Wtime()"], 3);
    assert_eq!(measured.calls(1)["MPI_Comm_rank()"], 1);
}
