use std::process::Stdio;

use clap::Parser;
use rankprof_analyze::{Command, Streams};

use crate::support::{Builder, Scratch, columns, job};

#[test]
fn timer_rows_start_with_the_fixed_columns() {
    let csv = Scratch::of(&job()).ok("export . --format csv");
    let fixed = "node,context,thread,metric,event,calls,subroutines,exclusive,inclusive,";
    assert!(csv.starts_with(fixed));
    let send = "\n3,0,0,TIME,MPI_Send(),2,0,100,100,timer,MPI,10,90,50,50,90,512\n";
    let solve = "\n3,0,0,TIME,.TAU application => solve,1,0,800,900,callpath,TAU_USER,,,,,,\n";
    assert!(csv.contains(send) && csv.contains(solve), "{csv}");
}

#[test]
fn other_rows_come_by_option() {
    let scratch = Scratch::of(&job());
    let last = |rows, names| columns(&scratch.csv(&format!("export . --rows {rows}")), names).pop();
    let event = last("events", "node,event,count,mean,sumsqr").unwrap();
    assert_eq!(event, "3,Message size sent to node 0,2,256,131072");
    assert_eq!(last("matrix", "sender,receiver,bytes").unwrap(), "3,0,512");
    assert_eq!(
        last("metadata", "node,name,value").unwrap(),
        "3,rankprof Work Time,1000"
    );
}

#[test]
fn names_are_text_in_a_spreadsheet_and_exact_in_json() {
    let names = [
        "=SUM(A1)",
        "@x",
        "-2+3",
        "-1.5",
        "a,\"b\"\n\\c",
        "a;=1\n +b",
        "＝1",
    ];
    let mut job = Builder::default();
    job.thread(0, 0);
    for name in names {
        job.timer(name, 1, 1, 1);
    }
    let scratch = Scratch::of(&job);
    let in_csv = [
        "'=SUM(A1)",
        "'@x",
        "'-2+3",
        names[3],
        names[4],
        "a;'=1\n' +b",
        "'＝1",
    ];
    assert_eq!(columns(&scratch.csv("export ."), "event"), in_csv);
    let json = scratch.ok("export . --format json");
    let rows: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["event"])), names);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut job = Builder::default();
    job.thread(0, 0);
    for timer in 0..2000 {
        job.timer(&format!("f{timer}"), 1, 1, 1);
    }
    let scratch = Scratch::of(&job);
    for arguments in [
        "export .",
        "export . --format json",
        "view .",
        "view . --all",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = scratch
            .command(arguments)
            .stdout(Stdio::from(writer))
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}

#[test]
fn no_name_steers_a_terminal() {
    let mut job = job();
    let name = "a\u{7f}\u{9b}2J\u{202e}\u{200f}\u{2066}\r\nb";
    job.path(&format!("~ => {name}"), 1, 5, 5)
        .event(name, 1, 1)
        .metadata(name, name)
        .metadata("rankprof Note 1", name);
    let scratch = Scratch::of(&job);
    let exports = ["csv", "json", "xml", "folded"].map(|to| format!("export --format={to}"));
    let views = ["timers", "tree", "events", "metadata"].map(|it| format!("view --show={it}"));
    for command in exports.iter().chain(&views) {
        let input = scratch.path("tauprofile.xml");
        let arguments = ["analyze"].into_iter().chain(command.split(' '));
        let parsed = Command::parse_from(arguments.chain(input.to_str()));
        let (mut out, mut warnings) = (Vec::new(), Vec::new());
        let streams = Streams {
            out: &mut out,
            warnings: &mut warnings,
            terminal_width: Some(300),
        };
        parsed.run(streams).unwrap();
        assert!(out.windows(2).any(|pair| pair == b"2J"), "{command}");
        let is_plain = |&byte: &u8| byte == b'\n' || (b' '..=b'~').contains(&byte);
        assert!(out.iter().chain(&warnings).all(is_plain), "{command}");
    }
}
