//! The four formats.

use std::process::{Command, Stdio};

use super::program::{Program, Trial};

const NAME: &str = "op<T>|\"a\" & [x](y) *b* `c` ]]> \u{9b}31m";

fn regression() -> Trial {
    let program = Program::usual().renamed("smooth", NAME);
    Trial::of(&program, &program.clone().slower(NAME, 1.2), 10)
}

#[test]
fn one_check_writes_every_format_and_names_stay_text() {
    let trial = regression();
    let line = trial.line("--markdown r.md --json r.json --junit r.xml");
    // The second replaces the files of the first.
    for _ in 0..2 {
        let output = trial.scratch.output(&line);
        assert_eq!(output.status.code(), Some(1));
        let table = String::from_utf8(output.stdout).unwrap();
        assert!(
            table.starts_with("Result     Regression in op<T>"),
            "{table}"
        );
        assert!(table.contains("\\u{9b}31m") && !table.contains('\u{9b}'));
    }
    let markdown = String::from_utf8(trial.scratch.read("r.md")).unwrap();
    let escaped = r#"op\<T\>\|"a" \& \[x\](y) \*b\* \`c\` \]\]\>"#;
    assert_eq!(markdown.matches(escaped).count(), 3, "{markdown}");
    assert!(!markdown.contains("<T>"));

    let json: serde_json::Value = serde_json::from_slice(&trial.scratch.read("r.json")).unwrap();
    assert!(json["rows"][0]["blamed"].as_str().unwrap().ends_with(NAME));

    let query = |path: &str| {
        let mut xmllint = Command::new("xmllint");
        let output = xmllint
            .args(["--xpath", path])
            .arg(trial.scratch.path("r.xml"))
            .output();
        String::from_utf8(output.unwrap().stdout)
            .unwrap()
            .trim_end()
            .to_owned()
    };
    assert!(
        query("string(//testcase[failure]/@name)").ends_with(&NAME.replace('\u{9b}', "\\u{9b}"))
    );
    assert_eq!(query("count(//failure)"), "1");
    assert_eq!(query("string(//testsuite/@failures)"), "1");
    assert_eq!(
        query("string(//testsuite/@tests)"),
        query("count(//testcase)")
    );
}

#[test]
fn junit_does_not_show_an_inconclusive_row_as_passed() {
    let trial = Trial::of(&Program::usual(), &Program::usual(), 1);
    let junit = trial.scratch.output(&trial.line("--format junit")).stdout;
    let junit = String::from_utf8(junit).unwrap();
    assert_eq!(
        junit.matches("<skipped message=\"Inconclusive").count(),
        junit.matches("<testcase").count()
    );
}

#[test]
fn a_report_replaces_no_other_file() {
    let trial = regression();
    trial.scratch.write("notes.md", "mine");
    trial.fails("--markdown notes.md", "no earlier report");
    trial.fails("--json r --junit r", "named for two outputs");
    assert_eq!(trial.scratch.read("notes.md"), b"mine");
}

#[test]
fn a_closed_pipe_does_not_turn_a_regression_into_a_pass() {
    let trial = regression();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = trial.scratch.command(&trial.line(""));
    let status = command
        .stdout(writer)
        .stderr(Stdio::null())
        .status()
        .unwrap();
    assert_eq!(status.code(), Some(1));
}
