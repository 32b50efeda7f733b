//! `analyze select`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rankprof_functions::exclusions;
use rankprof_profile::Timer;
use rankprof_profile::kind::{TimerKind, is_wall_clock};
use rankprof_profile::statistics::Quantity;
use rankprof_profile::whole_file::{Kind, WholeFile};

use crate::load::{Loaded, Selection, load_as_recorded};
use crate::open::Damage;
use crate::output::{Unit, counted, warn};
use crate::subtree::unthrottled;
use crate::view::heading;
use crate::{Streams, printable};

const FIRST_LINE: &str = "# Suggested by analyze select.\n";
const SUGGESTION: Kind = Kind {
    name: "earlier suggestion",
    recognises: |start| start.starts_with(FIRST_LINE.as_bytes()),
};

/// How TAU starts the names of timers that have a place in the source and are no functions.
const NOT_FUNCTIONS: [&str; 4] = ["[", "Loop: ", "OpenMP_", "MPI_"];

/// The arguments of `analyze select`.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// A profile, or a directory that holds one
    input: PathBuf,
    #[command(flatten)]
    damage: Damage,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A function is hot if some thread called it this often
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    min_calls: u64,
    /// A function is short if a call took at most this many microseconds on average
    #[arg(long, value_name = "US", default_value_t = 10.0, value_parser = amount)]
    max_time: f64,
    /// The cost of measuring one call, in nanoseconds, for the estimates
    #[arg(long, value_name = "NS", default_value_t = 40.0, value_parser = amount)]
    call_cost: f64,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok();
    (number.filter(|number: &f64| number.is_finite() && *number >= 0.0))
        .ok_or("expected a number that is not negative")
}

/// A function over all threads, whether they throttled it or not.
#[derive(Default)]
struct Usage {
    calls: f64,
    /// The calls of the busiest thread.
    most_calls: f64,
    /// Inclusive microseconds.
    time: f64,
    is_throttled: bool,
}

pub fn run(options: &Options, streams: Streams) -> Result<()> {
    let everything = Selection {
        damage: options.damage,
        ..Selection::default()
    };
    let loaded = load_as_recorded(&options.input, &everything, &mut ())?;
    let functions = functions(&loaded).with_context(|| options.input.display().to_string())?;
    warn(streams.warnings, &heading::gaps(&loaded.statistics.run))?;
    let (text, excluded) = suggestion(options, &functions);
    let Some(path) = &options.output else {
        return Ok(streams.out.write_all(text.as_bytes())?);
    };
    let shown = path.display().to_string();
    let mut file = WholeFile::create(path, &[&options.input], SUGGESTION)?;
    file.write_all(text.as_bytes())?;
    file.commit()?;
    let (all, shown) = (
        counted(functions.len() as u64, "function"),
        printable(&shown),
    );
    writeln!(
        streams.out,
        "Wrote {shown}, which excludes {excluded} of {all}."
    )?;
    Ok(())
}

fn is_function(timer: &Timer) -> bool {
    timer.kind() == TimerKind::Flat
        && (timer.name.contains(" [{") || timer.is_throttled())
        && !(NOT_FUNCTIONS.iter()).any(|start| timer.name.starts_with(start))
}

fn functions(loaded: &Loaded) -> Result<BTreeMap<&str, Usage>> {
    let mut metrics = loaded.definitions.metrics.iter();
    let clock = (metrics.position(|metric| is_wall_clock(metric)))
        .context("the profile has no wall-clock time, which tells what functions are short")?;
    let mut functions: BTreeMap<&str, Usage> = BTreeMap::new();
    for statistics in &loaded.statistics.timers {
        let timer = &loaded.definitions.timers[statistics.timer as usize];
        if is_function(timer)
            && let Some(calls) = statistics.over_threads(Quantity::Calls)
            && let Some(time) = statistics.over_threads(Quantity::Inclusive(clock))
        {
            let usage = functions.entry(unthrottled(&timer.name)).or_default();
            usage.calls += calls.total;
            usage.most_calls = usage.most_calls.max(calls.max);
            usage.time += time.total;
            usage.is_throttled |= timer.is_throttled();
        }
    }
    ensure!(
        !functions.is_empty(),
        "the profile has no instrumented functions; build with `instrument cc`, `cxx` or `fc`, \
        and keep the debug information"
    );
    Ok(functions)
}

/// The select file, and the number of functions that it excludes.
fn suggestion(options: &Options, functions: &BTreeMap<&str, Usage>) -> (String, usize) {
    const END: &str = "END_EXCLUDE_LIST\n";
    let is_unwanted = |name: &&str| {
        let usage = &functions[name];
        let is_hot = usage.most_calls >= options.min_calls as f64;
        usage.is_throttled || (is_hot && usage.time <= options.max_time * usage.calls)
    };
    let (mut unwanted, kept): (Vec<&str>, Vec<&str>) =
        functions.keys().copied().partition(is_unwanted);
    unwanted.sort_by(|a, b| functions[b].most_calls.total_cmp(&functions[a].most_calls));

    let mut text = format!(
        "{FIRST_LINE}# Savings are estimates for the busiest thread, at {} ns a measured call.\n\n\
        BEGIN_EXCLUDE_LIST\n",
        options.call_cost
    );
    let mut excluded = 0;
    for (name, entry) in unwanted.iter().zip(exclusions(&unwanted, &kept)) {
        let lines = match &entry {
            Some(entry) => format!("# {}\n{entry}\n", reason(&functions[name], options)),
            None => format!(
                "# Kept, since no entry matches it alone: {}\n",
                printable(name)
            ),
        };
        if (text.len() + lines.len() + END.len()) as u64 <= rankprof_functions::Selection::MAX_BYTES
        {
            text += &lines;
            excluded += usize::from(entry.is_some());
        }
    }
    (text + END, excluded)
}

fn reason(usage: &Usage, options: &Options) -> String {
    format!(
        "Saves {}: {} of {}{}",
        Unit::Time.format(usage.most_calls * options.call_cost / 1000.0),
        counted(usage.most_calls as u64, "call"),
        Unit::Time.format(usage.time / usage.calls.max(1.0)),
        if usage.is_throttled {
            ", then throttled"
        } else {
            ""
        }
    )
}
