//! A block's timer rows, sorted by timer, with each quantity in a column of its own.

use std::ops::Range;

use crate::TimerRow;
use crate::input::Block;

/// Where a row is in its block.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// A position in [`Block::threads`].
    pub thread: u32,
    /// A position in that thread's timers.
    pub row: u32,
}

impl Origin {
    /// The row itself.
    pub fn row_in(self, block: &Block) -> &TimerRow {
        &block.threads[self.thread as usize].timers[self.row as usize]
    }
}

/// Rows are in the order of their timers, and then of their threads.
pub struct Columns {
    /// The first row of each timer, and the number of rows.
    pub(super) starts: Vec<u32>,
    /// Where each row came from.
    pub origins: Vec<Origin>,
    /// Calls, subroutines, then each metric's exclusive and inclusive value.
    pub quantities: Vec<Vec<f64>>,
}

/// Rows are gathered this many at a time, so that they are still in the cache for the last column.
const BATCH_ROWS: usize = 256;

impl Columns {
    /// Sorts the rows of a block.
    pub fn of(block: &Block) -> Self {
        let (timers, metrics) = (
            block.definitions.timers.len(),
            block.definitions.metrics.len(),
        );
        let mut starts = vec![0_u32; timers + 1];
        for row in block.threads.iter().flat_map(|thread| &thread.timers) {
            starts[row.timer as usize + 1] += 1;
        }
        for timer in 0..timers {
            starts[timer + 1] += starts[timer];
        }
        let (rows, mut next) = (starts[timers] as usize, starts.clone());
        let mut origins = vec![Origin::default(); rows];
        for (profile, thread) in block.threads.iter().zip(0..) {
            for (own, row) in profile.timers.iter().zip(0..) {
                let place = &mut next[own.timer as usize];
                origins[*place as usize] = Origin { thread, row };
                *place += 1;
            }
        }

        let mut quantities: Vec<_> = (0..2 + 2 * metrics)
            .map(|_| Vec::with_capacity(rows))
            .collect();
        let mut batch = Vec::with_capacity(BATCH_ROWS);
        for origins in origins.chunks(BATCH_ROWS) {
            batch.clear();
            batch.extend(origins.iter().map(|origin| {
                let (thread, row) = (&block.threads[origin.thread as usize], origin.row as usize);
                (
                    &thread.timers[row],
                    &thread.values[row * metrics..][..metrics],
                )
            }));
            quantities[0].extend(batch.iter().map(|(row, _)| row.calls));
            quantities[1].extend(batch.iter().map(|(row, _)| row.subroutines));
            for (metric, pair) in quantities[2..].chunks_mut(2).enumerate() {
                pair[0].extend(batch.iter().map(|(_, values)| values[metric].exclusive));
                pair[1].extend(batch.iter().map(|(_, values)| values[metric].inclusive));
            }
        }
        Self {
            starts,
            origins,
            quantities,
        }
    }

    /// Each timer that has rows, and which they are.
    pub fn runs(&self) -> impl Iterator<Item = (u32, Range<usize>)> + Clone {
        let ranges = self
            .starts
            .array_windows()
            .map(|&[start, end]| start as usize..end as usize);
        (0..).zip(ranges).filter(|(_, rows)| !rows.is_empty())
    }
}
