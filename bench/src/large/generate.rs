//! Makes up the merged profile of a large job, as TAU would write it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;

/// Each metric, and how much of it passes in a microsecond.
const METRICS: [(&str, f64); 3] = [
    ("TIME", 1.0),
    ("PAPI_TOT_CYC", 1600.0),
    ("PAPI_L2_DCM", 12.0),
];
const MPI_CALLS: [&str; 8] = [
    "Allreduce",
    "Waitall",
    "Isend",
    "Irecv",
    "Bcast",
    "Barrier",
    "Init",
    "Finalize",
];
const FLAT_TIMERS: usize = 200;
/// How many timers each one calls.
const FAN_OUT: usize = 6;
const RANKS_PER_HOST: u32 = 64;
/// A value lies within this fraction of its timer's mean.
const NOISE: f64 = 0.1;
/// Microseconds, about a fifth of the run.
const DELAY: f64 = 1.5e8;

/// The size of a made-up profile. Each has 200 flat timers and 3 metrics.
#[derive(Clone, Copy, clap::Args)]
pub struct Shape {
    /// The number of ranks
    #[arg(long, default_value_t = 65_536)]
    pub ranks: u32,
    /// Call paths besides the flat timers
    #[arg(long, default_value_t = 0)]
    pub paths: usize,
    /// Further metadata entries for each rank; TAU 2.35 writes about 100
    #[arg(long, default_value_t = 30)]
    pub metadata: usize,
    /// Add the histograms of single calls that rankprof records
    #[arg(long)]
    pub histograms: bool,
}

#[derive(clap::Args)]
pub struct Generate {
    #[command(flatten)]
    shape: Shape,
    /// The file to write
    output: PathBuf,
}

impl Generate {
    pub fn run(&self) -> Result<()> {
        self.shape.write(&self.output)
    }
}

/// Timer 0 is the root, and the MPI calls come last, where they have no callees.
fn name_of(timer: usize) -> (String, &'static str) {
    match (timer, (FLAT_TIMERS - 1).checked_sub(timer)) {
        (0, _) => (".TAU application".to_owned(), "TAU_UTILITY"),
        (_, Some(from_end)) if from_end < MPI_CALLS.len() => {
            (format!("MPI_{}()", MPI_CALLS[from_end]), "MPI")
        }
        _ => {
            let place = format!("{{/src/flow/part{}.f90}} {{{},0}}", timer % 17, 7 * timer);
            (format!("kernel_{timer}_ [{place}]"), "TAU_DEFAULT")
        }
    }
}

fn caller_of(node: usize) -> usize {
    (node - 1) / FAN_OUT
}

/// Node `n` of a tree of call paths. No two callees of one node have the same timer.
fn path_of(node: usize) -> String {
    let timer = |node: usize| 1 + (node - 1) % (FLAT_TIMERS - 1 - MPI_CALLS.len());
    match node {
        0 => name_of(0).0,
        _ => format!(
            "{} =&gt; {}",
            path_of(caller_of(node)),
            name_of(timer(node)).0
        ),
    }
}

impl Shape {
    pub fn write(self, path: &Path) -> Result<()> {
        let out = &mut BufWriter::with_capacity(1 << 20, File::create(path)?);
        self.write_definitions(out)?;
        let mut random = Rng::with_seed(5);
        for rank in (1..self.ranks).chain([0]) {
            self.write_metadata(out, rank)?;
            let key = format!("{rank}.0.0");
            writeln!(out, "<profile thread=\"{key}\"><name>final</name>")?;
            writeln!(out, "<interval_data metrics=\"0 1 2 \">")?;
            let mut times = self.write_tree(out, &mut random, rank, 0, 0..FLAT_TIMERS)?;
            if self.paths > 0 {
                let first_id = FLAT_TIMERS - 1;
                times.extend(self.write_tree(
                    out,
                    &mut random,
                    rank,
                    first_id,
                    1..self.paths + 1,
                )?);
            }
            writeln!(out, "</interval_data>")?;
            if self.histograms {
                write_histograms(out, &mut random, &times)?;
            }
            write!(out, "</profile>\n</profile_xml>\n\0")?;
        }
        Ok(out.flush()?)
    }

    fn write_definitions(self, out: &mut impl Write) -> Result<()> {
        writeln!(out, "<profile_xml>\n<definitions thread=\"*\">")?;
        for (id, (name, _)) in METRICS.iter().enumerate() {
            writeln!(out, "<metric id=\"{id}\"><name>{name}</name></metric>")?;
        }
        let paths = (1..=self.paths).map(|node| (path_of(node), "TAU_DEFAULT|TAU_CALLPATH"));
        for (id, (name, group)) in (0..FLAT_TIMERS).map(name_of).chain(paths).enumerate() {
            let fields = format!("<name>{name}</name><group>{group}</group>");
            writeln!(out, "<event id=\"{id}\">{fields}</event>")?;
        }
        Ok(writeln!(out, "</definitions>\n</profile_xml>")?)
    }

    fn write_metadata(self, out: &mut impl Write, rank: u32) -> Result<()> {
        let id = format!("id=\"{rank}.0.0\" node=\"{rank}\" context=\"0\" thread=\"0\"");
        writeln!(out, "<profile_xml>\n<thread {id}>\n<metadata>")?;
        let own = [
            (
                "Hostname".to_owned(),
                format!("node{:05}", rank / RANKS_PER_HOST),
            ),
            ("pid".to_owned(), (4000 + rank % RANKS_PER_HOST).to_string()),
        ];
        let settings = (0..self.metadata).map(|at| (format!("TAU_SETTING_{at}"), "off".to_owned()));
        for (name, value) in own.into_iter().chain(settings) {
            let fields = format!("<name>{name}</name>\n<value>{value}</value>");
            writeln!(out, "<attribute>\n{fields}\n</attribute>")?;
        }
        Ok(writeln!(out, "</metadata>\n</thread>")?)
    }

    /// Writes the rows of a tree's `nodes`, and gives each one's calls and inclusive time. One rank
    /// is slow in one kernel, and the others wait for it in `MPI_Allreduce`.
    fn write_tree(
        self,
        out: &mut impl Write,
        random: &mut Rng,
        rank: u32,
        first_id: usize,
        nodes: std::ops::Range<usize>,
    ) -> Result<Vec<(u64, u64)>> {
        let calls = |node: usize| {
            if node == 0 {
                1
            } else {
                100 + 13 * (node % 200) as u64
            }
        };
        let mut values = vec![[[0_u64; 2]; METRICS.len()]; nodes.end];
        let mut subroutines = vec![0; nodes.end];
        for node in nodes.clone().rev() {
            // A tree of any size takes about as long as the flat timers.
            let mean = (8e7 + 6e6 * (node * 37 % 200) as f64) / nodes.len() as f64;
            let late = if rank == self.ranks * 5 / 8 {
                150
            } else {
                FLAT_TIMERS - 1
            };
            let delay = if first_id + node == late { DELAY } else { 0.0 };
            for (metric, (_, rate)) in METRICS.iter().enumerate() {
                let own =
                    (rate * (delay + mean * (1.0 + NOISE * (2.0 * random.f64() - 1.0)))) as u64;
                let inclusive = own + values[node][metric][1];
                values[node][metric] = [own, inclusive];
                if node > 0 {
                    values[caller_of(node)][metric][1] += inclusive;
                }
            }
            if node > 0 {
                subroutines[caller_of(node)] += calls(node);
            }
        }
        for node in nodes.clone() {
            write!(
                out,
                "{} {} {} ",
                first_id + node,
                calls(node),
                subroutines[node]
            )?;
            for [exclusive, inclusive] in values[node] {
                write!(out, "{exclusive} {inclusive} ")?;
            }
            writeln!(out)?;
        }
        Ok(nodes
            .map(|node| (calls(node), values[node][0][1]))
            .collect())
    }
}

/// Spreads each timer's calls over up to eight buckets around their mean.
fn write_histograms(out: &mut impl Write, random: &mut Rng, times: &[(u64, u64)]) -> Result<()> {
    writeln!(out, "<call_data>")?;
    for (id, &(calls, time)) in times.iter().enumerate() {
        let mean = time as f64 / calls as f64;
        write!(out, "{id} {:.3} {:.3} {time} -", 0.8 * mean, 1.3 * mean)?;
        let (mut step, mut left) = (((mean * 1e3).log2() * 64.0) as u64 - 16, calls);
        for bucket in (0..8.min(calls)).rev() {
            let share = if bucket == 0 {
                left
            } else {
                random.u64(1..=(left - bucket).div_ceil(3))
            };
            write!(out, " {step} {share}")?;
            (step, left) = (4, left - share);
        }
        writeln!(out)?;
    }
    Ok(writeln!(out, "</call_data>")?)
}
