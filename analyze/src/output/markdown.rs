//! Writes a report as GitHub's Markdown.

use std::io::{self, Write};

use super::{Cell, Report, Table, printable};

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for (label, value) in &report.facts {
        writeln!(out, "- **{label}:** {}", literal(value))?;
    }
    for warning in &report.warnings {
        writeln!(out, "\n> **Warning:** {}", literal(warning))?;
    }
    for table in &report.tables {
        writeln!(out, "\n### {}", literal(&table.title))?;
        if !table.rows.is_empty() {
            write_table(table, out)?;
        }
        if let Some(footnote) = &table.footnote {
            writeln!(out, "\n{}", literal(footnote))?;
        }
    }
    Ok(())
}

fn write_table(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let columns = table.filled_columns();
    writeln!(out)?;
    let mut line = |field: &dyn Fn(usize) -> String| {
        let fields: Vec<_> = columns.iter().map(|&column| field(column)).collect();
        writeln!(out, "| {} |", fields.join(" | "))
    };
    line(&|column| table.heading(column))?;
    line(&|column| {
        if table.is_numeric(column) {
            "--:"
        } else {
            "---"
        }
        .into()
    })?;
    for row in &table.rows {
        line(&|column| match &row[column] {
            Cell::Name(name, depth) => "&emsp;".repeat(*depth) + &literal(name),
            cell => literal(&cell.for_people()),
        })?;
    }
    Ok(())
}

/// Text that is shown as it is. An underscore inside a word is no markup, and stays readable.
fn literal(text: &str) -> String {
    let text = printable(text);
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        let in_word = || {
            text[..at].ends_with(char::is_alphanumeric)
                && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        if "\\`*[]<>|&~$".contains(character) || (character == '_' && !in_word()) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
