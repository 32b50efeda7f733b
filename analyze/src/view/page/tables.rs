//! The terminal's smaller tables, as the page shows them.

use anyhow::Result;
use serde_json::{Value, json};

use crate::output::{Cell, Table, printable};
use crate::view::{Context, communication, events, heading, hotspots, metadata};

pub(super) fn all(context: &Context, entries: metadata::Entries) -> Result<Value> {
    Ok(json!({
        "phases": described(&heading::phases(context)),
        "hotspots": described(&hotspots::table(context)?),
        "messages": described(&events::messages(context)?),
        "sizes": described(&communication::sizes(context)?),
        "collectives": described(&communication::collectives(context)?),
        "callSites": described(&communication::call_sites(context)?),
        "events": described(&events::all(context)?),
        "metadata": described(&entries.table(context)?),
    }))
}

/// Each cell is its text, and the number to sort it by.
fn described(table: &Table) -> Value {
    let shown = table.filled_columns();
    let column = |&at: &usize| json!({"title": table.heading(at), "numeric": table.is_numeric(at)});
    let cell = |cell: &Cell| json!([cell.for_people(), cell.number().map(|(number, _)| number)]);
    let row = |row: &Vec<Cell>| Vec::from_iter(shown.iter().map(|&at| cell(&row[at])));
    json!({
        "title": printable(&table.title),
        "columns": Vec::from_iter(shown.iter().map(column)),
        "rows": Vec::from_iter(table.rows.iter().map(row)),
        "footnote": table.footnote.as_deref().map(printable),
    })
}
