//! The page's list of timers and sampled lines, with the terminal's statistics.

use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{Quantity, TimerStatistics};
use rankprof_profile::{CallDetail, names};
use serde::Serialize;

use super::names::{Names, Role};
use super::numbers::Number;
use super::{importance, quantities, wholes};
use crate::charts::{Request, call_times, unit_of};
use crate::output::{Unit, printable};
use crate::view::Context;

/// Timers times their quantities.
const MOST_SPREADS: usize = 150_000;
/// Call paths are listed only to have charts. The tree has the others.
const MOST_PATHS: usize = 2_000;
const CALL_BARS: usize = 48;

/// What has a row or charts, the most important first.
pub(super) struct Listed<'a> {
    pub flat: Vec<&'a TimerStatistics>,
    pub paths: Vec<&'a TimerStatistics>,
    left_out: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct List {
    entries: Vec<Entry>,
    left_out: usize,
}

#[derive(Serialize)]
struct Entry {
    id: u32,
    /// Of a call path, its last timer's.
    name: u32,
    kind: &'static str,
    groups: String,
    /// How many ranks ran it.
    ran: Option<u64>,
    /// For each quantity: total, min, max, mean, median, stddev, worst rank, its fastest thread.
    spreads: Vec<Option<[Option<Number>; 8]>>,
    calls: Option<SingleCalls>,
}

#[derive(Serialize)]
struct SingleCalls {
    count: u64,
    /// Min, max, mean, median, 99th percentile and bytes.
    figures: [Option<f64>; 6],
    from: Option<f64>,
    to: Option<f64>,
    bars: Vec<u64>,
}

impl<'a> Listed<'a> {
    pub(super) fn new(context: &Context<'a>) -> Self {
        let (wholes, mut flat, mut paths) = (wholes(context), Vec::new(), Vec::new());
        for (timer, of) in context.timers(context.statistics, None) {
            let total = |metric| Some(of.over_ranks(Quantity::Inclusive(metric))?.total);
            let ranked = (importance(&wholes, total), of);
            match timer.kind() {
                TimerKind::Flat => flat.push(ranked),
                TimerKind::Sample if timer.name.starts_with(names::SAMPLE) => flat.push(ranked),
                // With threads, the tree parts main threads from workers, and a path's row does not.
                TimerKind::CallPath if !context.run.is_threaded() => paths.push(ranked),
                _ => {}
            }
        }
        let most = MOST_SPREADS / quantities(context).len();
        let first = |mut ranked: Vec<(f64, _)>, most| {
            ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
            ranked.into_iter().take(most).map(|(_, of)| of).collect()
        };
        Self {
            left_out: flat.len().saturating_sub(most),
            flat: first(flat, most),
            paths: first(paths, MOST_PATHS),
        }
    }

    pub(super) fn describe(&self, context: &Context, charted: &Request, names: &mut Names) -> List {
        let paths = charted.timers.iter().skip(self.flat.len());
        let entries = self.flat.iter().chain(paths);
        List {
            entries: entries.map(|of| entry(context, of, names)).collect(),
            left_out: self.left_out,
        }
    }
}

fn entry(context: &Context, of: &TimerStatistics, names: &mut Names) -> Entry {
    let timer = &context.definitions.timers[of.timer as usize];
    let spread = |quantity| {
        let (spread, unit) = (
            context.spread(of, quantity)?,
            unit_of(context.definitions, quantity),
        );
        let shown = |value| Some(Number::shown(value, unit));
        Some([
            of.over_ranks(quantity).map(|it| Number::addend(it.total)),
            shown(spread.min),
            shown(spread.max),
            shown(spread.mean()),
            spread.median.and_then(shown),
            shown(spread.stddev),
            spread.worst.map(|worst| Number(worst.rank.into())),
            (spread.worst).and_then(|worst| shown(worst.least_thread?)),
        ])
    };
    let ran = match context.compares_threads() {
        true => of.over_threads(Quantity::Calls),
        false => of.over_ranks(Quantity::Calls),
    };
    Entry {
        id: of.timer,
        name: match (timer.kind(), timer.name.strip_prefix(names::SAMPLE)) {
            (TimerKind::Sample, Some(place)) => names.position(place, Role::Sample),
            _ => names.timer(timer.frames().last().unwrap_or_default()),
        },
        kind: timer.kind().label(),
        groups: printable(&timer.groups).into(),
        ran: ran.map(|ran| ran.count),
        spreads: quantities(context).into_iter().map(spread).collect(),
        calls: of.detail.as_ref().map(single_calls),
    }
}

fn single_calls(detail: &CallDetail) -> SingleCalls {
    let bars = call_times(detail, CALL_BARS);
    let figure = |(value, unit): (f64, Unit)| match unit {
        Unit::Time => Number::shown(value, unit).0,
        _ => value,
    };
    SingleCalls {
        count: detail.histogram.count(),
        figures: crate::export::detail_cells(detail).map(|cell| cell.number().map(figure)),
        from: bars.first().map(|bar| bar.from),
        to: bars.last().map(|bar| bar.to),
        bars: bars.iter().map(|bar| bar.count).collect(),
    }
}
