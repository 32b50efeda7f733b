//! Jobs that a test looks at and signals while they run.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::{Run, Sandbox};

/// Waits until something has happened, and fails the test if it does not.
#[track_caller]
pub fn wait_for(what: &str, mut has_happened: impl FnMut() -> bool) {
    let since = Instant::now();
    while !has_happened() {
        assert!(since.elapsed().as_secs() < 60, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A command that is running. Dropping it ends all of the sandbox's processes.
pub struct Background<'a> {
    sandbox: &'a Sandbox,
    child: Child,
    log: PathBuf,
}

impl Sandbox {
    /// Starts a command without waiting for it.
    pub fn start(&self, run: &mut Run) -> Background<'_> {
        let log = self.path("../log");
        let file = File::create(&log).unwrap();
        let command = run.0.stdin(Stdio::null()).stdout(file.try_clone().unwrap());
        Background {
            sandbox: self,
            child: command.stderr(file).spawn().unwrap(),
            log,
        }
    }

    /// The living processes that come from this sandbox's commands and whose names start so.
    pub fn processes(&self, name: &str) -> Vec<u32> {
        let home = self.path("").with_file_name("home");
        let mark = format!("HOME={}", home.display());
        let is_ours = |id: &u32| {
            let read = |file| fs::read(format!("/proc/{id}/{file}")).unwrap_or_default();
            read("comm").starts_with(name.as_bytes())
                && (read("environ").split(|&byte| byte == 0)).any(|it| it == mark.as_bytes())
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.filter(is_ours).collect()
    }
}

/// Sends a signal, such as `TERM`, to processes that may have ended by now.
pub fn signal(name: &str, processes: &[u32]) {
    let mut kill = Command::new("kill");
    kill.args(["-s", name])
        .args(processes.iter().map(u32::to_string));
    kill.output().unwrap();
}

impl Background<'_> {
    /// What it has printed on both streams.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    /// Whether it is over.
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Its exit status, unless a signal has ended it. A hang fails the test.
    #[track_caller]
    pub fn wait(&mut self) -> Option<i32> {
        let status = self.child.wait().unwrap().code();
        assert_ne!(status, Some(124), "it hung:\n{}", self.output());
        status
    }
}

impl Drop for Background<'_> {
    fn drop(&mut self) {
        signal("KILL", &self.sandbox.processes(""));
        let _ = self.child.wait();
    }
}
