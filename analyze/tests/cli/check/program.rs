//! A made-up program on two ranks, whose runs have seeded noise.

use std::collections::BTreeMap;

use fastrand::Rng;
use rankprof_profile::{CallDetail, Histogram, Timer, TimerRow, Value, names};
use serde_json::Value as Json;

use crate::support::{Builder, Scratch, xml_of};

#[derive(Clone)]
pub struct Path {
    /// From below the root.
    pub name: String,
    pub calls: u32,
    /// A call's own microseconds on each rank.
    pub time: [f64; 2],
    /// What every tenth call takes in addition.
    pub tail: f64,
    pub bytes: u64,
}

#[derive(Clone)]
pub struct Program {
    pub paths: Vec<Path>,
    /// How much a path's speed differs from run to run, as a standard deviation.
    pub noise: f64,
    /// The chance that a call of 200 us loses the core for a long time.
    pub preemption: f64,
    pub has_call_paths: bool,
    /// Whether it has single calls and a second metric, `instructions`.
    pub has_details: bool,
    pub metadata: Vec<(&'static str, String)>,
}

pub fn normal(random: &mut Rng) -> f64 {
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

impl Program {
    /// It runs for 100 ms, of which `smooth` has a fifth.
    pub fn usual() -> Self {
        let program = Self {
            paths: Vec::new(),
            noise: 0.01,
            preemption: 0.0,
            has_call_paths: true,
            has_details: true,
            metadata: vec![("CPU Type", "Old".into())],
        };
        (program.with("step", 100, 20.0))
            .with("step => solve", 100, 300.0)
            .with("step => solve => dot", 100, 180.0)
            .with("step => smooth", 100, 200.0)
            .with("step => pack", 100, 200.0)
            .with("step => MPI_Allreduce()", 100, 100.0)
            .edit("MPI_Allreduce()", |it| it.bytes = 8)
    }

    pub fn with(mut self, name: &str, calls: u32, time: f64) -> Self {
        self.paths.push(Path {
            name: name.to_owned(),
            calls,
            time: [time; 2],
            tail: 0.0,
            bytes: 0,
        });
        self
    }

    pub fn edit(mut self, end: &str, change: impl Fn(&mut Path)) -> Self {
        let paths = self.paths.iter_mut().filter(|it| it.name.ends_with(end));
        assert!(paths.map(change).count() > 0, "{end}");
        self
    }

    pub fn slower(self, end: &str, factor: f64) -> Self {
        self.edit(end, |it| it.time = it.time.map(|time| factor * time))
    }

    pub fn without(mut self, end: &str) -> Self {
        self.paths.retain(|it| !it.name.ends_with(end));
        self
    }

    pub fn renamed(mut self, old: &str, new: &str) -> Self {
        (self.paths.iter_mut()).for_each(|it| it.name = it.name.replace(old, new));
        self
    }

    pub fn set(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// Each path's single calls on a rank, without callees, and its instructions.
    fn calls(&self, rank: usize, speeds: &[f64], random: &mut Rng) -> Vec<(Vec<f64>, f64)> {
        let of_path = |(path, speed): (&Path, &f64)| {
            let work = |call| path.time[rank] + if call % 10 == 0 { path.tail } else { 0.0 };
            let time = |call| {
                let lost = if random.f64() < self.preemption * work(call) / 200.0 {
                    3e4 * random.f64()
                } else {
                    0.0
                };
                work(call) * speed * (1.0 + 0.05 * random.f64()) + lost
            };
            let instructions = 1e3 * (0..path.calls).map(work).sum::<f64>();
            ((0..path.calls).map(time).collect(), instructions)
        };
        self.paths.iter().zip(speeds).map(of_path).collect()
    }

    pub fn run(&self, started: u64, random: &mut Rng) -> Vec<u8> {
        let speeds =
            Vec::from_iter((self.paths.iter()).map(|_| (self.noise * normal(random)).exp()));
        let mut job = Builder::default();
        for rank in 0..2 {
            let calls = self.calls(rank, &speeds, random);
            let own = |at: usize| [calls[at].0.iter().sum::<f64>(), calls[at].1];
            let under = |prefix: &str| {
                let inside = (0..calls.len()).filter(|&at| self.paths[at].name.starts_with(prefix));
                inside
                    .map(own)
                    .fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]])
            };
            let mut rows: BTreeMap<String, (TimerRow, [Value; 2])> = BTreeMap::new();
            let mut add = |name: String, times: &[f64], own: [f64; 2], callees: [f64; 2], bytes| {
                let (row, values) = rows.entry(name).or_default();
                row.calls += times.len() as f64;
                for metric in 0..2 {
                    values[metric].exclusive += own[metric];
                    values[metric].inclusive += own[metric] + callees[metric];
                }
                let times =
                    Vec::from_iter(times.iter().map(|it| it + callees[0] / times.len() as f64));
                let detail = CallDetail {
                    min: times.iter().copied().fold(f64::MAX, f64::min),
                    max: times.iter().copied().fold(0.0, f64::max),
                    sum: times.iter().sum(),
                    bytes: (bytes > 0).then_some(bytes * times.len() as u64),
                    histogram: times
                        .iter()
                        .map(|&it| (Histogram::bucket_of(it), 1))
                        .collect(),
                };
                match &mut row.detail {
                    Some(known) => known.merge(&detail),
                    none => *none = self.has_details.then(|| Box::new(detail)),
                }
            };
            add(names::ROOT_TIMER.into(), &[1.0], [1.0; 2], under(""), 0);
            for (at, path) in self.paths.iter().enumerate() {
                let flat = path.name.rsplit(" => ").next().unwrap().to_owned();
                let whole = format!("{} => {}", names::ROOT_TIMER, path.name);
                for name in [flat]
                    .into_iter()
                    .chain(self.has_call_paths.then_some(whole))
                {
                    add(
                        name,
                        &calls[at].0,
                        own(at),
                        under(&format!("{} => ", path.name)),
                        path.bytes,
                    );
                }
            }
            job.thread(rank as u32, 0)
                .metadata(names::START_TIME, started);
            (self.metadata.iter()).for_each(|(name, value)| _ = job.metadata(name, value));
            self.add_rows(&mut job, rows);
        }
        xml_of(&job.0)
    }

    fn add_rows(&self, job: &mut Builder, rows: BTreeMap<String, (TimerRow, [Value; 2])>) {
        let definitions = &mut job.0.definitions;
        definitions
            .metrics
            .extend(self.has_details.then(|| "instructions".to_owned()));
        let timer = |name: &String| Timer {
            name: name.clone(),
            groups: match name.rsplit(" => ").next().unwrap().starts_with("MPI_") {
                true => names::MPI_GROUP.into(),
                false => "TAU_USER".into(),
            },
        };
        definitions.timers = rows.keys().map(timer).collect();
        let thread = job.0.threads.last_mut().unwrap();
        for (timer, (row, values)) in (0..).zip(rows.into_values()) {
            thread.timers.push(TimerRow { timer, ..row });
            thread.values.extend(&values[..definitions.metrics.len()]);
        }
    }
}

/// Interleaved runs `a0`, `b0`, `a1` and so on, in a scratch directory.
pub struct Trial {
    pub scratch: Scratch,
    runs: usize,
}

impl Trial {
    pub fn of(baseline: &Program, candidate: &Program, runs: usize) -> Self {
        let (scratch, mut random) = (Scratch::with(""), Rng::with_seed(8));
        for run in 0..runs as u64 {
            scratch.write(&format!("a{run}"), baseline.run(2 * run + 1, &mut random));
            scratch.write(&format!("b{run}"), candidate.run(2 * run + 2, &mut random));
        }
        Self { scratch, runs }
    }

    /// Ten runs a side, against the usual program.
    pub fn against_usual(candidate: &Program) -> Self {
        Self::of(&Program::usual(), candidate, 10)
    }

    pub fn with_rules(self, rules: &str) -> Self {
        self.scratch.write("rules.toml", rules);
        self
    }

    pub fn side(&self, side: &str) -> String {
        Vec::from_iter((0..self.runs).map(|run| format!("{side}{run}"))).join(" ")
    }

    pub fn line(&self, options: &str) -> String {
        let rules = if self.scratch.path("rules.toml").exists() {
            " --rules rules.toml"
        } else {
            ""
        };
        let line = format!(
            "check -a {} -b {}{rules} {options}",
            self.side("a"),
            self.side("b")
        );
        line.trim_end().to_owned()
    }

    #[track_caller]
    pub fn gives(&self, options: &str, status: i32) -> Checked {
        Checked::of(&self.scratch, &self.line(options), status)
    }

    #[track_caller]
    pub fn fails(&self, options: &str, cause: &str) {
        self.scratch.fails(&self.line(options), cause);
    }
}

/// A JSON report.
pub struct Checked(pub Json);

impl Checked {
    #[track_caller]
    pub fn of(scratch: &Scratch, line: &str, status: i32) -> Self {
        Self::from(scratch.output(&format!("{line} --format json")), status)
    }

    #[track_caller]
    pub fn from(output: std::process::Output, status: i32) -> Self {
        let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert_eq!(output.status.code(), Some(status), "{out}{errors}");
        Self(serde_json::from_str(&out).unwrap())
    }

    pub fn rows(&self, status: &str) -> Vec<&Json> {
        let rows = self.0["rows"].as_array().unwrap().iter();
        rows.filter(|row| row["status"] == status).collect()
    }

    /// Checks the regressions, each as `function: cause, cause`.
    #[track_caller]
    pub fn blames(&self, expected: &[&str]) -> &Self {
        let blame = |row: &&Json| {
            let name = row["blamed"].as_str().unwrap_or("nothing");
            let causes = row["causes"].as_array().unwrap().iter();
            let causes = Vec::from_iter(causes.map(|it| it.as_str().unwrap())).join(", ");
            format!("{}: {causes}", name.rsplit(" => ").next().unwrap())
        };
        let blames = Vec::from_iter(self.rows("regression").iter().map(blame));
        assert_eq!(blames, expected, "{:#}", self.0);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.0.to_string().contains(text),
            "no {text:?} in {:#}",
            self.0
        );
        self
    }
}
