//! The functions in which samples fell, each with all of its lines together.

use std::collections::BTreeMap;

use anyhow::Result;
use rankprof_profile::kind::TimerKind;
use rankprof_profile::names;
use rankprof_profile::statistics::Quantity;

use super::{Context, sampling};
use crate::output::{Cell, Table, Unit};

const IN_SUMMARY: usize = 10;

#[derive(Default)]
struct Function<'a> {
    samples: f64,
    /// Its totals by the end of a row's name, which has the line.
    lines: Totals<'a>,
    /// Its totals by the innermost timer.
    timers: Totals<'a>,
}

type Totals<'a> = BTreeMap<&'a str, f64>;

impl Function<'_> {
    fn total(&self) -> f64 {
        self.lines.values().sum()
    }
}

fn largest<'a>(totals: &Totals<'a>) -> Option<&'a str> {
    let largest = totals.iter().max_by(|a, b| a.1.total_cmp(b.1));
    largest.map(|(&name, _)| name)
}

pub(super) fn table<'a>(context: &Context<'a>) -> Result<Table<'a>> {
    let (options, mut table) = (context.options, hottest_first(context));
    (options.arrangement).apply(&mut table, "total", options.limit())?;
    if !table.rows.is_empty() {
        add_coverage(context, &mut table);
    }
    Ok(table)
}

/// `None` for a profile without samples. `--sort` is left to the summary's timers.
pub(super) fn for_summary<'a>(context: &Context<'a>) -> Option<Table<'a>> {
    let (arrangement, mut table) = (&context.options.arrangement, hottest_first(context));
    table.rows.retain(|row| arrangement.admits(row));
    table.rows.truncate(arrangement.limit(IN_SUMMARY));
    let more = match table.columns[0] {
        "function" => "--show hotspots has every function, and --show samples every line.",
        _ => "--show hotspots has every file.",
    };
    table.footnote = Some(more.to_owned());
    add_coverage(context, &mut table);
    Some(table).filter(|table| !table.rows.is_empty())
}

fn add_coverage(context: &Context, table: &mut Table) {
    let sentences = [sampling::coverage(context), table.footnote.take()];
    table.footnote = (sentences.into_iter().flatten()).reduce(|a, b| a + " " + &b);
}

fn functions<'a>(context: &Context<'a>) -> BTreeMap<&'a str, Function<'a>> {
    let mut functions: BTreeMap<&str, Function> = BTreeMap::new();
    for (timer, of) in context.timers(context.statistics, None) {
        let sum = |quantity| of.over_threads(quantity).map(|spread| spread.total);
        if let Some(name) = timer.frames().last()
            && let Some(name) = name.strip_prefix(names::SAMPLE)
            && let Some(total) = sum(Quantity::Exclusive(context.metric))
            && context.is_in_group(timer)
        {
            let (name, line) = without_place(name);
            let function = functions.entry(name).or_default();
            let mut contexts = (timer.frames()).filter_map(|it| it.strip_prefix(names::CONTEXT));
            if timer.kind() == TimerKind::Sample {
                *function.lines.entry(line).or_default() += total;
                function.samples += sum(Quantity::Calls).unwrap_or_default();
            } else if let Some(innermost) = contexts.next() {
                *function.timers.entry(innermost).or_default() += total;
            }
        }
    }
    functions.retain(|_, function| !function.lines.is_empty());
    functions
}

fn hottest_first<'a>(context: &Context<'a>) -> Table<'a> {
    let mut functions = Vec::from_iter(functions(context));
    functions.sort_by(|(_, a), (_, b)| b.total().total_cmp(&a.total()));
    let whole: f64 = functions.iter().map(|(_, function)| function.total()).sum();
    // Code without debug information keeps its function's name at any resolution.
    let files = functions.iter().filter_map(|(name, _)| whole_file(name));
    let (noun, column) = match files.count() {
        0 => ("Functions", "function"),
        files if files == functions.len() || context.is_for_data() => ("Files", "file"),
        _ => ("Files", "file_or_function"),
    };
    let rows = functions.into_iter().map(|(name, function)| {
        // Samples under the root are in no timer of the program's.
        let timer = largest(&function.timers).filter(|&timer| timer != names::ROOT_TIMER);
        let line = largest(&function.lines).and_then(file_and_line);
        vec![
            Cell::name(whole_file(name).unwrap_or(name)),
            Cell::Number(100.0 * function.total() / whole, Unit::Percent),
            Cell::Number(function.total(), context.unit()),
            Cell::Number(function.samples, Unit::Count),
            line.map_or(Cell::Empty, Cell::text),
            timer.map_or(Cell::Empty, |timer| Cell::text(without_place(timer).0)),
        ]
    });
    Table {
        title: format!(
            "{noun} by sampled {}, summed over all threads; share of all samples",
            context.metric_name()
        ),
        columns: vec![
            column,
            "share",
            "total",
            "samples",
            "hottest_line",
            "mostly_in",
        ],
        rows: rows.collect(),
        optional: &["samples", "total", "mostly_in", "hottest_line"],
        footnote: Some(sampling::why_none(context)),
    }
}

/// The path, from the name of a row for a whole file: `[{/src/a.c} {0}]`.
fn whole_file(name: &str) -> Option<&str> {
    name.strip_prefix("[{")?.strip_suffix("} {0}]")
}

/// Divides a name before its file and line.
pub(super) fn without_place(name: &str) -> (&str, &str) {
    name.rsplit_once(" [{").unwrap_or((name, ""))
}

/// `a.c:7`, from the end of a row's name: `/src/a.c} {7}]`.
fn file_and_line(place: &str) -> Option<String> {
    let (path, line) = place.strip_suffix("}]")?.rsplit_once("} {")?;
    let file = path.rsplit('/').next()?;
    (line != "0").then(|| format!("{file}:{line}"))
}
