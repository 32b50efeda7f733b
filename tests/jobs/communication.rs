//! Received bytes, file access, one-sided pairs, the collective profile, callers and peak memory.

use std::collections::BTreeMap;
use std::fs;

use rankprof_profile::names;
use rankprof_tests::{Sandbox, repository, test_with};

test_with!(all: transfers, cases_and_callers);
test_with!([openmpi, mpich, openmpi5, mpich5]: transfers_from_fortran);
test_with!(both: views);

/// Compares user events with the program's `moved` lines.
#[track_caller]
fn assert_moved(sandbox: &Sandbox, has_detail: bool) {
    let measured = sandbox.measured();
    let mut events = vec![
        ("received".to_owned(), names::RECEIVED_FROM_ALL.to_owned()),
        ("read".to_owned(), names::FILE_READ.to_owned()),
        ("written".to_owned(), names::FILE_WRITTEN.to_owned()),
    ];
    for target in 0..2 {
        for (word, name) in [("put", names::PUT_TO_NODE), ("got", names::GOT_FROM_NODE)] {
            events.push((format!("{word}{target}"), format!("{name}{target}")));
        }
    }
    for rank in 0..2 {
        let text = fs::read_to_string(sandbox.path(&format!("expected.{rank}"))).unwrap();
        let mut expected: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
        for line in text.lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            let (count, bytes) = expected.entry(words[1]).or_default();
            (*count, *bytes) = (*count + 1.0, *bytes + words[2].parse::<f64>().unwrap());
        }
        expected.retain(|&word, _| has_detail || word != "received");
        let found = events.iter().filter_map(|(word, name)| {
            let row = measured.event(rank, name)?;
            Some((word.as_str(), (row.count, (row.count * row.mean).round())))
        });
        assert_eq!(BTreeMap::from_iter(found), expected, "rank {rank}");
    }
}

fn transfers(sandbox: &Sandbox) {
    let program = sandbox.compile("transfers.c", &[]);
    sandbox.profile(2, &["--mpi-detail", &program]).succeeds();
    assert_moved(sandbox, true);
    let measured = sandbox.measured();
    let bytes = |name| measured.row(1, name).detail.unwrap().bytes;
    assert_eq!(bytes("MPI_Recv()"), Some(2 * 3));
    assert_eq!(bytes("MPI_Testsome()"), Some(2 * (17 + 1007)));
    assert_eq!(bytes("MPI_File_read_at()"), Some(2 * 40));
    assert_eq!(bytes("MPI_Irecv()"), None);
    let bin = "MPI size class [function=MPI_Waitany bytes=512-1023 received=yes]";
    assert_eq!(measured.event(0, bin).unwrap().count, 2.0);
    assert!(measured.matrix().values().all(|&(_, bytes)| bytes == 0));

    sandbox.profile(2, &[&program]).succeeds();
    assert_moved(sandbox, false);
}

/// The event for the call that a program marks as `the caller`.
fn marked_site(sandbox: &Sandbox, source: &str, function: &str) -> String {
    let text = fs::read_to_string(repository(&format!("tests/programs/{source}"))).unwrap();
    let line = text.lines().position(|line| line.contains("the caller"));
    let start = format!("{}{function}() from ", names::CALL_SITE);
    let end = format!("{source}}} {{{}}}]", line.unwrap() + 1);
    let events = sandbox.measured().0.definitions.events;
    let found = events
        .iter()
        .find(|name| name.starts_with(&start) && name.ends_with(&end));
    found
        .unwrap_or_else(|| panic!("{end} is not in {events:#?}"))
        .clone()
}

fn transfers_from_fortran(sandbox: &Sandbox) {
    for interface in ["-DMODULE", "-DF08"] {
        let Some(program) = crate::fortran::compile(sandbox, "transfers.F90", &[interface, "-g"])
        else {
            return;
        };
        sandbox
            .profile(2, &["--mpi-detail", "--callsite", &program])
            .succeeds();
        assert_moved(sandbox, true);
        let site = marked_site(sandbox, "transfers.F90", "MPI_Allreduce");
        let case = "MPI collective time [function=MPI_Allreduce ranks=2 bytes=4-7 commutes=yes]";
        for name in [&site, case] {
            assert_eq!(sandbox.measured().event(1, name).unwrap().count, 1.0);
        }
    }
}

fn run_cases(sandbox: &Sandbox) {
    let program = sandbox.compile("collective_cases.c", &["-g"]);
    sandbox
        .profile(2, &["--mpi-detail", "--callsite", &program])
        .succeeds();
}

fn cases_and_callers(sandbox: &Sandbox) {
    run_cases(sandbox);
    let measured = sandbox.measured();
    let case = |name, fields| {
        measured
            .event(0, &format!("{name} [function=MPI_{fields}]"))
            .unwrap()
    };
    for (fields, calls, mean) in [
        ("Bcast ranks=2 root=1 bytes=512-1023", 2.0, 1022.5),
        ("Bcast ranks=2 root=1 bytes=1024-2047", 1.0, 1024.0),
        ("Bcast ranks=2 root=0 bytes=1024-2047", 1.0, 1024.0),
        ("Allreduce ranks=2 bytes=8-15 commutes=no", 1.0, 8.0),
        ("Allreduce ranks=2 bytes=8-15 commutes=yes", 1.0, 8.0),
        ("Barrier ranks=1 bytes=0", 1.0, 0.0),
    ] {
        assert_eq!(case(names::COLLECTIVE_TIME, fields).count, calls);
        assert_eq!(case(names::COLLECTIVE_SIZE, fields).mean, mean);
    }
    assert_eq!(case(names::SIZE_CLASS, "Bcast bytes=1024-2047").count, 2.0);

    let [alone, together] = ["Barrier ranks=1 bytes=0", "Barrier ranks=2 bytes=0"]
        .map(|fields| case(names::COLLECTIVE_TIME, fields).mean);
    let timer = measured.row(0, "MPI_Barrier()");
    assert!((alone + together - timer.inclusive).abs() < 0.01);
    let site = marked_site(sandbox, "collective_cases.c", "MPI_Barrier");
    assert!(site.contains(" from wait_for_rank_1"), "{site}");
    assert_eq!(measured.event(0, &site).unwrap().mean, together);
    assert_eq!(measured.event(1, &site).unwrap().count, 1.0);

    let peak = |rank| measured.event(rank, names::PEAK_MEMORY).unwrap().max / 1024.0;
    assert!((54.0..74.0).contains(&(peak(1) - peak(0))));
}

fn views(sandbox: &Sandbox) {
    let analyze = |words: &str| {
        let words = Vec::from_iter(words.split(' '));
        sandbox.command("analyze").args(&words).succeeds().stdout
    };
    let assert_shows = |input: &str, view: &str, start: &str| {
        let rows = analyze(&format!("view {input} --format=csv --show={view}"));
        assert!(rows.lines().any(|row| row.starts_with(start)), "{rows}");
    };
    run_cases(sandbox);
    analyze("pack .");
    for input in ["tauprofile.xml", "tauprofile.parquet"] {
        assert_shows(input, "collectives", "MPI_Bcast,2,1,,,1022,1022.5,1023,4,");
        assert_shows(input, "collectives", "MPI_Allreduce,2,,no,,8,8,8,2,");
        assert_shows(input, "sizes", "MPI_Bcast,,1024,2047,4,4096,1024");
        assert_shows(input, "callsites", "MPI_Barrier() from wait_for_rank_1");
        assert!(analyze(&format!("view {input}")).contains("MB, mean "));
    }
    sandbox
        .profile(2, &[&sandbox.compile("transfers.c", &[])])
        .succeeds();
    assert_shows("tauprofile.xml", "matrix", "0,1,3,56,4,");
    let pairs = analyze("export tauprofile.xml --rows=matrix");
    let is_get = |row: &&str| row.starts_with("1,0,3,40,") && row.ends_with(",get");
    assert_eq!(pairs.lines().filter(is_get).count(), 1, "{pairs}");
}
