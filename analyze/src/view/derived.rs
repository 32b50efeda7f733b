//! Metrics that are computed from others. Inputs are summed first, so a ratio is a ratio of sums.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{Quantity, Statistics};
use rankprof_profile::{ThreadProfile, Value};

use super::expression::{Bound, Derivation};
use super::{Context, Options};
use crate::load::Visitor;
use crate::output::{Cell, Table, Unit};

/// Of those with one name, the first whose inputs the profile has is used.
const BUILT_IN: [&str; 13] = [
    "IPC=PAPI_TOT_INS/PAPI_TOT_CYC",
    "IPC=instructions/cycles",
    "BRANCH_MISS_RATE=PAPI_BR_MSP/PAPI_BR_INS",
    "BRANCH_MISS_RATE=PAPI_BR_MSP/PAPI_BR_CN",
    "BRANCH_MISS_RATE={branch-misses}/branches",
    "L1_MISS_RATE=PAPI_L1_DCM/PAPI_L1_DCA",
    "L1_MISS_RATE=PAPI_L1_DCM/PAPI_LST_INS",
    "L1_MISS_RATE={L1-dcache-load-misses}/{L1-dcache-loads}",
    "L2_MISS_RATE=PAPI_L2_DCM/PAPI_L2_DCA",
    "LLC_MISS_RATE=PAPI_L3_TCM/PAPI_L3_TCA",
    "LLC_MISS_RATE={LLC-load-misses}/{LLC-loads}",
    "CACHE_MISS_RATE={cache-misses}/{cache-references}",
    "TLB_MISS_RATE={dTLB-load-misses}/{dTLB-loads}",
];

/// The built-in metrics that can be computed from these.
pub(super) fn built_in(metrics: &[String]) -> Vec<Bound> {
    let bind = |text: &&str| text.parse::<Derivation>().ok()?.bind(metrics).ok();
    let mut usable: Vec<Bound> = BUILT_IN.iter().filter_map(bind).collect();
    usable.dedup_by(|a, b| a.name == b.name);
    usable
}

/// One derived metric of one timer, over the ranks that have all of its inputs.
#[derive(Clone, Default)]
struct Tally {
    /// For each metric of the profile.
    sums: Vec<f64>,
    ranks: u64,
    min: Option<f64>,
    /// With its rank.
    max: Option<(f64, u32)>,
}

pub(super) struct Tallies<'a> {
    options: &'a Options,
    derived: Vec<Bound>,
    /// By timer, then by derived metric.
    tallies: BTreeMap<u32, Vec<Tally>>,
}

impl Visitor for Tallies<'_> {
    fn wanted(&self, _: &Statistics) -> Option<Wanted> {
        Some(Wanted::ALL)
    }

    fn visit(&mut self, block: &Block) -> Result<()> {
        if self.derived.is_empty() {
            self.derived = self.bind(&block.definitions.metrics)?;
        }
        block.ranks().for_each(|threads| self.add_rank(threads));
        Ok(())
    }
}

impl<'a> Tallies<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            derived: Vec::new(),
            tallies: BTreeMap::new(),
        }
    }

    fn bind(&self, metrics: &[String]) -> Result<Vec<Bound>> {
        if !self.options.derive.is_empty() {
            return self
                .options
                .derive
                .iter()
                .map(|own| own.bind(metrics))
                .collect();
        }
        let usable = Some(built_in(metrics)).filter(|usable| !usable.is_empty());
        usable.with_context(|| {
            let known = metrics.join(", ");
            format!(
                "no built-in metric derives from {known}; give your own with --derive NAME=EXPR"
            )
        })
    }

    fn add_rank(&mut self, threads: &[ThreadProfile]) {
        let part = |value: &Value| match self.options.inclusive {
            true => value.inclusive,
            false => value.exclusive,
        };
        let mut of_rank: BTreeMap<u32, Vec<f64>> = BTreeMap::new();
        for (row, values) in threads.iter().flat_map(ThreadProfile::rows) {
            add(
                of_rank.entry(row.timer).or_default(),
                values.iter().map(part),
            );
        }
        for (timer, sums) in of_rank {
            let tallies = self.tallies.entry(timer).or_default();
            tallies.resize(self.derived.len(), Tally::default());
            let pairs = self.derived.iter().zip(tallies);
            for (derived, tally) in pairs.filter(|(derived, _)| derived.has_inputs(&sums)) {
                add(&mut tally.sums, sums.iter().copied());
                tally.ranks += 1;
                if let Some(value) = derived.value(&sums) {
                    tally.min = Some(tally.min.map_or(value, |min| min.min(value)));
                    let larger = tally.max.filter(|&(max, _)| max >= value);
                    tally.max = larger.or(Some((value, threads[0].id.node)));
                }
            }
        }
    }

    pub fn table<'c>(&self, context: &Context<'c>) -> Result<Table<'c>> {
        let (options, definitions) = (self.options, context.definitions);
        ensure!(
            !context.run.summary_only,
            "a TAU summary has no rows to derive metrics from"
        );
        let mut rows = Vec::new();
        let (quantity, kind) = match options.inclusive {
            true => (Quantity::Inclusive(context.metric), "inclusive"),
            false => (Quantity::Exclusive(context.metric), "exclusive"),
        };
        for (timer, of) in context.timers(context.statistics, None) {
            let is_shown = context.is_for_data() || timer.kind() == TimerKind::Flat;
            let tallies = self
                .tallies
                .get(&of.timer)
                .filter(|_| is_shown && context.is_in_group(timer));
            for (derived, tally) in self.derived.iter().zip(tallies.into_iter().flatten()) {
                let number = |value| Cell::optional(value, Unit::Count);
                rows.push(vec![
                    Cell::name(&timer.name),
                    Cell::text(derived.name.clone()),
                    number(derived.value(&tally.sums)),
                    number(tally.min),
                    number(tally.max.map(|(max, _)| max)),
                    tally.max.map_or(Cell::Empty, |(_, rank)| Cell::id(rank)),
                    Cell::count(tally.ranks),
                    context.share(of, quantity),
                ]);
            }
        }
        let metric = &definitions.metrics[context.metric];
        let mut table = Table {
            title: format!(
                "Derived from {kind} sums over all ranks, and within each; share of {metric}"
            ),
            columns: vec![
                "timer", "metric", "value", "min", "max", "max_rank", "ranks", "share",
            ],
            rows,
            optional: &["ranks", "max_rank"],
            footnote: Some("There are none.".to_owned()),
        };
        (options.arrangement).apply(&mut table, "share", options.limit())?;
        table.keep("value");
        Ok(table)
    }
}

fn add(sums: &mut Vec<f64>, values: impl ExactSizeIterator<Item = f64>) {
    sums.resize(values.len(), 0.0);
    sums.iter_mut()
        .zip(values)
        .for_each(|(sum, value)| *sum += value);
}
