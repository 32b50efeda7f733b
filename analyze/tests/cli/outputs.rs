//! Outputs appear whole or not at all, and replace only their like.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::{Builder, Scratch, job, xml_of};

const FILES: [&str; 6] = [
    "pack @ -o out.parquet",
    "pack @ -o out.ppk",
    "export @ -o out.xml",
    "export @ -o out.csv",
    "export @ -o out.json",
    "export @ -o out.folded",
];
const DIRECTORY: &str = "export @ --format text -o out";

fn commands() -> impl Iterator<Item = &'static str> {
    FILES.into_iter().chain([DIRECTORY])
}

fn on_profile(command: &str) -> String {
    command.replace('@', "tauprofile.xml")
}

#[test]
fn only_an_earlier_output_of_the_same_kind_is_replaced() {
    let scratch = Scratch::of(&job());
    for command in FILES.map(on_profile) {
        let name = command.rsplit(' ').next().unwrap();
        scratch.ok(&command);
        let first = scratch.read(name);
        fs::set_permissions(scratch.path(name), PermissionsExt::from_mode(0o640)).unwrap();
        scratch.ok(&command);
        assert_eq!(scratch.read(name), first);
        let mode = scratch.path(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o640);
        for other in [&b"1 2\n3 4\n"[..], &scratch.read("tauprofile.xml")] {
            scratch.write(name, other);
            scratch.fails(&command, "this exists and is no");
            assert_eq!(scratch.read(name), other);
        }
    }
    assert_eq!(scratch.files().len(), 1 + FILES.len());
    scratch.fails("export . -o tauprofile.xml", "this is the input");
}

#[test]
fn a_file_gets_what_standard_output_would() {
    let scratch = Scratch::of(&job());
    scratch.write("real", "");
    for format in ["csv", "json", "xml", "folded"] {
        let printed = scratch.ok(&format!("export . --format {format}"));
        assert_eq!(scratch.ok(&format!("export . -o out.{format}")), "");
        assert_eq!(scratch.read(&format!("out.{format}")), printed.as_bytes());
        let piped = scratch.ok(&format!("export . --format {format} -o /dev/stdout"));
        assert_eq!(piped, printed);
    }
    symlink("real", scratch.path("link")).unwrap();
    scratch.ok("export . -o link");
    assert_eq!(scratch.read("real"), scratch.read("out.csv"));
}

#[test]
fn text_profiles_need_a_new_or_empty_directory() {
    let scratch = Scratch::of(&job());
    fs::create_dir(scratch.path("empty")).unwrap();
    for name in ["new/", "empty"] {
        let command = format!("export . --format text -o {name}");
        scratch.ok(&command);
        assert_eq!(fs::read_dir(scratch.path(name)).unwrap().count(), 4);
        scratch.fails(&command, "is no empty directory");
    }
    scratch.fails("export . --format text", "name it with -o");
    assert_eq!(scratch.files(), ["empty", "new", "tauprofile.xml"]);
}

#[test]
fn options_of_another_format_are_refused() {
    let scratch = Scratch::of(&job());
    scratch.fails("export . --rank 1", "need --format folded");
    scratch.fails("export . --format xml --rows events", "--rows needs");
    scratch.fails("export . --format folded --ranks 1", "need --rows timeline");
    scratch.fails("export . -o run.ppk", "`analyze pack` writes");
    scratch.fails("export . --format xml -o run.xml.gz", "does not compress");
}

#[test]
fn damage_and_a_full_disk_leave_nothing() {
    let mut job = job();
    for timer in 0..300 {
        job.timer(&format!("timer{timer}"), timer, timer * timer, 99_999);
    }
    let xml = xml_of(&job.0);
    let scratch = Scratch::with(&xml);
    scratch.write("cut.xml", &xml[..xml.len() / 2]);
    for command in commands() {
        scratch.fails(&command.replace('@', "cut.xml"), "cut short");
        // With the signal ignored, a write past the limit fails as it does on a full disk.
        let script = format!("trap '' XFSZ; ulimit -f 1; \"$0\" {}", on_profile(command));
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_analyze")]);
        let output = shell.current_dir(scratch.path("")).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        let is_named = message.starts_with("analyze: out") && message.contains("too large");
        assert!(is_named && output.status.code() == Some(2), "{message}");
        assert_eq!(scratch.files(), ["cut.xml", "tauprofile.xml"], "{command}");
    }
}

#[test]
fn a_signal_leaves_nothing() {
    let mut job = Builder::default();
    job.thread(0, 0).metadata("padding", "x".repeat(1 << 19));
    let (xml, scratch) = (xml_of(&job.0), Scratch::with(""));
    for command in commands() {
        let mut command = scratch.command(&command.replace('@', "/dev/stdin"));
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        // It is more than a pipe holds, so the command is at work when this returns.
        input.write_all(&xml[..1 << 19]).unwrap();
        // SAFETY: this takes no pointer, and the child has not been waited for.
        unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
        assert_eq!(scratch.files(), ["tauprofile.xml"], "{command:?}");
    }
}
