//! Reading `.ppk` files, and gzip around any format.

use rankprof_profile::input::Input;

use crate::support::{Scratch, job};
use crate::tau_files::{Ppk, empty, exported, gzipped};

#[test]
fn both_versions_are_read_under_any_name_and_gzip() {
    let scratch = empty();
    for version in [1, 2, 3] {
        let plain = Ppk::job(version, 2);
        for form in [gzipped(gzipped(&plain)), gzipped(&plain), plain] {
            scratch.write("run", form);
            let names = "node,thread,metric,event,calls,exclusive,inclusive,groups";
            assert_eq!(
                exported(&scratch, "run", names)[12..],
                [
                    "1,1,PAPI_L1,𝛑,1,5,6,",
                    "1,1,TIME,𝛑,1,7,8,",
                    "1,1,PAPI_L1,a  => b,3,1,2,IO|MPI",
                    "1,1,TIME,a  => b,3,11,99,IO|MPI"
                ]
            );
        }
        let events = exported(
            &scratch,
            "run --rows events",
            "event,count,max,min,mean,sumsqr",
        );
        assert_eq!(events, ["Cells : a,2,8,4,6,80"; 4]);
    }
    let metadata = exported(&scratch, "run --rows metadata", "node,thread,name,value");
    assert_eq!(metadata[6..], ["1,1,Executable,solver", "1,1,pid,101"]);
}

#[test]
fn a_cut_anywhere_is_noticed_and_leaves_only_whole_ranks() {
    let scratch = empty();
    for version in [1, 2] {
        let (whole, mut recovered) = (Ppk::job(version, 3), Vec::new());
        for length in 0..whole.len() {
            scratch.write("cut", &whole[..length]);
            let open = || Input::open(&scratch.path("cut"));
            assert!(
                open().and_then(Input::read_whole).is_err(),
                "{length} bytes"
            );
            let partial = open()
                .and_then(Input::recovering)
                .and_then(Input::read_whole);
            recovered.push(partial.unwrap_or_default().threads.len());
        }
        recovered.dedup();
        assert_eq!(recovered, [0, 2, 4]);
    }
}

#[test]
fn what_the_file_cannot_back_is_refused_with_its_place() {
    let whole = Ppk::job(1, 1);
    let changed = |from_end: usize, number: i32| {
        let (mut bytes, at) = (whole.clone(), whole.len() - from_end);
        bytes[at..at + 4].copy_from_slice(&number.to_be_bytes());
        (bytes, format!("byte {at} of the inflated data: "))
    };
    let start = |numbers| (Ppk::start(1, &[]).integers(numbers).0, String::new());
    let mut checksum = gzipped(Ppk::job(2, 40));
    *checksum.iter_mut().nth_back(5).unwrap() ^= 1;
    for ((bytes, place), cause) in [
        (changed(40, 7), "user event 7 is not defined"),
        (changed(44, i32::MAX), "a thread has 2147483647 user events"),
        (changed(96, -1), "timer -1 is not defined"),
        (changed(152, i32::MAX), "a thread has 2147483647 timers"),
        (
            changed(whole.len() - 10, 3),
            "the file needs a reader of .ppk version 3",
        ),
        (start(&[i32::MAX]), "more than 256 metrics"),
        (start(&[-5]), "a count is -5"),
        (start(&[0]), "the file defines no metric"),
        (
            ([&whole[..], b"x"].concat(), String::new()),
            "more data follows",
        ),
        ((checksum, String::new()), "the gzip stream is damaged"),
    ] {
        Scratch::with(bytes).fails("view tauprofile.xml", &(place + cause));
    }
}

#[test]
fn a_gzip_bomb_is_refused() {
    let start = Ppk(b"\0P\0P\0K".into()).integers(&[1, 1, i32::MAX]).0;
    let bomb = [gzipped(start), gzipped(vec![0; 1 << 20]).repeat(2000)].concat();
    Scratch::with(gzipped(bomb)).fails("view .", "more than 500 bytes from each byte of gzip");
    let layers = (0..4).fold(Ppk::job(2, 1), |bytes, _| gzipped(bytes));
    Scratch::with(layers).fails("view .", "more than 3 layers of gzip");
}

#[test]
fn a_gzipped_pack_is_read() {
    let scratch = Scratch::of(&job());
    scratch.ok("pack .");
    scratch.write(
        "run.parquet.gz",
        gzipped(scratch.read("tauprofile.parquet")),
    );
    assert_eq!(scratch.ok("export run.parquet.gz"), scratch.ok("export ."));
}
