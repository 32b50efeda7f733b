//! Reading profiles that have a file for each thread: text profiles, dumps and snapshots.

use std::fs;

use rankprof_profile::input::{Input, Wanted};
use rankprof_profile::text::{file_name, write_thread};

use crate::support::{Scratch, job};
use crate::tau_files::{empty, exported, gzipped, put, snapshots, text};

fn one_file(content: impl AsRef<[u8]>) -> Scratch {
    let scratch = empty();
    scratch.write("profile.0.0.0", content);
    scratch
}

#[test]
fn names_are_taken_from_the_right_and_repeats_are_added() {
    let scratch = one_file(
        b"6 templated_functions\n# Name Calls Subrs Excl Incl SumExclSqr ProfileCalls\n\
          \"a  => \"b\" GROUP=\"X\" 1  \" 1 0 2 3 4 0 GROUP=\"P | Q\"\n\
          \"f\" 1.0 2 1E1 30 0 0\n\"f \" 2 1 5 5 0 0 GROUP=\"G\"\n\
          \"caf\xe9\" 1 0 1 1 0 0\n\"caf\xe8\" 1 0 2 2 0 0\n\"below\" 1 0 -4 2 0 0\n\
          1 aggregates\nskipped\n3 userevents\n# eventname\n\
          \"e\" 0 0 0 0 0\n\"e\" 1 2 2 2 4\n\"e \" 3 7 5 6 110\n",
    );
    assert_eq!(
        exported(
            &scratch,
            ".",
            "metric,event,calls,exclusive,inclusive,groups"
        ),
        [
            "Time,a => \"b\" GROUP=\"X\" 1,1,2,3,P|Q",
            "Time,f,3,15,35,G",
            "Time,café,1,1,1,",
            "Time,cafè,1,2,2,",
            "Time,below,1,0,2,"
        ]
    );
    let events = exported(&scratch, ". --rows events", "count,max,min,mean,sumsqr");
    assert_eq!(events, ["4,7,2,5,114"]);
    scratch.shows("view .", "negative values");
}

#[test]
fn metadata_is_unescaped_and_names_the_metric() {
    let metadata = [
        ("Metric Name", "<![CDATA[a<b]]>".to_owned()),
        ("plain", "x &amp; y&#x21;".to_owned()),
        ("nested", "<array_element>1</array_element>".to_owned()),
    ];
    let context = "<timer_context>main</timer_context><call_number>1</call_number><value><a";
    let scratch = one_file(text("a_b", &metadata, 1).replace("<value><a", context));
    assert_eq!(exported(&scratch, ".", "metric"), ["a<b"]);
    assert_eq!(
        exported(&scratch, ". --rows metadata", "name,value"),
        [
            "plain,x & y!",
            "nested : main,<array_element>1</array_element>"
        ]
    );
}

#[test]
fn saved_and_gzipped_forms_read_as_the_clean_file() {
    let clean = text("TIME", &[], 5);
    let utf16 = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let forms: [Vec<u8>; 5] = [
        format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")).into(),
        clean.trim_end().into(),
        utf16,
        gzipped(&clean),
        gzipped(gzipped(&clean)),
    ];
    for form in forms {
        let scratch = one_file(form);
        assert_eq!(
            exported(&scratch, ".", "metric,event,exclusive"),
            ["TIME,main,5"]
        );
        assert_eq!(
            exported(&scratch, "profile.0.0.0 --rows events", "sumsqr"),
            ["8000"]
        );
    }
}

#[test]
fn metrics_are_joined_and_any_part_can_be_named() {
    let scratch = empty();
    for rank in 0..3 {
        let name = |metric| format!("MULTI__{metric}/dump.{rank}.0.0");
        put(&scratch, &name("A_B"), text("A:B", &[], rank));
        put(
            &scratch,
            &(name("TIME") + ".gz"),
            gzipped(text("TIME", &[], 10 + rank)),
        );
    }
    let rows = |input| exported(&scratch, input, "node,metric,exclusive").join(" ");
    assert_eq!(
        rows("."),
        "0,TIME,10 0,A:B,0 1,TIME,11 1,A:B,1 2,TIME,12 2,A:B,2"
    );
    assert_eq!(rows("MULTI__*/dump.*"), rows("."));
    assert_eq!(rows("MULTI__A_B"), "0,A:B,0 1,A:B,1 2,A:B,2");
    assert_eq!(rows("MULTI__TIME/dump.2.0.0.gz"), "2,TIME,12");

    scratch.ok("pack .");
    assert_eq!(rows("tauprofile.parquet"), rows("MULTI__*/dump.*"));
    fs::remove_file(scratch.path("tauprofile.parquet")).unwrap();

    fs::remove_file(scratch.path("MULTI__A_B/dump.1.0.0")).unwrap();
    scratch.fails("view .", "MULTI__A_B/dump.1.0.0 is missing");
    assert_eq!(rows(". --recover"), "0,TIME,10 0,A:B,0 2,TIME,12 2,A:B,2");
    scratch.shows("view MULTI__A_B", "Missing");
}

#[test]
fn our_own_files_read_back() {
    let (scratch, profile) = (Scratch::of(&job()), job().0);
    for thread in &profile.threads {
        let mut bytes = Vec::new();
        write_thread(&profile.definitions, thread, 0, &mut bytes).unwrap();
        put(&scratch, &format!("text/{}", file_name(thread.id)), bytes);
    }
    let view = |input| scratch.ok(&format!("view {input}"));
    assert_eq!(view("text"), view("tauprofile.xml"));
    fs::remove_file(scratch.path("text/profile.3.0.0")).unwrap();
    scratch.shows("view text", "Missing");

    let newer = one_file(text("TIME", &[("rankprof Format", "2".into())], 1));
    newer.fails("view .", "line 2: the file has format 2");
}

#[test]
fn damage_is_named_and_costs_only_its_rank() {
    let clean = text("TIME", &[("pid", "1".into())], 5);
    let long = format!("\"{}\" 1", "n".repeat(1 << 21));
    for (intact, damaged, message) in [
        ("0 5 5", "0 5x 5", "line 3: \"5x\" is not a number"),
        (
            "0 5 5",
            "05 5",
            "line 3: the row has 4 numbers in place of 5",
        ),
        (
            "1 templ",
            "2 templ",
            "line 4: \"0 aggregates\" stands where timer 2 of 2",
        ),
        ("1 templ", "99999999999 templ", "line 1: more than"),
        ("1 userevents", "0 userevents", "line 7: more follows"),
        ("</value>", "", "line 2: the metadata is damaged"),
        ("000\n", "0", "line 7: the file is cut short"),
        (
            "\"main  \" 1",
            &long,
            "line 3: more than 1048576 bytes in a name",
        ),
        (
            "MULTI_TIME",
            "MULTI_OTHER",
            "line 1: it has the metric OTHER",
        ),
        (&clean, "", "the file is empty"),
    ] {
        let scratch = one_file(&clean);
        scratch.write("profile.1.0.0", &clean);
        scratch.write("profile.1.0.1", clean.replace(intact, damaged));
        scratch.write("profile.2.0.0", &clean);
        scratch.fails("view .", &format!("in profile.1.0.1: {message}"));
        assert_eq!(exported(&scratch, ". --recover", "node"), ["0", "2"]);
    }
    let scratch = one_file(&clean);
    scratch.write("profile.99999999999.0.0", &clean);
    scratch.fails("view .", "more than 16777215 as the number of a rank");
    scratch.write("profile.0.0.0", clean.replace("main", &"n".repeat(1 << 24)));
    scratch.fails(
        "view profile.0.0.0",
        "line 3: more than 16777216 bytes in a line",
    );
}

#[test]
fn many_files_come_in_blocks_of_whole_ranks_with_names_in_order() {
    let scratch = empty();
    let rows: String = (0..3000).map(|n| format!("\"f{n}\" 1 0 1 1\n")).collect();
    for (rank, thread) in (0..50).flat_map(|rank| [(rank, 0), (rank, 1)]) {
        let own = format!("\"own{rank}\" 1 0 {rank} 1\n");
        let file = format!("3001 templated_functions\n#\n{own}{rows}0 aggregates\n");
        scratch.write(&format!("profile.{rank}.0.{thread}"), file);
    }
    let mut input = Input::open(&scratch.path("")).unwrap();
    let blocks = Vec::from_iter(std::iter::from_fn(|| {
        input.next_block(Wanted::ALL).unwrap()
    }));
    assert_eq!(
        Vec::from_iter(blocks.iter().map(|block| block.threads.len())),
        [88, 12]
    );
    for (rank, threads) in blocks
        .iter()
        .flat_map(|block| block.ranks())
        .enumerate()
        .skip(1)
    {
        let (row, values) = threads[1].rows().last().unwrap();
        assert_eq!(
            (row.timer as usize, values[0].exclusive),
            (3000 + rank, rank as f64)
        );
        assert_eq!(
            input.definitions().timers[3000 + rank].name,
            format!("own{rank}")
        );
    }
}

#[test]
fn snapshots_give_their_last_profile_as_files_or_concatenated() {
    let (scratch, mut concatenated) = (empty(), Vec::new());
    for (rank, thread, value) in [(0, 0, 5), (0, 1, 6), (1, 0, 7)] {
        let file = snapshots(rank, thread, value);
        put(&scratch, &format!("run/snapshot.{rank}.0.{thread}"), &file);
        concatenated.extend(gzipped(file));
    }
    scratch.write("all.gz", concatenated);
    for input in ["run", "all.gz"] {
        let mut rows = exported(&scratch, input, "node,thread,event,exclusive");
        rows.sort();
        let expected = "0,0,early0,2 0,0,late,5 0,1,early1,2 0,1,late,6 1,0,early0,2 1,0,late,7";
        assert_eq!(rows.join(" "), expected);
    }
    scratch.write("run/snapshot.0.0.1", &snapshots(0, 1, 6)[..400]);
    scratch.fails("view run", "in snapshot.0.0.1: line ");
    assert_eq!(exported(&scratch, "run --recover", "node"), ["1", "1"]);
}

#[test]
fn names_in_xml_that_are_not_utf8_stay_apart() {
    let file = snapshots(0, 0, 5)
        .replace("early0", "caf\u{1}")
        .replace("late", "caf\u{2}");
    let latin = |byte| {
        if matches!(byte, 1 | 2) {
            0xe7 + byte
        } else {
            byte
        }
    };
    let scratch = Scratch::with(file.bytes().map(latin).collect::<Vec<_>>());
    assert_eq!(
        exported(&scratch, ".", "event,exclusive"),
        ["cafè,2", "café,5"]
    );
}
