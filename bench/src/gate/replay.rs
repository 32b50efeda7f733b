//! Gives recorded runs to `analyze`, and counts its verdicts.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tempfile::TempDir;

use super::kernels::{KERNELS, Kernel};
use super::record::{RUNS_A_SIDE, Recording, Variant};
use crate::report::{self, Median};
use crate::workshop::Workshop;

const THRESHOLD: f64 = 1.05;
/// The threshold looks at the paths that hold this much of the run, as the gate does.
const HOT: f64 = 0.01;

/// The sums of [`Tally::COLUMNS`], but for the first.
#[derive(Default)]
pub struct Tally([usize; 9]);

impl Tally {
    pub const COLUMNS: [&str; 10] = [
        "",
        "trials",
        "pass",
        "inconclusive",
        "fail",
        "blames only that function",
        "mean runs",
        "5% on any hot path fails",
        "and only that function",
        "5% on the run fails",
    ];
    const RUNS: usize = 5;

    pub fn add(&mut self, other: &Self) {
        (self.0.iter_mut().zip(other.0)).for_each(|(sum, count)| *sum += count);
    }

    pub fn cells(&self) -> [String; 9] {
        let mut cells = self.0.map(|count| count.to_string());
        cells[Self::RUNS] = format!("{:.1}", self.0[Self::RUNS] as f64 / self.0[0] as f64);
        cells
    }
}

fn analyze(subcommand: &str) -> Result<Command> {
    let mut command = Command::new(Workshop::ours("analyze")?);
    command.args([subcommand, "--format=json"]);
    Ok(command)
}

/// The exit status and the report.
fn report_of(command: &mut Command) -> Result<(i32, Value)> {
    let output = command.output()?;
    match output.status.code() {
        Some(status @ (0 | 1 | 3)) => Ok((status, serde_json::from_slice(&output.stdout)?)),
        _ => bail!(
            "{command:?} failed:\n{}",
            String::from_utf8_lossy(&output.stderr)
        ),
    }
}

fn on_sets(subcommand: &str, [baseline, candidate]: &[Vec<PathBuf>; 2]) -> Result<(i32, Value)> {
    let mut command = analyze(subcommand)?;
    report_of(
        command
            .arg("--baseline")
            .args(baseline)
            .arg("--candidate")
            .args(candidate),
    )
}

/// Each command hands over the next of its side's recorded runs.
fn in_turns(sides: &[Vec<PathBuf>; 2]) -> Result<(i32, Value)> {
    let (scratch, mut command) = (TempDir::new()?, analyze("check")?);
    for (side, profiles) in ["baseline", "candidate"].into_iter().zip(sides) {
        for (number, profile) in profiles.iter().enumerate() {
            fs::copy(profile, scratch.path().join(format!("{side}-{number}.xml")))?;
        }
        command.arg(format!(
            "--{side}-command=set -- {side}-*; mv \"$1\" \"$PROFILEDIR/tauprofile.xml\""
        ));
    }
    report_of(
        command
            .arg(format!("--max-runs={RUNS_A_SIDE}"))
            .current_dir(&scratch),
    )
}

fn rows(report: &Value) -> impl Iterator<Item = &Value> + Clone {
    report.as_array().into_iter().flatten()
}

fn number(row: &Value, column: &str) -> f64 {
    row[column].as_f64().unwrap_or(f64::NAN)
}

fn is_planted(name: &Value, kernel: &Kernel) -> bool {
    name.as_str().and_then(|it| it.rsplit(" => ").next()) == Some(kernel.timer)
}

fn work(diff: &Value) -> Result<&Value> {
    let work = rows(diff).find(|row| row["kind"] == "phase" && row["timer"] == "work");
    work.context("analyze diff gave no work")
}

pub fn trials(
    recording: &Recording,
    kernel: &Kernel,
    variant: Variant,
    trials: &[Vec<usize>],
    is_sequential: bool,
) -> Result<Tally> {
    let mut tally = Tally::default();
    for rounds in trials {
        let runs = |variant| {
            rounds
                .iter()
                .map(|&it| recording.profile(kernel, variant, it))
                .collect()
        };
        let sides = [runs(Variant::Baseline), runs(variant)];
        let (status, check) = if is_sequential {
            in_turns(&sides)?
        } else {
            on_sets("check", &sides)?
        };
        let failing = rows(&check["rows"]).filter(|row| row["status"] == "regression");
        let is_right = status == 1
            && failing
                .clone()
                .all(|row| is_planted(&row["blamed"], kernel));

        // The threshold compares the medians over all ten runs, which diff gives.
        let (_, diff) = on_sets("diff", &sides)?;
        let work = work(&diff)?;
        let is_hot = |row: &&Value| {
            let is_start = |name: &str| name.contains("MPI_Init") || name.contains("MPI_Finalize");
            let is_work = row["kind"] == "callpath" && !row["timer"].as_str().is_some_and(is_start);
            is_work && number(row, "mean_a") >= HOT * number(work, "mean_a")
        };
        let is_over = |row: &&Value| number(row, "mean_b") > THRESHOLD * number(row, "mean_a");
        let over = Vec::from_iter(rows(&diff).filter(is_hot).filter(is_over));
        tally.add(&Tally([
            1,
            (status == 0).into(),
            (status == 3).into(),
            (status == 1).into(),
            is_right.into(),
            number(&check, "candidate_runs") as usize,
            (!over.is_empty()).into(),
            matches!(over[..], [only] if is_planted(&only["timer"], kernel)).into(),
            is_over(&work).into(),
        ]));
    }
    Ok(tally)
}

/// The conditions under which the figures hold.
pub fn describe_runs(recording: &Recording) -> Result<()> {
    let columns = [
        "",
        "function",
        "its share of the run, %",
        "run, ms",
        "quartiles of the run, ms",
    ];
    report::heading("The baseline's runs, as medians", &columns);
    for kernel in &KERNELS {
        let (mut shares, mut times) = (Vec::new(), Vec::new());
        for round in (0..recording.rounds).step_by(recording.rounds.div_ceil(100)) {
            let run = vec![recording.profile(kernel, Variant::Baseline, round)];
            let (_, diff) = on_sets("diff", &[run.clone(), run])?;
            let work = number(work(&diff)?, "mean_a");
            let planted = rows(&diff).filter(|row| is_planted(&row["timer"], kernel));
            shares.push(100.0 * planted.map(|row| number(row, "mean_a")).sum::<f64>() / work);
            times.push(work / 1e3);
        }
        times.sort_by(f64::total_cmp);
        let [low, middle, high] = [1, 2, 3].map(|quarter| times[quarter * times.len() / 4]);
        let cells = [
            format!("`{}`", kernel.timer),
            format!("{:.0}", Median::of(shares).value),
            format!("{middle:.0}"),
            format!("{low:.0} to {high:.0}"),
        ];
        report::row(kernel.name, cells);
    }
    Ok(())
}
