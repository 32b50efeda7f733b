//! What differs on a terminal.

use std::process::Command;

use crate::support::{Builder, Scratch};

#[test]
fn csv_cannot_steer_a_terminal() {
    let mut job = Builder::default();
    job.thread(0, 0).timer("wipe", 1, 5, 5);
    let xml = String::from_utf8(crate::support::xml_of(&job.0)).unwrap();
    let scratch = Scratch::with(xml.replace("wipe", "\u{1b}[2Jwipe"));
    assert!(scratch.ok("export .").contains("\u{1b}[2Jwipe"));

    let mut script = Command::new("script");
    script.args(["--quiet", "--command", "\"$ANALYZE\" export .", "/dev/null"]);
    script.env("ANALYZE", env!("CARGO_BIN_EXE_analyze"));
    let shown = script
        .current_dir(scratch.path(""))
        .output()
        .unwrap()
        .stdout;
    let shown = String::from_utf8(shown).unwrap();
    assert!(
        shown.contains("\\u{1b}[2Jwipe") && !shown.contains('\u{1b}'),
        "{shown:?}"
    );
}
