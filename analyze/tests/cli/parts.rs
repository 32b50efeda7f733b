//! The profile of a job that ended before all of its ranks' parts were folded.

use std::fs::{self, File};
use std::time::UNIX_EPOCH;

use rankprof_profile::names;

use crate::support::{Builder, Scratch, columns, xml_of};

/// Each rank has a timer of its own, which comes before the shared one.
fn ranks(key: &str, ranks: &[u32]) -> Vec<u8> {
    let mut job = Builder::default();
    for &rank in ranks {
        job.thread(rank, 0)
            .metadata(names::JOB, key)
            .metadata(names::START_TIME, 1_700_000_000_000_000_u64)
            .metadata(names::WORLD_SIZE, 4)
            .timer(&format!("only{rank}"), 1, 1, 1)
            .timer("shared", 1, 10 << rank, 10 << rank)
            .event(&format!("event{rank}"), 1, rank);
    }
    xml_of(&job.0)
}

fn leave(scratch: &Scratch, key: &str, parts: &[u32]) {
    fs::create_dir(scratch.path(&format!("tauprofile-parts-{key}"))).unwrap();
    for &rank in parts {
        scratch.write(
            &format!("tauprofile-parts-{key}/rank-{rank}.xml"),
            ranks(key, &[rank]),
        );
    }
}

fn shared(scratch: &Scratch, input: &str) -> String {
    let rows = scratch.csv(&format!("view {input} --filter shared"));
    columns(&rows, "threads,total").remove(2)
}

#[test]
fn a_profile_is_read_with_its_own_parts_and_no_rank_twice() {
    let scratch = Scratch::with("");
    leave(&scratch, "other", &[0]);
    leave(&scratch, "a", &[1, 2, 3]);
    scratch.write("tauprofile.xml", ranks("a", &[0, 1]));
    scratch.ok("pack . -o all.parquet");
    for input in [".", "tauprofile.xml", "all.parquet"] {
        assert_eq!(shared(&scratch, input), "4,150");
        let events = scratch.csv(&format!("export {input} --rows events"));
        assert_eq!(
            columns(&events, "node,event"),
            ["0,event0", "1,event1", "2,event2", "3,event3"]
        );
        assert!(!scratch.ok(&format!("view {input}")).contains("Missing"));
    }
    assert_eq!(shared(&scratch, "tauprofile-parts-a"), "3,140");
    scratch.write("tauprofile-parts-a/rank-3.xml", "");
    scratch.fails("view tauprofile.xml", "rank-3.xml: the file is empty");
}

#[test]
fn a_directory_gives_its_latest_job_even_if_that_left_only_parts() {
    let scratch = Scratch::with(ranks("earlier", &[0]));
    let earlier = File::open(scratch.path("tauprofile.xml")).unwrap();
    earlier.set_modified(UNIX_EPOCH).unwrap();
    leave(&scratch, "a", &[1, 2]);
    assert_eq!(shared(&scratch, "."), "2,60");
    assert_eq!(shared(&scratch, "tauprofile.xml"), "1,10");
    fs::remove_file(scratch.path("tauprofile.xml")).unwrap();
    assert_eq!(shared(&scratch, "."), "2,60");
}
