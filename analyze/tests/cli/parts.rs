//! The profile of a job that ended before all of its ranks' parts were folded.

use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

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
fn the_files_of_nodes_give_way_to_later_states_and_to_later_jobs() {
    let scratch = Scratch::with(ranks("a", &[0]));
    leave(&scratch, "a", &[1]);
    let checkpoint = |name: &str, ranks: &[u32], started: u64, time: u32| {
        let mut node = Builder::default();
        for &rank in ranks {
            node.thread(rank, 0)
                .metadata(names::JOB, "a")
                .metadata(names::START_TIME, started * 1_000_000)
                .metadata(names::WORLD_SIZE, 4)
                .metadata(names::PLACE, "in MPI_Barrier under solve")
                .timer("shared", 1, time, time);
        }
        let path = format!("tauprofile-parts-a/node-{name}.xml");
        scratch.write(&path, xml_of(&node.0));
        let written = UNIX_EPOCH + Duration::from_secs(started + u64::from(time));
        File::open(scratch.path(&path))
            .unwrap()
            .set_modified(written)
            .unwrap();
    };
    checkpoint("x-1", &[0, 1, 2], 1_700_000_000, 1);
    checkpoint("x-2", &[2], 1_700_000_000, 2);
    checkpoint("of-an-earlier-job-3", &[3], 1_600_000_000, 1000);
    assert_eq!(shared(&scratch, "."), "3,32");
    let view = scratch.ok("view .");
    assert!(view.contains("Missing from the profile: rank 3"), "{view}");
    assert!(view.contains("3 ranks (1 more missing)"), "{view}");
    assert!(
        view.contains("Last seen: rank 2 in MPI_Barrier under solve"),
        "{view}"
    );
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
