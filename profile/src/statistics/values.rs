//! All values of one timer, and their statistics.

use super::spread::Point;
use super::{Run, Spread, TimerStatistics, finite};

/// Whose value it is.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub(super) rank: u32,
    /// See [`super::lanes`].
    pub(super) lane: u32,
}

/// One row for each thread that ran the timer. The rows of a rank are adjacent.
pub(super) struct TimerValues {
    pub(super) owners: Vec<Owner>,
    /// Columns, in the order of [`super::Quantity::position`].
    pub(super) quantities: Vec<Vec<f64>>,
}

impl TimerValues {
    pub(super) fn with_room(rows: usize, quantities: usize) -> Self {
        Self {
            owners: Vec::with_capacity(rows),
            quantities: (0..quantities).map(|_| Vec::with_capacity(rows)).collect(),
        }
    }

    /// The rows of both, as if they were of one timer.
    pub(super) fn joined(self, other: Self) -> Self {
        let owners = [self.owners, other.owners].concat();
        let mut order: Vec<usize> = (0..owners.len()).collect();
        order.sort_by_key(|&row| owners[row].rank);
        let join = |(own, other)| {
            let column = [own, other].concat::<f64>();
            order.iter().map(|&row| column[row]).collect()
        };
        Self {
            owners: order.iter().map(|&row| owners[row]).collect(),
            quantities: self
                .quantities
                .into_iter()
                .zip(other.quantities)
                .map(join)
                .collect(),
        }
    }

    fn over_threads(&self, quantity: usize, absent: u64) -> Option<Spread> {
        let values = &self.quantities[quantity];
        if values
            .iter()
            .fold(true, |all, value| all & value.is_finite())
        {
            return Spread::of_values(values.clone(), |at| self.owners[at].rank, absent);
        }
        let point = |(owner, &value): (&Owner, _)| {
            let (rank, value) = (owner.rank, finite(value)?);
            Some(Point { rank, value })
        };
        let points: Vec<Point> = self.owners.iter().zip(values).filter_map(point).collect();
        Spread::over_threads(&points, absent)
    }

    /// The sum over each lane. A rank's value is the largest of its points, which are adjacent.
    pub(super) fn by_lane(&self, quantity: usize) -> Vec<Point> {
        let mut values = self.quantities[quantity].iter();
        let (mut points, mut sums) = (Vec::with_capacity(self.owners.len()), Vec::new());
        for owners in self.owners.chunk_by(|a, b| a.rank == b.rank) {
            for (owner, &value) in owners.iter().zip(&mut values) {
                let lane = owner.lane as usize;
                sums.resize(sums.len().max(lane + 1), None);
                if let Some(value) = finite(value) {
                    *sums[lane].get_or_insert(0.0) += value;
                }
            }
            let rank = owners[0].rank;
            points.extend(sums.drain(..).flatten().map(|value| Point { rank, value }));
        }
        points
    }

    pub(super) fn statistics(&self, timer: u32, run: &Run) -> TimerStatistics {
        let absent_threads = run.threads.saturating_sub(self.owners.len() as u64);
        let over_threads = |at| self.over_threads(at, absent_threads);
        let ranks = run.is_threaded().then(|| {
            let ranks = self.owners.chunk_by(|a, b| a.rank == b.rank).count() as u64;
            self.spreads(|at| Spread::over_ranks(&self.by_lane(at), run.ranks - ranks))
        });
        TimerStatistics {
            timer,
            threads: self.spreads(over_threads),
            ranks,
            ..TimerStatistics::default()
        }
    }

    /// Most timers have no callees, and so the same inclusive values as exclusive ones.
    fn spreads(&self, spread_of: impl Fn(usize) -> Option<Spread>) -> Vec<Option<Spread>> {
        let bytes_of = |at: usize| bytemuck::cast_slice::<f64, u8>(&self.quantities[at]);
        let mut spreads = Vec::with_capacity(self.quantities.len());
        for at in 0..self.quantities.len() {
            let same = spreads
                .last()
                .copied()
                .filter(|_| bytes_of(at) == bytes_of(at - 1));
            spreads.push(same.unwrap_or_else(|| spread_of(at)));
        }
        spreads
    }
}
