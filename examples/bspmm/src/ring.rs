//! The buffers from which products are added into C. With several, a rank computes the next
//! products while earlier ones travel.

use std::collections::VecDeque;

use crate::tile::Tile;
use crate::window::{Pending, Place, Sums};

pub struct Ring<'w> {
    c: &'w Sums<'w, f64>,
    unused: Vec<Tile>,
    /// Oldest first.
    travelling: VecDeque<Pending<'w, f64>>,
}

impl<'w> Ring<'w> {
    pub fn new(c: &'w Sums<'w, f64>, buffers: Vec<Tile>) -> Self {
        Self {
            c,
            travelling: VecDeque::with_capacity(buffers.len()),
            unused: buffers,
        }
    }

    /// Has `compute` fill the next buffer, and starts to add that into C.
    pub fn add(&mut self, to: Place, compute: impl FnOnce(&mut [f64])) {
        let buffer = self.unused.pop().or_else(|| self.reclaim_oldest());
        let mut buffer = buffer.expect("a ring has a buffer");
        compute(&mut buffer);
        let _timer = rankprof::scope!("accumulate");
        self.travelling.push_back(self.c.accumulate(to, buffer));
    }

    /// Waits until all that this rank has added is in C.
    pub fn finish(mut self) {
        while self.reclaim_oldest().is_some() {}
        let _timer = rankprof::scope!("flush all");
        self.c.flush_all();
    }

    fn reclaim_oldest(&mut self) -> Option<Tile> {
        let oldest = self.travelling.pop_front()?;
        let _timer = rankprof::scope!("flush accumulate");
        Some(oldest.flush())
    }
}
