//! Timers' values by rank, and their histograms over ranks.

use rankprof_profile::statistics::{Quantity, Spread};
use rankprof_profile::{ThreadProfile, TimerRow, Value};

use super::axis::Member;
use super::{Axis, Bar, Bin, Request, Subject};

/// One quantity of one timer. A rank's value is that of its slowest thread, as in the statistics.
#[derive(Clone, Debug)]
pub struct TimerChart {
    /// The terminal's statistics.
    pub spread: Spread,
    /// For each bin of the axis; `None` where no rank has a value.
    pub by_rank: Vec<Option<Bin>>,
    /// How many ranks have which value, from the smallest to the largest.
    pub histogram: Vec<Bar>,
}

/// One timer of the heat map.
#[derive(Clone, Debug)]
pub struct HeatRow {
    /// A position in the definitions.
    pub timer: u32,
    pub spread: Spread,
    /// The largest value of each bin.
    pub cells: Vec<Option<f64>>,
}

/// A series is one quantity of one timer. Those of a timer are adjacent.
pub(super) struct Plan {
    quantities: Vec<Quantity>,
    /// For each timer of the profile, its first series.
    first_series: Vec<Option<u32>>,
    spreads: Vec<Option<Spread>>,
    /// For each series, its minimum and the number of bars for each unit above that.
    scales: Vec<(f64, f64)>,
    bars: usize,
    absent_as_zero: bool,
}

pub(super) struct Tally {
    /// A position on the axis, and the bin of each series there.
    bins: Vec<(usize, Vec<Bin>)>,
    /// The bars of each series in turn.
    counts: Vec<u32>,
}

impl Plan {
    pub(super) fn new(subject: &Subject, request: &Request) -> Self {
        let mut first_series = vec![None; subject.loaded.definitions.timers.len()];
        let mut spreads = Vec::new();
        for of in &request.timers {
            first_series[of.timer as usize] = Some(spreads.len() as u32);
            let spread = |&quantity| subject.population.spread(of, quantity);
            spreads.extend(request.quantities.iter().map(spread));
        }
        let bars = request.bars.max(1);
        let scale = |spread: &Option<Spread>| match spread {
            Some(it) if it.max > it.min => (it.min, bars as f64 / (it.max - it.min)),
            _ => (0.0, 0.0),
        };
        Self {
            quantities: request.quantities.clone(),
            first_series,
            scales: spreads.iter().map(scale).collect(),
            spreads,
            bars,
            absent_as_zero: subject.population.absent_as_zero,
        }
    }

    /// A tally with every bin of the axis, to merge those of blocks into.
    pub(super) fn empty(&self, axis: &Axis) -> Tally {
        let bin = |at| (at, vec![Bin::EMPTY; self.spreads.len()]);
        Tally {
            bins: (0..axis.bins()).map(bin).collect(),
            counts: vec![0; self.spreads.len() * self.bars],
        }
    }

    /// `also` sees each member in turn.
    pub(super) fn tally(
        &self,
        axis: &Axis,
        members: &[Member],
        mut also: impl FnMut(&Member),
    ) -> Tally {
        let series = self.spreads.len();
        let (mut all_bins, mut counts) = (Vec::new(), vec![0; series * self.bars]);
        let mut values = vec![f64::NAN; series];
        for neighbours in members.chunk_by(|a, b| axis.bin_of(a.place) == axis.bin_of(b.place)) {
            let mut bins = vec![Bin::EMPTY; series];
            for member in neighbours {
                self.read(member, &mut values);
                also(member);
                let targets = bins.iter_mut().zip(counts.chunks_exact_mut(self.bars));
                for ((bin, bars), (&value, &(min, scale))) in
                    targets.zip(values.iter().zip(&self.scales))
                {
                    if value.is_finite() {
                        bin.add(member.number, value);
                        bars[(((value - min) * scale) as u32 as usize).min(self.bars - 1)] += 1;
                    }
                }
            }
            all_bins.push((axis.bin_of(neighbours[0].place), bins));
        }
        Tally {
            bins: all_bins,
            counts,
        }
    }

    /// Sets the member's value of each series, or NaN where it has none.
    fn read(&self, member: &Member, values: &mut [f64]) {
        values.fill(if self.absent_as_zero { 0.0 } else { f64::NAN });
        let threads = || member.lanes.iter().flatten();
        if threads().count() == 1 {
            return self.each_value(threads(), |at, value| values[at] = value);
        }
        self.each_value(threads(), |at, _| values[at] = f64::NAN);
        let mut sums = vec![f64::NAN; values.len()];
        for lane in &member.lanes {
            self.each_value(lane, |at, value| match sums[at] {
                _ if !value.is_finite() => {}
                sum if sum.is_nan() => sums[at] = value,
                sum => sums[at] = sum + value,
            });
            for (value, sum) in values.iter_mut().zip(&mut sums) {
                *value = value.max(std::mem::replace(sum, f64::NAN));
            }
        }
    }

    fn each_value<'a>(
        &self,
        threads: impl IntoIterator<Item = &'a &'a ThreadProfile>,
        mut take: impl FnMut(usize, f64),
    ) {
        for thread in threads {
            for (row, values) in thread.rows() {
                if let Some(&Some(first)) = self.first_series.get(row.timer as usize) {
                    for (at, &quantity) in self.quantities.iter().enumerate() {
                        take(first as usize + at, value_of(row, values, quantity));
                    }
                }
            }
        }
    }

    pub(super) fn chart(
        &self,
        tally: &Tally,
        timer: u32,
        quantity: Quantity,
    ) -> Option<TimerChart> {
        let first = (*self.first_series.get(timer as usize)?)? as usize;
        let series = first + self.quantities.iter().position(|&it| it == quantity)?;
        let spread = self.spreads[series]?;
        let bars = if spread.max > spread.min {
            self.bars
        } else {
            1
        };
        let edge = |bar: usize| spread.min + (spread.max - spread.min) * bar as f64 / bars as f64;
        let bar = |bar| Bar {
            from: edge(bar),
            to: edge(bar + 1),
            count: tally.counts[series * self.bars + bar].into(),
        };
        let bin = |(_, bins): &(_, Vec<Bin>)| Some(bins[series]).filter(|bin| bin.count > 0);
        Some(TimerChart {
            spread,
            by_rank: tally.bins.iter().map(bin).collect(),
            histogram: (0..bars).map(bar).collect(),
        })
    }
}

#[inline]
fn value_of(row: &TimerRow, values: &[Value], quantity: Quantity) -> f64 {
    match quantity {
        Quantity::Calls => row.calls,
        Quantity::Subroutines => row.subroutines,
        Quantity::Exclusive(metric) => values[metric].exclusive,
        Quantity::Inclusive(metric) => values[metric].inclusive,
    }
}

impl Tally {
    pub(super) fn merge(&mut self, block: Self) {
        for (at, bins) in block.bins {
            for (all, bin) in self.bins[at].1.iter_mut().zip(&bins) {
                all.merge(bin);
            }
        }
        for (all, count) in self.counts.iter_mut().zip(block.counts) {
            *all += count;
        }
    }
}
