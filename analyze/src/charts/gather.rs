//! One pass over the rows, for all charts that have ranks on an axis.

use anyhow::{Result, ensure};
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::statistics::{Quantity, TimerStatistics};

use super::{Axis, Column, HeatRow, Matrix, Stack, Subject, TimerChart, matrix, stack, timers};
use crate::load::{Visitor, scan};

/// Which charts to gather. The default asks for none.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    /// The most bins that the axis of ranks may have.
    pub bins: usize,
    /// The timers or call paths that get a [`TimerChart`] for each of `quantities`.
    pub timers: Vec<&'a TimerStatistics>,
    pub quantities: Vec<Quantity>,
    /// The number of bars in a histogram over ranks.
    pub bars: usize,
    /// The metrics that get a [`Stack`].
    pub stacks: Vec<usize>,
    /// How many timers have a layer of their own in it.
    pub layers: usize,
    /// The most bins that a side of the [`Matrix`] may have, if it is wanted.
    pub matrix_bins: Option<usize>,
}

impl Default for Request<'_> {
    fn default() -> Self {
        Self {
            bins: 256,
            timers: Vec::new(),
            quantities: Vec::new(),
            bars: 40,
            stacks: Vec::new(),
            layers: 6,
            matrix_bins: None,
        }
    }
}

/// What a [`Request`] asked for. A TAU summary has no rows, so all its bins are empty.
pub struct Charts {
    pub axis: Axis,
    pub matrix: Option<Matrix>,
    stacks: Vec<(usize, Stack)>,
    plan: timers::Plan,
    tally: timers::Tally,
}

impl Charts {
    /// `None` if it was not asked for, or no thread has the quantity.
    pub fn timer(&self, timer: u32, quantity: Quantity) -> Option<TimerChart> {
        self.plan.chart(&self.tally, timer, quantity)
    }

    /// The rows of those of these timers that have a [`Self::timer`].
    pub fn heat_map(&self, timers: &[&TimerStatistics], quantity: Quantity) -> Vec<HeatRow> {
        let row = |of: &&TimerStatistics| {
            let chart = self.timer(of.timer, quantity)?;
            let cells = chart.by_rank.iter().map(|bin| bin.map(|bin| bin.max));
            Some(HeatRow {
                timer: of.timer,
                spread: chart.spread,
                cells: cells.collect(),
            })
        };
        timers.iter().filter_map(row).collect()
    }

    pub fn stack(&self, metric: usize) -> Option<&Stack> {
        let (_, stack) = self.stacks.iter().find(|&&(own, _)| own == metric)?;
        Some(stack)
    }
}

/// What one block adds.
struct Part {
    threads: Vec<u32>,
    tally: timers::Tally,
    /// For each member, its bin and its column of each stack.
    columns: Vec<(usize, Vec<Column>)>,
    matrix: Option<Matrix>,
}

impl Subject<'_> {
    /// `also` sees every block, which saves it a pass of its own.
    pub fn gather(&self, request: &Request, also: &mut dyn Visitor) -> Result<Charts> {
        let mut axis = Axis::new(self, request.bins);
        let plan = timers::Plan::new(self, request);
        let stack_plan = |&metric| stack::Plan::new(self, metric, request.layers);
        let stack_plans: Vec<_> = request.stacks.iter().map(stack_plan).collect();
        let matrix_plan = request.matrix_bins.map(|it| matrix::Plan::new(self, it));

        let part_of = |block: &Block| {
            let members = axis.members(block);
            let has_changed = members.iter().any(|member| member.place >= axis.length);
            ensure!(!has_changed, "the profile changed while it was read");
            let threads = members.iter().filter(|_| axis.is_of_threads());
            // Each member's rows are used up while they are in the cache.
            let mut columns = Vec::new();
            let tally = plan.tally(&axis, &members, |member| {
                let of_stacks = stack_plans.iter().map(|plan| plan.column(member));
                columns.push((axis.bin_of(member.place), of_stacks.collect()));
            });
            Ok(Part {
                threads: threads.map(|member| member.number).collect(),
                tally,
                columns,
                matrix: matrix_plan.as_ref().map(|plan| plan.tally(block)),
            })
        };

        let (mut threads, mut tally) = (Vec::new(), plan.empty(&axis));
        let empty_stack = |plan: &stack::Plan| (plan.metric, plan.empty(&axis));
        let mut stacks: Vec<_> = stack_plans.iter().map(empty_stack).collect();
        let mut matrix = matrix_plan.as_ref().map(matrix::Plan::empty);
        let wanted = Wanted {
            timers: !(request.timers.is_empty() && request.stacks.is_empty())
                || (also.wanted(&self.loaded.statistics)).is_some_and(|wanted| wanted.timers),
            ..Wanted::ALL
        };
        scan(self.path, self.selection, wanted, part_of, |block, part| {
            let part: Part = part?;
            threads.extend(part.threads);
            tally.merge(part.tally);
            for (bin, columns) in part.columns {
                (stacks.iter_mut().zip(columns)).for_each(|((_, stack), it)| stack.add(bin, it));
            }
            if let Some((all, part)) = matrix.as_mut().zip(part.matrix) {
                all.merge(part);
            }
            also.visit(block)
        })?;
        axis.threads = threads;
        Ok(Charts {
            axis,
            matrix,
            stacks,
            plan,
            tally,
        })
    }
}
