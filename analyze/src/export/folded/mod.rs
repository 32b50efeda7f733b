//! Folded stacks, from which flamegraph.pl, inferno and speedscope draw flame graphs.

mod stacks;

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use rankprof_profile::input::{Block, Input, Wanted};
use rankprof_profile::kind::{TimerKind, is_time, is_wall_clock};
use rankprof_profile::statistics::RankSet;
use rankprof_profile::whole_file::Kind;
use rankprof_profile::{Timer, names};

use self::stacks::{Sum, UNKNOWN_CALLERS};
use super::reading::Reading;
use crate::load::Selection;
use crate::output::{counted, printable};
use crate::subtree::{CUT_CALL_PATHS, NO_CALL_PATHS};
use crate::view::{expression, heading};

pub const KIND: Kind = Kind {
    name: "file of folded stacks",
    recognises: |start| {
        let start = String::from_utf8_lossy(start);
        let is_stack = |line: &str| {
            line.rsplit_once(' ').is_some_and(|(stack, count)| {
                let is_bare = stack.split(' ').all(is_number);
                count.parse::<u128>().is_ok() && !is_bare
            })
        };
        (start.rsplit_once('\n')).is_some_and(|(lines, _)| lines.lines().all(is_stack))
    },
};

/// The arguments that only folded stacks take.
#[derive(Debug, Default, PartialEq, clap::Args)]
#[group(id = "folded")]
#[command(next_help_heading = "Folded stacks")]
pub struct Options {
    /// The metric to count [default: wall-clock time, in microseconds]
    #[arg(long, value_name = "M")]
    metric: Option<String>,
    /// Only this rank [default: the sum over all]
    #[arg(long, value_name = "N")]
    rank: Option<u32>,
    /// Only this thread of each rank; 0 is the main thread
    #[arg(long, value_name = "N")]
    thread: Option<u32>,
    /// The sampled stacks, in place of the timers
    #[arg(long)]
    samples: bool,
}

/// Each timer's rows in the selected threads.
#[derive(Default)]
struct Sums {
    threads: u64,
    timers: Vec<Sum>,
}

impl Sums {
    fn of(block: &Block, metric: usize, only_thread: Option<u32>) -> Self {
        let mut sums = Self {
            threads: 0,
            timers: vec![Sum::default(); block.definitions.timers.len()],
        };
        for thread in &block.threads {
            if only_thread.is_none_or(|number| thread.id.thread == number) {
                sums.threads += 1;
                for (row, values) in thread.rows() {
                    sums.timers[row.timer as usize] += Sum::of(row.calls, values[metric].exclusive);
                }
            }
        }
        sums
    }

    fn absorb(&mut self, later: Self) {
        self.threads += later.threads;
        self.timers.resize(later.timers.len(), Sum::default());
        (self.timers.iter_mut().zip(later.timers)).for_each(|(sum, more)| *sum += more);
    }
}

/// Gives the warnings.
pub fn write(input: Input, options: &Options, out: &mut dyn Write) -> Result<Vec<String>> {
    let file = input.path().display().to_string();
    let wanted = Wanted {
        rank: options.rank,
        events: false,
        ..Wanted::ALL
    };
    let reading = Reading::start(input, wanted)?;
    let metrics = &reading.definitions().metrics;
    let metric = match &options.metric {
        Some(asked) => expression::position_of(metrics, asked).context(file.clone())?,
        None => metrics.iter().position(|m| is_wall_clock(m)).unwrap_or(0),
    };
    let mut sums = Sums::default();
    let mut read = reading.render(
        |block| Ok(Sums::of(block, metric, options.thread)),
        |more| {
            sums.absorb(more);
            Ok(())
        },
    )?;
    let selection = Selection {
        rank: options.rank,
        thread: options.thread,
        ..Selection::default()
    };
    if let Some(threads) = selection.threads() {
        ensure!(sums.threads > 0, "{file}: the profile has no {threads}");
        read.run.missing_ranks = RankSet::default();
    }

    let timers = read.definitions.timers.iter().zip(sums.timers);
    let (samples, timers): (Vec<_>, Vec<_>) = timers
        .filter(|(timer, sum)| sum.rows > 0 && timer.kind() != TimerKind::Parameter)
        .partition(|(timer, _)| matches!(timer.kind(), TimerKind::Sample | TimerKind::SamplePath));
    let (rows, noun, stacks) = match options.samples {
        true => (&samples, "samples", stacks::of_samples(&samples)),
        false => (&timers, "timers", stacks::of_timers(&timers)),
    };
    let metric = &metrics[metric];
    ensure!(!rows.is_empty(), "{file}: these threads have no {noun}");
    ensure!(
        rows.iter().any(|(_, sum)| sum.rows > sum.unavailable),
        "{file}: {metric} is unavailable for these {noun}; --metric chooses another"
    );

    let mut lines: BTreeMap<String, f64> = BTreeMap::new();
    for (frames, value) in &stacks {
        let frames: Vec<_> = frames.iter().map(|frame| spelled(frame)).collect();
        *lines.entry(frames.join(";")).or_default() += value;
    }
    for (stack, value) in lines.iter().filter(|(_, value)| **value >= 0.5) {
        writeln!(out, "{stack} {}", value.round())?;
    }

    let mut warnings = heading::gaps(&read.run);
    warnings.extend(caveats(rows, metric));
    if (stacks.iter()).any(|(frames, _)| frames[0] == UNKNOWN_CALLERS) {
        warnings.push(format!(
            "Some stacks start with {UNKNOWN_CALLERS}. {CUT_CALL_PATHS}"
        ));
    }
    if !options.samples && !samples.is_empty() {
        warnings.push("These are the timers; --samples gives the sampled stacks.".to_owned());
    }
    if sums.threads > 1 && is_time(metric) {
        let threads = counted(sums.threads, "thread");
        warnings.push(format!(
            "The counts are microseconds summed over {threads}, not wall time; \
             --rank and --thread choose one."
        ));
    }
    Ok(warnings)
}

fn caveats(rows: &[(&Timer, Sum)], metric: &str) -> impl Iterator<Item = String> + use<> {
    let is_path = |timer: &Timer| timer.name.contains(names::PATH_SEPARATOR);
    let is_flat = !rows.iter().any(|(timer, _)| is_path(timer));
    let is_throttled = rows.iter().any(|(timer, _)| timer.is_throttled());
    let has_gaps = (rows.iter()).any(|(_, sum)| sum.unavailable > 0 || sum.value < 0.0);
    [
        is_flat.then(|| format!("Each stack has one frame. {NO_CALL_PATHS}")),
        is_throttled.then(|| "The later calls of throttled timers count for their callers.".into()),
        has_gaps.then(|| format!("Unavailable and negative values of {metric} are left out.")),
    ]
    .into_iter()
    .flatten()
}

fn is_number(word: &str) -> bool {
    word.parse::<f64>().is_ok()
}

/// The format has no escapes. The tools split a line at `;`, take a number before the count for a
/// second count, and skip a line that starts with `# `.
fn spelled(frame: &str) -> String {
    let mut frame = printable(frame).replace(';', ":");
    if let Some((name, last)) = frame.rsplit_once(char::is_whitespace)
        && last.starts_with(|first: char| first.is_ascii_digit())
        && is_number(last)
    {
        frame = format!("{name}_{last}");
    }
    if frame.is_empty() || frame.starts_with('#') || is_number(&frame) {
        frame.insert(0, '_');
    }
    frame
}
