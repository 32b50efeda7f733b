//! Where each rank's time, or another metric, went: the top timers and the rest, stacked.

use rankprof_profile::ThreadProfile;
use rankprof_profile::kind::TimerKind;
use rankprof_profile::statistics::{Quantity, TimerStatistics};

use super::axis::Member;
use super::{Axis, Subject};

/// Exclusive values of flat timers. A rank with threads is shown by its slowest, so that its
/// layers add up to what that thread took.
#[derive(Clone, Debug)]
pub struct Stack {
    /// From the bottom up: timers outside MPI come first, so that their top edge shows the imbalance.
    pub layers: Vec<Layer>,
    /// For each bin of the axis; `None` where it has no rank.
    pub columns: Vec<Option<Column>>,
}

#[derive(Clone, Debug)]
pub struct Layer {
    /// A position in the definitions, or `None` for all other timers in, or outside, MPI.
    pub timer: Option<u32>,
    pub name: String,
    pub is_mpi: bool,
}

/// The ranks of one bin.
#[derive(Clone, Debug)]
pub struct Column {
    /// The rank with most outside MPI. The others wait for it, so a mean would hide it.
    pub busiest: u32,
    /// That rank's value in each layer.
    pub values: Vec<f64>,
    outside_mpi: f64,
}

pub(super) struct Plan {
    pub metric: usize,
    layers: Vec<Layer>,
    /// For each timer of the profile.
    layer_of: Vec<Option<u16>>,
}

impl Plan {
    pub(super) fn new(subject: &Subject, metric: usize, named: usize) -> Self {
        let quantity = Quantity::Exclusive(metric);
        let mut ranked = subject.ranked(TimerKind::Flat, quantity);
        // By its sum, a timer that holds up one rank of thousands would get no layer.
        let max = |of: &TimerStatistics| of.over_ranks(quantity).map_or(0.0, |spread| spread.max);
        ranked.sort_by(|a, b| max(b).total_cmp(&max(a)));
        let total = |of: &TimerStatistics| of.over_ranks(quantity).map_or(0.0, |it| it.total);
        let named = named.min(ranked.len());
        ranked[..named].sort_by(|a, b| total(b).total_cmp(&total(a)));
        let mut layer_of = vec![None; subject.loaded.definitions.timers.len()];
        let mut layers: Vec<Layer> = Vec::new();
        for (is_mpi, others) in [(false, "other timers"), (true, "other MPI calls")] {
            let of_side = ranked.iter().enumerate();
            for (place, of) in of_side.filter(|(_, of)| subject.timer(of).is_mpi() == is_mpi) {
                let timer = (place < named).then_some(of.timer);
                let is_new = |last: &Layer| (last.timer, last.is_mpi) != (timer, is_mpi);
                if layers.last().is_none_or(is_new) {
                    let name = timer.map_or(others, |_| &subject.timer(of).name).to_owned();
                    layers.push(Layer {
                        timer,
                        name,
                        is_mpi,
                    });
                }
                layer_of[of.timer as usize] = Some(layers.len() as u16 - 1);
            }
        }
        Self {
            metric,
            layers,
            layer_of,
        }
    }

    pub(super) fn empty(&self, axis: &Axis) -> Stack {
        Stack {
            layers: self.layers.clone(),
            columns: vec![None; axis.bins()],
        }
    }

    /// The column of this member alone.
    pub(super) fn column(&self, member: &Member) -> Column {
        let lanes = member.lanes.iter().rev().map(|lane| self.values_of(lane));
        let values = lanes.max_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum()));
        let values = values.expect("a member has a thread");
        let outside = (values.iter().zip(&self.layers)).filter(|(_, layer)| !layer.is_mpi);
        Column {
            busiest: member.number,
            outside_mpi: outside.map(|(value, _)| value).sum(),
            values,
        }
    }

    fn values_of(&self, lane: &[&ThreadProfile]) -> Vec<f64> {
        let mut sums = vec![0.0; self.layers.len()];
        for thread in lane {
            for (row, values) in thread.rows() {
                let value = values[self.metric].exclusive;
                if let Some(&Some(layer)) = self.layer_of.get(row.timer as usize)
                    && value.is_finite()
                {
                    sums[usize::from(layer)] += value;
                }
            }
        }
        sums
    }
}

impl Stack {
    pub(super) fn add(&mut self, bin: usize, column: Column) {
        let is_busier = |known: &Column| {
            (column.outside_mpi, known.busiest) > (known.outside_mpi, column.busiest)
        };
        if self.columns[bin].as_ref().is_none_or(is_busier) {
            self.columns[bin] = Some(column);
        }
    }
}
