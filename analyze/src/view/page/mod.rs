//! `analyze view --html`: every view in one file. `analyze/page/data.js` describes what it holds.

mod document;
mod names;
mod numbers;
mod ranks;
mod tables;
mod timers;
mod trees;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{Quantity, Statistics};
use rankprof_profile::whole_file::WholeFile;
use serde::Serialize;
use serde_json::{Value, json};

use self::names::Names;
use super::{Absent, Context, Options, heading, metadata, sampling, tree};
use crate::Streams;
use crate::charts::Subject;
use crate::load::{Visitor, load};
use crate::output::{Unit, printable};

/// How many rows the tables of events, call sites and the like have, unless `--top` or `--all` says.
pub(super) const TABLE_ROWS: usize = 500;

#[derive(Serialize)]
struct Page {
    run: Value,
    verdict: Value,
    tables: Value,
    timers: timers::List,
    ranks: ranks::ByRank,
    trees: trees::Trees,
    names: Names,
}

/// What the terminal's views take from the rows.
#[derive(Default)]
struct Visitors {
    by_role: Option<tree::ThreadsByRole>,
    entries: metadata::Entries,
    sampling: sampling::Setting,
}

impl Visitor for Visitors {
    fn wanted(&self, _: &Statistics) -> Option<Wanted> {
        Some(Wanted::ALL)
    }

    fn visit(&mut self, block: &Block) -> Result<()> {
        self.entries.visit(block)?;
        self.sampling.visit(block)?;
        self.by_role.as_mut().map_or(Ok(()), |it| it.visit(block))
    }
}

pub(super) fn write(options: &Options, output: &Path, streams: Streams) -> Result<()> {
    let mut file = WholeFile::create(output, &[&options.input], document::KIND)?;
    let loaded = load(&options.input, &options.selection, &mut ())?;
    let mut context = Context::new(options, &loaded, sampling::Setting::default())?;
    let absent_as_zero = options.absent == Absent::Zero;
    let subject = Subject::new(&options.input, &options.selection, &loaded, absent_as_zero);

    let listed = timers::Listed::new(&context);
    let has_paths = (context.timers(context.statistics, Some(TimerKind::CallPath))).next();
    let by_role = Some(tree::ThreadsByRole::default());
    let mut visitors = Visitors {
        by_role: by_role.filter(|it| has_paths.and(it.wanted(context.statistics)).is_some()),
        ..Visitors::default()
    };
    let request = ranks::request(&context, &subject, &listed);
    let charts = subject.gather(&request, &mut visitors)?;
    context.sampling = visitors.sampling;

    let mut names = Names::new(&context);
    let page = Page {
        run: spelled_out(run(&context, &subject)),
        verdict: spelled_out(serde_json::to_value(context.verdict())?),
        tables: tables::all(&context, visitors.entries)?,
        timers: listed.describe(&context, &request, &mut names),
        ranks: ranks::ByRank::new(&context, &subject, &request, &charts, &mut names),
        trees: trees::Trees::new(&context, visitors.by_role.unwrap_or_default(), &mut names)?,
        names,
    };
    let (html, is_file) = (document::around(&page)?, file.seekable().is_some());
    file.write_all(html.as_bytes())?;
    file.commit()?;
    // Otherwise it may be standard output itself.
    if is_file {
        let (name, size) = (
            output.to_string_lossy(),
            Unit::Bytes.format(html.len() as f64),
        );
        writeln!(streams.out, "Wrote {} ({size}).", printable(&name))?;
    }
    Ok(())
}

/// The quantities of a timer, in the page's order.
fn quantities(context: &Context) -> Vec<Quantity> {
    let metrics = 0..context.definitions.metrics.len();
    let values = metrics.flat_map(|at| [Quantity::Exclusive(at), Quantity::Inclusive(at)]);
    [Quantity::Calls].into_iter().chain(values).collect()
}

/// For each metric, the 100% of a share.
fn wholes(context: &Context) -> Vec<Option<f64>> {
    let whole = |metric: usize| Some((*context.run.phases.whole.get(metric)?)?.total);
    (0..context.definitions.metrics.len()).map(whole).collect()
}

/// The largest share that a value has in any metric, which decides what is kept.
fn importance(wholes: &[Option<f64>], total: impl Fn(usize) -> Option<f64>) -> f64 {
    let shares = (wholes.iter().zip(0..)).filter_map(|(&whole, at)| Some(total(at)? / whole?));
    shares.fold(0.0, f64::max)
}

fn run(context: &Context, subject: &Subject) -> Value {
    let (run, options) = (context.run, context.options);
    let metrics = (context.definitions.metrics.iter().zip(wholes(context))).enumerate();
    let metrics = metrics.map(|(at, (name, whole))| {
        let is_time = subject.unit(Quantity::Exclusive(at)) == Unit::Time;
        json!({"name": name, "unit": if is_time { "time" } else { "count" }, "whole": whole})
    });
    let (facts, warnings) = (heading::facts(context), heading::warnings(context));
    // The page has no view of derived metrics.
    let facts = facts.iter().filter(|(label, _)| *label != "Derived");
    json!({
        "input": options.input.to_string_lossy(),
        "version": env!("CARGO_PKG_VERSION"),
        "facts": Vec::from_iter(facts),
        "warnings": warnings,
        "metrics": Vec::from_iter(metrics),
        "metric": context.metric,
        "inclusive": options.inclusive,
        "ranks": run.ranks,
        "threads": run.threads,
        "summaryOnly": run.summary_only,
        "isSubtree": options.selection.under.is_some(),
        "population": context.population(),
        "over": context.over_population(),
        "shareOf": context.share_of(),
    })
}

/// The same, with every text made [`printable`].
fn spelled_out(value: Value) -> Value {
    match value {
        Value::String(text) => printable(&text).into(),
        Value::Array(items) => items.into_iter().map(spelled_out).collect(),
        Value::Object(fields) => (fields.into_iter())
            .map(|(key, value)| (key, spelled_out(value)))
            .collect(),
        other => other,
    }
}
