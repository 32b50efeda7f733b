//! A small profile with known answers, and a way to run the command on it.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use rankprof_profile::{
    CallDetail, EventRow, Histogram, Profile, ThreadId, ThreadProfile, Timer, TimerRow, Value,
    names, xml,
};
use tempfile::TempDir;

pub type Row = HashMap<String, String>;

/// Builds a profile with the one metric `TIME`, thread by thread.
#[derive(Default)]
pub struct Builder(pub Profile);

impl Builder {
    pub fn thread(&mut self, node: u32, thread: u32) -> &mut Self {
        self.0.definitions.metrics = vec![names::TIME_METRIC.into()];
        let context = 0;
        self.0.threads.push(ThreadProfile {
            id: ThreadId {
                node,
                context,
                thread,
            },
            ..ThreadProfile::default()
        });
        self
    }

    fn current(&mut self) -> &mut ThreadProfile {
        self.0.threads.last_mut().unwrap()
    }

    pub fn metadata(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.current()
            .metadata
            .push((name.into(), value.to_string()));
        self
    }

    /// `~` in a name stands for the root timer.
    pub fn timer(&mut self, name: &str, calls: u32, exclusive: u32, inclusive: u32) -> &mut Self {
        let mut timer = Timer {
            name: name.replace('~', names::ROOT_TIMER),
            groups: "TAU_USER".into(),
        };
        if timer.frames().last().unwrap().starts_with("MPI_") {
            timer.groups = names::MPI_GROUP.into();
        }
        let row = TimerRow {
            timer: position(&mut self.0.definitions.timers, timer),
            calls: calls.into(),
            ..TimerRow::default()
        };
        self.current().timers.push(row);
        self.current().values.push(Value {
            exclusive: exclusive.into(),
            inclusive: inclusive.into(),
        });
        self
    }

    /// A timer that has only this call path.
    pub fn path(&mut self, path: &str, calls: u32, exclusive: u32, inclusive: u32) -> &mut Self {
        let last = path.rsplit(names::PATH_SEPARATOR).next().unwrap();
        self.timer(path, calls, exclusive, inclusive);
        self.timer(last, calls, exclusive, inclusive)
    }

    /// Adds a second metric, which no row has a value of. Call it last.
    pub fn unavailable(&mut self, metric: &str) -> &mut Self {
        self.0.definitions.metrics.push(metric.into());
        let none = Value {
            exclusive: f64::NAN,
            inclusive: f64::NAN,
        };
        for thread in &mut self.0.threads {
            thread.values = thread
                .values
                .iter()
                .flat_map(|&time| [time, none])
                .collect();
        }
        self
    }

    /// Gives the last timer row these single calls.
    pub fn calls(&mut self, times: &[f64], bytes: u64) -> &mut Self {
        let mut histogram = Histogram::default();
        times
            .iter()
            .for_each(|&time| histogram.add(Histogram::bucket_of(time), 1));
        self.current().timers.last_mut().unwrap().detail = Some(Box::new(CallDetail {
            min: times.iter().copied().fold(f64::MAX, f64::min),
            max: times.iter().copied().fold(0.0, f64::max),
            sum: times.iter().sum(),
            bytes: Some(bytes),
            histogram,
        }));
        self
    }

    /// A user event whose values were all `value`.
    pub fn event(&mut self, name: &str, count: u32, value: u32) -> &mut Self {
        let (count, value) = (f64::from(count), f64::from(value));
        let event = position(&mut self.0.definitions.events, name.to_owned());
        self.current().events.push(EventRow {
            event,
            count,
            max: value,
            min: value,
            mean: value,
            sum_of_squares: count * value * value,
        });
        self
    }
}

fn position<T: PartialEq>(list: &mut Vec<T>, item: T) -> u32 {
    let at = list.iter().position(|known| *known == item);
    at.unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u32
}

/// Four ranks that work for 1000 us each. `solve` itself takes 100, 200, 300 and 800 us, and its
/// sends 400, 300, 200 and 100. Only rank 0 calls `report`.
pub fn job() -> Builder {
    let mut job = Builder::default();
    for (rank, solve, send) in [(0, 100, 400), (1, 200, 300), (2, 300, 200), (3, 800, 100)] {
        let report = if rank == 0 { 40 } else { 0 };
        job.thread(rank, 0)
            .metadata("Command Line", "./solver case.in")
            .metadata("Hostname", format!("node{}", rank / 2))
            .metadata(names::WORLD_SIZE, 4)
            .metadata(names::WORK_TIME, 1000)
            .timer("~", 1, 1030 - solve - send - report, 1600)
            .path("~ => MPI_Init()", 1, 500, 500)
            .path("~ => MPI_Finalize()", 1, 70, 70)
            .path("~ => solve", 1, solve, solve + send)
            .path("~ => solve => MPI_Send()", 2, send, send)
            .calls(&[10.0, f64::from(send - 10)], 128 * u64::from(rank + 1))
            .event(names::SENT_TO_ALL, 2, 64 * (rank + 1))
            .event(
                &format!("{}{}", names::SENT_TO_NODE, (rank + 1) % 4),
                2,
                64 * (rank + 1),
            );
        if rank == 0 {
            job.path("~ => report", 1, report, report);
        }
    }
    job
}

pub fn xml_of(profile: &Profile) -> Vec<u8> {
    let mut bytes = Vec::new();
    xml::write_profile(profile, &mut bytes).unwrap();
    bytes
}

/// A scratch directory to run `analyze` in.
pub struct Scratch(TempDir);

impl Scratch {
    /// With this content as `tauprofile.xml`.
    pub fn with(content: impl AsRef<[u8]>) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        scratch.write("tauprofile.xml", content);
        scratch
    }

    pub fn of(builder: &Builder) -> Self {
        Self::with(xml_of(&builder.0))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|e| e.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_analyze"));
        command
            .args(arguments.split(' '))
            .current_dir(self.0.path());
        command
    }

    pub fn output(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The standard output of a run that succeeds.
    pub fn ok(&self, arguments: &str) -> String {
        let output = self.output(arguments);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{arguments}: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The standard error of a run that succeeds.
    pub fn warnings(&self, arguments: &str) -> String {
        let output = self.output(arguments);
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{arguments}: {errors}");
        errors
    }

    /// Checks that a run succeeds with this in its output.
    #[track_caller]
    pub fn shows(&self, arguments: &str, text: &str) {
        let shown = self.ok(arguments);
        assert!(shown.contains(text), "{arguments} lacks {text:?}:\n{shown}");
    }

    pub fn csv(&self, arguments: &str) -> Vec<Row> {
        parse_csv(&self.ok(&format!("{arguments} --format csv")))
    }

    /// Checks that a run fails with this in its message.
    #[track_caller]
    pub fn fails(&self, arguments: &str, cause: &str) {
        let output = self.output(arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{arguments}: {message}");
        assert!(message.contains(cause), "{message:?} lacks {cause:?}");
    }
}

pub fn parse_csv(text: &str) -> Vec<Row> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

/// Some columns of each row, joined by commas.
pub fn columns(rows: &[Row], names: &str) -> Vec<String> {
    let line = |row: &Row| Vec::from_iter(names.split(',').map(|name| &*row[name])).join(",");
    rows.iter().map(line).collect()
}
