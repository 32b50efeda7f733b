//! The heaviest cells of the communication matrix.

use anyhow::{Result, ensure};
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::statistics::Statistics;

use super::Options;
use super::arrange::left_out;
use crate::load::Visitor;
use crate::matrix;
use crate::output::Table;

/// Keeps only the pairs that will be shown, since a large job's matrix does not fit in memory.
pub(super) struct Heaviest<'a> {
    options: &'a Options,
    table: Table<'static>,
    seen: usize,
}

impl<'a> Heaviest<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        let table = Table {
            title: "Messages, puts and gets between pairs of ranks, and their sizes".to_owned(),
            columns: matrix::COLUMNS.to_vec(),
            optional: &["min", "max"],
            ..Table::default()
        };
        Self {
            options,
            table,
            seen: 0,
        }
    }

    fn drop_the_rest(&mut self) -> Result<()> {
        let (arrangement, limit) = (&self.options.arrangement, self.options.limit());
        ensure!(
            !arrangement.has_filter(),
            "the matrix has no names for --filter; --rank selects the calling rank"
        );
        arrangement.apply(&mut self.table, "bytes", limit)?;
        Ok(())
    }

    pub(super) fn table(mut self) -> Result<Table<'static>> {
        self.drop_the_rest()?;
        self.table.footnote = match self.seen {
            0 => Some("There are none. TAU_COMM_MATRIX=1 records them.".to_owned()),
            seen => left_out(self.table.rows.len(), seen),
        };
        Ok(self.table)
    }
}

impl Visitor for Heaviest<'_> {
    fn wanted(&self, _: &Statistics) -> Option<Wanted> {
        Some(Wanted::WITHOUT_TIMERS)
    }

    fn visit(&mut self, block: &Block) -> Result<()> {
        for pair in matrix::pairs(block) {
            self.table.rows.push(pair);
            self.seen += 1;
        }
        if self.table.rows.len() / 2 > self.options.limit() {
            self.drop_the_rest()?;
        }
        Ok(())
    }
}
