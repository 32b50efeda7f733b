//! Filters, sorts and cuts the rows of any view.

use std::cmp::Ordering;

use anyhow::{Context, Result};

use crate::output::{Cell, Table, Unit};

#[derive(Debug, clap::Args)]
pub struct Arrangement {
    /// Only rows whose name contains this, in any case; repeat it for alternatives
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Sort by a column of the table, such as max, calls or name
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    /// Reverse the order
    #[arg(long)]
    reverse: bool,
    /// Show the first N rows [default: 20, in the tree 40; all in CSV and JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Show all rows
    #[arg(long, conflicts_with = "top")]
    all: bool,
}

impl Arrangement {
    pub fn limit(&self, usual: usize) -> usize {
        match self.all {
            true => usize::MAX,
            false => self.top.unwrap_or(usual),
        }
    }

    pub fn sorts_by(&self, column: &str) -> bool {
        self.sort.as_deref() == Some(column)
    }

    pub fn has_filter(&self) -> bool {
        !self.filter.is_empty()
    }

    /// Whether the filter lets a row through. Its first cell is its name.
    pub fn admits(&self, row: &[Cell]) -> bool {
        let contains = |name: &str| {
            let name = name.to_lowercase();
            (self.filter.iter()).any(|part| name.contains(&part.to_lowercase()))
        };
        !self.has_filter() || row[0].as_text().is_some_and(contains)
    }

    /// The positions of all rows, in the order asked for. Without `--sort`, and among equals, that
    /// is the order of the column `usual`, and then of the first.
    pub fn order(&self, table: &Table, usual: &str) -> Result<Vec<usize>> {
        let position = |column: &str| {
            let found = table.position(&column.replace(['-', ' '], "_"));
            found.or((column == "name").then_some(0)).with_context(|| {
                let columns = table.columns.join(", ");
                format!("cannot sort by {column:?}; this view has the columns {columns}")
            })
        };
        let keys = [
            position(self.sort.as_deref().unwrap_or(usual))?,
            position(usual)?,
            0,
        ];
        let mut order: Vec<usize> = (0..table.rows.len()).collect();
        order.sort_by(|&a, &b| {
            let by = |key: usize| compare(&table.rows[a][key], &table.rows[b][key]);
            let ordering = keys.map(by).into_iter().find(|by| by.is_ne());
            let ordering = ordering.unwrap_or(Ordering::Equal);
            match self.reverse {
                true => ordering.reverse(),
                false => ordering,
            }
        });
        Ok(order)
    }

    /// Leaves the rows to show in the table, and gives the positions that they had.
    pub fn apply(&self, table: &mut Table, usual: &str, limit: usize) -> Result<Vec<usize>> {
        let mut order = self.order(table, usual)?;
        order.retain(|&at| self.admits(&table.rows[at]));
        if !table.rows.is_empty() {
            table.footnote = left_out(order.len().min(limit), order.len());
        }
        order.truncate(limit);
        let rows = order.iter().map(|&at| std::mem::take(&mut table.rows[at]));
        table.rows = rows.collect();
        Ok(order)
    }
}

/// The footnote of a table that shows some of the rows that the filter admits.
pub fn left_out(shown: usize, admitted: usize) -> Option<String> {
    match admitted - shown {
        _ if admitted == 0 => Some("Nothing matches.".to_owned()),
        0 => None,
        more => Some(format!("{more} more; --top N or --all shows them.")),
    }
}

/// Amounts go down; names and ranks go up; the unavailable come last.
fn compare(a: &Cell, b: &Cell) -> Ordering {
    match (a.number(), b.number()) {
        (Some((a, Unit::Id)), Some((b, _))) => a.total_cmp(&b),
        (Some((a, _)), Some((b, _))) => b.total_cmp(&a),
        _ => (a.is_empty(), a.as_text()).cmp(&(b.is_empty(), b.as_text())),
    }
}
