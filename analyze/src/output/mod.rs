//! What a view produces, and the formats that it is written in.

mod cell;
mod markdown;
mod records;
mod shorten;
mod terminal;

use std::borrow::Cow;
use std::io::{self, Write};

use clap::ValueEnum;
use rankprof_profile::steers_terminal;

pub use self::cell::{Cell, Unit, counted};
pub use self::records::{DataFormat, Pieces, RecordWriter, starts_table};
pub use self::shorten::{shorten, unlocated};
use crate::Streams;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// For people, fitted to the terminal
    Table,
    /// For scripts and spreadsheets, in microseconds
    Csv,
    /// The rows of CSV, as an array of objects
    Json,
    /// The tables for people, with whole names
    Markdown,
}

impl Format {
    pub fn for_data(self) -> Option<DataFormat> {
        match self {
            Self::Csv => Some(DataFormat::Csv),
            Self::Json => Some(DataFormat::Json),
            Self::Table | Self::Markdown => None,
        }
    }
}

#[derive(Default)]
pub struct Table<'a> {
    pub title: String,
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell<'a>>>,
    /// The columns that a narrow terminal can do without, the least useful first.
    pub optional: &'static [&'static str],
    /// What was left out, or why there are no rows.
    pub footnote: Option<String>,
}

impl Table<'_> {
    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|&own| own == column)
    }

    /// Empties a column, which hides it from people.
    pub fn blank(&mut self, column: &str) {
        if let Some(at) = self.position(column) {
            self.rows.iter_mut().for_each(|row| row[at] = Cell::Empty);
        }
    }

    /// Shows people a column even if it has no value, so that they take no other for it.
    pub fn keep(&mut self, column: &str) {
        if let Some(at) = self.position(column)
            && self.rows.iter().all(|row| row[at].is_empty())
        {
            (self.rows.iter_mut()).for_each(|row| row[at] = Cell::Unavailable);
        }
    }

    /// The columns that are kept or have anything in them. People are not shown the others.
    pub fn filled_columns(&self) -> Vec<usize> {
        let is_shown = |cell: &Cell| !cell.is_empty() || matches!(cell, Cell::Unavailable);
        let is_filled = |&column: &usize| self.rows.iter().any(|row| is_shown(&row[column]));
        (0..self.columns.len()).filter(is_filled).collect()
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        let is_number = |cell: &Cell| cell.number().is_some() || matches!(cell, Cell::Unavailable);
        self.rows.iter().any(|row| is_number(&row[column]))
    }

    pub fn heading(&self, column: usize) -> String {
        self.columns[column].replace('_', " ")
    }
}

pub struct Report<'a> {
    /// Labels and values that describe the run.
    pub facts: Vec<(&'static str, String)>,
    pub warnings: Vec<String>,
    /// Exactly one for CSV and JSON.
    pub tables: Vec<Table<'a>>,
}

impl Report<'_> {
    pub fn write(self, format: Format, width: Option<usize>, streams: Streams) -> io::Result<()> {
        let Some(format) = format.for_data() else {
            return match format {
                Format::Markdown => markdown::write(&self, streams.out),
                _ => terminal::write(&self, width.or(streams.terminal_width), streams.out),
            };
        };
        warn(streams.warnings, &self.warnings)?;
        for table in self.tables {
            let to_terminal = streams.terminal_width.is_some();
            let mut out = RecordWriter::new(format, &table.columns, streams.out, to_terminal)?;
            table.rows.into_iter().try_for_each(|row| out.write(row))?;
            out.finish()?;
        }
        Ok(())
    }
}

pub fn warn(out: &mut dyn Write, warnings: &[String]) -> io::Result<()> {
    (warnings.iter()).try_for_each(|text| writeln!(out, "analyze: warning: {}", printable(text)))
}

/// Text from a file, with the characters that could steer a terminal or reorder a line spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_terminal) {
        return text.into();
    }
    let mut safe = String::new();
    for character in text.chars() {
        match steers_terminal(character) {
            true => safe.extend(character.escape_default()),
            false => safe.push(character),
        }
    }
    safe.into()
}
