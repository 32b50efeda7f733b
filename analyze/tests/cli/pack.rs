use std::fs;
use std::io::{self, Write};

use crate::support::{Scratch, job, xml_of};

#[test]
fn a_pack_gives_the_same_output_as_its_xml() {
    let mut job = job();
    job.thread(3, 1)
        .timer("~", 1, 5, 9)
        .path("~ => solve", 1, 4, 4);
    let scratch = Scratch::of(&job);
    assert!(
        scratch
            .ok("pack .")
            .starts_with("Packed 4 ranks into ./tauprofile.parquet")
    );
    let views =
        "summary phases timers tree paths hotspots samples calls messages matrix events metadata";
    let views = views.split(' ').flat_map(|view| {
        ["table", "csv", "json", "markdown"].map(|to| format!("view @ --show {view} --format {to}"))
    });
    let selections = ["--rank 3", "--under solve", "--absent zero"].map(|s| format!("view @ {s}"));
    let exports =
        ["timers", "events", "matrix", "metadata"].map(|r| format!("export @ --rows {r}"));
    for command in views.chain(selections).chain(exports) {
        let [xml, pack] = ["tauprofile.xml", "tauprofile.parquet"]
            .map(|input| scratch.ok(&command.replace('@', input)));
        assert_eq!(xml, pack, "{command}");
        if command.ends_with("json") {
            serde_json::from_str::<Vec<serde_json::Value>>(&pack).unwrap();
        }
    }
}

#[test]
fn only_an_earlier_pack_is_replaced() {
    let scratch = Scratch::of(&job());
    scratch.write("notes.txt", "keep me");
    scratch.ok("pack . -o run.parquet");
    scratch.ok("pack . -o run.parquet");
    fs::hard_link(scratch.path("run.parquet"), scratch.path("link.parquet")).unwrap();
    scratch.fails("pack run.parquet", "this is the input");
    scratch.fails("pack run.parquet -o link.parquet", "this is the input");
    scratch.fails("pack . -o tauprofile.xml", "this is the input");
    scratch.fails("pack . -o notes.txt", "is no Parquet file");
    scratch.fails(
        "pack . -o nowhere/run.parquet",
        "nowhere/run.parquet: the directory \"nowhere\" does not exist",
    );
    assert_eq!(scratch.read("notes.txt"), b"keep me");
}

#[test]
fn a_failed_pack_leaves_the_earlier_one_and_nothing_else() {
    let xml = xml_of(&job().0);
    let scratch = Scratch::with(&xml);
    scratch.ok("pack .");
    let earlier = scratch.read("tauprofile.parquet");
    scratch.write("tauprofile.xml", &xml[..xml.len() / 2]);
    scratch.fails("pack .", "cut short");
    assert_eq!(scratch.files(), ["tauprofile.parquet", "tauprofile.xml"]);
    assert_eq!(scratch.read("tauprofile.parquet"), earlier);
}

#[test]
fn a_directory_with_one_pack_is_an_input() {
    let scratch = Scratch::of(&job());
    let expected = scratch.ok("view .");
    scratch.ok("pack . -o a.parquet");
    scratch.write("pom.xml", "<project/>");
    fs::remove_file(scratch.path("tauprofile.xml")).unwrap();
    assert_eq!(scratch.ok("view ."), expected);
    scratch.ok("pack a.parquet -o b.parquet");
    scratch.fails("view .", "name one of a.parquet, b.parquet");
}

#[test]
fn a_pack_in_a_pipe_is_refused_as_such() {
    let scratch = Scratch::of(&job());
    scratch.ok("pack .");
    let (reader, mut writer) = io::pipe().unwrap();
    writer
        .write_all(&scratch.read("tauprofile.parquet")[..100])
        .unwrap();
    drop(writer);
    let output = scratch.command("view /dev/stdin").stdin(reader).output();
    let message = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(message.contains("through a pipe"), "{message}");
}
