//! The metadata, with one row for each name.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use rankprof_profile::ThreadId;
use rankprof_profile::input::{Block, Wanted};
use rankprof_profile::statistics::Statistics;

use super::Context;
use crate::load::Visitor;
use crate::output::{Cell, Table};

#[derive(Default)]
pub struct Entries(BTreeMap<String, Values>);

struct Values {
    first_thread: ThreadId,
    first: String,
    distinct: HashSet<String>,
}

impl Visitor for Entries {
    fn wanted(&self, _: &Statistics) -> Option<Wanted> {
        Some(Wanted::WITHOUT_TIMERS)
    }

    fn visit(&mut self, block: &Block) -> Result<()> {
        for thread in &block.threads {
            for (name, value) in &thread.metadata {
                let values = self.0.entry(name.clone()).or_insert_with(|| Values {
                    first_thread: thread.id,
                    first: value.clone(),
                    distinct: HashSet::new(),
                });
                if thread.id < values.first_thread {
                    (values.first_thread, values.first) = (thread.id, value.clone());
                }
                values.distinct.insert(value.clone());
            }
        }
        Ok(())
    }
}

impl Entries {
    /// The lowest rank's value.
    pub fn value(&self, name: &str) -> Option<&str> {
        Some(&self.0.get(name)?.first)
    }

    pub(super) fn table(self, context: &Context) -> Result<Table<'static>> {
        let rows = self.0.into_iter().map(|(name, values)| {
            let distinct = Cell::count(values.distinct.len() as u64);
            vec![Cell::text(name), distinct, Cell::text(values.first)]
        });
        let mut table = Table {
            title: "Metadata, with the lowest rank's value where there are several".to_owned(),
            columns: vec!["name", "values", "value"],
            rows: rows.collect(),
            footnote: Some("There is none.".to_owned()),
            ..Table::default()
        };
        let options = context.options;
        (options.arrangement).apply(&mut table, "name", options.limit())?;
        Ok(table)
    }
}
