//! Writes rows as CSV or JSON, one at a time.

use std::fmt::Write as _;
use std::io::{self, Write};

use clap::ValueEnum;

use super::{Cell, printable};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum DataFormat {
    /// With a heading line; an unavailable value is empty
    Csv,
    /// An array of objects; an unavailable value is null
    Json,
}

enum Sink<'a> {
    Csv(Box<csv::Writer<&'a mut dyn Write>>),
    Json {
        out: &'a mut dyn Write,
        columns: &'a [&'a str],
        is_first: bool,
    },
}

pub struct RecordWriter<'a> {
    sink: Sink<'a>,
    /// A file or a pipe gets the names exactly; a terminal must not get their control characters.
    to_terminal: bool,
    field: String,
}

impl<'a> RecordWriter<'a> {
    pub fn new(
        format: DataFormat,
        columns: &'a [&'a str],
        out: &'a mut dyn Write,
        to_terminal: bool,
    ) -> io::Result<Self> {
        let sink = match format {
            DataFormat::Csv => {
                let mut csv = csv::Writer::from_writer(out);
                csv.write_record(columns).map_err(io_error)?;
                Sink::Csv(Box::new(csv))
            }
            DataFormat::Json => {
                out.write_all(b"[")?;
                Sink::Json {
                    out,
                    columns,
                    is_first: true,
                }
            }
        };
        Ok(Self {
            sink,
            to_terminal,
            field: String::new(),
        })
    }

    pub fn write<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> io::Result<()> {
        let field = &mut self.field;
        match &mut self.sink {
            Sink::Csv(csv) => {
                for cell in cells {
                    spell(&cell, self.to_terminal, field);
                    if cell.as_text().is_some_and(is_formula) {
                        field.insert(0, '\'');
                    }
                    csv.write_field(&field).map_err(io_error)?;
                }
                csv.write_record(None::<&[u8]>).map_err(io_error)
            }
            Sink::Json {
                out,
                columns,
                is_first,
            } => {
                let mut separator = if *is_first { "\n{" } else { ",\n{" };
                for (column, cell) in columns.iter().zip(cells) {
                    write!(out, "{separator}\"{column}\":")?;
                    spell(&cell, self.to_terminal, field);
                    match cell.as_text() {
                        Some(_) => serde_json::to_writer(&mut **out, field)?,
                        None if field.is_empty() => out.write_all(b"null")?,
                        None => out.write_all(field.as_bytes())?,
                    }
                    separator = ",";
                }
                *is_first = false;
                out.write_all(b"}")
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.sink {
            Sink::Csv(mut csv) => csv.flush(),
            Sink::Json { out, .. } => out.write_all(b"\n]\n"),
        }
    }
}

/// Replaces `field` with a cell's text, or with the fewest digits that give its number back.
fn spell(cell: &Cell, to_terminal: bool, field: &mut String) {
    field.clear();
    let written = match cell {
        Cell::Text(text) | Cell::Name(text, _) if to_terminal => field.write_str(&printable(text)),
        Cell::Text(text) | Cell::Name(text, _) => field.write_str(text),
        Cell::Whole(number, _) => write!(field, "{number}"),
        Cell::Number(number, _) | Cell::Change(number, _) => match number.abs() {
            0.0 | 1e-6..1e21 => write!(field, "{number}"),
            size if size.is_finite() => write!(field, "{number:e}"),
            _ => Ok(()),
        },
        Cell::Empty | Cell::Unavailable => Ok(()),
    };
    written.expect("a String takes any text");
}

/// Whether a spreadsheet would evaluate this text. A lone `-` and a signed number are harmless.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with(['=', '+', '-', '@']) && text != "-" && !text.parse().is_ok_and(f64::is_finite)
}

/// Keeps the kind of an I/O error, by which a closed pipe is told from a failure.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
