//! The page's charts by rank, within a size that opens at once.

use std::collections::BTreeMap;

use rankprof_profile::statistics::TimerStatistics;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::names::{Names, Role};
use super::numbers::Number;
use super::quantities;
use super::timers::Listed;
use crate::charts::messages::{SizeClass, size_classes};
use crate::charts::{Axis, Bin, Charts, Matrix, Request, Stack, Subject, TimerChart};
use crate::output::Unit;
use crate::view::Context;

/// Of all timers' charts together. Numbers that differ take under two bytes of the file each.
const MOST_NUMBERS: usize = 1_600_000;
/// The first that gives every timer its charts is taken.
const BINS: [usize; 3] = [256, 128, 64];
const BARS: usize = 32;
const MATRIX_BINS: usize = 256;

/// Bins get wider before any timer loses its charts. Call paths get the room that is left.
pub(super) fn request<'a>(
    context: &Context,
    subject: &Subject,
    listed: &Listed<'a>,
) -> Request<'a> {
    let (quantities, places) = (quantities(context), Axis::new(subject, 1).length);
    let room = |&bins: &usize| {
        let numbers = if places <= bins as u64 {
            places as usize
        } else {
            4 * bins
        };
        MOST_NUMBERS / (quantities.len() * (numbers + BARS))
    };
    let bins = BINS
        .into_iter()
        .find(|bins| room(bins) >= listed.flat.len());
    let bins = bins.unwrap_or(BINS[BINS.len() - 1]);
    let timers = listed.flat.iter().chain(&listed.paths).take(room(&bins));
    Request {
        bins,
        timers: timers.copied().collect(),
        quantities,
        bars: (places as usize).clamp(8, BARS),
        stacks: (0..context.definitions.metrics.len()).collect(),
        matrix_bins: Some(MATRIX_BINS),
        ..Request::default()
    }
}

#[derive(Serialize)]
pub(super) struct ByRank {
    axis: Axis,
    /// By a timer's id, a [`Series`] for each quantity.
    series: BTreeMap<u32, Vec<Option<Series>>>,
    stacks: Vec<Option<Value>>,
    matrix: Option<Cells>,
    sizes: Vec<SizeClass>,
}

/// Where each rank has a bin of its own, `max` says all.
#[derive(Serialize)]
struct Series {
    max: Vec<Option<Number>>,
    min: Vec<Option<Number>>,
    mean: Vec<Option<Number>>,
    /// Counted from the bin's first rank.
    worst: Vec<Option<Number>>,
    /// The histogram's.
    range: [f64; 2],
    bars: Vec<u64>,
}

#[derive(Serialize)]
struct Cells {
    axis: Axis,
    /// Row, column, messages and bytes; in wider bins also the heaviest sender, receiver and bytes.
    cells: Vec<Vec<Number>>,
}

impl ByRank {
    pub(super) fn new(
        context: &Context,
        subject: &Subject,
        request: &Request,
        charts: &Charts,
        names: &mut Names,
    ) -> Self {
        let of_timer = |of: &&TimerStatistics| {
            let series = request.quantities.iter().map(|&quantity| {
                let chart = charts.timer(of.timer, quantity)?;
                Some(Series::new(&chart, &charts.axis, subject.unit(quantity)))
            });
            (of.timer, series.collect())
        };
        let has_rows = !context.run.summary_only;
        let stack =
            |&metric: &usize| Some(stack(charts.stack(metric).filter(|_| has_rows)?, names));
        let timers = request.timers.par_iter().filter(|_| has_rows);
        Self {
            axis: charts.axis.clone(),
            series: timers.map(of_timer).collect(),
            stacks: request.stacks.iter().map(stack).collect(),
            matrix: charts.matrix.as_ref().map(Cells::new),
            sizes: size_classes(subject),
        }
    }
}

impl Series {
    fn new(chart: &TimerChart, axis: &Axis, unit: Unit) -> Self {
        let each = |number: &dyn Fn(usize, Bin) -> Number| {
            let bins = chart.by_rank.iter().enumerate();
            bins.map(|(at, bin)| Some(number(at, (*bin)?))).collect()
        };
        let if_wide = |number: &dyn Fn(usize, Bin) -> Number| match axis.width {
            1 => Vec::new(),
            _ => each(number),
        };
        let offset = |at, bin: Bin| f64::from(bin.worst) - f64::from(*axis.numbers(at).start());
        Self {
            max: each(&|_, bin| Number::shown(bin.max, unit)),
            min: if_wide(&|_, bin| Number::shown(bin.min, unit)),
            mean: if_wide(&|_, bin| Number::shown(bin.mean(), unit)),
            worst: if_wide(&|at, bin| Number(offset(at, bin))),
            range: [chart.spread.min, chart.spread.max],
            bars: chart.histogram.iter().map(|bar| bar.count).collect(),
        }
    }
}

fn stack(stack: &Stack, names: &mut Names) -> Value {
    let layers = stack.layers.iter().map(|layer| {
        let name = match layer.timer {
            Some(_) => names.timer(&layer.name),
            None => names.position(&layer.name, Role::Label),
        };
        json!({"name": name, "mpi": layer.is_mpi})
    });
    let columns = stack.columns.iter().map(|column| {
        let column = column.as_ref()?;
        let values = column.values.iter().map(|&value| Number::addend(value));
        Some(json!({"busiest": column.busiest, "values": Vec::from_iter(values)}))
    });
    json!({"layers": Vec::from_iter(layers), "columns": Vec::from_iter(columns)})
}

impl Cells {
    fn new(matrix: &Matrix) -> Self {
        let cells = matrix.cells.iter().map(|(&(row, column), cell)| {
            let pair = cell.heaviest;
            let mut numbers = vec![
                Number(row as f64),
                Number(column as f64),
                Number::shown(cell.messages, Unit::Count),
                Number::shown(cell.bytes, Unit::Bytes),
            ];
            if matrix.axis.width > 1 {
                numbers.extend([pair.sender, pair.receiver].map(|rank| Number(rank.into())));
                numbers.push(Number::shown(pair.bytes, Unit::Bytes));
            }
            numbers
        });
        Self {
            axis: matrix.axis.clone(),
            cells: cells.collect(),
        }
    }
}
