//! `analyze check`: a gate that fails when a hot path has become slower.

mod blame;
mod cautions;
mod comparison;
mod folding;
mod gates;
mod hot;
mod job;
mod judge;
mod limits;
mod one_or_many;
mod outcome;
mod report;
mod rows;
mod rules;
mod runner;
mod shift;

use std::fmt;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rankprof_profile::whole_file::WholeFile;

pub(crate) use self::folding::{Folder, typical};
pub use self::job::end_job;
pub(crate) use self::limits::Percent;
pub(crate) use self::rules::Pattern;

use self::comparison::{ensure_comparable, gap};
use self::judge::{Levels, MISSES};
use self::outcome::{Outcome, Verdict};
use self::report::Format;
use self::rules::Rules;
pub use self::runner::looks;
use self::runner::{Commands, Runner};
use self::shift::LEAST_RUNS;
use crate::Streams;
use crate::compare::{Sample, Series, saved};
use crate::load::Selection;
use crate::output::{counted, printable};

/// The arguments of `analyze check`.
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "analyze check [OPTIONS] --baseline <INPUT>... --candidate <INPUT>...\n       \
    analyze check [OPTIONS] --baseline-command <COMMAND> --candidate-command <COMMAND>",
    after_help = "The exit status is 0 for a pass, 1 for a regression, 2 for an error and 3 if inconclusive."
)]
pub struct Options {
    /// Runs before the change: profiles, directories that hold one, or a file from --save
    #[arg(short = 'a', long, value_name = "INPUT", num_args = 1..)]
    baseline: Vec<PathBuf>,
    /// Runs after the change
    #[arg(short = 'b', long, value_name = "INPUT", num_args = 1..)]
    candidate: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    rules: rules::Flags,
    #[command(flatten)]
    commands: Commands,
    /// How to write the report to standard output
    #[arg(long, value_enum, default_value_t = Format::Table, help_heading = "Output")]
    format: Format,
    /// Also write the report as Markdown
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    markdown: Option<PathBuf>,
    /// Also write the report as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    json: Option<PathBuf>,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    junit: Option<PathBuf>,
    /// Save the candidate's runs as a baseline file, unless they are judged and do not pass
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    save: Option<PathBuf>,
    /// Fit the table to this many columns [default: the terminal's; no limit in a pipe]
    #[arg(long, value_name = "COLUMNS", help_heading = "Output")]
    width: Option<usize>,
}

/// The error of a check that has written its reports, and has not passed.
#[derive(Debug)]
pub struct NotPassed {
    is_regression: bool,
}

impl NotPassed {
    /// The exit status: 1 for a regression, and 3 if inconclusive.
    pub fn status(&self) -> u8 {
        if self.is_regression { 1 } else { 3 }
    }
}

impl fmt::Display for NotPassed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self.is_regression {
            true => "the check found a regression",
            false => "the check is inconclusive",
        })
    }
}

impl std::error::Error for NotPassed {}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    // Before any run, so that none is wasted on a file that cannot be written.
    let mut reports = options.reports()?;
    let result = check(options, &mut reports, streams);
    if let Err(error) = &result {
        // An earlier check's pass must not stand for this one. The first error is the one to tell.
        for (format, mut file) in reports {
            if format.write_error(&format!("{error:#}"), &mut file).is_ok() {
                let _ = file.commit();
            }
        }
    }
    result
}

/// Takes from `reports` those that it writes.
fn check(
    options: &Options,
    reports: &mut Vec<(Format, WholeFile)>,
    streams: Streams,
) -> Result<()> {
    let rules = Rules::of(&options.rules)?;
    ensure!(
        !options.candidate.is_empty() || options.commands.has_candidate(),
        "give --baseline and --candidate, or --baseline-command and --candidate-command"
    );
    let has_baseline = !options.baseline.is_empty() || options.commands.has_baseline();
    let is_judged = has_baseline || !rules.needs_baseline();
    ensure!(
        is_judged || options.save.is_some(),
        "give a --baseline or a --baseline-command; only budgets and --save need none"
    );
    ensure!(
        is_judged || reports.is_empty(),
        "without a baseline there is nothing to report"
    );
    let baseline_file = options.baseline_file()?;

    let read = |inputs: &[PathBuf]| {
        let runs = inputs
            .iter()
            .map(|it| saved::read_runs(it, &options.selection));
        anyhow::Ok(Vec::from_iter(
            runs.collect::<Result<Vec<_>>>()?.into_iter().flatten(),
        ))
    };
    let mut runs = [read(&options.baseline)?, read(&options.candidate)?];
    let outcome = match options.commands.has_candidate() {
        true => run_to_verdict(options, &rules, is_judged, &mut runs, streams.warnings)?,
        false => is_judged
            .then(|| look(&runs, &rules, 1.0, false))
            .transpose()?,
    };

    let verdict = outcome.as_ref().map_or(Verdict::Pass, |it| it.verdict);
    if let Some(outcome) = &outcome {
        for (format, mut file) in reports.drain(..) {
            format.write(outcome, None, &mut file)?;
            file.commit()?;
        }
        let width = options.width.or(streams.terminal_width);
        match (options.format.write(outcome, width, streams.out)).and_then(|()| streams.out.flush())
        {
            // A reader that has seen enough must not turn a regression into a pass.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => bail!(error),
            _ => {}
        }
    }
    if verdict != Verdict::Pass {
        let is_regression = verdict == Verdict::Regression;
        bail!(NotPassed { is_regression });
    }
    if let Some((file, path)) = baseline_file.zip(options.save.as_ref()) {
        save(&runs[1], &rules, &options.selection, file)?;
        let (runs, path) = (counted(runs[1].len() as u64, "run"), path.to_string_lossy());
        writeln!(
            streams.warnings,
            "analyze: saved {runs} in {}",
            printable(&path)
        )?;
    }
    Ok(())
}

impl Options {
    fn reports(&self) -> Result<Vec<(Format, WholeFile)>> {
        let inputs = self
            .baseline
            .iter()
            .chain(&self.candidate)
            .chain(&self.rules.rules);
        let inputs = Vec::from_iter(inputs.map(Path::new));
        let (mut reports, mut taken) = (Vec::new(), Vec::from_iter(&self.save));
        for (format, path) in [
            (Format::Markdown, &self.markdown),
            (Format::Json, &self.json),
            (Format::Junit, &self.junit),
        ] {
            let Some(path) = path else { continue };
            ensure!(
                !taken.contains(&path),
                "{} is named for two outputs",
                path.display()
            );
            taken.push(path);
            reports.push((format, WholeFile::create(path, &inputs, format.kind())?));
        }
        Ok(reports)
    }

    /// It may replace the baseline that is being checked against.
    fn baseline_file(&self) -> Result<Option<WholeFile>> {
        let inputs = Vec::from_iter(self.candidate.iter().map(Path::new));
        let create = |path: &PathBuf| WholeFile::create(path, &inputs, saved::BASELINE);
        Ok(self.save.as_ref().map(create).transpose()?)
    }
}

/// Judges the runs, and spends this part of the accepted chances of error.
fn look(
    [baseline, candidate]: &[Vec<Sample>; 2],
    rules: &Rules,
    part: f64,
    needs_statistics: bool,
) -> Result<Outcome> {
    let levels = Levels {
        false_alarms: part * rules.false_alarms(),
        misses: part * MISSES,
        needs_statistics,
    };
    Outcome::of(baseline, candidate, rules, levels)
}

fn run_to_verdict(
    options: &Options,
    rules: &Rules,
    is_judged: bool,
    runs: &mut [Vec<Sample>; 2],
    progress: &mut dyn Write,
) -> Result<Option<Outcome>> {
    let runner = Runner::new(&options.commands, &options.selection);
    let most_runs = options.commands.most_runs(is_judged);
    // A file to be saved should not have few runs just because the verdict was easy.
    let looks = if options.save.is_some() {
        vec![(most_runs, 1.0)]
    } else {
        looks(most_runs)
    };
    let (mut looks, mut unspent) = (looks.into_iter().peekable(), 1.0);
    loop {
        runner.round(runs, progress)?;
        ensure_comparable(&Vec::from_iter(runs.iter().flatten()), rules)?;
        let count = runs[1].len();
        let is_last = count == most_runs || runner.is_out_of_time();
        let due = looks.next_if(|&(due, _)| due == count);
        let Some(part) = is_last.then_some(unspent).or(due.map(|(_, part)| part)) else {
            continue;
        };
        if !is_judged {
            return Ok(None);
        }
        unspent -= part;
        // A slow machine must not turn a test into a plain threshold.
        let is_cut_short = count < most_runs.min(LEAST_RUNS);
        let mut outcome = look(runs, rules, part, is_cut_short)?;
        if is_last && outcome.is_open() {
            let limit = if count == most_runs {
                "--max-runs"
            } else {
                "--time-limit"
            };
            outcome.summary += &format!(" It stopped at the {limit}.");
        }
        // More runs of the candidate do not make up for a baseline that has too few.
        if is_last || !outcome.is_open() || !outcome.statistics {
            return Ok(Some(outcome));
        }
    }
}

fn save(runs: &[Sample], rules: &Rules, selection: &Selection, mut file: WholeFile) -> Result<()> {
    let runs = Vec::from_iter(runs);
    if let Some(gap) = runs.iter().find_map(|it| gap(it)) {
        bail!("{gap} A baseline file takes only whole runs");
    }
    // The file has one size and one CPU for all its runs.
    ensure_comparable(&runs, &Rules::default())?;
    let patterns = rules.gates.iter().map(|gate| gate.timer.text.clone());
    let is_gated = |series: &Series| rules.gates.iter().any(|it| it.timer.matches(&series.name));
    saved::write(&runs, selection, patterns.collect(), is_gated, &mut file)?;
    Ok(file.commit()?)
}
